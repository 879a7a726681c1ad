//! Recognises the output of an ACTS job that smears the true hits into measurements and simulates
//! no cells. Such a job still writes tables of cells, but they are empty.

use std::path::Path;

use traccc_model::Detector;

use crate::table::Table;
use crate::{Error, EventFile, list_events, read_cells};

/// An upper bound on the size of a table with no rows, in any format.
const MAX_EMPTY_TABLE_BYTES: u64 = 1 << 14;

/// Fails if none of the `files` has a cell, and there are measurements beside them. ACTS's examples
/// write such files, and reconstructing their cells would silently find no tracks.
pub(super) fn refuse_smeared_hits(files: &[EventFile], detector: &Detector) -> Result<(), Error> {
    let is_small = |file: &EventFile| {
        let metadata = file.source.path().and_then(|path| path.metadata().ok());
        metadata.is_some_and(|found| found.is_file() && found.len() <= MAX_EMPTY_TABLE_BYTES)
    };
    let has_no_cells = |file: &EventFile| {
        is_small(file)
            && read_cells(&file.source, detector).is_ok_and(|event| event.cell_count() == 0)
    };
    let Some(folder) = files[0].source.path().and_then(Path::parent) else { return Ok(()) };
    if !files.iter().all(has_no_cells) {
        return Ok(());
    }
    let has_rows = |measurements: &EventFile| {
        files.binary_search_by_key(&measurements.number, |cells| cells.number).is_ok()
            && Table::read(&measurements.source, &["local0"]).is_ok_and(|table| !table.is_empty())
    };
    if list_events(&Path::new(".").join(folder), "measurements")?.iter().any(has_rows) {
        let cause = "no event has any cells, but there are measurements beside them, as ACTS writes \
                     when it smears hits; reconstruct those with --from measurements";
        return Err(Error::in_file(&files[0].source, cause));
    }
    Ok(())
}
