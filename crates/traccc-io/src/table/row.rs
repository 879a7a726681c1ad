//! One row of a table, and the errors that name it.

use std::borrow::Cow;
use std::fmt;

use lenient_text::hints;

use super::text::TextRows;
use super::{Batch, Column, Table, TypedField, Value};
use crate::Error;

/// The number of characters of a field that an error message shows.
const SHOWN_CHARS: usize = 40;

/// The fields of a row, and its position in the file.
#[derive(Debug)]
pub(super) enum Fields<'a> {
    /// The line at `offset` in the body of `rows`.
    Text { fields: &'a [&'a str], rows: &'a TextRows, offset: usize },
    /// Row `index` of `batch`, where `rows_before` is the number of rows in earlier batches.
    Typed { batch: &'a Batch, index: usize, rows_before: usize },
}

/// A row of a [`Table`].
#[derive(Debug)]
pub struct Row<'a> {
    pub(super) table: &'a Table,
    pub(super) fields: Fields<'a>,
}

impl Row<'_> {
    /// Returns the field in `column` as text, without the spaces around it.
    pub fn text(&self, column: Column) -> Cow<'_, str> {
        match self.fields {
            Fields::Text { fields, .. } => fields.get(column.0).map_or("", |f| f.trim()).into(),
            Fields::Typed { batch, index, .. } => match &batch[column.0][index] {
                TypedField::Text(text) => text.trim().into(),
                other => other.to_string().into(),
            },
        }
    }

    /// Returns the value in `column`. Fails if the field is not a valid `T`.
    #[inline]
    pub fn get<T: Value>(&self, column: Column) -> Result<T, Error> {
        let value = match self.fields {
            Fields::Text { fields, .. } => fields.get(column.0).and_then(|field| T::parse(field)),
            Fields::Typed { batch, index, .. } => match batch[column.0][index] {
                TypedField::Number(number) => T::from_number(number),
                _ => None,
            },
        };
        value.map_or_else(|| self.get_leniently(column), Ok)
    }

    /// Reads a number with spaces around it, with a decimal comma, or in a column of strings.
    #[cold]
    fn get_leniently<T: Value>(&self, column: Column) -> Result<T, Error> {
        let text = self.text(column);
        if let Some(value) = T::parse(&text) {
            return Ok(value);
        }
        let hint = match (&self.fields, T::parse(&text.replacen(',', ".", 1))) {
            (Fields::Text { rows, .. }, Some(value)) if rows.has_decimal_commas() => {
                return Ok(value);
            }
            (Fields::Text { .. }, Some(_)) => hints::AMBIGUOUS_COMMA,
            _ => hints::rounded_identifier(&text),
        };
        let (name, shown) =
            (&self.table.names[column.0], String::from_iter(text.chars().take(SHOWN_CHARS)));
        Err(self.error(format!("`{name}` is {shown:?}, not {}{hint}", T::KIND)))
    }

    /// Returns the values in several `columns`. Fails if one of them is not a valid `T`.
    pub fn get_all<T: Value + Default + Copy, const N: usize>(
        &self,
        columns: [Column; N],
    ) -> Result<[T; N], Error> {
        let mut values = [T::default(); N];
        for (value, column) in values.iter_mut().zip(columns) {
            *value = self.get(column)?;
        }
        Ok(values)
    }

    /// Returns an error that names this row: by its line in text, and by its number in typed
    /// columns.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        match self.fields {
            Fields::Text { rows, offset, .. } => rows.error(offset, cause),
            Fields::Typed { index, rows_before, .. } => {
                Error::in_row(&self.table.file, (rows_before + index + 1) as u64, cause)
            }
        }
    }
}
