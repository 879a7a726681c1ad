//! Spacepoints from stereo pairs of strips, and from modules that are not Cartesian planes.

use core::ops::Range;
use traccc_model::records::{Counter, NONE, Spacepoint};

use algebra::{Real, Vector3};
use detray::geometry::SurfacesView;
use vecmem::View;

use super::{Spacepoints, slant};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};
use crate::scan::partition_point;

/// A back with more strips than this makes no points: its crossings are nearly all ghosts.
const MAX_RIVALS: u32 = 16;
/// A strip is tried with this many strips of the other side: those that pass nearest to its middle.
const NEAREST_STRIPS: u32 = 64;
/// Strips at a smaller angle than this, in rad, do not tell where along each other a track is.
pub(crate) const MIN_STEREO: f64 = 0.005;

/// A module, as one side of a stereo pair.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct StereoSide<S: Real> {
    /// Half the range of each coordinate.
    pub half: [S; 2],
    /// See [`variance_along`](Self::variance_along).
    pub spread: [S; 2],
    /// The other side, or `NONE`.
    pub partner: u32,
    /// 1 if that is the nearer to the beam.
    pub is_back: u32,
}

algebra::pod!(StereoSide<S: Real> { half, spread, partner, is_back });

impl<S: Real> StereoSide<S> {
    /// The variance of a pair's spacepoint along its strip, from that `across` one strip, for a track of
    /// `curvature` (1/mm).
    ///
    /// A track that is off the ray from the beam spot by an angle α is misplaced by gap × α over the
    /// stereo angle. For tracks of 1 GeV that is most of the error.
    #[inline(always)]
    pub fn variance_along(&self, across: S, curvature: S) -> S {
        // The point stays on its strip.
        (self.spread[0] * across + self.spread[1] * curvature.squared())
            .lesser(self.half[0].greater(self.half[1]).squared())
    }
}

/// The places in space where a measurement could be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strip<S: Real> {
    pub middle: Vector3<S>,
    /// From there to one end. Zero if both coordinates are measured.
    pub half: Vector3<S>,
}

impl<S: Real> Strip<S> {
    /// Where a ray from the origin meets both this strip and `other`, from −1 at one end of this to 1
    /// at the other. It is not finite if they are parallel.
    #[inline(always)]
    pub fn meeting(&self, other: &Self) -> S {
        let normal = other.middle.cross(other.half);
        // Both lie near the plane of that normal, so the difference keeps the digits.
        (other.middle - self.middle).dot(normal) / self.half.dot(normal)
    }

    /// A multiple of the signed distance of the middle of `other` from the plane that holds this strip
    /// and the origin.
    #[inline(always)]
    fn side_of(&self, other: &Self) -> S {
        (self.middle - other.middle).dot(self.middle.cross(self.half))
    }

    /// The point there, or the nearer end.
    #[inline(always)]
    pub fn at(&self, place: S) -> Vector3<S> {
        self.half.mul_add(S::ONE.lesser(place).greater(-S::ONE), self.middle)
    }
}

/// What places a measurement of any kind in space.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct StripGeometry<S: Real> {
    pub surfaces: SurfacesView<S>,
    pub beam_spot: Vector3<S>,
    /// By module. Empty if every measurement is of pixels on a plane.
    pub sides: View<StereoSide<S>>,
    pub measurements: Measurements<S>,
}

impl<S: Real> StripGeometry<S> {
    /// A measurement, as seen from the beam spot. A drift distance is taken across a ray from there.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, index: u32) -> Strip<S> {
        let Memory { constants, work, .. } = memory;
        let (module, point) = (
            self.measurements.clusters.get(work, index).module,
            self.measurements.points.get(work, index),
        );
        let ray = self.surfaces.transform(constants, module).translation - self.beam_spot;
        let middle = self.surfaces.position(constants, module, point.local, ray);
        let mut half = Vector3::ZERO;
        if point.is_strip() {
            let (side, mut end) = (self.sides.get(constants, module), point.local);
            for axis in 0..2 {
                end[axis] += if point.is_measured(axis) { S::ZERO } else { side.half[axis] };
            }
            half = self.surfaces.position(constants, module, end, ray) - middle;
        }
        Strip { middle: middle - self.beam_spot, half }
    }
}

/// Places the measurements that are not of pixels on a plane.
///
/// A strip on the front of a stereo pair has its point where a ray from the beam spot meets both it
/// and a strip on the back. Of several, that nearest to the middle of both is taken. A strip on the
/// back has a point only for a crossing that the front has passed over, so two tracks that are close
/// keep all four. Other strips have no point, and are left to track finding.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MakeStripSpacepoints<S: Real> {
    /// Of the softest wanted track, in 1/mm.
    pub(crate) max_curvature: S,
    /// The furthest that a track may start from the beam spot along z, in mm.
    pub(crate) max_z0: S,
    pub(crate) batch: Batch,
    pub(crate) strips: StripGeometry<S>,
    pub(crate) spacepoints: Spacepoints<S>,
}

impl<S: Real> ItemKernel for MakeStripSpacepoints<S> {
    type Item = u32;
    const NAME: &'static str = "make_strip_spacepoints";
    const GRAIN: u32 = 2048;

    fn capacity(&self) -> u32 {
        self.spacepoints.points.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.strips.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let strip = self.strips.get(memory, index);
        let mut point = Spacepoint { position: strip.middle, r: strip.middle.perp() };
        if self.strips.measurements.points.get(memory.work, index).is_strip() {
            point = match self.pair(memory, index, &strip) {
                Some(position) => Spacepoint { position, r: position.perp() },
                None => Spacepoint { r: -S::ONE, ..point },
            };
        }
        self.spacepoints.points.set(memory.work, index, point);
    }
}

impl<S: Real> MakeStripSpacepoints<S> {
    #[inline(always)]
    fn pair(&self, memory: Memory<'_>, index: u32, strip: &Strip<S>) -> Option<Vector3<S>> {
        let StripGeometry { surfaces, sides, measurements, .. } = &self.strips;
        let module = measurements.clusters.get(memory.work, index).module;
        let StereoSide { partner, is_back, .. } = sides.get(memory.constants, module);
        let rivals = self.beside(memory, index, module);
        if partner == NONE {
            return None;
        } else if is_back == 1 && rivals.end - rivals.start > MAX_RIVALS {
            let event = measurements.events.get(memory.work, index);
            self.batch.count(memory, event, Counter::StripsLeftOut);
            return None;
        }
        let normal = surfaces.transform(memory.constants, module).w;
        let (mut best, mut least) = (S::ZERO, S::INFINITY);
        for candidate in self.nearest(memory, strip, self.beside(memory, index, partner)) {
            let other = self.by_position(memory, candidate);
            let offset = self.offset(strip, &other, normal);
            let mut is_wanted = offset < least;
            if is_wanted && is_back == 1 {
                is_wanted = false;
                for rival in rivals.clone() {
                    let rival_offset = self.offset(&self.strips.get(memory, rival), &other, normal);
                    is_wanted |= rival != index && rival_offset <= offset;
                }
            }
            if is_wanted {
                (best, least) = (strip.meeting(&other), offset);
            }
        }
        if least.is_finite() { Some(strip.at(best)) } else { None }
    }

    /// The strip at a place in the order of [`Measurements::by_position`].
    #[inline(always)]
    fn by_position(&self, memory: Memory<'_>, place: u32) -> Strip<S> {
        let order = self.strips.measurements.by_position;
        self.strips
            .get(memory, if order.is_empty() { place } else { order.get(memory.work, place) })
    }

    /// Those of the places `all` whose strips pass nearest to the middle of `strip`, as seen from the
    /// beam spot.
    #[inline(always)]
    fn nearest(&self, memory: Memory<'_>, strip: &Strip<S>, all: Range<u32>) -> Range<u32> {
        if all.end - all.start <= NEAREST_STRIPS {
            return all;
        }
        // In their order, the strips change once from passing on one side of it to the other.
        let (first, last) =
            (self.by_position(memory, all.start), self.by_position(memory, all.end - 1));
        let is_rising = first.side_of(strip) < last.side_of(strip);
        let before = partition_point(
            all.end - all.start,
            #[inline(always)]
            |i| (self.by_position(memory, all.start + i).side_of(strip) < S::ZERO) == is_rising,
        );
        let start =
            (all.start + before.saturating_sub(NEAREST_STRIPS / 2)).min(all.end - NEAREST_STRIPS);
        start..start + NEAREST_STRIPS
    }

    /// The measurements of `module` in the event of measurement `index`.
    #[inline(always)]
    fn beside(&self, memory: Memory<'_>, index: u32, module: u32) -> Range<u32> {
        let Measurements { offsets, events, .. } = self.strips.measurements;
        let slot = events.get(memory.work, index) * self.strips.surfaces.modules() + module;
        offsets.get(memory, slot)..offsets.get(memory, slot + 1)
    }

    /// How far from their middles two strips cross, with 1 at the nearer end. Infinite if no wanted
    /// track can have passed through both.
    #[inline(always)]
    fn offset(&self, strip: &Strip<S>, other: &Strip<S>, normal: Vector3<S>) -> S {
        // A track is off the ray to its hit by its bending, and by where it starts.
        let (r, length) = (strip.middle.perp(), strip.half.norm());
        let sine = S::HALF * self.max_curvature * r;
        let sideways = sine * (S::ONE + slant(sine)) * r;
        let gap = ((other.middle - strip.middle).dot(normal) / strip.middle.dot(normal)).abs();
        // A shift across the strips moves their crossing by that over the stereo angle.
        let per_mm = length / strip.half.cross(other.half).norm();
        let slack = gap * sideways.mul_add(per_mm, self.max_z0 / length);
        let (here, there) = (strip.meeting(other).abs(), other.meeting(strip).abs());
        let is_possible = here <= S::ONE + slack && there <= S::ONE + slack;
        if is_possible { here.greater(there) } else { S::INFINITY }
    }
}
