//! Recognises a row of planes in a geometry, and finds its beam's direction and its magnet.

use algebra::{Scalar, Transform3, Vector3};
use detray::Curvilinear;
use detray::builder::{Geometry, Surface};

use detray::units::TESLA;

use super::PlaneBox;
use crate::finder::MIN_FIELD;
use crate::runtime::Setup;

/// The least cosine of the angle between a plane's normal and the beam. It is that of 80°.
const MIN_INCIDENCE: f64 = 0.17;
/// The cosine of the angle within which the line through the planes is taken for a coordinate axis, or for the
/// first plane's normal. It is that of 0.1 rad.
const SNAP_COSINE: f64 = 0.995;
/// The least length of a row, in mm.
const MIN_LENGTH: f64 = 1.0;
/// The least radius of a hole for the beam, in mm. A smaller one is a gap between tiles.
const MIN_HOLE_RADIUS: f64 = 1.0;
/// The field integral up to which tracks count as straight, in T mm.
const MAX_FRONT_INTEGRAL: f64 = 20.0;
/// The number of points at which the field is summed along the row.
const FIELD_SAMPLES: u32 = 2000;

/// The field between the front planes and the last plane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Magnet {
    /// The z at which the front planes end, in the beam's frame, in mm.
    pub start: f64,
    /// The mean z of the transverse field, in mm.
    pub centre: f64,
    /// The integral of the transverse field, in GeV/e. It is the change of slope for a q/p of 1 e/GeV.
    pub bending: f64,
    /// The direction of the strongest transverse field in the beam's frame, along which tracks are not bent.
    pub unbent: Vector3<f64>,
}

/// A detector whose modules are flat, and face one beam.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// The placement of the beam's frame. It has the origin of the global frame.
    pub frame: Transform3<f64>,
    /// The box around each module, before alignment.
    pub boxes: Vec<PlaneBox<f64>>,
    /// The field that some of the planes are in or behind, if there is one.
    pub magnet: Option<Magnet>,
}

/// Returns whether `surface` is flat, and can be crossed by a beam along `direction`.
pub(super) fn faces(surface: &Surface, direction: Vector3<f64>) -> bool {
    surface.mask.frame().is_flat() && surface.transform.w.dot(direction).abs() >= MIN_INCIDENCE
}

/// Returns the box around `points`.
fn box_around(points: impl Iterator<Item = Vector3<f64>> + Clone) -> PlaneBox<f64> {
    let corner = |pick: fn(f64, f64) -> f64| {
        let of_two = |a: Vector3<f64>, b: Vector3<f64>| {
            Vector3::new(pick(a.x, b.x), pick(a.y, b.y), pick(a.z, b.z))
        };
        points.clone().reduce(of_two).unwrap_or(Vector3::ZERO)
    };
    let (low, high) = (corner(Scalar::lesser), corner(Scalar::greater));
    PlaneBox { centre: (low + high) * 0.5, half: (high - low) * 0.5 }
}

/// Returns the box around `boxes`.
pub(super) fn union<'a>(boxes: impl Iterator<Item = &'a PlaneBox<f64>> + Clone) -> PlaneBox<f64> {
    box_around(boxes.flat_map(|one| [one.centre - one.half, one.centre + one.half]))
}

/// Returns the box around `surface` in `frame`.
pub(super) fn box_of(surface: &Surface, frame: &Transform3<f64>) -> PlaneBox<f64> {
    box_around(surface.outline().into_iter().map(|point| frame.point_to_local(point)))
}

/// Returns the frame whose z axis is `w`. Its other axes are x and y for a beam along z, and y and z for one
/// along x.
fn frame_along(w: Vector3<f64>) -> Transform3<f64> {
    let u = if is_along_z(w) {
        w.mul_add(-w.x, Vector3::new(1.0, 0.0, 0.0)).normalized()
    } else {
        Curvilinear::new(w).u
    };
    Transform3 { translation: Vector3::ZERO, u, v: w.cross(u), w }
}

/// Returns whether the unit vector `direction` is close to the z axis.
pub(crate) fn is_along_z(direction: Vector3<f64>) -> bool {
    direction.z.abs() >= SNAP_COSINE
}

/// Returns the direction of the line through the centres of the layers, from the first towards the last. If there
/// are fewer than three layers, each module counts as one.
fn direction_of(geometry: &Geometry) -> Option<Vector3<f64>> {
    let modules = geometry.modules();
    let centre = |members: &[u32]| {
        let centres = members.iter().map(|&index| modules[index as usize].transform().translation);
        centres.fold(Vector3::ZERO, |sum, centre| sum + centre) * (1.0 / members.len() as f64)
    };
    let mut centres = Vec::from_iter(geometry.layers().iter().map(|layer| centre(&layer.modules)));
    if centres.len() < 3 {
        centres = modules.iter().map(|module| module.transform().translation).collect();
    }
    let farthest = |from: Vector3<f64>| {
        centres.iter().copied().max_by(|&a, &b| (a - from).norm().total_cmp(&(b - from).norm()))
    };
    let end = farthest(centres[0])?;
    let span = Some(end - farthest(end)?).filter(|span| span.norm() >= MIN_LENGTH)?.normalized();
    let Transform3 { u, v, w, .. } = Transform3::IDENTITY;
    let mut usual = [u, v, w, modules[0].transform().w].into_iter();
    let line = usual.find(|axis| axis.dot(span).abs() >= SNAP_COSINE).unwrap_or(span);
    // Adding zero turns −0 into +0.
    Some(line * 1.0.times_sign_of(line.dot(*centres.last()? - centres[0])) + Vector3::ZERO)
}

impl Layout {
    /// Returns the layout of the detector of `setup`, or why that is no row of planes.
    pub fn of(setup: &Setup) -> Result<Self, &'static str> {
        let (geometry, given) = (setup.detector.geometry(), setup.config.planes.direction);
        let direction =
            given.map(|given| Vector3::from(given).normalized()).or_else(|| direction_of(geometry));
        let direction = direction.ok_or("its layers do not lie one behind another")?;
        if !geometry.modules().iter().all(|module| faces(module.surface(), direction)) {
            return Err("some of its modules are not flat, or do not face the beam");
        }
        let layout = Self::along(setup, direction);
        // A spectrometer's beam runs from the end that is nearer to the beam spot.
        let (all, spot) =
            (layout.extent(), layout.frame.point_to_local(setup.conditions.beam_spot.into()));
        let is_reversed = given.is_none() && layout.magnet.is_some() && spot.z > all.centre.z;
        Ok(if is_reversed { Self::along(setup, Vector3::ZERO - direction) } else { layout })
    }

    fn along(setup: &Setup, direction: Vector3<f64>) -> Self {
        let (frame, modules) = (frame_along(direction), setup.detector.geometry().modules());
        let boxes = modules.iter().map(|module| box_of(module.surface(), &frame)).collect();
        let layout = Self { frame, boxes, magnet: None };
        Self { magnet: layout.find_magnet(setup), ..layout }
    }

    /// Returns the box around all modules.
    pub fn extent(&self) -> PlaneBox<f64> {
        union(self.boxes.iter())
    }

    /// Sums the field along the middle of the row.
    fn find_magnet(&self, setup: &Setup) -> Option<Magnet> {
        let PlaneBox { centre, half } = self.extent();
        let (step, mut start) = (2.0 * half.z / f64::from(FIELD_SAMPLES), None);
        let (mut peak, mut integral, mut transverse, mut moment) = (0.0, 0.0, 0.0, 0.0);
        let mut strongest = Vector3::ZERO;
        for sample in 0..FIELD_SAMPLES {
            let z = centre.z - half.z + (f64::from(sample) + 0.5) * step;
            let field = setup.field.at(self.frame.place(Vector3 { z, ..centre }).into());
            let field = self.frame.vector_to_local(field.into());
            (peak, integral) = (field.norm().greater(peak), integral + field.norm() * step);
            (transverse, moment) =
                (transverse + field.perp() * step, moment + z * field.perp() * step);
            if field.perp() > strongest.perp() {
                strongest = Vector3 { z: 0.0, ..field };
            }
            start = start.or((integral > MAX_FRONT_INTEGRAL).then_some(z));
        }
        let start = start.filter(|_| peak >= MIN_FIELD)?;
        Some(Magnet {
            start,
            centre: moment / transverse,
            bending: transverse * TESLA,
            unbent: strongest.normalized(),
        })
    }

    /// Returns whether the module with this `index` lies before any magnet.
    pub fn is_front(&self, index: usize) -> bool {
        self.magnet.is_none_or(|magnet| self.boxes[index].centre.z < magnet.start)
    }

    /// Returns whether the line through the beam spot along the beam crosses `surface`, or misses it by less than
    /// `tolerance` mm.
    fn is_in_beam(&self, setup: &Setup, surface: &Surface, tolerance: f64) -> bool {
        let spot = surface.transform.point_to_local(setup.conditions.beam_spot.into());
        let direction = surface.transform.vector_to_local(self.frame.w);
        surface.mask.contains(direction.mul_add(-spot.z / direction.z, spot), [tolerance; 2])
    }

    /// Returns the number of modules that the line through the beam spot along the beam crosses.
    pub fn modules_in_beam(&self, setup: &Setup) -> usize {
        let modules = setup.detector.geometry().modules().iter();
        modules.filter(|module| self.is_in_beam(setup, module.surface(), 0.0)).count()
    }

    /// Returns the number of layers that leave a hole for that line.
    pub fn layers_with_hole(&self, setup: &Setup) -> usize {
        let geometry = setup.detector.geometry();
        let is_clear = |&index: &u32| {
            !self.is_in_beam(setup, geometry.modules()[index as usize].surface(), MIN_HOLE_RADIUS)
        };
        geometry.layers().iter().filter(|layer| layer.modules.iter().all(is_clear)).count()
    }
}
