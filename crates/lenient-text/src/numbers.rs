//! Numbers with decimal commas, and integers that were saved as floating-point numbers.

use std::borrow::Cow;

use crate::without_comment;

/// The delimiters of a table in which a number can have a decimal comma without being quoted.
const DELIMITERS_BESIDES_COMMA: [char; 3] = [';', '|', '\t'];
/// From this size on, an integer that was saved as a floating-point number may have lost digits.
pub(crate) const MAX_EXACT_INTEGER: f64 = 1e10;

/// The evidence on whether the commas in a table's numbers are decimal marks.
#[derive(Clone, Copy, Debug, Default)]
pub struct DecimalMarks {
    has_point: bool,
    has_unambiguous_comma: bool,
}

impl DecimalMarks {
    /// Adds the evidence of one trimmed `field`. A field that is not a number gives none.
    pub fn observe(&mut self, field: &str) {
        let field = field.trim_start_matches(['-', '+']);
        if field.replacen(',', ".", 1).parse::<f64>().is_ok() {
            let may_group_thousands = |(before, after): (&str, &str)| {
                (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3
            };
            self.has_point |= field.contains('.');
            self.has_unambiguous_comma |=
                field.split_once(',').is_some_and(|parts| !may_group_thousands(parts));
        }
    }

    /// Returns whether no number has a point, and some comma cannot be a thousands separator. The
    /// comma in `0,25` cannot be one, and the comma in `1,250` can.
    pub fn are_commas(self) -> bool {
        self.has_unambiguous_comma && !self.has_point
    }
}

/// Returns `text` with points in place of its commas, if [`DecimalMarks`] finds that the commas are
/// decimal marks.
///
/// Only lines with semicolons, bars or tabs give evidence.
pub fn with_decimal_points(text: &str) -> Cow<'_, str> {
    let mut marks = DecimalMarks::default();
    let lines = text.lines().map(without_comment);
    let lines = lines.filter(|line| line.contains(DELIMITERS_BESIDES_COMMA));
    for field in lines.flat_map(|line| line.split(DELIMITERS_BESIDES_COMMA)) {
        let field = field.trim_matches([' ', '"', '\'']);
        // A comma with no digit after it, as in `1,<tab>2`, is part of the delimiter.
        let after_comma = field.split_once(',').map(|(_, after)| after);
        if after_comma.is_none_or(|after| after.starts_with(|c: char| c.is_ascii_digit())) {
            marks.observe(field);
        }
        if marks.has_point {
            break;
        }
    }
    if marks.are_commas() { text.replace(',', ".").into() } else { text.into() }
}

/// Returns `value` as an integer, if it has no fraction and its magnitude is below 10¹⁰.
///
/// A larger value is likely to be an identifier that has been rounded.
pub fn integer_from_float(value: f64) -> Option<i64> {
    (value.fract() == 0.0 && value.abs() < MAX_EXACT_INTEGER).then_some(value as i64)
}

/// Parses an integer that a data frame has written as `301.0` or `3.01E+02`.
///
/// `1.000` gives `None`, because it may mean a thousand.
pub fn parse_integer_from_float(text: &str) -> Option<i64> {
    let is_unambiguous = text.ends_with(".0") || text.contains(['e', 'E']);
    integer_from_float(text.parse().ok().filter(|_| is_unambiguous)?)
}
