//! The flags that select simulated events, and the target particles in them: those that a tracker
//! is expected to find.

use std::path::{Path, PathBuf};

use anyhow::Result;
use traccc_validation::{Cuts, Events};

#[derive(clap::Args)]
pub struct TargetParticleArgs {
    /// Folder of simulated events with their truth, in ACTS's CSV format
    events: PathBuf,
    /// Use at most this many events
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_events: Option<u64>,
    /// Skip this many events at the start
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
    /// Minimum pT of a target particle. With several values, each gets its own efficiencies, and
    /// all other figures use the lowest [default: 0.5 1; 0 for results in a row of planes]
    #[arg(long, help_heading = "Targets", value_name = "GEV", num_args = 1.., value_parser = non_negative)]
    pt: Vec<f64>,
    /// Maximum |eta| of a target particle [default: 2.5; none for results in a row of planes]
    #[arg(long, help_heading = "Targets", value_parser = non_negative)]
    eta: Option<f64>,
    /// Minimum number of measurements of a target particle [default: 7; 3 for results in a row of planes]
    #[arg(long, help_heading = "Targets", value_name = "N")]
    min_measurements: Option<usize>,
    /// Use the decay products that are produced within this radius as targets, instead of primary
    /// particles
    #[arg(long, help_heading = "Targets", value_name = "MM", value_parser = non_negative)]
    secondaries: Option<f64>,
    /// Maximum transverse impact parameter |d0| of a target decay product
    #[arg(long, help_heading = "Targets", value_name = "MM", value_parser = non_negative)]
    #[arg(requires = "secondaries")]
    max_d0: Option<f64>,
    /// Magnetic field Bz at the beam spot, used for the true track parameters [default: from the
    /// results' run.json, else from the events' simulation.json, else 2]
    #[arg(long, help_heading = "Targets", value_name = "TESLA", value_parser = field_strength)]
    #[arg(allow_negative_numbers = true)]
    bz: Option<f64>,
}

/// Parses a number that is 0 or more.
pub fn non_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&x| x >= 0.0).ok_or("not a number of 0 or more")
}

fn field_strength(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|x: &f64| x.is_finite()).ok_or("not a finite number")
}

impl TargetParticleArgs {
    /// Returns the folder of the events.
    pub fn path(&self) -> &Path {
        &self.events
    }

    /// Opens the events that `--skip` and `--max-events` select.
    pub fn events(&self) -> Result<Events> {
        Ok(Events::open(&self.events)?
            .skip(self.skip)?
            .take(self.max_events.map_or(usize::MAX, |n| n as usize)))
    }

    /// Returns the cuts that define the target particles: the usual `cuts`, as the flags change them.
    pub fn cuts(&self, mut cuts: Cuts) -> Cuts {
        if !self.pt.is_empty() {
            cuts.pt.clone_from(&self.pt);
        }
        cuts.eta = self.eta.unwrap_or(cuts.eta);
        cuts.min_measurements = self.min_measurements.unwrap_or(cuts.min_measurements);
        cuts.secondaries = self.secondaries;
        cuts.max_d0 = self.max_d0;
        cuts.bz = self.bz;
        cuts
    }
}
