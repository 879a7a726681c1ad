//! Masks, surfaces and modules, as they are described on the host.

use algebra::{Transform3, Vector3};

use super::SurfaceMaterial;
use super::extent::range_of;
use crate::geometry::{Bounds, Cylinder, Frame, Ring, Shape};
use crate::trajectory::UnboundedSurface;

/// The tolerance on the orthonormality of a transform's axes. It allows for files that give the
/// axes to only six digits.
const AXIS_TOLERANCE: f64 = 1e-3;
/// The maximum of any length, in mm. Its square must be well within the range of single precision.
const MAX_LENGTH: f64 = 1e8;

/// A shape together with its bounds: the extent of a surface in its own frame.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    shape: u16,
    frame: Frame,
    bounds: Bounds<f64>,
    is_valid: bool,
    corners: usize,
    corner: fn(&Bounds<f64>, usize) -> Vector3<f64>,
    contains: fn(&Bounds<f64>, Vector3<f64>, [f64; 2]) -> bool,
}

impl PartialEq for Mask {
    fn eq(&self, other: &Self) -> bool {
        (self.shape, self.bounds) == (other.shape, other.bounds)
    }
}

impl Mask {
    /// Creates a mask of the shape `T` with the `given` bounds. Missing bounds are 0, and any
    /// beyond the eighth are ignored.
    pub fn of<T: Shape>(given: &[f64]) -> Self {
        let bounds = std::array::from_fn(|i| given.get(i).copied().unwrap_or(0.0));
        Self {
            shape: T::ID,
            frame: T::FRAME,
            bounds,
            is_valid: bounds.iter().all(|bound| bound.abs() < MAX_LENGTH) && T::is_valid(&bounds),
            corners: T::CORNERS,
            corner: T::corner,
            contains: T::contains,
        }
    }

    /// Returns the [`Shape::ID`] of the mask's shape.
    pub fn shape(&self) -> u16 {
        self.shape
    }

    /// Returns the type of the unbounded surface that the mask lies on.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// Returns the bounds, whose meaning depends on the shape.
    pub fn bounds(&self) -> &Bounds<f64> {
        &self.bounds
    }

    /// Returns whether the point `local` is within the bounds, widened by `tolerance` mm; see
    /// [`Shape::contains`].
    pub fn contains(&self, local: Vector3<f64>, tolerance: [f64; 2]) -> bool {
        (self.contains)(&self.bounds, local, tolerance)
    }

    /// Returns the global position of the coordinates `local`, for this `placement`; see [`Frame::position`].
    pub fn position(
        &self,
        placement: &Transform3<f64>,
        local: [f64; 2],
        direction: Vector3<f64>,
    ) -> Vector3<f64> {
        self.frame.position(placement, self.bounds[0], local, direction)
    }

    /// Returns the coordinates of the global `position` for this `placement`, and the tangent plane there; see
    /// [`Frame::local_and_tangent_plane`].
    pub fn local_and_tangent_plane(
        &self,
        placement: &Transform3<f64>,
        position: Vector3<f64>,
        direction: Vector3<f64>,
    ) -> ([f64; 2], Transform3<f64>) {
        self.frame.local_and_tangent_plane(placement, self.bounds[0], position, direction)
    }

    /// Returns the points of the mask's outline in its own frame; see [`Shape::corner`].
    pub fn outline(&self) -> impl ExactSizeIterator<Item = Vector3<f64>> {
        (0..self.corners).map(|i| (self.corner)(&self.bounds, i))
    }

    /// Returns the minimum and maximum of each of the two local coordinates of the mask's
    /// [`Frame`].
    pub fn ranges(&self) -> [[f64; 2]; 2] {
        // The local coordinates on a line depend on the track's direction. For a track along y, the
        // first coordinate spans the width of the straw or drift cell.
        let along = Vector3::new(0.0, -1.0, 0.0);
        let coordinates =
            |corner| self.local_and_tangent_plane(&Transform3::IDENTITY, corner, along).0;
        [0, 1].map(|axis| range_of(self.outline().map(|corner| coordinates(corner)[axis])))
    }
}

/// A bounded surface in the detector: a mask, its placement and its material.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Surface {
    /// The transform from the surface's Cartesian frame to the global frame.
    pub transform: Transform3<f64>,
    /// The shape and bounds of the surface.
    pub mask: Mask,
    /// The material of the surface.
    pub material: SurfaceMaterial,
}

impl Surface {
    /// Creates a surface with no material.
    pub fn new(transform: Transform3<f64>, mask: Mask) -> Self {
        Self { transform, mask, material: SurfaceMaterial::None }
    }

    /// Creates a cylinder of `radius` about the z axis, from `z[0]` to `z[1]`, in mm.
    pub fn cylinder(radius: f64, z: [f64; 2]) -> Self {
        Self::new(Transform3::IDENTITY, Mask::of::<Cylinder>(&[radius, z[0], z[1]]))
    }

    /// Creates a ring perpendicular to the z axis at `z`, from the radius `r[0]` to `r[1]`, in mm.
    pub fn disc(z: f64, r: [f64; 2]) -> Self {
        Self::new(Transform3::translation(Vector3::new(0.0, 0.0, z)), Mask::of::<Ring>(&r))
    }

    /// Returns the surface with its material replaced by `material`.
    #[must_use]
    pub fn with_material(self, material: impl Into<SurfaceMaterial>) -> Self {
        Self { material: material.into(), ..self }
    }

    /// Returns the points of the surface's outline, in global coordinates.
    pub fn outline(&self) -> Vec<Vector3<f64>> {
        self.mask.outline().map(|corner| self.transform.place(corner)).collect()
    }

    /// Returns sample points spread over the surface: about `count`, and at most one for each point
    /// of its outline.
    pub(crate) fn samples(&self, count: usize) -> Vec<Vector3<f64>> {
        let corners: Vec<_> = self.mask.outline().collect();
        let mean =
            corners.iter().fold(Vector3::ZERO, |sum, &c| sum + c) * (1.0 / corners.len() as f64);
        let points = (0..corners.len()).step_by((corners.len() / count).max(1)).map(|i| {
            // Each point lies between a corner and the shape's centre. The centre of a ring or a
            // cylinder is not on the surface, so there the matching corner of the opposite edge is
            // used. The outline runs out along one edge and back along the other.
            let is_convex = matches!(self.mask.frame, Frame::Plane | Frame::Fan);
            let opposite = if is_convex { mean } else { corners[corners.len() - 1 - i] };
            // Multiples of the golden ratio spread the points evenly, from 5% to 95% of the way.
            let fraction = 0.05 + 0.9 * ((i + 1) as f64 * 0.618_034).fract();
            let point = (opposite - corners[i]).mul_add(fraction, corners[i]);
            if self.mask.frame == Frame::Line { Vector3::new(0.0, 0.0, point.z) } else { point }
        });
        let inside = points.filter(|&point| self.mask.contains(point, [-1e-6; 2]));
        inside.map(|point| self.transform.place(point)).collect()
    }

    /// Returns whether the surface is a [`cylinder`](Self::cylinder) or a [`disc`](Self::disc)
    /// about the z axis. A rotation about that axis is allowed.
    pub(crate) fn is_concentric(&self) -> bool {
        let Transform3 { translation, w, .. } = self.transform;
        let is_on_axis = translation.perp() < 1e-6 && w.perp() < 1e-9;
        match self.mask.shape {
            Cylinder::ID => is_on_axis && translation.z == 0.0 && w.z > 0.0,
            shape => is_on_axis && shape == Ring::ID,
        }
    }

    /// Returns the unbounded plane, cylinder or line that the surface lies on.
    pub(crate) fn unbounded(&self) -> UnboundedSurface<f64> {
        let radius = if self.mask.frame.has_radius() { self.mask.bounds[0] } else { 0.0 };
        UnboundedSurface { frame: self.mask.frame, placement: self.transform, radius }
    }

    /// Returns why the surface's placement, bounds or material are invalid, or `None` if all are
    /// valid.
    pub fn flaw(&self) -> Option<&'static str> {
        let is_rod = matches!(self.material, SurfaceMaterial::Rod(_));
        if !is_rigid(&self.transform) {
            Some("its placement is not a rotation and a translation")
        } else if !self.mask.is_valid {
            Some("its bounds enclose no surface")
        } else if is_rod && self.mask.frame != Frame::Line {
            Some("only a line can have a rod as its material")
        } else {
            self.material.flaw()
        }
    }
}

/// Returns whether a transform consists of orthonormal axes and a translation shorter than
/// `MAX_LENGTH`.
pub(super) fn is_rigid(&Transform3 { translation, u, v, w }: &Transform3<f64>) -> bool {
    let deviations = [u.norm() - 1.0, v.norm() - 1.0, w.norm() - 1.0, u.dot(v), v.dot(w), w.dot(u)];
    translation.norm() < MAX_LENGTH
        && deviations.iter().all(|deviation| deviation.abs() < AXIS_TOLERANCE)
}

/// A sensitive surface, with its identifier and its layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    id: u64,
    pub(super) layer: u64,
    pub(super) surface: Surface,
}

impl Module {
    /// Creates a module with no material. Modules with the same `layer` form one barrel layer or
    /// one disc.
    pub fn new(id: u64, layer: u64, transform: Transform3<f64>, mask: Mask) -> Self {
        Self { id, layer, surface: Surface::new(transform, mask) }
    }

    /// Returns the module with its material replaced by `material`.
    #[must_use]
    pub fn with_material(self, material: impl Into<SurfaceMaterial>) -> Self {
        Self { surface: self.surface.with_material(material), ..self }
    }

    /// Returns the experiment's identifier of the module, such as ACTS's `geometry_id`.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Returns the module's local-to-global transform.
    pub fn transform(&self) -> &Transform3<f64> {
        &self.surface.transform
    }

    /// Returns the module's surface: its transform, mask and material.
    pub fn surface(&self) -> &Surface {
        &self.surface
    }
}
