//! The flags that name a detector, its conditions and its field.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;
use traccc::io::{self, ApparatusOptions, ApparatusRecord, Needs};
use traccc::{Detector, MagneticField};

#[derive(clap::Args)]
#[command(next_help_heading = "Detector")]
pub struct DetectorArgs {
    /// The built-in detector, ACTS's detectors.csv, or a folder of detray JSON [default: trackml]
    #[arg(long, value_name = "trackml|PATH")]
    detector: Option<PathBuf>,
    /// The cells of each module: ACTS's JSON, or a table [default: the detector's own, if it has any]
    #[arg(long, value_name = "FILE")]
    digitization: Option<PathBuf>,
    /// Tables of material; `sensors` for only their silicon; or the built-in tables, `trackml` or `trackml-real` [default: that of the events' simulation.json, else the detector's own]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    material: Vec<PathBuf>,
    /// Cluster errors, from `traccc calibrate` [default: from a model of the sensor]
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
}

/// What a command needs that only clusters cells, or copies them.
const CELLS_ONLY: Needs = Needs { cells: true, field: false, material: false };

impl DetectorArgs {
    fn options(&self) -> ApparatusOptions {
        let mut options = ApparatusOptions::default();
        options.detector.clone_from(&self.detector);
        options.digitization.clone_from(&self.digitization);
        options.material.clone_from(&self.material);
        options.calibration.clone_from(&self.calibration);
        options
    }

    /// The files that the flags name.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.options().paths()
    }

    /// Reads the detector for a command that reconstructs nothing.
    pub fn detector(&self) -> Result<Detector> {
        Ok(self.options().resolve(None, CELLS_ONLY)?.detector)
    }

    /// As [`Self::detector`], for a command that needs its cells.
    pub fn detector_with_cells(&self) -> Result<Detector> {
        let detector = self.detector()?;
        self.require_cells(&detector)?;
        Ok(detector)
    }

    /// Reads the detector and its `conditions`, for clustering the cells of `events`.
    pub fn for_clustering(
        &self,
        events: &Path,
        conditions: Option<&Path>,
    ) -> Result<io::Apparatus> {
        let mut options = self.options();
        options.conditions = conditions.map(Into::into);
        let apparatus = warn(options.resolve(Some(events), CELLS_ONLY)?);
        self.require_cells(&apparatus.detector)?;
        Ok(apparatus)
    }

    pub(super) fn require_cells(&self, detector: &Detector) -> Result<()> {
        let name = self.detector.as_deref().unwrap_or("trackml".as_ref()).display();
        ensure!(detector.has_cells(), "{name} gives no pitches, so cells need --digitization FILE");
        Ok(())
    }
}

/// Prints where the flags contradict the events' record.
pub(super) fn warn(apparatus: io::Apparatus) -> io::Apparatus {
    apparatus.warnings.iter().for_each(|warning| note!("warning: {warning}"));
    apparatus
}

/// A detector as it stands in its field.
#[derive(clap::Args)]
pub struct Apparatus {
    #[command(flatten)]
    pub files: DetectorArgs,
    /// Alignment, dead modules, Lorentz shifts and the beam spot, as TOML
    #[arg(long, value_name = "FILE", help_heading = "Detector")]
    conditions: Option<PathBuf>,
    /// A uniform field along +z; `solenoid` or `solenoid:TESLA,RADIUS,LENGTH`; a map as text or .cvf; or `mirror:FILE` for half a map [default: that of the events' simulation.json; else 2T, to simulate or in the built-in detector]
    #[arg(
        long,
        value_name = "2T|solenoid|FILE",
        allow_hyphen_values = true,
        help_heading = "Detector"
    )]
    field: Option<String>,
}

impl Apparatus {
    pub fn options(&self) -> ApparatusOptions {
        let mut options = self.files.options();
        options.conditions.clone_from(&self.conditions);
        options.field.clone_from(&self.field);
        options
    }

    /// The files that the flags name.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.options().paths()
    }
}

/// The field of the run whose `setup` is in the file `run_json`, if it had one.
pub fn recorded_field(setup: &Value, run_json: &Path) -> Result<Option<MagneticField>> {
    Ok(ApparatusRecord::from_json(setup, run_json)?.field()?)
}
