//! Grouping of a volume's portals into faces. A face is a plane or cylinder in which one or more
//! portals lie, together with the side of it that is outside the volume.

use std::cell::LazyCell;

use algebra::{Scalar, Vector3};

use super::{Surface, Volume, VolumeKind};
use crate::Trajectory;
use crate::geometry::Frame;
use crate::trajectory::UnboundedSurface;

/// A point closer to a surface than this, in mm, counts as on it.
pub(crate) const ON_SURFACE: f64 = 2e-3;
/// Finding the outer side of a portal takes a test against all other portals of its volume. If a
/// tube or a box has more portals than this, the test is made only for the first portal of each
/// face.
const FEW_PORTALS: usize = 64;

/// A plane or cylinder that bounds a volume, with the portals that lie in it.
pub(crate) struct Face {
    pub surface: UnboundedSurface<f64>,
    /// 1 if its normal points out of the volume, or else −1.
    pub outward: f64,
    /// The indices, among the volume's portals, of those that lie in this face.
    pub portals: Vec<usize>,
}

/// Returns the signed distance of `point` from `surface` along the surface's normal, and that
/// normal.
pub(crate) fn signed_distance(
    surface: &UnboundedSurface<f64>,
    point: Vector3<f64>,
) -> (f64, Vector3<f64>) {
    let (placement, local) = (&surface.placement, surface.placement.point_to_local(point));
    if surface.frame != Frame::Cylinder {
        return (local.z, placement.w);
    }
    let radial = placement.vector_to_global(Vector3::new(local.x, local.y, 0.0));
    (local.perp() - surface.radius, radial.normalized())
}

/// Returns the path lengths at which `ray` crosses `surface`, whose bounds are widened by
/// `tolerance` mm.
pub(crate) fn crossings(
    ray: &Trajectory<f64>,
    surface: &Surface,
    tolerance: f64,
) -> impl Iterator<Item = f64> {
    let (first, second) =
        ray.parabola().surface_equation(&surface.unbounded()).crossings(surface.mask.frame());
    [first, second].into_iter().filter(move |&path| {
        let point = ray.direction.mul_add(path, ray.position);
        path.is_finite()
            && surface.mask.contains(surface.transform.point_to_local(point), [tolerance; 2])
    })
}

/// Returns 1 if the normal of `portal` points out of `volume`, and otherwise −1. A ray that starts
/// from the portal into the volume crosses the volume's boundary an odd number of times. The rays
/// from all `points` on the portal vote, since a single ray may slip between two portals.
fn outward(volume: &Volume, portal: &Surface, points: &[Vector3<f64>]) -> f64 {
    let votes =
        points.iter().flat_map(|&point| [(point, 1.0), (point, -1.0)]).map(|(point, side)| {
            let normal = signed_distance(&portal.unbounded(), point).1 * side;
            // The small, arbitrary tilt keeps the ray from running along an edge or a face.
            let ray =
                Trajectory::ray(point, (normal + Vector3::new(0.013, 0.021, 0.034)).normalized());
            let paths =
                volume.portals.iter().flat_map(|other| crossings(&ray, &other.surface, 0.0));
            let is_inward = paths.filter(|&path| path > ON_SURFACE).count() % 2 == 1;
            if is_inward { -side } else { 0.0 }
        });
    1f64.times_sign_of(votes.sum())
}

/// Returns the faces of `volume`, and whether the volume is simple: exactly the space on the inner
/// side of all its faces.
pub(crate) fn faces(volume: &Volume) -> (Vec<Face>, bool) {
    let (mut faces, mut corners) = (Vec::<Face>::new(), Vec::new());
    // A tube or a box lies on one side of each of its faces, so the first portal of a face tells
    // the outer side for the face's other portals.
    let is_side_shared = volume.kind != VolumeKind::Other && volume.portals.len() > FEW_PORTALS;
    for (index, portal) in volume.portals.iter().enumerate() {
        let (surface, points) = (portal.surface.unbounded(), portal.surface.samples(6));
        if points.is_empty() || (surface.frame == Frame::Cylinder && surface.radius == 0.0) {
            // The portal has no area.
            continue;
        }
        let side = LazyCell::new(|| outward(volume, &portal.surface, &points));
        // The portal belongs to a face if all its sample points lie on that face, with normals that
        // agree within 2.6° (a cosine of 0.999).
        let is_shared = |face: &&mut Face| {
            points.iter().all(|&point| {
                let (distance, normal) = signed_distance(&face.surface, point);
                let cosine = normal.dot(signed_distance(&surface, point).1);
                distance.abs() < ON_SURFACE
                    && if is_side_shared { cosine.abs() } else { cosine * face.outward * *side }
                        > 0.999
            })
        };
        match faces.iter_mut().find(is_shared) {
            Some(face) => face.portals.push(index),
            None => faces.push(Face { surface, outward: *side, portals: vec![index] }),
        }
        corners.extend(portal.surface.outline());
    }
    // A corner may lie up to 0.01 mm outside a face, to allow for rounding.
    let encloses_corners = |face: &Face| {
        corners.iter().all(|&point| signed_distance(&face.surface, point).0 * face.outward < 0.01)
    };
    let is_simple = !faces.is_empty() && faces.iter().all(encloses_corners);
    (faces, is_simple)
}
