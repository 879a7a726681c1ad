//! The simulated events that a command works on, and the particles in them that count.

use std::path::{Path, PathBuf};

use anyhow::Result;
use traccc_validation::{Cuts, Events};

#[derive(clap::Args)]
pub struct Targets {
    /// A folder of events that ACTS simulated, with their truth
    events: PathBuf,
    /// Take at most this many events
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_events: Option<u64>,
    /// Leave out this many events at the start
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
    /// Lower limits of pT. Each gets its own efficiencies; all else uses the lowest
    #[arg(long, help_heading = "Targets", value_name = "GEV", num_args = 1.., value_parser = limit)]
    #[arg(default_values_t = Cuts::default().pt)]
    pt: Vec<f64>,
    /// The upper limit of |eta|
    #[arg(long, help_heading = "Targets", value_parser = limit, default_value_t = Cuts::default().eta)]
    eta: f64,
    /// The fewest measurements
    #[arg(long, help_heading = "Targets", value_name = "N")]
    #[arg(default_value_t = Cuts::default().min_measurements)]
    min_measurements: usize,
    /// Take decay products born within this radius, in place of primaries
    #[arg(long, help_heading = "Targets", value_name = "MM", value_parser = limit)]
    secondaries: Option<f64>,
    /// The upper limit of a decay product's |d0|
    #[arg(long, help_heading = "Targets", value_name = "MM", value_parser = limit)]
    #[arg(requires = "secondaries")]
    max_d0: Option<f64>,
    /// The field at the beam spot, for the true track parameters [default: that of the results' run.json, else of the events' simulation.json, else 2]
    #[arg(long, help_heading = "Targets", value_name = "TESLA", value_parser = field)]
    #[arg(allow_negative_numbers = true)]
    bz: Option<f64>,
}

pub fn limit(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&x| x >= 0.0).ok_or("not a number of 0 or more")
}

fn field(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|x: &f64| x.is_normal()).ok_or("not a finite number other than 0")
}

impl Targets {
    /// The folder of the events.
    pub fn path(&self) -> &Path {
        &self.events
    }

    pub fn events(&self) -> Result<Events> {
        Ok(Events::open(&self.events)?
            .skip(self.skip)?
            .take(self.max_events.map_or(usize::MAX, |n| n as usize)))
    }

    pub fn cuts(&self) -> Cuts {
        let mut cuts = Cuts::default();
        cuts.pt.clone_from(&self.pt);
        cuts.eta = self.eta;
        cuts.min_measurements = self.min_measurements;
        cuts.secondaries = self.secondaries;
        cuts.max_d0 = self.max_d0;
        cuts.bz = self.bz;
        cuts
    }
}
