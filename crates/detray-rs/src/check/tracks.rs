//! The navigator against trying every module.

use algebra::{Scalar, Vector3};
use fastrand::Rng;
use vecmem::Image;

use super::{FaultKind, Report, any_direction};
use crate::actors::PathLimit;
use crate::builder::{Error, Geometry, Surface};
use crate::geometry::{Detector, Metadata};
use crate::stepper::HelixStepper;
use crate::units::TESLA;
use crate::{FreeState, Goal, Propagator, Search, Sense, Tolerance, Trajectory};

/// Helices are in this field along z, with transverse momenta from 1 GeV up.
const BZ: f64 = 2.0 * TESLA;
/// Modules are looked for near points of a track that are this far apart, in mm.
const STRIDE: f64 = 50.0;
const MAX_PATH: f64 = 2e4;
/// A crossing need not be found if it is nearer to an edge than this many mm, or flatter than this cosine.
const EDGE: f64 = 0.02;
const GRAZING: f64 = 0.05;

struct Scan<'a, M: Metadata<Scalar: algebra::Real>> {
    geometry: &'a Geometry,
    detector: Detector<'a, M>,
    /// The centre and the radius of a sphere around each module.
    spheres: Vec<(Vector3<f64>, f64)>,
}

fn sphere(surface: &Surface) -> (Vector3<f64>, f64) {
    let corners = surface.outline();
    let centre =
        corners.iter().fold(Vector3::ZERO, |sum, &c| sum + c) * (1.0 / corners.len() as f64);
    (centre, corners.iter().map(|&corner| (corner - centre).norm()).fold(0.0, Scalar::greater))
}

pub fn check<M: Metadata<Scalar: algebra::Real>>(
    geometry: &Geometry,
    tracks: usize,
    rng: &mut Rng,
    report: &mut Report,
) -> Result<(), Error> {
    let mut image = Image::new()?;
    let view = geometry.store::<M>(&mut image)?;
    let spheres = geometry.modules().iter().map(|module| sphere(module.surface())).collect();
    let scan = Scan { geometry, detector: view.on(image.arena()), spheres };
    // Where the origin is outside the detector, tracks start beside a module.
    let beside = scan.spheres[0].0 - geometry.modules()[0].transform().w;
    let origin = if scan.holds(Vector3::ZERO) { Vector3::ZERO } else { beside };

    for (index, module) in (0..).zip(geometry.modules()) {
        let points = module.surface().samples(4);
        if let Some(&point) = points.iter().find(|&&point| !scan.holds(point)) {
            report.add(
                FaultKind::MissedSurface,
                point,
                format!("module {} is in no volume", module.id()),
            );
        } else if let Some(&point) = points.get(index as usize % points.len().max(1)) {
            let direction = (point - origin).normalized();
            let start = FreeState { position: origin, direction, qop: 0.0 };
            let crossed = scan.crossings(&start, index, (point - origin).norm() + 1.0);
            scan.compare(&start, &crossed, report);
        }
    }
    for track in 0..tracks {
        let direction = any_direction(rng);
        let qop = if track % 2 == 0 { 0.0 } else { (2.0 * rng.f64() - 1.0) * direction.perp() };
        let start = FreeState { position: origin, direction, qop };
        scan.compare(&start, &scan.all_crossings(&start), report);
    }
    Ok(())
}

/// A module, and the path to it and the place where it is crossed.
type Crossed = (u32, f64, Vector3<f64>);

impl<M: Metadata<Scalar: algebra::Real>> Scan<'_, M> {
    fn holds(&self, point: Vector3<f64>) -> bool {
        self.detector.volume_at(point.cast()).is_some()
    }

    fn trajectory(start: &FreeState<f64>) -> Trajectory<f64> {
        Trajectory::helix(start, Vector3::new(0.0, 0.0, BZ))
    }

    /// The clear crossings of one module, up to the path `end`.
    fn crossings(&self, start: &FreeState<f64>, module: u32, end: f64) -> Vec<Crossed> {
        let (trajectory, surface) =
            (Self::trajectory(start), self.geometry.modules()[module as usize].surface());
        let (mut found, mut from) = (Vec::new(), EDGE);
        let is_inside = |local| surface.mask.contains(local, [-EDGE; 2]);
        while let Some(hit) = trajectory.first_inside(&surface.unbounded(), [from, end], is_inside)
        {
            let direction = trajectory.at(hit.path).direction;
            let plane = surface
                .mask
                .frame()
                .local_and_tangent_plane(&surface.transform, hit.position, direction)
                .1;
            if plane.w.dot(direction).abs() > GRAZING {
                found.push((module, hit.path, hit.position));
            }
            from = hit.path + 1.0;
        }
        found
    }

    /// Those of all modules, until the track first leaves the detector.
    fn all_crossings(&self, start: &FreeState<f64>) -> Vec<Crossed> {
        let (trajectory, mut near, mut end) = (Self::trajectory(start), Vec::new(), 0.0);
        while end < MAX_PATH && self.holds(trajectory.at(end).position) {
            let point = trajectory.at(end + 0.5 * STRIDE).position;
            let is_near = |[low, high]: [f64; 2], x: f64| low - STRIDE < x && x < high + STRIDE;
            let layers = self.geometry.layers().iter();
            let layers = layers
                .filter(|l| is_near(l.extent.r, point.perp()) && is_near(l.extent.z, point.z));
            near.extend(layers.flat_map(|layer| &layer.modules).filter(|&&module| {
                let (centre, radius) = self.spheres[module as usize];
                (point - centre).norm() < radius + STRIDE
            }));
            end += STRIDE;
        }
        near.sort_unstable();
        near.dedup();
        near.into_iter().flat_map(|module| self.crossings(start, module, end)).collect()
    }

    fn compare(&self, start: &FreeState<f64>, crossed: &[Crossed], report: &mut Report) {
        let (position, direction) = (start.position.cast(), start.direction.cast());
        let state = FreeState { position, direction, qop: M::Scalar::of(start.qop) };
        let Some(mut track) = Propagator::locate(self.detector, state, Sense::Forward) else {
            return;
        };
        let last = crossed.iter().map(|crossing| crossing.1).fold(0.0, Scalar::greater);
        let (stepper, mut limit) =
            (HelixStepper::new(M::Scalar::of(BZ)), PathLimit::new(M::Scalar::of(last + 1.0)));
        let (search, mut found) = (Search::for_modules(Goal::Exit, Tolerance::NONE), Vec::new());
        while let Ok(Some(crossing)) = track.advance(self.detector, &stepper, search, &mut limit)
            && found.len() < 100_000
        {
            found.push((crossing.module, track.state.position.cast::<f64>()));
        }

        (report.tracks, report.crossings) = (report.tracks + 1, report.crossings + crossed.len());
        for &(module, _, position) in crossed {
            if !found.iter().any(|&(other, at)| other == module && (at - position).norm() < 0.1) {
                let id = self.geometry.modules()[module as usize].id();
                report.add(
                    FaultKind::MissedSurface,
                    position,
                    format!("the navigator passes module {id} by"),
                );
            }
        }
    }
}
