//! The flags that name a detector, its conditions and its field.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use traccc::io::{self, DetectorFiles};
use traccc::{Conditions, Detector, MagneticField};

#[derive(clap::Args)]
#[command(next_help_heading = "Detector")]
pub struct DetectorArgs {
    /// The built-in detector, ACTS's detectors.csv, or a folder of detray JSON
    #[arg(long, value_name = "trackml|PATH", default_value = "trackml")]
    detector: PathBuf,
    /// The cells of each module: ACTS's JSON, or a table [default: the detector's own, if it has any]
    #[arg(long, value_name = "FILE")]
    digitization: Option<PathBuf>,
    /// Tables of material for a detectors.csv [default: the built-in detector's; else silicon of each module's thickness]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    material: Vec<PathBuf>,
    /// Cluster errors, from `traccc calibrate` [default: the built-in detector's; else by the readout]
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
}

impl DetectorArgs {
    fn files(&self) -> DetectorFiles {
        let mut files = DetectorFiles::named(&self.detector);
        files.segmentation = self.digitization.as_ref().map(Into::into).or(files.segmentation);
        files.calibration = self.calibration.as_ref().map(Into::into).or(files.calibration);
        if !self.material.is_empty() {
            files.material = self.material.iter().map(Into::into).collect();
        } else if files.material.is_empty() && !files.is_detray() {
            note!(
                "no --material: each module is silicon of its own thickness, and there is nothing else"
            );
        }
        files
    }

    pub fn detector(&self) -> Result<Detector> {
        Ok(self.files().read()?)
    }

    /// The same, for a command that needs its cells.
    pub fn detector_with_cells(&self) -> Result<Detector> {
        let (detector, name) = (self.detector()?, self.detector.display());
        ensure!(detector.has_cells(), "{name} gives no pitches, so cells need --digitization FILE");
        Ok(detector)
    }
}

/// What `--conditions` comes to.
pub fn conditions(path: Option<&Path>, detector: &Detector) -> Result<Conditions> {
    let read = path.map(|path| io::read_conditions(&path.into(), detector));
    Ok(read.transpose()?.unwrap_or_default())
}

/// A detector as it stands in its field.
#[derive(clap::Args)]
pub struct Apparatus {
    #[command(flatten)]
    pub files: DetectorArgs,
    /// Alignment, dead modules, Lorentz shifts and the beam spot, as TOML
    #[arg(long, value_name = "FILE", help_heading = "Detector")]
    conditions: Option<PathBuf>,
    /// A uniform field along +z; `solenoid` or `solenoid:TESLA,RADIUS,LENGTH`; or a map as text or .cvf
    #[arg(
        long,
        value_name = "2T|solenoid|FILE",
        default_value = "2T",
        allow_hyphen_values = true,
        help_heading = "Detector"
    )]
    field: String,
}

impl Apparatus {
    pub fn field(&self) -> Result<MagneticField> {
        Ok(io::named_field(&self.field)?)
    }

    pub fn conditions(&self, detector: &Detector) -> Result<Conditions> {
        conditions(self.conditions.as_deref(), detector)
    }

    /// The flags, as they were given.
    pub fn describe(&self) -> Value {
        let DetectorArgs { detector, digitization, material, calibration } = &self.files;
        let name = |path: &PathBuf| path.to_string_lossy().into_owned();
        json!({
            "detector": name(detector),
            "digitization": digitization.as_ref().map(name),
            "material": material.iter().map(name).collect::<Vec<_>>(),
            "calibration": calibration.as_ref().map(name),
            "conditions": self.conditions.as_ref().map(name),
            "field": self.field,
        })
    }
}
