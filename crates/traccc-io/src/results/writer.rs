//! The interface through which tables of results are written, and its implementation for CSV.

use std::io::{Result, Write};

use traccc_model::results::Precision;

/// The type of a column's values.
#[derive(Clone, Copy)]
pub(super) enum ColumnType {
    Id,
    Integer,
    Real,
    Keyword,
}

/// One value of a [`ColumnType`], or the real numbers of several consecutive columns.
pub(super) enum Field<'a> {
    Id(u64),
    Integer(i64),
    Reals(&'a [f64]),
    Keyword(&'static str),
}

/// A destination for the header and the rows of one table.
pub(super) trait TableWriter {
    /// Starts the table. Each group is a type, and the comma-separated names of consecutive columns
    /// of that type.
    fn header(&mut self, groups: &[(ColumnType, &str)]) -> Result<()>;
    /// Appends a row, whose fields must have the types that the header declares.
    fn row(&mut self, fields: &[Field<'_>]) -> Result<()>;
}

/// Returns the type and the name of each column in the `groups` of a header.
pub(super) fn columns<'a>(
    groups: &'a [(ColumnType, &str)],
) -> impl Iterator<Item = (ColumnType, &'a str)> {
    groups.iter().flat_map(|&(kind, names)| names.split(',').map(move |name| (kind, name)))
}

/// A [`TableWriter`] for CSV. Each number has the fewest digits that read back to the same bits.
pub(super) struct CsvWriter<'a> {
    out: &'a mut dyn Write,
    precision: Precision,
    line: Vec<u8>,
}

impl<'a> CsvWriter<'a> {
    pub fn new(out: &'a mut dyn Write, precision: Precision) -> Self {
        Self { out, precision, line: Vec::new() }
    }
}

impl TableWriter for CsvWriter<'_> {
    fn header(&mut self, groups: &[(ColumnType, &str)]) -> Result<()> {
        writeln!(self.out, "{}", Vec::from_iter(columns(groups).map(|column| column.1)).join(","))
    }

    fn row(&mut self, fields: &[Field<'_>]) -> Result<()> {
        let Self { out, precision, line } = self;
        line.clear();
        fields.iter().try_for_each(|field| match field {
            Field::Id(id) => write!(line, ",{id}"),
            Field::Integer(number) => write!(line, ",{number}"),
            Field::Keyword(word) => write!(line, ",{word}"),
            Field::Reals(values) => values.iter().try_for_each(|&value| match precision {
                Precision::F32 => write!(line, ",{:?}", value as f32),
                _ => write!(line, ",{value:?}"),
            }),
        })?;
        line.push(b'\n');
        out.write_all(&line[1..])
    }
}
