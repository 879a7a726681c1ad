//! What the rows of a table are written to.

use std::io::{Result, Write};

use traccc_model::results::Precision;

/// What a column holds.
#[derive(Clone, Copy)]
pub(super) enum Type {
    Id,
    Whole,
    Real,
    Word,
}

/// A value of each [`Type`]; of real numbers, those of several columns.
pub(super) enum Field<'a> {
    Id(u64),
    Whole(i64),
    Reals(&'a [f64]),
    Word(&'static str),
}

pub(super) trait Sheet {
    /// Each group of columns has one type, and commas between their names.
    fn header(&mut self, groups: &[(Type, &str)]) -> Result<()>;
    fn row(&mut self, fields: &[Field<'_>]) -> Result<()>;
}

/// The columns of a header, one by one.
pub(super) fn columns<'a>(groups: &'a [(Type, &str)]) -> impl Iterator<Item = (Type, &'a str)> {
    groups.iter().flat_map(|&(kind, names)| names.split(',').map(move |name| (kind, name)))
}

/// Numbers have the fewest digits that read back to the same bits.
pub(super) struct Csv<'a> {
    out: &'a mut dyn Write,
    precision: Precision,
    line: Vec<u8>,
}

impl<'a> Csv<'a> {
    pub fn new(out: &'a mut dyn Write, precision: Precision) -> Self {
        Self { out, precision, line: Vec::new() }
    }
}

impl Sheet for Csv<'_> {
    fn header(&mut self, groups: &[(Type, &str)]) -> Result<()> {
        writeln!(self.out, "{}", Vec::from_iter(columns(groups).map(|column| column.1)).join(","))
    }

    fn row(&mut self, fields: &[Field<'_>]) -> Result<()> {
        let Self { out, precision, line } = self;
        line.clear();
        fields.iter().try_for_each(|field| match field {
            Field::Id(id) => write!(line, ",{id}"),
            Field::Whole(number) => write!(line, ",{number}"),
            Field::Word(word) => write!(line, ",{word}"),
            Field::Reals(values) => values.iter().try_for_each(|&value| match precision {
                Precision::F32 => write!(line, ",{:?}", value as f32),
                _ => write!(line, ",{value:?}"),
            }),
        })?;
        line.push(b'\n');
        out.write_all(&line[1..])
    }
}
