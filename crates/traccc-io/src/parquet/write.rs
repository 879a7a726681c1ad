//! Writes a table of results as a Parquet file.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::writer::{get_column_writer, get_typed_column_writer_mut as typed};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, FloatType, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::checksum::ChecksummedPages;
use crate::Column;

/// The value of the metadata key `traccc.format_version`.
const FORMAT_VERSION: &str = "1";

/// Stores `columns` as one row group, with a checksum in each page.
pub(crate) fn write(out: &mut (dyn Write + Send), columns: &[(String, Column)]) -> Result<()> {
    let version = KeyValue::new("traccc.format_version".into(), FORMAT_VERSION.to_owned());
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_key_value_metadata(Some(vec![version]));
    let fields = columns.iter().map(|(name, values)| match values {
        Column::Ids(_) => format!("required int64 {name} (INTEGER(64, false));"),
        Column::Whole(_) => format!("required int64 {name};"),
        Column::Single(_) => format!("required float {name};"),
        Column::Double(_) => format!("required double {name};"),
        Column::Words(_) => format!("required binary {name} (STRING);"),
    });
    let schema =
        parse_message_type(&format!("message traccc {{ {} }}", String::from_iter(fields)))?;
    let properties = Arc::new(properties.build());
    let mut file = SerializedFileWriter::new(out, schema.into(), Arc::clone(&properties))?;
    let descriptors = file.schema_descr().columns().to_vec();
    let mut group = file.next_row_group()?;
    for ((_, values), descriptor) in columns.iter().zip(descriptors) {
        let mut chunk = Vec::new();
        let pages = Box::new(ChecksummedPages(&mut chunk));
        let mut column = get_column_writer(descriptor, Arc::clone(&properties), pages);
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
        let metadata = column.close()?;
        group.append_column(&bytes::Bytes::from(chunk), metadata)?;
    }
    group.close()?;
    file.close().map(drop)
}
