//! The detector's arrays, and access to them.

use core::marker::PhantomData;

use algebra::{Real, Transform3, Vector3};
use bytemuck::AnyBitPattern;
use vecmem::{ConstArena, JaggedView, View};

use super::{
    Bounds, Cylinder, Frame, Grid, Neighbour, Portal, Rectangle, Ring, Shapes, Trapezoid, Volume,
};
use crate::material::Slab;

/// Fixes at compile time what a detector is made of.
pub trait Metadata: Copy {
    /// The precision.
    type Scalar: Real;
    /// The shapes that its surfaces may have.
    type Shapes: Shapes;
}

/// Barrels and endcaps of rectangles and trapezoids, with passive rings and cylinders.
#[derive(Clone, Copy, Debug)]
pub struct Cylindrical<S>(PhantomData<S>);

impl<S: Real> Metadata for Cylindrical<S> {
    type Scalar = S;
    type Shapes = (Rectangle, (Trapezoid, (Ring, (Cylinder, ()))));
}

/// A module or a passive surface. Its transform has the same index as itself.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Surface {
    pub shape: u32,
    pub mask: u32,
    pub slab: u32,
    pub volume: u32,
}

/// Where a detector lies in its arena. It is plain data, fit to be a kernel argument.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DetectorView<M: Metadata> {
    pub(crate) volumes: View<Volume<M::Scalar>>,
    pub(crate) portals: View<Portal>,
    pub(crate) neighbours: View<Neighbour<M::Scalar>>,
    /// Modules first, then passive surfaces by volume.
    pub(crate) surfaces: View<Surface>,
    pub(crate) transforms: View<Transform3<M::Scalar>>,
    pub(crate) masks: View<Bounds<M::Scalar>>,
    pub(crate) slabs: View<Slab<M::Scalar>>,
    pub(crate) grids: View<Grid<M::Scalar>>,
    pub(crate) grid_bins: JaggedView<u32>,
    pub(crate) modules: u32,
}

impl<M: Metadata> DetectorView<M> {
    /// The detector, given the arena that it was stored in or a copy of that.
    #[inline(always)]
    pub fn on<'a>(&'a self, arena: ConstArena<'a>) -> Detector<'a, M> {
        Detector { view: self, arena }
    }

    /// The number of modules. They are the surfaces `0..modules()`.
    #[inline(always)]
    pub fn modules(&self) -> u32 {
        self.modules
    }
}

/// A detector that can be read.
#[derive(Clone, Copy, Debug)]
pub struct Detector<'a, M: Metadata> {
    pub(crate) view: &'a DetectorView<M>,
    pub(crate) arena: ConstArena<'a>,
}

impl<'a, S: Real, M: Metadata<Scalar = S>> Detector<'a, M> {
    /// The arena that it lies in.
    #[inline(always)]
    pub fn arena(self) -> ConstArena<'a> {
        self.arena
    }

    /// A surface's placement.
    #[inline(always)]
    pub fn transform(self, surface: u32) -> Transform3<S> {
        self.view.transforms.get(self.arena, surface)
    }

    /// A surface's material.
    #[inline(always)]
    pub fn slab(self, surface: u32) -> Slab<S> {
        self.view.slabs.get(self.arena, self.surface(surface).slab)
    }

    /// The volume that a surface lies in. Two modules are in one layer if they are in one volume.
    #[inline(always)]
    pub fn volume_of(self, surface: u32) -> u32 {
        self.surface(surface).volume
    }

    /// [`Shape::contains`](super::Shape::contains) for a surface.
    #[inline(always)]
    pub fn contains(self, surface: u32, local: Vector3<S>, tolerance: [S; 2]) -> bool {
        M::Shapes::contains(self.surface(surface).shape, &self.bounds(surface), local, tolerance)
    }

    /// The volume that holds `position`, if any does.
    #[inline(always)]
    pub fn volume_at(self, position: Vector3<S>) -> Option<u32> {
        let r = position.perp();
        (0..self.view.volumes.len()).find(|&index| {
            let Volume { r: [r_min, r_max], z: [z_min, z_max], .. } =
                self.view.volumes.get(self.arena, index);
            r >= r_min && r <= r_max && position.z >= z_min && position.z <= z_max
        })
    }

    #[inline(always)]
    pub(crate) fn surface(self, surface: u32) -> Surface {
        self.view.surfaces.get(self.arena, surface)
    }

    #[inline(always)]
    pub(crate) fn bounds(self, surface: u32) -> Bounds<S> {
        self.view.masks.get(self.arena, self.surface(surface).mask)
    }

    /// The radius of a surface that is a cylinder.
    #[inline(always)]
    pub(crate) fn radius(self, surface: u32) -> Option<S> {
        match M::Shapes::frame(self.surface(surface).shape) {
            Some(Frame::Cylinder) => Some(self.bounds(surface)[0]),
            _ => None,
        }
    }
}
