//! The kinds of value that a setting takes, and their parsers.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::value::{Error as WordError, StrDeserializer};
use serde::de::{DeserializeOwned, Error as _};

use crate::devices::DeviceChoice;

/// The allowed values of a setting. A `&str` in a variant is the placeholder that `--help` shows.
#[derive(Clone, Copy, Debug)]
pub enum Values {
    /// `true` or `false`, and false by default. The flag takes no value.
    Switch,
    /// One of a list of words.
    Word {
        /// The allowed words.
        words: &'static [&'static str],
        /// The default word, or `None` if it depends on the caller.
        default: Option<&'static str>,
    },
    /// A whole number. A flag starts at 1; a setting also takes 0, which it passes to the builder.
    Count {
        /// The placeholder that `--help` shows.
        unit: &'static str,
        /// The largest allowed number.
        max: u32,
    },
    /// `all`, or a comma-separated list of device numbers.
    Devices,
    /// Any text. It is checked when it is used.
    Text(&'static str),
    /// A path.
    Path(&'static str),
    /// Several paths. A flag takes them in a row, and a setting is repeated for each.
    Paths(&'static str),
}

impl Values {
    /// Returns a choice of `words`, of which the first is the default.
    pub(super) const fn words(words: &'static [&'static str]) -> Self {
        Self::Word { words, default: Some(words[0]) }
    }

    /// Returns the default value, if it is a constant.
    pub fn default_text(self) -> Option<&'static str> {
        match self {
            Self::Switch => Some("false"),
            Self::Word { default, .. } => default,
            _ => None,
        }
    }

    /// Checks `text`, and returns what was expected if it is not an allowed value.
    pub fn check(self, text: &str) -> Result<(), String> {
        match self {
            Self::Switch => parse::<bool>(text).map(drop),
            Self::Word { words, .. } if !words.contains(&text) => {
                Err(WordError::unknown_variant(text, words).to_string())
            }
            Self::Count { max, .. } if !parse(text).is_ok_and(|count: u32| count <= max) => {
                Err(format!("it must be a whole number from 0 to {max}"))
            }
            Self::Devices => devices(text).map(drop),
            _ => Ok(()),
        }
    }
}

/// Parses a number or a truth value, ignoring the spaces around it.
pub fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|cause: T::Err| cause.to_string())
}

/// Returns the variant of an enum that is serialised as `word`.
pub fn parse_word<T: DeserializeOwned>(word: &str) -> Result<T, String> {
    T::deserialize(StrDeserializer::<WordError>::new(word)).map_err(|cause| cause.to_string())
}

/// Parses a list of devices: `all`, or numbers separated by commas.
pub fn devices(list: &str) -> Result<DeviceChoice, String> {
    if list == "all" {
        return Ok(DeviceChoice::All);
    }
    let numbers = list.split(',').map(|number| number.trim().parse::<u8>().map(usize::from));
    let numbers =
        numbers.collect::<Result<_, _>>().map_err(|_| "expected `all`, or numbers like 0,1")?;
    Ok(DeviceChoice::Listed(numbers))
}
