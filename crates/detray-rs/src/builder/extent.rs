//! The extent of a surface in r, z and φ.

use algebra::{Real, Scalar, Vector3};

use super::Surface;
use crate::geometry::Frame;

/// A range in r and a range in z: a tube about the z axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// The minimum and maximum distance from the z axis, in mm.
    pub r: [f64; 2],
    /// The minimum and maximum z, in mm.
    pub z: [f64; 2],
}

const EMPTY_RANGE: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

/// Returns the minimum and the maximum of `values`.
pub(super) fn range_of(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold(EMPTY_RANGE, |[low, high], x| [low.lesser(x), high.greater(x)])
}

impl Extent {
    pub(crate) const EMPTY: Self = Self { r: EMPTY_RANGE, z: EMPTY_RANGE };

    pub(crate) fn union(self, other: Self) -> Self {
        let join = |a: [f64; 2], b: [f64; 2]| [a[0].lesser(b[0]), a[1].greater(b[1])];
        Self { r: join(self.r, other.r), z: join(self.z, other.z) }
    }

    /// Returns the smallest extent that contains `surface`.
    pub fn of(surface: &Surface) -> Self {
        let (b, z) = (surface.mask.bounds(), surface.transform.translation.z);
        match surface.mask.frame() {
            Frame::Cylinder if surface.is_concentric() => Self { r: [b[0]; 2], z: [b[1], b[2]] },
            _ if surface.is_concentric() => Self { r: [b[0], b[1]], z: [z; 2] },
            _ => {
                let corners = surface.outline();
                let chords = (0..corners.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
                let nearest = match phi_range(&corners) {
                    (_, f64::PI) => 0.0,
                    _ => range_of(chords.map(|(i, j)| distance_to_axis(corners[i], corners[j])))[0],
                };
                let farthest = range_of(corners.iter().map(|corner| corner.perp()))[1];
                Self { r: [nearest, farthest], z: range_of(corners.iter().map(|corner| corner.z)) }
            }
        }
    }
}

/// Returns the centre and the half width of the range in φ that the convex hull of `corners`
/// covers.
pub(crate) fn phi_range(corners: &[Vector3<f64>]) -> (f64, f64) {
    let first = corners[0].phi();
    let [low, high] = range_of(corners.iter().map(|corner| (corner.phi() - first).wrapped()));
    if high - low > f64::PI - 1e-6 {
        // The corners surround the z axis.
        return (0.0, f64::PI);
    }
    ((first + 0.5 * (low + high)).wrapped(), 0.5 * (high - low))
}

/// Returns the smallest distance from the z axis of the line segment between two points.
fn distance_to_axis(from: Vector3<f64>, to: Vector3<f64>) -> f64 {
    let edge = to - from;
    let fraction = 0f64.greater(-from.dot_xy(edge) / edge.dot_xy(edge)).lesser(1.0);
    edge.mul_add(fraction, from).perp()
}
