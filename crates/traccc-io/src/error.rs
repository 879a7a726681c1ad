//! What can be wrong with a file.

use std::fmt;

/// A file that could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub struct Error {
    /// Its name.
    pub file: String,
    /// Counted from 1, if the fault is on one line.
    pub line: Option<u64>,
    /// What is wrong.
    pub cause: String,
}

impl Error {
    /// A fault of the file as a whole.
    pub fn in_file(file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { file: file.to_string(), line: None, cause: cause.to_string() }
    }

    /// A fault on one line.
    pub fn on_line(file: impl fmt::Display, line: u64, cause: impl fmt::Display) -> Self {
        Self { line: Some(line), ..Self::in_file(file, cause) }
    }

    /// A fault at a byte of the file's `text`.
    pub(crate) fn at_offset(
        file: impl fmt::Display,
        text: &str,
        offset: usize,
        cause: impl fmt::Display,
    ) -> Self {
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        Self::on_line(file, line as u64, cause)
    }

    pub(crate) fn in_toml(file: impl fmt::Display, text: &str, error: &toml::de::Error) -> Self {
        let Some(span) = error.span() else { return Self::in_file(file, error.message()) };
        let start =
            text.get(..span.start).and_then(|before| before.rfind('\n')).map_or(0, |i| i + 1);
        let line = text[start..].split(['\n', '#']).next().unwrap_or_default();
        let is_comma = |own: &[u8]| matches!(own, [b'0'..=b'9', b',', b'0'..=b'9']);
        let hint = if line.contains("E+1") {
            ". A spreadsheet may have rounded an identifier"
        } else if !line.contains('[') && line.as_bytes().windows(3).any(is_comma) {
            ". A number in TOML has a decimal point, not a comma"
        } else {
            ""
        };
        Self::at_offset(file, text, span.start, format!("{}{hint}", error.message()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}
