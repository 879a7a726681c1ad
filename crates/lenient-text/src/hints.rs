//! Advice to append to an error message. Each hint begins with its own punctuation, or is empty.

use crate::numbers::MAX_EXACT_INTEGER;

/// The hint for a field that would be a number if its comma were a decimal point.
pub const AMBIGUOUS_COMMA: &str = ". A comma is read as a decimal mark only if the table has no \
    decimal points, and some comma cannot be a thousands separator";

/// Returns the hint for a `field` that is not an integer, if it looks like a rounded 64-bit
/// identifier.
pub fn rounded_identifier(field: &str) -> &'static str {
    // 2e19 is just above the largest 64-bit integer.
    let is_large = |value: f64| (MAX_EXACT_INTEGER..2e19).contains(&value);
    if field.contains(['e', 'E']) && field.replacen(',', ".", 1).parse().is_ok_and(is_large) {
        ". A spreadsheet has rounded it, and its digits are lost: import the column as text, and save it again"
    } else {
        ""
    }
}

/// Returns the hint for a `field` that is not a number, if it contains a comma or white space.
pub fn mixed_delimiters(field: &str) -> &'static str {
    if field.contains([',', ' ', '\t']) {
        ": use one kind of separator, and a point for decimals"
    } else {
        ""
    }
}

/// Returns the hint for a `line` of TOML that does not parse, if it seems to come from a
/// spreadsheet.
pub fn toml_line(line: &str) -> &'static str {
    let line = line.split('#').next().unwrap_or_default();
    let is_decimal_comma = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b',', b'0'..=b'9']);
    // A spreadsheet writes a large identifier as, for example, `5.04403E+17`.
    if line.contains("E+1") {
        ". A spreadsheet may have rounded an identifier"
    } else if !line.contains('[') && line.as_bytes().windows(3).any(is_decimal_comma) {
        ". A number in TOML has a decimal point, not a comma"
    } else {
        ""
    }
}
