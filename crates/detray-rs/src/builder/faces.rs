//! Which portals of a volume share a plane or a cylinder, and which side of that is out.

use std::cell::LazyCell;

use algebra::{Scalar, Vector3};

use super::{Surface, Volume, VolumeKind};
use crate::Trajectory;
use crate::geometry::Frame;
use crate::trajectory::Unbounded;

/// Points closer than this to a surface, in mm, are on it.
pub(crate) const ON_SURFACE: f64 = 2e-3;
/// The most portals of a tube or a box for which each is tested against all others.
const FEW_PORTALS: usize = 64;

pub(crate) struct Face {
    pub surface: Unbounded<f64>,
    /// 1 if its normal points out of the volume, or else −1.
    pub outward: f64,
    /// Indices of the volume's portals.
    pub portals: Vec<usize>,
}

/// The distance of `point` from `surface`, along its normal, and that normal.
pub(crate) fn above(surface: &Unbounded<f64>, point: Vector3<f64>) -> (f64, Vector3<f64>) {
    let (placement, local) = (&surface.placement, surface.placement.point_to_local(point));
    if surface.frame != Frame::Cylinder {
        return (local.z, placement.w);
    }
    let radial = placement.vector_to_global(Vector3::new(local.x, local.y, 0.0));
    (local.perp() - surface.radius, radial.normalized())
}

/// The paths at which `ray` crosses `surface`, widened by `tolerance`.
pub(crate) fn crossings(
    ray: &Trajectory<f64>,
    surface: &Surface,
    tolerance: f64,
) -> impl Iterator<Item = f64> {
    let (first, second) =
        ray.parabola().height(&surface.unbounded()).crossings(surface.mask.frame());
    [first, second].into_iter().filter(move |&path| {
        let point = ray.direction.mul_add(path, ray.position);
        path.is_finite()
            && surface.mask.contains(surface.transform.point_to_local(point), [tolerance; 2])
    })
}

/// 1 if the normal of `portal` points out of `volume`: a ray that starts inwards leaves once more
/// than it enters. Several rays vote, since one may slip through an edge.
fn outward(volume: &Volume, portal: &Surface, points: &[Vector3<f64>]) -> f64 {
    let votes =
        points.iter().flat_map(|&point| [(point, 1.0), (point, -1.0)]).map(|(point, side)| {
            let normal = above(&portal.unbounded(), point).1 * side;
            let ray =
                Trajectory::ray(point, (normal + Vector3::new(0.013, 0.021, 0.034)).normalized());
            let paths =
                volume.portals.iter().flat_map(|other| crossings(&ray, &other.surface, 0.0));
            let is_inward = paths.filter(|&path| path > ON_SURFACE).count() % 2 == 1;
            if is_inward { -side } else { 0.0 }
        });
    1f64.times_sign_of(votes.sum())
}

/// The faces of `volume`, and whether it is just the space on the inner side of them all.
pub(crate) fn faces(volume: &Volume) -> (Vec<Face>, bool) {
    let (mut faces, mut all) = (Vec::<Face>::new(), Vec::new());
    // A tube or a box lies on one side of each of its faces, so the first portal of a face tells the
    // side for the rest.
    let is_side_shared = volume.kind != VolumeKind::Other && volume.portals.len() > FEW_PORTALS;
    for (index, portal) in volume.portals.iter().enumerate() {
        let (surface, points) = (portal.surface.unbounded(), portal.surface.samples(6));
        if points.is_empty() || (surface.frame == Frame::Cylinder && surface.radius == 0.0) {
            // It has no area.
            continue;
        }
        let side = LazyCell::new(|| outward(volume, &portal.surface, &points));
        let is_shared = |face: &&mut Face| {
            points.iter().all(|&point| {
                let (height, normal) = above(&face.surface, point);
                let cosine = normal.dot(above(&surface, point).1);
                height.abs() < ON_SURFACE
                    && if is_side_shared { cosine.abs() } else { cosine * face.outward * *side }
                        > 0.999
            })
        };
        match faces.iter_mut().find(is_shared) {
            Some(face) => face.portals.push(index),
            None => faces.push(Face { surface, outward: *side, portals: vec![index] }),
        }
        all.extend(portal.surface.outline());
    }
    let holds_all =
        |face: &Face| all.iter().all(|&point| above(&face.surface, point).0 * face.outward < 0.01);
    let is_simple = !faces.is_empty() && faces.iter().all(holds_all);
    (faces, is_simple)
}
