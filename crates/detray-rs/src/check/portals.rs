//! The check that volumes are closed, and that their portals lead to the right neighbours.

use algebra::Vector3;
use fastrand::Rng;

use super::{FaultKind, Report, random_direction};
use crate::Trajectory;
use crate::builder::faces::{ON_SURFACE, crossings, faces, signed_distance};
use crate::builder::{Geometry, Portal, Surface, Volume};
use crate::geometry::Frame;

/// Portals that miss each other by less than this, in mm, count as touching. It allows for files in
/// single precision.
const TOLERANCE: f64 = 0.01;
/// The approximate number of points at which each portal is tested.
const POINTS_PER_PORTAL: usize = 16;
/// The number of random rays that are sent into the volume from each of those points.
const RAYS_PER_POINT: usize = 8;

/// Returns whether `point` is on `surface`, within its bounds widened by `tolerance` mm.
fn is_on_surface(surface: &Surface, point: Vector3<f64>, tolerance: f64) -> bool {
    signed_distance(&surface.unbounded(), point).0.abs() < TOLERANCE
        && surface.mask.contains(surface.transform.point_to_local(point), [tolerance; 2])
}

/// Adds the gaps and the bad links of all volumes to `report`.
pub fn check(geometry: &Geometry, rng: &mut Rng, report: &mut Report) {
    for (index, volume) in geometry.volumes().iter().enumerate() {
        let (faces, earlier_faults) = (faces(volume).0, report.faults.len());
        if faces.is_empty() {
            let what = format!("volume `{}` has no portals", volume.name);
            report.add(FaultKind::Gap, volume.transform.translation, what);
        }
        faces
            .iter()
            .flat_map(|face| &face.portals)
            .for_each(|&portal| check_edges(volume, portal, report));
        let has_gap = report.faults.len() > earlier_faults;
        for face in &faces {
            for &portal in &face.portals {
                for point in volume.portals[portal].surface.samples(POINTS_PER_PORTAL) {
                    check_link(geometry, index, portal, point, report);
                    if !has_gap {
                        let inward = signed_distance(&face.surface, point).1 * -face.outward;
                        check_rays(volume, point, inward, rng, report);
                    }
                }
            }
        }
    }
}

/// Reports a gap if a point on the edge of the portal `index` is on no other portal of `volume`.
fn check_edges(volume: &Volume, index: usize, report: &mut Report) {
    let surface = &volume.portals[index].surface;
    let mut points = surface.outline();
    if surface.mask.frame() == Frame::Plane {
        let following = points.iter().cycle().skip(1);
        points = points.iter().zip(following).flat_map(|(&a, &b)| [a, (a + b) * 0.5]).collect();
    }
    // The centre of a full disc is part of its outline, but is not an edge.
    points.retain(|&point| (point - surface.transform.translation).norm() > TOLERANCE);
    let others = || volume.portals.iter().enumerate().filter(|&(other, _)| other != index);
    let is_open = |&point: &Vector3<f64>| {
        !others().any(|(_, other)| is_on_surface(&other.surface, point, TOLERANCE))
    };
    if let Some(point) = points.into_iter().find(is_open) {
        let what = format!("an edge of portal {index} of volume `{}` meets no other", volume.name);
        report.add(FaultKind::Gap, point, what);
    }
}

/// Reports a gap if a random ray from `point` into `volume` crosses none of its portals.
fn check_rays(
    volume: &Volume,
    point: Vector3<f64>,
    inward: Vector3<f64>,
    rng: &mut Rng,
    report: &mut Report,
) {
    for _ in 0..RAYS_PER_POINT {
        // `inward` is weighted by more than 1, so that the sum of the unit vectors always points
        // inwards.
        let ray = Trajectory::ray(point, (inward * 1.1 + random_direction(rng)).normalized());
        let mut paths =
            volume.portals.iter().flat_map(|portal| crossings(&ray, &portal.surface, TOLERANCE));
        // The small lower limit excludes the crossing at the ray's own starting point.
        if !paths.any(|path| path > 1e-3 * ON_SURFACE) {
            let what = format!("rays from here leave volume `{}` through no portal", volume.name);
            report.add(FaultKind::Gap, point, what);
        }
    }
}

/// Reports a bad link if, at `point`, a portal of the volume `volume_index` does not lead to the
/// volume that is behind it.
fn check_link(
    geometry: &Geometry,
    volume_index: usize,
    portal: usize,
    point: Vector3<f64>,
    report: &mut Report,
) {
    let volumes = geometry.volumes();
    let behind = || {
        let has_portal = |volume: &Volume| {
            volume.portals.iter().any(|p| is_on_surface(&p.surface, point, -TOLERANCE))
        };
        volumes
            .iter()
            .enumerate()
            .find(|&(other, volume)| other != volume_index && has_portal(volume))
    };
    let leads_back = |back: &Portal| {
        back.leads_to == Some(volume_index as u32) && is_on_surface(&back.surface, point, TOLERANCE)
    };
    let cause = match volumes[volume_index].portals[portal].leads_to.map(|link| link as usize) {
        Some(link) if link == volume_index => "leads into that volume itself".to_owned(),
        Some(link) if volumes[link].portals.iter().any(leads_back) => return,
        Some(link) => format!("leads to `{}`, which has no portal back there", volumes[link].name),
        None => match behind() {
            Some((_, volume)) => {
                format!("leads out of the detector, but `{}` is behind it", volume.name)
            }
            None => return,
        },
    };
    let what = format!("portal {portal} of volume `{}` {cause}", volumes[volume_index].name);
    report.add(FaultKind::BadLink, point, what);
}
