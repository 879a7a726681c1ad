//! Seeds or tracks, as lists of the simulation's measurements.

use std::collections::{BTreeMap, HashMap};

use traccc_io::table::{Column, Row, Table};
use traccc_io::{Error, Source};

use super::Truth;

/// A seed or a track.
#[derive(Default)]
pub struct HitList {
    /// Rows of the event's measurements, each once.
    pub measurements: Vec<usize>,
    /// Hits where the simulation has no measurement.
    pub strays: usize,
    /// From each hit to the measurement taken for it, in mm.
    pub distances: Vec<f64>,
}

/// How a file names its hits.
enum Naming {
    Id(Column),
    Position(Column, [Column; 2]),
    Cell([Column; 3], HashMap<[u64; 3], usize>),
}

impl Naming {
    /// With a module, `measurement_id` is taken to be the tracker's own and is not read.
    fn of(table: &Table, truth: &Truth<'_>) -> Result<Self, Error> {
        let has = |name| table.optional(name).map(|column| column.is_some());
        Ok(if has("channel0")? {
            Self::Cell(table.columns(["geometry_id", "channel0", "channel1"])?, truth.read_cells()?)
        } else if has("geometry_id")? || has("local0")? {
            Self::Position(table.column("geometry_id")?, table.columns(["local0", "local1"])?)
        } else {
            Self::Id(table.column("measurement_id")?)
        })
    }

    /// The row of the measurement that a hit stands for, and the distance between them.
    fn resolve(&self, row: &Row<'_>, truth: &Truth<'_>) -> Result<Option<(usize, f64)>, Error> {
        Ok(match self {
            Self::Id(id) => Some((truth.measurement_in(row, *id)?, 0.0)),
            Self::Position(module, local) => truth.nearest(row.get(*module)?, row.get_all(*local)?),
            Self::Cell(cell, cells) => cells.get(&row.get_all(*cell)?).map(|&found| (found, 0.0)),
        })
    }
}

/// By `track_id`. The rows of a track need not be together.
pub fn read_hit_lists(source: &Source, truth: &Truth<'_>) -> Result<BTreeMap<u64, HitList>, Error> {
    let table = Table::read(source, &["track_id"])?;
    let (track, naming) = (table.column("track_id")?, Naming::of(&table, truth)?);
    let mut lists = BTreeMap::<u64, HitList>::new();
    table.for_each_row(|row| {
        let list = lists.entry(row.get(track)?).or_default();
        match naming.resolve(row, truth)? {
            Some((measurement, distance)) => {
                list.measurements.push(measurement);
                list.distances.push(distance);
            }
            None => list.strays += 1,
        }
        Ok(())
    })?;
    for list in lists.values_mut() {
        list.measurements.sort_unstable();
        list.measurements.dedup();
    }
    Ok(lists)
}
