//! The flags that name a detector, its conditions and its field.

use std::path::{Path, PathBuf};

use crate::io::{self, ApparatusOptions, ApparatusRecord, Needs};
use crate::settings::Settings;
use crate::{Detector, MagneticField};
use anyhow::{Result, ensure};
use serde_json::Value;

use super::table::setting_flags;

setting_flags! {
    /// The flags that name the files of a detector.
    DetectorArgs: Detector
}

/// The needs of a command that only clusters or copies cells.
pub(super) const CELLS_ONLY: Needs = Needs { cells: true, field: false, material: false };

impl DetectorArgs {
    fn options(&self) -> ApparatusOptions {
        self.0.apparatus_options()
    }

    /// Returns the files that the flags name.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.options().paths()
    }

    /// Reads the detector for a command that reconstructs nothing.
    pub fn detector(&self) -> Result<Detector> {
        Ok(self.options().resolve(None, CELLS_ONLY)?.detector)
    }

    /// Reads the detector, and fails unless its modules are segmented into cells.
    pub fn detector_with_cells(&self) -> Result<Detector> {
        let detector = self.detector()?;
        require_cells(&self.0, &detector)?;
        Ok(detector)
    }
}

/// Fails unless the modules of `detector`, which the `settings` name, are segmented into cells.
pub(super) fn require_cells(settings: &Settings, detector: &Detector) -> Result<()> {
    let name = settings.path("detector").unwrap_or("trackml".as_ref()).display();
    ensure!(detector.has_cells(), "{name} gives no pitches, so cells need --digitization FILE");
    Ok(())
}

/// Prints a warning wherever the flags contradict the events' `simulation.json`.
pub(super) fn print_warnings(apparatus: io::Apparatus) -> io::Apparatus {
    apparatus.warnings.iter().for_each(|warning| note!("warning: {warning}"));
    apparatus
}

setting_flags! {
    /// The flags that name a detector, its conditions and its magnetic field.
    ApparatusArgs: Detector, Environment
}

impl ApparatusArgs {
    pub fn options(&self) -> ApparatusOptions {
        self.0.apparatus_options()
    }

    /// Returns the files that the flags name.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.options().paths()
    }
}

/// Returns the magnetic field of an earlier run, if it had one. `setup` is that key of the file
/// `run_json`.
pub fn recorded_field(setup: &Value, run_json: &Path) -> Result<Option<MagneticField>> {
    Ok(ApparatusRecord::from_json(setup, run_json)?.field()?)
}
