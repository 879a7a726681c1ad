//! Straight tracks.

use algebra::{Matrix, Scalar, Vector3};
use vecmem::ConstArena;

use super::Stepper;
use crate::{FreeState, Jacobian, Stop};

/// Goes any distance in one step, where there is no field.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct LineStepper;

impl<S: Scalar> Stepper<S> for LineStepper {
    #[inline(always)]
    fn field(&self, _: ConstArena<'_>, _: Vector3<S>) -> Vector3<S> {
        Vector3::ZERO
    }

    #[inline(always)]
    fn sight(&self) -> S {
        S::INFINITY
    }

    #[inline(always)]
    fn step(
        &self,
        _: ConstArena<'_>,
        state: &mut FreeState<S>,
        path: S,
    ) -> Result<Jacobian<S>, Stop> {
        state.position = state.direction.mul_add(path, state.position);
        let mut rows = Matrix::IDENTITY;
        (rows[0][2], rows[1][3]) = (path, path);
        Ok(Jacobian { rows, keeps_theta: true })
    }
}
