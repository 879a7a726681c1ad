//! A table of results as a Parquet file.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, FloatType, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use traccc_core::host::results::Precision;

use crate::results::{Field, Sheet, Type, columns};

/// As in `run.json`.
const FORMAT_VERSION: &str = "1";

enum Values {
    Whole(Vec<i64>),
    Single(Vec<f32>),
    Double(Vec<f64>),
    Words(Vec<ByteArray>),
}

/// A whole table, which is stored as one row group.
pub(crate) struct Columns {
    precision: Precision,
    /// The fields of Parquet's `message`.
    schema: String,
    values: Vec<Values>,
}

impl Columns {
    pub fn new(precision: Precision) -> Self {
        Self { precision, schema: String::new(), values: Vec::new() }
    }

    pub fn write(self, out: &mut (dyn Write + Send)) -> Result<()> {
        let version = KeyValue::new("traccc.format_version".into(), FORMAT_VERSION.to_owned());
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_enabled(false)
            .set_key_value_metadata(Some(vec![version]));
        let schema = parse_message_type(&format!("message traccc {{ {} }}", self.schema))?;
        let mut file = SerializedFileWriter::new(out, schema.into(), Arc::new(properties.build()))?;
        let mut group = file.next_row_group()?;
        for values in &self.values {
            let mut column = group.next_column()?.expect("the schema has each column");
            match values {
                Values::Whole(all) => column.typed::<Int64Type>().write_batch(all, None, None),
                Values::Single(all) => column.typed::<FloatType>().write_batch(all, None, None),
                Values::Double(all) => column.typed::<DoubleType>().write_batch(all, None, None),
                Values::Words(all) => column.typed::<ByteArrayType>().write_batch(all, None, None),
            }?;
            column.close()?;
        }
        group.close()?;
        file.close().map(drop)
    }
}

impl Sheet for Columns {
    fn header(&mut self, groups: &[(Type, &str)]) -> io::Result<()> {
        for (kind, name) in columns(groups) {
            let (physical, logical, values) = match (kind, self.precision) {
                (Type::Id, _) => ("int64", "(INTEGER(64, false))", Values::Whole(vec![])),
                (Type::Whole, _) => ("int64", "", Values::Whole(vec![])),
                (Type::Real, Precision::F32) => ("float", "", Values::Single(vec![])),
                (Type::Real, _) => ("double", "", Values::Double(vec![])),
                (Type::Word, _) => ("binary", "(STRING)", Values::Words(vec![])),
            };
            self.schema += &format!("required {physical} {name} {logical};");
            self.values.push(values);
        }
        Ok(())
    }

    fn row(&mut self, fields: &[Field<'_>]) -> io::Result<()> {
        let mut columns = self.values.iter_mut();
        for field in fields {
            for i in 0..if let Field::Reals(values) = field { values.len() } else { 1 } {
                match (columns.next(), field) {
                    (Some(Values::Whole(all)), Field::Id(id)) => all.push(id.cast_signed()),
                    (Some(Values::Whole(all)), Field::Whole(number)) => all.push(*number),
                    (Some(Values::Single(all)), Field::Reals(own)) => all.push(own[i] as f32),
                    (Some(Values::Double(all)), Field::Reals(own)) => all.push(own[i]),
                    (Some(Values::Words(all)), Field::Word(word)) => all.push((*word).into()),
                    _ => unreachable!("a row has the types of its header"),
                }
            }
        }
        Ok(())
    }
}
