//! Reads the segmentation of modules into cells, from a table or from ACTS's digitization JSON.

use std::collections::HashMap;

use detray::builder::Module;
use serde::Deserialize;
use traccc_model::{CellEdges, Segmentation};

use crate::hierarchy::Hierarchy;
use crate::surfaces::ModuleInfo;
use crate::table::{Contents, Table};
use crate::{Error, Source};

/// How far a cell's edge may be from an even division of its axis, as a fraction of the pitch.
const EDGE_TOLERANCE: f64 = 1e-3;

/// The segmentations in a file. A thickness of 0 means that the file gives none.
enum Entries {
    /// The rows of a table, keyed by `geometry_id`.
    ByModule(HashMap<u64, Segmentation>),
    /// The entries of ACTS's JSON.
    ByLevels(Hierarchy<Cells>),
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
                Entries::ByLevels(Hierarchy::parse(source, &text, &["digitization-configuration"])?)
            }
            table => Entries::ByModule(read_table(source, table)?),
        };
        Ok(Self { name: source.to_string(), entries })
    }

    /// Returns the most specific JSON entry for a volume, a layer and a module's number. The result
    /// is `None` if no entry matches, and `Some(None)` if the entry has no cells.
    fn entry(&self, levels: [u64; 3]) -> Option<Option<&Cells>> {
        let Entries::ByLevels(entries) = &self.entries else { return None };
        entries.entry(levels)
    }

    /// Returns the edges of the cells on the axes where they are unequal, for this volume, layer and number.
    pub fn edges(&self, levels: [u64; 3]) -> [Option<CellEdges>; 2] {
        self.entry(levels).flatten().map(|cells| cells.edges.clone()).unwrap_or_default()
    }

    /// Returns the sensor's full thickness in mm, if the file gives one for this volume, layer and
    /// number.
    pub fn thickness(&self, levels: [u64; 3]) -> Option<f64> {
        Some(self.entry(levels)??.segmentation.thickness).filter(|&thickness| thickness > 0.0)
    }

    /// Returns the segmentation of `module`. Fails if the file has none for it.
    pub fn cells(&self, module: &Module, info: &ModuleInfo) -> Result<Segmentation, Error> {
        let (id, [volume, layer, _]) = (module.id(), info.levels);
        let found = match &self.entries {
            Entries::ByModule(entries) => entries.get(&id).copied().map(Some),
            Entries::ByLevels(_) => {
                self.entry(info.levels).map(|entry| entry.map(|cells| cells.segmentation))
            }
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
    let (time_resolution, fan) = (table.optional("time_resolution")?, table.optional("fan")?);
    let mut segmentations = HashMap::new();
    table.for_each_row(|row| {
        let id = row.get(id)?;
        let mut cells =
            Segmentation::new(row.get_all(bins)?, row.get_all(min)?, row.get_all(max)?, 0.0);
        cells.time_resolution = time_resolution.map_or(Ok(0.0), |column| row.get(column))?;
        let fan: u32 = fan.map_or(Ok(0), |column| row.get(column))?;
        cells.is_fan = fan == 1;
        if let Some(flaw) = cells.flaw().or((fan > 1).then_some("`fan` must be 0 or 1")) {
            Err(row.error(flaw))
        } else if segmentations.insert(id, cells).is_some() {
            Err(row.error(format!("module {id} is listed twice")))
        } else {
            Ok(())
        }
    })?;
    Ok(segmentations)
}

/// The cells of an entry. They are validated while the file is parsed, so that an error has its line.
#[derive(Deserialize)]
#[serde(try_from = "Geometric")]
struct Cells {
    segmentation: Segmentation,
    /// The edges on the axes whose cells are unequal.
    edges: [Option<CellEdges>; 2],
}

/// The part of an entry that divides a module into cells, with ACTS's keys. `indices` lists the local axes that are
/// measured, and `digital` is set for a binary readout.
#[derive(Deserialize)]
struct Geometric {
    indices: Option<Vec<usize>>,
    segmentation: Axes,
    #[serde(default)]
    thickness: f64,
    #[serde(default)]
    threshold: f64,
    #[serde(default)]
    digital: bool,
    #[serde(default)]
    fan: bool,
}

#[derive(Deserialize)]
struct Axes {
    binningdata: Vec<Axis>,
}

/// The cells of one axis: their number and range, or their edges, or both.
#[derive(Deserialize)]
struct Axis {
    bins: Option<u32>,
    min: Option<f64>,
    max: Option<f64>,
    #[serde(default, alias = "edges")]
    boundaries: Vec<f64>,
}

impl Axis {
    /// Returns the number of cells, and the coordinates at which they begin and end.
    fn range(&self) -> Result<(u32, f64, f64), &'static str> {
        let edges = &self.boundaries;
        let bins = self.bins.or(edges.len().checked_sub(1).map(|bins| bins as u32));
        match (bins, self.min.or(edges.first().copied()), self.max.or(edges.last().copied())) {
            (Some(bins), Some(min), Some(max)) => Ok((bins, min, max)),
            _ => Err("an axis needs `bins`, `min` and `max`, or else `edges`"),
        }
    }
}

impl TryFrom<Geometric> for Cells {
    type Error = &'static str;

    fn try_from(given: Geometric) -> Result<Self, Self::Error> {
        let axes @ [u, v] = &given.segmentation.binningdata[..] else {
            return Err("a segmentation needs two axes; strips have one bin along themselves");
        };
        let (u, v) = (u.range()?, v.range()?);
        let mut cells = Segmentation::new([u.0, v.0], [u.1, v.1], [u.2, v.2], given.thickness);
        (cells.threshold, cells.is_digital, cells.is_fan) =
            (given.threshold, given.digital, given.fan);
        cells.flaw().map_or(Ok(()), Err)?;
        let is_left_out =
            |axis| given.indices.as_ref().is_some_and(|indices| !indices.contains(&axis));
        if (0..2).any(|axis| cells.bins[axis] > 1 && is_left_out(axis)) {
            return Err("`indices` leaves out an axis that has several bins");
        }
        let mut edges = [None, None];
        for (axis, Axis { boundaries, .. }) in
            axes.iter().enumerate().filter(|(_, own)| !own.boundaries.is_empty())
        {
            cells.flaw_of_edges(axis, boundaries).map_or(Ok(()), Err)?;
            let mut offsets = (0..)
                .zip(boundaries)
                .map(|(i, edge)| (edge - cells.min[axis]) / cells.pitch()[axis] - f64::from(i));
            // Without its edges, a fan would get strips of equal angles.
            if cells.is_fan || offsets.any(|offset| offset.abs() >= EDGE_TOLERANCE) {
                edges[axis] = Some(boundaries[..].into());
            }
        }
        Ok(Self { segmentation: cells, edges })
    }
}
