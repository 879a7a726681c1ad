//! The particle gun.

use std::f64::consts::{PI, TAU};
use std::ops::RangeInclusive;

use crate::error::require;
use crate::random::Random;
use crate::{Barcode, Error, Particle, Species};

/// Maximum number of particles that the gun generates in one event.
const MAX_PARTICLES: u64 = 10_000_000;
/// Tolerance on the limits of angles, in rad, so that a rounded π such as 3.142 is accepted.
const ANGLE_TOLERANCE: f64 = 1e-3;
/// The mean pT of the pions of [`Gun::minimum_bias`], in GeV.
const MINIMUM_BIAS_MEAN_PT: f64 = 0.55;

/// The distribution of the momentum's magnitude. Ranges are in GeV.
#[derive(Clone, Debug)]
enum Momentum {
    Transverse(RangeInclusive<f64>),
    Total(RangeInclusive<f64>),
    /// The minimum-bias spectrum dN/dpT ∝ pT exp(−2 pT/⟨pT⟩), with ⟨pT⟩ = [`MINIMUM_BIAS_MEAN_PT`].
    MinimumBias,
}

/// The variable in which the polar direction is uniform, and its range.
#[derive(Clone, Debug)]
enum Polar {
    Eta(RangeInclusive<f64>),
    Theta(RangeInclusive<f64>),
}

/// A particle gun, which draws each variable uniformly from its range. A range may be a single
/// value.
///
/// The default is one vertex of 100 muons of either charge, with pT from 1 to 10 GeV and |η| < 2.5.
///
/// ```
/// use traccc_sim::{Gun, Species};
///
/// // A test beam along x: 50 positive pions of 120 GeV, each from a vertex of its own.
/// let pion = Species::from_pdg(211).unwrap();
/// let beam = Gun::default().vertices(50).particles(1).species([pion]);
/// let beam = beam.p(120.0..=120.0).eta(0.0..=0.0).phi(0.0..=0.0);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Gun {
    pub(super) vertices: u32,
    particles: u32,
    species: Vec<Species>,
    momentum: Momentum,
    polar: Polar,
    phi: RangeInclusive<f64>,
}

/// Returns the species with this PDG code, and its antiparticle.
fn both_charges(pdg: i32) -> Vec<Species> {
    [pdg, -pdg].into_iter().filter_map(Species::from_pdg).collect()
}

impl Default for Gun {
    fn default() -> Self {
        Self {
            vertices: 1,
            particles: 100,
            species: both_charges(13),
            momentum: Momentum::Transverse(1.0..=10.0),
            polar: Polar::Eta(-2.5..=2.5),
            phi: -PI..=PI,
        }
    }
}

impl Gun {
    /// Returns a gun that approximates the occupancy of an inelastic collision at the LHC: 50
    /// charged pions within |η| < 4, with a mean pT of 0.55 GeV. There are no jets and no decays.
    pub fn minimum_bias() -> Self {
        let pions = Self::default().particles(50).species(both_charges(211));
        Self { momentum: Momentum::MinimumBias, ..pions.eta(-4.0..=4.0) }
    }

    /// Sets the number of vertices in each event. Default 1. A gun that is used for pile-up ignores
    /// this, and makes one vertex for each collision.
    pub fn vertices(self, vertices: u32) -> Self {
        Self { vertices, ..self }
    }

    /// Sets the number of particles from each vertex. Default 100.
    pub fn particles(self, particles: u32) -> Self {
        Self { particles, ..self }
    }

    /// Sets the species to draw from, each with equal probability. Repeat one to give it more
    /// weight. Default: μ⁺ and μ⁻.
    pub fn species(self, species: impl IntoIterator<Item = Species>) -> Self {
        Self { species: species.into_iter().collect(), ..self }
    }

    /// Sets the range of transverse momentum in GeV, replacing [`p`](Self::p). Default: 1 to 10.
    pub fn pt(self, range: RangeInclusive<f64>) -> Self {
        Self { momentum: Momentum::Transverse(range), ..self }
    }

    /// Sets the range of total momentum in GeV, replacing [`pt`](Self::pt).
    pub fn p(self, range: RangeInclusive<f64>) -> Self {
        Self { momentum: Momentum::Total(range), ..self }
    }

    /// Sets the range of pseudorapidity, replacing [`theta`](Self::theta). Default: −2.5 to 2.5.
    pub fn eta(self, range: RangeInclusive<f64>) -> Self {
        Self { polar: Polar::Eta(range), ..self }
    }

    /// Sets the range of polar angle in rad, replacing [`eta`](Self::eta).
    pub fn theta(self, range: RangeInclusive<f64>) -> Self {
        Self { polar: Polar::Theta(range), ..self }
    }

    /// Sets the range of azimuth in rad. Default: −π to π.
    pub fn phi(self, range: RangeInclusive<f64>) -> Self {
        Self { phi: range, ..self }
    }

    /// Fails if a setting is out of range.
    pub(super) fn check(&self) -> Result<(), Error> {
        let within = |range: &RangeInclusive<f64>, low, high| {
            low <= *range.start() && !range.is_empty() && *range.end() <= high
        };
        let count = u64::from(self.vertices.max(1)) * u64::from(self.particles.max(1));
        require(count <= MAX_PARTICLES, "the gun's particles in an event", "at most 10 million")?;
        let is_valid =
            !self.species.is_empty() && self.species.iter().all(|s| s.invalid_reason().is_none());
        require(is_valid, "the gun's species", "one or more, each with a real mass and charge")?;
        if let Momentum::Transverse(range) | Momentum::Total(range) = &self.momentum {
            let allowed = "an ascending range between 1e-6 and 1e6 GeV";
            require(within(range, 1e-6, 1e6), "the gun's momentum", allowed)?;
        }
        match &self.polar {
            Polar::Eta(range) => {
                require(
                    within(range, -20.0, 20.0),
                    "the gun's eta",
                    "an ascending range within ±20",
                )?;
            }
            Polar::Theta(range) => {
                let allowed = "an ascending range between 0 and π rad";
                require(within(range, 0.0, PI + ANGLE_TOLERANCE), "the gun's theta", allowed)?;
                let is_total = matches!(self.momentum, Momentum::Total(_));
                let allowed = "given as p, not pT, if theta reaches the z axis";
                require(is_total || within(range, 1e-5, PI - 1e-5), "the gun's momentum", allowed)?;
            }
        }
        let limit = TAU + ANGLE_TOLERANCE;
        require(
            within(&self.phi, -limit, limit),
            "the gun's phi",
            "an ascending range within ±2π rad",
        )
    }

    /// Generates the particles of one vertex, at the origin.
    pub(super) fn generate(&self, random: &mut Random) -> Vec<Particle> {
        let particles = (1..=self.particles).map(|number| {
            let species = self.species[random.below(self.species.len())];
            let (sin_phi, cos_phi) = random.uniform(&self.phi).sin_cos();
            let (sin_theta, cos_theta) = match &self.polar {
                Polar::Theta(range) => random.uniform(range).sin_cos(),
                Polar::Eta(range) => {
                    let eta = random.uniform(range);
                    (eta.cosh().recip(), eta.tanh())
                }
            };
            let p = match &self.momentum {
                Momentum::Total(range) => random.uniform(range),
                Momentum::Transverse(range) => random.uniform(range) / sin_theta,
                Momentum::MinimumBias => {
                    // The sum of two exponential variates has the minimum-bias spectrum.
                    let pt = random.exponential(0.5 * MINIMUM_BIAS_MEAN_PT)
                        + random.exponential(0.5 * MINIMUM_BIAS_MEAN_PT);
                    pt / sin_theta
                }
            };
            let momentum = [sin_theta * cos_phi, sin_theta * sin_phi, cos_theta].map(|x| p * x);
            Particle::new(Barcode::primary(1, number), species, [0.0; 3], momentum)
        });
        particles.collect()
    }
}
