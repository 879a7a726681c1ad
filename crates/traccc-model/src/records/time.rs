//! The times of measurements, tracks and vertices. Each is the length c·t, in mm.

use algebra::{Real, Scalar};

/// A time with its error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Time<S: Scalar> {
    /// The time, as c·t in mm.
    pub value: S,
    /// The variance, in mm². It is infinite if nothing has measured the time.
    pub variance: S,
}

algebra::pod!(Time<S: Scalar> { value, variance });
algebra::wide!(Time<S: Scalar> { value, variance });

impl<S: Real> Time<S> {
    /// The time of anything that has none.
    pub const UNMEASURED: Self = Self { value: S::ZERO, variance: S::INFINITY };

    /// Returns whether the time is measured.
    #[inline(always)]
    pub fn is_measured(&self) -> bool {
        self.variance < S::INFINITY
    }

    /// Returns the χ² of the difference from `other`, which is 0 unless both are measured.
    #[inline(always)]
    pub fn chi2(&self, other: &Self) -> S {
        (self.value - other.value).squared() / (self.variance + other.variance)
    }
}

/// The number of masses that a track's time is fitted for: the configured one, the kaon's and the proton's.
pub const MASS_HYPOTHESES: usize = 3;

/// The time of a track at the beam line.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct TrackTime<S: Real> {
    /// The time for each of the [`MASS_HYPOTHESES`].
    pub times: [Time<S>; MASS_HYPOTHESES],
    /// The probability of each hypothesis, from how the time grows along the track.
    pub probabilities: [S; MASS_HYPOTHESES],
}

algebra::pod!(TrackTime<S: Real> { times, probabilities });

/// The time of a primary vertex.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct VertexTime<S: Real> {
    /// The time of the collision.
    pub time: Time<S>,
}

algebra::pod!(VertexTime<S: Real> { time });
