//! Surfaces on the host.

use algebra::{Transform3, Vector3};

use super::SurfaceMaterial;
use super::extent::range_of;
use crate::geometry::{Bounds, Cylinder, Frame, Ring, Shape};
use crate::trajectory::Unbounded;

/// By how much axes that were written with six digits may fail to be orthonormal.
const AXIS_TOLERANCE: f64 = 1e-3;
/// No length is greater, in mm: its square must fit single precision with room to spare.
const MAX_LENGTH: f64 = 1e8;

/// A shape with its size.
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
    /// The shape `T` with these bounds, of which the first eight count.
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

    /// Its [`Shape::ID`].
    pub fn shape(&self) -> u16 {
        self.shape
    }

    /// What it is cut from.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// Its size.
    pub fn bounds(&self) -> &Bounds<f64> {
        &self.bounds
    }

    /// See [`Shape::contains`].
    pub fn contains(&self, local: Vector3<f64>, tolerance: [f64; 2]) -> bool {
        (self.contains)(&self.bounds, local, tolerance)
    }

    /// Its [`Shape::corner`]s.
    pub fn outline(&self) -> impl ExactSizeIterator<Item = Vector3<f64>> {
        (0..self.corners).map(|i| (self.corner)(&self.bounds, i))
    }

    /// The least and the greatest of each of its [`Frame`]'s coordinates.
    pub fn ranges(&self) -> [[f64; 2]; 2] {
        // Seen along y, a line's outline lies across the track.
        let along = Vector3::new(0.0, -1.0, 0.0);
        let coordinates =
            |corner| self.frame.local_and_tangent_plane(&Transform3::IDENTITY, corner, along).0;
        [0, 1].map(|axis| range_of(self.outline().map(|corner| coordinates(corner)[axis])))
    }
}

/// A mask in its place, with its material.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Surface {
    /// From its own axes to the detector's.
    pub transform: Transform3<f64>,
    /// Its outline.
    pub mask: Mask,
    /// What it is made of.
    pub material: SurfaceMaterial,
}

impl Surface {
    /// A surface with no material.
    pub fn new(transform: Transform3<f64>, mask: Mask) -> Self {
        Self { transform, mask, material: SurfaceMaterial::None }
    }

    /// A tube about the z axis, from `z[0]` to `z[1]`.
    pub fn cylinder(radius: f64, z: [f64; 2]) -> Self {
        Self::new(Transform3::IDENTITY, Mask::of::<Cylinder>(&[radius, z[0], z[1]]))
    }

    /// A ring across the z axis, from `r[0]` to `r[1]`.
    pub fn disc(z: f64, r: [f64; 2]) -> Self {
        Self::new(Transform3::translation(Vector3::new(0.0, 0.0, z)), Mask::of::<Ring>(&r))
    }

    /// The same surface, made of `material`.
    #[must_use]
    pub fn with_material(self, material: impl Into<SurfaceMaterial>) -> Self {
        Self { material: material.into(), ..self }
    }

    /// The corners of its outline, in the detector's frame.
    pub fn outline(&self) -> Vec<Vector3<f64>> {
        self.mask.outline().map(|corner| self.transform.place(corner)).collect()
    }

    /// Points on it and within its outline, spread over it: about `count`, or all that it has corners.
    pub(crate) fn samples(&self, count: usize) -> Vec<Vector3<f64>> {
        let corners: Vec<_> = self.mask.outline().collect();
        let mean =
            corners.iter().fold(Vector3::ZERO, |sum, &c| sum + c) * (1.0 / corners.len() as f64);
        let points = (0..corners.len()).step_by((corners.len() / count).max(1)).map(|i| {
            // Round shapes have a hole in the middle, but their outlines come back on the other edge.
            let is_convex = self.mask.frame == Frame::Plane;
            let facing = if is_convex { mean } else { corners[corners.len() - 1 - i] };
            let share = 0.05 + 0.9 * ((i + 1) as f64 * 0.618_034).fract();
            let point = (facing - corners[i]).mul_add(share, corners[i]);
            if self.mask.frame == Frame::Line { Vector3::new(0.0, 0.0, point.z) } else { point }
        });
        let inside = points.filter(|&point| self.mask.contains(point, [-1e-6; 2]));
        inside.map(|point| self.transform.place(point)).collect()
    }

    /// Whether it is as [`cylinder`](Self::cylinder) or [`disc`](Self::disc) make it, but for a turn.
    pub(crate) fn is_concentric(&self) -> bool {
        let Transform3 { translation, w, .. } = self.transform;
        let is_on_axis = translation.perp() < 1e-6 && w.perp() < 1e-9;
        match self.mask.shape {
            Cylinder::ID => is_on_axis && translation.z == 0.0 && w.z > 0.0,
            shape => is_on_axis && shape == Ring::ID,
        }
    }

    pub(crate) fn unbounded(&self) -> Unbounded<f64> {
        let radius = if self.mask.frame == Frame::Cylinder { self.mask.bounds[0] } else { 0.0 };
        Unbounded { frame: self.mask.frame, placement: self.transform, radius }
    }

    /// What is wrong with it, if anything.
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

pub(super) fn is_rigid(&Transform3 { translation, u, v, w }: &Transform3<f64>) -> bool {
    let flaws = [u.norm() - 1.0, v.norm() - 1.0, w.norm() - 1.0, u.dot(v), v.dot(w), w.dot(u)];
    translation.norm() < MAX_LENGTH && flaws.iter().all(|flaw| flaw.abs() < AXIS_TOLERANCE)
}

/// A sensor.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    id: u64,
    pub(super) layer: u64,
    surface: Surface,
}

impl Module {
    /// A module with no material. Those with the same `layer` form one barrel or one disc.
    pub fn new(id: u64, layer: u64, transform: Transform3<f64>, mask: Mask) -> Self {
        Self { id, layer, surface: Surface::new(transform, mask) }
    }

    /// The same module, made of `material`.
    #[must_use]
    pub fn with_material(self, material: impl Into<SurfaceMaterial>) -> Self {
        Self { surface: self.surface.with_material(material), ..self }
    }

    /// The experiment's identifier for it.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Its placement.
    pub fn transform(&self) -> &Transform3<f64> {
        &self.surface.transform
    }

    /// Its placement, outline and material.
    pub fn surface(&self) -> &Surface {
        &self.surface
    }
}
