//! The closest approach of a helix to a point, its derivatives, and the normal equations of a vertex fit.
//!
//! With t(φ) = (cos φ, sin φ) and n(φ) = (−sin φ, cos φ), a track starts at d0 n(φ). After a transverse path s,
//! in mm, it has turned left by the angle α = κ s. The curvature is κ = −B q/(p sin θ) in 1/mm, with the field
//! B in GeV/(e mm). "Left" is along n, and "above" is along z.

use algebra::{Matrix, Real, Symmetric, Symmetric2, Vector3};
use detray::parameters::SIZE;

use super::Symmetric3;

/// The helix of a track's perigee parameters in a uniform field along z. `d0` and `z0` are in mm.
#[derive(Clone, Copy)]
pub(super) struct Helix<S: Real> {
    pub d0: S,
    pub z0: S,
    /// The transverse unit direction t(φ) at the perigee.
    pub tangent: [S; 2],
    pub cot_theta: S,
    pub inverse_sin_theta: S,
    /// The signed curvature κ, in 1/mm. It is positive for a track that turns left.
    pub curvature: S,
    /// The field along z, in GeV/(e mm).
    bz: S,
}

/// A helix at its closest approach to a point in the transverse plane.
#[derive(Clone, Copy)]
pub(super) struct Approach<S: Real> {
    /// The distances of the point to the left of the helix and above it, in mm.
    pub residual: [S; 2],
    /// The transverse unit direction t(φ + α) at the closest approach.
    pub tangent: [S; 2],
    /// Whether the closest approach is within a quarter turn of the perigee. If not, the other fields mean
    /// nothing.
    pub is_reached: bool,
    /// The transverse path s from the perigee, in mm.
    path: S,
    /// The cosine and the sine of the turning angle α.
    turn: [S; 2],
}

impl<S: Real> Helix<S> {
    #[inline(always)]
    pub fn new([d0, z0, phi, theta, qop]: [S; SIZE], bz: S) -> Self {
        let ((sin_phi, cos_phi), (sin, cos)) = (phi.sin_cos(), theta.sin_cos());
        let inverse_sin_theta = S::ONE / sin;
        let (cot_theta, curvature) = (cos * inverse_sin_theta, -bz * qop * inverse_sin_theta);
        Self { d0, z0, tangent: [cos_phi, sin_phi], cot_theta, inverse_sin_theta, curvature, bz }
    }

    /// Returns the closest approach to `point`, or `None` if it is more than a quarter turn from the perigee.
    #[inline(always)]
    pub fn approach(&self, point: Vector3<S>) -> Option<Approach<S>> {
        let at = self.nearest(point);
        at.is_reached.then_some(at)
    }

    /// Returns the closest approach to `point`, whether or not it [is reached](Approach::is_reached).
    #[inline(always)]
    pub fn nearest(&self, point: Vector3<S>) -> Approach<S> {
        let ([tx, ty], curvature) = (self.tangent, self.curvature);
        let along = point.x.mul_add(tx, point.y * ty);
        let left = point.y.mul_add(tx, -point.x * ty) - self.d0;
        // The vector from the circle's centre to the point, in units of the radius. The radius itself never
        // appears, so straight tracks lose no digits.
        let (forward, outward) = (curvature * along, (-curvature).mul_add(left, S::ONE));
        let radii = forward.mul_add(forward, outward * outward).sqrt();
        let transverse =
            (-curvature).mul_add(along.mul_add(along, left * left), left + left) / (S::ONE + radii);
        let path = along / outward * (forward / outward).atan_ratio();
        let turn @ [cos, sin] = [outward / radii, forward / radii];
        Approach {
            is_reached: S::ZERO < outward,
            residual: [transverse, point.z - path.mul_add(self.cot_theta, self.z0)],
            tangent: [tx.mul_add(cos, -ty * sin), ty.mul_add(cos, tx * sin)],
            path,
            turn,
        }
    }

    /// Returns the Jacobian of the track's position at `at`, to the left and in z, with respect to (d0, z0, φ,
    /// θ, q/p).
    #[inline(always)]
    pub fn jacobian(&self, at: &Approach<S>) -> Matrix<S, 2, SIZE> {
        let (path, [cos, sin], cot_theta, zero) = (at.path, at.turn, self.cot_theta, S::ZERO);
        let (angle, square) = (self.curvature * path, path * path);
        let (bend, lag) = angle.sin_cos_remainders();
        // The track's position, along its direction at the closest approach and to the left of that.
        let ahead = self.d0.mul_add(sin, path * (-angle * angle).mul_add(lag, S::ONE));
        let left = self.d0.mul_add(cos, -path * angle * bend);
        let by_curvature = [square * bend, -cot_theta * square * angle * lag];
        let (by_theta, by_qop) = (-self.curvature * cot_theta, -self.bz * self.inverse_sin_theta);
        let rise = (-path).mul_add(self.inverse_sin_theta.squared(), by_curvature[1] * by_theta);
        Matrix([
            [cos, zero, ahead, by_curvature[0] * by_theta, by_curvature[0] * by_qop],
            [-cot_theta * sin, S::ONE, cot_theta * left, rise, by_curvature[1] * by_qop],
        ])
    }
}

/// Returns the derivatives of a track's [`residual`](Approach::residual) with respect to the point's x, y and
/// z.
#[inline(always)]
pub(super) fn gradient<S: Real>([tx, ty]: [S; 2], cot_theta: S) -> Matrix<S, 2, 3> {
    Matrix([[-ty, tx, S::ZERO], [-cot_theta * tx, -cot_theta * ty, S::ONE]])
}

/// The normal equations A δ = b of a vertex's least-squares fit, for the step δ in mm. Each track adds a
/// residual r, its gradient G and its weight matrix W.
#[derive(Clone, Copy)]
pub(super) struct NormalEquations<S: Real> {
    /// The information matrix A = Σ Gᵀ W G, in 1/mm².
    pub information: Symmetric3<S>,
    /// The right-hand side b = −Σ Gᵀ W r, in 1/mm.
    pub weighted_residual: Vector3<S>,
}

impl<S: Real> NormalEquations<S> {
    pub const EMPTY: Self = Self { information: Symmetric::ZERO, weighted_residual: Vector3::ZERO };

    /// Adds a track's `residual`, with its `gradient` and `weight`, the inverse of its covariance.
    #[inline(always)]
    pub fn add(&mut self, residual: [S; 2], gradient: &Matrix<S, 2, 3>, weight: &Symmetric2<S>) {
        let transposed = gradient.transposed();
        self.information = self.information + weight.similarity(&transposed);
        self.weighted_residual = self.weighted_residual
            - Vector3::from(transposed * (weight.corner::<2, 2>() * residual));
    }

    /// Returns the step to the best point and that point's covariance, or `None` if the equations are singular.
    #[inline(always)]
    pub fn solve(&self) -> Option<(Vector3<S>, Symmetric3<S>)> {
        let covariance = self.information.inverse();
        let step =
            Vector3::from(covariance.corner::<3, 3>() * <[S; 3]>::from(self.weighted_residual));
        let [x, y, z] = covariance.diagonal();
        let is_regular =
            S::ZERO < x.lesser(y).lesser(z) && (step.dot(step) + x + y + z).is_finite();
        is_regular.then_some((step, covariance))
    }
}

#[test]
fn the_derivatives_are_those_of_finite_differences() {
    let (bz, step) = (6e-4, 1e-6);
    for (parameters, path) in
        [([3.0, -20.0, 0.7, 0.6, 1.1], 250.0), ([-40.0, 5.0, -2.9, 2.2, -0.01], -30.0f64)]
    {
        let helix = Helix::new(parameters, bz);
        let (phi, radius) = (parameters[detray::parameters::PHI], 1.0 / helix.curvature);
        let (end, centre) = (phi + path / radius, helix.d0 + radius);
        let (x, y) =
            (radius * end.sin() - centre * phi.sin(), centre * phi.cos() - radius * end.cos());
        let point = Vector3::new(x, y, helix.z0 + path * helix.cot_theta);
        let at = helix.approach(point).unwrap();
        assert!(at.residual[0].hypot(at.residual[1]) < 1e-8);
        let (jacobian, gradient) = (helix.jacobian(&at), gradient(at.tangent, helix.cot_theta));
        for row in 0..2 {
            let slope = |parameters, point| {
                (Helix::new(parameters, bz).approach(point).unwrap().residual[row]
                    - at.residual[row])
                    / step
            };
            for i in 0..SIZE {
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
