//! The parameters that a leg starts from.

use crate::candidates::TrackEstimate;
use algebra::{Real, Vector3};
use detray::stepper::Stepper;
use detray::{FreeState, Sense};
use traccc_model::records::NONE;
use vecmem::View;

use super::{Legs, Start};
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};
use crate::order::sort_key;
use crate::seeding::{Circle, Seeds, Spacepoints, StereoSide};

// The guides are filtered like any hit, so the errors at the start need only be broad.
/// Times the variance of the first measurement.
const POSITION_INFLATION: f64 = 100.0;
/// Times that of a stereo point.
const STEREO_INFLATION: f64 = 4.0;
/// Besides that, in mm and rad: for scattering, and for a track from elsewhere than the beam spot.
const STEREO_ERRORS: [f64; 2] = [1.0, 0.01];
/// The most that a position is taken to be off, in mm: about the half length of a strip.
pub(crate) const MAX_POSITION_ERROR: f64 = 50.0;
/// rad, if pixels give the direction, and if a strip does.
const ANGLE_ERROR: [f64; 2] = [0.03, 0.3];
/// Of q/pT, in 1/GeV, and as a share of it.
const CURVATURE_ERROR: [f64; 2] = [0.1, 0.3];

impl<S: Real> TrackEstimate<S> {
    /// `state`, from a helix through three hits, on a measurement of these variances.
    #[inline(always)]
    pub fn broad(state: FreeState<S>, [v0, v1]: [S; 2], has_strips: bool) -> Self {
        let across = (v0.greater(v1) * S::of(POSITION_INFLATION))
            .lesser(S::of(MAX_POSITION_ERROR * MAX_POSITION_ERROR));
        let [sharp, blunt] = ANGLE_ERROR;
        let angle = S::of(if has_strips { blunt * blunt } else { sharp * sharp });
        let floor = state.direction.perp() * S::of(CURVATURE_ERROR[0]);
        let qop = state.qop.abs().mul_add(S::of(CURVATURE_ERROR[1]), floor).squared();
        Self { state, variances: [across, across, angle, angle, qop] }
    }
}

/// Estimates each leg's first state from the helix through its three guides.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EstimateStarts<S: Real, P> {
    pub(crate) stepper: P,
    pub(crate) pass: u32,
    pub(crate) sense: Sense,
    pub(crate) beam_spot: Vector3<S>,
    pub(crate) sides: View<StereoSide<S>>,
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
    pub(crate) seeds: Seeds,
    /// Read by the inward leg.
    pub(crate) outward: Legs<S>,
    pub(crate) starts: View<Start<S>>,
    /// Written for the outward leg.
    pub(crate) sort_keys: View<u32>,
}

impl<S: Real, P: Stepper<S> + Sync> ItemKernel for EstimateStarts<S, P> {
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
        let Some([inner, middle, outer]) =
            (if outward { Some(seed.measurements) } else { self.inward_guides(memory, index) })
        else {
            let none = Start { guides: [NONE; 3], ..bytemuck::Zeroable::zeroed() };
            return self.starts.set(work, index, none);
        };

        let a = self.spacepoints.points.get(work, inner).position;
        let b = self.spacepoints.points.get(work, middle).position;
        let c = self.spacepoints.points.get(work, outer).position;
        let curvature = Circle::curvature_through(a, b, c);
        let (guides, position, direction) = if outward {
            ([inner, middle, outer], a, Circle::new(a, b, curvature).direction(-S::ONE))
        } else {
            ([outer, middle, inner], c, Circle::new(b, c, curvature).direction(S::ONE))
        };
        let points = self.measurements.points;
        let (first, second) = (points.get(work, guides[0]), points.get(work, guides[1]));
        let field = self.stepper.field(memory.constants, b + self.beam_spot);
        let qop = -curvature * direction.perp() / field.z;
        let state = FreeState { position: position + self.beam_spot, direction, qop };
        let mut estimate =
            TrackEstimate::broad(state, first.variance, first.is_strip() || second.is_strip());
        if first.is_strip() || second.is_strip() {
            self.narrow(memory, guides, curvature, &mut estimate);
        }
        if outward {
            self.sort_keys.set(work, item, sort_key(&estimate.state));
        } else {
            // The guides are in the outward leg's estimate already, and add little to it.
            let end = self.outward.ends.get(work, index);
            (estimate.state.qop, estimate.variances[4]) =
                (end.state.qop, S::TWO * end.variances[4]);
        }
        self.starts.set(work, index, Start { estimate, guides, event: seed.event });
    }
}

impl<S: Real, P> EstimateStarts<S, P> {
    /// Of a stereo point, the filter takes only one strip. What the other knows must be in the errors
    /// at the start, or three guides would leave the track free along their strips.
    #[inline(always)]
    fn narrow(
        &self,
        memory: Memory<'_>,
        guides: [u32; 3],
        curvature: S,
        estimate: &mut TrackEstimate<S>,
    ) {
        let (work, points) = (memory.work, self.spacepoints.points);
        let mut worst = [S::ZERO; 2];
        for i in 0..2 {
            let point = self.measurements.points.get(work, guides[i]);
            let [v0, v1] = point.variance;
            let module = self.measurements.clusters.get(work, guides[i]).module;
            let along =
                self.sides.get(memory.constants, module).variance_along(v0.lesser(v1), curvature);
            worst[i] = if point.is_strip() {
                along.mul_add(S::of(STEREO_INFLATION), S::of(STEREO_ERRORS[0] * STEREO_ERRORS[0]))
            } else {
                v0.greater(v1) * S::of(POSITION_INFLATION)
            };
        }
        let (first, second) = (points.get(work, guides[0]), points.get(work, guides[1]));
        if first.exists() && second.exists() {
            let step = second.position - first.position;
            let angle =
                (worst[0] + worst[1]) / step.dot(step) + S::of(STEREO_ERRORS[1] * STEREO_ERRORS[1]);
            for i in 0..4 {
                let narrow = if i < 2 { worst[0] } else { angle };
                estimate.variances[i] = narrow.lesser(estimate.variances[i]);
            }
        }
    }

    /// The seed's top point and the next two points on other layers; or its middle point too, if the
    /// outward leg found only one.
    #[inline(always)]
    fn inward_guides(&self, memory: Memory<'_>, seed: u32) -> Option<[u32; 3]> {
        let (work, hits) = (memory.work, &self.outward.hits);
        let count = self.outward.tallies.get(work, seed).hits;
        if count <= 3 {
            return None;
        }
        let mut guides =
            [hits.get(work, seed, 0), hits.get(work, seed, 1), hits.get(work, seed, 2)];
        let mut added = 0;
        for i in 3..count {
            let hit = hits.get(work, seed, i);
            let layer = self.spacepoints.attributes.get(work, hit).layer();
            if added < 2
                && layer != self.spacepoints.attributes.get(work, guides[2]).layer()
                && self.spacepoints.points.get(work, hit).exists()
            {
                (guides, added) = ([guides[1], guides[2], hit], added + 1);
            }
        }
        (added > 0).then_some(guides)
    }
}
