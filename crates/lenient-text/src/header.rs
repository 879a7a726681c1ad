//! Finds the line of a table that names its columns, and the delimiter that it uses.

use crate::COMMENT_MARKS;

/// The number of lines that are searched for a header, not counting comments and blank lines.
const MAX_SEARCHED_LINES: usize = 20;
const DELIMITERS: [u8; 4] = *b",;\t|";
/// The [`Header::delimiter`] of a table whose fields are separated by any amount of white space.
pub const WHITESPACE: u8 = b' ';
/// The units that [`is_decorated_name`] recognises after a `/` or an `_`.
const UNITS: [&str; 9] = ["e", "mev", "gev", "um", "mm", "cm", "m", "ps", "ns"];

/// The line of a table that names its columns. Any lines above it are a title.
#[derive(Debug)]
pub struct Header {
    /// The name of each column, as [`normalized_name`] returns it.
    pub names: Vec<String>,
    /// The header's line number, counted from 1.
    pub line: u64,
    /// The byte offset of the line after the header.
    pub end: usize,
    /// The character between fields: a comma, a semicolon, a tab, a bar, or [`WHITESPACE`].
    pub delimiter: u8,
}

impl Header {
    /// Returns the first line of `text` that has one of the `expected` column names, which must be
    /// given in lower case.
    ///
    /// A line that is a comment, or is separated by white space, may be a header as `numpy.savetxt`
    /// writes it, but may also be a title. Such a line is only a fallback, for a text with no
    /// ordinary header. If several come before the first row, the last of them is taken.
    pub fn find(text: &str, expected: &[&str]) -> Option<Self> {
        // `searched` counts the lines so far that are neither blank nor comments. `fallback` holds
        // a header, and the value of `searched` just after that header's line.
        let (mut end, mut searched, mut fallback) = (0, 0, None);
        for (line, whole) in (1..).zip(text.split_inclusive('\n')) {
            end += whole.len();
            let is_comment = whole.trim_start().starts_with(COMMENT_MARKS);
            let content = whole.trim_start_matches(' ').trim_start_matches(COMMENT_MARKS);
            let header = DELIMITERS.into_iter().chain([WHITESPACE]).find_map(|delimiter| {
                let names = split_names(content, delimiter);
                (names.len() > 1 && names.iter().any(|name| expected.contains(&&**name)))
                    .then_some(Self { names, line, end, delimiter })
            });
            match header {
                Some(header) if !is_comment && header.delimiter != WHITESPACE => {
                    return Some(header);
                }
                // A fallback is replaced only if no row lies between it and this line.
                Some(header) if fallback.as_ref().is_none_or(|&(_, above)| above == searched) => {
                    fallback = Some((header, searched + usize::from(!is_comment)));
                }
                _ => {}
            }
            searched += usize::from(!is_comment && !whole.trim().is_empty());
            if searched == MAX_SEARCHED_LINES {
                break;
            }
        }
        fallback.map(|(header, _)| header)
    }
}

/// Returns a column's name in lower case, without quotes, and with underscores for its spaces.
pub fn normalized_name(name: &str) -> String {
    name.trim().trim_matches('"').trim().to_lowercase().replace(' ', "_")
}

fn split_names(line: &str, delimiter: u8) -> Vec<String> {
    match delimiter {
        WHITESPACE => line.split_ascii_whitespace().map(normalized_name).collect(),
        _ => line.split(char::from(delimiter)).map(normalized_name).collect(),
    }
}

/// Returns whether `title` is `name` with a unit or with punctuation around it, such as `m_[mev]`
/// or `//m`.
pub fn is_decorated_name(title: &str, name: &str) -> bool {
    let is_mark = |c: char| !c.is_alphanumeric();
    let bare = title.trim_start_matches(is_mark).split(['[', '(']).next().unwrap_or_default();
    // `m/MeV` and `m_MeV` have a unit, but `q/p` is another quantity.
    let bare = match bare.split_once('/').or_else(|| bare.rsplit_once('_')) {
        Some((bare, unit)) if UNITS.contains(&unit.trim_matches('_')) => bare,
        _ => bare,
    };
    bare.trim_end_matches(is_mark).eq_ignore_ascii_case(name)
}
