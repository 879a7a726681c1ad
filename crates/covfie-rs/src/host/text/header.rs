//! Finds the columns of a field map, and their units, from the lines above its rows.
//!
//! A *title* is the text that labels one column, such as `B_z [kG]`. A *remark* is any other text
//! above the rows, and may state units.

use lenient_text::{COMMENT_MARKS, without_comment};

use super::rows::{Column, Rows};
use super::title::{Name, Title, titles, without_brackets};
use super::units::{Dimension, Remarks, Unit};
use super::{LAYOUTS, RZ, XYZ};
use crate::Error;

/// The characters that may separate column titles, in the order in which they are tried.
const SEPARATORS: [char; 5] = [';', ',', '\t', '|', ' '];
/// The characters that separate the words of a sentence, besides white space.
const PUNCTUATION: [char; 4] = [',', ';', ':', '='];
/// Column titles inside a sentence must start within this many words of its beginning.
const MAX_WORDS: usize = 32;

/// A line above the rows, without its comment mark.
struct Line<'a> {
    number: u64,
    text: &'a str,
    is_comment: bool,
}

/// A line that names all columns of a map.
struct Header<'a> {
    line: u64,
    /// One title for each column of a row.
    titles: Vec<Title<'a>>,
    /// The columns that the map needs: [`RZ`] or [`XYZ`].
    names: &'static [&'static str],
    /// The words of the line that are not column titles. They may state units.
    remark: String,
}

/// Returns the columns `r z Br Bz` or `x y z Bx By Bz`, in that order. The last line that names
/// them all is the header. Without such a line, the columns are taken by position.
pub fn columns(rows: &Rows<'_>) -> Result<Vec<Column>, Error> {
    let legend = rows.legend();
    let lines: Vec<_> = match &legend {
        Some((number, text)) => vec![Line { number: *number, text, is_comment: false }],
        None => rows.header().filter_map(Line::new).collect(),
    };
    let mut header = None;
    for (index, line) in lines.iter().enumerate().rev() {
        if let Some(mut found) = line.header(rows)? {
            let has_unit_row = lines.get(index + 1).is_some_and(|next| found.take_units(next.text));
            header = Some((found, index..=index + usize::from(has_unit_row)));
            break;
        }
    }
    let mut remarks = Remarks::default();
    for (index, line) in lines.iter().enumerate() {
        match &header {
            Some((header, own)) if *own.start() == index => {
                remarks.add(line.number, &header.remark)
            }
            Some((_, own)) if own.contains(&index) => {}
            _ => remarks.add(line.number, line.text),
        }
    }
    if let Some((header, _)) = header {
        return header.columns(&remarks);
    }

    for (index, line) in lines.iter().enumerate() {
        line.refuse_titles(rows.width, index + 1 == lines.len())?;
    }
    let names: &[_] = match rows.width {
        4 => &RZ,
        6 => &XYZ,
        _ => return Err(rows.wrong_width(LAYOUTS)),
    };
    let titles = names.iter().map(|&text| Title { text, name: Some(Name(text)), unit: None });
    Header { line: 1, titles: titles.collect(), names, remark: String::new() }.columns(&remarks)
}

/// Returns [`XYZ`] or [`RZ`], if `titles` name every column of that layout.
fn layout(titles: &[Title<'_>]) -> Option<&'static [&'static str]> {
    let is_named = |&name: &&'static str| titles.iter().any(|title| title.name == Some(Name(name)));
    [&XYZ[..], &RZ].into_iter().find(|names| names.iter().all(is_named))
}

impl<'a> Line<'a> {
    /// Returns `None` for a line that is blank, or that only draws a rule such as `-----`.
    fn new((number, whole): (u64, &'a str)) -> Option<Self> {
        let is_comment = whole.trim_start().starts_with(COMMENT_MARKS);
        let text = whole.trim_start_matches(' ').trim_start_matches(COMMENT_MARKS);
        text.contains(char::is_alphanumeric).then_some(Self { number, text, is_comment })
    }

    /// Splits the line into titles once for each separator that it might use.
    fn splits(&self) -> impl Iterator<Item = Vec<Title<'a>>> {
        let text = without_comment(self.text);
        let separators = SEPARATORS.into_iter().filter(move |&c| c == ' ' || text.contains(c));
        separators.map(move |separator| titles(text, separator))
    }

    /// Interprets the line as a header. Fails if it names the columns of a map, but not as many as
    /// the rows have.
    fn header(&self, rows: &Rows<'_>) -> Result<Option<Header<'a>>, Error> {
        // In `r z Br Bz in cm`, the unit does not belong to the last title alone. So a line without
        // brackets or slashes is first read as a sentence.
        if !self.text.contains(['[', '(', '/']) {
            let words = self.text.split(PUNCTUATION).flat_map(str::split_whitespace);
            if let Some(header) =
                self.header_in_sentence(words.map(Title::new).collect(), rows.width)
            {
                return Ok(Some(header));
            }
        }
        let (line, mut other_count) = (self.number, None);
        let trailing_comment = &self.text[without_comment(self.text).len()..];
        for titles in self.splits() {
            let Some(names) = layout(&titles) else { continue };
            // There may be more titles than fields, since the empty fields at the end of a row are
            // dropped.
            let fits = titles.len() == rows.width
                || (titles.len() > rows.width
                    && layout(&titles[..rows.width]) == Some(names)
                    && !self.is_comment);
            if fits {
                let rest = Vec::from_iter(titles[rows.width..].iter().map(|title| title.text));
                let remark = format!("{} {trailing_comment}", rest.join(" "));
                return Ok(Some(Header { line, titles, names, remark }));
            }
            let is_list = titles.iter().all(Title::is_symbol);
            other_count = other_count.or(is_list.then_some(titles.len()));
        }
        match other_count {
            Some(count) => Err(rows.wrong_width(&format!("the {count} that line {line} names"))),
            None => {
                let parts = self.text.split(PUNCTUATION);
                Ok(self.header_in_sentence(
                    parts.flat_map(|part| titles(part, ' ')).collect(),
                    rows.width,
                ))
            }
        }
    }

    /// Finds the `width` titles of a map among the `words` of a sentence, as in
    /// `# columns: z, r, Bz, Br in cm and kG`.
    fn header_in_sentence(&self, mut words: Vec<Title<'a>>, width: usize) -> Option<Header<'a>> {
        let is_header = |own: &[Title<'_>]| layout(own).is_some_and(|names| names.len() == width);
        let start = words.windows(width).take(MAX_WORDS).position(is_header)?;
        let titles: Vec<_> = words.drain(start..start + width).collect();
        let remark = Vec::from_iter(words.iter().map(|word| word.text)).join(" ");
        Some(Header { line: self.number, names: layout(&titles)?, titles, remark })
    }

    /// Fails if the line seems to hold column titles, though not those of a map. Otherwise the
    /// columns would be taken by position, and `x y z Bz` and `z s Bz Bs` would both pass for an
    /// r-z map. `width` is the number of fields in a row, and `is_last` tells whether the line is
    /// the last one above the rows.
    fn refuse_titles(&self, width: usize, is_last: bool) -> Result<(), Error> {
        for titles in self.splits() {
            let symbols = titles.iter().filter(|title| title.is_symbol()).count();
            let has_number = titles.iter().any(|title| title.text.parse::<f64>().is_ok());
            let is_above_rows = is_last && !self.is_comment && !has_number;
            let is_coordinate = |title: &Title<'_>| {
                title.name.is_some_and(|name| name.dimension() == Dimension::Length)
            };
            let starts_as_header = titles.get(..2).is_some_and(|two| two.iter().all(is_coordinate));
            let is_header = if titles.len() == width {
                is_above_rows || starts_as_header || 2 * symbols > width
            } else {
                is_above_rows && starts_as_header
            };
            if is_header {
                let unknown = titles.iter().find(|title| title.name.is_none());
                let detail =
                    unknown.map(|title| format!(": `{:.40}` is not understood", title.text));
                let cause = format!(
                    "the columns are not {LAYOUTS}{}. Give them those names, or remove the line if it is no header",
                    detail.unwrap_or_default()
                );
                return Err(Error::on_line(self.number, cause));
            }
        }
        Ok(())
    }
}

impl<'a> Header<'a> {
    /// If `text` is a row with one unit for each column, as Poisson Superfish writes, gives the
    /// titles those units and returns `true`.
    fn take_units(&mut self, text: &'a str) -> bool {
        let fields = text.split(SEPARATORS).map(|field| field.trim_matches(['"', '\'']));
        let fields: Vec<_> = fields.filter(|field| !field.is_empty()).collect();
        let is_unit = |field: &str| field.starts_with(['[', '(']) || Unit::parse(field).is_some();
        let is_unit_row = fields.len() == self.titles.len()
            && (self.titles.iter().zip(&fields)).all(|(title, field)| {
                title.name.is_none() || (title.unit.is_none() && is_unit(field))
            });
        if is_unit_row {
            for (title, field) in self.titles.iter_mut().zip(fields) {
                title.unit = Some(without_brackets(field));
            }
        }
        is_unit_row
    }

    /// Returns the index and the unit of each needed column. Fails if a unit is unknown or
    /// ambiguous.
    fn columns(&self, remarks: &Remarks) -> Result<Vec<Column>, Error> {
        let invalid = |cause: String| Error::on_line(self.line, cause);
        // For each name, its index in a row and the power of ten that converts the unit in its
        // title to mm or tesla.
        let mut found = Vec::new();
        for name in self.names.iter().map(|&name| Name(name)) {
            let mut named = self.titles.iter().enumerate().filter(|own| own.1.name == Some(name));
            let (Some((index, title)), None) = (named.next(), named.next()) else {
                return Err(invalid(format!("two columns are named `{}`", name.0)));
            };
            let exponent = title.unit.map(|text| {
                let unit = Unit::parse(text).filter(|unit| unit.dimension == name.dimension());
                unit.map(|unit| unit.exponent).ok_or_else(|| {
                    let choices = name.dimension().choices();
                    invalid(format!("`{}` is in {text:.20}, but must be in {choices}", name.0))
                })
            });
            found.push((name, index, exponent.transpose()?));
        }
        let column = |&(name, index, own): &(Name, usize, Option<i32>)| {
            let dimension = name.dimension();
            let exponent = match (own, remarks.stated(dimension)?) {
                (Some(own), Some((line, stated))) if own != stated => {
                    return Err(invalid(format!(
                        "line {line} states another unit for `{}`",
                        name.0
                    )));
                }
                (Some(exponent), _) | (_, Some((_, exponent))) => exponent,
                (None, None) => {
                    let mut same_dimension =
                        found.iter().filter(|other| other.0.dimension() == dimension);
                    if let Some((other, ..)) =
                        same_dimension.find(|other| other.2.is_some_and(|e| e != 0))
                    {
                        let cause =
                            format!("`{}` has a unit, so `{}` needs one too", other.0, name.0);
                        return Err(invalid(cause));
                    }
                    remarks.check_default(dimension).map(|()| 0)?
                }
            };
            Ok(Column { index, exponent })
        };
        found.iter().map(column).collect()
    }
}
