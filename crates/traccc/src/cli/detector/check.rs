//! `traccc detector check`: scans a detector's geometry for faults, and then tries to reconstruct
//! particles in it.

use std::fmt::Write;
use std::path::PathBuf;

use crate::config::Finder;
use crate::io::{self, Apparatus};
use crate::{Backend, Config, Input, Preset, ReconstructorBuilder};
use anyhow::{Result, ensure};
use detray::builder::Geometry;
use detray::check::Check;
use detray::geometry::{Cylindrical, General};

use super::loss_map::LossMap;
use super::trial::{SMEARING, Trial};
use crate::cli::flags::{ApparatusArgs, preset_parser};

/// The maximum number of faults that are printed for each navigator.
const MAX_FAULTS: usize = 50;
/// What a user can do with a detector in which no seeds can be made.
const ADVICE: &str =
    "Tracks can still be fitted in this detector, if they are given to `reco --tracks`.";

#[derive(clap::Args)]
pub struct Args {
    /// Number of rays and helices in random directions, in addition to one ray aimed at each module
    #[arg(long, value_name = "N", default_value_t = 1000)]
    tracks: usize,
    /// Number of muons to simulate and reconstruct. With 0, only the geometry is checked
    #[arg(long, value_name = "N", default_value_t = 4000)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    particles: u32,
    /// Configuration with which the muons are reconstructed
    #[arg(long, default_value = "default", value_parser = preset_parser())]
    preset: Preset,
    /// TOML file of changes to the preset
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Change one key of the configuration, such as acceptance.max_eta=1.5. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    apparatus: ApparatusArgs,
}

impl Args {
    fn config(&self) -> Result<Config> {
        let mut config = self.preset.config();
        if let Some(path) = &self.config {
            config = io::config::read(&config, &path.into())?;
        }
        let config =
            self.set.iter().try_fold(config, |config, change| io::config::set(&config, change))?;
        config.check()?;
        Ok(config)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (config, apparatus) = (args.config()?, args.apparatus.options().define()?);
    scan(apparatus.detector.geometry(), args.tracks)?;
    if args.particles > 0 {
        let outcome = reconstruction(&apparatus, &config, args.particles as usize)?;
        crate::cli::print(&format!("\n{apparatus}\n{outcome}"))?;
    }
    Ok(())
}

/// Prints the faults that each navigator meets on this many `tracks`, and fails if there are any.
fn scan(geometry: &Geometry, tracks: usize) -> Result<()> {
    let scan = Check::new().tracks(tracks);
    let mut reports = vec![("portals", scan.run::<General<f64>>(geometry)?)];
    if geometry.fits_layer_navigator().is_ok() {
        reports.push(("layers", scan.run::<Cylindrical<f64>>(geometry)?));
    }
    let mut text = String::new();
    for (navigator, report) in &reports {
        let (tracks, crossings, faults) = (report.tracks, report.crossings, report.faults.len());
        writeln!(text, "{navigator}: {tracks} tracks, {crossings} crossings, {faults} faults")?;
        report.faults.iter().take(MAX_FAULTS).try_for_each(|fault| writeln!(text, "  {fault}"))?;
        if faults > MAX_FAULTS {
            writeln!(text, "  and {} more", faults - MAX_FAULTS)?;
        }
    }
    crate::cli::print(&text)?;
    ensure!(reports.iter().all(|(_, report)| report.faults.is_empty()), "the detector has faults");
    Ok(())
}

/// Simulates and reconstructs this many `particles`. Returns a text that says which are lost, or
/// why none can be found.
fn reconstruction(apparatus: &Apparatus, config: &Config, particles: usize) -> Result<String> {
    let input = if apparatus.detector.has_cells() { Input::Cells } else { Input::Measurements };
    let builder =
        ReconstructorBuilder::from_apparatus(apparatus).config(config.clone()).input(input);
    let finder = match builder.backend(Backend::Cpu).build() {
        Ok(reconstructor) => reconstructor.track_layout().finder,
        Err(error @ crate::Error::Apparatus(_)) => {
            return Ok(format!("In this field, {error}.\n"));
        }
        Err(crate::Error::Field(cause)) => {
            return Ok(format!("No track can be seeded: {cause}.\n{ADVICE}\n"));
        }
        Err(error) => return Err(error.into()),
    };
    if finder != Finder::Collisions {
        let name = format!("{finder:?}").to_lowercase();
        return Ok(format!(
            "Its tracks are found by the finder \"{name}\". `simulate` and `validate` measure how well.\n"
        ));
    }
    let trial = Trial::new(apparatus, config);
    let muons = trial.run(particles)?;
    let (max_eta, [low, high]) = (trial.max_eta(), trial.pt());
    let mut text = format!(
        "{particles} muons from the beam spot, with pT from {low} to {high} GeV and |η| < {max_eta}\n"
    );
    if !apparatus.detector.has_cells() {
        let microns = 1e3 * SMEARING;
        writeln!(
            text,
            "The detector gives no pitches, so their hits are smeared by {microns} µm."
        )?;
    }
    write!(text, "{}", LossMap { muons: &muons, max_eta })?;
    if muons.iter().all(|muon| !muon.has_seed) {
        let cause = "seeds need three layers of pixels or stereo pairs around a beam line";
        write!(text, "\nNo seed was made: {cause}.\n{ADVICE}\n")?;
    }
    Ok(text)
}
