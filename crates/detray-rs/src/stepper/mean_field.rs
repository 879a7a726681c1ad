//! A single step in the mean of the field along it.

use algebra::{Mask, Scalar, Vector3};
use vecmem::ConstArena;

use super::{HelixStepper, Stepper};
use crate::parameters::{ANGLE_U, LOC0, QOP};
use crate::{FreeState, Jacobian, Trajectory};

const SQRT_3: f64 = 1.732_050_807_568_877_2;

/// Moves `state` by `path` mm in the field of `stepper`, and returns the Jacobian and the field at the end.
/// `bz` is the field along z at the start. Fields are in GeV/(e mm).
///
/// In a uniform field the step is exact. Otherwise the field is taken to change linearly along the step, from
/// its values at the two points of Gauss's quadrature. The track follows the helix in their mean, and a
/// change ΔB over the step moves its end by a further −(q/p) (`path`²/12) T × ΔB, for the direction T.
#[inline(always)]
pub(crate) fn step_in_mean_field<S: Scalar>(
    stepper: &impl Stepper<S>,
    arena: ConstArena<'_>,
    state: &mut FreeState<S>,
    bz: S,
    path: S,
) -> (Jacobian<S>, Vector3<S>) {
    let start = *state;
    if stepper.look_ahead_distance().equals(S::INFINITY).all() {
        let field = stepper.field(arena, start.position);
        return (HelixStepper::new(field.z).advance(state, path), field);
    }
    let bending = start.curvature_vector(Vector3::new(S::ZERO, S::ZERO, bz));
    let mut fields = [Vector3::ZERO; 2];
    let mut length = path * S::of(0.5 - 0.5 / SQRT_3);
    for _ in 0..2 {
        let chord = bending.mul_add(S::HALF * length, start.direction);
        fields = [fields[1], stepper.field(arena, chord.mul_add(length, start.position))];
        length = path - length;
    }
    let (mean, change) =
        ((fields[0] + fields[1]) * S::HALF, (fields[1] - fields[0]) * S::of(SQRT_3));
    let mut jacobian = HelixStepper::new(mean.z).advance(state, path);
    let Trajectory { position, direction, .. } = Trajectory::helix(&start, mean).at(path);
    let middle = (start.direction + direction) * S::HALF;
    state.position =
        middle.cross(change).mul_add(start.qop * path.squared() * S::of(-1.0 / 12.0), position);
    state.direction = direction;

    // The transverse field bends a forward track as much as B_z does, so it counts in the derivatives by q/p.
    let turn = path * middle.z * middle.dot_xy(mean) / middle.perp().greater(S::of(1e-6));
    jacobian.rows[ANGLE_U][QOP] += turn;
    jacobian.rows[LOC0][QOP] += S::HALF * path * turn;
    (jacobian, change.mul_add(S::HALF, mean))
}
