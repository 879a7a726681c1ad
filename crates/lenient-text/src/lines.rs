//! Tells rows from comments and titles, and splits a row whose delimiter no header gives.

/// The characters that start a comment. MATLAB and COMSOL use `%`.
pub const COMMENT_MARKS: [char; 2] = ['#', '%'];
/// What follows the `#` in a spreadsheet cell whose formula has failed.
const ERROR_CELLS: [&str; 6] = ["N/A", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?"];

/// Returns whether the row whose first field is `field` is a comment.
///
/// A `#` before a capital letter is taken for a spreadsheet's error cell, such as `#N/A`, so that
/// the row is reported and not skipped.
#[inline]
pub fn starts_comment(field: &str) -> bool {
    field.strip_prefix('#').is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_uppercase()))
}

/// Returns `line` up to its comment. An error cell after a delimiter, such as `,#N/A`, is a field.
pub fn without_comment(line: &str) -> &str {
    let is_error_cell = |at: usize| {
        line[..at].ends_with([',', ';'])
            && ERROR_CELLS.iter().any(|name| line[at + 1..].starts_with(name))
    };
    line.find(COMMENT_MARKS).filter(|&at| !is_error_cell(at)).map_or(line, |at| &line[..at])
}

/// Splits `line` at semicolons, bars, commas or white space: the first of these that it contains.
///
/// Quotes around a field are removed, and so are the empty fields that spreadsheets leave at the
/// end.
pub fn split_fields(line: &str) -> Vec<&str> {
    fn unquoted(field: &str) -> &str {
        field.trim_matches(|c: char| c.is_whitespace() || c == '"' || c == '\'')
    }
    let mut fields: Vec<_> = match [';', '|', ','].into_iter().find(|&c| line.contains(c)) {
        Some(delimiter) => line.split(delimiter).map(unquoted).collect(),
        None => line.split_whitespace().map(unquoted).collect(),
    };
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}

/// Returns whether `fields` start with a number, and are not mostly words as in the title
/// `2 T solenoid`.
///
/// A row with the wrong decimal mark or with mixed delimiters counts, so that it gets its own
/// error.
pub fn is_row_of_numbers(fields: &[&str]) -> bool {
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let is_word = |field: &&&str| field.starts_with(char::is_alphabetic) && !is_number(field);
    let first = fields.iter().find(|field| !field.is_empty());
    first.and_then(|first| first.split([',', ' ', '\t']).next()).is_some_and(is_number)
        && 2 * fields.iter().filter(is_word).count() <= fields.len()
}
