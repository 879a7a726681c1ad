//! A detector's make-up, and access to it.

use core::marker::PhantomData;

use algebra::{Integer, Mask, Real, Scalar, Transform3, Vector3, Wide};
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
    /// The precision, and the lanes: see [`DetectorView::on_lanes`].
    type Scalar: Scalar;
    /// The shapes that its surfaces may have.
    type Shapes: Shapes;
    /// How tracks find their way through it.
    type Navigator: Navigator<Self::Scalar>;
}

/// Barrels and endcaps of rectangles and trapezoids, for the [`LayerNavigator`].
#[derive(Clone, Copy, Debug)]
pub struct Cylindrical<S>(PhantomData<S>);

impl<S: Scalar> Metadata for Cylindrical<S> {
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
    pub(crate) surfaces: SurfacesView<<M::Scalar as Scalar>::Number>,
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
    pub fn surfaces(&self) -> &SurfacesView<<M::Scalar as Scalar>::Number> {
        &self.surfaces
    }
}

impl<T: Real> DetectorView<Cylindrical<T>> {
    /// The same detector, for a track in each lane of `S`.
    pub fn on_lanes<S: Scalar<Number = T>>(self) -> DetectorView<Cylindrical<S>> {
        DetectorView { surfaces: self.surfaces, volumes: self.volumes }
    }
}

/// A detector that can be read. On lanes, each has a surface of its own, and all must be valid.
#[derive(Clone, Copy, Debug)]
pub struct Detector<'a, M: Metadata> {
    pub(crate) view: &'a DetectorView<M>,
    pub(crate) arena: ConstArena<'a>,
}

impl<'a, S: Scalar, M: Metadata<Scalar = S>> Detector<'a, M> {
    /// Known at compile time, so that the code for other geometries drops out. That code is for one
    /// lane at a time.
    pub(crate) const IS_LAYERED: bool = <M::Navigator as Navigator<S>>::IS_LAYERED;

    /// The arena that it lies in.
    #[inline(always)]
    pub fn arena(self) -> ConstArena<'a> {
        self.arena
    }

    /// A surface's placement.
    #[inline(always)]
    pub fn transform(self, surface: S::Integer) -> Transform3<S> {
        self.view.surfaces.transforms.gather(self.arena, surface)
    }

    /// The volume that a surface lies in, as the navigator counts them.
    #[inline(always)]
    pub fn volume_of(self, surface: S::Integer) -> S::Integer {
        self.surface(surface).volume
    }

    /// The [periods](SurfacesView::periods) of a module's coordinates. `None` if this type of detector
    /// has only flat modules with the coordinates x and y.
    #[inline(always)]
    pub fn periods(self, module: S::Integer) -> Option<[S; 2]> {
        if Self::IS_LAYERED {
            return None;
        }
        Some(Wide::from_lanes(
            #[inline(always)]
            |lane| self.view.surfaces().periods(self.arena, module.lane(lane)),
        ))
    }

    /// [`Shape::contains`] for a surface.
    #[inline(always)]
    pub fn contains(self, surface: S::Integer, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        self.outline(surface).contains(S::Mask::ALL, local, tolerance)
    }

    /// Whether `crossing` is further inside its module than `margin`, in the module's coordinates.
    #[inline(always)]
    pub fn is_well_inside(self, crossing: &Crossing<S>, margin: [S; 2]) -> S::Mask {
        let Crossing { module, local, plane, .. } = *crossing;
        let (mut on_axes, mut scale) = (Vector3::new(local[0], local[1], S::ZERO), S::ONE);
        for lane in 0..if Self::IS_LAYERED { 0 } else { S::LANES } {
            if self.frame(module.lane(lane)) != Frame::Plane {
                let point = self.transform(module).point_to_local(plane.point_to_global(local));
                on_axes.set_lane(lane, point.lane(lane));
                scale.set_lane(lane, plane.v.norm().lane(lane));
            }
        }
        self.contains(module, on_axes, [-margin[0], -margin[1] * scale])
    }

    /// A track that is on `module`, in that module's coordinates.
    #[inline(always)]
    pub fn crossing(self, module: S::Integer, state: &FreeState<S>) -> Crossing<S> {
        let placement = self.transform(module);
        if Self::IS_LAYERED {
            return Crossing::new(module, placement, state);
        }
        Crossing::from_lanes(
            #[inline(always)]
            |lane| {
                let (module, FreeState { position, direction, .. }) =
                    (module.lane(lane), state.lane(lane));
                let (local, plane) = self.frame(module).local_and_tangent_plane(
                    &placement.lane(lane),
                    position,
                    direction,
                );
                Crossing { module, local, direction: plane.vector_to_local(direction), plane }
            },
        )
    }

    /// See [`SurfacesView::material`].
    #[inline(always)]
    pub(crate) fn material(self, surface: S::Integer, local: [S; 2]) -> (Slab<S>, S) {
        if Self::IS_LAYERED {
            let slabs = self.view.surfaces.slabs;
            return (slabs.gather(self.arena, self.surface(surface).material), S::ONE);
        }
        let (mut slab, mut share) = (bytemuck::Zeroable::zeroed(), S::ONE);
        for lane in 0..S::LANES {
            let own = self.view.surfaces.material(self.arena, surface.lane(lane), local.lane(lane));
            Slab::set_lane(&mut slab, lane, own.0);
            share.set_lane(lane, own.1);
        }
        (slab, share)
    }

    #[inline(always)]
    fn surface(self, surface: S::Integer) -> Surface<S::Integer> {
        self.view.surfaces.records.gather(self.arena, surface)
    }

    #[inline(always)]
    pub(crate) fn outline(self, surface: S::Integer) -> Outline<M> {
        let record = self.surface(surface);
        Outline {
            shape: record.shape(),
            bounds: self.view.surfaces.masks.gather(self.arena, record.mask),
        }
    }

    #[inline(always)]
    pub(crate) fn frame(self, surface: u32) -> Frame {
        self.view.surfaces.frame(self.arena, surface)
    }

    #[inline(always)]
    pub(crate) fn unbounded(self, surface: u32) -> Unbounded<S::Number> {
        self.view.surfaces.unbounded(self.arena, surface)
    }
}

impl<S: Real, M: Metadata<Scalar = S>> Detector<'_, M> {
    /// The volume that holds `position`, if any does.
    #[inline(always)]
    pub fn volume_at(self, position: Vector3<S>) -> Option<u32> {
        M::Navigator::volume_at(self, position)
    }
}

/// A surface's shape and size.
pub(crate) struct Outline<M: Metadata> {
    shape: <M::Scalar as Wide>::Integer,
    bounds: Bounds<M::Scalar>,
}

impl<S: Scalar, M: Metadata<Scalar = S>> Outline<M> {
    #[inline(always)]
    pub fn contains(&self, lanes: S::Mask, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        M::Shapes::contains(lanes, self.shape, &self.bounds, local, tolerance)
    }

    #[inline(always)]
    pub fn is_cylinder(&self) -> S::Mask {
        self.shape.equals(u32::from(Cylinder::ID))
    }

    /// Of a cylinder.
    #[inline(always)]
    pub fn radius(&self) -> S {
        self.bounds[0]
    }
}
