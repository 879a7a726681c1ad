//! Adaptive fourth-order Runge-Kutta-Nyström integration, for any field.

use algebra::{Lanewise, Mask, Matrix, Real, Scalar, Vector3, Wide};
use covfie::Field;
use vecmem::ConstArena;

use super::Stepper;
use crate::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, SIZE};
use crate::{Curvilinear, FreeState, Jacobian, StopReason};

/// Steps tried, good or bad, before a path is given up.
const MAX_TRIALS: u32 = 1000;
/// The longest step, in mm. A step samples the field at three points only.
const MAX_STEP: f64 = 300.0;
/// See [`Stepper::look_ahead_distance`]. A 1 GeV track leaves the helix by 0.1 mm here, in a radial field of 0.3 T.
const SIGHT: f64 = 50.0;

/// Integrates the equation of motion, and with it the Jacobian, in steps that adapt to a tolerance.
///
/// The Jacobian leaves out the field's gradient across the track. Lanes look the field up one by
/// one, and each adapts its own steps.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RknStepper<S, F> {
    tolerance: S,
    sight: S,
    field: F,
}

impl<S: Scalar, F> RknStepper<S, F> {
    /// `field` is in GeV/(e mm). `tolerance`, in mm, bounds each step's estimate of its error, which
    /// is of a lower order than the error itself.
    pub fn new(field: F, tolerance: S) -> Self {
        Self { tolerance, sight: S::of(SIGHT), field }
    }

    /// Declares the field uniform and along z, which lets the navigator look any distance ahead.
    pub fn in_uniform_field(self) -> Self {
        Self { sight: S::INFINITY, ..self }
    }
}

impl<T: Real, F> RknStepper<T, F> {
    /// The same stepper in each lane of `S`.
    pub fn on_lanes<S: Scalar<Number = T>>(self) -> RknStepper<S, F> {
        RknStepper {
            tolerance: S::splat(self.tolerance),
            sight: S::splat(self.sight),
            field: self.field,
        }
    }
}

/// A position and a direction, or their derivatives by one parameter.
#[derive(Clone, Copy)]
struct Phase<S: Scalar> {
    position: Vector3<S>,
    direction: Vector3<S>,
}

/// One step of `x'' = x' × b + source`: the four stages' accelerations, and the directions that
/// they were taken at. `b` is q/p times the field at the start, the middle and the end.
struct Stages<S: Scalar> {
    directions: [Vector3<S>; 4],
    accelerations: [Vector3<S>; 4],
}

impl<S: Scalar> Stages<S> {
    #[inline(always)]
    fn new(start: Vector3<S>, h: S, b: &[Vector3<S>; 3], source: Option<&[Vector3<S>; 4]>) -> Self {
        let mut stages = Self { directions: [start; 4], accelerations: [Vector3::ZERO; 4] };
        for i in 0..4 {
            if i > 0 {
                let lead = if i == 3 { h } else { h * S::HALF };
                stages.directions[i] = stages.accelerations[i - 1].mul_add(lead, start);
            }
            let force = stages.directions[i].cross(b[i.div_ceil(2)]);
            stages.accelerations[i] =
                if let Some(source) = source { force + source[i] } else { force };
        }
        stages
    }

    /// Moves the lanes of `phase` where `mask` holds.
    #[inline(always)]
    fn advance(&self, phase: &mut Phase<S>, h: S, mask: S::Mask) {
        let k = &self.accelerations;
        let (sixth, middle) = (h * S::of(1.0 / 6.0), k[1] + k[2]);
        let first_three = k[0] + middle;
        let position = first_three.mul_add(sixth, phase.direction).mul_add(h, phase.position);
        let direction = (first_three + middle + k[3]).mul_add(sixth, phase.direction);
        phase.position = Vector3::select(mask, position, phase.position);
        phase.direction = Vector3::select(mask, direction, phase.direction);
    }

    /// h² |k₁ − k₂ − k₃ + k₄|, which falls as h⁴.
    #[inline(always)]
    fn error(&self, h: S) -> S {
        let k = &self.accelerations;
        let d = (k[0] - k[1]) + (k[3] - k[2]);
        h.squared() * (d.x.abs() + d.y.abs() + d.z.abs())
    }
}

impl<S: Scalar, F: Field<[S::Lane; 3], Value = [S::Lane; 3]>> Stepper<S> for RknStepper<S, F> {
    #[inline(always)]
    fn field(&self, arena: ConstArena<'_>, at: Vector3<S>) -> Vector3<S> {
        let mut field = Vector3::ZERO;
        for i in 0..S::LANES {
            field.set_lane(i, self.field.at(arena, at.lane(i).into()).into());
        }
        field
    }

    #[inline(always)]
    fn look_ahead_distance(&self) -> S {
        self.sight
    }

    #[inline(always)]
    fn step(
        &self,
        arena: ConstArena<'_>,
        state: &mut FreeState<S>,
        path: S,
    ) -> Result<Jacobian<S>, StopReason> {
        let start = Curvilinear::new(state.direction);
        let mut track = Phase { position: state.position, direction: state.direction };
        // By the two deflections and by q/p. A displacement just carries over.
        let mut derivatives = [
            Phase { position: Vector3::ZERO, direction: start.u },
            Phase { position: Vector3::ZERO, direction: start.v },
            Phase { position: Vector3::ZERO, direction: Vector3::ZERO },
        ];
        let qop = state.qop;
        let mut here = self.field(arena, track.position);
        // On a circle of curvature κ the error estimate is about h⁴ κ³/3.
        let curvature = (here.norm() * qop.abs()).greater(S::of(1e-9));
        let mut size = (S::TWO * self.tolerance / (curvature.squared() * curvature)).sqrt().sqrt();
        let mut left = path;
        let mut on_the_way = S::Mask::ALL;

        for _ in 0..MAX_TRIALS {
            let h = left.abs().lesser(size).lesser(S::of(MAX_STEP)).times_sign_of(left);
            let bending = track.direction.cross(here) * qop;
            let chord = bending.mul_add(h * S::of(0.25), track.direction);
            let middle = self.field(arena, chord.mul_add(h * S::HALF, track.position));
            let turned = bending.mul_add(h * S::HALF, track.direction).cross(middle) * qop;
            let chord = (bending + turned + turned).mul_add(h * S::of(1.0 / 6.0), track.direction);
            let end = self.field(arena, chord.mul_add(h, track.position));

            let b = [here * qop, middle * qop, end * qop];
            let stages = Stages::new(track.direction, h, &b, None);
            let error = stages.error(h);
            let accepted = on_the_way & error.is_at_most(self.tolerance);
            if accepted.any() {
                let d = &stages.directions;
                let by_qop =
                    [d[0].cross(here), d[1].cross(middle), d[2].cross(middle), d[3].cross(end)];
                Stages::new(derivatives[0].direction, h, &b, None).advance(
                    &mut derivatives[0],
                    h,
                    accepted,
                );
                Stages::new(derivatives[1].direction, h, &b, None).advance(
                    &mut derivatives[1],
                    h,
                    accepted,
                );
                Stages::new(derivatives[2].direction, h, &b, Some(&by_qop)).advance(
                    &mut derivatives[2],
                    h,
                    accepted,
                );
                stages.advance(&mut track, h, accepted);
                here = Vector3::select(accepted, end, here);
                on_the_way &= !(accepted & h.equals(left));
                if !on_the_way.any() {
                    break;
                }
                left = S::select(accepted, left - h, left);
            }
            let scale = S::of(0.9) * (self.tolerance / error.greater(S::of(1e-20))).sqrt().sqrt();
            size = h.abs() * S::of(0.25).greater(scale).lesser(S::of(4.0));
        }
        if on_the_way.all() {
            return Err(StopReason::StepLimit);
        }
        let nowhere = Vector3::from([S::of(f64::NAN); 3]);
        state.position = Vector3::select(on_the_way, nowhere, track.position);
        state.direction = track.direction.normalized();
        Ok(project(&start, &derivatives, state, here))
    }
}

/// From derivatives at a fixed path to derivatives on the plane across the track at its end.
#[inline(always)]
fn project<S: Scalar>(
    start: &Curvilinear<S>,
    derivatives: &[Phase<S>; 3],
    state: &FreeState<S>,
    field: Vector3<S>,
) -> Jacobian<S> {
    let columns = [
        Phase { position: start.u, direction: Vector3::ZERO },
        Phase { position: start.v, direction: Vector3::ZERO },
        derivatives[0],
        derivatives[1],
        derivatives[2],
    ];
    let (end, bending) = (Curvilinear::new(state.direction), state.curvature_vector(field));
    let mut rows = Matrix::ZERO;
    for k in 0..SIZE {
        let Phase { position, direction } = columns[k];
        let direction = bending.mul_add(-position.dot(state.direction), direction);
        rows[LOC0][k] = position.dot_xy(end.u);
        rows[LOC1][k] = position.dot(end.v);
        rows[ANGLE_U][k] = direction.dot_xy(end.u);
        rows[ANGLE_V][k] = direction.dot(end.v);
    }
    Jacobian { rows, keeps_theta: false }
}
