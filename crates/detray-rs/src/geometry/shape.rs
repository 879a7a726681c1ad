//! The trait for the shape of a surface, and compile-time lists of shapes.

use algebra::{Integer, Mask, Scalar, Vector3};

use super::Frame;

/// The parameters that give a shape its size. Each [`Shape`] documents their meaning.
pub type Bounds<S> = [S; 8];

/// The shape of a bounded surface, such as a rectangle or a ring.
///
/// Another crate can define a shape, and list it in a detector's [`Metadata`](super::Metadata):
///
/// ```
/// use algebra::{Scalar, Vector3};
/// use detray::geometry::{Bounds, Frame, General, Shape};
///
/// /// A rhombus. Its bounds are the half diagonals in x and in y.
/// struct Diamond;
///
/// impl Shape for Diamond {
///     const ID: u16 = 100;
///     const FRAME: Frame = Frame::Plane;
///     const CORNERS: usize = 4;
///
///     fn contains<S: Scalar>(b: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask {
///         let (x, y) = (local.x.abs() - tolerance[0], local.y.abs() - tolerance[1]);
///         (x / b[0] + y / b[1]).is_at_most(S::ONE)
///     }
///
///     fn corner(&[x, y, ..]: &Bounds<f64>, i: usize) -> Vector3<f64> {
///         Vector3::new([x, 0.0, -x, 0.0][i], [0.0, y, 0.0, -y][i], 0.0)
///     }
/// }
///
/// type WithDiamonds = General<f32, (Diamond, ())>;
/// ```
pub trait Shape {
    /// A number that is unique among the shapes of a detector. Those of the built-in shapes are
    /// below 100.
    const ID: u16;
    /// The type of the unbounded surface that the shape lies on.
    const FRAME: Frame;
    /// The number of points that [`corner`](Self::corner) gives.
    const CORNERS: usize;

    /// Returns whether `local`, a point on the surface in the Cartesian frame of its placement, is
    /// within `bounds`. The bounds are widened by `tolerance` mm along each of the two local
    /// coordinates; a negative tolerance narrows them.
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask;

    /// Returns the point `i` of the shape's outline, in order around it. A curved edge is given as
    /// many short chords.
    fn corner(bounds: &Bounds<f64>, i: usize) -> Vector3<f64>;

    /// Returns whether the bounds, which are known to be finite, describe a surface.
    fn is_valid(_bounds: &Bounds<f64>) -> bool {
        true
    }
}

/// A list of shapes fixed at compile time: `()`, or `(First, Rest)`.
pub trait Shapes {
    /// Returns whether the list contains the shape whose [`Shape::ID`] is `id`.
    fn has(id: u16) -> bool;

    /// Calls [`Shape::contains`] of the shape whose [`Shape::ID`] is `id`, for `lanes` only.
    fn contains<S: Scalar>(
        lanes: S::Mask,
        id: S::Integer,
        bounds: &Bounds<S>,
        local: Vector3<S>,
        tolerance: [S; 2],
    ) -> S::Mask;
}

impl Shapes for () {
    fn has(_: u16) -> bool {
        false
    }

    #[inline(always)]
    fn contains<S: Scalar>(
        _: S::Mask,
        _: S::Integer,
        _: &Bounds<S>,
        _: Vector3<S>,
        _: [S; 2],
    ) -> S::Mask {
        S::Mask::NONE
    }
}

impl<First: Shape, Rest: Shapes> Shapes for (First, Rest) {
    fn has(id: u16) -> bool {
        id == First::ID || Rest::has(id)
    }

    #[inline(always)]
    fn contains<S: Scalar>(
        lanes: S::Mask,
        id: S::Integer,
        bounds: &Bounds<S>,
        local: Vector3<S>,
        tolerance: [S; 2],
    ) -> S::Mask {
        let (is_first, mut inside) = (lanes & id.equals(u32::from(First::ID)), S::Mask::NONE);
        if is_first.any() {
            inside = is_first & First::contains(bounds, local, tolerance);
        }
        if (lanes & !is_first).any() {
            inside |= Rest::contains(lanes & !is_first, id, bounds, local, tolerance);
        }
        inside
    }
}
