//! Time in seeding and finding, and the times of tracks. `docs/timing.md` describes the methods.
//!
//! A time is the length c·t, in mm. A particle of mass m and momentum p takes the time s/β for a path s, with
//! 1/β = √(1 + m²/p²).

#[cfg(feature = "std")]
pub(crate) mod host;
mod seeds;
mod slowing;
mod tracks;

use algebra::Scalar;
pub(crate) use seeds::SeedTime;
pub use seeds::TimeSeeds;
use traccc_model::records::Time;
pub use tracks::FitTimes;

/// Returns 1/β for this ratio of the mass to the momentum.
#[inline(always)]
fn inverse_beta<S: Scalar>(mass_over_p: S) -> S {
    mass_over_p.mul_add(mass_over_p, S::ONE).sqrt()
}

/// The times at which a particle of unknown mass may pass a point.
#[derive(Clone, Copy)]
pub(crate) struct TimeWindow<S: Scalar> {
    /// The middle of the range, with the error of the time that it is derived from.
    middle: Time<S>,
    half_width: S,
}

impl<S: Scalar> TimeWindow<S> {
    /// Creates the window at `path` mm after a point that the particle has passed at the time `start`. Its speed is
    /// between that of light and that for `max_mass_over_p`.
    #[inline(always)]
    pub fn new(start: Time<S>, path: S, max_mass_over_p: S) -> Self {
        let half_delay = S::HALF * path * (inverse_beta(max_mass_over_p) - S::ONE);
        Self {
            middle: Time { value: start.value + path + half_delay, ..start },
            half_width: half_delay.abs(),
        }
    }

    /// Returns the χ² of the distance of `time` from the window. It is 0 if either is not measured.
    #[inline(always)]
    pub fn chi2(&self, time: &Time<S>) -> S {
        let distance = S::ZERO.greater((time.value - self.middle.value).abs() - self.half_width);
        distance.squared() / (time.variance + self.middle.variance)
    }
}
