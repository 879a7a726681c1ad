//! The arrays of surfaces, and of their material.

use algebra::{Integer, Real, Scalar, Transform3, Vector3};
use vecmem::{ConstArena, View};

use super::{Bounds, Frame};
use crate::material::Slab;
use crate::trajectory::Unbounded;

/// A module, a passive surface or a portal. Its transform has the same index as itself.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Surface<I: Integer = u32> {
    /// From the low bits up: the shape in 16, the frame in 8, and the array that `material` is an
    /// index of.
    pub kinds: I,
    pub mask: I,
    pub material: I,
    pub volume: I,
}

algebra::pod!(Surface<I: Integer> { kinds, mask, material, volume });
algebra::wide!(Surface<I: Integer> { kinds, mask, material, volume });

impl<I: Integer> Surface<I> {
    #[inline(always)]
    pub fn shape(&self) -> I {
        self.kinds & 0xffff
    }
}

impl Surface {
    #[cfg(feature = "std")]
    pub fn kinds(shape: u16, frame: Frame, material: u8) -> u32 {
        u32::from(shape) | (frame as u32) << 16 | u32::from(material) << 24
    }

    pub const SLAB: u8 = 0;
    pub const ROD: u8 = 1;
    #[cfg(feature = "std")]
    pub const MAP: u8 = 2;
}

/// A wire's material.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Rod<S: Real> {
    pub radius: S,
    /// As thick as that radius.
    pub slab: u32,
    pub padding: u32,
}

algebra::pod!(Rod<S: Real> { radius, slab, padding });

/// Slabs in equal bins of a surface's two coordinates. The first varies fastest.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Map<S: Real> {
    pub min: [S; 2],
    pub bins_per_unit: [S; 2],
    pub bins: [u32; 2],
    pub first_slab: u32,
    pub padding: u32,
}

algebra::pod!(Map<S: Real> { min, bins_per_unit, bins, first_slab, padding });

/// Where the surfaces of a detector lie in its arena: all that a kernel needs if it does not navigate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SurfacesView<S: Real> {
    /// Modules first, then the others by volume.
    pub(crate) records: View<Surface>,
    pub(crate) transforms: View<Transform3<S>>,
    pub(crate) masks: View<Bounds<S>>,
    pub(crate) slabs: View<Slab<S>>,
    pub(crate) rods: View<Rod<S>>,
    pub(crate) maps: View<Map<S>>,
    pub(crate) modules: u32,
}

impl<S: Real> SurfacesView<S> {
    /// The number of modules. They are the surfaces `0..modules()`.
    #[inline(always)]
    pub fn modules(&self) -> u32 {
        self.modules
    }

    /// A surface's placement.
    #[inline(always)]
    pub fn transform(&self, arena: ConstArena<'_>, surface: u32) -> Transform3<S> {
        self.transforms.get(arena, surface)
    }

    /// The placement of a surface in each lane.
    #[inline(always)]
    pub fn transforms<L: Scalar<Number = S>>(
        &self,
        arena: ConstArena<'_>,
        surface: L::Integer,
    ) -> Transform3<L> {
        self.transforms.gather(arena, surface)
    }

    /// What a surface is cut from.
    #[inline(always)]
    pub fn frame(&self, arena: ConstArena<'_>, surface: u32) -> Frame {
        Frame::numbered(self.records.get(arena, surface).kinds >> 16 & 0xff)
    }

    /// A surface's size.
    #[inline(always)]
    pub fn bounds(&self, arena: ConstArena<'_>, surface: u32) -> Bounds<S> {
        self.masks.get(arena, self.records.get(arena, surface).mask)
    }

    /// The periods of a surface's two coordinates: 2πr of a cylinder's first, and 2π of a disc's second.
    /// A coordinate that is not periodic has 0.
    #[inline(always)]
    pub fn periods(&self, arena: ConstArena<'_>, surface: u32) -> [S; 2] {
        match self.frame(arena, surface) {
            Frame::Cylinder => [S::TWO * S::PI * self.bounds(arena, surface)[0], S::ZERO],
            Frame::Polar => [S::ZERO, S::TWO * S::PI],
            Frame::Plane | Frame::Line => [S::ZERO; 2],
        }
    }

    /// See [`Frame::position`].
    #[inline(always)]
    pub fn position(
        &self,
        arena: ConstArena<'_>,
        surface: u32,
        local: [S; 2],
        direction: Vector3<S>,
    ) -> Vector3<S> {
        let Unbounded { frame, placement, radius } = self.unbounded(arena, surface);
        frame.position(&placement, radius, local, direction)
    }

    #[inline(always)]
    pub(crate) fn unbounded(&self, arena: ConstArena<'_>, surface: u32) -> Unbounded<S> {
        let frame = self.frame(arena, surface);
        let radius =
            if frame == Frame::Cylinder { self.bounds(arena, surface)[0] } else { S::ZERO };
        Unbounded { frame, placement: self.transform(arena, surface), radius }
    }

    /// The material at the coordinates `local` of a surface, and the share of its thickness that a
    /// track meets at right angles.
    #[inline(always)]
    pub(crate) fn material(
        &self,
        arena: ConstArena<'_>,
        surface: u32,
        local: [S; 2],
    ) -> (Slab<S>, S) {
        let Surface { kinds, material, .. } = self.records.get(arena, surface);
        let (slab, share) = match (kinds >> 24) as u8 {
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
        (self.slabs.get(arena, slab), share)
    }
}
