//! Seeds or tracks that come as lists of hits.

use algebra::{Real, Transform3, Vector3};
use bytemuck::AnyBitPattern;
use detray::stepper::Stepper;
use detray::{Curvilinear, FreeState};
use vecmem::View;

use crate::batch::{Batch, Counter};
use crate::finding::{Candidate, Candidates, Estimate};
use crate::fitting::START_INFLATION;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::{Circle, MIN_STEREO, Seed, Seeds, Strips};

/// A list runs along z, not outwards, if its ends differ in r by less than this share of that in z.
const FORWARD_SLOPE: f64 = 0.03;
/// How far q/p from three strips may be off, in 1/GeV.
const STRIP_QOP_ERROR: f64 = 1.0;

/// One list of hits: a range of [`AdoptLists::hits`].
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct List {
    pub first: u32,
    /// At least 3, and no more than a candidate holds.
    pub len: u32,
    pub event: u32,
}

/// Makes a seed of each list's first, middle and last hit, and a candidate of all.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AdoptLists<S: Real, P> {
    pub(crate) stepper: P,
    /// Of a track that nothing bends.
    pub(crate) assumed_qop: S,
    pub(crate) batch: Batch,
    pub(crate) lists: View<List>,
    /// Among the measurements of their events.
    pub(crate) hits: View<u32>,
    pub(crate) strips: Strips<S>,
    /// The host has written their offsets.
    pub(crate) seeds: Seeds,
    pub(crate) candidates: Candidates<S>,
}

impl<S: Real, P: Stepper<S> + Sync> ItemKernel for AdoptLists<S, P> {
    type Item = u32;
    const NAME: &'static str = "adopt_lists";
    const GRAIN: u32 = 256;

    fn capacity(&self) -> u32 {
        self.lists.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.len(memory, 0)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, seed: u32) {
        let (work, kept) = (memory.work, &self.candidates.hits);
        let List { first, len, event } = self.lists.get(work, seed);
        let (measurements, modules) = (&self.strips.measurements, self.strips.surfaces.modules());
        let start = measurements.offsets.get(memory, event * modules);
        let count = measurements.offsets.get(memory, (event + 1) * modules) - start;
        for i in 0..len {
            let hit = self.hits.get(work, first + i);
            if hit >= count {
                self.batch.count(memory, event, Counter::UnknownHits);
                return memory.halt();
            }
            kept.set(work, seed, i, start + hit);
        }
        let (head, tail) = (
            self.strips.get(memory, kept.get(work, seed, 0)).middle,
            self.strips.get(memory, kept.get(work, seed, len - 1)).middle,
        );
        let (dr, dz) = (tail.perp() - head.perp(), tail.z.abs() - head.z.abs());
        if (if dr.abs() < S::of(FORWARD_SLOPE) * dz.abs() { dz } else { dr }) < S::ZERO {
            // It was given from the outside in.
            for i in 0..len / 2 {
                let (low, high) = (kept.get(work, seed, i), kept.get(work, seed, len - 1 - i));
                kept.set(work, seed, i, high);
                kept.set(work, seed, len - 1 - i, low);
            }
        }
        let three =
            [kept.get(work, seed, 0), kept.get(work, seed, len / 2), kept.get(work, seed, len - 1)];
        self.seeds.seeds.set(work, seed, Seed { measurements: three, event });
        let last_module = measurements.clusters.get(work, three[2]).module;
        self.candidates.candidates.set(
            work,
            seed,
            Candidate { hits: len, holes: 0, merit: 1, event, last_module },
        );

        let (mut points, mut has_strips) = ([Vector3::ZERO; 3], false);
        for i in 0..3 {
            let place = (i * len / 2).min(len - 1);
            points = [points[1], points[2], self.position(memory, seed, place, len)];
            has_strips |= measurements.points.get(work, kept.get(work, seed, place)).is_strip();
        }
        let mut state = helix_through(points, self.stepper.field(memory.constants, points[1]));
        if !state.qop.is_finite() {
            (state.direction, state.qop) = ((points[2] - points[0]).normalized(), self.assumed_qop);
        }
        let variance = measurements.points.get(work, three[2]).variance;
        let mut end = Estimate::broad(state, variance, has_strips);
        if has_strips {
            end.variances[4] += S::of(STRIP_QOP_ERROR * STRIP_QOP_ERROR);
        }
        for i in 0..5 {
            // They are broad enough already.
            end.variances[i] *= S::of(1.0 / START_INFLATION);
        }
        self.candidates.ends.set(work, seed, end);
    }
}

impl<S: Real, P> AdoptLists<S, P> {
    /// Where hit `i` of a list is. A strip is crossed with the nearest neighbour that is at an angle.
    #[inline(always)]
    fn position(&self, memory: Memory<'_>, seed: u32, i: u32, len: u32) -> Vector3<S> {
        let strip = self.strips.get(memory, self.candidates.hits.get(memory.work, seed, i));
        let (mut position, mut nearest) = (strip.middle, S::INFINITY);
        for neighbour in i.saturating_sub(2)..len.min(i + 3) {
            let hit = self.candidates.hits.get(memory.work, seed, neighbour);
            let other = self.strips.get(memory, hit);
            let least = S::of(MIN_STEREO) * strip.half.norm() * other.half.norm();
            let distance = (other.middle - strip.middle).norm();
            if strip.half.cross(other.half).norm() > least && distance < nearest {
                (position, nearest) = (strip.at(strip.meeting(&other)), distance);
            }
        }
        position + self.strips.beam_spot
    }
}

/// The track through three points in a uniform `field`, at the last of them. It is not finite if
/// there is no field, or they lie along it.
#[inline(always)]
fn helix_through<S: Real>([a, b, c]: [Vector3<S>; 3], field: Vector3<S>) -> FreeState<S> {
    let w = field.normalized();
    let across = Curvilinear::across(w);
    let axes = Transform3 { translation: Vector3::ZERO, u: across.v, v: across.u, w };
    let turned = [axes.vector_to_local(a), axes.vector_to_local(b), axes.vector_to_local(c)];
    let curvature = Circle::curvature_through(turned[0], turned[1], turned[2]);
    let direction = Circle::new(turned[1], turned[2], curvature).direction(S::ONE);
    let qop = -curvature * direction.perp() / field.norm();
    FreeState { position: c, direction: axes.vector_to_global(direction), qop }
}
