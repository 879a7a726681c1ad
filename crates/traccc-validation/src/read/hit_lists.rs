//! A reader for seeds and tracks, which maps their hits to the simulation's measurements.

use std::collections::{BTreeMap, HashMap};

use traccc_io::table::{Column, Row, Table};
use traccc_io::{Error, Source};

use super::Truth;
use super::truth::Nearest;

/// The hits of a seed or a track.
#[derive(Default)]
pub struct HitList {
    /// Indices of the simulated measurements, without repeats.
    pub measurements: Vec<usize>,
    /// Number of hits that correspond to no simulated measurement.
    pub unmatched: usize,
    /// Distance from each matched hit to its simulated measurement, in mm.
    pub distances: Vec<f64>,
}

/// The columns by which a file identifies its hits.
enum HitColumns {
    /// The simulation's `measurement_id`.
    Id(Column),
    /// The module and the two local coordinates.
    Position(Column, [Column; 2]),
    /// The module and the two channels of a cell, with the map from those three to the index of the
    /// cell's measurement.
    Cell([Column; 3], HashMap<[u64; 3], usize>),
}

impl HitColumns {
    /// Chooses the columns to use. If the file names the module, its `measurement_id` is assumed to
    /// be the tracker's own numbering, and is ignored.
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

    /// Returns the simulated measurement that corresponds to the hit in `row`, if any.
    fn resolve(&self, row: &Row<'_>, truth: &Truth<'_>) -> Result<Option<Nearest>, Error> {
        let exactly = |measurement| Nearest { measurement, distance: 0.0, coincides: true };
        Ok(match self {
            Self::Id(id) => Some(exactly(truth.measurement_in(row, *id)?)),
            Self::Position(module, local) => truth.nearest(row.get(*module)?, row.get_all(*local)?),
            Self::Cell(cell, cells) => cells.get(&row.get_all(*cell)?).copied().map(exactly),
        })
    }
}

/// Calls `visit` with each row of `table` and its simulated measurement. Fails if more than half of
/// the rows are not close to any measurement (see [`Nearest::coincides`]), since the file then
/// belongs to another event.
fn for_each_hit(
    source: &Source,
    table: &Table,
    truth: &Truth<'_>,
    mut visit: impl FnMut(&Row<'_>, Option<Nearest>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (columns, mut rows, mut unmatched) = (HitColumns::of(table, truth)?, 0, 0);
    table.for_each_row(|row| {
        let nearest = columns.resolve(row, truth)?;
        rows += 1;
        unmatched += usize::from(!nearest.is_some_and(|nearest| nearest.coincides));
        visit(row, nearest)
    })?;
    if 2 * unmatched <= rows {
        return Ok(());
    }
    let cause = format!(
        "the results belong to other events: {unmatched} of these {rows} hits are at no measurement \
         of the simulated event {}. Give the events that were reconstructed",
        truth.event
    );
    Err(Error::in_file(source, cause))
}

/// Fails if a reconstructed `-measurements.csv` belongs to a different event than `truth`.
pub fn check_measurements(source: &Source, truth: &Truth<'_>) -> Result<(), Error> {
    for_each_hit(source, &Table::read(source, &["geometry_id"])?, truth, |_, _| Ok(()))
}

/// Reads a reconstructed `-measurements.csv`, and returns the number of its rows that correspond to
/// each simulated measurement.
pub fn count_measurements(source: &Source, truth: &Truth<'_>) -> Result<Vec<usize>, Error> {
    let mut counts = vec![0; truth.measurements.len()];
    for_each_hit(source, &Table::read(source, &["geometry_id"])?, truth, |_, nearest| {
        nearest.into_iter().for_each(|nearest| counts[nearest.measurement] += 1);
        Ok(())
    })?;
    Ok(counts)
}

/// Reads the hit lists by `track_id`. The rows of a track need not be adjacent.
pub fn read_hit_lists(source: &Source, truth: &Truth<'_>) -> Result<BTreeMap<u64, HitList>, Error> {
    let table = Table::read(source, &["track_id"])?;
    let (track, mut lists) = (table.column("track_id")?, BTreeMap::<u64, HitList>::new());
    for_each_hit(source, &table, truth, |row, nearest| {
        let list = lists.entry(row.get(track)?).or_default();
        match nearest {
            Some(Nearest { measurement, distance, .. }) => {
                list.measurements.push(measurement);
                list.distances.push(distance);
            }
            None => list.unmatched += 1,
        }
        Ok(())
    })?;
    for list in lists.values_mut() {
        list.measurements.sort_unstable();
        list.measurements.dedup();
    }
    Ok(lists)
}
