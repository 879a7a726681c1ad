//! The kernel that improves the first estimate of a *given* track, which the user supplies as a
//! list of hits, until the fit can start from it.
//!
//! The fit starts at the outermost hit, and computes multiple scattering at its initial momentum.
//! The state and variances that it begins with are called its *start*. A track from the CKF has a
//! start, because the CKF has filtered the track outwards. So a given track is filtered outwards
//! too, from its first spacepoint. An estimate made directly at the outermost hit can miss the next
//! module altogether, since that hit is often a long strip near the track's turning point. Each
//! start is verified by filtering inwards from it, as the fit will. If the fit drops the outer hits
//! of a found track, that track gets a start at its new outermost hit in the same way.
//!
//! A *sweep* is one run of the Kalman filter over the hits, and an *attempt* is a series of sweeps
//! from one first estimate. The constants here are dimensionless, and control this iteration.

use crate::candidates::{Candidates, TrackEstimate};
use algebra::{Real, Symmetric};
use detray::actors::PathLimit;
use detray::geometry::DetectorView;
use detray::parameters::{LOC0, LOC1, QOP, SIZE};
use detray::{Goal, Propagator, Search, Sense};
use vecmem::AppendView;

use super::estimate::{EstimateSettings, GivenHits};
use crate::fitting::{ShortenedTrack, StartInflation};
use crate::kalman::{CovarianceActor, Prediction, approaches_beam};
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::StripGeometry;
use traccc_model::propagation::PropagationKind;
use traccc_model::records::Candidate;

/// The most sweeps in one attempt. They go outwards and inwards in turn.
const MAX_SWEEPS: u32 = 6;
/// An attempt has converged if an inward sweep changes q/p by less than this fraction.
const QOP_CONVERGENCE: f64 = 0.1;
/// The χ² per hit above which a further attempt is made.
const GOOD_CHI2_PER_HIT: f64 = 10.0;
/// The most attempts that are made to improve the χ².
const ATTEMPTS_TO_IMPROVE: u32 = 4;
/// The most attempts that are made if none has given a verified start.
const MAX_ATTEMPTS: u32 = 8;
/// The largest χ² per hit that an attempt after [`ATTEMPTS_TO_IMPROVE`] may have, so that hits
/// which form no track still fail.
const MAX_CHI2_PER_HIT: f64 = 100.0;
/// The smallest fraction to which one sweep may reduce a variance. In single precision, anything
/// less is rounding error.
const MIN_VARIANCE_FRACTION: f64 = 1e-6;

/// Filters each given track outwards and inwards, and stores the state that its fit starts from.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PrefitTracks<S: Real, P: PropagationKind<S>> {
    pub(crate) stepper: P,
    /// The particle's assumed mass, in GeV.
    pub(crate) mass: S,
    /// The momentum transfer of a kink, as a standard deviation on each axis, in GeV.
    pub(crate) kink_momentum: S,
    pub(crate) settings: EstimateSettings<S>,
    pub(crate) inflation: StartInflation<S>,
    /// The reciprocal of [`StartInflation::min_factor`]. Variances are multiplied by it to offset
    /// the inflation that a sweep or the fit applies to its start.
    pub(crate) deflation: S,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) strips: StripGeometry<S>,
    pub(crate) candidates: Candidates<S>,
    /// 1 if all candidates are filtered, and 0 if only those in `shortened` are.
    pub(crate) is_for_all: u32,
    /// The tracks that the fit has shortened.
    pub(crate) shortened: AppendView<ShortenedTrack>,
}

impl<S: Real, P: PropagationKind<S>> ItemKernel for PrefitTracks<S, P> {
    type Item = u32;
    const NAME: &'static str = "prefit_tracks";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 32;

    fn capacity(&self) -> u32 {
        self.candidates.candidates.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        if self.is_for_all == 1 {
            self.candidates.count(memory)
        } else {
            memory.filled(self.shortened)
        }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let ShortenedTrack { candidate: track, hits: len, kinks } = if self.is_for_all == 1 {
            let Candidate { hits, kinks, .. } = self.candidates.candidates.get(memory.work, item);
            ShortenedTrack { candidate: item, hits, kinks }
        } else {
            self.shortened.items.get(memory.work, item)
        };
        if len == 0 {
            return;
        }
        let (strips, lists) = (&self.strips, &self.candidates.hits);
        let hits = GivenHits { memory, settings: &self.settings, strips, lists, track, len, kinks };
        let (spacepoints, mut best_chi2) = (hits.spacepoints(), S::INFINITY);
        // Attempt 0 uses three spacepoints, if the track has them. The others use the ends and the
        // middle of the hits that `span_of_attempt` selects.
        for attempt in u32::from(spacepoints.is_none())..MAX_ATTEMPTS {
            let (from, to, is_inner) = span_of_attempt(attempt, len);
            let any_triplet = [from, (from + to).div_ceil(2), to];
            let triplet = spacepoints.filter(|_| attempt == 0).unwrap_or(any_triplet);
            let first = hits.estimate(&self.stepper, triplet, is_inner);
            let (start, chi2) = self.refine_start(
                &hits,
                &first,
                is_inner.then_some(triplet[0]),
                spacepoints.is_some(),
            );
            // A start at a lower momentum has more scattering and so a smaller χ², so a new start
            // must at least halve the χ². If no start is verified, the fit gets the estimate that
            // attempt 1 made at the outermost hit, and reports its own failure.
            let max_chi2 = S::of(MAX_CHI2_PER_HIT) * S::of_integer(len);
            let threshold =
                if attempt < ATTEMPTS_TO_IMPROVE { S::HALF * best_chi2 } else { max_chi2 };
            if chi2 < threshold || (best_chi2 == S::INFINITY && attempt == 1) {
                best_chi2 = chi2;
                self.candidates.ends.set(memory.work, track, start);
            }
            let is_good = best_chi2 <= S::of(GOOD_CHI2_PER_HIT) * S::of_integer(len);
            if is_good || (attempt + 1 >= ATTEMPTS_TO_IMPROVE && best_chi2.is_finite()) {
                return;
            }
        }
    }
}

/// Returns the first and the last of the track's `len` hits that `attempt` makes its estimate from,
/// and whether the estimate is made at the first of those hits rather than the last. Successive
/// attempts use the whole track, then half of it, and then three hits at one end.
#[inline(always)]
fn span_of_attempt(attempt: u32, len: u32) -> (u32, u32, bool) {
    let (last, half) = (len - 1, (len / 2).max(2));
    match attempt {
        0 | 2 => (0, last, true),
        1 => (0, last, false),
        3 => (0, half, true),
        4 => (last - half, last, false),
        5 => (last - half, last, true),
        6 => (0, 2, true),
        _ => (last - 2, last, false),
    }
}

impl<S: Real, P: PropagationKind<S>> PrefitTracks<S, P> {
    /// Runs the sweeps of one attempt. Returns a start at the outermost hit and the χ² of the
    /// inward sweep from it. If no inward sweep succeeds, it returns `first` with an infinite χ².
    /// The estimate `first` is at the hit `inner_hit`, or at the outermost hit if `inner_hit` is `None`.
    /// `has_spacepoints` says that three of the track's hits are spacepoints.
    #[inline(always)]
    fn refine_start(
        &self,
        hits: &GivenHits<'_, S>,
        first: &TrackEstimate<S>,
        inner_hit: Option<u32>,
        has_spacepoints: bool,
    ) -> (TrackEstimate<S>, S) {
        // Every sweep inflates its initial errors as the fit does, except a first outward one. The
        // errors of parameters that the hits do not measure are capped, or they would grow with
        // each sweep.
        let mut max_variances = first.variances;
        [max_variances[LOC0], max_variances[LOC1]] =
            [self.settings.errors.max_position_variance; 2];
        for i in 0..SIZE {
            max_variances[i] *= self.deflation;
        }
        if has_spacepoints {
            // Allow q/p the initial variance that track finding gives it. With a smaller one, the fit
            // would report a very forward track as undetermined.
            max_variances[QOP] =
                self.settings.errors.estimate(first.state, [S::ZERO; 2], false).variances[QOP];
        }
        let mut start = *first;
        for i in 0..SIZE {
            start.variances[i] *= self.deflation;
        }
        let (mut verified, mut from) = ((start, S::INFINITY), inner_hit);
        for sweep in 0..MAX_SWEEPS {
            let is_rough = sweep == 0 && from.is_some();
            let variances =
                if is_rough { first.variances } else { start.inflated_variances(&self.inflation) };
            let inflated = TrackEstimate { state: start.state, variances };
            let Some((mut end, chi2)) = self.sweep(hits, &inflated, from, is_rough) else {
                break;
            };
            if from.is_none() {
                verified = (start, chi2);
                let change = (end.state.qop - start.state.qop).abs();
                if sweep > 0 && change < S::of(QOP_CONVERGENCE) * start.state.qop.abs() {
                    break;
                }
            }
            for i in 0..SIZE {
                let min_variance = variances[i] * S::of(MIN_VARIANCE_FRACTION);
                end.variances[i] = end.variances[i].greater(min_variance).lesser(max_variances[i]);
            }
            (start, from) = (end, if from.is_none() { Some(0) } else { None });
        }
        verified
    }

    /// Runs one sweep from `start`: outwards from the hit `from`, or inwards from the outermost hit
    /// if `from` is `None`. Returns the state at the last hit reached and the χ², or `None` if the
    /// propagation or the filter fails. `is_rough` says that the momentum of `start` is only a
    /// first estimate, so material effects use the filter's current momentum instead.
    #[inline(always)]
    fn sweep(
        &self,
        hits: &GivenHits<'_, S>,
        start: &TrackEstimate<S>,
        from: Option<u32>,
        is_rough: bool,
    ) -> Option<(TrackEstimate<S>, S)> {
        let Memory { constants, work, .. } = hits.memory;
        let (detector, measurements) = (self.detector.on(constants), &self.strips.measurements);
        let covariance = Symmetric::from_diagonal(start.variances);
        let reference_qop = if is_rough { None } else { Some(start.state.qop) };
        let mut actor = CovarianceActor {
            covariance,
            mass: self.mass,
            reference_qop,
            scattering_scale: S::ONE,
        };
        let sense = if from.is_some() { Sense::Forward } else { Sense::Backward };
        let first_module =
            measurements.module(work, hits.measurement(from.unwrap_or(hits.len - 1)));
        let mut track = Propagator::on_module(detector, first_module, start.state, sense);
        let (mut chi2, mut path) = (S::ZERO, S::ZERO);
        for i in from.unwrap_or(0)..hits.len {
            let place = if from.is_some() { i } else { hits.len - 1 - i };
            let hit = hits.measurement(place);
            let search = Search::direct_to(Goal::Module(measurements.module(work, hit)));
            let (mut odometer, was_returning) =
                (PathLimit::new(S::INFINITY), approaches_beam(&track.state));
            let actors = &mut (&mut actor, &mut odometer);
            let crossing = track.advance(detector, &self.stepper, search, actors).ok()??;
            let field = self.stepper.field(constants, track.state.position);
            let is_returning = approaches_beam(&track.state);
            let has_turned = is_returning != was_returning && is_returning == from.is_some();
            actor.add_turning_point(has_turned, &track.state, field.z, odometer.path());
            path += odometer.path();
            let point = measurements.points.get(work, hit);
            let point = point.wrapped_towards(crossing.local, detector.periods(crossing.module));
            let prediction = Prediction::new(&track.state, &actor.covariance, &crossing);
            let CovarianceActor { covariance, .. } = &mut actor;
            chi2 += prediction.update(&mut track.state, covariance, &crossing, field, &point).chi2;
            if i + 1 < hits.len {
                let has_kink = hits.kinks.checked_shr(place).unwrap_or(0) & 1 == 1;
                actor.add_kink(has_kink, self.kink_momentum, &track.state);
                track.leave(detector, &crossing, &mut actor);
            }
        }
        let end = TrackEstimate { state: track.state, variances: actor.covariance.diagonal() };
        // The same helix also fits the hits in reverse, with the other charge and a negative path length.
        ((end.state.qop + chi2).is_finite() && path >= S::ZERO).then_some((end, chi2))
    }
}
