//! Regions of interest.

use std::f64::consts::TAU;

use crate::Error;

/// The greatest |η| of a region. A wider range means the same.
const MAX_ETA: f64 = 10.0;
/// The greatest |z| of a region, in mm. A wider range means the same.
const MAX_Z: f64 = 1e6;

/// The directions and origins of the tracks that are wanted of an event, as a trigger gives them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RegionOfInterest {
    eta: [f64; 2],
    phi: [f64; 2],
    z: [f64; 2],
}

impl RegionOfInterest {
    /// Creates the region with these ranges of the pseudorapidity, of the azimuth in rad, and of z at the beam line
    /// in mm. Each is its least and its greatest value. A range of `phi` may pass ±π, as 3.0 to 3.4 does.
    ///
    /// # Errors
    ///
    /// [`Error::Input`], if a range is empty, or `phi` is beyond ±2π.
    pub fn new(eta: [f64; 2], phi: [f64; 2], z: [f64; 2]) -> Result<Self, Error> {
        let within = |range: [f64; 2], limit: f64| range.map(|value| value.clamp(-limit, limit));
        let (eta, z, rises) =
            (within(eta, MAX_ETA), within(z, MAX_Z), |[low, high]: [f64; 2]| low < high);
        Err(Error::Input(if !rises(eta) {
            "the region is empty: its greatest η must be above its least"
        } else if !rises(phi) {
            "the region is empty: its greatest φ must be above its least. Across ±π, write 3.0 to 3.4, say"
        } else if phi.iter().any(|phi| phi.abs() > TAU + 0.01) {
            "a region's φ is in rad, from −2π to 2π"
        } else if !rises(z) {
            "the region is empty: its greatest z must be above its least"
        } else {
            return Ok(Self { eta, phi, z });
        }))
    }

    /// Returns the least and the greatest pseudorapidity.
    pub fn eta(&self) -> [f64; 2] {
        self.eta
    }

    /// Returns the least and the greatest azimuth, in rad.
    pub fn phi(&self) -> [f64; 2] {
        self.phi
    }

    /// Returns the least and the greatest z at the beam line, in mm.
    pub fn z(&self) -> [f64; 2] {
        self.z
    }
}
