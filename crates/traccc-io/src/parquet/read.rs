//! The values of a Parquet file's columns, whatever their types.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::FileReader;

use super::value::{DATE_OR_TIME, Meaning, Value};
use crate::Error;

/// Writers end a page after about 1 MB, or at the end of the row that it is in.
const MAX_PAGE_VALUES: u32 = 1 << 24;

pub(super) fn fault<T>(cause: impl Into<String>) -> Result<T> {
    Err(ParquetError::General(cause.into()))
}

/// Does `work` on `file`. The `parquet` crate meets some damage with a panic, which ends here.
pub(super) fn guarded<T>(
    file: impl fmt::Display,
    work: impl FnOnce() -> Result<T>,
) -> Result<T, Error> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| fault("the data are damaged")).map_err(|error| {
        let cause =
            if let ParquetError::General(cause) = error { cause } else { error.to_string() };
        Error::in_file(file, format!("as Parquet: {cause}"))
    })
}

/// Refuses pages that the `parquet` crate would panic on, or take a vast memory for.
struct CheckedPages {
    pages: Box<dyn PageReader>,
    has_dictionary: bool,
}

impl Iterator for CheckedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(page) = self.pages.get_next_page()? else { return Ok(None) };
        self.has_dictionary |= page.is_dictionary_page();
        match page.encoding() {
            _ if page.num_values() > MAX_PAGE_VALUES => {
                fault(format!("a page may have at most {MAX_PAGE_VALUES} values"))
            }
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY if !self.has_dictionary => {
                fault("a page refers to a dictionary that its column lacks")
            }
            _ => Ok(Some(page)),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

/// One column of one row group, read from its first row on.
pub(super) struct Column {
    reader: ColumnReader,
    meaning: Meaning,
    /// The definition level of a value that is there.
    defined: i16,
}

impl Column {
    pub fn open(file: &dyn FileReader, group: usize, index: usize) -> Result<Self> {
        let about = file.metadata().file_metadata().schema_descr().column(index);
        let chunk = file.metadata().row_group(group).column(index);
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        if start < 0 || chunk.compressed_size() < 0 {
            return fault("a column has a negative offset or length");
        } else if chunk.compression() == Compression::LZO {
            return fault("LZO is not read; save it with Snappy, Zstandard, gzip, LZ4 or Brotli");
        }
        let pages = file.get_row_group(group)?.get_column_page_reader(index)?;
        let pages = CheckedPages { pages, has_dictionary: false };
        Ok(Self {
            meaning: Meaning::of(&about),
            defined: about.max_def_level(),
            reader: get_column_reader(about, Box::new(pages)),
        })
    }

    /// The values of the next `rows`, end to end.
    pub fn read(&mut self, rows: usize) -> Result<Vec<Value>> {
        let (shape, meaning) = ((rows, self.defined), self.meaning);
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                read(reader, shape, |flag| Value::Unsigned(flag.into()))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                read(reader, shape, |n| meaning.integer(n.into(), n.cast_unsigned().into()))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                read(reader, shape, |n| meaning.integer(n, n.cast_unsigned()))
            }
            ColumnReader::Int96ColumnReader(_) => Ok(vec![Value::Unusable(DATE_OR_TIME); rows]),
            ColumnReader::FloatColumnReader(reader) => read(reader, shape, Value::Single),
            ColumnReader::DoubleColumnReader(reader) => read(reader, shape, Value::Double),
            ColumnReader::ByteArrayColumnReader(reader) => {
                read(reader, shape, |bytes| meaning.bytes(bytes.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                read(reader, shape, |bytes| meaning.bytes(bytes.data()))
            }
        }
    }
}

fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    (rows, defined): (usize, i16),
    convert: impl Fn(T::T) -> Value,
) -> Result<Vec<Value>> {
    let (mut levels, mut repeats, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let (found, _, len) =
        reader.read_records(rows, Some(&mut levels), Some(&mut repeats), &mut values)?;
    if found != rows {
        return fault("a column has fewer rows than the file declares");
    }
    levels.resize(len, defined);
    let mut values = values.into_iter().map(convert);
    let each = levels.iter().map(|&level| if level == defined { values.next() } else { None });
    Ok(each.map(|value| value.unwrap_or(Value::Nothing)).collect())
}

/// The rows of each row group, if they are at most `limit` in all.
pub(super) fn group_rows(file: &dyn FileReader, limit: usize) -> Result<Vec<usize>> {
    let rows = file.metadata().row_groups().iter().map(|group| group.num_rows() as usize);
    if rows.clone().fold(0, usize::saturating_add) > limit {
        return fault(format!("a file may have at most {limit} rows"));
    }
    Ok(rows.collect())
}
