//! Reads and writes the calibration of cluster positions and errors as a table.
//!
//! [`CalibrationEntry`] explains the columns.

use std::io::Write;

use traccc_model::{Calibration, CalibrationEntry};

use crate::table::Table;
use crate::{Error, Source};

const VERSION: u32 = 1;
const COLUMNS: [&str; 9] = [
    "format_version",
    "pitch0",
    "pitch1",
    "thickness",
    "axis",
    "size",
    "overhang",
    "gain",
    "error",
];

/// Reads a table that [`write_calibration`] has written. With no rows, all errors follow from the
/// model of the sensor.
///
/// Fails if the table is malformed, has another format version, or has an invalid entry.
pub fn read_calibration(source: &Source) -> Result<Calibration, Error> {
    let (table, mut calibration) = (Table::read(source, &COLUMNS)?, Calibration::default());
    let [version, pitch0, pitch1, thickness, axis, size, overhang, gain, error] =
        table.columns(COLUMNS)?;
    table.for_each_row(|row| {
        if row.get::<u32>(version)? != VERSION {
            return Err(row.error(format!(
                "the format's version is not {VERSION}: the file is from a later release"
            )));
        }
        let mut entry = CalibrationEntry::default();
        (entry.pitch, [entry.axis, entry.size]) =
            (row.get_all([pitch0, pitch1])?, row.get_all([axis, size])?);
        [entry.thickness, entry.overhang, entry.gain, entry.error] =
            row.get_all([thickness, overhang, gain, error])?;
        calibration.insert(&entry).map_err(|cause| row.error(cause))
    })?;
    Ok(calibration)
}

/// Writes `calibration` as CSV, with one row for each entry. Fails if writing to `out` fails.
pub fn write_calibration(out: &mut dyn Write, calibration: &Calibration) -> std::io::Result<()> {
    writeln!(out, "{}", COLUMNS.join(","))?;
    for CalibrationEntry {
        pitch: [pitch0, pitch1],
        thickness,
        axis,
        size,
        overhang,
        gain,
        error,
        ..
    } in calibration.entries()
    {
        writeln!(
            out,
            "{VERSION},{pitch0},{pitch1},{thickness},{axis},{size},{overhang},{gain},{error}"
        )?;
    }
    Ok(())
}
