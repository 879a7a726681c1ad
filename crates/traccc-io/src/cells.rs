//! Reads and writes the cells of an event as a table.

use std::io::Write;

use traccc_model::{Detector, Event, GivenCell};

use crate::occupancy::Occupancy;
use crate::table::Table;
use crate::{Error, Source};

/// Returns the table of cells of the built-in event: tt̄ at pile-up 200 in the TrackML detector.
pub fn sample() -> Source {
    Source::built_in(traccc_data::SAMPLE_CELLS)
}

/// Reads a `-cells.csv` of ACTS, of traccc, or of the TrackML challenge on Kaggle. A column
/// `measurement_id` holds the simulation's true clusters, and is ignored.
///
/// Fails if the table is malformed, if it has no plausible `timestamp` for a detector that measures time, or if its cells do not fit the modules of `detector`.
pub fn read_cells(source: &Source, detector: &Detector) -> Result<Event, Error> {
    let names = ["geometry_id", "channel0", "channel1", "value"];
    let table = Table::read_one_event(source, &names)?;
    // Only the TrackML challenge calls the channels `ch0` and `ch1`.
    if table.optional("ch0")?.is_some() && table.optional("channel0")?.is_none() {
        return crate::kaggle::read_cells(source, &table, detector);
    }
    let [channel0, channel1, value] = table.columns(["channel0", "channel1", "value"])?;
    // ACTS called this column `module_id` until 2021.
    let module =
        table.column("geometry_id").or_else(|error| table.optional("module_id")?.ok_or(error))?;
    let time = if detector.has_time() {
        Some(table.column("timestamp")?)
    } else {
        table.optional("timestamp")?
    };
    let mut event = Event::builder(detector);
    let mut occupancy = Occupancy::new(detector);
    table.for_each_row(|row| {
        let (module, channels, value) =
            (row.get(module)?, row.get_all([channel0, channel1])?, row.get(value)?);
        occupancy.add(module, channels);
        let time = time.map_or(Ok(0.0), |time| row.get(time))?;
        event.timed_cell(module, channels, value, time).map_err(|cause| row.error(cause))
    })?;
    occupancy.check(source)?;
    let event = event.try_build().map_err(|cause| Error::in_file(source, cause))?;
    event.check_times(detector).map_err(|cause| Error::in_file(source, cause))?;
    Ok(event)
}

/// Writes `cells` as a `-cells.csv` that [`read_cells`] reads back to the same bits. Fails if
/// writing to `out` fails.
pub fn write_cells(out: &mut dyn Write, cells: &[GivenCell]) -> std::io::Result<()> {
    writeln!(out, "geometry_id,channel0,channel1,timestamp,value")?;
    cells.iter().try_for_each(
        |GivenCell { module, channels: [channel0, channel1], value, time, .. }| {
            writeln!(out, "{module},{channel0},{channel1},{time:?},{value:?}")
        },
    )
}
