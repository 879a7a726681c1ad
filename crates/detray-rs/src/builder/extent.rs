//! The room that a surface takes, in r, z and φ.

use algebra::{Real, Scalar, Vector3};

use super::Placed;
use crate::geometry::Frame;

/// A box in r and z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// The least and the greatest r.
    pub r: [f64; 2],
    /// The least and the greatest z.
    pub z: [f64; 2],
}

const EMPTY_RANGE: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

fn range_of(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold(EMPTY_RANGE, |[low, high], x| [low.lesser(x), high.greater(x)])
}

impl Extent {
    pub(super) const EMPTY: Self = Self { r: EMPTY_RANGE, z: EMPTY_RANGE };

    pub(super) fn union(self, other: Self) -> Self {
        let join = |a: [f64; 2], b: [f64; 2]| [a[0].lesser(b[0]), a[1].greater(b[1])];
        Self { r: join(self.r, other.r), z: join(self.z, other.z) }
    }

    pub(super) fn of(surface: &Placed) -> Self {
        let (b, z) = (&surface.mask.bounds, surface.transform.translation.z);
        match surface.mask.frame {
            Frame::Cylinder => Self { r: [b[0]; 2], z: [b[1], b[2]] },
            Frame::Disc => Self { r: [b[0], b[1]], z: [z; 2] },
            Frame::Plane => {
                let corners = corners(surface);
                let nearest = if surrounds_axis(&corners) {
                    0.0
                } else {
                    range_of(edges(&corners).map(|(from, to)| distance_to_axis(from, to)))[0]
                };
                let farthest = range_of(corners.map(Vector3::perp))[1];
                Self { r: [nearest, farthest], z: range_of(corners.map(|corner| corner.z)) }
            }
        }
    }
}

/// The middle and the half width of the range in φ that a plane surface covers.
pub(super) fn phi_range(surface: &Placed) -> (f64, f64) {
    let corners = corners(surface);
    if surrounds_axis(&corners) {
        return (0.0, f64::PI);
    }
    let first = corners[0].phi();
    let [low, high] = range_of(corners.map(|corner| (corner.phi() - first).wrapped()));
    ((first + 0.5 * (low + high)).wrapped(), 0.5 * (high - low))
}

fn corners(surface: &Placed) -> [Vector3<f64>; 4] {
    surface.mask.corners.map(|corner| surface.transform.point_to_global(corner))
}

fn edges(corners: &[Vector3<f64>; 4]) -> [(Vector3<f64>, Vector3<f64>); 4] {
    std::array::from_fn(|i| (corners[i], corners[(i + 1) % 4]))
}

fn surrounds_axis(corners: &[Vector3<f64>; 4]) -> bool {
    let [low, high] = range_of(edges(corners).map(|(from, to)| from.cross(to).z));
    (low >= 0.0 && high > 0.0) || (high <= 0.0 && low < 0.0)
}

fn distance_to_axis(from: Vector3<f64>, to: Vector3<f64>) -> f64 {
    let edge = to - from;
    let share = 0f64.greater(-from.dot_xy(edge) / edge.dot_xy(edge)).lesser(1.0);
    edge.mul_add(share, from).perp()
}
