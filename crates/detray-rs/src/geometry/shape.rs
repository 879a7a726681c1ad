//! What a shape is, and lists of shapes.

use algebra::{Integer, Mask, Scalar, Vector3};

use super::Frame;

/// The numbers that fix a shape's size. Each [`Shape`] says what they mean.
pub type Bounds<S> = [S; 8];

/// The outline of a surface.
///
/// Any crate can add one, and name it in a detector's [`Metadata`](super::Metadata):
///
/// ```
/// use algebra::{Scalar, Vector3};
/// use detray::geometry::{Bounds, Frame, General, Shape};
///
/// /// Bounds: half the diagonal in x, and in y.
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
    /// Tells the shape from the others of one detector. Ours are detray's numbers, all below 100.
    const ID: u16;
    /// What it is cut from.
    const FRAME: Frame;
    /// The number of its [`corner`](Self::corner)s.
    const CORNERS: usize;

    /// Whether `local`, a point of the surface along its placement's axes, is within the outline
    /// widened by `tolerance` mm along each of its two coordinates. A negative tolerance narrows it.
    fn contains<S: Scalar>(bounds: &Bounds<S>, local: Vector3<S>, tolerance: [S; 2]) -> S::Mask;

    /// A point of the outline, in order round it. A curve is given as many short chords.
    fn corner(bounds: &Bounds<f64>, i: usize) -> Vector3<f64>;

    /// Whether these finite bounds make a surface.
    fn is_valid(_bounds: &Bounds<f64>) -> bool {
        true
    }
}

/// A list of shapes fixed at compile time: `()`, or `(First, Rest)`.
pub trait Shapes {
    /// Whether the list has the shape numbered `id`.
    fn has(id: u16) -> bool;

    /// [`Shape::contains`] of the shape numbered `id`, for `lanes` only.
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
        let (own, mut inside) = (lanes & id.equals(u32::from(First::ID)), S::Mask::NONE);
        if own.any() {
            inside = own & First::contains(bounds, local, tolerance);
        }
        if (lanes & !own).any() {
            inside |= Rest::contains(lanes & !own, id, bounds, local, tolerance);
        }
        inside
    }
}
