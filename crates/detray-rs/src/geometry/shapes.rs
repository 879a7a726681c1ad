//! The outlines of surfaces.

use algebra::{Real, Vector3};

/// The numbers that fix a shape's size. Each [`Shape`] says what they mean.
pub type Bounds<S> = [S; 8];

/// The unbounded surface that a shape is cut from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frame {
    /// The local plane z = 0.
    Plane,
    /// A plane across the beam line, centred on it. The first two bounds are its radii.
    Disc,
    /// A cylinder about the beam line. The first three bounds are its radius and its ends in z.
    Cylinder,
}

/// The outline of a surface.
pub trait Shape {
    /// Tells the shape from the others of one detector. Ours are detray's numbers, all below 100.
    const ID: u32;
    /// What it is cut from.
    const FRAME: Frame;

    /// Whether `local`, a point of the surface in its own frame, is within the outline widened by
    /// `tolerance` along each of its two coordinates. A negative tolerance narrows it.
    fn contains<S: Real>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> bool;

    /// For a plane, the corners of a convex quadrilateral that holds the shape, in order.
    fn corners(_bounds: &Bounds<f64>) -> [[f64; 2]; 4] {
        [[0.0; 2]; 4]
    }
}

/// A list of shapes fixed at compile time: `()`, or `(First, Rest)`.
pub trait Shapes {
    /// The frame of the shape numbered `id`, if it is in the list.
    fn frame(id: u32) -> Option<Frame>;

    /// [`Shape::contains`] of the shape numbered `id`.
    fn contains<S: Real>(id: u32, bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2])
    -> bool;
}

impl Shapes for () {
    #[inline(always)]
    fn frame(_: u32) -> Option<Frame> {
        None
    }

    #[inline(always)]
    fn contains<S: Real>(_: u32, _: &Bounds<S>, _: Vector3<S>, _: [S; 2]) -> bool {
        false
    }
}

impl<First: Shape, Rest: Shapes> Shapes for (First, Rest) {
    #[inline(always)]
    fn frame(id: u32) -> Option<Frame> {
        if id == First::ID { Some(First::FRAME) } else { Rest::frame(id) }
    }

    #[inline(always)]
    fn contains<S: Real>(
        id: u32,
        bounds: &Bounds<S>,
        local: Vector3<S>,
        tolerance: [S; 2],
    ) -> bool {
        if id == First::ID {
            First::contains(bounds, local, tolerance)
        } else {
            Rest::contains(id, bounds, local, tolerance)
        }
    }
}

/// Bounds: half x, half y.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle;

impl Shape for Rectangle {
    const ID: u32 = 5;
    const FRAME: Frame = Frame::Plane;

    #[inline(always)]
    fn contains<S: Real>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> bool {
        local.x.abs() <= bounds[0] + tolerance[0] && local.y.abs() <= bounds[1] + tolerance[1]
    }

    fn corners(&[x, y, ..]: &Bounds<f64>) -> [[f64; 2]; 4] {
        [[-x, -y], [x, -y], [x, y], [-x, y]]
    }
}

/// Bounds: half x at −y, half x at +y, half y.
#[derive(Clone, Copy, Debug)]
pub struct Trapezoid;

impl Shape for Trapezoid {
    const ID: u32 = 7;
    const FRAME: Frame = Frame::Plane;

    #[inline(always)]
    fn contains<S: Real>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> bool {
        let (low, high, half_y) = (bounds[0], bounds[1], bounds[2]);
        // Both sides times the length 2 half_y, which spares a division.
        let width = high.mul_add(half_y + local.y, low * (half_y - local.y));
        local.y.abs() <= half_y + tolerance[1]
            && (local.x.abs() - tolerance[0]) * (half_y + half_y) <= width
    }

    fn corners(&[low, high, y, ..]: &Bounds<f64>) -> [[f64; 2]; 4] {
        [[-low, -y], [low, -y], [high, y], [-high, y]]
    }
}

/// Bounds: inner radius, outer radius.
#[derive(Clone, Copy, Debug)]
pub struct Ring;

impl Shape for Ring {
    const ID: u32 = 6;
    const FRAME: Frame = Frame::Disc;

    #[inline(always)]
    fn contains<S: Real>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> bool {
        let r2 = local.dot_xy(local);
        r2 >= (bounds[0] - tolerance[0]).greater(S::ZERO).squared()
            && r2 <= (bounds[1] + tolerance[0]).squared()
    }
}

/// Bounds: radius, lower z, upper z.
#[derive(Clone, Copy, Debug)]
pub struct Cylinder;

impl Shape for Cylinder {
    const ID: u32 = 4;
    const FRAME: Frame = Frame::Cylinder;

    #[inline(always)]
    fn contains<S: Real>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> bool {
        local.z >= bounds[1] - tolerance[1] && local.z <= bounds[2] + tolerance[1]
    }
}
