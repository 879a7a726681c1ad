//! Reads the segmentation of modules into cells, from a table or from ACTS's digitization JSON.

use std::collections::HashMap;

use detray::builder::Module;
use serde::Deserialize;
use traccc_model::Segmentation;

use crate::surfaces::ModuleInfo;
use crate::table::{Contents, Table};
use crate::{Error, Source};

/// How far a cell's edge may be from an even division of its axis, as a fraction of the pitch.
const EDGE_TOLERANCE: f64 = 1e-3;

/// The segmentations in a file. A thickness of 0 means that the file gives none.
enum Entries {
    /// The rows of a table, keyed by `geometry_id`.
    ByModule(HashMap<u64, Segmentation>),
    /// The entries of ACTS's JSON, keyed by *levels*: the volume, the layer and the module's
    /// number, where 0 matches any. An entry that only smears hits, and so has no cells, is `None`.
    ByLevels(HashMap<[u64; 3], Option<Segmentation>>),
}

/// The contents of a digitization file, with the file's `name` for error messages.
pub(crate) struct Digitization {
    name: String,
    entries: Entries,
}

impl Digitization {
    pub fn read(source: &Source) -> Result<Self, Error> {
        let entries = match source.contents()? {
            Contents::Text(text) if text.contains('{') => {
                Entries::ByLevels(read_json(source, &text)?)
            }
            table => Entries::ByModule(read_table(source, table)?),
        };
        Ok(Self { name: source.to_string(), entries })
    }

    /// Returns the most specific JSON entry for a volume, a layer and a module's number. The result
    /// is `None` if no entry matches, and `Some(None)` if the entry has no cells.
    fn entry(&self, [volume, layer, number]: [u64; 3]) -> Option<Option<Segmentation>> {
        let Entries::ByLevels(entries) = &self.entries else { return None };
        let keys = [[volume, layer, number], [volume, layer, 0], [volume, 0, 0], [0; 3]];
        keys.iter().find_map(|key| entries.get(key).copied())
    }

    /// Returns the sensor's full thickness in mm, if the file gives one for this volume, layer and
    /// number.
    pub fn thickness(&self, levels: [u64; 3]) -> Option<f64> {
        Some(self.entry(levels)??.thickness).filter(|&thickness| thickness > 0.0)
    }

    /// Returns the segmentation of `module`. Fails if the file has none for it.
    pub fn cells(&self, module: &Module, info: &ModuleInfo) -> Result<Segmentation, Error> {
        let (id, [volume, layer, _]) = (module.id(), info.levels);
        let found = match &self.entries {
            Entries::ByModule(entries) => entries.get(&id).copied().map(Some),
            Entries::ByLevels(_) => self.entry(info.levels),
        };
        let invalid = |cause| {
            let what = format!("module {id} (volume {volume}, layer {layer})");
            Error::in_file(&self.name, format!("{what}: {cause}"))
        };
        let mut cells = found
            .ok_or_else(|| invalid("its segmentation is not given"))?
            .ok_or_else(|| invalid("its entry has no `geometric` part, and so no cells"))?;
        if cells.thickness == 0.0 {
            cells.thickness = info.thickness.unwrap_or(0.0);
        }
        Ok(cells)
    }
}

fn read_table(source: &Source, contents: Contents) -> Result<HashMap<u64, Segmentation>, Error> {
    let table = Table::parse(source, contents, &["geometry_id", "bins0"])?;
    let (id, bins) = (table.column("geometry_id")?, table.columns(["bins0", "bins1"])?);
    let (min, max) = (table.columns(["min0", "min1"])?, table.columns(["max0", "max1"])?);
    let time_resolution = table.optional("time_resolution")?;
    let mut segmentations = HashMap::new();
    table.for_each_row(|row| {
        let id = row.get(id)?;
        let mut cells =
            Segmentation::new(row.get_all(bins)?, row.get_all(min)?, row.get_all(max)?, 0.0);
        cells.time_resolution = time_resolution.map_or(Ok(0.0), |column| row.get(column))?;
        if let Some(flaw) = cells.flaw() {
            Err(row.error(flaw))
        } else if segmentations.insert(id, cells).is_some() {
            Err(row.error(format!("module {id} is listed twice")))
        } else {
            Ok(())
        }
    })?;
    Ok(segmentations)
}

/// ACTS's digitization JSON. This type and those below mirror its structure and its keys.
#[derive(Deserialize)]
struct File {
    #[serde(rename = "acts-geometry-hierarchy-map")]
    header: Header,
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Header {
    format_version: u32,
    value_identifier: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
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
    value: Value,
}

#[derive(Deserialize)]
struct Value {
    geometric: Option<Cells>,
}

/// A segmentation that is validated while the file is parsed, so that an error has its line.
#[derive(Deserialize)]
#[serde(try_from = "Geometric")]
struct Cells(Segmentation);

/// The part of an entry that divides a module into cells. `indices` lists the local axes that are
/// measured, and `digital` is set for a binary readout.
#[derive(Deserialize)]
struct Geometric {
    indices: Vec<usize>,
    segmentation: Axes,
    #[serde(default)]
    thickness: f64,
    #[serde(default)]
    threshold: f64,
    #[serde(default)]
    digital: bool,
}

#[derive(Deserialize)]
struct Axes {
    binningdata: Vec<Axis>,
}

#[derive(Deserialize)]
struct Axis {
    bins: u32,
    min: f64,
    max: f64,
    #[serde(default, alias = "edges")]
    boundaries: Vec<f64>,
}

impl Axis {
    fn is_equidistant(&self) -> bool {
        let pitch = (self.max - self.min) / f64::from(self.bins);
        let offsets =
            (0..).zip(&self.boundaries).map(|(i, edge)| (edge - self.min) / pitch - f64::from(i));
        offsets.into_iter().all(|offset| offset.abs() < EDGE_TOLERANCE)
    }
}

impl TryFrom<Geometric> for Cells {
    type Error = &'static str;

    fn try_from(given: Geometric) -> Result<Self, Self::Error> {
        let [u, v] = &given.segmentation.binningdata[..] else {
            return Err("a segmentation needs two axes; strips have one bin along themselves");
        };
        let mut cells =
            Segmentation::new([u.bins, v.bins], [u.min, v.min], [u.max, v.max], given.thickness);
        (cells.threshold, cells.is_digital) = (given.threshold, given.digital);
        cells.flaw().map_or(Ok(()), Err)?;
        if !(u.is_equidistant() && v.is_equidistant()) {
            Err("the cells of an axis must be equally wide")
        } else if (0..2).any(|axis| cells.bins[axis] > 1 && !given.indices.contains(&axis)) {
            Err("`indices` leaves out an axis that has several bins")
        } else {
            Ok(Self(cells))
        }
    }
}

fn read_json(
    source: &Source,
    text: &str,
) -> Result<HashMap<[u64; 3], Option<Segmentation>>, Error> {
    let File { header, entries } =
        serde_json::from_str(text).map_err(|error| Error::in_json(source, &error))?;
    if header.value_identifier != "digitization-configuration" || header.format_version != 0 {
        return Err(Error::in_file(
            source,
            "it is not a `digitization-configuration` of format version 0",
        ));
    }
    let mut found = HashMap::new();
    // Entries for boundary and approach surfaces concern no module.
    for entry in entries.into_iter().filter(|entry| entry.boundary == 0 && entry.approach == 0) {
        let Entry { volume, layer, sensitive, value, .. } = entry;
        if found.insert([volume, layer, sensitive], value.geometric.map(|cells| cells.0)).is_some()
        {
            let what = format!("volume {volume}, layer {layer}, sensitive {sensitive}");
            return Err(Error::in_file(source, format!("{what} has two entries")));
        }
    }
    Ok(found)
}
