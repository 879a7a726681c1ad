//! One step of track finding: propagating a branch to its next module, and choosing a hit there.

use crate::candidates::TrackEstimate;
use algebra::{Integer, Lanewise, Mask, Scalar, Wide};
use detray::actors::PathLimit;
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP};
use detray::{Goal, Search, Sense, StopReason, Tolerance};
use traccc_model::records::NONE;

use super::branch::{Branch, Leg, StepOutcome};
use super::choice::HitChoice;
use super::nearest::{Choices, NO_HIT, nearest_two};
use super::odds;
use super::{BranchQuality, FollowTracks, SearchSettings};
use crate::kalman::{CovarianceActor, Prediction, approaches_beam};
use crate::kernel::Memory;
use traccc_model::propagation::PropagationKind;

/// The number of modules that a branch may visit for each hit that it may have. It is a safeguard
/// that bounds the work, and `limited_by_module_visits` counts the branches that reach it.
const MODULES_PER_HIT: u32 = 4;

/// The most modules on which the first hit after a kink is searched for.
const MODULES_AFTER_KINK: u32 = 6;
/// The greatest χ² of the first hit after a kink. Its errors are broad, and have no tails.
const MAX_CHI2_AFTER_KINK: f64 = 9.0;
/// The share of a kink's variance that is added again at the first hit after it, since the kink may
/// be anywhere on the way there.
const LATE_KINK_SHARE: f64 = 0.25;
/// The most that a hit of an earlier pass's candidate adds to the log odds. That candidate explains
/// it already, but it may be a cluster of two particles, so it is better than a hole.
const MAX_GAIN_IF_TAKEN: f64 = 0.5;

/// The least cosine of the angle of incidence in x-y at which a module is searched. A curling track that
/// grazes a module may cross its plane twice or not at all, so the fit could not rely on such a hit.
const MIN_INCIDENCE: f64 = 0.25;

impl<S: Scalar, P: PropagationKind<S>> FollowTracks<S, P> {
    /// Returns the navigation query for the next module. If that is not known, the tolerance at the
    /// modules' edges follows from the track's errors.
    #[inline(always)]
    fn search(&self, lanes: S::Mask, branch: &Branch<S, P>) -> Search<S> {
        let (searches, mut search) =
            (lanes & branch.module.equals(NONE), Search::direct_to_module(branch.module));
        if searches.any() {
            let (c, sigmas) = (&branch.covariance, S::splat(self.settings.edge_sigmas));
            // The larger position error counts only once. Otherwise the error along a long strip
            // would make the search reach far across it.
            let distance = (sigmas * c[(LOC0, LOC0)].lesser(c[(LOC1, LOC1)]).sqrt())
                .greater(c[(LOC0, LOC0)].greater(c[(LOC1, LOC1)]).sqrt());
            let tolerance = Tolerance {
                distance: S::splat(self.settings.max_edge_tolerance).lesser(distance),
                angle: S::splat(self.settings.max_edge_angle)
                    .lesser(sigmas * c[(ANGLE_U, ANGLE_U)].greater(c[(ANGLE_V, ANGLE_V)]).sqrt()),
            };
            let goal = if self.sense == Sense::Forward { Goal::Exit } else { Goal::BeamLine };
            search.set_if(searches, Search::for_modules(goal, tolerance));
        }
        search
    }

    /// Propagates `branch` to its next module, and updates it with the best hit there. If the
    /// module offers a second continuation, that is passed to `fork`.
    ///
    /// In a lane that does not continue, only the branch's `quality` stays meaningful.
    #[inline(always)]
    pub(super) fn cross_module(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        Leg { seed, event, given_hits, scattering_scale }: Leg<S>,
        branch: &mut Branch<S, P>,
        mut fork: impl FnMut(S::Mask, Branch<S, P>),
    ) -> StepOutcome<S> {
        let (work, detector, settings) = (
            memory.work,
            self.detector.on(memory.constants),
            SearchSettings::<S>::splat(self.settings),
        );
        let search = self.search(lanes, branch);
        let mut actor = CovarianceActor {
            covariance: branch.covariance,
            mass: settings.mass,
            reference_qop: None,
            scattering_scale: (settings.max_mass * branch.track.state.qop)
                .squared()
                .lesser(branch.quality.scattering_scale().greater(scattering_scale) - S::ONE)
                + S::ONE,
        };
        let mut odometer = PathLimit::new(S::INFINITY);
        let actors = &mut (&mut actor, &mut odometer);
        let arrival = branch.track.advance_lanes(lanes, detector, &self.stepper, search, actors);
        branch.path += odometer.path();
        let has_failed = arrival.stops.any() & !arrival.stops.by(StopReason::LeftDetector);
        let mut outcome = StepOutcome {
            continues: S::Mask::NONE,
            is_complete: lanes & !has_failed,
            impact_gain: S::ZERO,
            has_failed,
            is_full: S::Mask::NONE,
            is_out_of_visits: S::Mask::NONE,
        };
        let on_module = arrival.on_module.map_or(
            S::Mask::NONE,
            #[inline(always)]
            |(lanes, _)| lanes,
        );
        if self.sense == Sense::Backward && (outcome.is_complete & !on_module).any() {
            let gain = self.prior.of_impact(&branch.track.state, &actor.covariance);
            outcome.impact_gain = S::select(on_module | arrival.stops.any(), S::ZERO, gain);
        }
        let Some((mut lanes, crossing)) = arrival.on_module else { return outcome };
        let is_after_kink = if self.after_kink == 1 {
            branch.quality.hits.equals(given_hits)
        } else {
            S::Mask::NONE
        };
        let (state, searches) = (branch.track.state, branch.module.equals(NONE) | is_after_kink);
        if self.sense == Sense::Forward && self.follows_loopers == 0 {
            // A track that has curled round and is moving towards the beam again ends here.
            lanes &= !(searches & approaches_beam(&state));
        }
        let turn = (branch.path * state.qop * S::splat(self.field_error.central.z)).abs();
        lanes &= !(searches & settings.max_turn.is_below(turn));
        if !lanes.any() {
            return outcome;
        }
        outcome.is_complete &= !lanes;

        if self.field_error.is_used() {
            let field = self.stepper.field(memory.constants, state.position);
            self.field_error.add(&mut actor.covariance, state.qop, field, odometer.path());
        }
        let prediction = Prediction::new(&state, &actor.covariance, &crossing);
        let incidence =
            self.readout.sensor_path(memory.constants, crossing.module, crossing.direction);
        let periods = detector.periods(crossing.module);
        let slot = (event * self.detector.modules() + crossing.module).masked(lanes);
        let offsets = &self.measurements.offsets;
        let range = [offsets.get(memory, slot), offsets.get(memory, slot + 1)];
        let mut nearest =
            [S::Integer::select(searches, NO_HIT.into(), branch.choice), NO_HIT.into()];
        let (direction, normal) = (state.direction, crossing.plane.w);
        let most = S::of(MIN_INCIDENCE * MIN_INCIDENCE)
            * direction.dot_xy(direction)
            * normal.dot_xy(normal);
        let grazes = searches & crossing.direction.z.squared().is_below(most);
        if (lanes & searches & !grazes).any() {
            let choices = Choices {
                range,
                after: S::Integer::select(branch.module.equals(NONE), NONE.into(), branch.choice),
                is_excluded: self.is_excluded,
            };
            let (predicted, limit) = (prediction.position(), self.settings.max_chi2);
            let found = nearest_two(
                memory,
                lanes & searches & !grazes,
                &predicted,
                periods,
                &self.measurements,
                choices,
                limit,
            );
            nearest.set_if(searches, found);
            nearest[1].set_if(is_after_kink, NO_HIT.into());
        }
        let limit = S::select(searches & !is_after_kink, settings.max_chi2, S::INFINITY);
        let [best, second] =
            self.ranked(memory, lanes, &prediction, (&incidence, periods), nearest, limit);
        let HitChoice { index: choice, chi2, point } = best;
        let is_far = is_after_kink & S::of(MAX_CHI2_AFTER_KINK).is_below(prediction.chi2(&point));
        let is_hit = !choice.equals(NO_HIT) & !is_far;
        let has_second =
            !second.index.equals(NO_HIT) & second.chi2.is_below(chi2 + settings.branch_chi2);
        let is_doubtful = has_second | settings.branch_chi2.is_below(chi2) | is_after_kink;
        let forks = lanes & searches & is_hit & is_doubtful;
        if forks.any() {
            let mut other = S::Integer::select(has_second, second.index, NO_HIT.into());
            other.set_if(is_after_kink, choice);
            let (covariance, module) = (actor.covariance, crossing.module);
            fork(forks, Branch { covariance, module, choice: other, ..*branch });
        }
        let quality = &mut branch.quality;
        let is_not_a_number = lanes & !searches & !is_hit & !nearest[0].equals(NO_HIT);
        outcome.has_failed |= is_not_a_number;
        outcome.is_full = lanes & is_hit & quality.hits.equals(self.best.hits.stride);
        lanes &= !(is_not_a_number | outcome.is_full);
        if !lanes.any() {
            return outcome;
        }

        let (hits, misses) = (lanes & is_hit, lanes & !is_hit);
        if misses.any() {
            let ([v0, v1], sigmas) = (
                prediction.covariance.diagonal(),
                S::select(is_after_kink, S::ZERO, settings.edge_sigmas),
            );
            let is_hole = misses
                & !grazes
                & !self.readout.is_dead(memory.constants, crossing.module)
                & detector.is_well_inside(&crossing, [sigmas * v0.sqrt(), sigmas * v1.sqrt()]);
            quality.trailing_holes = quality.trailing_holes + S::Integer::count(is_hole);
            quality.log_odds.set_if(is_hole, quality.log_odds - S::HALF * settings.hole_cost);
        }
        if hits.any() {
            let (mut state, mut covariance) = (state, actor.covariance);
            let field = self.stepper.field(memory.constants, state.position);
            prediction.update(&mut state, &mut covariance, &crossing, field, &point);
            if is_after_kink.any() {
                let late = S::of(LATE_KINK_SHARE) * (settings.kink_momentum * state.qop).squared();
                for i in ANGLE_U..QOP {
                    covariance[(i, i)] += S::select(is_after_kink, late, S::ZERO);
                }
            }
            branch.track.state.set_if(hits, state);
            branch.path.set_if(hits, S::ZERO);
            actor.covariance.set_if(hits, covariance);

            let mut gain = odds::of_hit(
                chi2,
                (&prediction.covariance, point.variance),
                S::of_integer(range[1] - range[0]),
                self.inverse_sizes.gather(memory.constants, crossing.module.masked(hits)),
            );
            let is_free =
                self.is_taken.gather::<S::Integer>(work, choice.masked(hits)).equals(0u32);
            gain = gain.lesser(S::select(
                is_free,
                S::HALF * (settings.hit_score - chi2),
                S::of(MAX_GAIN_IF_TAKEN),
            ));
            // The first hit of a search only says where the track is.
            let counts = hits & !branch.visits.equals(0u32);
            self.best.hits.scatter(work, counts, seed, quality.hits, choice);
            self.best.gains.scatter(
                work,
                counts,
                (seed * self.best.hits.stride + quality.hits).confined(hits),
                gain,
            );
            let is_given = quality.hits.is_below(given_hits);
            let with_hit = BranchQuality {
                chi2: quality.chi2 + chi2,
                log_odds: quality.log_odds + S::select(counts, gain, S::ZERO),
                hits: quality.hits + 1,
                holes: quality.holes + quality.trailing_holes,
                trailing_holes: 0.into(),
                kink: quality.kink,
            };
            quality.set_if(hits, with_hit);
            let is_kept = hits & (is_given | branch.fallback.is_below(quality.log_odds));
            let end = TrackEstimate { state, variances: covariance.diagonal() };
            self.best.ends.scatter(work, is_kept, seed, end);
            self.saved.qualities.scatter(work, is_kept, seed, *quality);
            // Ending early costs as much as a hole. The log odds before a kink have paid that already.
            let cost = if self.after_kink == 1 {
                S::select(is_given, S::ZERO, S::HALF * settings.hole_cost)
            } else {
                S::HALF * settings.hole_cost
            };
            branch.fallback.set_if(is_kept, quality.log_odds - cost);
        }
        branch.track.leave_lanes(lanes, detector, &crossing, &mut actor);
        branch.covariance = actor.covariance;
        branch.visits = branch.visits + 1;

        // Until the initial hits are filtered, the next module is that of the next one.
        branch.module = NONE.into();
        let is_initial = lanes & quality.hits.is_below(given_hits);
        if is_initial.any() {
            let next_hit = self.best.hits.get(
                work,
                seed.confined(is_initial),
                quality.hits.masked(is_initial),
            );
            branch.choice = next_hit;
            branch.module.set_if(is_initial, self.measurements.module(work, branch.choice));
        }
        let state = &branch.track.state;
        let max_qop = S::splat(self.settings.edge_sigmas).mul_add(
            actor.covariance[(QOP, QOP)].sqrt(),
            settings.max_curvature * state.direction.perp(),
        );
        // After a kink, the first hit must come soon, and no hole may follow until the hits are kept.
        let is_hopeless = if self.after_kink == 1 {
            let has_holes = !quality.trailing_holes.equals(0u32);
            let is_late = !branch.visits.is_at_most(MODULES_AFTER_KINK)
                | !quality.trailing_holes.is_at_most(1u32);
            let is_unsure =
                quality.log_odds.is_below(branch.fallback - S::HALF * settings.hole_cost);
            (is_after_kink & misses & is_late) | (!is_after_kink & has_holes & is_unsure)
        } else {
            S::Mask::NONE
        };
        let is_viable = lanes
            & !is_hopeless
            & state.qop.abs().is_at_most(max_qop)
            & quality.trailing_holes.is_at_most(settings.max_holes_in_a_row)
            & (quality.holes + quality.trailing_holes).is_at_most(settings.max_holes);
        let has_visits = branch.visits.is_below(MODULES_PER_HIT * self.best.hits.stride);
        (outcome.continues, outcome.is_out_of_visits) =
            (is_viable & has_visits, is_viable & !has_visits);
        outcome
    }
}
