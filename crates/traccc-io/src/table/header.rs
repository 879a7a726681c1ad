//! Finds the line of a table that names its columns.

/// The number of lines that are searched, besides comments and blank ones. Those above the header are a title.
const HEADER_LINES: usize = 20;
const DELIMITERS: [u8; 4] = *b",;\t|";
/// The delimiter of a table whose fields are separated by any amount of white space.
pub(super) const SPACES: u8 = b' ';
const COMMENT_MARKS: [char; 2] = ['#', '%'];
const UNITS: [&str; 9] = ["e", "mev", "gev", "um", "mm", "cm", "m", "ps", "ns"];

pub(super) struct Header {
    /// The columns' names in lower case.
    pub names: Vec<String>,
    /// The line's number, counted from 1.
    pub line: u64,
    /// The offset of the next line.
    pub end: usize,
    pub delimiter: u8,
}

impl Header {
    /// Finds the first line of `text` with a column that is named in `landmarks`.
    ///
    /// `numpy.savetxt` writes the header as a comment, and by default separates it with spaces. A title
    /// can look like that too, so the last such line counts only if there is no plain header.
    pub fn find(text: &str, landmarks: &[&str]) -> Option<Self> {
        let (mut end, mut searched, mut fallback) = (0, 0, None);
        for (line, whole) in (1..).zip(text.split_inclusive('\n')) {
            end += whole.len();
            let is_comment = whole.trim_start().starts_with(COMMENT_MARKS);
            let content = whole.trim_start_matches(' ').trim_start_matches(COMMENT_MARKS);
            let header = DELIMITERS.into_iter().chain([SPACES]).find_map(|delimiter| {
                let names = names(content, delimiter);
                (names.len() > 1 && names.iter().any(|name| landmarks.contains(&&**name)))
                    .then_some(Self { names, line, end, delimiter })
            });
            match header {
                Some(header) if !is_comment && header.delimiter != SPACES => return Some(header),
                // Below the first row, a comment is about the rows and is no header.
                Some(header) if fallback.as_ref().is_none_or(|&(_, above)| above == searched) => {
                    fallback = Some((header, searched + usize::from(!is_comment)));
                }
                _ => {}
            }
            searched += usize::from(!is_comment && !whole.trim().is_empty());
            if searched == HEADER_LINES {
                break;
            }
        }
        fallback.map(|(header, _)| header)
    }
}

fn names(line: &str, delimiter: u8) -> Vec<String> {
    let name = |name: &str| name.trim().trim_matches('"').trim().to_lowercase().replace(' ', "_");
    match delimiter {
        SPACES => line.split_ascii_whitespace().map(name).collect(),
        _ => line.split(char::from(delimiter)).map(name).collect(),
    }
}

/// Returns whether the row that starts with `field` is a comment. A spreadsheet's `#N/A` is none.
#[inline]
pub(super) fn is_comment(field: &str) -> bool {
    field.strip_prefix('#').is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_uppercase()))
}

/// Returns whether `title` is `name` with a unit or with marks around it, such as `m_[mev]` or `//m`.
pub(super) fn is_decorated(title: &str, name: &str) -> bool {
    let is_mark = |c: char| !c.is_alphanumeric();
    let bare = title.trim_start_matches(is_mark).split(['[', '(']).next().unwrap_or_default();
    // `m/MeV` and `m_MeV` have a unit, but `q/p` is another quantity.
    let bare = match bare.split_once('/').or_else(|| bare.rsplit_once('_')) {
        Some((bare, unit)) if UNITS.contains(&unit.trim_matches('_')) => bare,
        _ => bare,
    };
    bare.trim_end_matches(is_mark).eq_ignore_ascii_case(name)
}
