//! The kernel that follows one leg of each seed (its outward or inward search), with its branches.

use algebra::{Integer, Lanewise, Mask, Scalar, Symmetric, Wide};
use detray::{Propagator, Sense};
use traccc_model::records::{Counter, NONE};
use vecmem::View;

use super::branch::Branch;
use super::stack::{BranchStack, PendingBranch, STACK_DEPTH};
use super::{BranchQuality, LegResults, LegStart};
use crate::batch::Batch;
use crate::clustering::Measurements;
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
    /// The largest χ² increment of a hit.
    pub max_chi2: S,
    /// The score that a hit adds, before its χ² is subtracted.
    pub hit_score: S,
    /// The second-best hit starts a branch if its χ² is within this of the best hit's. Otherwise,
    /// taking no hit starts a branch if the best hit's χ² is above this.
    pub branch_chi2: S,
    /// The score that a hole subtracts.
    pub hole_cost: S,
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
    pub max_holes: S::Integer,
    pub max_holes_in_a_row: S::Integer,
    pub max_branches: S::Integer,
}

algebra::wide!(SearchSettings<S: Scalar> {
    mass, max_chi2, hit_score, branch_chi2, hole_cost, size_cost, max_curvature, edge_sigmas,
    max_edge_tolerance, max_edge_angle, extra_hit_variance, max_holes, max_holes_in_a_row,
    max_branches
});

/// Follows each leg from its start to its end, in one thread or SIMD lane, and keeps its best
/// branch.
///
/// The search is depth first. The best hit on a module is taken at once, and the alternative waits
/// on a small stack, so an isolated track costs no more than it would without branching.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FollowTracks<S: Scalar, P: PropagationKind<S>> {
    pub(crate) stepper: P,
    pub(crate) settings: SearchSettings<S::Number>,
    pub(crate) pass: u32,
    /// The direction of the leg: `Forward` is outward, and `Backward` inward.
    pub(crate) sense: Sense,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) readout: Readout<S::Number>,
    pub(crate) batch: Batch,
    pub(crate) measurements: Measurements<S::Number>,
    pub(crate) seeds: Seeds,
    pub(crate) starts: View<LegStart<S::Number>>,
    /// The indices of the seeds within the pass, in the order in which they are followed.
    pub(crate) order: View<u32>,
    /// A copy of the best branch so far, while another is tried. Its `qualities` are not used.
    pub(crate) saved: LegResults<S::Number>,
    /// The current branch during the search, and the best one after it.
    pub(crate) best: LegResults<S::Number>,
}

/// The state of one leg between two steps of [`FollowTracks`].
pub struct LegState<S: Scalar, P: PropagationKind<S>> {
    branch: Branch<S, P>,
    seed: S::Integer,
    event: S::Integer,
    /// The number of branches on the stack.
    pending: S::Integer,
    /// The number of branches so far, including the first. It exceeds `max_branches` if one was
    /// left untried.
    branches: S::Integer,
    /// The number of steps taken, summed over all branches.
    steps: S::Integer,
    best_score: S,
    /// The score deficit of the best branch that crossed all its modules. A branch with a larger
    /// deficit cannot win, and is dropped.
    deficit_bound: S,
}

impl<S: Scalar, P: PropagationKind<S>> StepKernel for FollowTracks<S, P> {
    const NAME: &'static str = "follow_tracks";
    type Item = S::Integer;
    type State = LegState<S, P>;
    type Stack = BranchStack<S, P>;

    fn capacity(&self) -> u32 {
        self.starts.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.offsets.len(memory, self.pass)
    }

    #[inline(always)]
    fn begin(&self, memory: Memory<'_>, item: S::Integer) -> Option<(S::Mask, LegState<S, P>)> {
        let (work, mut lanes) = (memory.work, in_use(item));
        let index_in_pass: S::Integer = self.order.gather(work, item.confined(lanes));
        let seed = index_in_pass + self.seeds.offsets.first(memory, self.pass, 0);
        let LegStart::<S> { estimate, seed_hits, event } = self.starts.gather(work, seed);
        let empty: BranchQuality<S> = bytemuck::Zeroable::zeroed();
        self.best.qualities.scatter(work, lanes, seed, empty);
        lanes &= !seed_hits[0].equals(NONE);
        if !lanes.any() {
            return None;
        }
        for i in 0..3 {
            self.best.hits.scatter(work, lanes, seed, (i as u32).into(), seed_hits[i]);
        }
        let module = self.measurements.module(work, seed_hits[0].masked(lanes));
        let branch = Branch {
            track: Propagator::on_module(
                self.detector.on(memory.constants),
                module,
                estimate.state,
                self.sense,
            ),
            covariance: Symmetric::from_diagonal(estimate.variances),
            quality: empty,
            module,
            choice: seed_hits[0],
            visits: 0.into(),
        };
        let leg = LegState {
            branch,
            seed,
            event,
            pending: 0.into(),
            branches: 1.into(),
            steps: 0.into(),
            best_score: -S::INFINITY,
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
            (memory.work, leg.seed, leg.event, self.settings.max_branches);
        let outcome = self.cross_module(
            memory,
            lanes,
            [seed, event],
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
                    stack.put(fits, leg.pending, PendingBranch { branch: other, end });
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
        let is_best = ends & !quality.hits.is_below(3u32) & leg.best_score.is_below(quality.score);
        self.best.qualities.scatter(work, is_best, seed, quality);
        leg.best_score.set_if(is_best, quality.score);
        leg.deficit_bound.set_if(is_best & outcome.is_complete, self.score_deficit(&quality));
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
        self.batch.count_lanes(
            memory,
            is_done & !leg.branches.is_at_most(max_branches),
            event,
            Counter::BranchLimited,
        );
        lanes & !is_done
    }
}

impl<S: Scalar, P: PropagationKind<S>> FollowTracks<S, P> {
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
        to.ends.set(work, seed, from.ends.get(work, seed));
        for i in 0..self.best.qualities.get(work, seed).hits {
            to.hits.set(work, seed, i, from.hits.get(work, seed, i));
        }
    }
}
