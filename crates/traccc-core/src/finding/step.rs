//! One step of track finding: propagating a branch to its next module, and choosing a hit there.

use crate::candidates::TrackEstimate;
use algebra::{Integer, Lanewise, Mask, Scalar, Wide};
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP};
use detray::{Destination, Extrapolator, Sense, Tolerance};
use traccc_model::records::NONE;

use super::branch::{Branch, Leg, StepOutcome};
use super::choice::HitChoice;
use super::nearest::{Choices, NO_HIT, around, nearest_two};
use super::odds;
use super::{BranchQuality, FollowTracks, MaybeExtensions, SearchSettings};
use crate::electrons::Radiating;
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
/// The number of a branch's latest hits that it may not take again. The update at a hit can move a
/// grazing track back in front of a module that it has just crossed.
const RECENT_HITS: u32 = 3;

impl<S: Scalar, P: PropagationKind<S>, X: MaybeExtensions<S::Number>> FollowTracks<S, P, X> {
    /// Returns where `branch` goes next. If its next module is not known, the tolerance at the modules'
    /// edges follows from the track's errors.
    #[inline(always)]
    fn destination(&self, branch: &Branch<S, P>, given_hits: S::Integer) -> Destination<S> {
        let (c, sigmas) = (&branch.covariance, S::splat(self.settings.edge_sigmas));
        // The larger position error counts only once. Otherwise the error along a long strip
        // would make the search reach far across it.
        let (u, v) = (c[(LOC0, LOC0)], c[(LOC1, LOC1)]);
        let distance = (sigmas.squared() * u.lesser(v)).greater(u.greater(v)).sqrt();
        let angle = sigmas * c[(ANGLE_U, ANGLE_U)].greater(c[(ANGLE_V, ANGLE_V)]).sqrt();
        Destination {
            module: branch.module,
            searches_next: (branch.quality.hits + 1).equals(given_hits),
            tolerance: Tolerance {
                distance: S::splat(self.settings.max_edge_tolerance).lesser(distance),
                angle: S::splat(self.settings.max_edge_angle).lesser(angle),
            },
            sigmas,
        }
    }

    /// Returns the `lanes` in which `hit` is one of the [`RECENT_HITS`] of `branch`, which grew from `seed`.
    #[inline(always)]
    fn has_recent_hit(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        seed: S::Integer,
        branch: &Branch<S, P>,
        hit: S::Integer,
    ) -> S::Mask {
        let (count, mut has_hit) = (branch.quality.hits, S::Mask::NONE);
        if lanes.any() {
            for back in 1..=RECENT_HITS {
                let exists = lanes & !count.is_below(back);
                let index = count.masked(exists) - S::Integer::from(back).masked(exists);
                has_hit |= exists
                    & self.best.hits.get(memory.work, seed.confined(exists), index).equals(hit);
            }
        }
        has_hit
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
        Leg { seed, event, given_hits, scattering_scale, min_log_odds }: Leg<S>,
        branch: &mut Branch<S, P>,
        mut fork: impl FnMut(S::Mask, Branch<S, P>),
    ) -> StepOutcome<S> {
        let (work, detector, settings) = (
            memory.work,
            self.detector.on(memory.constants),
            SearchSettings::<S>::splat(self.settings),
        );
        let destination = self.destination(branch, given_hits);
        let mut actor = CovarianceActor {
            covariance: branch.covariance,
            mass: settings.mass,
            reference_qop: None,
            scattering_scale: (settings.max_mass * branch.track.state().qop)
                .squared()
                .lesser(branch.quality.scattering_scale().greater(scattering_scale) - S::ONE)
                + S::ONE,
        };
        let extensions = self.extensions.get();
        let variance = extensions.map(
            #[inline(always)]
            |extensions| S::splat(extensions.radiation_variance),
        );
        let radiating = &mut Radiating { actor: &mut actor, variance };
        let arrival =
            branch.track.extrapolate(lanes, detector, &self.stepper, destination, radiating);
        let (state, field) = (*branch.track.state(), arrival.field);
        if self.field_error.is_used() {
            self.field_error.add(&mut actor.covariance, state.qop, field, arrival.path);
        }
        (branch.path, branch.covariance) = (branch.path + arrival.path, actor.covariance);
        let turn = (branch.path * state.qop * S::splat(self.field_error.central.z)).abs();
        let mut has_curled = settings.max_turn.is_below(turn);
        if self.sense == Sense::Forward && self.follows_loopers == 0 {
            // A track that has curled round and is moving towards the beam again ends here.
            has_curled |= approaches_beam(&state);
        }
        let (is_under_way, max_visits) =
            (arrival.is_under_way & !has_curled, MODULES_PER_HIT * self.best.hits.stride);
        branch.visits = branch.visits + S::Integer::count(is_under_way);
        let mut outcome = StepOutcome {
            continues: is_under_way & branch.visits.is_below(max_visits),
            is_complete: lanes & !arrival.has_failed & !is_under_way,
            impact_gain: S::ZERO,
            has_failed: arrival.has_failed,
            is_full: S::Mask::NONE,
            is_out_of_visits: is_under_way & !branch.visits.is_below(max_visits),
        };
        if arrival.at_beam_line.any() {
            let gain = self.prior.of_impact(&state, &actor.covariance);
            outcome.impact_gain.set_if(arrival.at_beam_line, gain);
        }
        let Some((mut lanes, crossing)) = arrival.on_module else { return outcome };
        let is_after_kink = if self.after_kink == 1 {
            branch.quality.hits.equals(given_hits)
        } else {
            S::Mask::NONE
        };
        let searches = branch.module.equals(NONE) | is_after_kink;
        lanes &= !(searches & has_curled);
        if !lanes.any() {
            return outcome;
        }
        outcome.is_complete &= !lanes;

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
            let (predicted, limit) = (prediction.position(), self.settings.max_chi2);
            let lanes = lanes & searches & !grazes;
            let choices = Choices {
                range: if periods.is_none() && !self.readout.has_unequal_cells() {
                    around(memory, lanes, &predicted, &incidence, &self.measurements, range, limit)
                } else {
                    range
                },
                after: S::Integer::select(branch.module.equals(NONE), NONE.into(), branch.choice),
                is_excluded: self.is_excluded,
            };
            let found =
                nearest_two(memory, lanes, &predicted, periods, &self.measurements, choices, limit);
            nearest.set_if(searches, found);
            nearest[1].set_if(is_after_kink, NO_HIT.into());
        }
        let limit = S::select(searches & !is_after_kink, settings.max_chi2, S::INFINITY);
        let window = extensions.and_then(
            #[inline(always)]
            |extensions| extensions.window(work, seed.confined(lanes), &state),
        );
        let [best, second] =
            self.ranked(memory, lanes, &prediction, (&incidence, periods, window), nearest, limit);
        let HitChoice { index: choice, chi2, point } = best;
        let is_far = is_after_kink & S::of(MAX_CHI2_AFTER_KINK).is_below(prediction.chi2(&point));
        let is_repeated = self.has_recent_hit(
            memory,
            lanes & searches & !choice.equals(NO_HIT),
            seed,
            branch,
            choice,
        );
        let is_hit = !choice.equals(NO_HIT) & !is_far & !is_repeated;
        let has_second =
            !second.index.equals(NO_HIT) & second.chi2.is_below(chi2 + settings.branch_chi2);
        let bears_hole =
            min_log_odds.is_below(branch.quality.log_odds - S::HALF * settings.hole_cost);
        let is_doubtful =
            has_second | (settings.branch_chi2.is_below(chi2) & bears_hole) | is_after_kink;
        let forks = lanes & searches & is_hit & is_doubtful;
        if forks.any() {
            let mut other = S::Integer::select(has_second, second.index, NO_HIT.into());
            other.set_if(is_after_kink, choice);
            fork(forks, Branch { module: crossing.module, choice: other, ..*branch });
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
                & !(grazes | is_repeated)
                & !self.readout.is_dead(memory.constants, crossing.module)
                & detector.is_well_inside(&crossing, [sigmas * v0.sqrt(), sigmas * v1.sqrt()]);
            quality.trailing_holes = quality.trailing_holes + S::Integer::count(is_hole);
            quality.log_odds.set_if(is_hole, quality.log_odds - S::HALF * settings.hole_cost);
        }
        if hits.any() {
            let (mut state, mut covariance) = (state, actor.covariance);
            prediction.update(&mut state, &mut covariance, &crossing, field, &point);
            if is_after_kink.any() {
                let late = S::of(LATE_KINK_SHARE) * (settings.kink_momentum * state.qop).squared();
                for i in ANGLE_U..QOP {
                    covariance[(i, i)] += S::select(is_after_kink, late, S::ZERO);
                }
            }
            branch.track.state().set_if(hits, state);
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
        branch.track.pass_through(
            lanes,
            detector,
            &crossing,
            &mut Radiating { actor: &mut actor, variance },
        );
        branch.covariance = actor.covariance;
        branch.visits = branch.visits + S::Integer::count(lanes);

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
        let state = *branch.track.state();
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
        let least = min_log_odds.greater(branch.fallback - settings.max_log_odds_loss);
        let is_viable = lanes
            & !is_hopeless
            & (is_initial | least.is_at_most(quality.log_odds))
            & state.qop.abs().is_at_most(max_qop)
            & quality.trailing_holes.is_at_most(settings.max_holes_in_a_row)
            & (quality.holes + quality.trailing_holes).is_at_most(settings.max_holes);
        let has_visits = branch.visits.is_below(max_visits);
        outcome.continues |= is_viable & has_visits;
        outcome.is_out_of_visits |= is_viable & !has_visits;
        outcome
    }
}
