//! The kernel that fits the time of each track at the beam line.

use algebra::{Real, Vector3};
use detray::geometry::{DetectorView, General};
use detray::parameters::QOP;
use detray::{Goal, Propagator, Search, Sense};
use traccc_model::records::{MASS_HYPOTHESES, Time, TrackTime};
use vecmem::View;

use super::inverse_beta;
use super::slowing::Slowing;
use crate::electrons::exp_of_minus;
use crate::fitting::Paths;
use crate::kernel::{ItemKernel, Memory};

/// The most hits of a track whose times are used, from the inside.
const MAX_HITS: usize = 32;
/// The prior probability of each mass, which is about its share among the hadrons of a collision.
const PRIORS: [f64; MASS_HYPOTHESES] = [0.8, 0.1, 0.1];
/// The χ² for each degree of freedom above which the hits that are kept disagree, and the errors grow with it.
const TRUSTED_CHI2_PER_NDF: f64 = 4.0;
/// The probability of a mass, and the delay in standard deviations of the track's time, above which a track is followed
/// through the material to learn how it slows down.
const SLOWING_PROBABILITY: f64 = 0.02;
const SLOWING_SIGMAS: f64 = 0.2;
/// The typical loss of energy of a fast particle on the way to its hits, in GeV. It only serves for that estimate.
const TYPICAL_LOSS: f64 = 0.005;

/// A hit with a time.
#[derive(Clone, Copy)]
pub(super) struct TimedHit<S: Real> {
    /// The path length from the beam line, in mm.
    pub path: S,
    /// The time that the loss of energy adds to the flight, for each mass, in mm.
    pub delays: [S; MASS_HYPOTHESES],
    time: S,
    /// The inverse variance of the time, in 1/mm².
    weight: S,
}

/// The weighted means over some hits, and the χ² of their times for one speed.
#[derive(Clone, Copy)]
struct Mean<S: Real> {
    path: S,
    delays: [S; MASS_HYPOTHESES],
    time: Time<S>,
    chi2: S,
    hits: u32,
}

/// Fits the time of each track for each of the [`MASS_HYPOTHESES`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FitTimes<S: Real> {
    pub(crate) paths: Paths<S>,
    pub(crate) detector: DetectorView<General<S>>,
    /// The masses, in GeV.
    pub(crate) masses: [S; MASS_HYPOTHESES],
    pub(crate) outlier_chi2: S,
    /// The position of the beam spot, in mm.
    pub(crate) beam_spot: Vector3<S>,
    /// The variance of a cell's time on each module, which is infinite if it measures none.
    pub(crate) variances: View<S>,
    pub(crate) times: View<Time<S>>,
    pub(crate) track_times: View<TrackTime<S>>,
}

impl<S: Real> ItemKernel for FitTimes<S> {
    type Item = u32;
    const NAME: &'static str = "fit_times";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 256;

    fn capacity(&self) -> u32 {
        self.track_times.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.paths.tracks.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let track = self.paths.tracks.get(memory, index);
        let (start, mut to_beam) = (self.paths.reference.state_of(&track), S::ZERO);
        if self.paths.reference.is_plane == 0 {
            to_beam = (self.beam_spot - start.position).dot_xy(start.direction)
                / start.direction.dot_xy(start.direction);
        }
        let delays = [S::ZERO; MASS_HYPOTHESES];
        let (mut hits, mut len) =
            ([TimedHit { path: S::ZERO, delays, time: S::ZERO, weight: S::ZERO }; MAX_HITS], 0);
        self.paths.follow(
            memory,
            index,
            #[inline(always)]
            |module| self.variances.get(memory.constants, module) < S::INFINITY,
            #[inline(always)]
            |passage| {
                let time = self.times.get(memory.work, passage.measurement);
                if time.is_measured() && len < MAX_HITS {
                    hits[len] = TimedHit {
                        path: passage.path - to_beam,
                        delays,
                        time: time.value,
                        weight: S::ONE / time.variance,
                    };
                    len += 1;
                }
            },
        );
        let (hits, detector, mut has_delays) =
            (&mut hits[..len], self.detector.on(memory.constants), false);
        let fitted = loop {
            let fitted = self.fit(hits, start.qop, track.covariance[(QOP, QOP)]);
            let Some(time) = &fitted else { break None };
            if has_delays || !self.may_slow_down(time, start.qop, hits[hits.len() - 1].path) {
                break fitted;
            }
            let mut slowing = Slowing::new(hits, self.masses, start.qop, -to_beam);
            if let Some(mut propagator) = Propagator::locate(detector, start, Sense::Forward) {
                let search = Search::direct_to(Goal::Exit).through_modules(true);
                // The actor or the detector's edge ends the propagation, and the delays hold in either case.
                _ = propagator.advance(detector, &self.paths.stepper, search, &mut slowing);
            }
            slowing.pass_hits(S::INFINITY);
            has_delays = true;
        };
        let none = TrackTime {
            times: [Time::UNMEASURED; MASS_HYPOTHESES],
            probabilities: [S::ZERO; MASS_HYPOTHESES],
        };
        self.track_times.set(memory.work, index, fitted.unwrap_or(none));
    }
}

impl<S: Real> FitTimes<S> {
    /// Returns whether a loss of energy may shift the `fitted` time of a likely mass, for hits up to `path` mm away.
    #[inline(always)]
    fn may_slow_down(&self, fitted: &TrackTime<S>, qop: S, path: S) -> bool {
        let mut may = false;
        for i in 0..MASS_HYPOTHESES {
            // d(1/β)/dE = −m²/p³, and the loss grows as 1/β².
            let ratio = (self.masses[i] * qop).squared();
            let delay = S::of(TYPICAL_LOSS) * (S::ONE + ratio) * ratio * qop * path;
            may |= fitted.probabilities[i] > S::of(SLOWING_PROBABILITY)
                && delay.squared()
                    > S::of(SLOWING_SIGMAS * SLOWING_SIGMAS) * fitted.times[i].variance;
        }
        may
    }

    /// Returns the times of a track with these `hits`, `qop` and variance of q/p.
    ///
    /// The likeliest mass decides which hits are outliers, so a slow proton keeps its hits when it is taken for a pion.
    #[inline(always)]
    fn fit(&self, hits: &[TimedHit<S>], qop: S, qop_variance: S) -> Option<TrackTime<S>> {
        if hits.is_empty() {
            return None;
        }
        let delays = [S::ZERO; MASS_HYPOTHESES];
        let mut best =
            Mean { path: S::ZERO, delays, time: Time::UNMEASURED, chi2: S::ZERO, hits: 0 };
        let (mut costs, mut least) = ([S::ZERO; MASS_HYPOTHESES], S::INFINITY);
        for i in 0..MASS_HYPOTHESES {
            let mean = self.mean_without_outliers(hits, i, qop);
            let dropped = S::of_integer(hits.len() as u32 - mean.hits);
            costs[i] =
                S::HALF * dropped.mul_add(self.outlier_chi2, mean.chi2) - S::of(PRIORS[i]).ln();
            if costs[i] < least {
                (best, least) = (mean, costs[i]);
            }
        }
        let scale = S::ONE.greater(
            best.chi2 / (S::of(TRUSTED_CHI2_PER_NDF) * S::of_integer(best.hits.max(2) - 1)),
        );
        let (mut fitted, mut sum) =
            (TrackTime { times: [best.time; MASS_HYPOTHESES], probabilities: costs }, S::ZERO);
        for i in 0..MASS_HYPOTHESES {
            let slowness = inverse_beta(self.masses[i] * qop);
            let by_qop = best.path * self.masses[i].squared() * qop / slowness;
            fitted.times[i] = Time {
                value: (-best.path).mul_add(slowness, best.time.value - best.delays[i]),
                variance: by_qop.squared().mul_add(qop_variance, best.time.variance * scale),
            };
            fitted.probabilities[i] = exp_of_minus(costs[i] - least);
            sum += fitted.probabilities[i];
        }
        let mut is_valid = true;
        for i in 0..MASS_HYPOTHESES {
            fitted.probabilities[i] = fitted.probabilities[i] / sum;
            is_valid &=
                (fitted.times[i].value + fitted.times[i].variance + fitted.probabilities[i])
                    .is_finite();
        }
        is_valid.then_some(fitted)
    }

    /// Returns the means of the `hits` that agree with `qop` and the mass of this `hypothesis`. It drops the worst hit
    /// while that is an outlier and there are more than two.
    #[inline(always)]
    fn mean_without_outliers(&self, hits: &[TimedHit<S>], hypothesis: usize, qop: S) -> Mean<S> {
        let (slowness, mut dropped) = (inverse_beta(self.masses[hypothesis] * qop), 0u32);
        loop {
            let mut delays = [S::ZERO; MASS_HYPOTHESES];
            let (mut sum, mut path, mut time) = (S::ZERO, S::ZERO, S::ZERO);
            for i in 0..hits.len() {
                let weight = if dropped >> i & 1 == 0 { hits[i].weight } else { S::ZERO };
                (sum, path, time) = (
                    sum + weight,
                    weight.mul_add(hits[i].path, path),
                    weight.mul_add(hits[i].time, time),
                );
                for k in 0..MASS_HYPOTHESES {
                    delays[k] = weight.mul_add(hits[i].delays[k], delays[k]);
                }
            }
            let (variance, kept) = (S::ONE / sum, hits.len() as u32 - dropped.count_ones());
            for k in 0..MASS_HYPOTHESES {
                delays[k] *= variance;
            }
            let mut mean = Mean {
                path: path * variance,
                delays,
                time: Time { value: time * variance, variance },
                chi2: S::ZERO,
                hits: kept,
            };
            let (mut worst, mut greatest) = (0, self.outlier_chi2);
            for i in 0..hits.len() {
                let hit = &hits[i];
                let later =
                    (hit.time - mean.time.value) - (hit.delays[hypothesis] - delays[hypothesis]);
                let chi2 = (mean.path - hit.path).mul_add(slowness, later).squared() * hit.weight;
                if dropped >> i & 1 == 0 {
                    mean.chi2 += chi2;
                    // The hit has pulled the mean towards itself.
                    let unbiased = chi2 / (-hit.weight).mul_add(variance, S::ONE);
                    if unbiased > greatest {
                        (worst, greatest) = (1 << i, unbiased);
                    }
                }
            }
            if worst == 0 || kept <= 2 {
                return mean;
            }
            dropped |= worst;
        }
    }
}
