//! An event's cells.

use traccc_core::host::{Detector, Event};

use crate::table::Table;
use crate::{Error, Source};

/// The cells of the built-in event: a top pair and 200 other collisions in the TrackML detector.
pub fn sample() -> Source {
    Source::built_in(traccc_data::SAMPLE_CELLS)
}

/// Reads a `-cells.csv` of ACTS or traccc. Its `measurement_id` is truth, and is not looked at.
pub fn read_cells(source: &Source, detector: &Detector) -> Result<Event, Error> {
    let names = ["geometry_id", "channel0", "channel1", "value"];
    let table = Table::read(source, &names)?;
    let [module, channel0, channel1, value] = table.columns(names)?;
    let mut event = Event::builder(detector);
    table.for_each_row(|row| {
        let added =
            event.cell(row.get(module)?, row.get_all([channel0, channel1])?, row.get(value)?);
        added.map_err(|cause| row.error(cause))
    })?;
    Ok(event.build())
}
