//! The flags of the particle gun.

use anyhow::{Context, Result};
use serde::Serialize;
use traccc_sim::{Gun, Species};

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Gun (a RANGE is MIN:MAX, or one value)")]
pub struct GunArgs {
    /// Particles from each vertex
    #[arg(long, value_name = "N", default_value_t = 100)]
    particles: u32,
    /// Vertices in each event
    #[arg(long, value_name = "N", default_value_t = 1)]
    vertices: u32,
    /// PDG codes; each particle is one of them, with equal chances
    #[arg(
        long,
        value_name = "CODE,…",
        default_value = "13,-13",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    pdg: Vec<i32>,
    /// Transverse momentum in GeV
    #[arg(long, value_name = "RANGE", default_value = "1:10", value_parser = range)]
    pt: [f64; 2],
    /// Momentum in GeV, in place of --pt
    #[arg(long, value_name = "RANGE", value_parser = range, conflicts_with = "pt")]
    p: Option<[f64; 2]>,
    /// Pseudorapidity
    #[arg(long, value_name = "RANGE", default_value = "-2.5:2.5", value_parser = range, allow_hyphen_values = true)]
    eta: [f64; 2],
    /// Angle to the z axis in rad, in place of --eta
    #[arg(long, value_name = "RANGE", value_parser = range, conflicts_with = "eta")]
    theta: Option<[f64; 2]>,
    /// Azimuth in rad [default: all round]
    #[arg(long, value_name = "RANGE", value_parser = range, allow_hyphen_values = true)]
    phi: Option<[f64; 2]>,
}

pub fn numbers(text: &str, separator: char) -> Vec<f64> {
    let numbers = text.split(separator).map(|part| part.trim().parse().ok());
    numbers.collect::<Option<_>>().unwrap_or_default()
}

fn range(text: &str) -> Result<[f64; 2], &'static str> {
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
                    "--pdg {pdg}: its mass is not known; a particle CSV with `m` and `q` takes any"
                )
            })
        });
        let gun = Gun::default().particles(self.particles).vertices(self.vertices);
        let mut gun = gun.species(species.collect::<Result<Vec<_>>>()?);
        // The later of two that exclude each other counts.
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
