//! Finding the columns of a magnetic map by their names.

use super::rows::{COMMENT, Rows, fields, without_comment};
use super::{FORMS, RZ, XYZ};
use crate::Error;

/// Where each of `names` is in a row, if a line of the header names all of them.
pub fn columns<const K: usize>(
    rows: &Rows<'_>,
    names: [&str; K],
) -> Result<Option<Vec<usize>>, Error> {
    for (line, text) in rows.header() {
        let (is_comment, text) = (text.trim_start().starts_with(COMMENT), joined(text));
        let titles: Vec<_> = fields(&text).into_iter().map(Title::new).collect();
        let named = |name| (0..titles.len()).filter(|&i| titles[i].is(name)).collect::<Vec<_>>();
        let found = names.map(named);
        // A comment with other words in it may be prose.
        let is_prose = is_comment && titles.len() != K;
        if is_prose || found.iter().any(Vec::is_empty) {
            continue;
        }
        for (k, (name, at)) in names.iter().zip(&found).enumerate() {
            let allowed: &[_] = if k < K / 2 { &["mm"] } else { &["T", "tesla", "Tesla"] };
            if at.len() > 1 {
                return Err(Error::on_line(line, format!("two columns are named `{name}`")));
            }
            if let Some(unit) = titles[at[0]].unit.filter(|unit| !allowed.contains(unit)) {
                let cause = format!("`{name}` is in {unit:.20}, but must be in {}", allowed[0]);
                return Err(Error::on_line(line, cause));
            }
        }
        if titles.len() < rows.width || found.iter().any(|at| at[0] >= rows.width) {
            return Err(rows.wrong_width(&format!("the {} that line {line} names", titles.len())));
        }
        return Ok(Some(found.iter().map(|at| at[0]).collect()));
    }
    Ok(None)
}

/// Refuses a header that has only known names, one for each column, and yet not those of a map.
/// Read by position, `x y z Bz` would pass for an r-z map.
pub fn refuse_other_columns(rows: &Rows<'_>) -> Result<(), Error> {
    for (line, text) in rows.header() {
        let text = joined(text);
        let titles: Vec<_> = fields(&text).into_iter().map(Title::new).collect();
        let is_known = |title: &Title<'_>| RZ.iter().chain(&XYZ).any(|name| title.is(name));
        if titles.len() == rows.width && titles.iter().all(is_known) {
            return Err(Error::on_line(line, format!("the columns are not {FORMS}")));
        }
    }
    Ok(())
}

/// A line without its comment marks, where `x [mm]` is one field even if spaces part them.
fn joined(line: &str) -> String {
    let line = without_comment(line.trim_start().trim_start_matches(COMMENT));
    line.replace(" [", "[").replace(" (", "(")
}

/// Such as `B_z [T]`.
struct Title<'a> {
    name: String,
    unit: Option<&'a str>,
}

impl<'a> Title<'a> {
    fn new(field: &'a str) -> Self {
        let mut parts = field.split(['[', '(', ']', ')']).map(str::trim);
        Self { name: parts.next().unwrap_or_default().replace('_', ""), unit: parts.next() }
    }

    fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}
