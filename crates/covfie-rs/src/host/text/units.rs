//! The units of a field map, and how a comment can state them.

use super::title::Name;
use crate::Error;

/// What a column measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dimension {
    Length,
    Field,
}

impl Dimension {
    /// Lists the units of this dimension, for an error message.
    pub fn choices(self) -> &'static str {
        match self {
            Self::Length => "um, mm, cm or m",
            Self::Field => "T, mT, uT, kG or G",
        }
    }
}

/// A unit that is 10^`exponent` mm or tesla.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub dimension: Dimension,
    pub exponent: i32,
}

impl Unit {
    /// Reads a unit's symbol or name, in any letter case.
    pub fn parse(text: &str) -> Option<Self> {
        use Dimension::{Field, Length};
        let text = text.trim().to_lowercase().replace("meter", "metre").replace(['µ', 'μ'], "u");
        let (dimension, exponent) = match &*text {
            "um" | "micron" | "microns" | "micrometre" | "micrometres" => (Length, -3),
            "mm" | "millimetre" | "millimetres" => (Length, 0),
            "cm" | "centimetre" | "centimetres" => (Length, 1),
            "m" | "metre" | "metres" => (Length, 3),
            "t" | "tesla" | "teslas" | "wb/m^2" | "vs/m^2" | "v.s/m^2" => (Field, 0),
            "kg" | "kgs" | "kgauss" | "kilogauss" => (Field, -1),
            "mt" | "millitesla" => (Field, -3),
            "g" | "gs" | "gauss" => (Field, -4),
            "ut" | "microtesla" => (Field, -6),
            _ => return None,
        };
        Some(Self { dimension, exponent })
    }
}

/// Words that a statement of units may have, besides units and the names of columns.
const FILLERS: &str = "all and are b components coordinate coordinates density distance distances \
    field fields flux for in is length lengths magnetic of position positions the unit units values";
/// Units, and systems of units, that are recognised but cannot be converted.
const UNSUPPORTED: [(&str, Dimension); 7] = [
    ("inch", Dimension::Length),
    ("inches", Dimension::Length),
    ("feet", Dimension::Length),
    ("si", Dimension::Length),
    ("cgs", Dimension::Length),
    ("oe", Dimension::Field),
    ("oersted", Dimension::Field),
];

/// What the lines above a map say about its units, apart from the column titles.
#[derive(Default)]
pub struct Remarks {
    /// The line number and the unit of each statement of a unit. A line is a statement if it has
    /// only units, column names and `FILLERS`, as `% Length unit: cm` and
    /// `# r and z in mm, B in kG` do.
    stated: Vec<(u64, Unit)>,
    /// The line number, the dimension and the word of each other mention of a unit besides mm and
    /// tesla. A mention is too vague to convert by, but makes it unsafe to assume mm or tesla.
    mentions: Vec<(u64, Dimension, String)>,
}

impl Remarks {
    /// Records the units that `text`, which is on this `line`, states or mentions.
    pub fn add(&mut self, line: u64, text: &str) {
        let text = text.to_lowercase();
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let units: Vec<_> = words.iter().filter_map(|word| Unit::parse(word)).collect();
        let is_expected = |word: &&str| {
            Unit::parse(word).is_some()
                || Name::parse(word).is_some()
                || FILLERS.split(' ').any(|filler| filler == *word)
        };
        if text.contains("length unit") && units.iter().all(|u| u.dimension != Dimension::Length) {
            self.mentions.push((line, Dimension::Length, words[words.len() - 1].into()));
        }
        let bracketed = Vec::from_iter(["m", "g"].into_iter().filter(|symbol| {
            text.contains(&format!("[{symbol}]")) || text.contains(&format!("({symbol})"))
        }));
        let speaks_of_units = text.contains("unit");
        let is_statement = words.iter().all(is_expected);
        for (index, &word) in words.iter().enumerate() {
            let before = index.checked_sub(1).map_or("", |index| words[index]);
            let unit = Unit::parse(word);
            // A unit after a number, as in `1.2 m`, belongs to that number and not to a column. A
            // single letter such as G may be a person's initial, so it counts only in brackets or
            // after "in", "unit" or "units".
            let is_used_as_unit = !before.ends_with(|c: char| c.is_ascii_digit())
                && (word.len() > 1
                    || ["in", "unit", "units"].contains(&before)
                    || bracketed.contains(&word));
            let unsupported =
                UNSUPPORTED.iter().find(|unsupported| unsupported.0 == word).map(|entry| entry.1);
            match (unit, unsupported) {
                (Some(unit), _) if is_statement => self.stated.push((line, unit)),
                (Some(Unit { dimension, exponent }), _) if exponent != 0 && is_used_as_unit => {
                    self.mentions.push((line, dimension, word.into()));
                }
                // `Si` is also silicon.
                (_, Some(dimension)) if is_used_as_unit && (word != "si" || speaks_of_units) => {
                    self.mentions.push((line, dimension, word.into()));
                }
                _ => {}
            }
        }
    }

    /// Returns the line number and the `Unit::exponent` of the unit that is stated for `dimension`,
    /// if any is. Fails if two different units are stated.
    pub fn stated(&self, dimension: Dimension) -> Result<Option<(u64, i32)>, Error> {
        let mut all = self.stated.iter().filter(|(_, unit)| unit.dimension == dimension);
        let Some(&(first_line, first)) = all.next() else { return Ok(None) };
        match all.find(|(_, unit)| *unit != first) {
            Some(&(line, _)) => Err(Error::on_line(
                line,
                "two units are stated for one quantity: keep one, or give each column its own, as in `z[cm]`",
            )),
            None => Ok(Some((first_line, first.exponent))),
        }
    }

    /// Fails if a line mentions a unit of `dimension` other than the default, mm or tesla. The
    /// default cannot then be assumed.
    pub fn check_default(&self, dimension: Dimension) -> Result<(), Error> {
        let Some((line, _, word)) = self.mentions.iter().find(|mention| mention.1 == dimension)
        else {
            return Ok(());
        };
        let cause = format!(
            "`{word:.20}` may be the map's unit: give the columns' units in a header such as \
             `r[cm] z[cm] Br[T] Bz[T]`, from {}",
            dimension.choices()
        );
        Err(Error::on_line(*line, cause))
    }
}
