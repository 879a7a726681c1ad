//! Cosmic muons, which come down through the detector along −y.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use algebra::{Scalar, Vector3};
use detray::builder::Geometry;

use crate::error::require;
use crate::random::Random;
use crate::{Barcode, Error, Particle, Species};

/// The spectrum is dN/dp ∝ (p + `SPECTRUM_OFFSET`)^−`SPECTRUM_INDEX`, with p in GeV. That follows the muons at
/// sea level roughly: flat below 1 GeV, and as steep as the primaries from 10 GeV on.
const SPECTRUM_OFFSET: f64 = 3.0;
const SPECTRUM_INDEX: f64 = 2.7;
/// The share of positive muons, from the measured charge ratio of 1.27.
const POSITIVE_SHARE: f64 = 0.56;
/// The distance outside the modules at which a muon starts, in mm. It is inside the outermost volume.
const MARGIN: f64 = 10.0;
const MAX_MUONS: u32 = 100_000;

/// A generator of cosmic muons. Their flux falls with the square of the cosine of the zenith angle.
#[derive(Clone, Debug)]
#[must_use]
pub struct CosmicRays {
    muons: u32,
    momentum: RangeInclusive<f64>,
    /// The half widths in x and z of the rectangle at y = 0 that the muons are aimed at, in mm.
    target: [f64; 2],
    /// The radius and the half length of the cylinder on which they start, in mm.
    cylinder: [f64; 2],
}

impl CosmicRays {
    /// Creates a generator of this many `muons` an event, which start just outside the modules of `geometry`.
    pub fn new(geometry: &Geometry, muons: u32) -> Self {
        let extents = geometry.layers().iter().map(|layer| layer.extent);
        let sizes = extents.fold([0.0f64; 2], |[r, z], one| {
            [r.greater(one.r[1]), z.greater(one.z[1]).greater(-one.z[0])]
        });
        Self {
            muons,
            momentum: 1.0..=1000.0,
            target: [0.3 * sizes[0]; 2],
            cylinder: sizes.map(|size| size + MARGIN),
        }
    }

    /// Sets the range of the momentum, in GeV. Default: 1 to 1,000.
    pub fn momentum(self, momentum: RangeInclusive<f64>) -> Self {
        Self { momentum, ..self }
    }

    /// Sets the half widths in x and z of the rectangle at y = 0 that the muons are aimed at, in mm. Default: 0.3
    /// of the detector's radius for both.
    pub fn target(self, half_widths: [f64; 2]) -> Self {
        Self { target: half_widths, ..self }
    }

    /// Fails if a setting is out of range.
    pub(super) fn check(&self) -> Result<(), Error> {
        require(self.muons <= MAX_MUONS, "the cosmic muons in an event", "at most 100,000")?;
        let is_valid = *self.momentum.start() >= 1e-3
            && !self.momentum.is_empty()
            && *self.momentum.end() <= 1e6;
        require(
            is_valid,
            "the cosmic muons' momentum",
            "an ascending range between 0.001 and 1e6 GeV",
        )?;
        let is_inside = (0..2).all(|i| (0.0..self.cylinder[i]).contains(&self.target[i]));
        require(is_inside, "the target of the cosmic muons", "within the detector")
    }

    /// Generates the muons of one event. Each has a primary vertex of its own.
    pub(super) fn generate(&self, random: &mut Random) -> Vec<Particle> {
        let (exponent, [radius, half_length]) = (1.0 - SPECTRUM_INDEX, self.cylinder);
        let [low, high] = [self.momentum.start(), self.momentum.end()]
            .map(|p| (p + SPECTRUM_OFFSET).powf(exponent));
        let muons = (1..=self.muons).filter_map(|number| {
            let p = random.uniform(&(high..=low)).powf(1.0 / exponent) - SPECTRUM_OFFSET;
            // Through a horizontal target, the cosine has the density 4 cos³θ.
            let (cosine, azimuth) =
                (random.uniform(&(1e-6..=1.0)).powf(0.25), random.uniform(&(-PI..=PI)));
            let sine = (1.0 - cosine * cosine).sqrt();
            let up = Vector3::new(sine * azimuth.cos(), cosine, sine * azimuth.sin());
            let [x, z] = self.target.map(|half| random.uniform(&(-half..=half)));
            let (across, ahead) = (up.dot_xy(up), x * up.x);
            let to_barrel =
                ((ahead * ahead + across * (radius * radius - x * x)).sqrt() - ahead) / across;
            let start = up.mul_add(
                to_barrel.lesser((half_length - z * up.z.signum()) / up.z.abs()),
                Vector3::new(x, 0.0, z),
            );
            let species = Species::from_pdg(if random.uniform(&(0.0..=1.0)) < POSITIVE_SHARE {
                -13
            } else {
                13
            })?;
            Some(Particle::new(
                Barcode::primary(number, 1),
                species,
                start.into(),
                (up * -p).into(),
            ))
        });
        muons.collect()
    }
}
