//! A Parquet file with one value in each field, as the columns of a [`Table`](crate::table::Table).

use std::fmt::Debug;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::Result as ParquetResult;
use parquet::file::reader::ChunkReader;

use super::read::{ParquetFile, catch_errors};
use super::shared_file::SharedFile;
use crate::table::{Batch, TypedColumns};
use crate::{Error, Source};

/// The limit on the rows of a table that is read whole. It equals the limit on the cells of an event.
const MAX_ROWS: usize = 1 << 28;
/// The number of rows that are decoded at a time.
const BATCH_ROWS: usize = 4096;

/// The flat columns of a Parquet file. Columns of lists or structures are left out.
#[derive(Debug)]
pub(crate) struct FlatColumns<R> {
    name: String,
    file: Arc<ParquetFile<R>>,
    /// The index of each flat column in the file's schema.
    indices: Vec<usize>,
    /// The number of rows in each row group.
    group_sizes: Vec<usize>,
}

impl FlatColumns<Bytes> {
    /// Reads the metadata in `bytes`, which are the contents of `source`.
    pub fn open(source: &Source, bytes: Vec<u8>) -> Result<Self, Error> {
        catch_errors(source, || Self::new(source.to_string(), bytes.into(), MAX_ROWS))
    }
}

impl FlatColumns<SharedFile> {
    /// Reads the metadata of the file at `path`, which may have any size. Its rows stay on the disk.
    pub fn on_disk(path: &Path) -> Result<Self, Error> {
        let name = path.display();
        catch_errors(&name, || {
            Self::new(name.to_string(), SharedFile::new(File::open(path)?)?, isize::MAX as usize)
        })
    }
}

impl<R: ChunkReader + 'static> FlatColumns<R> {
    fn new(name: String, data: R, max_rows: usize) -> ParquetResult<Self> {
        let file = ParquetFile::open(data)?;
        let flat =
            file.columns().iter().enumerate().filter(|(_, column)| {
                column.max_rep_level() == 0 && column.path().parts().len() == 1
            });
        let indices = flat.map(|(index, _)| index).collect();
        let group_sizes = file.group_sizes(max_rows)?;
        Ok(Self { name, file: file.into(), indices, group_sizes })
    }
}

impl<R: ChunkReader + Debug + 'static> TypedColumns for FlatColumns<R> {
    fn names(&self) -> Vec<&str> {
        self.indices.iter().map(|&index| self.file.columns()[index].name()).collect()
    }

    fn row_count(&self) -> usize {
        self.group_sizes.iter().sum()
    }

    fn only(&self, column: usize) -> Arc<dyn TypedColumns> {
        Arc::new(Self {
            name: self.name.clone(),
            file: Arc::clone(&self.file),
            indices: vec![self.indices[column]],
            group_sizes: self.group_sizes.clone(),
        })
    }

    fn for_each_batch(
        &self,
        rows: Range<usize>,
        visit: &mut dyn FnMut(&Batch) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut group_end = 0;
        for (group, &size) in self.group_sizes.iter().enumerate() {
            let group_start = group_end;
            group_end += size;
            let wanted = rows.start.max(group_start)..rows.end.min(group_end);
            if wanted.is_empty() {
                continue;
            }
            let open = |&index: &usize| {
                let mut chunk = self.file.column_chunk(group, index)?;
                chunk.skip(wanted.start - group_start).map(|()| chunk)
            };
            let mut chunks: Vec<_> =
                catch_errors(&self.name, || self.indices.iter().map(open).collect())?;
            for first in wanted.clone().step_by(BATCH_ROWS) {
                let len = BATCH_ROWS.min(wanted.end - first);
                let batch: Vec<_> = catch_errors(&self.name, || {
                    chunks.iter_mut().map(|chunk| chunk.read(len)).collect()
                })?;
                visit(&batch)?;
            }
        }
        Ok(())
    }
}
