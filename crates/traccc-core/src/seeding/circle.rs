//! A track in the x-y plane.

use algebra::{Scalar, Vector3};

/// The arc of a circle between two points. Nothing here divides by the curvature, which may be 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Circle<S: Scalar> {
    from: Vector3<S>,
    to: Vector3<S>,
    /// 1/mm, positive anticlockwise.
    pub curvature: S,
    chord: S,
}

impl<S: Scalar> Circle<S> {
    #[inline(always)]
    pub fn new(from: Vector3<S>, to: Vector3<S>, curvature: S) -> Self {
        Self { from, to, curvature, chord: (to - from).perp() }
    }

    /// The curvature of the circle through three points: twice the sine of an angle over the side
    /// that faces it.
    #[inline(always)]
    pub fn curvature_through(a: Vector3<S>, b: Vector3<S>, c: Vector3<S>) -> S {
        let (ab, bc, ac) = (b - a, c - b, c - a);
        S::TWO * ab.cross(bc).z / (ab.dot_xy(ab) * bc.dot_xy(bc) * ac.dot_xy(ac)).sqrt()
    }

    /// The sine and cosine of the angle between the chord and the arc.
    #[inline(always)]
    fn half_turn(&self) -> (S, S) {
        let sin = S::HALF * self.curvature * self.chord;
        (sin, (-sin).mul_add(sin, S::ONE).greater(S::ZERO).sqrt())
    }

    /// The length of the arc, from the series of the arc sine.
    #[inline(always)]
    pub fn length(&self) -> S {
        let x = (self.curvature * self.chord).squared();
        self.chord * x.mul_add(S::of(3.0 / 640.0), S::of(1.0 / 24.0)).mul_add(x, S::ONE)
    }

    /// dz/ds, with s the path in x-y.
    #[inline(always)]
    pub fn cot_theta(&self) -> S {
        (self.to.z - self.from.z) / self.length()
    }

    /// How far `point` is to the right of the circle: exactly d (1 + k d/2) for a distance d.
    #[inline(always)]
    pub fn offset(&self, point: Vector3<S>) -> S {
        let from_start = point - self.from;
        let left = (self.to - self.from).cross(from_start).z / self.chord;
        (S::HALF * self.curvature)
            .mul_add(from_start.dot_xy(point - self.to), -(self.half_turn().1 * left))
    }

    /// The direction of the helix over the arc, at its start (`end` −1) or its end (1).
    #[inline(always)]
    pub fn direction(&self, end: S) -> Vector3<S> {
        let (sin, cos) = self.half_turn();
        let (along, sin) = ((self.to - self.from) * (S::ONE / self.chord), sin * end);
        let (x, y) = (cos.mul_add(along.x, -(sin * along.y)), cos.mul_add(along.y, sin * along.x));
        Vector3::new(x, y, self.cot_theta()).normalized()
    }
}
