//! `traccc detector check`: scans a detector's geometry for faults, and then tries to reconstruct
//! particles in it.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use detray::builder::{Geometry, Module};
use detray::check::Check;
use detray::geometry::{Cylindrical, Frame, General};
use traccc::io::{self, Apparatus};
use traccc::{Config, Preset};

use super::loss_map::LossMap;
use super::trial::{Cause, SMEARING, Trial};
use crate::flags::{ApparatusArgs, preset_parser};

/// The maximum number of faults that are printed for each navigator.
const MAX_FAULTS: usize = 50;
/// The planes of a telescope count as parallel if the cosine of their angle is above this.
const PARALLEL_COSINE: f64 = 0.9;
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
        crate::print(&format!("\n{apparatus}\n{outcome}"))?;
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
    crate::print(&text)?;
    ensure!(reports.iter().all(|(_, report)| report.faults.is_empty()), "the detector has faults");
    Ok(())
}

/// Returns whether the modules are flat and parallel, and are not arranged in discs around the z axis.
fn is_telescope(geometry: &Geometry) -> bool {
    let Some(first) = geometry.modules().first() else { return false };
    let is_parallel = |module: &Module| {
        module.surface().mask.frame() == Frame::Plane
            && module.transform().w.dot(first.transform().w).abs() > PARALLEL_COSINE
    };
    geometry.modules().iter().all(is_parallel)
        && geometry.layers().iter().all(|layer| layer.is_barrel || layer.modules.len() == 1)
}

/// Simulates and reconstructs this many `particles`. Returns a text that says which are lost, or
/// why none can be found.
fn reconstruction(apparatus: &Apparatus, config: &Config, particles: usize) -> Result<String> {
    let cannot_seed = |cause: &str| Ok(format!("No track can be seeded: {cause}.\n{ADVICE}\n"));
    let geometry = apparatus.detector.geometry();
    if geometry.modules().iter().all(|module| module.surface().mask.frame() == Frame::Line) {
        return cannot_seed("wires give no spacepoints");
    }
    let trial = Trial::new(apparatus, config);
    let muons = match trial.run(particles) {
        Ok(muons) => muons,
        Err(error) => match error.downcast()? {
            traccc::Error::Field(cause) => return cannot_seed(cause),
            error => return Err(error.into()),
        },
    };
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
    let found = muons.iter().filter(|muon| muon.loss.is_none()).count();
    let crossing = muons.iter().filter(|muon| muon.loss != Some(Cause::FewLayers)).count();
    if is_telescope(geometry) && 2 * found <= crossing {
        let cause = "seeding needs layers around a beam line along z";
        write!(text, "\nThe detector is a telescope, and cannot be seeded: {cause}.\n{ADVICE}\n")?;
    } else if muons.iter().all(|muon| !muon.has_seed) {
        let cause = "seeds need three layers of pixels or stereo pairs around a beam line";
        write!(text, "\nNo seed was made: {cause}.\n{ADVICE}\n")?;
    }
    Ok(text)
}
