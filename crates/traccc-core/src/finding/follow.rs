//! Following one leg of a track, with its branches.

use algebra::{Real, Symmetric, Vector3};
use detray::stepper::Stepper;
use detray::{Crossing, Goal, Propagator, Search, Sense, Stop, Tolerance};
use vecmem::View;

use super::nearest::{SKIP, nearest_two};
use super::{Estimate, Legs, Start, Tally};
use crate::batch::{Batch, Counter};
use crate::clustering::{Measurements, Point};
use crate::kalman::{Filter, Prediction};
use crate::kernel::{ItemKernel, Memory};
use crate::readout::{Incidence, Readout, Refined};
use crate::seeding::Seeds;
use crate::{DetectorView, NONE};

/// Branches that can wait at one time.
const STACK: usize = 3;
/// Standard deviations by which a track may miss a module and still be looked for on it; and by
/// which it must be inside to leave a hole.
const EDGE_SIGMAS: f64 = 3.0;
/// The furthest that it may miss one, in mm.
const MAX_EDGE_TOLERANCE: f64 = 5.0;
/// Modules that a branch may visit, for each hit that it may have.
const MODULES_PER_HIT: u32 = 4;
/// Added to a measurement's variance, in cells², so that tails do not end a search.
const BLUR: f64 = 0.01;

/// How a leg is searched.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Limits<S: Real> {
    pub mass: S,
    /// A hit adds this, less its χ², to the score.
    pub max_chi2: S,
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
pub struct FollowTracks<S: Real, P> {
    pub(crate) stepper: P,
    pub(crate) limits: Limits<S>,
    pub(crate) pass: u32,
    pub(crate) sense: Sense,
    pub(crate) detector: DetectorView<S>,
    pub(crate) readout: Readout<S>,
    pub(crate) batch: Batch,
    pub(crate) measurements: Measurements<S>,
    pub(crate) seeds: Seeds,
    pub(crate) starts: View<Start<S>>,
    /// The branch at hand. Its `tallies` are not used.
    pub(crate) trial: Legs<S>,
    pub(crate) best: Legs<S>,
}

#[derive(Clone, Copy)]
struct Branch<S: Real> {
    track: Propagator<S>,
    covariance: algebra::Symmetric5<S>,
    tally: Tally<S>,
    /// The module to go to next, or `NONE` to search.
    module: u32,
    /// The measurement to take there, or `SKIP`.
    choice: u32,
    visits: u32,
}

/// A measurement that a branch could take.
#[derive(Clone, Copy)]
struct Choice<S: Real> {
    index: u32,
    chi2: S,
    point: Point<S>,
}

/// Why a branch ends.
#[derive(Clone, Copy, PartialEq)]
enum End {
    /// There is nothing more to cross.
    Through,
    /// It is too poor to go on with.
    Dropped,
    Failed,
    Full,
}

impl<S: Real, P: Stepper<S> + Sync> ItemKernel for FollowTracks<S, P> {
    const NAME: &'static str = "follow_tracks";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 32;
    const SPREAD: u32 = 8;

    fn capacity(&self) -> u32 {
        self.starts.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.len(memory, self.pass)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, seed) = (memory.work, self.seeds.first(memory, self.pass, 0) + item);
        let Start { estimate, guides, event } = self.starts.get(work, seed);
        let nothing: Tally<S> = bytemuck::Zeroable::zeroed();
        self.best.tallies.set(work, seed, nothing);
        if guides[0] == NONE {
            return;
        }
        for i in 0..3 {
            self.trial.hits.set(work, seed, i as u32, guides[i]);
        }
        let module = self.measurements.clusters.get(work, guides[0]).module;
        let mut branch = Branch {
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

        let mut stack = [None; STACK];
        let (mut waiting, mut branches, mut limited, mut steps) = (0, 1, false, 0);
        // The loss of the best branch that went all the way: one that has lost more cannot win.
        let (mut best_score, mut bound) = (-S::INFINITY, S::INFINITY);
        loop {
            let step = self.step(
                memory,
                seed,
                event,
                &mut branch,
                #[inline(always)]
                |other| {
                    if branches < self.limits.max_branches && waiting < STACK {
                        stack[waiting] = Some(other);
                        (waiting, branches) = (waiting + 1, branches + 1);
                    } else {
                        limited = true;
                    }
                },
            );
            steps += 1;
            let end = match step {
                Ok(()) if self.loss(&branch.tally) < bound => continue,
                Ok(()) => End::Dropped,
                Err(end) => end,
            };
            if branch.tally.hits >= 3 && branch.tally.score > best_score {
                best_score = branch.tally.score;
                self.keep(memory, seed, &branch.tally);
                if end == End::Through {
                    bound = self.loss(&branch.tally);
                }
            }
            match end {
                End::Failed => self.batch.count(memory, event, Counter::LostInPropagation),
                End::Full => self.batch.count(memory, event, Counter::HitLimited),
                End::Through | End::Dropped => {}
            }
            let Some(Some(next)) = stack.get(waiting.wrapping_sub(1)) else { break };
            (branch, waiting) = (*next, waiting - 1);
        }
        self.batch.work(memory, event, Counter::ModulesVisited, Some(Counter::LongestLeg), steps);
        if limited {
            self.batch.count(memory, event, Counter::BranchLimited);
        }
    }
}

impl<S: Real, P: Stepper<S>> FollowTracks<S, P> {
    /// How far a branch is below the score of a perfect one that crossed the same modules.
    #[inline(always)]
    fn loss(&self, tally: &Tally<S>) -> S {
        let holes = S::of_i32((tally.holes + tally.open_holes) as i32);
        holes.mul_add(self.limits.hole_cost + self.limits.max_chi2, tally.chi2)
    }

    #[inline(always)]
    fn keep(&self, memory: Memory<'_>, seed: u32, tally: &Tally<S>) {
        let work = memory.work;
        self.best.tallies.set(work, seed, *tally);
        self.best.ends.set(work, seed, self.trial.ends.get(work, seed));
        for i in 0..tally.hits {
            self.best.hits.set(work, seed, i, self.trial.hits.get(work, seed, i));
        }
    }

    #[inline(always)]
    fn search(&self, branch: &Branch<S>) -> Search<S> {
        if branch.module != NONE {
            return Search::straight_to(Goal::Module(branch.module));
        }
        let (c, sigmas) = (&branch.covariance, S::of(EDGE_SIGMAS));
        // One σ for the wider axis: errors in long strips would otherwise reach far across them.
        let distance = (sigmas * c[(0, 0)].lesser(c[(1, 1)]).sqrt())
            .greater(c[(0, 0)].greater(c[(1, 1)]).sqrt());
        let tolerance = Tolerance {
            distance: S::of(MAX_EDGE_TOLERANCE).lesser(distance),
            angle: S::of(0.02).lesser(sigmas * c[(2, 2)].greater(c[(3, 3)]).sqrt()),
        };
        Search::for_modules(
            if self.sense == Sense::Forward { Goal::Exit } else { Goal::BeamLine },
            tolerance,
        )
    }

    /// Takes `branch` through its next module, and hands any other way through it to `fork`.
    #[inline(always)]
    fn step(
        &self,
        memory: Memory<'_>,
        seed: u32,
        event: u32,
        branch: &mut Branch<S>,
        mut fork: impl FnMut(Branch<S>),
    ) -> Result<(), End> {
        let (work, detector, limits) =
            (memory.work, self.detector.on(memory.constants), &self.limits);
        let search = self.search(branch);
        let mut filter =
            Filter { covariance: branch.covariance, mass: limits.mass, reference_qop: None };
        let crossing = match branch.track.advance(detector, &self.stepper, search, &mut filter) {
            Ok(Some(crossing)) => crossing,
            Ok(None) | Err(Stop::LeftDetector) => return Err(End::Through),
            Err(_) => return Err(End::Failed),
        };
        let state = branch.track.state;
        if branch.module == NONE
            && self.sense == Sense::Forward
            && state.position.dot_xy(state.direction) < S::ZERO
        {
            // A looper on its way back in.
            return Err(End::Through);
        }

        let prediction = Prediction::new(&state, &filter.covariance, &crossing);
        let incidence =
            self.readout.incidence(memory.constants, crossing.module, crossing.direction);
        let (offered, limit) = if branch.module == NONE {
            (
                nearest_two(
                    memory,
                    &prediction,
                    &self.measurements,
                    event * self.detector.modules() + crossing.module,
                    limits.max_chi2,
                ),
                limits.max_chi2,
            )
        } else {
            ([branch.choice, SKIP], S::INFINITY)
        };
        let [best, second] = self.ranked(memory, &prediction, &incidence, offered, limit);
        let other = if branch.module != NONE || best.index == SKIP {
            NONE
        } else if second.index != SKIP && second.chi2 < best.chi2 + limits.branch_chi2 {
            second.index
        } else if best.chi2 > limits.branch_chi2 {
            SKIP
        } else {
            NONE
        };
        if other != NONE {
            fork(Branch {
                covariance: filter.covariance,
                module: crossing.module,
                choice: other,
                ..*branch
            });
        } else if best.index == SKIP && offered[0] != SKIP && branch.module != NONE {
            // Its χ² is not a number.
            return Err(End::Failed);
        }
        let Choice { index: choice, chi2, point } = best;

        let tally = &mut branch.tally;
        if choice == SKIP {
            if self.is_well_inside(memory, &crossing, &prediction) {
                tally.open_holes += 1;
                tally.score -= limits.hole_cost;
            }
        } else if tally.hits == self.trial.hits.stride {
            return Err(End::Full);
        } else {
            let state = &mut branch.track.state;
            let field = self.stepper.field(memory.constants, state.position);
            prediction.update(state, &mut filter.covariance, &crossing, field, &point);
            self.trial.hits.set(work, seed, tally.hits, choice);
            self.trial.ends.set(
                work,
                seed,
                Estimate { state: *state, variances: filter.covariance.diagonal() },
            );

            tally.chi2 += chi2;
            tally.score += limits.max_chi2 - chi2;
            (tally.hits, tally.holes, tally.open_holes) =
                (tally.hits + 1, tally.holes + tally.open_holes, 0);
        }
        branch.track.leave(detector, &crossing, &mut filter);
        branch.covariance = filter.covariance;
        branch.visits += 1;

        branch.module = NONE;
        if tally.hits < 3 {
            branch.choice = self.trial.hits.get(work, seed, tally.hits);
            branch.module = self.measurements.clusters.get(work, branch.choice).module;
        }
        let state = &branch.track.state;
        let softest = S::of(EDGE_SIGMAS).mul_add(
            filter.covariance[(4, 4)].sqrt(),
            limits.max_curvature * state.direction.perp(),
        );
        let sound = state.qop.abs() <= softest
            && tally.open_holes <= limits.max_holes_in_a_row
            && tally.holes + tally.open_holes <= limits.max_holes
            && branch.visits < MODULES_PER_HIT * self.trial.hits.stride;
        if sound { Ok(()) } else { Err(End::Dropped) }
    }

    /// The `offered` measurements whose χ², once they are refined, is below `limit`: the better first.
    #[inline(always)]
    fn ranked(
        &self,
        memory: Memory<'_>,
        prediction: &Prediction<S>,
        incidence: &Incidence<S>,
        offered: [u32; 2],
        limit: S,
    ) -> [Choice<S>; 2] {
        let mut ranked =
            [Choice { index: SKIP, chi2: limit, point: bytemuck::Zeroable::zeroed() }; 2];
        let [mut index, mut next] = offered;
        while index != SKIP {
            let (cluster, plain) = (
                self.measurements.clusters.get(memory.work, index),
                self.measurements.points.get(memory.work, index),
            );
            let Refined { point, excess } =
                self.readout.refine(memory.constants, incidence, &cluster, plain, S::of(BLUR));
            let chi2 = self
                .limits
                .size_cost
                .mul_add(S::ONE.lesser(excess.squared()), prediction.chi2(&point));
            if chi2 < limit {
                let choice = Choice { index, chi2, point };
                ranked =
                    if chi2 < ranked[0].chi2 { [choice, ranked[0]] } else { [ranked[0], choice] };
            }
            (index, next) = (next, SKIP);
        }
        ranked
    }

    #[inline(always)]
    fn is_well_inside(
        &self,
        memory: Memory<'_>,
        crossing: &Crossing<S>,
        prediction: &Prediction<S>,
    ) -> bool {
        let ([v0, v1], sigmas) = (prediction.covariance.diagonal(), -S::of(EDGE_SIGMAS));
        let local = Vector3::new(crossing.local[0], crossing.local[1], S::ZERO);
        self.detector.on(memory.constants).contains(
            crossing.module,
            local,
            [sigmas * v0.sqrt(), sigmas * v1.sqrt()],
        )
    }
}
