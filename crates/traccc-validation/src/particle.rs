//! A simulated particle, and its true track parameters.

use std::f64::consts::{PI, TAU};

use detray::units::TESLA;

/// What figures are binned in.
#[derive(Clone, Copy, Debug)]
pub struct Kinematics {
    pub pt: f64,
    pub eta: f64,
    pub phi: f64,
}

impl Kinematics {
    /// Of a track of unit charge.
    pub fn of_perigee([_, _, phi, theta, qop]: [f64; 5]) -> Self {
        Self { pt: (theta.sin() / qop).abs(), eta: theta.tan().recip().asinh(), phi: wrapped(phi) }
    }
}

/// A measurement that a particle had a part in.
#[derive(Clone, Copy, Debug)]
pub struct ParticleHit {
    /// A row of the event's measurements.
    pub measurement: usize,
    /// Where the particle truly was.
    pub position: [f64; 3],
}

#[derive(Clone, Debug)]
pub struct Particle {
    pub is_primary: bool,
    /// Its PDG code is 0 among others that are not: a generator's bookkeeping, and no target.
    pub is_pseudo: bool,
    /// The number of the primary vertex that it descends from.
    pub collision: u64,
    pub vertex: [f64; 3],
    pub momentum: [f64; 3],
    pub charge: f64,
    /// In the order of its path, each measurement once.
    pub hits: Vec<ParticleHit>,
}

/// The same angle in [−π, π).
pub fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

impl Particle {
    /// At its vertex.
    pub fn kinematics(&self) -> Kinematics {
        let [px, py, pz] = self.momentum;
        let pt = px.hypot(py);
        Kinematics { pt, eta: (pz / pt).asinh(), phi: wrapped(py.atan2(px)) }
    }

    /// d0, z0, φ, θ and q/p where its helix in `bz` tesla is closest to the z axis.
    ///
    /// With n(φ) = (−sin φ, cos φ) and the radius R signed as the turn is, the circle's centre is
    /// both vertex + R n(φ at the vertex) and (d0 + R) n(φ).
    pub fn perigee(&self, bz: f64) -> [f64; 5] {
        let ([x, y, z], [px, py, pz]) = (self.vertex, self.momentum);
        let pt = px.hypot(py);
        let radius = -pt / (self.charge * bz * TESLA);
        let (theta, qop) = (pt.atan2(pz), self.charge / pt.hypot(pz));
        if radius.is_infinite() {
            let (ahead, d0) = ((x * px + y * py) / pt, (y * px - x * py) / pt);
            return [d0, z - ahead * pz / pt, py.atan2(px), theta, qop];
        }
        // The centre in units of R, along the momentum and to its left.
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
            is_primary: false,
            is_pseudo: false,
            collision: 1,
            vertex: [1000.0, -997.0, 5.0 + 500.0 * PI],
            momentum: [0.0, -pt, pt],
            charge: 1.0,
            hits: Vec::new(),
        };
        let expected = [3.0, 5.0, 0.0, PI / 4.0, 1.0 / pt.hypot(pt)];
        for (found, expected) in particle.perigee(2.0).into_iter().zip(expected) {
            assert!((found - expected).abs() < 1e-9, "{found} for {expected}");
        }
        // With no field it has come straight down the line x = 1000.
        assert_eq!(
            particle.perigee(0.0)[..3].iter().map(|x| x.round()).collect::<Vec<_>>(),
            [1000.0, 579.0, -2.0]
        );
    }
}
