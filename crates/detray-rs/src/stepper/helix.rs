//! The exact solution in a uniform field along z.

use algebra::{Matrix, Real, Scalar, Vector3};
use vecmem::ConstArena;

use super::Stepper;
use crate::helix::Arc;
use crate::parameters::{ANGLE_U, LOC0, LOC1, QOP, SIZE};
use crate::{FreeState, Helix, Jacobian, StopReason};

/// Goes any distance in one exact step, in a uniform field along z.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct HelixStepper<S> {
    bz: S,
}

impl<S> HelixStepper<S> {
    /// `bz` is in GeV/(e mm); see [`units::TESLA`](crate::units::TESLA).
    pub fn new(bz: S) -> Self {
        Self { bz }
    }
}

impl<T: Real> HelixStepper<T> {
    /// The same stepper in each lane of `S`.
    pub fn on_lanes<S: Scalar<Number = T>>(self) -> HelixStepper<S> {
        HelixStepper { bz: S::splat(self.bz) }
    }
}

impl<S: Scalar> Stepper<S> for HelixStepper<S> {
    #[inline(always)]
    fn field(&self, _: ConstArena<'_>, _: Vector3<S>) -> Vector3<S> {
        Vector3::new(S::ZERO, S::ZERO, self.bz)
    }

    #[inline(always)]
    fn look_ahead_distance(&self) -> S {
        S::INFINITY
    }

    #[inline(always)]
    fn step(
        &self,
        _: ConstArena<'_>,
        state: &mut FreeState<S>,
        path: S,
    ) -> Result<Jacobian<S>, StopReason> {
        let turn_rate = -state.qop * self.bz;
        let (sin_theta, cos_theta) = (state.direction.perp(), state.direction.z);
        let end =
            Helix { position: state.position, direction: state.direction, turn_rate }.at(path);
        (state.position, state.direction) = (end.position, end.direction);

        // How each parameter displaces the end point at a fixed path: across the track in the x-y
        // plane, along it in that plane, and in z.
        let arc = Arc::new(turn_rate, path);
        let by_qop = -self.bz * sin_theta;
        let across = [
            arc.cos,
            -cos_theta * arc.sin,
            arc.ahead,
            -cos_theta * arc.aside,
            by_qop * arc.aside_by_rate,
        ];
        let along = [
            arc.sin,
            cos_theta * arc.cos,
            arc.aside,
            cos_theta * arc.ahead,
            by_qop * arc.ahead_by_rate,
        ];
        let z = [S::ZERO, -sin_theta, S::ZERO, -path * sin_theta, S::ZERO];

        // A track displaced along itself reaches the end plane sooner, and so has turned less.
        let mut rows = Matrix::IDENTITY;
        rows[LOC0] = across;
        rows[ANGLE_U][QOP] = by_qop * path;
        for k in 0..SIZE {
            rows[LOC1][k] = cos_theta.mul_add(along[k], -(sin_theta * z[k]));
            let lead = sin_theta.mul_add(along[k], cos_theta * z[k]);
            rows[ANGLE_U][k] = (-turn_rate * sin_theta).mul_add(lead, rows[ANGLE_U][k]);
        }
        Ok(Jacobian { rows, keeps_theta: true })
    }
}
