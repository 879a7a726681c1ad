//! A detector's make-up, and access to it.

use core::marker::PhantomData;

use algebra::{Real, Transform3, Vector3};
use vecmem::ConstArena;

use super::{
    Annulus, Bounds, Cylinder, DriftCell, Frame, Rectangle, Ring, Shape, Shapes, Straw, Surface,
    SurfacesView, Trapezoid,
};
use crate::material::Slab;
use crate::navigator::{LayerNavigator, Navigator, PortalNavigator};
use crate::trajectory::Unbounded;
use crate::{Crossing, FreeState};

/// Fixes at compile time what a detector is made of.
pub trait Metadata: Copy + Send + Sync {
    /// The precision.
    type Scalar: Real;
    /// The shapes that its surfaces may have.
    type Shapes: Shapes;
    /// How tracks find their way through it.
    type Navigator: Navigator<Self::Scalar>;
}

/// Barrels and endcaps of rectangles and trapezoids, for the [`LayerNavigator`].
#[derive(Clone, Copy, Debug)]
pub struct Cylindrical<S>(PhantomData<S>);

impl<S: Real> Metadata for Cylindrical<S> {
    type Scalar = S;
    type Shapes = (Rectangle, (Trapezoid, (Ring, (Cylinder, ()))));
    type Navigator = LayerNavigator<S>;
}

/// Any geometry, of all our shapes and those in the list `More`, for the [`PortalNavigator`].
#[derive(Debug)]
pub struct General<S, More = ()>(PhantomData<fn() -> (S, More)>);

impl<S, More> Clone for General<S, More> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S, More> Copy for General<S, More> {}

impl<S: Real, More: Shapes> Metadata for General<S, More> {
    type Scalar = S;
    type Shapes =
        (Rectangle, (Trapezoid, (Ring, (Cylinder, (DriftCell, (Straw, (Annulus, More)))))));
    type Navigator = PortalNavigator;
}

/// Where a detector lies in its arena. It is plain data, fit to be a kernel argument.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DetectorView<M: Metadata> {
    pub(crate) surfaces: SurfacesView<M::Scalar>,
    pub(crate) volumes: <M::Navigator as Navigator<M::Scalar>>::Volumes,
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
        self.surfaces.modules
    }

    /// Its surfaces, without the volumes.
    #[inline(always)]
    pub fn surfaces(&self) -> &SurfacesView<M::Scalar> {
        &self.surfaces
    }
}

/// A detector that can be read.
#[derive(Clone, Copy, Debug)]
pub struct Detector<'a, M: Metadata> {
    pub(crate) view: &'a DetectorView<M>,
    pub(crate) arena: ConstArena<'a>,
}

impl<'a, S: Real, M: Metadata<Scalar = S>> Detector<'a, M> {
    /// Known at compile time, so that the code for other geometries drops out.
    pub(crate) const IS_PLAIN: bool = <M::Navigator as Navigator<S>>::IS_PLAIN;

    /// The arena that it lies in.
    #[inline(always)]
    pub fn arena(self) -> ConstArena<'a> {
        self.arena
    }

    /// A surface's placement.
    #[inline(always)]
    pub fn transform(self, surface: u32) -> Transform3<S> {
        self.view.surfaces.transform(self.arena, surface)
    }

    /// The volume that a surface lies in, as the navigator counts them.
    #[inline(always)]
    pub fn volume_of(self, surface: u32) -> u32 {
        self.surface(surface).volume
    }

    /// The volume that holds `position`, if any does.
    #[inline(always)]
    pub fn volume_at(self, position: Vector3<S>) -> Option<u32> {
        M::Navigator::volume_at(self, position)
    }

    /// [`Shape::contains`] for a surface.
    #[inline(always)]
    pub fn contains(self, surface: u32, local: Vector3<S>, tolerance: [S; 2]) -> bool {
        M::Shapes::contains(self.surface(surface).shape, &self.bounds(surface), local, tolerance)
    }

    /// Whether `crossing` is further inside its module than `margin`, in the module's coordinates.
    #[inline(always)]
    pub fn is_well_inside(self, crossing: &Crossing<S>, margin: [S; 2]) -> bool {
        let Crossing { module, local, plane, .. } = *crossing;
        let (local, scale) = if self.module_frame(module) == Frame::Plane {
            (Vector3::new(local[0], local[1], S::ZERO), S::ONE)
        } else {
            (self.transform(module).point_to_local(plane.point_to_global(local)), plane.v.norm())
        };
        self.contains(module, local, [-margin[0], -margin[1] * scale])
    }

    /// A track that is on `module`, in that module's coordinates.
    #[inline(always)]
    pub fn crossing(self, module: u32, state: &FreeState<S>) -> Crossing<S> {
        let (local, plane) = self.module_frame(module).chart(
            &self.transform(module),
            state.position,
            state.direction,
        );
        Crossing { module, local, direction: plane.vector_to_local(state.direction), plane }
    }

    /// See [`SurfacesView::material`].
    #[inline(always)]
    pub(crate) fn material(self, surface: u32, local: [S; 2]) -> (Slab<S>, S) {
        if Self::IS_PLAIN {
            (self.view.surfaces.slabs.get(self.arena, self.surface(surface).material), S::ONE)
        } else {
            self.view.surfaces.material(self.arena, surface, local)
        }
    }

    #[inline(always)]
    pub(crate) fn surface(self, surface: u32) -> Surface {
        self.view.surfaces.records.get(self.arena, surface)
    }

    #[inline(always)]
    pub(crate) fn bounds(self, surface: u32) -> Bounds<S> {
        self.view.surfaces.bounds(self.arena, surface)
    }

    #[inline(always)]
    pub(crate) fn frame(self, surface: u32) -> Frame {
        self.view.surfaces.frame(self.arena, surface)
    }

    #[inline(always)]
    pub(crate) fn module_frame(self, module: u32) -> Frame {
        if Self::IS_PLAIN { Frame::Plane } else { self.frame(module) }
    }

    #[inline(always)]
    pub(crate) fn unbounded(self, surface: u32) -> Unbounded<S> {
        self.view.surfaces.unbounded(self.arena, surface)
    }

    /// The radius of a surface that is a cylinder.
    #[inline(always)]
    pub(crate) fn radius(self, surface: u32) -> Option<S> {
        let is_cylinder = if Self::IS_PLAIN {
            self.surface(surface).shape == Cylinder::ID
        } else {
            self.frame(surface) == Frame::Cylinder
        };
        if is_cylinder { Some(self.bounds(surface)[0]) } else { None }
    }
}
