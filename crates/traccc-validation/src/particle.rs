//! A simulated particle, and its true track parameters.

use std::f64::consts::{PI, TAU};

use detray::units::TESLA;

/// Number of perigee parameters.
pub const PARAMETER_COUNT: usize = 5;
/// Index of the transverse impact parameter in [`PerigeeValues`].
pub const D0: usize = 0;
/// Index of the azimuth in [`PerigeeValues`].
pub const PHI: usize = 2;
/// Index of q/p in [`PerigeeValues`].
pub const QOP: usize = 4;

/// One value for each perigee parameter, in the order d0, z0, φ, θ, q/p.
pub type PerigeeValues = [f64; PARAMETER_COUNT];

/// ACTS's particle identifier: primary vertex, secondary vertex, particle, generation and
/// sub-particle.
pub type Barcode = [u64; 5];

/// The variables in which figures are binned: pT in GeV, η, and φ in rad.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kinematics {
    pub pt: f64,
    pub eta: f64,
    pub phi: f64,
}

impl Kinematics {
    /// Computes the kinematics from perigee parameters, assuming unit charge.
    pub fn from_perigee([_, _, phi, theta, qop]: PerigeeValues) -> Self {
        Self { pt: (theta.sin() / qop).abs(), eta: theta.tan().recip().asinh(), phi: wrapped(phi) }
    }

    pub fn from_momentum([px, py, pz]: [f64; 3]) -> Self {
        let pt = px.hypot(py);
        Self { pt, eta: (pz / pt).asinh(), phi: wrapped(py.atan2(px)) }
    }

    /// Returns whether the pT is above `limit`, in GeV. A limit of 0 passes a particle along the z axis too.
    pub fn is_above(self, limit: f64) -> bool {
        self.pt > limit || limit == 0.0
    }

    /// Returns ΔR = √(Δη² + Δφ²) between two directions.
    pub fn distance(self, other: Self) -> f64 {
        (self.eta - other.eta).hypot(wrapped(self.phi - other.phi))
    }
}

/// A measurement to which a particle contributed.
#[derive(Clone, Copy, Debug)]
pub struct ParticleHit {
    /// Index of the measurement in the event.
    pub measurement: usize,
    /// True global position of the particle's hit, in mm.
    pub position: [f64; 3],
}

/// A simulated particle, with its production vertex in mm, its momentum there in GeV, and its
/// charge in e.
#[derive(Clone, Debug)]
pub struct Particle {
    pub barcode: Barcode,
    /// The PDG code, or 0 if the file has none.
    pub pdg: i32,
    /// Whether the PDG code is 0 in a file that has other codes too. A row with that code is the
    /// generator's bookkeeping and not a real particle, so it is never a target.
    pub is_pseudo: bool,
    pub vertex: [f64; 3],
    /// The production time as c·t in mm, if the file gives it.
    pub time: Option<f64>,
    pub momentum: [f64; 3],
    pub charge: f64,
    /// The particle's measurements in order along its trajectory, without repeats.
    pub hits: Vec<ParticleHit>,
}

/// Wraps an angle into [−π, π).
pub fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

impl Particle {
    /// Returns the number of the primary vertex that the particle descends from.
    pub fn collision(&self) -> u64 {
        let [primary_vertex, ..] = self.barcode;
        primary_vertex
    }

    /// Returns whether the generator made the particle, and not the simulation of the detector.
    pub fn is_from_generator(&self) -> bool {
        let [_, _, _, generation, _] = self.barcode;
        generation == 0
    }

    /// Returns whether the particle comes directly from a collision.
    pub fn is_primary(&self) -> bool {
        let [_, secondary_vertex, ..] = self.barcode;
        secondary_vertex == 0 && self.is_from_generator()
    }

    /// Returns the kinematics at the production vertex.
    pub fn kinematics(&self) -> Kinematics {
        Kinematics::from_momentum(self.momentum)
    }

    /// Returns the true d0, z0, φ, θ and q/p at the closest approach to the z axis, for a helix in
    /// a uniform field of `bz` tesla.
    ///
    /// Let n(φ) = (−sin φ, cos φ), and let the radius R be positive for an anticlockwise turn. The
    /// centre of the circle is both vertex + R n(φ at the vertex) and (d0 + R) n(φ), which fixes d0
    /// and φ.
    pub fn perigee(&self, bz: f64) -> PerigeeValues {
        let ([x, y, z], [px, py, pz]) = (self.vertex, self.momentum);
        let pt = px.hypot(py);
        let radius = -pt / (self.charge * bz * TESLA);
        let (theta, qop) = (pt.atan2(pz), self.charge / pt.hypot(pz));
        if radius.is_infinite() {
            let (ahead, d0) = ((x * px + y * py) / pt, (y * px - x * py) / pt);
            return [d0, z - ahead * pz / pt, py.atan2(px), theta, qop];
        }
        // The position of the circle's centre in units of R, as components along the transverse
        // momentum and to its left. `turn` is the change of φ from the vertex to the perigee.
        let along = (x * px + y * py) / (pt * radius);
        let left = (y * px - x * py) / (pt * radius) + 1.0;
        let turn = (-along).atan2(left);
        [
            radius * (along.hypot(left) - 1.0),
            z + radius * turn * pz / pt,
            wrapped(py.atan2(px) + turn),
            theta,
            qop,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quarter_turn_leads_back_to_the_perigee() {
        // From (0, 3, 5) along +x, clockwise on a circle of 1 m, rising at 45°.
        let pt = 2.0 * TESLA * 1000.0;
        let particle = Particle {
            barcode: [1, 1, 1, 0, 0],
            pdg: 211,
            is_pseudo: false,
            vertex: [1000.0, -997.0, 5.0 + 500.0 * PI],
            time: None,
            momentum: [0.0, -pt, pt],
            charge: 1.0,
            hits: Vec::new(),
        };
        let expected = [3.0, 5.0, 0.0, PI / 4.0, 1.0 / pt.hypot(pt)];
        for (found, expected) in particle.perigee(2.0).into_iter().zip(expected) {
            assert!((found - expected).abs() < 1e-9, "{found} for {expected}");
        }
        // Without a field, the particle has come straight down the line x = 1000.
        assert_eq!(
            particle.perigee(0.0)[..=PHI].iter().map(|x| x.round()).collect::<Vec<_>>(),
            [1000.0, 579.0, -2.0]
        );
    }
}
