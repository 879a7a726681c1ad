//! ACTS's *geometry hierarchy map*: a JSON list of values, each for a volume, a layer or a module.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Source};

#[derive(Deserialize)]
struct File<T> {
    /// traccc's files have no header.
    #[serde(rename = "acts-geometry-hierarchy-map")]
    header: Option<Header>,
    entries: Vec<Entry<T>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Header {
    format_version: u32,
    value_identifier: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry<T> {
    #[serde(default)]
    volume: u64,
    #[serde(default)]
    layer: u64,
    #[serde(default)]
    sensitive: u64,
    #[serde(default)]
    boundary: u64,
    #[serde(default)]
    approach: u64,
    #[serde(default, rename = "extra")]
    _extra: u64,
    value: Value<T>,
}

#[derive(Deserialize)]
struct Value<T> {
    geometric: Option<T>,
}

/// The `geometric` parts of a file's entries, by their *levels*: the volume, the layer and the module's number, where 0
/// matches any. An entry that only smears hits has no such part.
pub(crate) struct Hierarchy<T>(HashMap<[u64; 3], Option<T>>);

impl<T: DeserializeOwned> Hierarchy<T> {
    /// Parses the `text` of `source`, whose header must name one of these `kinds` if it has one.
    pub fn parse(source: &Source, text: &str, kinds: &[&str]) -> Result<Self, Error> {
        let File { header, entries } =
            serde_json::from_str(text).map_err(|error| Error::in_json(source, &error))?;
        if header
            .is_some_and(|own| own.format_version != 0 || !kinds.contains(&&*own.value_identifier))
        {
            return Err(Error::in_file(
                source,
                format!("it is not a `{}` of format version 0", kinds[0]),
            ));
        }
        let mut found = HashMap::new();
        // Entries for boundary and approach surfaces concern no module.
        for entry in entries.into_iter().filter(|entry| entry.boundary == 0 && entry.approach == 0)
        {
            let Entry { volume, layer, sensitive, value, .. } = entry;
            if found.insert([volume, layer, sensitive], value.geometric).is_some() {
                let what = format!("volume {volume}, layer {layer}, sensitive {sensitive}");
                return Err(Error::in_file(source, format!("{what} has two entries")));
            }
        }
        Ok(Self(found))
    }

    /// Returns the most specific entry for these levels, or `None` if no entry matches.
    pub fn entry(&self, [volume, layer, number]: [u64; 3]) -> Option<Option<&T>> {
        let keys = [[volume, layer, number], [volume, layer, 0], [volume, 0, 0], [0; 3]];
        keys.iter().find_map(|key| self.0.get(key)).map(Option::as_ref)
    }
}
