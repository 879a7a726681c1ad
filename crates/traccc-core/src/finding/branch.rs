//! Taking one branch of a leg through one module.

use algebra::Real;
use detray::{Goal, Propagator, Search, Sense, Stop, Tolerance};

use super::nearest::{SKIP, nearest_two};
use super::{Estimate, FollowTracks, Tally};
use crate::NONE;
use crate::clustering::Point;
use crate::kalman::{Filter, Prediction};
use crate::kernel::Memory;
use crate::motion::Motion;
use crate::readout::{Incidence, Refined};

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
pub(super) struct Branch<S: Real, P: Motion<S>> {
    pub track: Propagator<P::Metadata>,
    pub covariance: algebra::Symmetric5<S>,
    pub tally: Tally<S>,
    /// The module to go to next, or `NONE` to search.
    pub module: u32,
    /// The measurement to take there, or `SKIP`.
    pub choice: u32,
    pub visits: u32,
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
pub(super) enum End {
    /// There is nothing more to cross.
    Through,
    /// It is too poor to go on with.
    Dropped,
    Failed,
    Full,
}

impl<S: Real, P: Motion<S>> FollowTracks<S, P> {
    #[inline(always)]
    fn search(&self, branch: &Branch<S, P>) -> Search<S> {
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
    pub(super) fn cross_module(
        &self,
        memory: Memory<'_>,
        seed: u32,
        event: u32,
        branch: &mut Branch<S, P>,
        mut fork: impl FnMut(Branch<S, P>),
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
            let ([v0, v1], sigmas) = (prediction.covariance.diagonal(), S::of(EDGE_SIGMAS));
            let margin = [sigmas * v0.sqrt(), sigmas * v1.sqrt()];
            if !self.readout.is_dead(memory.constants, crossing.module)
                && detector.is_well_inside(&crossing, margin)
            {
                tally.open_holes += 1;
                tally.score -= limits.hole_cost;
            }
        } else if tally.hits == self.best.hits.stride {
            return Err(End::Full);
        } else {
            let state = &mut branch.track.state;
            let field = self.stepper.field(memory.constants, state.position);
            prediction.update(state, &mut filter.covariance, &crossing, field, &point);
            self.best.hits.set(work, seed, tally.hits, choice);
            self.best.ends.set(
                work,
                seed,
                Estimate { state: *state, variances: filter.covariance.diagonal() },
            );

            tally.chi2 += chi2;
            tally.score += limits.hit_score - chi2;
            (tally.hits, tally.holes, tally.open_holes) =
                (tally.hits + 1, tally.holes + tally.open_holes, 0);
        }
        branch.track.leave(detector, &crossing, &mut filter);
        branch.covariance = filter.covariance;
        branch.visits += 1;

        branch.module = NONE;
        if tally.hits < 3 {
            branch.choice = self.best.hits.get(work, seed, tally.hits);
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
            && branch.visits < MODULES_PER_HIT * self.best.hits.stride;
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
}
