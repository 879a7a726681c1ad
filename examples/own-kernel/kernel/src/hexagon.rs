//! A sensor shape that detray does not have.

use algebra::{Scalar, Vector3};
use detray::geometry::{Bounds, Frame, Shape};

const COS_30: f64 = 0.866_025_403_784_438_6;

/// A regular hexagon with two corners on the x axis. Its one bound is the distance from the centre
/// to a side, in mm.
pub struct Hexagon;

impl Shape for Hexagon {
    const ID: u16 = 100;
    const FRAME: Frame = Frame::Plane;
    const CORNERS: usize = 6;

    #[inline(always)]
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        let (x, y) = (local.x.abs() - tolerance[0], local.y.abs() - tolerance[1]);
        y.greater(x.mul_add(S::of(COS_30), y * S::HALF)).is_at_most(bounds[0])
    }

    fn corner(bounds: &Bounds<f64>, i: usize) -> Vector3<f64> {
        let (sin, cos) = Scalar::sin_cos(i as f64 * core::f64::consts::FRAC_PI_3);
        Vector3::new(cos, sin, 0.0) * (bounds[0] / COS_30)
    }
}
