//! Changing a configuration by a TOML file, or one setting at a time.

use toml::{Table, Value};
use traccc_model::config::{Config, DEFAULT_TOML};

use crate::{Error, Source};

/// Above any real one. Each part is a level of recursion.
const MAX_KEY_PARTS: usize = 16;

/// A configuration that is ready made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// pT > 0.5 GeV and |η| < 3.
    #[default]
    Default,
    /// pT > 0.9 GeV, for a trigger.
    Fast,
    /// pT > 0.2 GeV and |η| < 4, and displaced tracks.
    Full,
}

impl Preset {
    /// As commented TOML. The other presets list only what they change of the default.
    pub fn toml(self) -> &'static str {
        match self {
            Self::Default => DEFAULT_TOML,
            Self::Fast => include_str!("presets/fast.toml"),
            Self::Full => include_str!("presets/full.toml"),
        }
    }

    /// Its settings.
    pub fn config(self) -> Config {
        parse(&Config::default(), self.toml(), &"a preset").expect("the presets are tested")
    }
}

/// `base` with the settings that `source` gives. A list of passes replaces the whole list.
pub fn read(base: &Config, source: &Source) -> Result<Config, Error> {
    parse(base, &source.text()?, source)
}

fn parse(base: &Config, text: &str, source: &dyn std::fmt::Display) -> Result<Config, Error> {
    let located = |error| Error::in_toml(source, text, &error);
    // Only the text itself can tell on which line a key is unknown.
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

/// `base` with one setting changed, as in `finding.max_chi2=20` or `passes.0.min_hits=7`.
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
                        "`{part}` is not a place in a list of {}, counted from 0",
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

fn changed(
    base: &Config,
    change: impl FnOnce(&mut Value) -> Result<(), String>,
) -> Result<Config, String> {
    let mut tree = Value::try_from(base).map_err(|e| e.to_string())?;
    change(&mut tree)?;
    tree.try_into().map_err(|e: toml::de::Error| e.message().to_owned())
}

fn merge(tree: &mut Value, changes: Value) {
    match (tree, changes) {
        (Value::Table(table), Value::Table(changes)) => {
            for (key, change) in changes {
                merge(table.entry(key).or_insert(Value::Boolean(false)), change);
            }
        }
        (tree, change) => *tree = change,
    }
}
