//! Tables of delimited text, whose columns are found by name.

mod header;

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use header::{Header, SPACES, is_comment, is_decorated};

use crate::{Error, Source};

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
    has_decimal_commas: OnceLock<bool>,
}

/// A column of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Column(usize);

/// The places of `delimiter` and of line ends in `bytes`, and then their length. Fields are too short for
/// a search each, so the compiler's vector code marks 64 bytes at a time.
fn field_ends(bytes: &[u8], delimiter: u8) -> impl Iterator<Item = usize> {
    let marks_of = move |block: &[u8]| {
        let mut padded = [b'0'; 64];
        padded[..block.len()].copy_from_slice(block);
        let flags =
            padded.map(|byte| u8::from((byte == delimiter) | (byte == b'\n') | (byte == b'\r')));
        // The product gathers the lowest bits of eight bytes in its highest byte.
        let eights = flags
            .as_chunks()
            .0
            .iter()
            .map(|&eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56);
        eights.rev().fold(0, |marks, eight| marks << 8 | eight)
    };
    let (mut blocks, mut first, mut marks) = ((0..).step_by(64).zip(bytes.chunks(64)), 0, 0u64);
    let ends = std::iter::from_fn(move || {
        while marks == 0 {
            (first, marks) = blocks.next().map(|(first, block)| (first, marks_of(block)))?;
        }
        let end = first + marks.trailing_zeros() as usize;
        marks &= marks - 1;
        Some(end)
    });
    ends.chain([bytes.len()])
}

impl Table {
    /// Reads `source`. Its header is the first line with a column that is named in `landmarks`.
    pub fn read(source: &Source, landmarks: &[&str]) -> Result<Self, Error> {
        Self::parse(source, source.text()?, landmarks)
    }

    /// The same, where the `text` of `source` has been read already.
    pub fn parse(source: &Source, text: String, landmarks: &[&str]) -> Result<Self, Error> {
        crate::check_lines(source, &text)?;
        if let Some(Header { names: header, line: header_line, end: body, delimiter }) =
            Header::find(&text, landmarks)
        {
            let (name, has_decimal_commas) = (source.to_string(), OnceLock::new());
            return Ok(Self {
                name,
                text,
                delimiter,
                header,
                header_line,
                body,
                has_decimal_commas,
            });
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
            (Some(only), None) => Ok(Some(Column(only))),
            // A default must not take the place of a column that the file does have.
            (None, _) => match self.header.iter().find(|own| is_decorated(own, name)) {
                Some(own) => Err(self.header_error(format!(
                    "the column `{own}` must be named just `{name}`; units are mm, GeV and rad"
                ))),
                None => Ok(None),
            },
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

    /// Calls `visit` with each row that is neither blank nor a comment.
    pub fn for_each_row(
        &self,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let named = self.header.iter().rposition(|name| !name.is_empty()).map_or(0, |i| i + 1);
        self.for_each_record(|row| {
            let is_blank = |field: &&str| field.trim_ascii().is_empty();
            if row.fields.iter().all(is_blank) || is_comment(row.fields[0]) {
                Ok(())
            } else if row.fields.len() < named
                || !row.fields.iter().skip(self.header.len()).all(is_blank)
            {
                Err(row.error(format!("{} fields, under a header of {named}", row.fields.len())))
            } else {
                visit(row)
            }
        })
    }

    fn for_each_record(
        &self,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let body = &self.text[self.body..];
        if self.delimiter == SPACES {
            let (mut fields, mut start) = (Vec::new(), 0);
            for line in body.split_inclusive('\n') {
                fields.clear();
                fields.extend(line.split_ascii_whitespace().map(|field| field.trim_matches('"')));
                visit(&Row { table: self, fields: &fields, start })?;
                start += line.len();
            }
            return Ok(());
        } else if body.contains('"') {
            let mut reader = csv::ReaderBuilder::new();
            let mut reader = reader
                .delimiter(self.delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(body.as_bytes());
            let mut record = csv::StringRecord::new();
            while reader.read_record(&mut record).map_err(|e| Error::in_file(&self.name, e))? {
                // The reader's own position is where the row before ended, which may be blank lines above.
                let from = record.position().map_or(0, |at| at.byte() as usize);
                let start = from
                    + body.as_bytes()[from..].iter().take_while(|b| b"\r\n".contains(b)).count();
                let row = Row { table: self, fields: &Vec::from_iter(&record), start };
                // It would swallow the rows below it.
                if record.as_slice().contains('\n') {
                    return Err(row.error("a quote is not closed on its line"));
                }
                visit(&row)?;
            }
            return Ok(());
        }
        // With no quotes, the fields can stay where they are.
        let (mut fields, mut row_start, mut field_start) = (Vec::new(), 0, 0);
        for end in field_ends(body.as_bytes(), self.delimiter) {
            fields.push(&body[field_start..end]);
            field_start = end + 1;
            if body.as_bytes().get(end) != Some(&self.delimiter) {
                visit(&Row { table: self, fields: &fields, start: row_start })?;
                fields.clear();
                row_start = field_start;
            }
        }
        Ok(())
    }

    /// Whether some number can only have a decimal comma, as `0,25` and unlike `1,250`, and none has a point.
    fn has_decimal_commas(&self) -> bool {
        *self.has_decimal_commas.get_or_init(|| {
            let (mut has_comma, mut has_point) = (false, false);
            _ = self.for_each_record(|row| {
                for field in
                    row.fields.iter().map(|field| field.trim().trim_start_matches(['-', '+']))
                {
                    if field.replacen(',', ".", 1).parse::<f64>().is_ok() {
                        let may_group = |(before, after): (&str, &str)| {
                            (1..=3).contains(&before.len())
                                && !before.starts_with('0')
                                && after.len() == 3
                        };
                        has_comma |= field.split_once(',').is_some_and(|parts| !may_group(parts));
                        has_point |= field.contains('.');
                    }
                }
                Ok(())
            });
            has_comma && !has_point
        })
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

            #[inline]
            fn parse(text: &str) -> Option<Self> {
                $parse(text)
            }
        }
    )+};
}

/// Also as a data frame writes it: `301.0` or `3.01E+02`. `1.000` may be a thousand, and is refused.
#[inline]
fn whole<T: FromStr + TryFrom<i64> + TryFrom<u64>>(text: &str) -> Option<T> {
    let plain =
        atoi_simd::parse_pos::<u64>(text.as_bytes()).ok().and_then(|value| T::try_from(value).ok());
    plain.or_else(|| text.parse().ok()).or_else(|| {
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
    fields: &'a [&'a str],
    /// Its offset in the table's body.
    start: usize,
}

impl Row<'_> {
    /// A field as it stands, without the spaces around it.
    pub fn text(&self, column: Column) -> &str {
        self.fields.get(column.0).map_or("", |field| field.trim())
    }

    /// A field's value.
    #[inline]
    pub fn get<T: Value>(&self, column: Column) -> Result<T, Error> {
        self.fields
            .get(column.0)
            .and_then(|field| T::parse(field))
            .map_or_else(|| self.get_unusual(column), Ok)
    }

    #[cold]
    fn get_unusual<T: Value>(&self, column: Column) -> Result<T, Error> {
        let text = self.text(column);
        let with_point = text.replacen(',', ".", 1);
        let (value, shown) = (T::parse(&with_point), String::from_iter(text.chars().take(40)));
        let is_rounded = text.contains(['e', 'E'])
            && with_point.parse().is_ok_and(|x: f64| (1e10..2e19).contains(&x));
        let advice = match value {
            Some(value) if with_point == text || self.table.has_decimal_commas() => {
                return Ok(value);
            }
            Some(_) => {
                ". A comma is taken for one only where the table has no points, and it cannot be grouping thousands"
            }
            None if is_rounded => {
                ". A spreadsheet has rounded it, and its digits are lost: import the column as text, and save it again"
            }
            None => "",
        };
        Err(self.error(format!(
            "`{}` is {shown:?}, not {}{advice}",
            self.table.header[column.0],
            T::KIND
        )))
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
        Error::at_offset(&self.table.name, &self.table.text, self.table.body + self.start, cause)
    }
}
