//! The arrays of surfaces, and of their material.

use algebra::{Integer, Real, Scalar, Transform3, Vector3};
use vecmem::{ConstArena, View};

use super::{Bounds, Frame};
use crate::material::Slab;
use crate::trajectory::UnboundedSurface;

/// The stored record of a module, passive surface or portal. Its transform has the same index as
/// the record.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Surface<I: Integer = u32> {
    /// The packed type codes: the shape's ID in bits 0 to 15, the frame in bits 16 to 23, and in
    /// bits 24 to 31 the kind of material, which selects the array that `material` indexes.
    pub kinds: I,
    /// The index of the surface's bounds in `SurfacesView::masks`.
    pub mask: I,
    /// The index of the surface's material among the slabs, the rods or the maps, as `kinds`
    /// selects.
    pub material: I,
    /// The index of the volume that contains the surface.
    pub volume: I,
}

algebra::pod!(Surface<I: Integer> { kinds, mask, material, volume });
algebra::wide!(Surface<I: Integer> { kinds, mask, material, volume });

impl<I: Integer> Surface<I> {
    /// Returns the `Shape::ID` of the surface's shape.
    #[inline(always)]
    pub fn shape(&self) -> I {
        self.kinds & 0xffff
    }
}

impl Surface {
    /// Packs the three type codes into the value of the field `kinds`.
    #[cfg(feature = "std")]
    pub fn kinds(shape: u16, frame: Frame, material: u8) -> u32 {
        u32::from(shape) | (frame as u32) << 16 | u32::from(material) << 24
    }

    // The kinds of material: a homogeneous slab, a `Rod` or a `Map`.
    pub const SLAB: u8 = 0;
    pub const ROD: u8 = 1;
    #[cfg(feature = "std")]
    pub const MAP: u8 = 2;
}

/// The material of a wire: a solid cylinder about a line surface.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Rod<S: Real> {
    pub radius: S,
    /// The index of a slab of the wire's material, whose thickness is `radius`.
    pub slab: u32,
    pub padding: u32,
}

algebra::pod!(Rod<S: Real> { radius, slab, padding });

/// A material map: slabs in equidistant bins of a surface's two local coordinates. The first
/// coordinate varies fastest.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Map<S: Real> {
    pub min: [S; 2],
    pub bins_per_unit: [S; 2],
    pub bins: [u32; 2],
    /// The index of the first bin's slab in `SurfacesView::slabs`.
    pub first_slab: u32,
    pub padding: u32,
}

algebra::pod!(Map<S: Real> { min, bins_per_unit, bins, first_slab, padding });

/// The offsets of a detector's surface arrays in its arena. A kernel that does not navigate needs
/// no more of the detector than this.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SurfacesView<S: Real> {
    /// The surfaces: first the modules, and then the others in the order of their volumes.
    pub(crate) records: View<Surface>,
    pub(crate) transforms: View<Transform3<S>>,
    /// The distinct sets of bounds. Surfaces with equal bounds share one entry.
    pub(crate) masks: View<Bounds<S>>,
    pub(crate) slabs: View<Slab<S>>,
    pub(crate) rods: View<Rod<S>>,
    pub(crate) maps: View<Map<S>>,
    /// The number of modules.
    pub(crate) modules: u32,
}

impl<S: Real> SurfacesView<S> {
    /// Returns the number of modules. They are the surfaces with the indices `0..modules()`.
    #[inline(always)]
    pub fn modules(&self) -> u32 {
        self.modules
    }

    /// Returns the local-to-global transform of `surface`.
    #[inline(always)]
    pub fn transform(&self, arena: ConstArena<'_>, surface: u32) -> Transform3<S> {
        self.transforms.get(arena, surface)
    }

    /// Returns the local-to-global transform of one surface in each SIMD lane.
    #[inline(always)]
    pub fn transforms<L: Scalar<Number = S>>(
        &self,
        arena: ConstArena<'_>,
        surface: L::Integer,
    ) -> Transform3<L> {
        self.transforms.gather(arena, surface)
    }

    /// Returns the type of the unbounded surface that `surface` lies on.
    #[inline(always)]
    pub fn frame(&self, arena: ConstArena<'_>, surface: u32) -> Frame {
        Frame::numbered(self.records.get(arena, surface).kinds >> 16 & 0xff)
    }

    /// Returns the bounds of `surface`, whose meaning depends on its shape.
    #[inline(always)]
    pub fn bounds(&self, arena: ConstArena<'_>, surface: u32) -> Bounds<S> {
        self.masks.get(arena, self.records.get(arena, surface).mask)
    }

    /// Returns the periods of a surface's two local coordinates: 2πr for the first on a cylinder,
    /// 2π for the second on a disc, and 0 for a coordinate that is not periodic.
    #[inline(always)]
    pub fn periods(&self, arena: ConstArena<'_>, surface: u32) -> [S; 2] {
        match self.frame(arena, surface) {
            Frame::Cylinder => [S::TWO * S::PI * self.bounds(arena, surface)[0], S::ZERO],
            Frame::Polar => [S::ZERO, S::TWO * S::PI],
            _ => [S::ZERO; 2],
        }
    }

    /// Returns the global position of the coordinates `local` on `surface`; see
    /// [`Frame::position`].
    #[inline(always)]
    pub fn position(
        &self,
        arena: ConstArena<'_>,
        surface: u32,
        local: [S; 2],
        direction: Vector3<S>,
    ) -> Vector3<S> {
        let UnboundedSurface { frame, placement, radius } = self.unbounded(arena, surface);
        frame.position(&placement, radius, local, direction)
    }

    /// Returns the coordinates of `position` on `surface`, which has this `placement`, and the tangent plane there;
    /// see [`Frame::local_and_tangent_plane`].
    #[inline(always)]
    pub fn local_and_tangent_plane(
        &self,
        arena: ConstArena<'_>,
        surface: u32,
        placement: &Transform3<S>,
        position: Vector3<S>,
        direction: Vector3<S>,
    ) -> ([S; 2], Transform3<S>) {
        let (frame, radius) = (self.frame(arena, surface), self.radius(arena, surface));
        frame.local_and_tangent_plane(placement, radius, position, direction)
    }

    /// Returns the radius that the coordinates on `surface` depend on, in mm, or 0 if there is none.
    #[inline(always)]
    pub fn radius(&self, arena: ConstArena<'_>, surface: u32) -> S {
        if self.frame(arena, surface).has_radius() {
            self.bounds(arena, surface)[0]
        } else {
            S::ZERO
        }
    }

    /// Returns the unbounded plane, cylinder or line that `surface` lies on.
    #[inline(always)]
    pub(crate) fn unbounded(&self, arena: ConstArena<'_>, surface: u32) -> UnboundedSurface<S> {
        let (frame, radius) = (self.frame(arena, surface), self.radius(arena, surface));
        UnboundedSurface { frame, placement: self.transform(arena, surface), radius }
    }

    /// Returns the slab at the coordinates `local` of a surface, and a factor on its thickness at
    /// normal incidence. The factor is 1 except for a rod, where it is the length of the track's
    /// chord through the rod's cross-section, divided by the rod's radius.
    #[inline(always)]
    pub(crate) fn material(
        &self,
        arena: ConstArena<'_>,
        surface: u32,
        local: [S; 2],
    ) -> (Slab<S>, S) {
        let Surface { kinds, material, .. } = self.records.get(arena, surface);
        let (slab, thickness_factor) = match (kinds >> 24) as u8 {
            Surface::SLAB => (material, S::ONE),
            Surface::ROD => {
                let Rod { radius, slab, .. } = self.rods.get(arena, material);
                (slab, S::TWO * (S::ONE - (local[0] / radius).squared()).greater(S::ZERO).sqrt())
            }
            _ => {
                let Map { min, bins_per_unit, bins, first_slab, .. } =
                    self.maps.get(arena, material);
                let first = ((local[0] - min[0]) * bins_per_unit[0]).bin(bins[0]);
                let second = ((local[1] - min[1]) * bins_per_unit[1]).bin(bins[1]);
                (first_slab + second * bins[0] + first, S::ONE)
            }
        };
        (self.slabs.get(arena, slab), thickness_factor)
    }
}
