//! The error type of all readers and writers.

use std::fmt;

/// An error from reading or writing a file. It displays as `FILE, line N: CAUSE`.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct Error {
    /// The name of the file, or of the setting, that the error concerns.
    pub file: String,
    /// The line of text that the error concerns, counted from 1, if it concerns one.
    pub line: Option<u64>,
    /// The row of a Parquet table that the error concerns, counted from 1, if it concerns one.
    pub row: Option<u64>,
    /// A description of what is wrong, often with the remedy.
    pub cause: String,
}

impl Error {
    /// Returns an error that concerns `file` as a whole.
    pub fn in_file(file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { file: file.to_string(), line: None, row: None, cause: cause.to_string() }
    }

    /// Returns an error on one `line` of `file`, counted from 1.
    pub fn on_line(file: impl fmt::Display, line: u64, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::in_file(file, cause) }
    }

    /// Returns an error in one `row` of a Parquet table, counted from 1.
    pub(crate) fn in_row(file: impl fmt::Display, row: u64, cause: impl fmt::Display) -> Self {
        Self { row: Some(row), ..Self::in_file(file, cause) }
    }

    /// Returns an error in JSON. The line is moved from the parser's message into [`Self::line`].
    pub(crate) fn in_json(file: impl fmt::Display, error: &serde_json::Error) -> Self {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        Self::on_line(file, error.line() as u64, cause)
    }

    /// Returns an error on the line that holds the byte at `offset` in the file's `text`.
    pub(crate) fn at_offset(
        file: impl fmt::Display,
        text: &str,
        offset: usize,
        cause: impl fmt::Display,
    ) -> Self {
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        Self::on_line(file, line as u64, cause)
    }

    /// Returns an error in the TOML `text`, with its line and a hint if one applies.
    pub(crate) fn in_toml(file: impl fmt::Display, text: &str, error: &toml::de::Error) -> Self {
        let Some(span) = error.span() else { return Self::in_file(file, error.message()) };
        let start =
            text.get(..span.start).and_then(|before| before.rfind('\n')).map_or(0, |i| i + 1);
        let hint = lenient_text::hints::toml_line(text[start..].lines().next().unwrap_or_default());
        Self::at_offset(file, text, span.start, format!("{}{hint}", error.message()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.row) {
            (Some(line), _) => write!(f, "{}, line {line}: {}", self.file, self.cause),
            (None, Some(row)) => write!(f, "{}, row {row}: {}", self.file, self.cause),
            (None, None) => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}
