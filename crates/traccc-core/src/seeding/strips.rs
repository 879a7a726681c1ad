//! Spacepoints from stereo pairs of strips, and from modules that are not Cartesian planes.

use core::ops::Range;
use traccc_model::records::{Counter, NONE, Spacepoint};

use algebra::{Real, Vector3};
use detray::geometry::SurfacesView;
use vecmem::View;

use super::{Spacepoints, path_excess};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};
use crate::scan::partition_point;

/// The work limit on the strips of a back module. One with more makes no spacepoints, since nearly
/// all of its crossings are ghosts.
const MAX_BACK_STRIPS: u32 = 16;
/// The work limit on the strips of the other side that a strip is tested against. Those that pass
/// nearest to its centre are taken.
const NEAREST_STRIPS: u32 = 64;
/// The least stereo angle in rad. It is a numerical safeguard: the crossing of strips that are more
/// nearly parallel is undetermined.
pub(crate) const MIN_STEREO: f64 = 0.005;

/// A module, as one side of a stereo pair.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct StereoSide<S: Real> {
    /// Half the range of each local coordinate.
    pub half: [S; 2],
    /// The two coefficients of [`variance_along`](Self::variance_along): 2/sin²γ and (shift/sin
    /// γ)², where γ is the stereo angle, and shift × curvature is a track's drift across the gap in
    /// mm.
    pub variance_coefficients: [S; 2],
    /// The index of the other module of the pair, or `NONE`.
    pub partner: u32,
    /// 1 if the partner is nearer to the origin than this module, and otherwise 0.
    pub is_back: u32,
}

algebra::pod!(StereoSide<S: Real> { half, variance_coefficients, partner, is_back });

impl<S: Real> StereoSide<S> {
    /// Returns the variance of a pair's spacepoint along its strip, in mm², from the variance
    /// `across` one strip, for a track of `curvature` (1/mm).
    ///
    /// A track at an angle α to the ray from the beam spot is misplaced by gap × α / stereo angle.
    /// For tracks of 1 GeV that is most of the error.
    #[inline(always)]
    pub fn variance_along(&self, across: S, curvature: S) -> S {
        // The point stays on its strip.
        (self.variance_coefficients[0] * across
            + self.variance_coefficients[1] * curvature.squared())
        .lesser(self.half[0].greater(self.half[1]).squared())
    }
}

/// The line segment on which a measurement lies, relative to the beam spot, in mm.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strip<S: Real> {
    pub middle: Vector3<S>,
    /// The vector from the middle to one end. It is zero if both coordinates are measured.
    pub half: Vector3<S>,
}

impl<S: Real> Strip<S> {
    /// Returns where a ray from the origin crosses both this strip and `other`, from −1 at one end
    /// of this strip to 1 at the other end. The result is not finite if they are parallel.
    #[inline(always)]
    pub fn crossing(&self, other: &Self) -> S {
        let normal = other.middle.cross(other.half);
        // Both middles lie near the plane with that normal, so subtracting them first preserves
        // precision.
        (other.middle - self.middle).dot(normal) / self.half.dot(normal)
    }

    /// Returns a multiple of the signed distance of the middle of `other` from the plane through
    /// this strip and the origin.
    #[inline(always)]
    fn side_of(&self, other: &Self) -> S {
        (self.middle - other.middle).dot(self.middle.cross(self.half))
    }

    /// Returns the point at `place`, which is clamped to the strip's range of −1 to 1.
    #[inline(always)]
    pub fn at(&self, place: S) -> Vector3<S> {
        self.half.mul_add(S::ONE.lesser(place).greater(-S::ONE), self.middle)
    }
}

/// The measurements of a batch, with the geometry that gives any kind of them a global position.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct StripGeometry<S: Real> {
    pub surfaces: SurfacesView<S>,
    pub beam_spot: Vector3<S>,
    /// The stereo side of each module. It is empty if every measurement is of pixels on a plane.
    pub sides: View<StereoSide<S>>,
    pub measurements: Measurements<S>,
}

impl<S: Real> StripGeometry<S> {
    /// Returns the segment of measurement `index`. A wire's drift distance is taken perpendicular
    /// to the ray from the beam spot.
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

/// Makes the spacepoints of measurements that are not of pixels on a plane.
///
/// A strip on the front of a stereo pair has its point where a ray from the beam spot crosses both
/// it and a strip on the back. Of several crossings, the one nearest to the middles of both strips
/// is taken. A strip on the back has a point only for a crossing that the front strip did not use,
/// so two nearby tracks keep all four crossings. Other strips have no point, and are left to track
/// finding.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MakeStripSpacepoints<S: Real> {
    /// The greatest curvature that any pass accepts, in 1/mm.
    pub(crate) max_curvature: S,
    /// The greatest distance along z from the beam spot at which a track may start, in mm.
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
            point = match self.spacepoint(memory, index, &strip) {
                Some(position) => Spacepoint { position, r: position.perp() },
                None => Spacepoint { r: -S::ONE, ..point },
            };
        }
        self.spacepoints.points.set(memory.work, index, point);
    }
}

impl<S: Real> MakeStripSpacepoints<S> {
    /// Returns the spacepoint of `strip`, which is measurement `index`, if it has one.
    #[inline(always)]
    fn spacepoint(&self, memory: Memory<'_>, index: u32, strip: &Strip<S>) -> Option<Vector3<S>> {
        let StripGeometry { surfaces, sides, measurements, .. } = &self.strips;
        let module = measurements.clusters.get(memory.work, index).module;
        let StereoSide { partner, is_back, .. } = sides.get(memory.constants, module);
        let same_module = self.measurements_on(memory, index, module);
        if partner == NONE {
            return None;
        } else if is_back == 1 && same_module.end - same_module.start > MAX_BACK_STRIPS {
            let event = measurements.events.get(memory.work, index);
            self.batch.count(memory, event, Counter::StripsLeftOut);
            return None;
        }
        let normal = surfaces.transform(memory.constants, module).w;
        let (mut best, mut least) = (S::ZERO, S::INFINITY);
        for candidate in self.nearest(memory, strip, self.measurements_on(memory, index, partner)) {
            let other = self.by_position(memory, candidate);
            let crossing_offset = self.crossing_offset(strip, &other, normal);
            let mut is_wanted = crossing_offset < least;
            if is_wanted && is_back == 1 {
                is_wanted = false;
                for neighbour in same_module.clone() {
                    let neighbour_offset =
                        self.crossing_offset(&self.strips.get(memory, neighbour), &other, normal);
                    is_wanted |= neighbour != index && neighbour_offset <= crossing_offset;
                }
            }
            if is_wanted {
                (best, least) = (strip.crossing(&other), crossing_offset);
            }
        }
        if least.is_finite() { Some(strip.at(best)) } else { None }
    }

    /// Returns the strip at index `place` in the order of [`Measurements::by_position`].
    #[inline(always)]
    fn by_position(&self, memory: Memory<'_>, place: u32) -> Strip<S> {
        let order = self.strips.measurements.by_position;
        self.strips
            .get(memory, if order.is_empty() { place } else { order.get(memory.work, place) })
    }

    /// Returns the part of the range `all` whose strips pass nearest to the middle of `strip`, as
    /// seen from the beam spot.
    #[inline(always)]
    fn nearest(&self, memory: Memory<'_>, strip: &Strip<S>, all: Range<u32>) -> Range<u32> {
        if all.end - all.start <= NEAREST_STRIPS {
            return all;
        }
        // The strips are sorted, so the side on which they pass the middle changes only once.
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

    /// Returns the measurements of `module` in the event of measurement `index`.
    #[inline(always)]
    fn measurements_on(&self, memory: Memory<'_>, index: u32, module: u32) -> Range<u32> {
        let Measurements { offsets, events, .. } = self.strips.measurements;
        let slot = events.get(memory.work, index) * self.strips.surfaces.modules() + module;
        offsets.get(memory, slot)..offsets.get(memory, slot + 1)
    }

    /// Returns how far from their middles two strips cross, in half lengths: the greater of the two
    /// distances. It is infinite if no track in the acceptance can have passed through both.
    #[inline(always)]
    fn crossing_offset(&self, strip: &Strip<S>, other: &Strip<S>, normal: Vector3<S>) -> S {
        // A track's direction differs from the ray to its hit through its bending and its z0.
        let (r, length) = (strip.middle.perp(), strip.half.norm());
        let sine = S::HALF * self.max_curvature * r;
        let sideways = sine * (S::ONE + path_excess(sine)) * r;
        let gap = ((other.middle - strip.middle).dot(normal) / strip.middle.dot(normal)).abs();
        // A shift across the strips moves their crossing by the shift divided by the stereo angle.
        let per_mm = length / strip.half.cross(other.half).norm();
        let slack = gap * sideways.mul_add(per_mm, self.max_z0 / length);
        let (here, there) = (strip.crossing(other).abs(), other.crossing(strip).abs());
        let is_possible = here <= S::ONE + slack && there <= S::ONE + slack;
        if is_possible { here.greater(there) } else { S::INFINITY }
    }
}
