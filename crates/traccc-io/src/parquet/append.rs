//! Appends row groups to a Parquet file, which is valid at every moment.
//!
//! A Parquet file is the magic number, the row groups, a *footer* that describes them, and a *tail* of
//! 8 bytes: the distance back to the footer's start, and the magic number again. Readers ignore bytes
//! between the footer's end and the tail.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use parquet::errors::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataReader,
    ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::statistics::Statistics;

use super::read::{ParquetFile, catch_errors};
use super::write::EncodedColumns;
use crate::source::PARQUET_MAGIC;

const TAIL_BYTES: u64 = 8;

/// Returns the offset of the byte after the last of `groups`.
fn end_of(groups: &[RowGroupMetaData]) -> u64 {
    let last = groups.last().and_then(|group| group.columns().last());
    last.map(ColumnChunkMetaData::byte_range)
        .map_or(PARQUET_MAGIC.len() as u64, |(at, len)| at + len)
}

/// An open Parquet file of ours, whose first column holds event numbers.
#[derive(Debug)]
pub(crate) struct GrowingParquet {
    file: File,
    metadata: FileMetaData,
    groups: Vec<RowGroupMetaData>,
}

impl GrowingParquet {
    /// Returns the numbers of rows after which the file at `path` can be cut, in rising order: 0, and the
    /// end of each row group before the first damaged one. There are none if its footer is unreadable.
    pub fn intact_row_counts(path: &Path) -> Vec<u64> {
        let (mut counts, mut rows) = (Vec::new(), 0);
        _ = catch_errors("", || {
            let file = ParquetFile::open(File::open(path)?)?;
            if !file.is_ours() {
                return Ok(());
            }
            counts.push(0);
            for (group, size) in file.group_sizes(usize::MAX)?.into_iter().enumerate() {
                file.check_pages(group)?;
                rows += size as u64;
                counts.push(rows);
            }
            Ok(())
        });
        counts
    }

    /// Opens the file at `path`, and cuts it after this many `rows`, which must end a row group.
    pub fn open(path: &Path, rows: u64) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let found = ParquetMetaDataReader::new().parse_and_finish(&file)?;
        let mut total = 0;
        let kept = found.row_groups().iter().take_while(|group| {
            total += group.num_rows() as u64;
            total <= rows
        });
        let (metadata, groups) = (found.file_metadata().clone(), kept.cloned().collect());
        let mut table = Self { file, metadata, groups };
        if table.groups.len() < found.num_row_groups() {
            // The dropped groups may be overwritten only once no footer refers to them.
            table.replace_end(end_of(found.row_groups()), Vec::new())?;
            table.replace_end(end_of(&table.groups), Vec::new())?;
        }
        Ok(table)
    }

    /// Appends the `events`, each a number and its rows, as one row group.
    pub fn append(&mut self, events: &[(u64, &EncodedColumns)]) -> io::Result<()> {
        let has_rows = |event: &&(u64, &EncodedColumns)| event.1.chunks[0].1.rows_written > 0;
        let events = Vec::from_iter(events.iter().filter(has_rows).copied());
        if events.is_empty() {
            return Ok(());
        }
        let start = end_of(&self.groups);
        self.groups.push(self.describe(&events, start)?);
        let pages = (0..self.metadata.schema_descr().num_columns())
            .flat_map(|column| events.iter().map(move |event| &*event.1.chunks[column].0));
        self.replace_end(start, pages.collect())
    }

    /// Returns the metadata of a row group of `events` that begins at the byte `start`.
    fn describe(&self, events: &[(u64, &EncodedColumns)], start: u64) -> Result<RowGroupMetaData> {
        let (schema, mut offset, mut columns) =
            (self.metadata.schema_descr_ptr(), start as i64, Vec::new());
        for (index, descriptor) in schema.columns().iter().enumerate() {
            let parts = events.iter().map(|event| &event.1.chunks[index].1.metadata);
            let sum = |size: fn(&ColumnChunkMetaData) -> i64| parts.clone().map(size).sum::<i64>();
            let first = &events[0].1.chunks[index].1.metadata;
            let mut column = ColumnChunkMetaData::builder(descriptor.clone())
                .set_compression(first.compression())
                .set_encodings(first.encodings().collect())
                .set_data_page_offset(offset)
                .set_num_values(sum(ColumnChunkMetaData::num_values))
                .set_total_compressed_size(sum(ColumnChunkMetaData::compressed_size))
                .set_total_uncompressed_size(sum(ColumnChunkMetaData::uncompressed_size));
            if index == 0 {
                // These let a reader that filters by event skip the other row groups.
                let numbers = events.iter().map(|event| event.0);
                let [min, max] =
                    [numbers.clone().min(), numbers.max()].map(|n| n.map(u64::cast_signed));
                column = column.set_statistics(Statistics::int64(min, max, None, Some(0), false));
            }
            offset += sum(ColumnChunkMetaData::compressed_size);
            columns.push(column.build()?);
        }
        RowGroupMetaData::builder(schema)
            .set_ordinal(self.groups.len().try_into()?)
            .set_num_rows(columns[0].num_values())
            .set_total_byte_size(columns.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_column_metadata(columns)
            .build()
    }

    /// Replaces all that follows the byte `start` with `pages`, and a footer for the present row groups.
    fn replace_end(&mut self, start: u64, pages: Vec<&[u8]>) -> io::Result<()> {
        let (metadata, mut footer) =
            (ParquetMetaData::new(self.metadata.clone(), self.groups.clone()), Vec::new());
        ParquetMetaDataWriter::new(&mut footer, &metadata).finish()?;
        let pieces = [&pages[..], &[&footer[..]]].concat();
        let end = start + pieces.iter().map(|piece| piece.len() as u64).sum::<u64>();
        for (at, pieces) in self
            .moves_of_footer(end)?
            .iter()
            .map(|(at, bytes)| (*at, vec![&bytes[..]]))
            .chain([(start, pieces)])
        {
            self.file.seek(SeekFrom::Start(at))?;
            let mut out = BufWriter::with_capacity(1 << 18, &self.file);
            pieces.iter().try_for_each(|piece| out.write_all(piece))?;
            out.flush()?;
        }
        // This one call switches readers from the former footer to the new one.
        self.file.set_len(end)
    }

    /// Returns the writes, each an offset and its bytes, that move the file's footer beyond the byte `end`.
    ///
    /// The file is valid after each, and after any part of the second. The others write an aligned tail,
    /// which lies within one page of memory, so that a kill cannot cut it short.
    fn moves_of_footer(&mut self, end: u64) -> io::Result<[(u64, Vec<u8>); 3]> {
        let (tail_at, mut distance) =
            (self.file.seek(SeekFrom::End(-(TAIL_BYTES as i64)))?, [0; 4]);
        self.file.read_exact(&mut distance)?;
        let mut footer = vec![0; u32::from_le_bytes(distance) as usize];
        let footer_at =
            self.file.seek(SeekFrom::Start(tail_at.saturating_sub(footer.len() as u64)))?;
        self.file.read_exact(&mut footer)?;

        let moved_to = end.max(tail_at + TAIL_BYTES);
        let new_tail_at = (moved_to + footer.len() as u64).next_multiple_of(TAIL_BYTES);
        let tail = |footer_at: u64| {
            let distance = u32::try_from(new_tail_at - footer_at).map_err(io::Error::other)?;
            io::Result::Ok((new_tail_at, [&distance.to_le_bytes(), PARQUET_MAGIC].concat()))
        };
        Ok([tail(footer_at)?, (moved_to, footer), tail(moved_to)?])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Table;
    use crate::{Column, Source};

    fn row_count(path: &Path) -> usize {
        let (table, mut rows) = (Table::read(&Source::from(path), &["event"]).unwrap(), 0);
        table
            .for_each_row(|_| {
                rows += 1;
                Ok(())
            })
            .unwrap();
        rows
    }

    #[test]
    fn the_file_is_valid_after_each_write_and_can_be_continued() {
        let rows = EncodedColumns::new(&[("event".into(), Column::Ids(vec![7; 5]))]).unwrap();
        for writes in 1..=3 {
            let mut temporary = tempfile::NamedTempFile::new().unwrap();
            rows.write_empty_table(&mut temporary).unwrap();
            let path = temporary.path();
            let mut table = GrowingParquet::open(path, 0).unwrap();
            table.append(&[(7, &rows), (7, &rows)]).unwrap();
            for (at, bytes) in &table.moves_of_footer(5000).unwrap()[..writes] {
                table.file.seek(SeekFrom::Start(*at)).unwrap();
                table.file.write_all(bytes).unwrap();
            }
            assert_eq!(row_count(path), 10);
            GrowingParquet::open(path, 10).unwrap().append(&[(7, &rows)]).unwrap();
            assert_eq!(GrowingParquet::intact_row_counts(path), [0, 10, 15]);
            GrowingParquet::open(path, 10).unwrap();
            assert_eq!(row_count(path), 10);
        }
    }
}
