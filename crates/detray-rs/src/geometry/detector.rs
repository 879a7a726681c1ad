//! The compile-time description of a detector, and read access to a stored one.

use core::marker::PhantomData;

use algebra::{Integer, Mask, Real, Scalar, Transform3, Vector3, Wide};
use vecmem::ConstArena;

use super::{
    Annulus, Bounds, Cylinder, DriftCell, Fan, Frame, Rectangle, Ring, Shape, Shapes, Straw,
    Surface, SurfacesView, Trapezoid,
};
use crate::material::Slab;
use crate::navigator::{LayerNavigator, Navigator, PortalNavigator};
use crate::trajectory::UnboundedSurface;
use crate::{Crossing, FreeState};

/// The compile-time description of a detector: its scalar type, its shapes and its navigator.
pub trait Metadata: Copy + Send + Sync {
    /// The scalar type, which sets the precision and the number of SIMD lanes; see
    /// [`DetectorView::on_lanes`].
    type Scalar: Scalar;
    /// The list of the shapes that the detector's surfaces may have.
    type Shapes: Shapes;
    /// The navigator that finds the next surface of a track.
    type Navigator: Navigator<Self::Scalar>;
}

/// The [`Metadata`] of a detector of barrels and endcaps with rectangular and trapezoidal modules.
/// It uses the [`LayerNavigator`].
#[derive(Clone, Copy, Debug)]
pub struct Cylindrical<S>(PhantomData<S>);

impl<S: Scalar> Metadata for Cylindrical<S> {
    type Scalar = S;
    type Shapes = (Rectangle, (Trapezoid, (Ring, (Cylinder, ()))));
    type Navigator = LayerNavigator<S>;
}

/// The [`Metadata`] of any geometry, with all shapes of this crate and those in the list `More`. It
/// uses the [`PortalNavigator`].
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
        (Rectangle, (Trapezoid, (Ring, (Cylinder, (DriftCell, (Straw, (Annulus, (Fan, More))))))));
    type Navigator = PortalNavigator;
}

/// The offsets of a stored detector's arrays in its arena. It holds no pointers, so it can be
/// passed to a kernel.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DetectorView<M: Metadata> {
    pub(crate) surfaces: SurfacesView<<M::Scalar as Scalar>::Number>,
    pub(crate) volumes: <M::Navigator as Navigator<M::Scalar>>::Volumes,
}

impl<M: Metadata> DetectorView<M> {
    /// Binds the view to `arena`, which must be the arena that the detector was stored in or a copy
    /// of it.
    #[inline(always)]
    pub fn on<'a>(&'a self, arena: ConstArena<'a>) -> Detector<'a, M> {
        Detector { view: self, arena }
    }

    /// Returns the number of modules. They are the surfaces with the indices `0..modules()`.
    #[inline(always)]
    pub fn modules(&self) -> u32 {
        self.surfaces.modules
    }

    /// Returns the view of the surfaces alone, without the volumes.
    #[inline(always)]
    pub fn surfaces(&self) -> &SurfacesView<<M::Scalar as Scalar>::Number> {
        &self.surfaces
    }
}

impl<T: Real> DetectorView<Cylindrical<T>> {
    /// Converts the view to one that propagates a track in each SIMD lane of `S`.
    pub fn on_lanes<S: Scalar<Number = T>>(self) -> DetectorView<Cylindrical<S>> {
        DetectorView { surfaces: self.surfaces, volumes: self.volumes }
    }
}

/// A stored detector bound to its arena, ready to be read. With a SIMD scalar, its functions take
/// one surface index for each lane, and every index must be valid.
#[derive(Clone, Copy, Debug)]
pub struct Detector<'a, M: Metadata> {
    pub(crate) view: &'a DetectorView<M>,
    pub(crate) arena: ConstArena<'a>,
}

impl<'a, S: Scalar, M: Metadata<Scalar = S>> Detector<'a, M> {
    /// Whether the detector uses the layer navigator. This is a constant, so for such a detector
    /// the compiler removes the code for general geometries, which handles one lane at a time.
    pub(crate) const IS_LAYERED: bool = <M::Navigator as Navigator<S>>::IS_LAYERED;

    /// Returns the arena that holds the detector.
    #[inline(always)]
    pub fn arena(self) -> ConstArena<'a> {
        self.arena
    }

    /// Returns the local-to-global transform of `surface`.
    #[inline(always)]
    pub fn transform(self, surface: S::Integer) -> Transform3<S> {
        self.view.surfaces.transforms.gather(self.arena, surface)
    }

    /// Returns the index of the volume that contains `surface`, in the navigator's own numbering.
    /// The layer navigator divides space anew, so its indices may differ from those of
    /// `Geometry::volumes`.
    #[inline(always)]
    pub fn volume_of(self, surface: S::Integer) -> S::Integer {
        self.surface(surface).volume
    }

    /// Returns the [periods](SurfacesView::periods) of a module's local coordinates, or `None` if
    /// this type of detector has only flat modules with Cartesian coordinates.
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

    /// Returns whether the point `local` is within the bounds of `surface`, widened by `tolerance`
    /// mm; see [`Shape::contains`].
    #[inline(always)]
    pub fn contains(self, surface: S::Integer, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        self.mask(surface).contains(S::Mask::ALL, local, tolerance)
    }

    /// Returns whether `crossing` is inside its module's bounds by at least `margin`, which is in
    /// the units of the module's local coordinates.
    #[inline(always)]
    pub fn is_well_inside(self, crossing: &Crossing<S>, margin: [S; 2]) -> S::Mask {
        let Crossing { module, local, plane, .. } = *crossing;
        let (mut cartesian, mut scale) = (Vector3::new(local[0], local[1], S::ZERO), S::ONE);
        for lane in 0..if Self::IS_LAYERED { 0 } else { S::LANES } {
            if self.frame(module.lane(lane)) != Frame::Plane {
                let point = self.transform(module).point_to_local(plane.point_to_global(local));
                cartesian.set_lane(lane, point.lane(lane));
                scale.set_lane(lane, plane.v.norm().lane(lane));
            }
        }
        self.contains(module, cartesian, [-margin[0], -margin[1] * scale])
    }

    /// Converts the `state` of a track that is on `module` to that module's coordinates.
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
                let (local, plane) = self.view.surfaces.local_and_tangent_plane(
                    self.arena,
                    module,
                    &placement.lane(lane),
                    position,
                    direction,
                );
                Crossing { module, local, direction: plane.vector_to_local(direction), plane }
            },
        )
    }

    /// Returns the slab of material at the coordinates `local` on `surface`, and the factor by
    /// which to multiply its thickness; see [`SurfacesView::material`].
    #[inline(always)]
    pub(crate) fn material(self, surface: S::Integer, local: [S; 2]) -> (Slab<S>, S) {
        if Self::IS_LAYERED {
            let slabs = self.view.surfaces.slabs;
            return (slabs.gather(self.arena, self.surface(surface).material), S::ONE);
        }
        let (mut slab, mut thickness_factor) = (bytemuck::Zeroable::zeroed(), S::ONE);
        for lane in 0..S::LANES {
            let material =
                self.view.surfaces.material(self.arena, surface.lane(lane), local.lane(lane));
            Slab::set_lane(&mut slab, lane, material.0);
            thickness_factor.set_lane(lane, material.1);
        }
        (slab, thickness_factor)
    }

    #[inline(always)]
    fn surface(self, surface: S::Integer) -> Surface<S::Integer> {
        self.view.surfaces.records.gather(self.arena, surface)
    }

    /// Returns the shape and the bounds of `surface`: its mask in detray's sense, not a mask of
    /// lanes.
    #[inline(always)]
    pub(crate) fn mask(self, surface: S::Integer) -> SurfaceMask<M> {
        let record = self.surface(surface);
        SurfaceMask {
            shape: record.shape(),
            bounds: self.view.surfaces.masks.gather(self.arena, record.mask),
        }
    }

    #[inline(always)]
    pub(crate) fn frame(self, surface: u32) -> Frame {
        self.view.surfaces.frame(self.arena, surface)
    }

    /// Returns the unbounded plane, cylinder or line that `surface` lies on.
    #[inline(always)]
    pub(crate) fn unbounded(self, surface: u32) -> UnboundedSurface<S::Number> {
        self.view.surfaces.unbounded(self.arena, surface)
    }
}

impl<S: Real, M: Metadata<Scalar = S>> Detector<'_, M> {
    /// Returns the index of the volume that contains `position`, or `None` outside the detector.
    #[inline(always)]
    pub fn volume_at(self, position: Vector3<S>) -> Option<u32> {
        M::Navigator::volume_at(self, position)
    }
}

/// The mask of a stored surface: its shape and its bounds.
pub(crate) struct SurfaceMask<M: Metadata> {
    shape: <M::Scalar as Wide>::Integer,
    bounds: Bounds<M::Scalar>,
}

impl<S: Scalar, M: Metadata<Scalar = S>> SurfaceMask<M> {
    #[inline(always)]
    pub fn contains(&self, lanes: S::Mask, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        M::Shapes::contains(lanes, self.shape, &self.bounds, local, tolerance)
    }

    #[inline(always)]
    pub fn is_cylinder(&self) -> S::Mask {
        self.shape.equals(u32::from(Cylinder::ID))
    }

    /// Returns the radius in mm, if the shape is a cylinder.
    #[inline(always)]
    pub fn radius(&self) -> S {
        self.bounds[0]
    }
}
