//! Finds the rows of numbers in a text, and parses them. In this file a *field* is one entry of a
//! row, not the magnetic field.

use lenient_text::{hints, is_row_of_numbers, split_fields, without_comment};

use crate::Error;

/// A column to read.
pub struct Column {
    /// The column's index in a row.
    pub index: usize,
    /// The power of ten that converts the column's numbers to mm or tesla.
    pub exponent: i32,
}

/// A text whose first row has been found.
pub struct Rows<'a> {
    text: &'a str,
    /// The line number of the first row, counted from 1.
    first_line: u64,
    /// The line on which the legend starts, if the text is a table from the magnet design program
    /// Opera. The legend gives one column's title on each line, as in `1 X [CM]`.
    legend_line: Option<u64>,
    /// The number of fields in each row.
    pub width: usize,
}

impl<'a> Rows<'a> {
    /// Finds the first row of numbers in `text`. Fails if there is none.
    pub fn find(text: &'a str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}');
        let (mut legend_line, mut lines) = (None, lines(text).peekable());
        while let Some((first_line, line)) = lines.next() {
            let fields = split_fields(without_comment(line));
            if !is_row_of_numbers(&fields) {
                continue;
            }
            // An Opera table starts with the sizes of its grid, which look like a row of numbers.
            // Then come the legend and a line `0`, and only then the rows.
            match lines.peek().filter(|next| legend_entry(next.1, 1).is_some()) {
                Some(&(next, _)) if legend_line.is_none() => {
                    legend_line = Some(next);
                    lines.find(|(_, line)| line.trim() == "0");
                }
                _ => return Ok(Self { text, first_line, legend_line, width: fields.len() }),
            }
        }
        Err(Error::invalid("no row of numbers: it is not a field map"))
    }

    /// Returns the lines above the first row with their numbers, comments included.
    pub fn header(&self) -> impl Iterator<Item = (u64, &'a str)> {
        lines(self.text).take_while(|&(line, _)| line < self.first_line)
    }

    /// Returns the number of the first line of an Opera table's legend, and the legend's titles
    /// joined by semicolons.
    pub fn legend(&self) -> Option<(u64, String)> {
        let first = self.legend_line?;
        let legend = self.header().skip_while(|&(line, _)| line < first).zip(1..);
        let titles = legend.map_while(|((_, line), number)| legend_entry(line, number));
        Some((first, Vec::from_iter(titles).join(";")))
    }

    /// Returns the line number of each row, and the numbers in `columns` of all rows, concatenated.
    pub fn numbers(&self, columns: &[Column]) -> Result<(Vec<u64>, Vec<f64>), Error> {
        let (mut row_lines, mut numbers) = (Vec::new(), Vec::new());
        for (line, text) in lines(self.text).skip_while(|&(line, _)| line < self.first_line) {
            let fields = split_fields(without_comment(text));
            if fields.is_empty() {
                continue;
            }
            if fields.len() != self.width {
                let (first, width) = (self.first_line, self.width);
                let cause = format!("{} numbers, but line {first} has {width}", fields.len());
                return Err(first_bad_field(line, &fields).unwrap_or(Error::on_line(line, cause)));
            }
            for &Column { index, exponent } in columns {
                numbers.push(number(line, index, fields[index], exponent)?);
            }
            row_lines.push(line);
        }
        Ok((row_lines, numbers))
    }

    /// Returns the error for a first row that does not have the `wanted` number of fields.
    pub fn wrong_width(&self, wanted: &str) -> Error {
        let (line, cause) = (self.first_line, format!("{} numbers, not {wanted}", self.width));
        let row = lines(self.text).find(|row| row.0 == line).map_or("", |row| row.1);
        first_bad_field(line, &split_fields(without_comment(row)))
            .unwrap_or(Error::on_line(line, cause))
    }
}

/// Returns the lines of `text` with their numbers, counted from 1.
fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    (1..).zip(text.lines())
}

/// Returns the title in `line`, if that is the entry of this `number` in an Opera table's legend.
fn legend_entry(line: &str, number: usize) -> Option<&str> {
    let (own, title) = line.trim().split_once(char::is_whitespace)?;
    let first_word = title.split_whitespace().next()?;
    let is_name = first_word.starts_with(char::is_alphabetic) && first_word.parse::<f64>().is_err();
    (own.parse() == Ok(number) && is_name).then_some(title.trim())
}

/// Returns an error for the first field that is not a number. Such an error helps the user more
/// than one about the number of fields.
fn first_bad_field(line: u64, fields: &[&str]) -> Option<Error> {
    fields.iter().enumerate().find_map(|(column, field)| number(line, column, field, 0).err())
}

/// Reads `field` times 10^`exponent`. Changing the exponent in the text adds no rounding error, so
/// a map gives the same bits in any unit.
fn scaled(field: &str, exponent: i32) -> Option<f64> {
    if exponent == 0 {
        return field.parse().ok();
    }
    let (digits, own) = field.split_once(['e', 'E']).unwrap_or((field, "0"));
    format!("{digits}e{}", own.parse::<i32>().ok()?.saturating_add(exponent)).parse().ok()
}

/// Parses `field` as a finite number, times 10^`exponent`. `line` and `column` are for the error
/// message.
fn number(line: u64, column: usize, field: &str, exponent: i32) -> Result<f64, Error> {
    scaled(field, exponent).filter(|number: &f64| number.is_finite()).ok_or_else(|| {
        let cause = match field {
            "" => format!("column {} is empty", column + 1),
            _ => format!("{field:.40} is not a finite number{}", hints::mixed_delimiters(field)),
        };
        Error::on_line(line, cause)
    })
}
