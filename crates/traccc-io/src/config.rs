//! The presets, and changes to a configuration from a TOML file or from single settings.

use toml::{Table, Value};
use traccc_model::config::{Config, DEFAULT_TOML};

use crate::{Error, Source};

/// The limit on the dotted parts of a key, each of which costs a level of recursion. No real key
/// comes near it.
const MAX_KEY_PARTS: usize = 16;

/// A predefined configuration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// Finds tracks with pT > 0.5 GeV and |η| < 3.
    #[default]
    Default,
    /// Finds tracks with pT > 0.9 GeV, and is meant for a trigger.
    Fast,
    /// Finds tracks with pT > 0.2 GeV and |η| < 4, displaced tracks, and cosmic rays in sparse events.
    Full,
    /// Finds as many particles as possible, down to pT = 0.15 GeV and to three hits, at the cost of more fakes.
    Inclusive,
    /// Finds only cosmic rays, which come from above and cross the whole detector.
    Cosmics,
}

impl Preset {
    /// Returns the preset as commented TOML. The others list only their differences from `Default`.
    pub fn toml(self) -> &'static str {
        match self {
            Self::Default => DEFAULT_TOML,
            Self::Fast => include_str!("presets/fast.toml"),
            Self::Full => include_str!("presets/full.toml"),
            Self::Inclusive => include_str!("presets/inclusive.toml"),
            Self::Cosmics => include_str!("presets/cosmics.toml"),
        }
    }

    /// Returns the preset's complete configuration.
    pub fn config(self) -> Config {
        parse(&Config::default(), self.toml(), &"a preset").expect("the presets are tested")
    }
}

/// Returns `base` with the settings in the TOML file `source`. A list of passes replaces the whole
/// list.
///
/// Fails if the file is malformed, has an unknown key, or has a value out of range.
pub fn read(base: &Config, source: &Source) -> Result<Config, Error> {
    parse(base, &source.text()?, source)
}

/// Returns `base` with the settings in the TOML `text`. Errors name `source` as the file.
fn parse(base: &Config, text: &str, source: &dyn std::fmt::Display) -> Result<Config, Error> {
    let located = |error| Error::in_toml(source, text, &error);
    // Parsing the text directly is the only way to get the line of an unknown key.
    toml::from_str::<Config>(text).map_err(located)?;
    let changes: Table = toml::from_str(text).map_err(located)?;
    let config = changed(base, |tree| {
        merge(tree, Value::Table(changes));
        Ok(())
    });
    let config = config.map_err(|cause| Error::in_file(source, cause))?;
    config.check().map_err(|cause| Error::in_file(source, cause))?;
    Ok(config)
}

/// Returns `base` with one setting changed, as in `finding.max_chi2=20` or `passes.0.min_hits=7`.
///
/// Fails if the key is unknown or the value has the wrong type. Whether the value is in range is
/// left to [`Config::check`].
pub fn set(base: &Config, assignment: &str) -> Result<Config, Error> {
    let config = changed(base, |mut tree| {
        let (key, text) = assignment.split_once('=').ok_or("a setting is written KEY=VALUE")?;
        if key.split('.').count() > MAX_KEY_PARTS {
            return Err(format!("no setting's name has more than {MAX_KEY_PARTS} parts"));
        }
        for part in key.trim().split('.') {
            tree = match tree {
                Value::Table(table) => table.entry(part).or_insert(Value::Table(Table::new())),
                Value::Array(list) => {
                    let cause = format!(
                        "`{part}` is not an index into a list of {}, counted from 0",
                        list.len()
                    );
                    part.parse().ok().and_then(|i: usize| list.get_mut(i)).ok_or(cause)?
                }
                _ => return Err(format!("unknown field `{part}`")),
            };
        }
        *tree = text.trim().parse().unwrap_or_else(|_| Value::from(text.trim()));
        Ok(())
    });
    config.map_err(|cause| Error::in_file(format!("setting `{assignment}`"), cause))
}

/// Converts `base` to a TOML tree, applies `change` to the tree, and converts it back.
fn changed(
    base: &Config,
    change: impl FnOnce(&mut Value) -> Result<(), String>,
) -> Result<Config, String> {
    let mut tree = Value::try_from(base).map_err(|e| e.to_string())?;
    change(&mut tree)?;
    tree.try_into().map_err(|e: toml::de::Error| e.message().to_owned())
}

/// Writes `changes` into `tree`. Tables are merged key by key, and any other value is replaced.
fn merge(tree: &mut Value, changes: Value) {
    match (tree, changes) {
        (Value::Table(table), Value::Table(changes)) => {
            for (key, change) in changes {
                // The `false` is a placeholder for a new key, and is replaced at once.
                merge(table.entry(key).or_insert(Value::Boolean(false)), change);
            }
        }
        (tree, change) => *tree = change,
    }
}
