//! Tables of delimited text, whose columns are found by name.

use std::fmt;
use std::str::FromStr;

use csv::ByteRecord;

use crate::{Error, Source};

/// Lines in which the header is looked for. Those above it are a title.
const HEADER_LINES: usize = 20;
const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// A table in memory, with its header read.
#[derive(Debug)]
pub struct Table {
    name: String,
    text: String,
    delimiter: u8,
    header: Vec<String>,
    header_line: u64,
    /// The offset of the line after the header.
    body: usize,
}

/// A column of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Column(usize);

fn names(line: &str, delimiter: char) -> Vec<String> {
    let name = |name: &str| name.trim().trim_matches('"').trim().to_lowercase().replace(' ', "_");
    line.split(delimiter).map(name).collect()
}

impl Table {
    /// Reads `source`. Its header is the first line with a column that is named in `landmarks`.
    pub fn read(source: &Source, landmarks: &[&str]) -> Result<Self, Error> {
        Self::parse(source, source.text()?, landmarks)
    }

    /// The same, where the `text` of `source` has been read already.
    pub fn parse(source: &Source, text: String, landmarks: &[&str]) -> Result<Self, Error> {
        let mut body = 0;
        for (header_line, line) in (1..).zip(text.split_inclusive('\n').take(HEADER_LINES)) {
            body += line.len();
            for delimiter in DELIMITERS {
                let header = names(line, delimiter);
                if header.len() > 1 && header.iter().any(|name| landmarks.contains(&&**name)) {
                    let (name, delimiter) = (source.to_string(), delimiter as u8);
                    return Ok(Self { name, text, delimiter, header, header_line, body });
                }
            }
        }
        Err(if text.trim().is_empty() {
            Error::in_file(source, "the file is empty: it needs a header at least")
        } else {
            let cause = format!("no header with a column `{}`", landmarks.join("` or `"));
            Error::on_line(source, 1, cause)
        })
    }

    /// The column of this name, in any letter case, if there is one.
    pub fn optional(&self, name: &str) -> Result<Option<Column>, Error> {
        let mut found =
            (0..self.header.len()).filter(|&i| self.header[i].eq_ignore_ascii_case(name));
        match (found.next(), found.next()) {
            (first, None) => Ok(first.map(Column)),
            _ => Err(self.header_error(format!("two columns are named `{name}`"))),
        }
    }

    /// The column of this name.
    pub fn column(&self, name: &str) -> Result<Column, Error> {
        self.optional(name)?.ok_or_else(|| {
            self.header_error(format!("no column `{name}` among {}", self.header.join(", ")))
        })
    }

    /// The columns of these names.
    pub fn columns<const N: usize>(&self, names: [&str; N]) -> Result<[Column; N], Error> {
        let mut columns = [Column(0); N];
        for (column, name) in columns.iter_mut().zip(names) {
            *column = self.column(name)?;
        }
        Ok(columns)
    }

    /// Whether there is nothing under the header.
    pub fn is_empty(&self) -> bool {
        self.text[self.body..].trim().is_empty()
    }

    fn header_error(&self, cause: String) -> Error {
        Error::on_line(&self.name, self.header_line, cause)
    }

    /// Calls `visit` with each row that is not blank.
    pub fn for_each_row(
        &self,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(&self.text.as_bytes()[self.body..]);
        let named = self.header.iter().rposition(|name| !name.is_empty()).map_or(0, |i| i + 1);
        let mut record = ByteRecord::new();
        while reader.read_byte_record(&mut record).map_err(|e| Error::in_file(&self.name, e))? {
            let row = Row { table: self, record: &record };
            let is_blank = |field: &[u8]| field.trim_ascii().is_empty();
            if record.iter().all(is_blank) {
                continue;
            } else if record.len() < named || !record.iter().skip(self.header.len()).all(is_blank) {
                return Err(
                    row.error(format!("{} fields, under a header of {named}", record.len()))
                );
            }
            visit(&row)?;
        }
        Ok(())
    }
}

/// What a field can hold.
pub trait Value: Sized {
    /// Its description in an error.
    const KIND: &'static str;
    /// Reads it.
    fn parse(text: &str) -> Option<Self>;
}

macro_rules! value {
    ($($type:ty: $kind:literal, $parse:expr;)+) => {$(
        impl Value for $type {
            const KIND: &'static str = $kind;

            fn parse(text: &str) -> Option<Self> {
                $parse(text)
            }
        }
    )+};
}

/// Also as a data frame writes it: `301.0` or `3.01E+02`. `1.000` may be a thousand, and is refused.
fn whole<T: FromStr + TryFrom<i64>>(text: &str) -> Option<T> {
    text.parse().ok().or_else(|| {
        let is_plain = text.ends_with(".0") || text.contains(['e', 'E']);
        let value =
            text.parse().ok().filter(|x: &f64| is_plain && x.fract() == 0.0 && x.abs() < 1e10)?;
        T::try_from(value as i64).ok()
    })
}

value! {
    u64: "a whole number from 0 to 2^64 - 1, with all its digits", whole;
    u32: "a whole number from 0 to 2^32 - 1", whole;
    i32: "a whole number", whole;
    f64: "a finite number with a decimal point", |t: &str| t.parse().ok().filter(|x: &f64| x.is_finite());
    f32: "a finite number with a decimal point", |t: &str| t.parse().ok().filter(|x: &f32| x.is_finite());
}

/// A row of a [`Table`].
#[derive(Debug)]
pub struct Row<'a> {
    table: &'a Table,
    record: &'a ByteRecord,
}

impl Row<'_> {
    /// A field as it stands, without the spaces around it.
    pub fn text(&self, column: Column) -> &str {
        // The table is text, and is cut only at ASCII characters.
        str::from_utf8(self.record.get(column.0).unwrap_or_default()).unwrap_or_default().trim()
    }

    /// A field's value.
    pub fn get<T: Value>(&self, column: Column) -> Result<T, Error> {
        let text = self.text(column);
        T::parse(text).ok_or_else(|| {
            let shown: String = text.chars().take(40).collect();
            self.error(format!("`{}` is {shown:?}, not {}", self.table.header[column.0], T::KIND))
        })
    }

    /// The values of several fields.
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

    /// An error on this row's line.
    pub fn error(&self, cause: impl fmt::Display) -> Error {
        // The reader's own position is where the row before ended, which may be blank lines above.
        let bytes = self.table.text.as_bytes();
        let from = self.table.body + self.record.position().map_or(0, |at| at.byte() as usize);
        let start = from + bytes[from..].iter().take_while(|b| b"\r\n".contains(b)).count();
        Error::at_offset(&self.table.name, &self.table.text, start, cause)
    }
}
