//! A table of results as a Parquet file.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, FloatType, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::Column;

/// As in `run.json`.
const FORMAT_VERSION: &str = "1";

/// Stores `columns` as one row group.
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
    let mut file = SerializedFileWriter::new(out, schema.into(), Arc::new(properties.build()))?;
    let mut group = file.next_row_group()?;
    for (_, values) in columns {
        let mut column = group.next_column()?.expect("the schema has each column");
        match values {
            Column::Ids(all) => {
                column.typed::<Int64Type>().write_batch(bytemuck::cast_slice(all), None, None)
            }
            Column::Whole(all) => column.typed::<Int64Type>().write_batch(all, None, None),
            Column::Single(all) => column.typed::<FloatType>().write_batch(all, None, None),
            Column::Double(all) => column.typed::<DoubleType>().write_batch(all, None, None),
            Column::Words(all) => {
                let all = Vec::from_iter(all.iter().map(|&word| ByteArray::from(word)));
                column.typed::<ByteArrayType>().write_batch(&all, None, None)
            }
        }?;
        column.close()?;
    }
    group.close()?;
    file.close().map(drop)
}
