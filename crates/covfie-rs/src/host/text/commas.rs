//! Decimal commas.

use std::borrow::Cow;

use super::rows::without_comment;

const SEPARATORS: [char; 3] = [';', '|', '\t'];

/// `text` with points for its commas, if those are surely decimal marks.
pub fn with_points(text: &str) -> Cow<'_, str> {
    let mut is_sure = false;
    for line in text.lines().map(without_comment).filter(|line| line.contains(SEPARATORS)) {
        for field in line.split(SEPARATORS) {
            let field = field.trim_matches([' ', '"', '\'']).trim_start_matches(['-', '+']);
            if field.contains('.') && field.parse::<f64>().is_ok() {
                return text.into();
            }
            is_sure |= field.split_once(',').is_some_and(|(before, after)| {
                let may_group =
                    (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3;
                !may_group
                    && after.starts_with(|c: char| c.is_ascii_digit())
                    && format!("{before}.{after}").parse::<f64>().is_ok()
            });
        }
    }
    if is_sure { text.replace(',', ".").into() } else { text.into() }
}
