//! Conversion of masks to and from detray's shape numbers and boundaries.

use algebra::{Transform3, Vector3};

use crate::builder::{Mask, Surface};
use crate::geometry::{
    Annulus, Cylinder, DriftCell, Fan, Rectangle, Ring, Shape, Straw, Trapezoid,
};

/// detray's number for a cylinder that need not be about the z axis.
const PLACED_CYLINDER: u64 = 2;

type MakeMask = fn(&[f64]) -> Mask;

/// Returns the constructor of the shape with detray's `number`, and how many bounds it has.
fn shape(number: u64) -> Option<(MakeMask, usize)> {
    Some(match u16::try_from(number).ok()? {
        Annulus::ID => (Mask::of::<Annulus>, 7),
        2 | Cylinder::ID => (Mask::of::<Cylinder>, 3),
        Rectangle::ID => (Mask::of::<Rectangle>, 2),
        Ring::ID => (Mask::of::<Ring>, 2),
        Trapezoid::ID => (Mask::of::<Trapezoid>, 3),
        DriftCell::ID => (Mask::of::<DriftCell>, 2),
        Straw::ID => (Mask::of::<Straw>, 2),
        _ => return None,
    })
}

/// Creates the surface of a mask in the file. The bounds of a cylinder about the z axis are
/// converted to global z, as in detray.
pub fn surface(transform: Transform3<f64>, number: u64, bounds: &[f64]) -> Result<Surface, String> {
    let (make, count) = shape(number).ok_or(format!("shape {number} is not that of a surface"))?;
    let bounds = bounds.get(..count).ok_or(format!("shape {number} needs {count} boundaries"))?;
    let Transform3 { translation, w, .. } = transform;
    let is_about_z = translation.perp() == 0.0 && w == Vector3::new(0.0, 0.0, 1.0);
    if number == u64::from(Cylinder::ID) || (number == PLACED_CYLINDER && is_about_z) {
        return Ok(Surface::cylinder(
            bounds[0],
            [bounds[1] + translation.z, bounds[2] + translation.z],
        ));
    }
    Ok(Surface::new(transform, make(bounds)))
}

/// Returns detray's number for a surface's shape, and its boundaries, or `None` if detray lacks the
/// shape.
pub fn numbers(surface: &Surface) -> Option<(u64, Vec<f64>)> {
    // detray has no fan, but its outline is a trapezoid.
    let (id, bounds) = match surface.mask.shape() {
        Fan::ID => (Trapezoid::ID, Fan::trapezoid(surface.mask.bounds())),
        id => (id, *surface.mask.bounds()),
    };
    let mut bounds = bounds[..shape(id.into())?.1].to_vec();
    if id == Trapezoid::ID {
        // detray stores 1/(2 × the half length in y) as a fourth boundary.
        bounds.push(0.5 / bounds[2]);
    }
    let is_placed = id == Cylinder::ID && !surface.is_concentric();
    Some((if is_placed { PLACED_CYLINDER } else { id.into() }, bounds))
}
