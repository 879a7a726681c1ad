//! Tables whose columns are found by name. One reader serves both delimited text and Parquet.

mod events;
mod row;
mod split;
mod text;
mod typed;
mod value;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use events::{EVENT_COLUMN, EventPart};
use lenient_text::{Header, is_decorated_name, normalized_name};
use row::Fields;
pub use row::Row;
use text::TextRows;
pub(crate) use typed::to_csv;
pub use typed::{Batch, TypedColumns, TypedField};
pub use value::{Number, Value};

use crate::{Error, Source};

/// What a file holds once it is decompressed, as [`Source::contents`] returns it.
#[derive(Debug)]
pub enum Contents {
    /// Text of any kind, whose lines end in `\n`.
    Text(String),
    /// The columns of a Parquet file.
    Columns(Box<dyn TypedColumns>),
}

impl Contents {
    /// Returns the text, unless the file has typed columns.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

#[derive(Clone, Debug)]
enum Rows {
    Text(Arc<TextRows>),
    Typed(Arc<dyn TypedColumns>),
}

impl Rows {
    /// Returns the number of bytes below the header of text, or the number of typed rows.
    fn len(&self) -> usize {
        match self {
            Self::Text(rows) => rows.body().len(),
            Self::Typed(columns) => columns.row_count(),
        }
    }
}

/// A table in memory whose column names are known. Its rows are decoded when they are visited.
#[derive(Clone, Debug)]
pub struct Table {
    file: String,
    /// The name of each column, in lower case.
    names: Vec<String>,
    rows: Rows,
    /// The ranges of `rows` that are visited, in the unit of [`Rows::len`].
    ranges: Vec<Range<usize>>,
    /// A column of event numbers that must all be the same, and that number if it is known.
    event: Option<(Column, Option<u64>)>,
}

/// The position of a column in a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Column(usize);

impl Table {
    /// Reads the table in `source`. In text, the header is the first line that has one of the
    /// `expected` column names, which are in lower case.
    ///
    /// Fails if the file cannot be read, or has none of those columns.
    pub fn read(source: &Source, expected: &[&str]) -> Result<Self, Error> {
        match source.event_part() {
            Some(part) => Ok(part.table()),
            None => Self::parse(source, source.contents()?, expected),
        }
    }

    fn new(file: String, names: Vec<String>, rows: Rows) -> Self {
        Self { file, names, ranges: std::iter::once(0..rows.len()).collect(), rows, event: None }
    }

    /// Does what [`read`](Self::read) does, for a caller that has the `contents` of `source`
    /// already.
    pub fn parse(source: &Source, contents: Contents, expected: &[&str]) -> Result<Self, Error> {
        let file = source.to_string();
        let no_header = || format!("no header with a column `{}`", expected.join("` or `"));
        match contents {
            Contents::Text(text) => {
                crate::check_lines(source, &text)?;
                match Header::find(&text, expected) {
                    Some(header) => {
                        let names = header.names.clone();
                        let rows = TextRows::new(file.clone(), text, header);
                        Ok(Self::new(file, names, Rows::Text(rows.into())))
                    }
                    None if text.trim().is_empty() => {
                        Err(Error::in_file(file, "the file is empty: it needs a header at least"))
                    }
                    None => Err(Error::on_line(file, 1, no_header())),
                }
            }
            Contents::Columns(columns) => {
                let names = Vec::from_iter(columns.names().into_iter().map(normalized_name));
                if !names.iter().any(|name| expected.contains(&&**name)) {
                    return Err(Error::in_file(file, no_header()));
                }
                Ok(Self::new(file, names, Rows::Typed(columns.into())))
            }
        }
    }

    /// Returns the column called `name` in any letter case, if there is one.
    ///
    /// Fails if there are two, or if the only one has a unit in its name.
    pub fn optional(&self, name: &str) -> Result<Option<Column>, Error> {
        let mut found = (0..self.names.len()).filter(|&i| self.names[i].eq_ignore_ascii_case(name));
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(Some(Column(only))),
            // Returning `None` for a title such as `m [MeV]` would make the caller use a default,
            // although the file has the values.
            (None, _) => match self.names.iter().find(|title| is_decorated_name(title, name)) {
                Some(title) => Err(self.header_error(format!(
                    "the column `{title}` must be named just `{name}`; units are mm, GeV and rad"
                ))),
                None => Ok(None),
            },
            _ => Err(self.header_error(format!("two columns are named `{name}`"))),
        }
    }

    /// Returns the column called `name`. Fails unless there is exactly one.
    pub fn column(&self, name: &str) -> Result<Column, Error> {
        self.optional(name)?.ok_or_else(|| {
            self.header_error(format!("no column `{name}` among {}", self.names.join(", ")))
        })
    }

    /// Returns the column of each of the `names`. Fails unless each has exactly one.
    pub fn columns<const N: usize>(&self, names: [&str; N]) -> Result<[Column; N], Error> {
        let mut columns = [Column(0); N];
        for (column, name) in columns.iter_mut().zip(names) {
            *column = self.column(name)?;
        }
        Ok(columns)
    }

    /// Returns whether the table has nothing but its header.
    pub fn is_empty(&self) -> bool {
        self.ranges.iter().all(|range| match &self.rows {
            Rows::Text(rows) => rows.body()[range.clone()].trim().is_empty(),
            Rows::Typed(_) => range.is_empty(),
        })
    }

    fn header_error(&self, cause: String) -> Error {
        match &self.rows {
            Rows::Text(rows) => Error::on_line(&self.file, rows.header.line, cause),
            Rows::Typed(_) => Error::in_file(&self.file, cause),
        }
    }

    /// Calls `visit` with each row in order. Blank lines and comments in text are skipped.
    ///
    /// Fails at the first row that is malformed, or for which `visit` fails.
    pub fn for_each_row(
        &self,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut event = self.event;
        let mut visit = |fields: Fields<'_>| {
            let row = Row { table: self, fields };
            if let Some((column, expected)) = &mut event {
                events::check_event(&row, *column, expected)?;
            }
            visit(&row)
        };
        self.ranges.iter().cloned().try_for_each(|range| match &self.rows {
            Rows::Text(rows) => rows
                .for_each_row(range, |fields, offset| visit(Fields::Text { fields, rows, offset })),
            Rows::Typed(columns) => {
                let mut rows_before = range.start;
                columns.for_each_batch(range, &mut |batch| {
                    let len = batch.first().map_or(0, Vec::len);
                    for index in 0..len {
                        visit(Fields::Typed { batch, index, rows_before })?;
                    }
                    rows_before += len;
                    Ok(())
                })
            }
        })
    }
}
