//! Track parameters at the closest approach to the beam line.

use algebra::{Matrix, Real, Symmetric5, Vector3};

use crate::parameters::{D0, PHI, SIZE, THETA, Z0};
use crate::{Curvilinear, FreeState};

/// A track at its closest approach to the z axis, where it is at `(−d0 sin φ, d0 cos φ, z0)`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Perigee<S: Real> {
    /// d0, z0, φ, θ and q/p.
    pub parameters: [S; SIZE],
    /// Their derivatives by the [`Curvilinear`] parameters.
    pub jacobian: Matrix<S, SIZE, SIZE>,
}

impl<S: Real> Perigee<S> {
    /// `state` must be at the closest approach already, with `field` the field there.
    #[inline(always)]
    pub fn new(state: &FreeState<S>, field: Vector3<S>) -> Self {
        let (frame, bending) = (Curvilinear::new(state.direction), state.curvature_vector(field));
        let (sin_theta, cos_theta) = (frame.sin_theta, state.direction.z);
        let d0 = state.position.dot_xy(frame.u);
        let (turn, dip) = (bending.dot_xy(frame.u), bending.dot(frame.v));
        let inverse_sin = S::ONE / sin_theta;

        // The path by which the closest approach moves, from keeping position · direction = 0 in x-y.
        let scale = -S::ONE / d0.mul_add(turn, sin_theta.squared());
        let (by_v, by_turn) = (cos_theta * sin_theta * scale, d0 * scale);
        let (zero, one) = (S::ZERO, S::ONE);
        let jacobian = Matrix([
            [one, zero, zero, zero, zero],
            [zero, cos_theta.mul_add(by_v, -sin_theta), cos_theta * by_turn, zero, zero],
            [zero, turn * by_v * inverse_sin, turn.mul_add(by_turn, one) * inverse_sin, zero, zero],
            [zero, dip * by_v, dip * by_turn, one, zero],
            [zero, zero, zero, zero, one],
        ]);
        let (phi, theta) = (state.direction.phi(), sin_theta.atan2(cos_theta));
        Self { parameters: [d0, state.position.z, phi, theta, state.qop], jacobian }
    }

    /// The covariance of the parameters, from that of the [`Curvilinear`] ones.
    #[inline(always)]
    pub fn covariance(&self, curvilinear: &Symmetric5<S>) -> Symmetric5<S> {
        let j = &self.jacobian;
        curvilinear.similarity_of_rows(&Matrix([j[D0], j[Z0], j[PHI], j[THETA]]))
    }
}
