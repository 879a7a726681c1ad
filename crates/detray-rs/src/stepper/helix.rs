//! The analytic stepper for a uniform field along z.

use algebra::{Matrix, Real, Scalar, Vector3};
use vecmem::ConstArena;

use super::Stepper;
use crate::helix::Arc;
use crate::parameters::{ANGLE_U, LOC0, LOC1, QOP, SIZE};
use crate::{FreeState, Helix, Jacobian, StopReason};

/// A stepper for a uniform field along z. It follows the exact helix, so one step can have any
/// length.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct HelixStepper<S> {
    bz: S,
}

impl<S> HelixStepper<S> {
    /// Creates a stepper for the field `bz`, in GeV/(e mm); see
    /// [`units::TESLA`](crate::units::TESLA).
    pub fn new(bz: S) -> Self {
        Self { bz }
    }
}

impl<T: Real> HelixStepper<T> {
    /// Converts the stepper to one that moves a track in each SIMD lane of `S`.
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
        Ok(self.advance(state, path))
    }
}

impl<S: Scalar> HelixStepper<S> {
    /// Does what [`Stepper::step`] does, which cannot fail for a helix.
    #[inline(always)]
    pub(super) fn advance(&self, state: &mut FreeState<S>, path: S) -> Jacobian<S> {
        let turn_rate = -state.qop * self.bz;
        let (sin_theta, cos_theta) = (state.direction.perp(), state.direction.z);
        let end =
            Helix { position: state.position, direction: state.direction, turn_rate }.at(path);
        (state.position, state.direction) = (end.position, end.direction);

        // The derivatives of the end point with respect to the five curvilinear parameters at the
        // start, at a fixed path length. Each array holds one component of the derivatives:
        // `perpendicular` and `parallel` are relative to the final direction in the x-y plane, and
        // `z` is along the field.
        let arc = Arc::new(turn_rate, path);
        let qop_factor = -self.bz * sin_theta;
        let perpendicular = [
            arc.cos,
            -cos_theta * arc.sin,
            arc.ahead,
            -cos_theta * arc.lateral,
            qop_factor * arc.lateral_by_rate,
        ];
        let parallel = [
            arc.sin,
            cos_theta * arc.cos,
            arc.lateral,
            cos_theta * arc.ahead,
            qop_factor * arc.ahead_by_rate,
        ];
        let z = [S::ZERO, -sin_theta, S::ZERO, -path * sin_theta, S::ZERO];

        // Project onto the curvilinear frame at the end. A track that is displaced along its own
        // direction reaches the end plane sooner, and so has turned less.
        let mut rows = Matrix::IDENTITY;
        rows[LOC0] = perpendicular;
        rows[ANGLE_U][QOP] = qop_factor * path;
        for k in 0..SIZE {
            rows[LOC1][k] = cos_theta.mul_add(parallel[k], -(sin_theta * z[k]));
            let path_excess = sin_theta.mul_add(parallel[k], cos_theta * z[k]);
            rows[ANGLE_U][k] = (-turn_rate * sin_theta).mul_add(path_excess, rows[ANGLE_U][k]);
        }
        Jacobian { rows, keeps_theta: true }
    }
}
