//! Following one leg of a track, with its branches.

use algebra::{Real, Symmetric};
use detray::{Propagator, Sense};
use vecmem::View;

use super::branch::{Branch, End};
use super::{Estimate, Legs, Start, Tally};
use crate::NONE;
use crate::batch::{Batch, Counter};
use crate::clustering::Measurements;
use crate::kernel::{Memory, StepKernel};
use crate::motion::Motion;
use crate::readout::Readout;
use crate::seeding::Seeds;
use detray::geometry::DetectorView;

/// Branches that can wait at one time.
const STACK: usize = 3;

/// How a leg is searched.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Limits<S: Real> {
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
    pub max_holes: u32,
    pub max_holes_in_a_row: u32,
    pub max_branches: u32,
}

/// Follows each leg from its start to its end, in one thread, and keeps its best branch.
///
/// The search is depth first. The best hit is always taken at once, and the runner-up waits on a
/// small stack, so a clean track costs no more than with no branching at all.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FollowTracks<S: Real, P: Motion<S>> {
    pub(crate) stepper: P,
    pub(crate) limits: Limits<S>,
    pub(crate) pass: u32,
    pub(crate) sense: Sense,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) readout: Readout<S>,
    pub(crate) batch: Batch,
    pub(crate) measurements: Measurements<S>,
    pub(crate) seeds: Seeds,
    pub(crate) starts: View<Start<S>>,
    /// The seeds of the pass, in the order to follow them in.
    pub(crate) order: View<u32>,
    /// The best branch so far, while another is tried. Its `tallies` are not used.
    pub(crate) saved: Legs<S>,
    /// The branch at hand, and in the end the best.
    pub(crate) best: Legs<S>,
}

/// A leg that is being followed.
pub struct Leg<S: Real, P: Motion<S>> {
    branch: Branch<S, P>,
    seed: u32,
    event: u32,
    /// Branches on the stack.
    waiting: u32,
    /// Branches that were offered, with the first.
    branches: u32,
    steps: u32,
    best_score: S,
    /// The loss of the best branch that went all the way: one that has lost more cannot win.
    bound: S,
}

/// The branches that wait, each with the estimate at its last hit.
pub struct Waiting<S: Real, P: Motion<S>>([Option<Fork<S, P>>; STACK]);

type Fork<S, P> = (Branch<S, P>, Estimate<S>);

impl<S: Real, P: Motion<S>> Default for Waiting<S, P> {
    #[inline(always)]
    fn default() -> Self {
        Self([None; STACK])
    }
}

impl<S: Real, P: Motion<S>> StepKernel for FollowTracks<S, P> {
    const NAME: &'static str = "follow_tracks";
    type State = Leg<S, P>;
    type Stack = Waiting<S, P>;

    fn capacity(&self) -> u32 {
        self.starts.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.len(memory, self.pass)
    }

    #[inline(always)]
    fn begin(&self, memory: Memory<'_>, item: u32) -> Option<Leg<S, P>> {
        let (work, seed) = (
            memory.work,
            self.seeds.first(memory, self.pass, 0) + self.order.get(memory.work, item),
        );
        let Start { estimate, guides, event } = self.starts.get(work, seed);
        let nothing: Tally<S> = bytemuck::Zeroable::zeroed();
        self.best.tallies.set(work, seed, nothing);
        if guides[0] == NONE {
            return None;
        }
        for i in 0..3 {
            self.best.hits.set(work, seed, i as u32, guides[i]);
        }
        let module = self.measurements.clusters.get(work, guides[0]).module;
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
            visits: 0,
        };

        Some(Leg {
            branch,
            seed,
            event,
            waiting: 0,
            branches: 1,
            steps: 0,
            best_score: -S::INFINITY,
            bound: S::INFINITY,
        })
    }

    #[inline(always)]
    fn step(
        &self,
        memory: Memory<'_>,
        leg: &mut Leg<S, P>,
        Waiting(stack): &mut Waiting<S, P>,
    ) -> bool {
        let (work, seed, event) = (memory.work, leg.seed, leg.event);
        let outcome = self.cross_module(
            memory,
            seed,
            event,
            &mut leg.branch,
            #[inline(always)]
            |other| {
                leg.branches += 1;
                match stack.get_mut(leg.waiting as usize) {
                    Some(place) if leg.branches <= self.limits.max_branches => {
                        *place = Some((other, self.best.ends.get(work, seed)));
                        leg.waiting += 1;
                    }
                    _ => leg.branches = leg.branches.max(self.limits.max_branches + 1),
                }
            },
        );
        leg.steps += 1;
        let tally = leg.branch.tally;
        let end = match outcome {
            Ok(()) if self.loss(&tally) < leg.bound => return true,
            Ok(()) => End::Dropped,
            Err(end) => end,
        };
        match end {
            End::Failed => self.batch.count(memory, event, Counter::LostInPropagation),
            End::Full => self.batch.count(memory, event, Counter::HitLimited),
            End::Through | End::Dropped => {}
        }
        let is_best = tally.hits >= 3 && tally.score > leg.best_score;
        if is_best {
            self.best.tallies.set(work, seed, tally);
            leg.best_score = tally.score;
            if end == End::Through {
                leg.bound = self.loss(&tally);
            }
        }
        if is_best == (leg.waiting > 0) {
            let (from, to) =
                if is_best { (self.best, self.saved) } else { (self.saved, self.best) };
            to.ends.set(work, seed, from.ends.get(work, seed));
            for i in 0..self.best.tallies.get(work, seed).hits {
                to.hits.set(work, seed, i, from.hits.get(work, seed, i));
            }
        }

        if let Some(Some((branch, end))) = stack.get((leg.waiting as usize).wrapping_sub(1)) {
            self.best.ends.set(work, seed, *end);
            (leg.branch, leg.waiting) = (*branch, leg.waiting - 1);
            return true;
        }
        self.batch.work(
            memory,
            event,
            Counter::ModulesVisited,
            Some(Counter::LongestLeg),
            leg.steps,
        );
        if leg.branches > self.limits.max_branches {
            self.batch.count(memory, event, Counter::BranchLimited);
        }
        false
    }
}

impl<S: Real, P: Motion<S>> FollowTracks<S, P> {
    /// How far a branch is below the score of a perfect one that crossed the same modules.
    #[inline(always)]
    fn loss(&self, tally: &Tally<S>) -> S {
        let holes = S::of_i32((tally.holes + tally.open_holes) as i32);
        holes.mul_add(self.limits.hole_cost + self.limits.hit_score, tally.chi2)
    }
}
