//! Finds the stereo pairs: modules that lie back to back, with their strips at an angle.

use algebra::{Scalar, Vector3};
use detray::builder::Module;
use detray::geometry::Frame;
use traccc_model::records::NONE;

use crate::seeding::{MIN_STEREO, StereoSide};
use traccc_model::{Detector, Input, coordinate_ranges};

/// The greatest offset between the centres of a pair within their plane, as a fraction of the half
/// width. It is a pure number that tells a module's partner from the partner's neighbours.
const MAX_OFFSET: f64 = 0.5;
/// The least cosine between the normals of two modules that count as parallel.
const MIN_NORMAL_COSINE: f64 = 0.999;

/// The position, orientation and size of a flat module.
struct ModulePlane {
    middle: Vector3<f64>,
    normal: Vector3<f64>,
    /// The direction of the module's first local coordinate.
    axis: Vector3<f64>,
    /// Half of the module's shorter side, in mm.
    half_width: f64,
}

impl ModulePlane {
    /// Returns the plane of `module`, or `None` if the module is not flat.
    fn of(module: &Module) -> Option<Self> {
        let (mask, placement) = (&module.surface().mask, module.transform());
        let (middle, half) = coordinate_ranges(module);
        mask.frame().is_flat().then(|| {
            let middle = mask.position(placement, middle, placement.w);
            let (_, chart) = mask.local_and_tangent_plane(placement, middle, placement.w);
            let half_width = half[0].lesser(half[1] * chart.v.norm());
            Self { middle, normal: placement.w, axis: chart.u, half_width }
        })
    }

    /// Returns the distance between the two planes in mm, if `other` can form a stereo pair with
    /// this one.
    fn gap(&self, other: &Self, max_gap: f64) -> Option<f64> {
        let step = other.middle - self.middle;
        let gap = step.dot(self.normal).abs();
        let is_pair = gap <= max_gap
            && step.dot(step) - gap * gap <= (MAX_OFFSET * self.half_width).powi(2)
            && self.normal.dot(other.normal).abs() >= MIN_NORMAL_COSINE
            && self.stereo_sine(other) >= MIN_STEREO;
        is_pair.then_some(gap)
    }

    /// Returns the sine of the stereo angle between the two modules.
    fn stereo_sine(&self, other: &Self) -> f64 {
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

/// Returns each module's part in a stereo pair, whose planes are at most `max_gap` mm apart. The
/// list is empty if every measurement is of pixels on a plane.
pub(super) fn sides(detector: &Detector, input: Input, max_gap: f64) -> Vec<StereoSide<f64>> {
    let modules = detector.geometry().modules();
    if !may_have_strips(detector, input) {
        return Vec::new();
    }
    let side = |module| StereoSide {
        half: coordinate_ranges(module).1,
        variance_coefficients: [0.0; 2],
        partner: NONE,
        is_back: 0,
    };
    let mut sides: Vec<_> = modules.iter().map(side).collect();
    let planes = (0..).zip(modules).filter(|&(index, _)| may_be_strips(detector, index));
    let mut planes: Vec<_> =
        planes.filter_map(|(i, module)| Some((i, ModulePlane::of(module)?))).collect();
    // The front of a pair is the nearer to the origin.
    planes.sort_by(|a, b| a.1.middle.norm().total_cmp(&b.1.middle.norm()));
    for (place, (front, plane)) in planes.iter().enumerate() {
        let is_free = |index: u32| sides[index as usize].partner == NONE;
        let reach = plane.middle.norm() + max_gap + MAX_OFFSET * plane.half_width;
        let near = planes[place + 1..].iter().take_while(|(_, other)| other.middle.norm() <= reach);
        let backs =
            near.filter_map(|(back, other)| Some((plane.gap(other, max_gap)?, *back, other)));
        let back = backs.filter(|back| is_free(back.1)).min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((gap, back, other)) = back.filter(|_| is_free(*front)) {
            // The two strips add their variances. A curvature k turns a track by k r/2 from the ray
            // to its hit, which shifts it by k × `shift` across the gap.
            let shift = 0.5 * gap * plane.middle.perp().powi(2) / plane.middle.dot(plane.normal);
            let variance_coefficients =
                [2.0, shift * shift].map(|square| square / plane.stereo_sine(other).powi(2));
            for (own, partner, is_back) in [(*front, back, 0), (back, *front, 1)] {
                sides[own as usize] =
                    StereoSide { variance_coefficients, partner, is_back, ..sides[own as usize] };
            }
        }
    }
    sides
}

/// Returns the variances of a pair's spacepoints in both local coordinates, in mm², from the
/// variances `own` of one side's measurements, whose strips run along the coordinate `along`.
/// Curvatures are taken as uniform up to `max_curvature`, in 1/mm.
pub(super) fn variances(
    side: &StereoSide<f64>,
    own: [f64; 2],
    along: usize,
    max_curvature: f64,
) -> [f64; 2] {
    let mut variances = own;
    variances[along] = side.variance_along(own[1 - along], max_curvature / 3f64.sqrt());
    // The strips are rotated by up to the stereo angle, which mixes the error along them into the
    // other.
    variances[1 - along] += variances[along] * 2.0 / side.variance_coefficients[0];
    variances
}
