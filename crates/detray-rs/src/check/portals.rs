//! Whether volumes are closed, and their portals lead where they say.

use algebra::Vector3;
use fastrand::Rng;

use super::{FaultKind, Report, any_direction};
use crate::Trajectory;
use crate::builder::faces::{ON_SURFACE, above, crossings, faces};
use crate::builder::{Geometry, Portal, Surface, Volume};
use crate::geometry::Frame;

/// Portals that miss each other by less than this, in mm, meet. Files are in single precision.
const MISFIT: f64 = 0.01;
const POINTS_PER_PORTAL: usize = 16;
const RAYS_PER_POINT: usize = 8;

fn holds(surface: &Surface, point: Vector3<f64>, tolerance: f64) -> bool {
    above(&surface.unbounded(), point).0.abs() < MISFIT
        && surface.mask.contains(surface.transform.point_to_local(point), [tolerance; 2])
}

pub fn check(geometry: &Geometry, rng: &mut Rng, report: &mut Report) {
    for (index, volume) in geometry.volumes().iter().enumerate() {
        let (faces, known) = (faces(volume).0, report.faults.len());
        if faces.is_empty() {
            let what = format!("volume `{}` has no portals", volume.name);
            report.add(FaultKind::Gap, volume.transform.translation, what);
        }
        faces
            .iter()
            .flat_map(|face| &face.portals)
            .for_each(|&portal| check_edges(volume, portal, report));
        let has_gap = report.faults.len() > known;
        for face in &faces {
            for &portal in &face.portals {
                for point in volume.portals[portal].surface.samples(POINTS_PER_PORTAL) {
                    check_link(geometry, index, portal, point, report);
                    if !has_gap {
                        let inward = above(&face.surface, point).1 * -face.outward;
                        check_rays(volume, point, inward, rng, report);
                    }
                }
            }
        }
    }
}

fn check_edges(volume: &Volume, index: usize, report: &mut Report) {
    let surface = &volume.portals[index].surface;
    let mut points = surface.outline();
    if surface.mask.frame() == Frame::Plane {
        let following = points.iter().cycle().skip(1);
        points = points.iter().zip(following).flat_map(|(&a, &b)| [a, (a + b) * 0.5]).collect();
    }
    // The centre of a full disc is no edge.
    points.retain(|&point| (point - surface.transform.translation).norm() > MISFIT);
    let others = || volume.portals.iter().enumerate().filter(|&(other, _)| other != index);
    let is_open =
        |&point: &Vector3<f64>| !others().any(|(_, other)| holds(&other.surface, point, MISFIT));
    if let Some(point) = points.into_iter().find(is_open) {
        let what = format!("an edge of portal {index} of volume `{}` meets no other", volume.name);
        report.add(FaultKind::Gap, point, what);
    }
}

fn check_rays(
    volume: &Volume,
    point: Vector3<f64>,
    inward: Vector3<f64>,
    rng: &mut Rng,
    report: &mut Report,
) {
    for _ in 0..RAYS_PER_POINT {
        let ray = Trajectory::ray(point, (inward * 1.1 + any_direction(rng)).normalized());
        let mut paths =
            volume.portals.iter().flat_map(|portal| crossings(&ray, &portal.surface, MISFIT));
        if !paths.any(|path| path > 1e-3 * ON_SURFACE) {
            let what = format!("rays from here leave volume `{}` through no portal", volume.name);
            report.add(FaultKind::Gap, point, what);
        }
    }
}

fn check_link(
    geometry: &Geometry,
    home: usize,
    portal: usize,
    point: Vector3<f64>,
    report: &mut Report,
) {
    let volumes = geometry.volumes();
    let behind = || {
        let has_portal =
            |volume: &Volume| volume.portals.iter().any(|p| holds(&p.surface, point, -MISFIT));
        volumes.iter().enumerate().find(|&(other, volume)| other != home && has_portal(volume))
    };
    let leads_back =
        |back: &Portal| back.leads_to == Some(home as u32) && holds(&back.surface, point, MISFIT);
    let cause = match volumes[home].portals[portal].leads_to.map(|link| link as usize) {
        Some(link) if link == home => "leads into that volume itself".to_owned(),
        Some(link) if volumes[link].portals.iter().any(leads_back) => return,
        Some(link) => format!("leads to `{}`, which has no portal back there", volumes[link].name),
        None => match behind() {
            Some((_, volume)) => format!("ends the world, but `{}` is behind it", volume.name),
            None => return,
        },
    };
    let what = format!("portal {portal} of volume `{}` {cause}", volumes[home].name);
    report.add(FaultKind::BadLink, point, what);
}
