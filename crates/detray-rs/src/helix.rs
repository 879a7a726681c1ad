//! A helix whose axis is parallel to z, and its intersections with surfaces.

use algebra::{Lanewise, Mask, Scalar, Transform3, Vector3};

/// The path length to a plane is refined until its estimated error is below this, in mm.
const PLANE_ACCURACY: f64 = 1e-3;
/// The maximum number of corrections in refining the path length to a plane.
const MAX_PLANE_CORRECTIONS: u32 = 8;
/// The greatest turning angle for which a path length is estimated along the tangent, in rad.
const MAX_STRAIGHT_TURN: f64 = 0.5;

/// The trajectory of a track in a uniform magnetic field along z. Path lengths s are measured in
/// three dimensions, in mm from `position`.
#[derive(Clone, Copy, Debug)]
pub struct Helix<S: Scalar> {
    /// The point of the helix at path length 0, in mm.
    pub position: Vector3<S>,
    /// The unit tangent at `position`.
    pub direction: Vector3<S>,
    /// The rate at which the direction rotates about z: ω = dφ/ds = −(q/p) B_z, in rad/mm.
    pub turn_rate: S,
}

algebra::wide!(Helix<S: Scalar> { position, direction, turn_rate });

impl<S: Scalar> Helix<S> {
    /// Returns the same helix with its reference point moved along it by `path` mm.
    #[inline(always)]
    pub fn at(&self, path: S) -> Self {
        let arc = Arc::new(self.turn_rate, path);
        let (t, p) = (self.direction, self.position);
        Self {
            position: Vector3::new(
                p.x + arc.ahead.mul_add(t.x, -(arc.lateral * t.y)),
                p.y + arc.ahead.mul_add(t.y, arc.lateral * t.x),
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

    /// Returns r dr/ds in mm, which is positive while the track moves away from the z axis.
    #[inline(always)]
    pub(crate) fn r_dr_ds(&self) -> S {
        self.position.dot_xy(self.direction)
    }

    /// Returns the derivative of r dr/ds with respect to the path length s.
    #[inline(always)]
    pub(crate) fn r_dr_ds_derivative(&self) -> S {
        self.turn_rate
            .mul_add(self.direction.cross(self.position).z, self.direction.dot_xy(self.direction))
    }

    /// Returns the path length at which the helix crosses the cylinder of `radius` about the z
    /// axis, outwards if `sign` is 1 and inwards if it is −1. The result lies within half a turn
    /// forward or backward, and is infinite if there is no such crossing.
    #[inline(always)]
    pub fn to_cylinder(&self, radius: S, sign: S) -> S {
        // With τ = (2/ω) tan(ωs/2), the condition r = radius is exactly a τ² + 2 b τ + c = 0.
        let c = (-radius).mul_add(radius, self.position.dot_xy(self.position));
        let half_rate = self.turn_rate * S::HALF;
        let a = c.mul_add(half_rate.squared(), self.r_dr_ds_derivative());
        let b = self.r_dr_ds();
        let discriminant = b.mul_add(b, -(a * c));
        let intersects = S::ZERO.is_below(discriminant);
        if !intersects.any() {
            return S::INFINITY;
        }
        let root = discriminant.sqrt() * sign;
        let [numerator, denominator] =
            Lanewise::select(S::ZERO.is_below(b * sign), [-c, b + root], [root - b, a]);
        let tau = numerator / denominator;
        // s = (2/ω) atan(ωτ/2), written as τ atan(x)/x so that it also holds for ω = 0.
        let path = tau * S::select(intersects, half_rate * tau, S::ZERO).atan_ratio();
        S::select(intersects & path.is_finite(), path, S::INFINITY)
    }

    /// Returns the path length to the closest approach to the z axis, within half a turn forward or
    /// backward.
    #[inline(always)]
    pub fn to_beam_line(&self) -> S {
        let (along, rate) = (-self.r_dr_ds(), self.r_dr_ds_derivative());
        let is_straight = self.turn_rate.equals(S::ZERO);
        if is_straight.all() {
            return along / rate;
        }
        S::select(is_straight, along / rate, (self.turn_rate * along).atan2(rate) / self.turn_rate)
    }

    /// Intersects `plane` with the parabola that approximates the helix at `position`. Returns the
    /// path length to the nearest intersection, or NaN if there is none, and that point in the
    /// plane's frame.
    #[inline(always)]
    pub(crate) fn parabolic_intersection(&self, plane: &Transform3<S>) -> (S, Vector3<S>) {
        let position = plane.point_to_local(self.position);
        let direction = plane.vector_to_local(self.direction);
        let half_rate = self.turn_rate * S::HALF;
        let inward =
            Vector3::new(-self.direction.y * half_rate, self.direction.x * half_rate, S::ZERO);
        let quadratic =
            Vector3::new(inward.dot_xy(plane.u), inward.dot_xy(plane.v), inward.dot_xy(plane.w));
        let root = direction.z.mul_add(direction.z, S::of(-4.0) * position.z * quadratic.z).sqrt();
        let path = -S::TWO * position.z / (direction.z + root.times_sign_of(direction.z));
        (path, quadratic.mul_add(path, direction).mul_add(path, position))
    }

    /// Returns the path length to the intersection with `plane` that is nearest to the plane's
    /// origin, or infinity if there is none.
    #[inline(always)]
    pub fn to_plane(&self, plane: &Transform3<S>) -> S {
        self.path_to_plane(S::Mask::ALL, plane)
    }

    /// Estimates for `lanes` the path length to the closest approach to `point`, within half a turn.
    #[inline(always)]
    pub(crate) fn path_near(&self, lanes: S::Mask, point: Vector3<S>) -> S {
        let (chord, rate) = (point - self.position, self.turn_rate);
        let (mut path, sine2) = (chord.dot(self.direction), self.direction.dot_xy(self.direction));
        let turns_far = lanes
            & (S::of(MAX_STRAIGHT_TURN * MAX_STRAIGHT_TURN) * sine2)
                .is_below(rate.squared() * chord.dot_xy(chord));
        if turns_far.any() {
            let lateral = self.direction.cross(chord).z;
            let angle = (rate * chord.dot_xy(self.direction)).atan2(sine2 - rate * lateral);
            path.set_if(turns_far, angle / rate);
        }
        path
    }

    /// Computes [`to_plane`](Self::to_plane) for `lanes` only.
    #[inline(always)]
    pub(crate) fn path_to_plane(&self, lanes: S::Mask, plane: &Transform3<S>) -> S {
        let (is_disc, mut found) = (lanes & plane.w.dot_xy(plane.w).equals(S::ZERO), S::INFINITY);
        if is_disc.any() {
            let path = (plane.translation.z - self.position.z) / self.direction.z;
            found.set_if(is_disc & path.is_finite(), path);
        }
        let mut pending = lanes & !is_disc;
        if !pending.any() {
            return found;
        }
        let mut path = self.path_near(pending, plane.translation);
        for _ in 0..MAX_PLANE_CORRECTIONS {
            let correction =
                self.at(S::select(pending, path, S::ZERO)).parabolic_intersection(plane).0;
            path += correction;
            // The parabola deviates from the helix by ω² s³/6.
            let error = (self.turn_rate * correction).squared() * correction.abs();
            let has_converged = pending & error.is_below(S::of(6.0 * PLANE_ACCURACY));
            found.set_if(has_converged, path);
            pending &= !has_converged;
            if !pending.any() {
                break;
            }
        }
        found
    }
}

/// The functions of the angle α = ω s through which a helix turns over a path length s. They are
/// computed in a form that stays accurate as the turn rate ω goes to 0.
pub(crate) struct Arc<S> {
    pub sin: S,
    pub cos: S,
    /// sin α/ω: the transverse displacement along the initial direction, divided by sin θ.
    pub ahead: S,
    /// (1 − cos α)/ω: the transverse displacement perpendicular to the initial direction, divided
    /// by sin θ.
    pub lateral: S,
    /// (1 − cos α)/ω²: the derivative of the end point with respect to ω, divided by sin θ. This is
    /// its transverse component perpendicular to the final direction.
    pub lateral_by_rate: S,
    /// (α − sin α)/ω²: the transverse component of the same derivative along the final direction.
    pub ahead_by_rate: S,
}

impl<S: Scalar> Arc<S> {
    #[inline(always)]
    pub fn new(turn_rate: S, path: S) -> Self {
        let angle = turn_rate * path;
        // `even` is (1 − cos α)/α², and `odd` is (α − sin α)/α³.
        let (even, odd) = angle.sin_cos_remainders();
        let sinc = (-angle.squared()).mul_add(odd, S::ONE);
        Self {
            sin: angle * sinc,
            cos: (-angle.squared()).mul_add(even, S::ONE),
            ahead: path * sinc,
            lateral: path * angle * even,
            lateral_by_rate: path.squared() * even,
            ahead_by_rate: path.squared() * angle * odd,
        }
    }
}
