//! The built-in shapes, which are those of detray and the fan. Lengths are in mm and angles in rad.

use algebra::{Scalar, Vector3};

use super::{Bounds, Frame, Shape};

/// The number of chords that approximate a full circle.
const CIRCLE_CHORDS: usize = 64;
/// The number of chords that approximate one arc of an annulus.
const ARC_CHORDS: usize = 16;

/// Converts cylindrical coordinates to a Cartesian point.
fn polar(r: f64, phi: f64, z: f64) -> Vector3<f64> {
    let (sin, cos) = Scalar::sin_cos(phi);
    Vector3::new(r * cos, r * sin, z)
}

/// Returns the point `i` of an outline that runs round the first of two circles `(r, z)`, and back
/// round the second.
fn on_two_circles(circles: [(f64, f64); 2], i: usize) -> Vector3<f64> {
    let ((r, z), step) = (circles[i / (CIRCLE_CHORDS + 1)], i.min(2 * CIRCLE_CHORDS + 1 - i));
    polar(r, core::f64::consts::TAU * step as f64 / CIRCLE_CHORDS as f64, z)
}

/// Returns the corner `i` of the box that encloses a straw or a drift cell.
fn box_corner(&[half, z, ..]: &Bounds<f64>, i: usize) -> Vector3<f64> {
    let (x, y) = [(-half, -half), (half, -half), (half, half), (-half, half)][i.min(7 - i)];
    Vector3::new(x, y, if i < 4 { -z } else { z })
}

/// Returns whether the squared radius `r2` lies in the ring from `bounds[0]` to `bounds[1]`,
/// widened by `tolerance` mm on each side.
#[inline(always)]
fn is_between_radii<S: Scalar>(r2: S, bounds: &Bounds<S>, tolerance: S) -> S::Mask {
    (bounds[0] - tolerance).greater(S::ZERO).squared().is_at_most(r2)
        & r2.is_at_most((bounds[1] + tolerance).squared())
}

/// A rectangle. Its bounds are the half lengths in x and in y, in mm.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle;

impl Shape for Rectangle {
    const ID: u16 = 5;
    const FRAME: Frame = Frame::Plane;
    const CORNERS: usize = 4;

    #[inline(always)]
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        local.x.abs().is_at_most(bounds[0] + tolerance[0])
            & local.y.abs().is_at_most(bounds[1] + tolerance[1])
    }

    fn corner(&[x, y, ..]: &Bounds<f64>, i: usize) -> Vector3<f64> {
        Trapezoid::corner(&[x, x, y, 0.0, 0.0, 0.0, 0.0, 0.0], i)
    }

    fn is_valid(&[x, y, ..]: &Bounds<f64>) -> bool {
        x > 0.0 && y > 0.0
    }
}

/// A trapezoid that is symmetric about the y axis. Its bounds are the half length in x at the edge
/// of negative y, that at the edge of positive y, and the half length in y, in mm.
#[derive(Clone, Copy, Debug)]
pub struct Trapezoid;

impl Shape for Trapezoid {
    const ID: u16 = 7;
    const FRAME: Frame = Frame::Plane;
    const CORNERS: usize = 4;

    #[inline(always)]
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        let (low, high, half_y) = (bounds[0], bounds[1], bounds[2]);
        // Both sides of the comparison are multiplied by 2 half_y, which avoids a division.
        let width = high.mul_add(half_y + local.y, low * (half_y - local.y));
        local.y.abs().is_at_most(half_y + tolerance[1])
            & ((local.x.abs() - tolerance[0]) * (half_y + half_y)).is_at_most(width)
    }

    fn corner(&[low, high, y, ..]: &Bounds<f64>, i: usize) -> Vector3<f64> {
        let (x, y) = [(-low, -y), (low, -y), (high, y), (-high, y)][i];
        Vector3::new(x, y, 0.0)
    }

    fn is_valid(&[low, high, y, ..]: &Bounds<f64>) -> bool {
        low >= 0.0 && high >= 0.0 && low + high > 0.0 && y > 0.0
    }
}

/// A [`Trapezoid`] whose strips point at the focus where its slanted sides would meet. Its bounds are the distance
/// from the focus to its centre, which is negative if it narrows towards positive y, and then those of the trapezoid.
#[derive(Clone, Copy, Debug)]
pub struct Fan;

impl Fan {
    /// Returns the bounds of the fan that has the outline of this `trapezoid`.
    pub fn bounds(&[low, high, y, ..]: &Bounds<f64>) -> [f64; 4] {
        [y * (high + low) / (high - low), low, high, y]
    }

    /// Returns the bounds of the fan's outline, as a trapezoid.
    #[inline(always)]
    pub fn trapezoid<S: Scalar>(bounds: &Bounds<S>) -> Bounds<S> {
        [bounds[1], bounds[2], bounds[3], S::ZERO, S::ZERO, S::ZERO, S::ZERO, S::ZERO]
    }
}

impl Shape for Fan {
    const ID: u16 = 99;
    const FRAME: Frame = Frame::Fan;
    const CORNERS: usize = 4;

    #[inline(always)]
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        Trapezoid::contains(&Self::trapezoid(bounds), local, tolerance)
    }

    fn corner(bounds: &Bounds<f64>, i: usize) -> Vector3<f64> {
        Trapezoid::corner(&Self::trapezoid(bounds), i)
    }

    fn is_valid(bounds: &Bounds<f64>) -> bool {
        Trapezoid::is_valid(&Self::trapezoid(bounds)) && bounds[0].abs() > bounds[3]
    }
}

/// A flat ring or a full disc. Its bounds are the inner and the outer radius, in mm.
#[derive(Clone, Copy, Debug)]
pub struct Ring;

impl Shape for Ring {
    const ID: u16 = 6;
    const FRAME: Frame = Frame::Polar;
    const CORNERS: usize = 2 * (CIRCLE_CHORDS + 1);

    #[inline(always)]
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        is_between_radii(local.dot_xy(local), bounds, tolerance[0])
    }

    fn corner(&[inner, outer, ..]: &Bounds<f64>, i: usize) -> Vector3<f64> {
        on_two_circles([(outer, 0.0), (inner, 0.0)], i)
    }

    fn is_valid(&[inner, outer, ..]: &Bounds<f64>) -> bool {
        0.0 <= inner && inner <= outer
    }
}

/// The shape of an endcap strip module with a built-in stereo angle. Its straight edges point at
/// the origin, like its strips, and its curved edges are circles about another point.
///
/// Its seven bounds, in mm and rad, are the radii of the inner and the outer circle; the minimum
/// and maximum φ, relative to the module's average φ; the average φ itself; and the x and y of the
/// circles' centre, in the frame that is rotated by the average φ.
#[derive(Clone, Copy, Debug)]
pub struct Annulus;

impl Shape for Annulus {
    const ID: u16 = 0;
    const FRAME: Frame = Frame::Polar;
    const CORNERS: usize = 2 * (ARC_CHORDS + 1);

    #[inline(always)]
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        let (sin, cos) = bounds[4].sin_cos();
        let (x, y) = (cos.mul_add(local.x, sin * local.y), cos.mul_add(local.y, -(sin * local.x)));
        let (phi, phi_tolerance) = (y.atan2(x), tolerance[1] / local.perp());
        let r2 = (x - bounds[5]).squared() + (y - bounds[6]).squared();
        (bounds[2] - phi_tolerance).is_at_most(phi)
            & phi.is_at_most(bounds[3] + phi_tolerance)
            & is_between_radii(r2, bounds, tolerance[0])
    }

    fn corner(
        &[inner, outer, low, high, average, x, y, _]: &Bounds<f64>,
        i: usize,
    ) -> Vector3<f64> {
        let phi = low + (high - low) * i.min(2 * ARC_CHORDS + 1 - i) as f64 / ARC_CHORDS as f64;
        let (radius, centre) =
            (if i <= ARC_CHORDS { outer } else { inner }, Vector3::new(x, y, 0.0));
        let along = polar(1.0, phi, 0.0).dot(centre);
        let rest = algebra::Scalar::sqrt(radius * radius + along * along - centre.dot(centre));
        polar(along + rest, phi + average, 0.0)
    }

    fn is_valid(&[inner, outer, low, high, average, x, y, _]: &Bounds<f64>) -> bool {
        // The limit of 10 rad on the average φ is loose: it admits angles given in −π to π or in 0
        // to 2π.
        let is_sector = -f64::PI <= low && low < high && high <= f64::PI && average.abs() < 10.0;
        Vector3::new(x, y, 0.0).perp() < inner && inner < outer && is_sector
    }
}

/// A cylinder about the local z axis. Its bounds are the radius, the lower z and the upper z, in
/// mm.
#[derive(Clone, Copy, Debug)]
pub struct Cylinder;

impl Shape for Cylinder {
    const ID: u16 = 4;
    const FRAME: Frame = Frame::Cylinder;
    const CORNERS: usize = 2 * (CIRCLE_CHORDS + 1);

    #[inline(always)]
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        (bounds[1] - tolerance[1]).is_at_most(local.z)
            & local.z.is_at_most(bounds[2] + tolerance[1])
    }

    fn corner(&[r, low, high, ..]: &Bounds<f64>, i: usize) -> Vector3<f64> {
        on_two_circles([(r, low), (r, high)], i)
    }

    fn is_valid(&[r, low, high, ..]: &Bounds<f64>) -> bool {
        r >= 0.0 && low <= high
    }
}

/// A wire in a round tube. Its bounds are the tube's radius and half length, in mm.
#[derive(Clone, Copy, Debug)]
pub struct Straw;

impl Shape for Straw {
    const ID: u16 = 9;
    const FRAME: Frame = Frame::Line;
    const CORNERS: usize = 8;

    #[inline(always)]
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        local.perp().is_at_most(bounds[0] + tolerance[0])
            & local.z.abs().is_at_most(bounds[1] + tolerance[1])
    }

    fn corner(bounds: &Bounds<f64>, i: usize) -> Vector3<f64> {
        box_corner(bounds, i)
    }

    fn is_valid(bounds: &Bounds<f64>) -> bool {
        Rectangle::is_valid(bounds)
    }
}

/// A wire in a square cell. Its bounds are the cell's half width and half length, in mm.
#[derive(Clone, Copy, Debug)]
pub struct DriftCell;

impl Shape for DriftCell {
    const ID: u16 = 8;
    const FRAME: Frame = Frame::Line;
    const CORNERS: usize = 8;

    #[inline(always)]
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
        local.x.abs().greater(local.y.abs()).is_at_most(bounds[0] + tolerance[0])
            & local.z.abs().is_at_most(bounds[1] + tolerance[1])
    }

    fn corner(bounds: &Bounds<f64>, i: usize) -> Vector3<f64> {
        box_corner(bounds, i)
    }

    fn is_valid(bounds: &Bounds<f64>) -> bool {
        Rectangle::is_valid(bounds)
    }
}
