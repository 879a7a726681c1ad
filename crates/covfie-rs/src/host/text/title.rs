//! The title of one column of a field map, such as `B_z [kG]`, `r/cm`, `z_mm` or `mf.Br (T)`.

use super::units::{Dimension, Unit};

const OPENING: [char; 2] = ['[', '('];
const CLOSING: [char; 2] = [']', ')'];

/// A column that a map needs, by its name in [`RZ`](super::RZ) or [`XYZ`](super::XYZ).
#[derive(Clone, Copy, PartialEq)]
pub struct Name(pub &'static str);

impl Name {
    /// Parses any usual spelling of a name. The simulation program COMSOL adds a prefix and a dot,
    /// as in `mf.Br`.
    pub fn parse(text: &str) -> Option<Self> {
        let last = text.trim_end_matches(['.', ' ']).rsplit('.').next()?.to_lowercase();
        Some(Self(match &*last.replace(['_', ' ', '$', '{', '}', '\\'], "") {
            "r" | "rho" | "ρ" | "radius" | "posr" | "rpos" => "r",
            "x" | "posx" | "xpos" => "x",
            "y" | "posy" | "ypos" => "y",
            "z" | "posz" | "zpos" => "z",
            "br" | "brho" | "bρ" | "brad" | "bradial" | "fieldr" | "bfieldr" => "Br",
            "bx" | "fieldx" | "bfieldx" => "Bx",
            "by" | "fieldy" | "bfieldy" => "By",
            "bz" | "baxial" | "fieldz" | "bfieldz" => "Bz",
            _ => return None,
        }))
    }

    pub fn dimension(self) -> Dimension {
        if self.0.starts_with('B') { Dimension::Field } else { Dimension::Length }
    }
}

/// A column's title as it is written, with the name and the unit that were recognised in it.
pub struct Title<'a> {
    pub text: &'a str,
    pub name: Option<Name>,
    /// The unit as it is written.
    pub unit: Option<&'a str>,
}

impl<'a> Title<'a> {
    /// Splits the title `text` into a name and a unit, either of which may be missing.
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '"' || c == '\'');
        // COMSOL appends the parameters of a simulation after an `@`.
        let own = text.split('@').next().unwrap_or_default().trim();
        let suffixed =
            || own.rsplit_once(['_', ' ']).filter(|(_, unit)| Unit::parse(unit).is_some());
        let (name, unit) = match own.split_once(['[', '(', '/']).or_else(suffixed) {
            Some((name, unit)) => (name, Some(without_brackets(unit))),
            None => (own, None),
        };
        let name = name.trim_end();
        Self { text, name: Name::parse(name.strip_suffix(" in").unwrap_or(name)), unit }
    }

    /// Returns whether the title looks more like a symbol than like a word of a sentence.
    pub fn is_symbol(&self) -> bool {
        let has = |test: fn(&char) -> bool| self.text.chars().any(|c| test(&c));
        self.name.is_some()
            || self.unit.is_some_and(|unit| Unit::parse(unit).is_some())
            || (has(char::is_ascii_alphabetic)
                && (self.text.len() == 1
                    || self.text.contains('_')
                    || self.text.ends_with(|c: char| c.is_ascii_digit())))
    }
}

/// Returns `text` without its opening bracket, and without its closing bracket and all that
/// follows.
pub fn without_brackets(text: &str) -> &str {
    text.trim().trim_start_matches(OPENING).split(CLOSING).next().unwrap_or_default().trim()
}

/// Splits `line` into titles at `separator`. If `separator` is a space, any white space separates
/// titles, and a unit that stands apart, as in `r [cm]`, `r / cm` or `r in cm`, belongs to the
/// title before it.
pub fn titles(line: &str, separator: char) -> Vec<Title<'_>> {
    if separator != ' ' {
        let line = line.trim_end_matches([separator, ' ']);
        return line.split(separator).map(Title::new).collect();
    }
    let mut spans = Vec::<[usize; 2]>::new();
    let mut end = 0;
    for piece in line.split_inclusive(char::is_whitespace) {
        let (start, word) = (end, piece.trim_end().trim_matches(['"', '\'']));
        end += piece.len();
        let continues = (word.starts_with(OPENING) && word.ends_with(CLOSING))
            || word.starts_with(['/', '@'])
            || word.contains('=')
            || word == "in"
            || Unit::parse(word).is_some();
        match spans.last_mut() {
            _ if word.is_empty() => {}
            Some(last) if continues => last[1] = end,
            _ => spans.push([start, end]),
        }
    }
    spans.into_iter().map(|[start, end]| Title::new(&line[start..end])).collect()
}
