//! Seeds or tracks, as lists of the simulation's measurements.

use std::collections::{BTreeMap, HashMap};

use traccc_io::table::{Column, Row, Table};
use traccc_io::{Error, Source};

use super::Truth;
use super::truth::Nearest;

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

    /// The measurement that the hit in `row` stands for.
    fn resolve(&self, row: &Row<'_>, truth: &Truth<'_>) -> Result<Option<Nearest>, Error> {
        let exactly = |measurement| Nearest { measurement, distance: 0.0, coincides: true };
        Ok(match self {
            Self::Id(id) => Some(exactly(truth.measurement_in(row, *id)?)),
            Self::Position(module, local) => truth.nearest(row.get(*module)?, row.get_all(*local)?),
            Self::Cell(cell, cells) => cells.get(&row.get_all(*cell)?).copied().map(exactly),
        })
    }
}

/// Calls `visit` with each row of `table` and the measurement that it stands for. It is an error
/// if most rows coincide with none, since they are then of another event.
fn for_each_hit(
    source: &Source,
    table: &Table,
    truth: &Truth<'_>,
    mut visit: impl FnMut(&Row<'_>, Option<Nearest>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (naming, mut rows, mut strays) = (Naming::of(table, truth)?, 0, 0);
    table.for_each_row(|row| {
        let nearest = naming.resolve(row, truth)?;
        rows += 1;
        strays += usize::from(!nearest.is_some_and(|nearest| nearest.coincides));
        visit(row, nearest)
    })?;
    if 2 * strays <= rows {
        return Ok(());
    }
    let cause = format!(
        "the results belong to other events: {strays} of these {rows} hits are at no measurement \
         of the simulated event {}. Give the events that were reconstructed",
        truth.event
    );
    Err(Error::in_file(source, cause))
}

/// Fails if a result's `-measurements.csv` is of another event than `truth`.
pub fn check_measurements(source: &Source, truth: &Truth<'_>) -> Result<(), Error> {
    for_each_hit(source, &Table::read(source, &["geometry_id"])?, truth, |_, _| Ok(()))
}

/// By `track_id`. The rows of a track need not be together.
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
