//! The interface through which tables of results are written, and its implementation for CSV.

use std::io::{Result, Write};

use traccc_model::results::{Precision, Time};

use crate::table::EVENT_COLUMN;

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
    /// of that type, which may be none.
    fn header(&mut self, groups: &[(ColumnType, &str)]) -> Result<()>;
    /// Makes room for `rows` more rows, which saves moving the table as it grows.
    fn reserve(&mut self, rows: usize);
    /// Appends a row, whose fields must have the types that the header declares.
    fn row(&mut self, fields: &[Field<'_>]) -> Result<()>;
}

/// Returns the group of the columns `names` if the table `has` them, and otherwise a group of none.
pub(super) fn optional(has: bool, kind: ColumnType, names: &str) -> (ColumnType, &str) {
    (kind, if has { names } else { "" })
}

/// Returns the field of `values` if the table `has` their columns, and otherwise a field of none.
#[inline(always)]
pub(super) fn optional_reals(has: bool, values: &[f64]) -> Field<'_> {
    Field::Reals(if has { values } else { &[] })
}

/// Returns the values of the columns `t,var_t`. With no time, they are NaN and infinity.
pub(super) fn time_values(time: Option<Time>) -> [f64; 2] {
    time.map_or([f64::NAN, f64::INFINITY], |time| [time.value, time.variance])
}

/// Returns the type and the name of each column in the `groups` of a header.
pub(super) fn columns<'a>(
    groups: &'a [(ColumnType, &str)],
) -> impl Iterator<Item = (ColumnType, &'a str)> {
    groups
        .iter()
        .flat_map(|&(kind, names)| names.split_terminator(',').map(move |name| (kind, name)))
}

/// A [`TableWriter`] for CSV. Each number has the fewest digits that read back to the same bits.
pub(super) struct CsvWriter {
    /// The header and the rows so far.
    pub text: Vec<u8>,
    precision: Precision,
    /// The field of the column `event` with its comma, or nothing if the table has no such column.
    event: String,
}

impl CsvWriter {
    /// Starts a table. If an `event` is given, the table's first column holds that number.
    pub fn new(precision: Precision, event: Option<u64>) -> Self {
        let event = event.map(|number| format!("{number},")).unwrap_or_default();
        Self { text: Vec::new(), precision, event }
    }

    #[inline(always)]
    fn push(&mut self, field: &str) {
        self.text.extend_from_slice(field.as_bytes());
        self.text.push(b',');
    }
}

impl TableWriter for CsvWriter {
    fn header(&mut self, groups: &[(ColumnType, &str)]) -> Result<()> {
        let event = (!self.event.is_empty()).then_some(EVENT_COLUMN);
        let names = event.into_iter().chain(columns(groups).map(|column| column.1));
        writeln!(self.text, "{}", Vec::from_iter(names).join(","))
    }

    fn reserve(&mut self, rows: usize) {
        // The names in the header are about as long as their values.
        self.text.reserve(rows * self.text.len());
    }

    #[inline(always)]
    fn row(&mut self, fields: &[Field<'_>]) -> Result<()> {
        self.text.extend_from_slice(self.event.as_bytes());
        let (mut integer, mut real) = (itoa::Buffer::new(), zmij::Buffer::new());
        for field in fields {
            match *field {
                Field::Id(id) => self.push(integer.format(id)),
                Field::Integer(number) => self.push(integer.format(number)),
                Field::Keyword(word) => self.push(word),
                Field::Reals(values) => {
                    for &value in values {
                        self.push(match self.precision {
                            Precision::F32 => real.format(value as f32),
                            _ => real.format(value),
                        });
                    }
                }
            }
        }
        // The comma after the last field gives way to the end of the line.
        self.text.pop();
        self.text.push(b'\n');
        Ok(())
    }
}
