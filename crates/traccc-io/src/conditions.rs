//! Reads conditions from TOML: alignment, dead modules, Lorentz shifts and the beam line.

use std::collections::BTreeSet;

use serde::Deserialize;
use toml::Spanned;
use traccc_model::{Conditions, Detector};

use crate::{Error, Source};

/// The format version that this release reads.
const VERSION: u32 = 1;

/// The version alone. It is checked first, since a later format may have other keys.
#[derive(Deserialize)]
struct VersionOnly {
    version: Spanned<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    beam_spot: Option<Spanned<[f64; 3]>>,
    beam_slope: Option<Spanned<[f64; 2]>>,
    #[serde(default)]
    dead: Vec<Spanned<Id>>,
    #[serde(default)]
    modules: Vec<Module>,
}

/// TOML's integers end at 2⁶³, so an identifier may be a string.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a module's identifier must be a whole number from 0, or a string of one"
)]
enum Id {
    Number(u64),
    Text(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Module {
    id: Spanned<Id>,
    #[serde(default)]
    shift: [f64; 3],
    #[serde(default)]
    rotation: [f64; 3],
    #[serde(default)]
    lorentz_shift: [f64; 2],
}

/// Reads the conditions of `detector` from a TOML file.
///
/// Fails if the file is malformed, names an unknown module, or has a value out of range.
pub fn read_conditions(source: &Source, detector: &Detector) -> Result<Conditions, Error> {
    let (text, geometry) = (source.text()?, detector.geometry());
    let at = |offset: usize, cause: &dyn std::fmt::Display| {
        Error::at_offset(source, &text, offset, cause)
    };
    let located = |error: toml::de::Error| Error::in_toml(source, &text, &error);
    let VersionOnly { version } = toml::from_str(&text).map_err(located)?;
    if *version.get_ref() != VERSION {
        let cause = format!("`version` is {version}, and this release reads version {VERSION}");
        return Err(at(version.span().start, &cause));
    }
    let file: File = toml::from_str(&text).map_err(located)?;

    let mut conditions = Conditions::default();
    if let Some(spot) = &file.beam_spot {
        conditions.beam_spot = *spot.get_ref();
        conditions.check(geometry).map_err(|error| at(spot.span().start, &error))?;
    }
    if let Some(slope) = &file.beam_slope {
        conditions.beam_slope = *slope.get_ref();
        conditions.check(geometry).map_err(|error| at(slope.span().start, &error))?;
    }
    let find = |id: &Spanned<Id>| {
        let text = match id.get_ref() {
            Id::Number(number) => number.to_string(),
            Id::Text(text) => text.clone(),
        };
        let index = text.parse().ok().and_then(|id| geometry.module_index(id));
        let unknown = || at(id.span().start, &format!("the detector has no module {text}"));
        index.map(|index| &geometry.modules()[index as usize]).ok_or_else(unknown)
    };
    for id in &file.dead {
        conditions.module_mut(find(id)?.id()).is_dead = true;
    }
    let mut seen = BTreeSet::new();
    for Module { id, shift, rotation, lorentz_shift } in file.modules {
        let module = find(&id)?;
        let entry = conditions.module_mut(module.id());
        (entry.shift, entry.rotation, entry.lorentz_shift) = (shift, rotation, lorentz_shift);
        let flaw =
            if seen.insert(module.id()) { entry.flaw(module) } else { Some("it is listed twice") };
        if let Some(flaw) = flaw {
            return Err(at(id.span().start, &format!("module {}: {flaw}", module.id())));
        }
    }
    Ok(conditions)
}
