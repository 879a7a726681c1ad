//! The momentum that is assumed for a track which no field bends.

use algebra::{Real, Vector3};

/// The least |q/p| that is assumed for a track from a collision, in e/GeV.
const MIN_QOP: f64 = 0.005;

/// The assumed momentum of a straight track, which sets its multiple scattering.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct AssumedMomentum<S: Real> {
    /// 1/p of a track from a beam or from the sky, in 1/GeV; or the least 1/p of one from a collision.
    inverse_p: S,
    /// 1/pT of a track from a collision, in 1/GeV; or 0.
    inverse_pt: S,
}

impl<S: Real> AssumedMomentum<S> {
    /// Takes the momentum from `config`: a pT if the tracks are `from_collisions`, and otherwise a total one.
    #[cfg(feature = "std")]
    pub fn new(config: &traccc_model::config::Fit, from_collisions: bool) -> Self {
        let [p, pt] = if from_collisions {
            [MIN_QOP, 1.0 / config.assumed_pt]
        } else {
            [1.0 / config.assumed_momentum, 0.0]
        };
        Self { inverse_p: S::of(p), inverse_pt: S::of(pt) }
    }

    /// Returns the q/p, in e/GeV, of a track with this unit `direction` in a frame whose z axis is the beam.
    #[inline(always)]
    pub fn qop(&self, direction: Vector3<S>) -> S {
        (direction.perp() * self.inverse_pt).greater(self.inverse_p)
    }

    /// Returns the variance that a finder gives an assumed `qop`. The fit's least inflation makes the error as
    /// large as the value.
    #[inline(always)]
    pub fn variance(qop: S) -> S {
        (S::of(0.2) * qop).squared()
    }
}
