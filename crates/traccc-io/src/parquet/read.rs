//! Decodes the columns of a Parquet file, whatever their types.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::ChunkReader;
use parquet::schema::types::ColumnDescPtr;

use super::logical_type::{DATE_OR_TIME, Interpretation};
use super::pages::CheckedPages;
use crate::Error;
use crate::table::{Number, TypedField};

const TOO_FEW_ROWS: &str = "a column has fewer rows than the file declares";

pub(super) fn fail<T>(cause: impl Into<String>) -> Result<T> {
    Err(ParquetError::General(cause.into()))
}

/// Runs `work`, and names `file` in its error. A panic is an error too, because the `parquet` crate
/// panics on some kinds of damage.
pub(super) fn catch_errors<T>(
    file: impl fmt::Display,
    work: impl FnOnce() -> Result<T>,
) -> Result<T, Error> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| fail("the data are damaged")).map_err(|error| {
        let cause =
            if let ParquetError::General(cause) = error { cause } else { error.to_string() };
        Error::in_file(file, format!("as Parquet: {cause}"))
    })
}

/// A Parquet file, on disk or in memory, whose metadata have been read.
#[derive(Debug)]
pub(super) struct ParquetFile<R> {
    data: Arc<R>,
    metadata: ParquetMetaData,
}

impl<R: ChunkReader + 'static> ParquetFile<R> {
    pub fn open(data: R) -> Result<Self> {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&data)?;
        Ok(Self { data: Arc::new(data), metadata })
    }

    /// Returns the leaf columns of the schema.
    pub fn columns(&self) -> &[ColumnDescPtr] {
        self.metadata.file_metadata().schema_descr().columns()
    }

    /// Returns the number of rows in each row group. Fails if their sum exceeds `limit`.
    pub fn group_sizes(&self, limit: usize) -> Result<Vec<usize>> {
        let rows = self.metadata.row_groups().iter().map(|group| group.num_rows() as usize);
        if rows.clone().fold(0, usize::saturating_add) > limit {
            return fail(format!("a file may have at most {limit} rows"));
        }
        Ok(rows.collect())
    }

    /// Returns whether this program has written the file.
    pub fn is_ours(&self) -> bool {
        let metadata = self.metadata.file_metadata();
        let mut pairs = metadata.key_value_metadata().into_iter().flatten();
        pairs.any(|pair| pair.key == super::write::VERSION_KEY)
            && metadata.created_by().is_some_and(|name| name.starts_with("parquet-rs"))
    }

    /// Fails unless all pages of the row group `group` can be read, and have their checksums.
    pub fn check_pages(&self, group: usize) -> Result<()> {
        let group = self.metadata.row_group(group);
        group.columns().iter().try_for_each(|chunk| {
            CheckedPages::open(Arc::clone(&self.data), chunk, group.num_rows() as usize)?
                .try_for_each(|page| page.map(drop))
        })
    }

    /// Opens the column at `index` in the row group `group`.
    pub fn column_chunk(&self, group: usize, index: usize) -> Result<ColumnChunk> {
        let (descriptor, group) = (&self.columns()[index], self.metadata.row_group(group));
        let rows = group.num_rows() as usize;
        let pages = CheckedPages::open(Arc::clone(&self.data), group.column(index), rows)?;
        Ok(ColumnChunk {
            interpretation: Interpretation::of(descriptor),
            defined_level: descriptor.max_def_level(),
            reader: get_column_reader(Arc::clone(descriptor), Box::new(pages)),
        })
    }
}

/// One column of one row group, which is read from its first row on.
pub(super) struct ColumnChunk {
    reader: ColumnReader,
    interpretation: Interpretation,
    /// Parquet's definition level for a value that is present. A lower level marks a null.
    defined_level: i16,
}

impl ColumnChunk {
    /// Passes over the next `rows`.
    pub fn skip(&mut self, rows: usize) -> Result<()> {
        let skipped = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => reader.skip_records(rows),
            ColumnReader::Int32ColumnReader(reader) => reader.skip_records(rows),
            ColumnReader::Int64ColumnReader(reader) => reader.skip_records(rows),
            ColumnReader::Int96ColumnReader(_) => Ok(rows),
            ColumnReader::FloatColumnReader(reader) => reader.skip_records(rows),
            ColumnReader::DoubleColumnReader(reader) => reader.skip_records(rows),
            ColumnReader::ByteArrayColumnReader(reader) => reader.skip_records(rows),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => reader.skip_records(rows),
        };
        if skipped? == rows { Ok(()) } else { fail(TOO_FEW_ROWS) }
    }

    /// Returns the values of the next `rows`. Those of a column of lists are concatenated.
    pub fn read(&mut self, rows: usize) -> Result<Vec<TypedField>> {
        let (defined, kind) = (self.defined_level, self.interpretation);
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                read(reader, rows, defined, |x| TypedField::Number(Number::Unsigned(x.into())))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                read(reader, rows, defined, |n| kind.integer(n.into(), n.cast_unsigned().into()))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                read(reader, rows, defined, |n| kind.integer(n, n.cast_unsigned()))
            }
            ColumnReader::Int96ColumnReader(_) => {
                Ok(vec![TypedField::Unsupported(DATE_OR_TIME); rows])
            }
            ColumnReader::FloatColumnReader(reader) => {
                read(reader, rows, defined, |x| TypedField::Number(Number::Single(x)))
            }
            ColumnReader::DoubleColumnReader(reader) => {
                read(reader, rows, defined, |x| TypedField::Number(Number::Double(x)))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                read(reader, rows, defined, |bytes| kind.bytes(bytes.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                read(reader, rows, defined, |bytes| kind.bytes(bytes.data()))
            }
        }
    }
}

/// Reads the next `rows` of a column, and applies `convert` to each value. Parquet stores no value
/// for a null, so nulls are put back where the definition level is not `defined_level`.
fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    defined_level: i16,
    convert: impl Fn(T::T) -> TypedField,
) -> Result<Vec<TypedField>> {
    let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let (found, _, len) =
        reader.read_records(rows, Some(&mut definitions), Some(&mut repetitions), &mut values)?;
    if found != rows {
        return fail(TOO_FEW_ROWS);
    }
    definitions.resize(len, defined_level);
    let mut values = values.into_iter().map(convert);
    let field = |&level| if level == defined_level { values.next() } else { None };
    Ok(definitions.iter().map(field).map(|value| value.unwrap_or(TypedField::Null)).collect())
}
