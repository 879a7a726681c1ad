//! The stepper for straight tracks.

use algebra::{Matrix, Scalar, Vector3};
use vecmem::ConstArena;

use super::Stepper;
use crate::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1};
use crate::{FreeState, Jacobian, StopReason};

/// A stepper for a detector without magnetic field. One step can have any length.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct LineStepper;

impl<S: Scalar> Stepper<S> for LineStepper {
    #[inline(always)]
    fn field(&self, _: ConstArena<'_>, _: Vector3<S>) -> Vector3<S> {
        Vector3::ZERO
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
        state.position = state.direction.mul_add(path, state.position);
        let mut rows = Matrix::IDENTITY;
        (rows[LOC0][ANGLE_U], rows[LOC1][ANGLE_V]) = (path, path);
        Ok(Jacobian { rows, keeps_theta: true })
    }
}
