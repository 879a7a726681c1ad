//! An event's cells.

use std::io::Write;

use traccc_model::{Detector, Event, GivenCell};

use crate::occupancy::Occupancy;
use crate::table::Table;
use crate::{Error, Source};

/// The cells of the built-in event: a top pair and 200 other collisions in the TrackML detector.
pub fn sample() -> Source {
    Source::built_in(traccc_data::SAMPLE_CELLS)
}

/// Reads a `-cells.csv` of ACTS, traccc or Kaggle. Its `measurement_id` is truth, and is not looked at.
pub fn read_cells(source: &Source, detector: &Detector) -> Result<Event, Error> {
    let names = ["geometry_id", "channel0", "channel1", "value"];
    let table = Table::read(source, &names)?;
    if table.optional("ch0")?.is_some() && table.optional("channel0")?.is_none() {
        return crate::kaggle::read_cells(source, &table, detector);
    }
    let [channel0, channel1, value] = table.columns(["channel0", "channel1", "value"])?;
    // Until 2021 it had the second name.
    let module =
        table.column("geometry_id").or_else(|error| table.optional("module_id")?.ok_or(error))?;
    let time = table.optional("timestamp")?;
    let mut event = Event::builder(detector);
    let mut occupancy = Occupancy::new(detector);
    table.for_each_row(|row| {
        let (module, channels, value) =
            (row.get(module)?, row.get_all([channel0, channel1])?, row.get(value)?);
        occupancy.add(module, channels);
        let added =
            event.timed_cell(module, channels, value, time.map_or(Ok(0.0), |time| row.get(time))?);
        added.map_err(|cause| row.error(cause))
    })?;
    occupancy.check(source)?;
    event.try_build().map_err(|cause| Error::in_file(source, cause))
}

/// Writes a `-cells.csv`.
pub fn write_cells(out: &mut dyn Write, cells: &[GivenCell]) -> std::io::Result<()> {
    writeln!(out, "geometry_id,channel0,channel1,timestamp,value")?;
    cells.iter().try_for_each(
        |GivenCell { module, channels: [channel0, channel1], value, time, .. }| {
            writeln!(out, "{module},{channel0},{channel1},{time:?},{value:?}")
        },
    )
}
