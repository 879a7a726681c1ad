//! A telescope geometry: a row of planes in one box, as in a test beam.

use algebra::{Scalar, Transform3, Vector3};

use super::extent::range_of;
use super::{Error, Geometry, Mask, Module, Portal, Surface, SurfaceMaterial, Volume, VolumeKind};
use crate::Curvilinear;
use crate::geometry::Rectangle;

/// A builder of identical modules, perpendicular to a line through the origin. Their identifiers
/// count from 1.
///
/// ```
/// use algebra::Vector3;
/// use detray::builder::{Mask, Sheet, Telescope};
/// use detray::geometry::Rectangle;
/// use detray::material::Material;
///
/// let geometry = Telescope::new(Mask::of::<Rectangle>(&[10.0, 5.0]), [50.0, 100.0, 150.0])
///     .along(Vector3::new(1.0, 0.0, 0.0))
///     .material(Sheet::new(Material::SILICON, 0.05))
///     .build()?;
/// assert_eq!(geometry.modules()[2].transform().translation.x, 150.0);
/// # Ok::<(), detray::builder::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Telescope {
    mask: Mask,
    distances: Vec<f64>,
    direction: Vector3<f64>,
    material: SurfaceMaterial,
    envelope: f64,
}

impl Telescope {
    /// Creates a telescope with a module of the shape `mask` at each of `distances`, in mm from the
    /// origin.
    pub fn new(mask: Mask, distances: impl IntoIterator<Item = f64>) -> Self {
        Self {
            mask,
            distances: distances.into_iter().collect(),
            direction: Vector3::new(0.0, 0.0, 1.0),
            material: SurfaceMaterial::None,
            envelope: 100.0,
        }
    }

    /// Sets the direction of the telescope's axis. The default is z.
    pub fn along(self, direction: Vector3<f64>) -> Self {
        Self { direction: direction.normalized(), ..self }
    }

    /// Sets the material of each module. The default is none.
    pub fn material(self, material: impl Into<SurfaceMaterial>) -> Self {
        Self { material: material.into(), ..self }
    }

    /// Sets the margin in mm that the enclosing box leaves around the modules and the origin. The
    /// default is 100.
    pub fn envelope(self, envelope: f64) -> Self {
        Self { envelope, ..self }
    }

    /// Builds the telescope's geometry.
    ///
    /// # Errors
    ///
    /// Fails if the number of modules is 0 or over 65,535, or if the mask, the material or a
    /// placement is invalid.
    pub fn build(&self) -> Result<Geometry, Error> {
        let (frame, w) = (Curvilinear::new(self.direction), self.direction);
        let axes = Transform3 { translation: Vector3::ZERO, u: frame.v, v: frame.u, w };
        let modules: Vec<_> = (1..)
            .zip(&self.distances)
            .map(|(id, &distance)| {
                let placement = Transform3 { translation: w * distance, ..axes };
                Module::new(id, id, placement, self.mask).with_material(self.material.clone())
            })
            .collect();

        let half_width =
            self.mask.outline().map(Vector3::norm).fold(0.0, Scalar::greater) + self.envelope;
        let [first, last] = range_of(self.distances.iter().copied().chain([0.0]));
        let (centre, sides) = (w * first.midpoint(last), [axes.u, axes.v, w]);
        let half = [half_width, half_width, 0.5 * (last - first) + self.envelope];
        let mut world = Volume::new("world", VolumeKind::Cuboid);
        for (axis, side) in (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
            let [i, j] = [(axis + 1) % 3, (axis + 2) % 3];
            let translation = centre + sides[axis] * (side * half[axis]);
            let placement = Transform3 { translation, u: sides[i], v: sides[j], w: sides[axis] };
            let wall = Surface::new(placement, Mask::of::<Rectangle>(&[half[i], half[j]]));
            world.portals.push(Portal::new(wall, None));
        }
        Geometry::from_volumes("telescope", vec![(world, modules)])
    }
}
