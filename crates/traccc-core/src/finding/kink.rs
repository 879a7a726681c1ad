//! Chooses the legs that are followed again with a kink.
//!
//! A hadron that scatters elastically on a nucleus keeps its momentum, but turns by tens of times the
//! angle of multiple scattering. A leg that has ended early therefore gets a second search, which
//! starts at its last hit with a broad error on the direction. That search replaces the first only if
//! it reaches greater log odds. An inward search also knows that the track comes from the beam line, which
//! fixes its direction in the x-y plane.

use algebra::Real;
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP};
use detray::{Curvilinear, Sense};
use traccc_model::records::NONE;
use vecmem::{AppendView, View};

use super::{LegResults, LegStart, Legs, TrackPrior};
use crate::candidates::TrackEstimate;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::Seeds;

/// The factor on the variance of the position at the last hit, which is filtered once more.
const POSITION_INFLATION: f64 = 25.0;

/// Lists the seeds whose leg in one direction has ended early, and prepares their second search.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RestartAtKinks<S: Real> {
    /// The momentum transfer of a kink, as a standard deviation on each axis, in GeV.
    pub(crate) kink_momentum: S,
    /// The least log odds of a track that gets a second search.
    pub(crate) min_log_odds: S,
    /// The penalty on the log odds for a kink, in addition to the `hole_cost`/2 that the leg has paid
    /// for ending early.
    pub(crate) cost: S,
    /// The most that the turn towards the beam line may cost in log odds.
    pub(crate) max_aim_cost: S,
    /// The most hits, in both legs together, of a track that gets a second search.
    pub(crate) max_hits: u32,
    /// The least pT of a track that gets a second search, in GeV.
    pub(crate) min_pt: S,
    /// B_z at the beam spot, in GeV/(e mm).
    pub(crate) bz: S,
    pub(crate) prior: TrackPrior<S>,
    /// The direction of `leg`.
    pub(crate) sense: Sense,
    pub(crate) pass: u32,
    pub(crate) seeds: Seeds,
    pub(crate) legs: Legs<S>,
    /// The one of `legs` that is followed again.
    pub(crate) leg: LegResults<S>,
    /// A copy of the leg as it is, which the search falls back on.
    pub(crate) saved: LegResults<S>,
    /// The number of initial hits of each inward leg.
    pub(crate) inward_initial_hits: View<u32>,
    pub(crate) starts: View<LegStart<S>>,
    /// The output: the indices of the chosen seeds within the pass, in no particular order.
    pub(crate) chosen: AppendView<u32>,
}

impl<S: Real> RestartAtKinks<S> {
    /// Turns `estimate` in the x-y plane towards the circle of its curvature that comes from the beam line, by
    /// a Kalman update of its angle with d0 = 0 ± `max_d0`/2. Returns what that adds to the log odds.
    #[inline(always)]
    fn aim_at_beam(&self, estimate: &mut TrackEstimate<S>) -> S {
        let TrackEstimate { state, variances } = estimate;
        let (offset, frame) =
            (self.prior.offset(state.position), Curvilinear::new(state.direction));
        let (r, per_qop) = (offset.perp(), -S::HALF * self.bz);
        // The component of the direction along growing φ is sin θ sin β, and that circle has sin β = k r/2.
        let residual = (per_qop * r).mul_add(state.qop, -offset.cross(state.direction).z / r);
        let measured = (frame.sin_theta * S::HALF * self.prior.max_d0 / r).squared()
            + (per_qop * r).squared() * variances[QOP];
        let slope = (offset.dot_xy(state.direction) / (r * frame.sin_theta)).greater(S::of(0.1));
        let weight = S::ONE / (slope.squared() * variances[ANGLE_U] + measured);
        let mut change = [S::ZERO; 5];
        change[ANGLE_U] = variances[ANGLE_U] * slope * weight * residual;
        *state = state.shifted(&frame, change);
        variances[ANGLE_U] *= measured * weight;
        S::HALF * ((measured * weight).ln() - residual.squared() * weight)
    }

    /// Returns about how many hits both legs of `seed` have together.
    #[inline(always)]
    fn hits(&self, memory: Memory<'_>, seed: u32) -> u32 {
        let (work, Legs { outward, inward }) = (memory.work, &self.legs);
        let (outer, inner) = (outward.qualities.get(work, seed), inward.qualities.get(work, seed));
        // The inward leg covers five hits of the outward one: its own three initial hits, and the
        // seed's bottom and middle. If it started at the last hit, it covers the whole track.
        if self.inward_initial_hits.get(work, seed) == 1 {
            inner.hits
        } else {
            inner.hits + outer.hits - 5
        }
    }
}

impl<S: Real> ItemKernel for RestartAtKinks<S> {
    type Item = u32;
    const NAME: &'static str = "restart_at_kinks";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 256;

    fn capacity(&self) -> u32 {
        self.starts.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.offsets.len(memory, self.pass)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, seed) = (memory.work, self.seeds.offsets.first(memory, self.pass, 0) + item);
        let quality = self.leg.qualities.get(work, seed);
        if self.legs.inward.qualities.get(work, seed).hits == 0
            || quality.trailing_holes == 0
            || self.hits(memory, seed) > self.max_hits
            || self.legs.log_odds(work, seed) < self.min_log_odds
        {
            return;
        }
        let mut estimate = self.leg.restart(work, seed);
        if estimate.state.direction.perp() < self.min_pt * estimate.state.qop.abs() {
            return;
        }
        let angle = (self.kink_momentum * estimate.state.qop).squared();
        estimate.variances[LOC0] *= S::of(POSITION_INFLATION);
        estimate.variances[LOC1] *= S::of(POSITION_INFLATION);
        estimate.variances[ANGLE_U] += angle;
        estimate.variances[ANGLE_V] += angle;
        let aim =
            if self.sense == Sense::Backward { self.aim_at_beam(&mut estimate) } else { S::ZERO };
        if aim < -self.max_aim_cost {
            return;
        }
        let start = LegStart {
            estimate,
            initial_hits: [self.leg.last_hit(work, seed), NONE, NONE],
            event: self.seeds.seeds.get(work, seed).event,
            log_odds: quality.log_odds - self.cost + aim,
            scattering_scale: S::ONE,
            min_log_odds: -S::INFINITY,
            padding: S::ZERO,
        };
        self.starts.set(work, seed, start);
        self.leg.copy(work, seed, quality.hits, &self.saved);
        self.chosen.push(work, item);
    }
}
