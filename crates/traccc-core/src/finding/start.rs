//! The initial track parameters of a leg, the outward or inward search from a seed.

use crate::candidates::TrackEstimate;
use algebra::Real;
use detray::parameters::{ANGLE_U, QOP, SIZE};
use detray::stepper::Stepper;
use detray::{FreeState, Sense};
use traccc_model::propagation::AnyStepper;
use traccc_model::records::NONE;
use vecmem::View;

use super::{LastHitClaims, LegResults, LegStart, TrackPrior};
use crate::clustering::Measurements;
use crate::fitting::AssumedMomentum;
use crate::kernel::{ItemKernel, Memory};
use crate::order::{IDLE_KEY, seed_sort_key};
use crate::seeding::{Circle, Seeds, Spacepoints, StereoSide};

/// An inward leg that starts at the last hit takes the outward leg's final variances times this factor,
/// so only a ninth of that leg's information is counted twice.
const SHORT_TRACK_INFLATION: f64 = 9.0;
/// An outward leg whose pT ends clearly below the limit gives no candidate if it has at most this many
/// hits. A longer one is kept, as its particle has probably lost momentum on the way.
const MAX_HITS_IF_SOFT: u32 = 7;

/// The errors that a search starts with. The seed hits are filtered like any other hit, so these need
/// only be broad. They come from the `finding.start_*` and `finding.stereo_*` settings.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct StartErrors<S: Real> {
    /// The variance of the position, as a multiple of the first measurement's.
    pub position_inflation: S,
    /// The upper limit on the variance of the position, in mm².
    pub max_position_variance: S,
    /// The variance of a direction from pixels, in rad².
    pub angle_variance: S,
    /// The variance of a direction that a strip takes part in, in rad².
    pub strip_angle_variance: S,
    /// The constant term of the error on q/pT, in e/GeV.
    pub curvature_error: S,
    /// The relative term of the error on q/pT, as a fraction of q/pT.
    pub relative_curvature_error: S,
    /// The variance of the position, as a multiple of a stereo spacepoint's along its strip.
    pub stereo_inflation: S,
    /// The variance added to a position from a stereo spacepoint, in mm², for multiple scattering
    /// and for tracks that do not come from the beam spot.
    pub stereo_position_variance: S,
    /// The variance added to a direction from stereo spacepoints, in rad², for multiple scattering
    /// and for tracks that do not come from the beam spot.
    pub stereo_angle_variance: S,
}

impl<S: Real> StartErrors<S> {
    /// Gives broad errors to a `state` from a helix through three hits. `v0` and `v1` are the
    /// variances of the measurement that it lies on, in mm².
    #[inline(always)]
    pub fn estimate(
        &self,
        state: FreeState<S>,
        [v0, v1]: [S; 2],
        has_strips: bool,
    ) -> TrackEstimate<S> {
        let position =
            (v0.greater(v1) * self.position_inflation).lesser(self.max_position_variance);
        // An `if` would choose between the two fields' addresses, which puts the kernel's argument in
        // a GPU's local memory. The factors are 0 and 1, so this is exact.
        let strips = if has_strips { S::ONE } else { S::ZERO };
        let angle = strips * self.strip_angle_variance + (S::ONE - strips) * self.angle_variance;
        let floor = state.direction.perp() * self.curvature_error;
        let qop = state.qop.abs().mul_add(self.relative_curvature_error, floor).squared();
        TrackEstimate { state, variances: [position, position, angle, angle, qop] }
    }
}

/// Estimates each leg's initial state from the helix through its three initial hits, which it filters
/// without a search.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EstimateStarts<S: Real> {
    /// The stepper, which only looks up the field here.
    pub(crate) stepper: AnyStepper<S>,
    pub(crate) errors: StartErrors<S>,
    /// 1 if the magnet is off, so that tracks get the assumed `momentum`, and otherwise 0.
    pub(crate) is_straight: u32,
    pub(crate) momentum: AssumedMomentum<S>,
    pub(crate) pass: u32,
    /// The fewest hits with which an outward leg that has ended early gets an inward leg.
    pub(crate) min_outward_hits: u32,
    /// The least log odds, without the prior, that an outward leg which has ended early needs to get an
    /// inward leg.
    pub(crate) min_outward_log_odds: S,
    /// The log odds below which a branch of an outward leg is dropped. An inward leg's limit is lower by
    /// what the outward one has gained.
    pub(crate) min_branch_log_odds: S,
    /// The |q/pT| above which a branch is dropped, in e/GeV.
    pub(crate) max_curvature: S,
    /// The number of standard deviations by which a branch may exceed `max_curvature`.
    pub(crate) sigmas: S,
    /// The least factor on the variance of multiple scattering.
    pub(crate) scattering_scale: S,
    /// The direction of the leg: `Forward` is outward, and `Backward` inward.
    pub(crate) sense: Sense,
    pub(crate) prior: TrackPrior<S>,
    /// The stereo geometry of each module, for detectors with strips.
    pub(crate) sides: View<StereoSide<S>>,
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
    pub(crate) seeds: Seeds,
    /// The results of the outward leg, which the inward leg starts from.
    pub(crate) outward: LegResults<S>,
    /// The claims of the outward legs. It is empty if duplicates among them get an inward leg too.
    pub(crate) claims: LastHitClaims,
    pub(crate) starts: View<LegStart<S>>,
    /// The number of initial hits of each inward leg. It is written only for that leg.
    pub(crate) inward_initial_hits: View<u32>,
    /// The keys that the seeds are sorted by. An inward leg keeps that of the outward one.
    pub(crate) sort_keys: View<u32>,
}

impl<S: Real> ItemKernel for EstimateStarts<S> {
    type Item = u32;
    const NAME: &'static str = "estimate_starts";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 128;

    fn capacity(&self) -> u32 {
        self.starts.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.offsets.len(memory, self.pass)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, index) = (memory.work, self.seeds.offsets.first(memory, self.pass, 0) + item);
        let seed = self.seeds.seeds.get(work, index);
        let outward = self.sense == Sense::Forward;
        let end = self.outward.qualities.get(work, index);
        let is_weak = end.hits < self.min_outward_hits || end.log_odds < self.min_outward_log_odds;
        let is_too_short = end.hits == 0 || (is_weak && end.trailing_holes > 0);
        let mut start = LegStart {
            initial_hits: [NONE; 3],
            event: seed.event,
            scattering_scale: self.scattering_scale.greater(if outward {
                S::ONE
            } else {
                end.scattering_scale()
            }),
            min_log_odds: self.min_branch_log_odds
                - if outward { S::ZERO } else { end.log_odds.greater(S::ZERO) },
            ..bytemuck::Zeroable::zeroed()
        };
        if !outward
            && (is_too_short
                || self.is_too_soft(memory, index, end.hits)
                || (!self.claims.0.is_empty()
                    && self.claims.is_duplicate(work, &self.outward, index)))
        {
            self.sort_keys.set(work, item, IDLE_KEY);
            return self.starts.set(work, index, start);
        }
        let Some([inner, middle, outer]) =
            (if outward { Some(seed.measurements) } else { self.outer_triplet(memory, index) })
        else {
            start.estimate = self.outward.restart(work, index);
            for i in 0..SIZE {
                start.estimate.variances[i] *= S::of(SHORT_TRACK_INFLATION);
            }
            self.inward_initial_hits.set(work, index, 1);
            start.initial_hits[0] = self.outward.last_hit(work, index);
            start.log_odds = self.prior.of_start(&start.estimate);
            return self.starts.set(work, index, start);
        };

        let a = self.spacepoints.points.get(work, inner).position;
        let b = self.spacepoints.points.get(work, middle).position;
        let c = self.spacepoints.points.get(work, outer).position;
        let curvature = Circle::curvature_through(a, b, c);
        let (initial_hits, position, direction) = if outward {
            ([inner, middle, outer], a, Circle::new(a, b, curvature).direction(-S::ONE))
        } else {
            ([outer, middle, inner], c, Circle::new(b, c, curvature).direction(S::ONE))
        };
        let points = self.measurements.points;
        let (first, second) =
            (points.get(work, initial_hits[0]), points.get(work, initial_hits[1]));
        let field = self.stepper.field(memory.constants, b + self.prior.beam_spot);
        let is_straight = self.is_straight == 1;
        let qop = if is_straight {
            self.momentum.qop(direction)
        } else {
            -curvature * direction.perp() / field.z
        };
        let state = FreeState { position: position + self.prior.beam_spot, direction, qop };
        let mut estimate =
            self.errors.estimate(state, first.variance, first.is_strip() || second.is_strip());
        if first.is_strip() || second.is_strip() {
            self.apply_stereo_errors(memory, initial_hits, curvature, &mut estimate);
        }
        if is_straight {
            estimate.variances[QOP] = AssumedMomentum::variance(qop);
        }
        if outward {
            self.sort_keys.set(work, item, seed_sort_key(&estimate.state));
        } else {
            // The inward leg takes q/p from the outward leg. Its initial hits are already in that
            // estimate, but add little to it, so doubling the variance covers the double counting.
            let end = self.outward.ends.get(work, index);
            (estimate.state.qop, estimate.variances[QOP]) =
                (end.state.qop, S::TWO * end.variances[QOP]);
            start.log_odds = self.prior.of_start(&estimate);
            self.inward_initial_hits.set(work, index, 3);
        }
        self.starts.set(work, index, LegStart { estimate, initial_hits, ..start });
    }
}

impl<S: Real> EstimateStarts<S> {
    /// Returns whether the outward leg of `seed` was stopped after a few `hits` because its pT is too low.
    /// Its hits are left to a pass for softer tracks, which can follow it to its end.
    #[inline(always)]
    fn is_too_soft(&self, memory: Memory<'_>, seed: u32, hits: u32) -> bool {
        let TrackEstimate { state, variances } = self.outward.ends.get(memory.work, seed);
        let limit = self.max_curvature * state.direction.perp();
        hits <= MAX_HITS_IF_SOFT
            && state.qop.abs() > self.sigmas.mul_add(variances[QOP].sqrt(), limit)
    }

    /// Reduces the initial errors to what the stereo spacepoints measure.
    ///
    /// The filter takes only one strip of a stereo spacepoint. The information of the other must be
    /// in the initial errors, or the three initial hits would leave the track free along their strips.
    #[inline(always)]
    fn apply_stereo_errors(
        &self,
        memory: Memory<'_>,
        initial_hits: [u32; 3],
        curvature: S,
        estimate: &mut TrackEstimate<S>,
    ) {
        let (work, points) = (memory.work, self.spacepoints.points);
        let mut position_variances = [S::ZERO; 2];
        for i in 0..2 {
            let point = self.measurements.points.get(work, initial_hits[i]);
            let [v0, v1] = point.variance;
            let module = self.measurements.clusters.get(work, initial_hits[i]).module;
            let along =
                self.sides.get(memory.constants, module).variance_along(v0.lesser(v1), curvature);
            position_variances[i] = if point.is_strip() {
                along.mul_add(self.errors.stereo_inflation, self.errors.stereo_position_variance)
            } else {
                v0.greater(v1) * self.errors.position_inflation
            };
        }
        let (first, second) =
            (points.get(work, initial_hits[0]), points.get(work, initial_hits[1]));
        if first.exists() && second.exists() {
            let step = second.position - first.position;
            let angle = (position_variances[0] + position_variances[1]) / step.dot(step)
                + self.errors.stereo_angle_variance;
            for i in 0..QOP {
                let stereo = if i < ANGLE_U { position_variances[0] } else { angle };
                estimate.variances[i] = stereo.lesser(estimate.variances[i]);
            }
        }
    }

    /// Returns the initial hits of the inward leg, from the inside out. They are the seed's top
    /// spacepoint and the next two spacepoints that the outward leg found on further layers. If it
    /// found fewer, this returns `None`, and the inward leg starts where the outward one has ended.
    #[inline(always)]
    fn outer_triplet(&self, memory: Memory<'_>, seed: u32) -> Option<[u32; 3]> {
        let (work, hits) = (memory.work, &self.outward.hits);
        let count = self.outward.qualities.get(work, seed).hits;
        let mut initial_hits =
            [hits.get(work, seed, 0), hits.get(work, seed, 1), hits.get(work, seed, 2)];
        let mut added = 0;
        for i in 3..count {
            let hit = hits.get(work, seed, i);
            let layer = self.spacepoints.attributes.get(work, hit).layer();
            if added < 2
                && layer != self.spacepoints.attributes.get(work, initial_hits[2]).layer()
                && self.spacepoints.points.get(work, hit).exists()
            {
                (initial_hits, added) = ([initial_hits[1], initial_hits[2], hit], added + 1);
            }
        }
        (added == 2).then_some(initial_hits)
    }
}
