//! How a track passes a point.
//!
//! With t(φ) = (cos φ, sin φ) and n(φ) = (−sin φ, cos φ), a track starts at d0 n(φ), and after a
//! transverse path s has turned left by α = κ s, where κ = −B q/(p sin θ).

use algebra::{Matrix, Real, Symmetric, Symmetric2, Vector3};

use super::Symmetric3;

/// A track's helix.
#[derive(Clone, Copy)]
pub(super) struct Helix<S: Real> {
    pub d0: S,
    pub z0: S,
    /// t(φ).
    pub tangent: [S; 2],
    pub cot: S,
    pub inverse_sin: S,
    /// 1/mm.
    pub curvature: S,
    /// GeV/(e mm).
    bz: S,
}

/// A helix where it is nearest to a point in x and y.
#[derive(Clone, Copy)]
pub(super) struct Approach<S: Real> {
    /// By how much the point is to its left, and above it, in mm.
    pub miss: [S; 2],
    /// t(φ + α).
    pub tangent: [S; 2],
    /// Whether that is within a quarter turn of the perigee. If not, the rest means nothing.
    pub is_reached: bool,
    path: S,
    /// cos α and sin α.
    turn: [S; 2],
}

impl<S: Real> Helix<S> {
    #[inline(always)]
    pub fn new([d0, z0, phi, theta, qop]: [S; 5], bz: S) -> Self {
        let ((sin_phi, cos_phi), (sin, cos)) = (phi.sin_cos(), theta.sin_cos());
        let inverse_sin = S::ONE / sin;
        let (cot, curvature) = (cos * inverse_sin, -bz * qop * inverse_sin);
        Self { d0, z0, tangent: [cos_phi, sin_phi], cot, inverse_sin, curvature, bz }
    }

    /// The [`nearest`](Self::nearest) place, if it is reached.
    #[inline(always)]
    pub fn approach(&self, point: Vector3<S>) -> Option<Approach<S>> {
        let at = self.nearest(point);
        at.is_reached.then_some(at)
    }

    #[inline(always)]
    pub fn nearest(&self, point: Vector3<S>) -> Approach<S> {
        let ([tx, ty], curvature) = (self.tangent, self.curvature);
        let along = point.x.mul_add(tx, point.y * ty);
        let left = point.y.mul_add(tx, -point.x * ty) - self.d0;
        // From the circle's centre to the point, in radii. No radius appears, so straight tracks lose no digits.
        let (forward, outward) = (curvature * along, (-curvature).mul_add(left, S::ONE));
        let radii = forward.mul_add(forward, outward * outward).sqrt();
        let aside =
            (-curvature).mul_add(along.mul_add(along, left * left), left + left) / (S::ONE + radii);
        let path = along / outward * (forward / outward).atan_ratio();
        let turn @ [cos, sin] = [outward / radii, forward / radii];
        Approach {
            is_reached: S::ZERO < outward,
            miss: [aside, point.z - path.mul_add(self.cot, self.z0)],
            tangent: [tx.mul_add(cos, -ty * sin), ty.mul_add(cos, tx * sin)],
            path,
            turn,
        }
    }

    /// The derivatives of the track's own place, leftwards and upwards, by its five parameters.
    #[inline(always)]
    pub fn jacobian(&self, at: &Approach<S>) -> Matrix<S, 2, 5> {
        let (path, [cos, sin], cot, zero) = (at.path, at.turn, self.cot, S::ZERO);
        let (angle, square) = (self.curvature * path, path * path);
        let (bend, lag) = angle.sin_cos_remainders();
        // The track's place, along its direction there and to its left.
        let ahead = self.d0.mul_add(sin, path * (-angle * angle).mul_add(lag, S::ONE));
        let left = self.d0.mul_add(cos, -path * angle * bend);
        let by_curvature = [square * bend, -cot * square * angle * lag];
        let (by_theta, by_qop) = (-self.curvature * cot, -self.bz * self.inverse_sin);
        let rise = (-path).mul_add(self.inverse_sin.squared(), by_curvature[1] * by_theta);
        Matrix([
            [cos, zero, ahead, by_curvature[0] * by_theta, by_curvature[0] * by_qop],
            [-cot * sin, S::ONE, cot * left, rise, by_curvature[1] * by_qop],
        ])
    }
}

/// The derivatives of a track's [`miss`](Approach::miss) by the point.
#[inline(always)]
pub(super) fn gradient<S: Real>([tx, ty]: [S; 2], cot: S) -> Matrix<S, 2, 3> {
    Matrix([[-ty, tx, S::ZERO], [-cot * tx, -cot * ty, S::ONE]])
}

/// The normal equations of a vertex's least-squares fit.
#[derive(Clone, Copy)]
pub(super) struct Normal<S: Real> {
    pub information: Symmetric3<S>,
    pub pull: Vector3<S>,
}

impl<S: Real> Normal<S> {
    pub const EMPTY: Self = Self { information: Symmetric::ZERO, pull: Vector3::ZERO };

    /// Adds a `miss` that has this `gradient`, and this inverse of its covariance.
    #[inline(always)]
    pub fn add(&mut self, miss: [S; 2], gradient: &Matrix<S, 2, 3>, weight: &Symmetric2<S>) {
        let transposed = gradient.transposed();
        self.information = self.information + weight.similarity(&transposed);
        self.pull = self.pull - Vector3::from(transposed * (weight.corner::<2, 2>() * miss));
    }

    /// The step to the best point, and that point's covariance; unless a coordinate is left open.
    #[inline(always)]
    pub fn solve(&self) -> Option<(Vector3<S>, Symmetric3<S>)> {
        let covariance = self.information.inverse();
        let step = Vector3::from(covariance.corner::<3, 3>() * <[S; 3]>::from(self.pull));
        let [x, y, z] = covariance.diagonal();
        let is_sound = S::ZERO < x.lesser(y).lesser(z) && (step.dot(step) + x + y + z).is_finite();
        is_sound.then_some((step, covariance))
    }
}

#[test]
fn the_derivatives_are_those_of_finite_differences() {
    let (bz, step) = (6e-4, 1e-6);
    for (parameters, path) in
        [([3.0, -20.0, 0.7, 0.6, 1.1], 250.0), ([-40.0, 5.0, -2.9, 2.2, -0.01], -30.0f64)]
    {
        let helix = Helix::new(parameters, bz);
        let (phi, radius) = (parameters[2], 1.0 / helix.curvature);
        let (end, centre) = (phi + path / radius, helix.d0 + radius);
        let (x, y) =
            (radius * end.sin() - centre * phi.sin(), centre * phi.cos() - radius * end.cos());
        let point = Vector3::new(x, y, helix.z0 + path * helix.cot);
        let at = helix.approach(point).unwrap();
        assert!(at.miss[0].hypot(at.miss[1]) < 1e-8);
        let (jacobian, gradient) = (helix.jacobian(&at), gradient(at.tangent, helix.cot));
        for row in 0..2 {
            let slope = |parameters, point| {
                (Helix::new(parameters, bz).approach(point).unwrap().miss[row] - at.miss[row])
                    / step
            };
            for i in 0..5 {
                let mut moved = parameters;
                moved[i] += step;
                assert!((slope(moved, point) + jacobian[row][i]).abs() < 5e-3, "{row} by {i}");
            }
            for i in 0..3 {
                let mut moved: [f64; 3] = point.into();
                moved[i] += step;
                assert!((slope(parameters, moved.into()) - gradient[row][i]).abs() < 1e-4);
            }
        }
    }
}
