//! A Parquet file with one value in each field, as the columns of a [`Table`](crate::table::Table).

use bytes::Bytes;

use super::read::{ParquetFile, catch_errors};
use crate::table::{Batch, TypedColumns};
use crate::{Error, Source};

/// The limit on the rows of a table. It equals the limit on the cells of an event.
const MAX_ROWS: usize = 1 << 28;
/// The number of rows that are decoded at a time.
const BATCH_ROWS: usize = 4096;

/// The flat columns of a Parquet file in memory. Columns of lists or structures are left out.
#[derive(Debug)]
pub(crate) struct FlatColumns {
    name: String,
    file: ParquetFile<Bytes>,
    /// The index of each flat column in the file's schema.
    indices: Vec<usize>,
    /// The number of rows in each row group.
    group_sizes: Vec<usize>,
}

impl FlatColumns {
    /// Reads the metadata in `bytes`, which are the contents of `source`.
    pub fn open(source: &Source, bytes: Vec<u8>) -> Result<Self, Error> {
        catch_errors(source, || {
            let file = ParquetFile::open(Bytes::from(bytes))?;
            let flat = file.columns().iter().enumerate().filter(|(_, column)| {
                column.max_rep_level() == 0 && column.path().parts().len() == 1
            });
            let indices = flat.map(|(index, _)| index).collect();
            let group_sizes = file.group_sizes(MAX_ROWS)?;
            Ok(Self { name: source.to_string(), file, indices, group_sizes })
        })
    }
}

impl TypedColumns for FlatColumns {
    fn names(&self) -> Vec<&str> {
        self.indices.iter().map(|&index| self.file.columns()[index].name()).collect()
    }

    fn row_count(&self) -> usize {
        self.group_sizes.iter().sum()
    }

    fn for_each_batch(
        &self,
        visit: &mut dyn FnMut(&Batch) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for (group, &rows) in self.group_sizes.iter().enumerate() {
            let mut chunks: Vec<_> = catch_errors(&self.name, || {
                self.indices.iter().map(|&index| self.file.column_chunk(group, index)).collect()
            })?;
            for first in (0..rows).step_by(BATCH_ROWS) {
                let batch: Vec<_> = catch_errors(&self.name, || {
                    chunks
                        .iter_mut()
                        .map(|chunk| chunk.read(BATCH_ROWS.min(rows - first)))
                        .collect()
                })?;
                visit(&batch)?;
            }
        }
        Ok(())
    }
}
