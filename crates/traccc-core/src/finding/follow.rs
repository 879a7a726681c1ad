//! Following one leg of a track, with its branches.

use algebra::{Integer, Lanewise, Mask, Scalar, Symmetric, Wide};
use detray::{Propagator, Sense};
use traccc_model::records::{Counter, NONE};
use vecmem::View;

use super::branch::Branch;
use super::waiting::{Fork, STACK, Waiting};
use super::{Legs, Start, Tally};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::{Memory, StepKernel, in_use};
use crate::readout::Readout;
use crate::seeding::Seeds;
use detray::geometry::DetectorView;
use traccc_model::propagation::PropagationKind;

/// How a leg is searched.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Limits<S: Scalar> {
    pub mass: S,
    pub max_chi2: S,
    /// A hit adds this, less its χ², to the score.
    pub hit_score: S,
    /// A second hit is a branch if its χ² is within this of the best's; and no hit at all is one if
    /// the best's is above this.
    pub branch_chi2: S,
    pub hole_cost: S,
    /// Of a cluster that is wrong in length by a cell or more.
    pub size_cost: S,
    /// q/pT beyond which a branch is dropped, in 1/GeV.
    pub max_curvature: S,
    pub max_holes: S::Integer,
    pub max_holes_in_a_row: S::Integer,
    pub max_branches: S::Integer,
}

algebra::wide!(Limits<S: Scalar> {
    mass, max_chi2, hit_score, branch_chi2, hole_cost, size_cost, max_curvature, max_holes,
    max_holes_in_a_row, max_branches
});

/// Follows each leg from its start to its end, in one thread or lane, and keeps its best branch.
///
/// The search is depth first. The best hit is always taken at once, and the runner-up waits on a
/// small stack, so a clean track costs no more than with no branching at all.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FollowTracks<S: Scalar, P: PropagationKind<S>> {
    pub(crate) stepper: P,
    pub(crate) limits: Limits<S::Number>,
    pub(crate) pass: u32,
    pub(crate) sense: Sense,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) readout: Readout<S::Number>,
    pub(crate) batch: Batch,
    pub(crate) measurements: Measurements<S::Number>,
    pub(crate) seeds: Seeds,
    pub(crate) starts: View<Start<S::Number>>,
    /// The seeds of the pass, in the order to follow them in.
    pub(crate) order: View<u32>,
    /// The best branch so far, while another is tried. Its `tallies` are not used.
    pub(crate) saved: Legs<S::Number>,
    /// The branch at hand, and in the end the best.
    pub(crate) best: Legs<S::Number>,
}

/// A leg that is being followed.
pub struct Leg<S: Scalar, P: PropagationKind<S>> {
    branch: Branch<S, P>,
    seed: S::Integer,
    event: S::Integer,
    /// Branches on the stack.
    waiting: S::Integer,
    /// Branches that were offered, with the first.
    branches: S::Integer,
    steps: S::Integer,
    best_score: S,
    /// The loss of the best branch that went all the way: one that has lost more cannot win.
    bound: S,
}

impl<S: Scalar, P: PropagationKind<S>> StepKernel for FollowTracks<S, P> {
    const NAME: &'static str = "follow_tracks";
    type Item = S::Integer;
    type State = Leg<S, P>;
    type Stack = Waiting<S, P>;

    fn capacity(&self) -> u32 {
        self.starts.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.offsets.len(memory, self.pass)
    }

    #[inline(always)]
    fn begin(&self, memory: Memory<'_>, item: S::Integer) -> Option<(S::Mask, Leg<S, P>)> {
        let (work, mut lanes) = (memory.work, in_use(item));
        let place: S::Integer = self.order.gather(work, item.confined(lanes));
        let seed = place + self.seeds.offsets.first(memory, self.pass, 0);
        let Start::<S> { estimate, guides, event } = self.starts.gather(work, seed);
        let nothing: Tally<S> = bytemuck::Zeroable::zeroed();
        self.best.tallies.scatter(work, lanes, seed, nothing);
        lanes &= !guides[0].equals(NONE);
        if !lanes.any() {
            return None;
        }
        for i in 0..3 {
            self.best.hits.scatter(work, lanes, seed, (i as u32).into(), guides[i]);
        }
        let module = self.measurements.module(work, guides[0].masked(lanes));
        let branch = Branch {
            track: Propagator::on_module(
                self.detector.on(memory.constants),
                module,
                estimate.state,
                self.sense,
            ),
            covariance: Symmetric::from_diagonal(estimate.variances),
            tally: nothing,
            module,
            choice: guides[0],
            visits: 0.into(),
        };
        let leg = Leg {
            branch,
            seed,
            event,
            waiting: 0.into(),
            branches: 1.into(),
            steps: 0.into(),
            best_score: -S::INFINITY,
            bound: S::INFINITY,
        };
        Some((lanes, leg))
    }

    #[inline(always)]
    fn step(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        leg: &mut Leg<S, P>,
        stack: &mut Waiting<S, P>,
    ) -> S::Mask {
        let (work, seed, event, max_branches) =
            (memory.work, leg.seed, leg.event, self.limits.max_branches);
        let outcome = self.cross_module(
            memory,
            lanes,
            [seed, event],
            &mut leg.branch,
            #[inline(always)]
            |forks, other| {
                leg.branches = leg.branches + S::Integer::count(forks);
                let fits = forks
                    & leg.waiting.is_below(STACK as u32)
                    & leg.branches.is_at_most(max_branches);
                leg.branches.set_if(forks & !fits, leg.branches.greater(max_branches + 1));
                if fits.any() {
                    let end = self.best.ends.gather(work, seed.confined(fits));
                    stack.put(fits, leg.waiting, Fork { branch: other, end });
                    leg.waiting = leg.waiting + S::Integer::count(fits);
                }
            },
        );
        leg.steps = leg.steps + 1;
        let tally = leg.branch.tally;
        let goes_on = outcome.goes_on & self.loss(&tally).is_below(leg.bound);
        let ends = lanes & !goes_on;
        if !ends.any() {
            return lanes;
        }
        self.batch.count_lanes(memory, outcome.has_failed, event, Counter::LostInPropagation);
        self.batch.count_lanes(memory, outcome.is_full, event, Counter::HitLimited);
        self.batch.count_lanes(memory, outcome.is_out_of_visits, event, Counter::VisitLimited);
        let is_best = ends & !tally.hits.is_below(3u32) & leg.best_score.is_below(tally.score);
        self.best.tallies.scatter(work, is_best, seed, tally);
        leg.best_score.set_if(is_best, tally.score);
        leg.bound.set_if(is_best & outcome.is_through, self.loss(&tally));
        let resumes = ends & !leg.waiting.equals(0u32);
        (ends & !(is_best ^ resumes)).for_each(
            #[inline(always)]
            |lane| self.keep_best(memory, seed.lane(lane), is_best.lane(lane)),
        );

        if resumes.any() {
            leg.waiting = leg.waiting - S::Integer::count(resumes);
            stack.take(
                resumes,
                leg.waiting,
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
    /// How far a branch is below the score of a perfect one that crossed the same modules.
    #[inline(always)]
    fn loss(&self, tally: &Tally<S>) -> S {
        let holes = S::of_integer(tally.holes + tally.open_holes);
        holes.mul_add(S::splat(self.limits.hole_cost + self.limits.hit_score), tally.chi2)
    }

    /// Saves the branch at hand if it `is_best`, and else brings the best back.
    #[inline(always)]
    fn keep_best(&self, memory: Memory<'_>, seed: u32, is_best: bool) {
        let (work, (from, to)) =
            (memory.work, if is_best { (self.best, self.saved) } else { (self.saved, self.best) });
        to.ends.set(work, seed, from.ends.get(work, seed));
        for i in 0..self.best.tallies.get(work, seed).hits {
            to.hits.set(work, seed, i, from.hits.get(work, seed, i));
        }
    }
}
