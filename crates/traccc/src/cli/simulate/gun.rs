//! The flags of the particle gun.

use anyhow::{Context, Result};
use serde::Serialize;
use traccc_sim::{Gun, Species};

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Particle gun (a RANGE is MIN:MAX, or one value)")]
pub struct GunArgs {
    /// Number of particles from each vertex
    #[arg(long, value_name = "N", default_value_t = 100)]
    particles: u32,
    /// Number of vertices in each event
    #[arg(long, value_name = "N", default_value_t = 1)]
    vertices: u32,
    /// PDG codes of the particle species; each is drawn with equal probability
    #[arg(
        long,
        value_name = "CODE,…",
        default_value = "13,-13",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    pdg: Vec<i32>,
    /// Transverse momentum of the particles, in GeV
    #[arg(long, value_name = "RANGE", default_value = "1:10", value_parser = range)]
    pt: [f64; 2],
    /// Total momentum of the particles in GeV, instead of --pt
    #[arg(long, value_name = "RANGE", value_parser = range, conflicts_with = "pt")]
    p: Option<[f64; 2]>,
    /// Pseudorapidity of the particles
    #[arg(long, value_name = "RANGE", default_value = "-2.5:2.5", value_parser = range, allow_hyphen_values = true)]
    eta: [f64; 2],
    /// Polar angle of the particles in rad, instead of --eta
    #[arg(long, value_name = "RANGE", value_parser = range, conflicts_with = "eta")]
    theta: Option<[f64; 2]>,
    /// Azimuthal angle of the particles in rad [default: the full circle]
    #[arg(long, value_name = "RANGE", value_parser = range, allow_hyphen_values = true)]
    phi: Option<[f64; 2]>,
}

/// Splits `text` into numbers at each `separator`. The result is empty if any part is not a number.
pub fn numbers(text: &str, separator: char) -> Vec<f64> {
    let numbers = text.split(separator).map(|part| part.trim().parse().ok());
    numbers.collect::<Option<_>>().unwrap_or_default()
}

pub fn range(text: &str) -> Result<[f64; 2], &'static str> {
    match numbers(text, ':')[..] {
        [value] => Ok([value; 2]),
        [min, max] if min <= max => Ok([min, max]),
        _ => Err("give one number, or MIN:MAX in rising order"),
    }
}

impl GunArgs {
    pub fn gun(&self) -> Result<Gun> {
        let species = self.pdg.iter().map(|&pdg| {
            Species::from_pdg(pdg).with_context(|| {
                format!(
                    "--pdg {pdg}: its mass is not known; a particle CSV with `m` and `q` can hold any species"
                )
            })
        });
        let gun = Gun::default().particles(self.particles).vertices(self.vertices);
        let mut gun = gun.species(species.collect::<Result<Vec<_>>>()?);
        // The setter that is called later wins, so --p overrides --pt, and --theta overrides --eta.
        let ranges = [Some(self.pt), self.p, Some(self.eta), self.theta, self.phi];
        for (range, set) in
            ranges.into_iter().zip([Gun::pt, Gun::p, Gun::eta, Gun::theta, Gun::phi])
        {
            if let Some([min, max]) = range {
                gun = set(gun, min..=max);
            }
        }
        Ok(gun)
    }
}
