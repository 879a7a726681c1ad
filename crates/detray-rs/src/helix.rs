//! A helix about the z axis, and where it meets surfaces.

use algebra::{Lanewise, Mask, Scalar, Transform3, Vector3};

/// Corrections to a path to a plane are made until they would be below this, in mm.
const PLANE_ACCURACY: f64 = 1e-3;
const MAX_PLANE_CORRECTIONS: u32 = 8;

/// A track in a uniform field along z. Paths are lengths in space, in mm from `position`.
#[derive(Clone, Copy, Debug)]
pub struct Helix<S: Scalar> {
    /// A point of it.
    pub position: Vector3<S>,
    /// The unit tangent there.
    pub direction: Vector3<S>,
    /// dφ/ds = −(q/p) B_z, in rad/mm.
    pub turn_rate: S,
}

algebra::wide!(Helix<S: Scalar> { position, direction, turn_rate });

impl<S: Scalar> Helix<S> {
    /// The same helix, from the point `path` further on.
    #[inline(always)]
    pub fn at(&self, path: S) -> Self {
        let arc = Arc::new(self.turn_rate, path);
        let (t, p) = (self.direction, self.position);
        Self {
            position: Vector3::new(
                p.x + arc.ahead.mul_add(t.x, -(arc.aside * t.y)),
                p.y + arc.ahead.mul_add(t.y, arc.aside * t.x),
                path.mul_add(t.z, p.z),
            ),
            direction: Vector3::new(
                arc.cos.mul_add(t.x, -(arc.sin * t.y)),
                arc.cos.mul_add(t.y, arc.sin * t.x),
                t.z,
            ),
            turn_rate: self.turn_rate,
        }
    }

    /// r dr/ds: positive while the track moves away from the z axis.
    #[inline(always)]
    pub(crate) fn outwardness(&self) -> S {
        self.position.dot_xy(self.direction)
    }

    /// The derivative of [`outwardness`](Self::outwardness) by the path.
    #[inline(always)]
    fn outwardness_rate(&self) -> S {
        self.turn_rate
            .mul_add(self.direction.cross(self.position).z, self.direction.dot_xy(self.direction))
    }

    /// The path, within half a turn either way, to where the helix crosses the cylinder of `radius`
    /// outwards (`sign` 1) or inwards (−1). Infinite if it never does.
    #[inline(always)]
    pub fn to_cylinder(&self, radius: S, sign: S) -> S {
        // With τ = (2/ω) tan(ωs/2), the condition r = radius is exactly a τ² + 2 b τ + c = 0.
        let c = (-radius).mul_add(radius, self.position.dot_xy(self.position));
        let half_rate = self.turn_rate * S::HALF;
        let a = c.mul_add(half_rate.squared(), self.outwardness_rate());
        let b = self.outwardness();
        let discriminant = b.mul_add(b, -(a * c));
        let meets = S::ZERO.is_below(discriminant);
        if !meets.any() {
            return S::INFINITY;
        }
        let root = discriminant.sqrt() * sign;
        let [above, below] =
            Lanewise::select(S::ZERO.is_below(b * sign), [-c, b + root], [root - b, a]);
        let tau = above / below;
        let path = tau * S::select(meets, half_rate * tau, S::ZERO).atan_ratio();
        S::select(meets & path.is_finite(), path, S::INFINITY)
    }

    /// The path to the closest approach to the z axis, within half a turn either way.
    #[inline(always)]
    pub fn to_beam_line(&self) -> S {
        let (along, rate) = (-self.outwardness(), self.outwardness_rate());
        let is_straight = self.turn_rate.equals(S::ZERO);
        if is_straight.all() {
            return along / rate;
        }
        S::select(is_straight, along / rate, (self.turn_rate * along).atan2(rate) / self.turn_rate)
    }

    /// The path to the nearest crossing of `plane` by the parabola that touches the helix here, and
    /// that point in the plane's frame. The path is NaN if there is no crossing.
    #[inline(always)]
    pub(crate) fn near_crossing(&self, plane: &Transform3<S>) -> (S, Vector3<S>) {
        let position = plane.point_to_local(self.position);
        let direction = plane.vector_to_local(self.direction);
        let half_rate = self.turn_rate * S::HALF;
        let inward =
            Vector3::new(-self.direction.y * half_rate, self.direction.x * half_rate, S::ZERO);
        let bend =
            Vector3::new(inward.dot_xy(plane.u), inward.dot_xy(plane.v), inward.dot_xy(plane.w));
        let root = direction.z.mul_add(direction.z, S::of(-4.0) * position.z * bend.z).sqrt();
        let path = -S::TWO * position.z / (direction.z + root.times_sign_of(direction.z));
        (path, bend.mul_add(path, direction).mul_add(path, position))
    }

    /// The path to the crossing of `plane` that is nearest to its origin. Infinite if there is none.
    #[inline(always)]
    pub fn to_plane(&self, plane: &Transform3<S>) -> S {
        self.path_to_plane(S::Mask::ALL, plane)
    }

    /// [`to_plane`](Self::to_plane) for `lanes` only.
    #[inline(always)]
    pub(crate) fn path_to_plane(&self, lanes: S::Mask, plane: &Transform3<S>) -> S {
        let (is_disc, mut found) = (lanes & plane.w.dot_xy(plane.w).equals(S::ZERO), S::INFINITY);
        if is_disc.any() {
            let path = (plane.translation.z - self.position.z) / self.direction.z;
            found.set_if(is_disc & path.is_finite(), path);
        }
        let mut open = lanes & !is_disc;
        if !open.any() {
            return found;
        }
        let mut path = (plane.translation - self.position).dot(self.direction);
        for _ in 0..MAX_PLANE_CORRECTIONS {
            let correction = self.at(S::select(open, path, S::ZERO)).near_crossing(plane).0;
            path += correction;
            // The parabola leaves the helix by ω² s³/6.
            let error = (self.turn_rate * correction).squared() * correction.abs();
            let is_near = open & error.is_below(S::of(6.0 * PLANE_ACCURACY));
            found.set_if(is_near, path);
            open &= !is_near;
            if !open.any() {
                break;
            }
        }
        found
    }
}

/// The functions of the angle α = ωs by which a helix turns on a path s.
pub(crate) struct Arc<S> {
    pub sin: S,
    pub cos: S,
    /// sin α/ω.
    pub ahead: S,
    /// (1 − cos α)/ω.
    pub aside: S,
    /// (1 − cos α)/ω².
    pub aside_by_rate: S,
    /// (α − sin α)/ω².
    pub ahead_by_rate: S,
}

impl<S: Scalar> Arc<S> {
    #[inline(always)]
    pub fn new(turn_rate: S, path: S) -> Self {
        let angle = turn_rate * path;
        let (even, odd) = angle.sin_cos_remainders();
        let sinc = (-angle.squared()).mul_add(odd, S::ONE);
        Self {
            sin: angle * sinc,
            cos: (-angle.squared()).mul_add(even, S::ONE),
            ahead: path * sinc,
            aside: path * angle * even,
            aside_by_rate: path.squared() * even,
            ahead_by_rate: path.squared() * angle * odd,
        }
    }
}
