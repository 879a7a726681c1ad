//! The kernel that follows one leg of each seed (its outward or inward search), with its branches.

use algebra::{Integer, Lanewise, Mask, Scalar, Symmetric, Wide};
use detray::{Extrapolator, Sense};
use traccc_model::records::{Counter, NONE};
use vecmem::{AppendView, View};

use super::branch::{Branch, Leg, StepOutcome};
use super::stack::{BranchStack, PendingBranch, STACK_DEPTH};
use super::{BranchQuality, LegResults, LegStart, MaybeExtensions, TrackPrior};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::field_error::FieldError;
use crate::kernel::{Memory, StepKernel, in_use};
use crate::readout::Readout;
use crate::seeding::Seeds;
use detray::geometry::DetectorView;
use traccc_model::propagation::PropagationKind;

/// The settings of the search, in the kernels' precision. Most are those of the same name in the
/// configuration's section `finding`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SearchSettings<S: Scalar> {
    /// The particle's assumed mass, in GeV.
    pub mass: S,
    /// The greatest mass that the scattering may be scaled up to, in GeV.
    pub max_mass: S,
    /// The momentum transfer of a kink, as a standard deviation on each axis, in GeV.
    pub kink_momentum: S,
    /// The largest χ² increment of a hit.
    pub max_chi2: S,
    /// A hit adds at most (`hit_score` − χ²)/2 to the log odds.
    pub hit_score: S,
    /// The second-best hit starts a branch if its χ² is within this of the best hit's. Otherwise,
    /// taking no hit starts a branch if the best hit's χ² is above this.
    pub branch_chi2: S,
    /// Twice what a hole subtracts from the log odds.
    pub hole_cost: S,
    /// The most by which a branch's log odds may fall below those that it would have if it ended earlier.
    pub max_log_odds_loss: S,
    /// The χ² added for a cluster whose length is wrong by a cell or more.
    pub size_cost: S,
    /// The |q/pT| above which a branch is dropped, in e/GeV.
    pub max_curvature: S,
    /// The number of standard deviations by which a track may miss a module that is still searched,
    /// must be inside one to leave a hole, and may exceed `max_curvature`.
    pub edge_sigmas: S,
    /// The upper limit on the tolerance at a module's edge, at the start of a step, in mm.
    pub max_edge_tolerance: S,
    /// The upper limit on the growth of the edge tolerance with path length, in rad.
    pub max_edge_angle: S,
    /// The variance added to each measurement so that tails do not end a search, in pitch².
    pub extra_hit_variance: S,
    /// The greatest angle by which a track may turn between two hits, in rad.
    pub max_turn: S,
    pub max_holes: S::Integer,
    pub max_holes_in_a_row: S::Integer,
    pub max_branches: S::Integer,
}

algebra::wide!(SearchSettings<S: Scalar> {
    mass, max_mass, kink_momentum, max_chi2, hit_score, branch_chi2, hole_cost, max_log_odds_loss, size_cost, max_curvature, edge_sigmas,
    max_edge_tolerance, max_edge_angle, extra_hit_variance, max_turn, max_holes, max_holes_in_a_row,
    max_branches
});

/// Follows each leg from its start to its end, in one thread or SIMD lane, and keeps its best
/// branch.
///
/// The search is depth first. The best hit on a module is taken at once, and the alternative waits
/// on a small stack, so an isolated track costs no more than it would without branching.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FollowTracks<S: Scalar, P: PropagationKind<S>, X = ()> {
    pub(crate) stepper: P,
    pub(crate) settings: SearchSettings<S::Number>,
    pub(crate) prior: TrackPrior<S::Number>,
    pub(crate) field_error: FieldError<S::Number>,
    pub(crate) pass: u32,
    /// 1 if the search continues the listed legs after a kink, and 0 if it starts a leg for each
    /// seed.
    pub(crate) after_kink: u32,
    /// 1 if the outward leg goes on when the track turns back towards the beam, and otherwise 0.
    pub(crate) follows_loopers: u32,
    /// The direction of the leg: `Forward` is outward, and `Backward` inward.
    pub(crate) sense: Sense,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) readout: Readout<S::Number>,
    /// For each module, 1 over the range of each local coordinate.
    pub(crate) inverse_sizes: View<[S::Number; 2]>,
    /// For each measurement, 1 if a candidate of an earlier pass has it, and otherwise 0.
    pub(crate) is_taken: View<u32>,
    /// The flags of the measurements that may not be taken. It is empty if all may.
    pub(crate) is_excluded: View<u32>,
    pub(crate) batch: Batch,
    pub(crate) measurements: Measurements<S::Number>,
    pub(crate) seeds: Seeds,
    pub(crate) starts: View<LegStart<S::Number>>,
    /// The indices of the seeds within the pass, in the order in which they are followed.
    /// Only a search after a kink uses the list's length.
    pub(crate) order: AppendView<u32>,
    /// A copy of the best branch so far, while another is tried. Its `qualities` are those of the
    /// current branch at the hit where its log odds were greatest, to which it is cut back if later
    /// hits do not raise them.
    pub(crate) saved: LegResults<S::Number>,
    /// The current branch during the search, and the best one after it.
    pub(crate) best: LegResults<S::Number>,
    /// It is the last field, so that the kernel without extensions takes the first bytes of the same struct.
    pub(crate) extensions: X,
}

/// The state of one leg between two steps of [`FollowTracks`].
pub struct LegState<S: Scalar, P: PropagationKind<S>> {
    branch: Branch<S, P>,
    leg: Leg<S>,
    /// The number of branches on the stack.
    pending: S::Integer,
    /// The number of branches so far, including the first. It exceeds `max_branches` if one was
    /// left untried.
    branches: S::Integer,
    /// The number of steps taken, summed over all branches.
    steps: S::Integer,
    best_log_odds: S,
    /// The score deficit of the best branch that crossed all its modules. A branch with a larger
    /// deficit is unlikely to reach greater log odds, and is dropped.
    deficit_bound: S,
}

impl<S: Scalar, P: PropagationKind<S>, X: MaybeExtensions<S::Number>> StepKernel
    for FollowTracks<S, P, X>
{
    const NAME: &'static str = X::KERNEL;
    type Item = S::Integer;
    type State = LegState<S, P>;
    type Stack = BranchStack<S, P>;

    fn entry(&self) -> (&'static str, usize) {
        match self.extensions.get() {
            Some(_) => (Self::NAME, size_of::<Self>()),
            None => (FollowTracks::<S, P>::NAME, size_of::<FollowTracks<S, P>>()),
        }
    }

    fn capacity(&self) -> u32 {
        self.starts.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        if self.after_kink == 1 {
            self.order.len(memory.work).unwrap_or(0)
        } else {
            self.seeds.offsets.len(memory, self.pass)
        }
    }

    #[inline(always)]
    fn begin(&self, memory: Memory<'_>, item: S::Integer) -> Option<(S::Mask, LegState<S, P>)> {
        let (work, mut lanes) = (memory.work, in_use(item));
        let index_in_pass: S::Integer = self.order.items.gather(work, item.confined(lanes));
        let seed = index_in_pass + self.seeds.offsets.first(memory, self.pass, 0);
        let LegStart::<S> {
            estimate,
            initial_hits,
            event,
            log_odds,
            scattering_scale,
            min_log_odds,
            ..
        } = self.starts.gather(work, seed);
        let mut quality: BranchQuality<S> = bytemuck::Zeroable::zeroed();
        let (mut given_hits, mut best_log_odds) = (S::Integer::from(1), -S::INFINITY);
        if self.after_kink == 1 {
            // The leg's last hit is filtered again, and the leg as it is is the branch to beat.
            quality = self.best.qualities.gather(work, seed);
            (given_hits, best_log_odds) = (quality.hits, quality.log_odds);
            (quality.hits, quality.trailing_holes, quality.kink) =
                (given_hits - 1, 0.into(), given_hits);
        } else {
            self.best.qualities.scatter(work, lanes, seed, quality);
            lanes &= !initial_hits[0].equals(NONE);
            if !lanes.any() {
                return None;
            }
            for i in 0..3 {
                self.best.hits.scatter(work, lanes, seed, (i as u32).into(), initial_hits[i]);
            }
            given_hits.set_if(!initial_hits[1].equals(NONE), 3.into());
        }
        quality.log_odds = log_odds;
        let module = self.measurements.module(work, initial_hits[0].masked(lanes));
        let branch = Branch {
            track: Extrapolator::start(
                self.detector.on(memory.constants),
                &self.stepper,
                module,
                estimate.state,
                self.sense,
            ),
            covariance: Symmetric::from_diagonal(estimate.variances),
            quality,
            fallback: log_odds,
            module,
            choice: initial_hits[0],
            visits: 0.into(),
            path: S::ZERO,
        };
        let leg = LegState {
            branch,
            leg: Leg { seed, event, given_hits, scattering_scale, min_log_odds },
            pending: 0.into(),
            branches: 1.into(),
            steps: 0.into(),
            best_log_odds,
            deficit_bound: S::INFINITY,
        };
        Some((lanes, leg))
    }

    #[inline(always)]
    fn step(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        leg: &mut LegState<S, P>,
        stack: &mut BranchStack<S, P>,
    ) -> S::Mask {
        let (work, seed, event, max_branches) =
            (memory.work, leg.leg.seed, leg.leg.event, self.settings.max_branches);
        let outcome = self.cross_module(
            memory,
            lanes,
            leg.leg,
            &mut leg.branch,
            #[inline(always)]
            |forks, other| {
                leg.branches = leg.branches + S::Integer::count(forks);
                let fits = forks
                    & leg.pending.is_below(STACK_DEPTH as u32)
                    & leg.branches.is_at_most(max_branches);
                leg.branches.set_if(forks & !fits, leg.branches.greater(max_branches + 1));
                if fits.any() {
                    let end = self.best.ends.gather(work, seed.confined(fits));
                    let kept = self.saved.qualities.gather(work, seed.confined(fits));
                    stack.put(fits, leg.pending, PendingBranch { branch: other, end, kept });
                    leg.pending = leg.pending + S::Integer::count(fits);
                }
            },
        );
        leg.steps = leg.steps + 1;
        let quality = leg.branch.quality;
        let continues =
            outcome.continues & self.score_deficit(&quality).is_below(leg.deficit_bound);
        let ends = lanes & !continues;
        if !ends.any() {
            return lanes;
        }
        self.batch.count_lanes(memory, outcome.has_failed, event, Counter::LostInPropagation);
        self.batch.count_lanes(memory, outcome.is_full, event, Counter::HitLimited);
        self.batch.count_lanes(memory, outcome.is_out_of_visits, event, Counter::VisitLimited);
        let kept = self.kept(memory, seed.confined(ends), &leg.branch, &outcome);
        let is_best = ends
            & !quality.hits.is_below(leg.leg.given_hits)
            & leg.best_log_odds.is_below(kept.log_odds);
        self.best.qualities.scatter(work, is_best, seed, kept);
        leg.best_log_odds.set_if(is_best, kept.log_odds);
        let is_whole = is_best & outcome.is_complete & kept.hits.equals(quality.hits);
        leg.deficit_bound.set_if(is_whole, self.score_deficit(&quality));
        let resumes = ends & !leg.pending.equals(0u32);
        // A best branch is saved if another follows it. It is restored if the last branch was
        // worse.
        (ends & !(is_best ^ resumes)).for_each(
            #[inline(always)]
            |lane| self.keep_best(memory, seed.lane(lane), is_best.lane(lane)),
        );

        if resumes.any() {
            leg.pending = leg.pending - S::Integer::count(resumes);
            stack.take(
                resumes,
                leg.pending,
                #[inline(always)]
                |lanes, fork| {
                    self.best.ends.scatter(work, lanes, seed, fork.end);
                    self.saved.qualities.scatter(work, lanes, seed, fork.kept);
                    leg.branch.set_if(lanes, fork.branch);
                },
            );
        }
        let is_done = ends & !resumes;
        self.batch.work(
            memory,
            is_done,
            event,
            Counter::ModulesVisited,
            Some(Counter::LongestLeg),
            leg.steps,
        );
        if self.after_kink == 0 {
            let is_limited = is_done & !leg.branches.is_at_most(max_branches);
            self.batch.count_lanes(memory, is_limited, event, Counter::BranchLimited);
        }
        lanes & !is_done
    }
}

impl<S: Scalar, P: PropagationKind<S>, X: MaybeExtensions<S::Number>> FollowTracks<S, P, X> {
    /// Returns the quality of a `branch` that has ended, without the hits at its end that did not
    /// raise its log odds. Those are added to `trailing_holes`, and the log odds pay for one hole in all.
    #[inline(always)]
    fn kept(
        &self,
        memory: Memory<'_>,
        seed: S::Integer,
        Branch { quality, fallback, .. }: &Branch<S, P>,
        outcome: &StepOutcome<S>,
    ) -> BranchQuality<S> {
        let mut kept: BranchQuality<S> = self.saved.qualities.gather(memory.work, seed);
        let is_whole = outcome.is_complete & kept.hits.equals(quality.hits);
        let later = quality.hits + quality.holes + quality.trailing_holes - kept.hits - kept.holes;
        kept.trailing_holes = later.greater(S::Integer::count(!is_whole));
        kept.log_odds = *fallback;
        // Only a branch that has reached the end of the leg, with a hit after its kink if it has one,
        // gets the prior's peak in d0.
        let counts = is_whole & kept.kink.is_below(kept.hits);
        kept.log_odds.set_if(counts, fallback.greater(quality.log_odds) + outcome.impact_gain);
        kept
    }

    /// Returns how far a branch's score is below that of a perfect one through the same modules.
    #[inline(always)]
    fn score_deficit(&self, quality: &BranchQuality<S>) -> S {
        let holes = S::of_integer(quality.holes + quality.trailing_holes);
        holes.mul_add(S::splat(self.settings.hole_cost + self.settings.hit_score), quality.chi2)
    }

    /// Saves the current branch if it `is_best`, and otherwise restores the saved one.
    #[inline(always)]
    fn keep_best(&self, memory: Memory<'_>, seed: u32, is_best: bool) {
        let (work, (from, to)) =
            (memory.work, if is_best { (self.best, self.saved) } else { (self.saved, self.best) });
        from.copy(work, seed, self.best.qualities.get(work, seed).hits, &to);
    }
}
