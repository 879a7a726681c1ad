//! Taking one branch of a leg through one module.

use crate::candidates::TrackEstimate;
use algebra::{Integer, Lanewise, Mask, Scalar, Wide};
use detray::{Goal, Propagator, Search, Sense, StopReason, Tolerance};
use traccc_model::records::{LocalMeasurement, NONE};

use super::nearest::{SKIP, nearest_two};
use super::{FollowTracks, Limits, Tally};
use crate::kalman::{Filter, Prediction};
use crate::kernel::Memory;
use crate::readout::{Refined, SensorPath};
use traccc_model::propagation::PropagationKind;

/// Standard deviations by which a track may miss a module and still be looked for on it; and by
/// which it must be inside to leave a hole.
const EDGE_SIGMAS: f64 = 3.0;
/// The furthest that it may miss one, in mm.
const MAX_EDGE_TOLERANCE: f64 = 5.0;
/// Modules that a branch may visit, for each hit that it may have.
const MODULES_PER_HIT: u32 = 4;
/// Added to a measurement's variance, in cells², so that tails do not end a search.
const BLUR: f64 = 0.01;

/// One way through the detector.
#[derive(Clone, Copy)]
pub(super) struct Branch<S: Scalar, P: PropagationKind<S>> {
    pub track: Propagator<P::Metadata>,
    pub covariance: algebra::Symmetric5<S>,
    pub tally: Tally<S>,
    /// The module to go to next, or `NONE` to search.
    pub module: S::Integer,
    /// The measurement to take there, or `SKIP`.
    pub choice: S::Integer,
    pub visits: S::Integer,
}

algebra::lanewise!(Branch<S: Scalar, P: PropagationKind<S>> { track, covariance, tally, module, choice, visits });

/// A measurement that a branch could take.
#[derive(Clone, Copy)]
struct Choice<S: Scalar> {
    index: S::Integer,
    chi2: S,
    point: LocalMeasurement<S>,
}

algebra::lanewise!(Choice<S: Scalar> { index, chi2, point });

/// The lanes whose branch goes on, and why others end. The rest are too poor to go on with.
#[derive(Clone, Copy)]
pub(super) struct Outcome<M> {
    pub goes_on: M,
    /// There is nothing more to cross.
    pub is_through: M,
    pub has_failed: M,
    pub is_full: M,
    /// The branch could go on, but has visited as many modules as it may.
    pub is_out_of_visits: M,
}

impl<S: Scalar, P: PropagationKind<S>> FollowTracks<S, P> {
    #[inline(always)]
    fn search(&self, lanes: S::Mask, branch: &Branch<S, P>) -> Search<S> {
        let (searches, mut search) =
            (lanes & branch.module.equals(NONE), Search::direct_to_module(branch.module));
        if searches.any() {
            let (c, sigmas) = (&branch.covariance, S::of(EDGE_SIGMAS));
            // One σ for the wider axis: errors in long strips would otherwise reach far across them.
            let distance = (sigmas * c[(0, 0)].lesser(c[(1, 1)]).sqrt())
                .greater(c[(0, 0)].greater(c[(1, 1)]).sqrt());
            let tolerance = Tolerance {
                distance: S::of(MAX_EDGE_TOLERANCE).lesser(distance),
                angle: S::of(0.02).lesser(sigmas * c[(2, 2)].greater(c[(3, 3)]).sqrt()),
            };
            let goal = if self.sense == Sense::Forward { Goal::Exit } else { Goal::BeamLine };
            search.set_if(searches, Search::for_modules(goal, tolerance));
        }
        search
    }

    /// Takes `branch` through its next module, and hands any other way through it to `fork`.
    ///
    /// Of a lane that does not go on, only the tally keeps a meaning.
    #[inline(always)]
    pub(super) fn cross_module(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        [seed, event]: [S::Integer; 2],
        branch: &mut Branch<S, P>,
        mut fork: impl FnMut(S::Mask, Branch<S, P>),
    ) -> Outcome<S::Mask> {
        let (work, detector, limits) =
            (memory.work, self.detector.on(memory.constants), Limits::<S>::splat(self.limits));
        let search = self.search(lanes, branch);
        let mut filter =
            Filter { covariance: branch.covariance, mass: limits.mass, reference_qop: None };
        let arrival =
            branch.track.advance_lanes(lanes, detector, &self.stepper, search, &mut filter);
        let has_failed = arrival.stops.any() & !arrival.stops.by(StopReason::LeftDetector);
        let mut outcome = Outcome {
            goes_on: S::Mask::NONE,
            is_through: lanes & !has_failed,
            has_failed,
            is_full: S::Mask::NONE,
            is_out_of_visits: S::Mask::NONE,
        };
        let Some((mut lanes, crossing)) = arrival.on_module else { return outcome };
        let (state, searches) = (branch.track.state, branch.module.equals(NONE));
        if self.sense == Sense::Forward {
            // Not a looper on its way back in.
            lanes &= !(searches & state.position.dot_xy(state.direction).is_below(S::ZERO));
        }
        if !lanes.any() {
            return outcome;
        }
        outcome.is_through &= !lanes;

        let prediction = Prediction::new(&state, &filter.covariance, &crossing);
        let incidence =
            self.readout.sensor_path(memory.constants, crossing.module, crossing.direction);
        let periods = detector.periods(crossing.module);
        let mut offered = [branch.choice, SKIP.into()];
        if (lanes & searches).any() {
            let slot = (event * self.detector.modules() + crossing.module).masked(lanes);
            let (expectation, limit) = (prediction.expectation(), self.limits.max_chi2);
            offered.set_if(
                searches,
                nearest_two(
                    memory,
                    lanes & searches,
                    &expectation,
                    periods,
                    &self.measurements,
                    slot,
                    limit,
                ),
            );
        }
        let limit = S::select(searches, limits.max_chi2, S::INFINITY);
        let [best, second] =
            self.ranked(memory, lanes, &prediction, (&incidence, periods), offered, limit);
        let Choice { index: choice, chi2, point } = best;
        let is_hit = !choice.equals(SKIP);
        let has_second =
            !second.index.equals(SKIP) & second.chi2.is_below(chi2 + limits.branch_chi2);
        let forks = lanes & searches & is_hit & (has_second | limits.branch_chi2.is_below(chi2));
        if forks.any() {
            let choice = S::Integer::select(has_second, second.index, SKIP.into());
            fork(
                forks,
                Branch {
                    covariance: filter.covariance,
                    module: crossing.module,
                    choice,
                    ..*branch
                },
            );
        }
        let tally = &mut branch.tally;
        let is_not_a_number = lanes & !searches & !is_hit & !offered[0].equals(SKIP);
        outcome.has_failed |= is_not_a_number;
        outcome.is_full = lanes & is_hit & tally.hits.equals(self.best.hits.stride);
        lanes &= !(is_not_a_number | outcome.is_full);
        if !lanes.any() {
            return outcome;
        }

        let (hits, misses) = (lanes & is_hit, lanes & !is_hit);
        if misses.any() {
            let ([v0, v1], sigmas) = (prediction.covariance.diagonal(), S::of(EDGE_SIGMAS));
            let is_hole = misses
                & !self.readout.is_dead(memory.constants, crossing.module)
                & detector.is_well_inside(&crossing, [sigmas * v0.sqrt(), sigmas * v1.sqrt()]);
            tally.open_holes = tally.open_holes + S::Integer::count(is_hole);
            tally.score.set_if(is_hole, tally.score - limits.hole_cost);
        }
        if hits.any() {
            let (mut state, mut covariance) = (state, filter.covariance);
            let field = self.stepper.field(memory.constants, state.position);
            prediction.update(&mut state, &mut covariance, &crossing, field, &point);
            branch.track.state.set_if(hits, state);
            filter.covariance.set_if(hits, covariance);
            self.best.hits.scatter(work, hits, seed, tally.hits, choice);
            self.best.ends.scatter(
                work,
                hits,
                seed,
                TrackEstimate { state, variances: covariance.diagonal() },
            );
            let with_hit = Tally {
                chi2: tally.chi2 + chi2,
                score: tally.score + (limits.hit_score - chi2),
                hits: tally.hits + 1,
                holes: tally.holes + tally.open_holes,
                open_holes: 0.into(),
                padding: 0.into(),
            };
            tally.set_if(hits, with_hit);
        }
        branch.track.leave_lanes(lanes, detector, &crossing, &mut filter);
        branch.covariance = filter.covariance;
        branch.visits = branch.visits + 1;

        branch.module = NONE.into();
        let is_guided = lanes & tally.hits.is_below(3u32);
        if is_guided.any() {
            let guide =
                self.best.hits.get(work, seed.confined(is_guided), tally.hits.masked(is_guided));
            branch.choice = guide;
            branch.module.set_if(is_guided, self.measurements.module(work, branch.choice));
        }
        let state = &branch.track.state;
        let softest = S::of(EDGE_SIGMAS).mul_add(
            filter.covariance[(4, 4)].sqrt(),
            limits.max_curvature * state.direction.perp(),
        );
        let is_viable = lanes
            & state.qop.abs().is_at_most(softest)
            & tally.open_holes.is_at_most(limits.max_holes_in_a_row)
            & (tally.holes + tally.open_holes).is_at_most(limits.max_holes);
        let has_visits = branch.visits.is_below(MODULES_PER_HIT * self.best.hits.stride);
        (outcome.goes_on, outcome.is_out_of_visits) =
            (is_viable & has_visits, is_viable & !has_visits);
        outcome
    }

    /// The `offered` measurements whose χ², once they are refined, is below `limit`: the better first.
    #[inline(always)]
    fn ranked(
        &self,
        memory: Memory<'_>,
        mut lanes: S::Mask,
        prediction: &Prediction<S>,
        (incidence, periods): (&SensorPath<S>, Option<[S; 2]>),
        offered: [S::Integer; 2],
        limit: S,
    ) -> [Choice<S>; 2] {
        let point = LocalMeasurement { local: [S::ZERO; 2], variance: [S::ZERO; 2] };
        let mut ranked = [Choice { index: SKIP.into(), chi2: limit, point }; 2];
        let [mut index, mut next] = offered;
        loop {
            lanes &= !index.equals(SKIP);
            if !lanes.any() {
                return ranked;
            }
            let (cluster, plain) = (
                self.measurements.clusters.gather(memory.work, index.masked(lanes)),
                self.measurements.points.gather(memory.work, index.masked(lanes)),
            );
            let Refined { point, excess } =
                self.readout.refine(memory.constants, incidence, &cluster, plain, S::of(BLUR));
            let point = point.wrapped_towards(prediction.expectation().local, periods);
            let chi2 = S::splat(self.limits.size_cost)
                .mul_add(S::ONE.lesser(excess.squared()), prediction.chi2(&point));
            let choice = Choice { index, chi2, point };
            let both = Lanewise::select(
                chi2.is_below(ranked[0].chi2),
                [choice, ranked[0]],
                [ranked[0], choice],
            );
            ranked.set_if(lanes & chi2.is_below(limit), both);
            (index, next) = (next, SKIP.into());
        }
    }
}
