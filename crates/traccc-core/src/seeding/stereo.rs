//! Finding the modules that lie back to back, with their strips at an angle.

use algebra::{Scalar, Vector3};
use detray::builder::Module;
use detray::geometry::Frame;
use traccc_model::records::NONE;

use crate::seeding::{MIN_STEREO, StereoSide};
use traccc_model::{Detector, Input, coordinate_ranges};

/// The most that the two planes of a pair are apart, in mm.
const MAX_GAP: f64 = 15.0;
/// The most that their middles are apart within the plane, in half widths.
const MAX_OFFSET: f64 = 0.5;
/// The least cosine between their normals.
const PARALLEL: f64 = 0.999;

/// A flat module about its middle.
struct Face {
    middle: Vector3<f64>,
    normal: Vector3<f64>,
    /// The direction of its first coordinate.
    axis: Vector3<f64>,
    half_width: f64,
}

impl Face {
    fn of(module: &Module) -> Option<Self> {
        let (frame, placement) = (module.surface().mask.frame(), module.transform());
        let (middle, half) = coordinate_ranges(module);
        matches!(frame, Frame::Plane | Frame::Polar).then(|| {
            let middle = frame.position(placement, 0.0, middle, placement.w);
            let (_, chart) = frame.local_and_tangent_plane(placement, middle, placement.w);
            let half_width = half[0].lesser(half[1] * chart.v.norm());
            Self { middle, normal: placement.w, axis: chart.u, half_width }
        })
    }

    /// The distance between the planes, if `other` is the other side of a pair.
    fn gap(&self, other: &Self) -> Option<f64> {
        let step = other.middle - self.middle;
        let gap = step.dot(self.normal).abs();
        let is_pair = gap <= MAX_GAP
            && step.dot(step) - gap * gap <= (MAX_OFFSET * self.half_width).powi(2)
            && self.normal.dot(other.normal).abs() >= PARALLEL
            && self.stereo(other) >= MIN_STEREO;
        is_pair.then_some(gap)
    }

    fn stereo(&self, other: &Self) -> f64 {
        self.axis.cross(other.axis).norm()
    }
}

fn may_be_strips(detector: &Detector, module: u32) -> bool {
    detector.segmentation_at(module).is_none_or(|cells| cells.is_measured() != [true; 2])
}

/// Returns whether any measurement may be other than of pixels on a plane.
pub(crate) fn may_have_strips(detector: &Detector, input: Input) -> bool {
    let modules = detector.geometry().modules();
    input == Input::Measurements
        || (0..modules.len() as u32).any(|index| may_be_strips(detector, index))
        || modules.iter().any(|module| module.surface().mask.frame() != Frame::Plane)
}

/// The side of each module; or none at all, if every measurement is of pixels on a plane.
pub(super) fn sides(detector: &Detector, input: Input) -> Vec<StereoSide<f64>> {
    let modules = detector.geometry().modules();
    if !may_have_strips(detector, input) {
        return Vec::new();
    }
    let side = |module| StereoSide {
        half: coordinate_ranges(module).1,
        spread: [0.0; 2],
        partner: NONE,
        is_back: 0,
    };
    let mut sides: Vec<_> = modules.iter().map(side).collect();
    let faces = (0..).zip(modules).filter(|&(index, _)| may_be_strips(detector, index));
    let mut faces: Vec<_> = faces.filter_map(|(i, module)| Some((i, Face::of(module)?))).collect();
    // The front of a pair is the nearer to the origin.
    faces.sort_by(|a, b| a.1.middle.norm().total_cmp(&b.1.middle.norm()));
    for (place, (front, face)) in faces.iter().enumerate() {
        let is_free = |index: u32| sides[index as usize].partner == NONE;
        let reach = face.middle.norm() + MAX_GAP + MAX_OFFSET * face.half_width;
        let near = faces[place + 1..].iter().take_while(|(_, other)| other.middle.norm() <= reach);
        let backs = near.filter_map(|(back, other)| Some((face.gap(other)?, *back, other)));
        let back = backs.filter(|back| is_free(back.1)).min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((gap, back, other)) = back.filter(|_| is_free(*front)) {
            // Two strips add their variances. A curvature k turns a track by k r/2 from its ray.
            let shift = 0.5 * gap * face.middle.perp().powi(2) / face.middle.dot(face.normal);
            let spread = [2.0, shift * shift].map(|square| square / face.stereo(other).powi(2));
            for (own, partner, is_back) in [(*front, back, 0), (back, *front, 1)] {
                sides[own as usize] =
                    StereoSide { spread, partner, is_back, ..sides[own as usize] };
            }
        }
    }
    sides
}

/// The variances of a pair's spacepoints, from those of one side's `own` measurements, for curvatures
/// that are spread evenly up to `max_curvature`.
pub(super) fn variances(side: &StereoSide<f64>, own: [f64; 2], max_curvature: f64) -> [f64; 2] {
    let (along, mut variances) = (usize::from(own[1] >= own[0]), own);
    variances[along] = side.variance_along(own[1 - along], max_curvature / 3f64.sqrt());
    // The strips are turned by up to the stereo angle.
    variances[1 - along] += variances[along] * 2.0 / side.spread[0];
    variances
}
