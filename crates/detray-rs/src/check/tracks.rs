//! The check of the navigator against a brute-force search over all modules.

use algebra::{Scalar, Vector3};
use fastrand::Rng;
use vecmem::Image;

use super::{FaultKind, Report, random_direction};
use crate::actors::PathLimit;
use crate::builder::{Error, Geometry, Surface};
use crate::geometry::{Detector, Metadata};
use crate::stepper::HelixStepper;
use crate::units::TESLA;
use crate::{FreeState, Goal, Propagator, Search, Sense, Tolerance, Trajectory};

/// The field along z for the test helices, whose transverse momenta are 1 GeV and above.
const BZ: f64 = 2.0 * TESLA;
/// The brute-force search tests the modules that are near sample points on the track. This is the
/// spacing of those points, in mm.
const SAMPLE_SPACING: f64 = 50.0;
/// The path length after which the brute-force search stops, in mm.
const MAX_PATH: f64 = 2e4;
/// The navigator need not find a crossing that is closer than this to a module's edge, in mm.
const EDGE_MARGIN: f64 = 0.02;
/// The navigator need not find a crossing whose angle of incidence has a cosine below this.
const MIN_COSINE: f64 = 0.05;

/// A geometry in both forms: as described on the host for the brute-force search, and as stored for
/// the navigator.
struct Scan<'a, M: Metadata<Scalar: algebra::Real>> {
    geometry: &'a Geometry,
    detector: Detector<'a, M>,
    /// The centre and the radius of a sphere around each module.
    spheres: Vec<(Vector3<f64>, f64)>,
}

/// Returns the centre and the radius of a sphere that encloses `surface`.
fn bounding_sphere(surface: &Surface) -> (Vector3<f64>, f64) {
    let corners = surface.outline();
    let centre =
        corners.iter().fold(Vector3::ZERO, |sum, &c| sum + c) * (1.0 / corners.len() as f64);
    (centre, corners.iter().map(|&corner| (corner - centre).norm()).fold(0.0, Scalar::greater))
}

/// Aims one ray at each module, and then propagates `tracks` rays and helices in random directions.
/// Adds the modules that the navigator misses to `report`.
pub fn check<M: Metadata<Scalar: algebra::Real>>(
    geometry: &Geometry,
    tracks: usize,
    rng: &mut Rng,
    report: &mut Report,
) -> Result<(), Error> {
    let mut image = Image::new()?;
    let view = geometry.store::<M>(&mut image)?;
    let spheres =
        geometry.modules().iter().map(|module| bounding_sphere(module.surface())).collect();
    let scan = Scan { geometry, detector: view.on(image.arena()), spheres };
    // If the origin is outside the detector, tracks start 1 mm from the centre of the first module.
    let beside = scan.spheres[0].0 - geometry.modules()[0].transform().w;
    let origin = if scan.is_in_detector(Vector3::ZERO) { Vector3::ZERO } else { beside };

    for (index, module) in (0..).zip(geometry.modules()) {
        let points = module.surface().samples(4);
        if let Some(&point) = points.iter().find(|&&point| !scan.is_in_detector(point)) {
            report.add(
                FaultKind::MissedSurface,
                point,
                format!("module {} is in no volume", module.id()),
            );
        } else if let Some(&point) = points.get(index as usize % points.len().max(1)) {
            let direction = (point - origin).normalized();
            let start = FreeState { position: origin, direction, qop: 0.0 };
            let expected = scan.crossings(&start, index, (point - origin).norm() + 1.0);
            scan.compare(&start, &expected, report);
        }
    }
    for track in 0..tracks {
        let direction = random_direction(rng);
        let qop = if track % 2 == 0 { 0.0 } else { (2.0 * rng.f64() - 1.0) * direction.perp() };
        let start = FreeState { position: origin, direction, qop };
        scan.compare(&start, &scan.all_crossings(&start), report);
    }
    Ok(())
}

/// A crossing that the navigator must find: the module's index, the path length and the position.
type ExpectedCrossing = (u32, f64, Vector3<f64>);

impl<M: Metadata<Scalar: algebra::Real>> Scan<'_, M> {
    fn is_in_detector(&self, point: Vector3<f64>) -> bool {
        self.detector.volume_at(point.cast()).is_some()
    }

    fn trajectory(start: &FreeState<f64>) -> Trajectory<f64> {
        Trajectory::helix(start, Vector3::new(0.0, 0.0, BZ))
    }

    /// Returns the crossings of one module, up to the path length `end`, that are neither near an
    /// edge nor grazing.
    fn crossings(&self, start: &FreeState<f64>, module: u32, end: f64) -> Vec<ExpectedCrossing> {
        let (trajectory, surface) =
            (Self::trajectory(start), self.geometry.modules()[module as usize].surface());
        let (mut found, mut from) = (Vec::new(), EDGE_MARGIN);
        let is_inside = |local| surface.mask.contains(local, [-EDGE_MARGIN; 2]);
        while let Some(hit) = trajectory.first_inside(&surface.unbounded(), [from, end], is_inside)
        {
            let direction = trajectory.at(hit.path).direction;
            let plane =
                surface.mask.local_and_tangent_plane(&surface.transform, hit.position, direction).1;
            if plane.w.dot(direction).abs() > MIN_COSINE {
                found.push((module, hit.path, hit.position));
            }
            from = hit.path + 1.0;
        }
        found
    }

    /// Returns what `crossings` gives for all modules, up to where the track first leaves the
    /// detector.
    fn all_crossings(&self, start: &FreeState<f64>) -> Vec<ExpectedCrossing> {
        let (trajectory, mut near, mut end) = (Self::trajectory(start), Vec::new(), 0.0);
        while end < MAX_PATH && self.is_in_detector(trajectory.at(end).position) {
            let point = trajectory.at(end + 0.5 * SAMPLE_SPACING).position;
            let is_near = |[low, high]: [f64; 2], x: f64| {
                low - SAMPLE_SPACING < x && x < high + SAMPLE_SPACING
            };
            let layers = self.geometry.layers().iter();
            let layers = layers
                .filter(|l| is_near(l.extent.r, point.perp()) && is_near(l.extent.z, point.z));
            near.extend(layers.flat_map(|layer| &layer.modules).filter(|&&module| {
                let (centre, radius) = self.spheres[module as usize];
                (point - centre).norm() < radius + SAMPLE_SPACING
            }));
            end += SAMPLE_SPACING;
        }
        near.sort_unstable();
        near.dedup();
        near.into_iter().flat_map(|module| self.crossings(start, module, end)).collect()
    }

    /// Propagates a track from `start`, and reports each of the `expected` crossings that the
    /// navigator misses. A crossing counts as found if the track stops on the same module within
    /// 0.1 mm of it.
    fn compare(&self, start: &FreeState<f64>, expected: &[ExpectedCrossing], report: &mut Report) {
        let (position, direction) = (start.position.cast(), start.direction.cast());
        let state = FreeState { position, direction, qop: M::Scalar::of(start.qop) };
        let Some(mut track) = Propagator::locate(self.detector, state, Sense::Forward) else {
            return;
        };
        let last = expected.iter().map(|crossing| crossing.1).fold(0.0, Scalar::greater);
        let (stepper, mut limit) =
            (HelixStepper::new(M::Scalar::of(BZ)), PathLimit::new(M::Scalar::of(last + 1.0)));
        let (search, mut found) = (Search::for_modules(Goal::Exit, Tolerance::NONE), Vec::new());
        while let Ok(Some(crossing)) = track.advance(self.detector, &stepper, search, &mut limit)
            && found.len() < 100_000
        {
            found.push((crossing.module, track.state.position.cast::<f64>()));
        }

        (report.tracks, report.crossings) = (report.tracks + 1, report.crossings + expected.len());
        for &(module, _, position) in expected {
            if !found.iter().any(|&(other, at)| other == module && (at - position).norm() < 0.1) {
                let id = self.geometry.modules()[module as usize].id();
                report.add(
                    FaultKind::MissedSurface,
                    position,
                    format!("the navigator misses module {id}"),
                );
            }
        }
    }
}
