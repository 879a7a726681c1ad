//! The projection of a helix on the x-y plane.

use algebra::{Scalar, Vector3};

/// The arc of a circle between two points. No method divides by the curvature, which may be 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Circle<S: Scalar> {
    from: Vector3<S>,
    to: Vector3<S>,
    /// The curvature k in 1/mm, positive for anticlockwise motion.
    pub curvature: S,
    /// The distance c between the two points in x-y, in mm.
    chord: S,
}

impl<S: Scalar> Circle<S> {
    #[inline(always)]
    pub fn new(from: Vector3<S>, to: Vector3<S>, curvature: S) -> Self {
        Self { from, to, curvature, chord: (to - from).perp() }
    }

    /// Returns the signed curvature of the circle through three points, in 1/mm. By the law of
    /// sines, it is twice the sine of an angle of their triangle over the opposite side.
    #[inline(always)]
    pub fn curvature_through(a: Vector3<S>, b: Vector3<S>, c: Vector3<S>) -> S {
        let (ab, bc, ac) = (b - a, c - b, c - a);
        S::TWO * ab.cross(bc).z / (ab.dot_xy(ab) * bc.dot_xy(bc) * ac.dot_xy(ac)).sqrt()
    }

    /// Returns the sine and cosine of the angle between the chord and the arc. The sine is k c/2.
    #[inline(always)]
    fn half_turn(&self) -> (S, S) {
        let sin = S::HALF * self.curvature * self.chord;
        (sin, (-sin).mul_add(sin, S::ONE).greater(S::ZERO).sqrt())
    }

    /// Returns the arc length in mm: (2/k) asin(k c/2) ≈ c (1 + (k c)²/24 + 3 (k c)⁴/640).
    #[inline(always)]
    pub fn length(&self) -> S {
        let x = (self.curvature * self.chord).squared();
        self.chord * x.mul_add(S::of(3.0 / 640.0), S::of(1.0 / 24.0)).mul_add(x, S::ONE)
    }

    /// Returns cot θ = dz/ds, where s is the path length in x-y.
    #[inline(always)]
    pub fn cot_theta(&self) -> S {
        (self.to.z - self.from.z) / self.length()
    }

    /// Returns how far `point` is to the right of the circle, in mm. For a true distance d, the
    /// result is exactly d (1 + k d/2).
    #[inline(always)]
    pub fn offset(&self, point: Vector3<S>) -> S {
        self.offset_by(self.normal(), point)
    }

    /// Returns the normal to the left of the chord in x-y, times the cosine of the angle between the chord and
    /// the arc.
    #[inline(always)]
    pub fn normal(&self) -> Vector3<S> {
        let along = (self.to - self.from) * (self.half_turn().1 / self.chord);
        Vector3::new(-along.y, along.x, S::ZERO)
    }

    /// Does what [`offset`](Self::offset) does, given the [`normal`](Self::normal).
    #[inline(always)]
    pub fn offset_by(&self, normal: Vector3<S>, point: Vector3<S>) -> S {
        let from_start = point - self.from;
        (S::HALF * self.curvature)
            .mul_add(from_start.dot_xy(point - self.to), -normal.dot_xy(from_start))
    }

    /// Returns the helix's unit direction at the start of the arc (`end` = −1) or at its end (`end`
    /// = 1).
    #[inline(always)]
    pub fn direction(&self, end: S) -> Vector3<S> {
        let (sin, cos) = self.half_turn();
        let (along, sin) = ((self.to - self.from) * (S::ONE / self.chord), sin * end);
        let (x, y) = (cos.mul_add(along.x, -(sin * along.y)), cos.mul_add(along.y, sin * along.x));
        Vector3::new(x, y, self.cot_theta()).normalized()
    }
}
