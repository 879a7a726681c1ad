//! Time in the search for primary vertices.
//!
//! A track's likelihood for a vertex gains a factor: the density of its time if it comes from that vertex, divided by
//! the density for an unrelated collision. The first is a sum over the track's mass hypotheses, so a slow proton is
//! not lost. The factor is 1 if either has no time, so tracks with and without time mix.

use core::ops::Range;

use algebra::Real;
use traccc_model::records::{MASS_HYPOTHESES, Time, TrackTime};

use super::event_slice::EventSlice;
use super::finder::{MAX_SIGMAS, damping, likelihood};

/// The share of tracks whose time has nothing to do with their collision's.
const WRONG_TIMES: f64 = 0.02;
/// The probability below which a mass is left out. Far more tracks than that have a wrong time.
const LEAST_PROBABILITY: f64 = 1e-4;
/// The peak of Student's t with ν = 7, times 2√π. The mean density of a unit Gaussian is 1/(2√π).
const PEAK: f64 = 1.365;
/// Tracks whose times differ by fewer standard deviations than this count as each other's neighbours.
const NEIGHBOUR_SIGMAS: f64 = 2.0;
const SQRT_PI: f64 = 1.772;
/// The χ² of two times up to which they may be those of one collision.
pub(super) const SAME_TIME_CHI2: f64 = 9.0;

/// The times of one event's tracks and vertices.
#[derive(Clone, Copy)]
pub(super) struct Times<'a, S: Real> {
    /// The standard deviation of the collisions' times, in mm.
    pub spread: S,
    /// The time of each track, by its index in the event.
    pub tracks: EventSlice<'a, TrackTime<S>>,
    /// The likeliest time of each track that is compatible with the beam, by rising z.
    pub sorted: EventSlice<'a, Time<S>>,
    /// The time of each current candidate or vertex.
    pub current: EventSlice<'a, Time<S>>,
    /// The times of the candidates or vertices that will replace those.
    pub updated: EventSlice<'a, Time<S>>,
}

/// How the time of a track agrees with that of a vertex.
pub(super) struct Agreement<S: Real> {
    /// The factor on the track's likelihood.
    pub factor: S,
    /// The track's weight in the vertex's time, in 1/mm², and that weight times its difference from that time.
    pub weight: S,
    pub moment: S,
}

impl<S: Real> Times<'_, S> {
    /// Returns the time of `track` for its likeliest mass.
    #[inline(always)]
    pub fn likeliest(&self, track: u32) -> Time<S> {
        let TrackTime { times, probabilities } = self.tracks.get(track);
        let (mut time, mut greatest) = (times[0], probabilities[0]);
        for i in 1..MASS_HYPOTHESES {
            (time, greatest) = if probabilities[i] > greatest {
                (times[i], probabilities[i])
            } else {
                (time, greatest)
            };
        }
        time
    }

    /// Returns the effective number of the `sorted` tracks in the range `near` that may share a collision with `track`,
    /// which is among them. One with no time counts as 1, and one at the same time as the ratio of the densities.
    #[inline(always)]
    pub fn neighbours(&self, track: u32, near: Range<u32>) -> S {
        let own = self.likeliest(track);
        let half_width = S::of(NEIGHBOUR_SIGMAS) * (S::TWO * own.variance).sqrt();
        let ratio = S::of(SQRT_PI) * self.spread / half_width;
        if ratio <= S::ONE {
            return S::of_integer((near.end - near.start).saturating_sub(1));
        }
        let (mut untimed, mut close) = (0u32, 0u32);
        for i in near {
            let other = self.sorted.get(i);
            untimed += u32::from(!other.is_measured());
            close +=
                u32::from(other.is_measured() & ((other.value - own.value).abs() < half_width));
        }
        S::of_integer(close.saturating_sub(1)).mul_add(ratio, S::of_integer(untimed))
    }

    /// Returns the least χ² of the time of `track` against `vertex`, for any mass.
    #[inline(always)]
    pub fn least_chi2(&self, track: u32, vertex: &Time<S>) -> S {
        let times = self.tracks.get(track).times;
        times[0].chi2(vertex).lesser(times[1].chi2(vertex)).lesser(times[2].chi2(vertex))
    }

    /// Returns the factor on the likelihood for a track with the one time `own`, without the share of wrong times.
    #[inline(always)]
    fn density_ratio(&self, own: &Time<S>, other: &Time<S>) -> S {
        let variance = own.variance + other.variance;
        // Times that are coarser than the spread say nothing.
        let peak = S::ONE.greater(S::of(PEAK) * self.spread / variance.sqrt());
        peak * likelihood(damping(own.chi2(other)))
    }

    /// Compares the time of `track` with that of a `vertex`.
    #[inline(always)]
    pub fn compare(&self, track: u32, vertex: &Time<S>) -> Agreement<S> {
        let TrackTime { times, probabilities } = self.tracks.get(track);
        let (mut factor, mut weight, mut moment) = (S::of(WRONG_TIMES), S::ZERO, S::ZERO);
        if !times[0].is_measured() {
            return Agreement { factor: S::ONE, weight, moment };
        }
        for i in 0..MASS_HYPOTHESES {
            if probabilities[i] < S::of(LEAST_PROBABILITY)
                || differ(&times[i], vertex, MAX_SIGMAS * MAX_SIGMAS)
            {
                continue;
            }
            let term =
                S::of(1.0 - WRONG_TIMES) * probabilities[i] * self.density_ratio(&times[i], vertex);
            let own = term * damping(times[i].chi2(vertex)) / times[i].variance;
            (factor, weight, moment) =
                (factor + term, weight + own, own.mul_add(times[i].value - vertex.value, moment));
        }
        Agreement { factor, weight: weight / factor, moment: moment / factor }
    }

    /// Returns what a vertex's own `time` takes from its log odds, as a parameter that could have been anywhere in
    /// the spread.
    #[inline(always)]
    pub fn cost(&self, time: &Time<S>) -> S {
        S::HALF * S::ONE.greater(self.spread.squared() / time.variance).ln()
    }
}

/// Returns whether the χ² of two times exceeds `chi2`, with no division.
#[inline(always)]
pub(super) fn differ<S: Real>(one: &Time<S>, other: &Time<S>, chi2: f64) -> bool {
    (one.value - other.value).squared() > S::of(chi2) * (one.variance + other.variance)
}

/// Returns `likelihood` times the factor for the times of `track` and of the current candidate or vertex `v`.
#[inline(always)]
pub(super) fn in_time<S: Real>(
    times: &Option<Times<'_, S>>,
    likelihood: S,
    track: u32,
    v: u32,
) -> S {
    match times {
        Some(times) if likelihood > S::ZERO => {
            likelihood * times.compare(track, &times.current.get(v)).factor
        }
        _ => likelihood,
    }
}
