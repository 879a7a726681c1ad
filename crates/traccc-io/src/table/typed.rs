//! Columns whose values have types of their own, as those of a Parquet file do.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::Number;
use crate::Error;

/// One value of a typed column.
#[derive(Clone, Debug, PartialEq)]
pub enum TypedField {
    /// An integer, a floating-point number, a decimal or a boolean.
    Number(Number),
    /// A string, which may spell a number.
    Text(Box<str>),
    /// A value that no reader can use, such as a date. The text says what it is.
    Unsupported(&'static str),
    /// A null, or an empty list.
    Null,
}

impl fmt::Display for TypedField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => f.write_str(text),
            Self::Unsupported(description) => f.write_str(description),
            Self::Null => f.write_str("null"),
        }
    }
}

/// Some consecutive rows of a table, as one equally long list for each column.
pub type Batch = [Vec<TypedField>];

/// A file of named, typed columns that is decoded one [`Batch`] of rows at a time.
pub trait TypedColumns: fmt::Debug + Send + Sync {
    /// Returns the names of the columns, as the file spells them.
    fn names(&self) -> Vec<&str>;

    /// Returns the number of rows.
    fn row_count(&self) -> usize;

    /// Returns the one column at the index `column` of the [`names`](Self::names).
    fn only(&self, column: usize) -> Arc<dyn TypedColumns>;

    /// Calls `visit` with each batch of `rows` in order. Fails if the file is damaged, or if `visit` fails.
    fn for_each_batch(
        &self,
        rows: Range<usize>,
        visit: &mut dyn FnMut(&Batch) -> Result<(), Error>,
    ) -> Result<(), Error>;
}

/// Returns `columns` as CSV, for [`Source::text`](crate::Source::text).
///
/// Characters that would need quotes become U+FFFD. Fails if the text exceeds the size limit of a
/// file.
pub(crate) fn to_csv(file: impl fmt::Display, columns: &dyn TypedColumns) -> Result<String, Error> {
    fn line(fields: impl Iterator<Item = impl ToString>) -> String {
        let plain = |field: String| field.replace([',', '"', '#', '\n', '\r'], "\u{fffd}");
        Vec::from_iter(fields.map(|field| plain(field.to_string()))).join(",") + "\n"
    }
    let mut text = line(columns.names().into_iter());
    columns.for_each_batch(0..columns.row_count(), &mut |batch| {
        let rows = 0..batch.first().map_or(0, Vec::len);
        text.extend(rows.map(|row| line(batch.iter().map(|column| &column[row]))));
        if text.len() as u64 > crate::limits::MAX_FILE_BYTES {
            return Err(Error::in_file(&file, crate::limits::too_large()));
        }
        Ok(())
    })?;
    Ok(text)
}
