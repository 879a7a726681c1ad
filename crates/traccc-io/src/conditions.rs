//! Reads and writes conditions as TOML: alignment, dead modules, masked channels, Lorentz shifts and the beam line.

use std::collections::BTreeSet;
use std::io::Write;

use serde::Deserialize;
use toml::Spanned;
use traccc_model::{Conditions, Detector, ModuleConditions};

use crate::{Error, Source};

/// The format version that this release writes. Version 1 has a subset of its keys.
const VERSION: u32 = 2;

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
    beam_width: Option<Spanned<f64>>,
    #[serde(default)]
    beam_spot_error: [f64; 3],
    #[serde(default)]
    beam_slope_error: [f64; 2],
    #[serde(default)]
    beam_width_error: f64,
    lorentz_field: Option<Spanned<f64>>,
    #[serde(default)]
    masks: Vec<Mask>,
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
    #[serde(default)]
    shift_error: [f64; 3],
    #[serde(default)]
    rotation_error: [f64; 3],
    #[serde(default)]
    lorentz_shift_error: [f64; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mask {
    id: Spanned<Id>,
    channels: Vec<Spanned<Vec<u16>>>,
}

/// Reads the conditions of `detector` from our TOML, or from the C++ traccc's JSON.
///
/// Fails if the file is malformed, names an unknown module, or has a value out of range.
pub fn read_conditions(source: &Source, detector: &Detector) -> Result<Conditions, Error> {
    let (text, geometry) = (source.text()?, detector.geometry());
    if text.trim_start().starts_with('{') {
        return crate::conditions_json::parse(source, &text, detector);
    }
    let at = |offset: usize, cause: &dyn std::fmt::Display| {
        Error::at_offset(source, &text, offset, cause)
    };
    let located = |error: toml::de::Error| Error::in_toml(source, &text, &error);
    let VersionOnly { version } = toml::from_str(&text).map_err(located)?;
    if !(1..=VERSION).contains(version.get_ref()) {
        let cause =
            format!("`version` is {version}, and this release reads versions 1 to {VERSION}");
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
    if let Some(width) = &file.beam_width {
        conditions.beam_width = Some(*width.get_ref());
        conditions.check(geometry).map_err(|error| at(width.span().start, &error))?;
    }
    if let Some(field) = &file.lorentz_field {
        conditions.lorentz_field = Some(*field.get_ref());
        conditions.check(geometry).map_err(|error| at(field.span().start, &error))?;
    }
    (conditions.beam_spot_error, conditions.beam_slope_error, conditions.beam_width_error) =
        (file.beam_spot_error, file.beam_slope_error, file.beam_width_error);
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
    for Mask { id, channels } in &file.masks {
        let id = find(id)?.id();
        let bins = detector.segmentation(id).map_or([1 << u16::BITS; 2], |cells| cells.bins);
        for pair in channels {
            let cause = match pair.get_ref()[..] {
                [first, second] if u32::from(first) < bins[0] && u32::from(second) < bins[1] => {
                    conditions.mask_channel(id, [first, second]);
                    continue;
                }
                [_, _] => {
                    format!("module {id} has {} × {} channels, counted from 0", bins[0], bins[1])
                }
                _ => "a masked channel is a pair of numbers, [channel0, channel1]".to_owned(),
            };
            return Err(at(pair.span().start, &cause));
        }
    }
    let mut seen = BTreeSet::new();
    for row @ Module { id, .. } in &file.modules {
        let module = find(id)?;
        let entry = conditions.module_mut(module.id());
        (entry.shift, entry.rotation, entry.lorentz_shift) =
            (row.shift, row.rotation, row.lorentz_shift);
        (entry.shift_error, entry.rotation_error, entry.lorentz_shift_error) =
            (row.shift_error, row.rotation_error, row.lorentz_shift_error);
        let flaw =
            if seen.insert(module.id()) { entry.flaw(module) } else { Some("it is listed twice") };
        if let Some(flaw) = flaw {
            return Err(at(id.span().start, &format!("module {}: {flaw}", module.id())));
        }
    }
    Ok(conditions)
}

/// Returns `key = [values]` for each key that has a value other than 0.
fn entries(all: &[(&str, &[f64])]) -> Vec<String> {
    let used = all.iter().filter(|(_, values)| values.iter().any(|&value| value != 0.0));
    used.map(|(key, values)| format!("{key} = {values:?}")).collect()
}

/// Writes the array `key` with one of its `items` on each line, unless there are none.
fn write_array(
    out: &mut dyn Write,
    key: &str,
    items: impl Iterator<Item = String>,
) -> std::io::Result<()> {
    let lines: String = items.map(|item| format!("  {item},\n")).collect();
    if lines.is_empty() { Ok(()) } else { writeln!(out, "{key} = [\n{lines}]") }
}

/// Writes the `conditions` of `detector` as TOML, with one line for each module. Fails if writing to `out` fails.
pub fn write_conditions(
    out: &mut dyn Write,
    conditions: &Conditions,
    detector: &Detector,
) -> std::io::Result<()> {
    writeln!(
        out,
        "# Lengths are in mm, angles in rad and the field in tesla.\nversion = {VERSION}"
    )?;
    let beam = entries(&[
        ("beam_spot", &conditions.beam_spot),
        ("beam_spot_error", &conditions.beam_spot_error),
        ("beam_slope", &conditions.beam_slope),
        ("beam_slope_error", &conditions.beam_slope_error),
    ]);
    beam.iter().try_for_each(|entry| writeln!(out, "{entry}"))?;
    if let Some(width) = conditions.beam_width {
        writeln!(
            out,
            "beam_width = {width:?}\nbeam_width_error = {:?}",
            conditions.beam_width_error
        )?;
    }
    if let Some(tesla) = conditions.lorentz_field {
        writeln!(out, "lorentz_field = {tesla:?}")?;
    }
    let text =
        |id: u64| if i64::try_from(id).is_ok() { id.to_string() } else { format!("\"{id}\"") };
    let dead = conditions.modules().filter(|(_, module)| module.is_dead);
    write_array(out, "dead", dead.map(|(id, _)| text(id)))?;
    let modules = conditions.modules().filter_map(|(id, module): (u64, &ModuleConditions)| {
        let entries = entries(&[
            ("shift", &module.shift),
            ("shift_error", &module.shift_error),
            ("rotation", &module.rotation),
            ("rotation_error", &module.rotation_error),
            ("lorentz_shift", &module.lorentz_shift),
            ("lorentz_shift_error", &module.lorentz_shift_error),
        ]);
        (!entries.is_empty()).then(|| format!("{{ id = {}, {} }}", text(id), entries.join(", ")))
    });
    write_array(out, "modules", modules)?;
    let masks = detector.geometry().modules().iter().filter_map(|module| {
        let channels = Vec::from_iter(conditions.masked_channels(module.id()));
        (!channels.is_empty())
            .then(|| format!("{{ id = {}, channels = {channels:?} }}", text(module.id())))
    });
    write_array(out, "masks", masks)
}
