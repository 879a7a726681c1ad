//! Bringing the first estimate of a given track near enough for the fit.
//!
//! The fit starts at the outermost hit, and takes scattering at the momentum that it starts with. A found
//! track gets that start from the search, which has filtered it outwards. So a given track is filtered
//! outwards too, from its first spacepoint: the outermost hit is often a long strip, near where the track
//! turns, and an estimate made there can miss the next module altogether. Each start is proved by
//! filtering inwards from it, as the fit will.

use crate::candidates::{Candidates, TrackEstimate};
use algebra::{Real, Symmetric};
use detray::geometry::DetectorView;
use detray::{Goal, Propagator, Search, Sense};

use super::estimate::GivenHits;
use crate::finding::MAX_POSITION_ERROR;
use crate::fitting::LEAST_START_INFLATION;
use crate::kalman::{Filter, Prediction};
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::StripGeometry;
use traccc_model::propagation::PropagationKind;

/// The most times that a track is filtered from one first estimate, outwards and inwards in turn.
const MAX_SWEEPS: u32 = 6;
/// A start is good enough if the filter from it changes q/p by less than this share.
const SETTLED_QOP: f64 = 0.1;
/// With more χ² than this for each hit, another first estimate is tried too.
const GOOD_CHI2_PER_HIT: f64 = 10.0;
/// The most first estimates that are tried for a better χ².
const ATTEMPTS_TO_IMPROVE: u32 = 4;
/// The most that are tried while the track is lost from every one.
const ATTEMPTS: u32 = 8;
/// The further ones count only below this χ² for each hit, so that hits which are no track still fail.
const MAX_CHI2_PER_HIT: f64 = 100.0;
/// Single precision cannot reduce a variance below this share in one sweep. What is less is rounding.
const LEAST_VARIANCE_SHARE: f64 = 1e-6;

/// Filters each given track to and fro, and leaves an estimate for the fit to start from.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PrefitTracks<S: Real, P: PropagationKind<S>> {
    pub(crate) stepper: P,
    /// GeV.
    pub(crate) mass: S,
    /// The q/p of a track that nothing bends, in 1/GeV.
    pub(crate) assumed_qop: S,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) strips: StripGeometry<S>,
    pub(crate) candidates: Candidates<S>,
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
        self.candidates.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, track: u32) {
        let len = self.candidates.candidates.get(memory.work, track).hits;
        if len == 0 {
            return;
        }
        let (strips, lists) = (&self.strips, &self.candidates.hits);
        let hits = GivenHits { memory, strips, lists, track, len };
        let (spacepoints, mut best_chi2) = (hits.spacepoints(), S::INFINITY);
        // The first estimate is from three spacepoints, if there are such. The others take any hits.
        for attempt in u32::from(spacepoints.is_none())..ATTEMPTS {
            let (from, to, is_inner) = span_of_attempt(attempt, len);
            let any = [from, (from + to).div_ceil(2), to];
            let three = spacepoints.filter(|_| attempt == 0).unwrap_or(any);
            let first = hits.estimate(&self.stepper, three, is_inner, self.assumed_qop);
            let (start, chi2) = self.refined(&hits, &first, is_inner.then_some(three[0]));
            // A softer start has more scattering and so less χ², and a small gain means nothing. With no
            // start proved, the fit gets the one made on the outermost hit, and says how it fails.
            let most = S::of(MAX_CHI2_PER_HIT) * S::of_integer(len);
            let bar = if attempt < ATTEMPTS_TO_IMPROVE { S::HALF * best_chi2 } else { most };
            if chi2 < bar || (best_chi2 == S::INFINITY && attempt == 1) {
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

/// The first and the last of a track's `len` hits that an attempt makes its estimate from, and whether
/// that is made at the inner one of them.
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
    /// A start on the outermost hit, and the χ² of filtering inwards from it, which is infinite if that
    /// fails. `first` is on hit `inner_hit`, or else on the outermost.
    #[inline(always)]
    fn refined(
        &self,
        hits: &GivenHits<'_, S>,
        first: &TrackEstimate<S>,
        inner_hit: Option<u32>,
    ) -> (TrackEstimate<S>, S) {
        // Every sweep but a first one outwards inflates the errors that it starts with, as the fit does. What the
        // hits leave free must not grow with each.
        let mut broadest = first.variances;
        [broadest[0], broadest[1]] = [S::of(MAX_POSITION_ERROR * MAX_POSITION_ERROR); 2];
        for i in 0..5 {
            broadest[i] *= S::of(1.0 / LEAST_START_INFLATION);
        }
        let mut start = *first;
        for i in 0..5 {
            start.variances[i] *= S::of(1.0 / LEAST_START_INFLATION);
        }
        let (mut proved, mut from) = ((start, S::INFINITY), inner_hit);
        for sweep in 0..MAX_SWEEPS {
            let is_rough = sweep == 0 && from.is_some();
            let variances = if is_rough { first.variances } else { start.inflated_variances() };
            let inflated = TrackEstimate { state: start.state, variances };
            let Some((mut end, chi2)) = self.sweep(hits, &inflated, from, is_rough) else {
                break;
            };
            if from.is_none() {
                proved = (start, chi2);
                let change = (end.state.qop - start.state.qop).abs();
                if sweep > 0 && change < S::of(SETTLED_QOP) * start.state.qop.abs() {
                    break;
                }
            }
            for i in 0..5 {
                let least = variances[i] * S::of(LEAST_VARIANCE_SHARE);
                end.variances[i] = end.variances[i].greater(least).lesser(broadest[i]);
            }
            (start, from) = (end, if from.is_none() { Some(0) } else { None });
        }
        proved
    }

    /// Filters from `start`: outwards from the hit `from`, or else inwards from the outermost. Gives the
    /// estimate at the last hit and the χ², unless the track is lost on the way. The momentum of a rough
    /// start is not trusted for scattering.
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
        let mut filter = Filter { covariance, mass: self.mass, reference_qop };
        let sense = if from.is_some() { Sense::Forward } else { Sense::Backward };
        let outset = measurements.module(work, hits.measurement(from.unwrap_or(hits.len - 1)));
        let mut track = Propagator::on_module(detector, outset, start.state, sense);
        let mut chi2 = S::ZERO;
        for i in from.unwrap_or(0)..hits.len {
            let hit = hits.measurement(if from.is_some() { i } else { hits.len - 1 - i });
            let search = Search::direct_to(Goal::Module(measurements.module(work, hit)));
            let crossing = track.advance(detector, &self.stepper, search, &mut filter).ok()??;
            let field = self.stepper.field(constants, track.state.position);
            let point = measurements.points.get(work, hit);
            let point = point.wrapped_towards(crossing.local, detector.periods(crossing.module));
            let prediction = Prediction::new(&track.state, &filter.covariance, &crossing);
            let Filter { covariance, .. } = &mut filter;
            chi2 += prediction.update(&mut track.state, covariance, &crossing, field, &point).chi2;
            if i + 1 < hits.len {
                track.leave(detector, &crossing, &mut filter);
            }
        }
        let end = TrackEstimate { state: track.state, variances: filter.covariance.diagonal() };
        (end.state.qop + chi2).is_finite().then_some((end, chi2))
    }
}
