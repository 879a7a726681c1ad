//! Encodes a table of results as Parquet.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Type};
use parquet::column::writer::{
    ColumnCloseResult, get_column_writer, get_typed_column_writer_mut as typed,
};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, FloatType, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{SchemaDescriptor, TypePtr};

use super::checksum::ChecksummedPages;
use crate::Column;

/// The key of the metadata that marks a file as ours.
pub(super) const VERSION_KEY: &str = "traccc.format_version";
/// The value of [`VERSION_KEY`].
const FORMAT_VERSION: &str = "1";

/// The most rows in a page. Its values and their compressed form then stay in the processor's cache.
const PAGE_ROWS: usize = 1 << 14;

fn properties() -> WriterPropertiesBuilder {
    let version = KeyValue::new(VERSION_KEY.into(), FORMAT_VERSION.to_owned());
    // Without dictionaries, the pages of different events can follow each other in one column chunk.
    WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_write_batch_size(PAGE_ROWS)
        .set_data_page_row_count_limit(PAGE_ROWS)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_key_value_metadata(Some(vec![version]))
}

/// The columns of a table as compressed pages, each with a checksum.
#[derive(Debug)]
pub(crate) struct EncodedColumns {
    schema: TypePtr,
    /// The pages of each column, and their description.
    pub(super) chunks: Vec<(Bytes, ColumnCloseResult)>,
}

impl EncodedColumns {
    pub fn new(columns: &[(String, Column)]) -> Result<Self> {
        let fields = columns.iter().map(|(name, values)| match values {
            Column::Ids(_) => format!("required int64 {name} (INTEGER(64, false));"),
            Column::Whole(_) => format!("required int64 {name};"),
            Column::Single(_) => format!("required float {name};"),
            Column::Double(_) => format!("required double {name};"),
            Column::Words(_) => format!("required binary {name} (STRING);"),
        });
        let message = format!("message traccc {{ {} }}", String::from_iter(fields));
        let schema = Arc::new(parse_message_type(&message)?);
        let [plain, deltas] = [Encoding::PLAIN, Encoding::DELTA_BINARY_PACKED]
            .map(|encoding| Arc::new(properties().set_encoding(encoding).build()));
        let (descriptors, mut chunks) = (SchemaDescriptor::new(Arc::clone(&schema)), Vec::new());
        for ((_, values), descriptor) in columns.iter().zip(descriptors.columns()) {
            let properties =
                if descriptor.physical_type() == Type::INT64 { &deltas } else { &plain };
            let mut chunk = Vec::new();
            let pages = Box::new(ChecksummedPages(&mut chunk));
            let mut column =
                get_column_writer(Arc::clone(descriptor), Arc::clone(properties), pages);
            match values {
                Column::Ids(values) => typed::<Int64Type>(&mut column).write_batch(
                    bytemuck::cast_slice(values),
                    None,
                    None,
                ),
                Column::Whole(values) => {
                    typed::<Int64Type>(&mut column).write_batch(values, None, None)
                }
                Column::Single(values) => {
                    typed::<FloatType>(&mut column).write_batch(values, None, None)
                }
                Column::Double(values) => {
                    typed::<DoubleType>(&mut column).write_batch(values, None, None)
                }
                Column::Words(values) => {
                    let values = Vec::from_iter(values.iter().map(|&word| ByteArray::from(word)));
                    typed::<ByteArrayType>(&mut column).write_batch(&values, None, None)
                }
            }?;
            let description = column.close()?;
            chunks.push((chunk.into(), description));
        }
        Ok(Self { schema, chunks })
    }

    /// Returns the size of all pages in bytes.
    pub fn bytes(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.0.len()).sum()
    }

    fn start_file<W: Write + Send>(&self, out: W) -> Result<SerializedFileWriter<W>> {
        SerializedFileWriter::new(out, Arc::clone(&self.schema), properties().build().into())
    }

    /// Writes a file that has these columns and no rows.
    pub fn write_empty_table(&self, out: &mut (dyn Write + Send)) -> Result<()> {
        self.start_file(out)?.close().map(drop)
    }
}

/// Writes a file that has `columns` as its one row group.
pub(crate) fn write(out: &mut (dyn Write + Send), columns: &[(String, Column)]) -> Result<()> {
    let encoded = EncodedColumns::new(columns)?;
    let mut file = encoded.start_file(out)?;
    let mut group = file.next_row_group()?;
    for (pages, description) in encoded.chunks {
        group.append_column(&pages, description)?;
    }
    group.close()?;
    file.close().map(drop)
}
