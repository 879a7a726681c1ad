//! Track parameters at the closest approach to the beam line.

use algebra::{Matrix, Real, Symmetric5, Vector3};

use crate::parameters::{D0, PHI, SIZE, THETA, Z0};
use crate::{Curvilinear, FreeState};

/// The perigee parameters of a track. They describe it at its closest approach to the z axis, the
/// point `(−d0 sin φ, d0 cos φ, z0)`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Perigee<S: Real> {
    /// The impact parameters d0 and z0 (mm), the angles φ and θ (rad), and q/p (e/GeV), indexed by
    /// the constants of [`parameters`](crate::parameters).
    pub parameters: [S; SIZE],
    /// The derivatives of the perigee parameters with respect to the [`Curvilinear`] parameters.
    pub jacobian: Matrix<S, SIZE, SIZE>,
}

impl<S: Real> Perigee<S> {
    /// Converts a `state` that is already at its closest approach to the z axis. `field` is the
    /// magnetic field there, in GeV/(e mm).
    #[inline(always)]
    pub fn new(state: &FreeState<S>, field: Vector3<S>) -> Self {
        let (frame, curvature) = (Curvilinear::new(state.direction), state.curvature_vector(field));
        let (sin_theta, cos_theta) = (frame.sin_theta, state.direction.z);
        let d0 = state.position.dot_xy(frame.u);
        let (curvature_u, curvature_v) = (curvature.dot_xy(frame.u), curvature.dot(frame.v));
        let inverse_sin = S::ONE / sin_theta;

        // A change of the parameters moves the closest approach along the track. The derivatives of
        // that path length s follow from the condition x T_x + y T_y = 0, for the direction T.
        let scale = -S::ONE / d0.mul_add(curvature_u, sin_theta.squared());
        let (ds_dloc1, ds_dangle_u) = (cos_theta * sin_theta * scale, d0 * scale);
        let (zero, one) = (S::ZERO, S::ONE);
        let jacobian = Matrix([
            [one, zero, zero, zero, zero],
            [zero, cos_theta.mul_add(ds_dloc1, -sin_theta), cos_theta * ds_dangle_u, zero, zero],
            [
                zero,
                curvature_u * ds_dloc1 * inverse_sin,
                curvature_u.mul_add(ds_dangle_u, one) * inverse_sin,
                zero,
                zero,
            ],
            [zero, curvature_v * ds_dloc1, curvature_v * ds_dangle_u, one, zero],
            [zero, zero, zero, zero, one],
        ]);
        let (phi, theta) = (state.direction.phi(), sin_theta.atan2(cos_theta));
        Self { parameters: [d0, state.position.z, phi, theta, state.qop], jacobian }
    }

    /// Returns the covariance of the perigee parameters, given that of the [`Curvilinear`]
    /// parameters.
    #[inline(always)]
    pub fn covariance(&self, curvilinear: &Symmetric5<S>) -> Symmetric5<S> {
        let j = &self.jacobian;
        curvilinear.similarity_of_rows(&Matrix([j[D0], j[Z0], j[PHI], j[THETA]]))
    }
}
