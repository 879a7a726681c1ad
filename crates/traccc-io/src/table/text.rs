//! The rows of a table of delimited text.

use std::ops::Range;
use std::sync::OnceLock;

use lenient_text::{DecimalMarks, Header, WHITESPACE, starts_comment};

use super::split::field_ends;
use crate::Error;

/// Delimited text whose header has been found.
#[derive(Debug)]
pub(super) struct TextRows {
    file: String,
    text: String,
    pub header: Header,
    has_decimal_commas: OnceLock<bool>,
}

impl TextRows {
    pub fn new(file: String, text: String, header: Header) -> Self {
        Self { file, text, header, has_decimal_commas: OnceLock::new() }
    }

    /// Returns the text below the header.
    pub fn body(&self) -> &str {
        &self.text[self.header.end..]
    }

    /// Returns an error on the line that holds the byte at `offset` in the [`body`](Self::body).
    pub fn error(&self, offset: usize, cause: impl std::fmt::Display) -> Error {
        Error::at_offset(&self.file, &self.text, self.header.end + offset, cause)
    }

    /// Calls `visit` with the fields and the offset of each row in these `bytes` of the body that is neither
    /// blank nor a comment.
    pub fn for_each_row(
        &self,
        bytes: Range<usize>,
        mut visit: impl FnMut(&[&str], usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let names = &self.header.names;
        // The number of columns, without any unnamed ones at the end of the header.
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |i| i + 1);
        self.for_each_line(bytes, |fields, offset| {
            let is_blank = |field: &&str| field.trim_ascii().is_empty();
            if fields.iter().all(is_blank) || starts_comment(fields[0]) {
                Ok(())
            } else if fields.len() < named || !fields.iter().skip(names.len()).all(is_blank) {
                Err(self
                    .error(offset, format!("{} fields, under a header of {named}", fields.len())))
            } else {
                visit(fields, offset)
            }
        })
    }

    /// Calls `visit` with the fields and the offset of each line in these `bytes` of the body.
    fn for_each_line(
        &self,
        bytes: Range<usize>,
        mut visit: impl FnMut(&[&str], usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (body, delimiter) = (&self.body()[bytes.clone()], self.header.delimiter);
        let (mut fields, mut line_start) = (Vec::new(), bytes.start);
        if delimiter == WHITESPACE {
            for line in body.split_inclusive('\n') {
                fields.clear();
                fields.extend(line.split_ascii_whitespace().map(|field| field.trim_matches('"')));
                visit(&fields, line_start)?;
                line_start += line.len();
            }
        } else if body.contains('"') {
            self.for_each_quoted_line(bytes, visit)?;
        } else {
            let mut field_start = 0;
            for end in field_ends(body.as_bytes(), delimiter) {
                fields.push(&body[field_start..end]);
                field_start = end + 1;
                if body.as_bytes().get(end) != Some(&delimiter) {
                    visit(&fields, line_start)?;
                    fields.clear();
                    line_start = bytes.start + field_start;
                }
            }
        }
        Ok(())
    }

    /// Does what `for_each_line` does, for a body that contains quotes.
    fn for_each_quoted_line(
        &self,
        bytes: Range<usize>,
        mut visit: impl FnMut(&[&str], usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (start, body) = (bytes.start, &self.body().as_bytes()[bytes]);
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.header.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(body);
        let mut record = csv::StringRecord::new();
        while reader.read_record(&mut record).map_err(|e| Error::in_file(&self.file, e))? {
            // The reader's position is where the previous row ended, which may be blank lines
            // above.
            let from = record.position().map_or(0, |at| at.byte() as usize);
            let offset =
                start + from + body[from..].iter().take_while(|b| b"\r\n".contains(b)).count();
            // An open quote would swallow the rows below it.
            if record.as_slice().contains('\n') {
                return Err(self.error(offset, "a quote is not closed on its line"));
            }
            visit(&Vec::from_iter(&record), offset)?;
        }
        Ok(())
    }

    /// Returns whether the commas in the table's numbers are decimal marks.
    pub fn has_decimal_commas(&self) -> bool {
        *self.has_decimal_commas.get_or_init(|| {
            let mut marks = DecimalMarks::default();
            _ = self.for_each_line(0..self.body().len(), |fields, _| {
                fields.iter().for_each(|field| marks.observe(field.trim()));
                Ok(())
            });
            marks.are_commas()
        })
    }
}
