//! Adaptive fourth-order Runge-Kutta-Nyström integration, for any magnetic field.
//!
//! The equation of motion is d²r/ds² = (q/p) T × B(r), for the position r, the path length s and
//! the direction T = dr/ds. A step of length h evaluates the right-hand side four times: k₁ at the
//! start, k₂ and k₃ at the middle, and k₄ at the end. Then
//!
//! - r ← r + h T + (h²/6) (k₁ + k₂ + k₃), and
//! - T ← T + (h/6) (k₁ + 2 k₂ + 2 k₃ + k₄).
//!
//! The scheme and its error estimate are those of ACTS's `EigenStepper`. See E. Lund, L. Bugge, I.
//! Gavrilenko and A. Strandlie, JINST 4 (2009) P04001, and P04016 for the Jacobian.

use algebra::{Lanewise, Mask, Matrix, Real, Scalar, Vector3, Wide};
use covfie::Field;
use vecmem::ConstArena;

use super::Stepper;
use crate::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, SIZE};
use crate::{Curvilinear, FreeState, Jacobian, StopReason};

/// The maximum number of trial steps, accepted or rejected, in one call of `step`.
const MAX_TRIALS: u32 = 1000;
/// The longest step, in mm. A step samples the field at three points only, so a longer one could
/// miss a change of the field.
const MAX_STEP: f64 = 300.0;
/// The [`Stepper::look_ahead_distance`] in a non-uniform field, in mm. Over this distance a radial
/// field of 0.3 T moves a 1 GeV track 0.1 mm off its helix.
const LOOK_AHEAD: f64 = 50.0;

/// A stepper for any magnetic field. It integrates the equation of motion and the Jacobian by the
/// fourth-order Runge-Kutta-Nyström method, with an adaptive step size.
///
/// The Jacobian neglects the field's gradient perpendicular to the track. SIMD lanes look up the
/// field one by one, and each adapts its own step size.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RknStepper<S, F> {
    /// The largest error estimate with which a step is accepted, in mm.
    tolerance: S,
    look_ahead: S,
    field: F,
}

impl<S: Scalar, F> RknStepper<S, F> {
    /// Creates a stepper for `field`, whose values are in GeV/(e mm). `tolerance`, in mm, bounds
    /// the error estimate of each step. That estimate is of lower order in the step size than the
    /// true error, so it is conservative.
    pub fn new(field: F, tolerance: S) -> Self {
        Self { tolerance, look_ahead: S::of(LOOK_AHEAD), field }
    }

    /// Declares the field uniform and along z, which lets the navigator look any distance ahead.
    pub fn in_uniform_field(self) -> Self {
        Self { look_ahead: S::INFINITY, ..self }
    }
}

impl<T: Real, F> RknStepper<T, F> {
    /// Converts the stepper to one that moves a track in each SIMD lane of `S`.
    pub fn on_lanes<S: Scalar<Number = T>>(self) -> RknStepper<S, F> {
        RknStepper {
            tolerance: S::splat(self.tolerance),
            look_ahead: S::splat(self.look_ahead),
            field: self.field,
        }
    }
}

/// A position and a direction, or their derivatives with respect to one track parameter.
#[derive(Clone, Copy)]
struct PhaseSpacePoint<S: Scalar> {
    position: Vector3<S>,
    direction: Vector3<S>,
}

/// The four stages of one step of the equation r″ = r′ × b + source.
struct Stages<S: Scalar> {
    /// The direction r′ at which each stage is evaluated.
    directions: [Vector3<S>; 4],
    /// The values k₁ to k₄ of r″.
    accelerations: [Vector3<S>; 4],
}

impl<S: Scalar> Stages<S> {
    /// Evaluates the stages of a step of length `h` from the direction `start`. `b` is q/p times
    /// the field at the start, the middle and the end. The same equation holds for the track and
    /// for its derivatives with respect to the initial parameters. `source` is `None`, except for
    /// the derivative with respect to q/p, where it is T × B at each stage.
    #[inline(always)]
    fn new(start: Vector3<S>, h: S, b: &[Vector3<S>; 3], source: Option<&[Vector3<S>; 4]>) -> Self {
        let mut stages = Self { directions: [start; 4], accelerations: [Vector3::ZERO; 4] };
        for i in 0..4 {
            if i > 0 {
                let offset = if i == 3 { h } else { h * S::HALF };
                stages.directions[i] = stages.accelerations[i - 1].mul_add(offset, start);
            }
            let force = stages.directions[i].cross(b[i.div_ceil(2)]);
            stages.accelerations[i] =
                if let Some(source) = source { force + source[i] } else { force };
        }
        stages
    }

    /// Advances `point` by the step, in the lanes of `mask`.
    #[inline(always)]
    fn advance(&self, point: &mut PhaseSpacePoint<S>, h: S, mask: S::Mask) {
        let k = &self.accelerations;
        let (sixth, middle) = (h * S::of(1.0 / 6.0), k[1] + k[2]);
        let first_three = k[0] + middle;
        let position = first_three.mul_add(sixth, point.direction).mul_add(h, point.position);
        let direction = (first_three + middle + k[3]).mul_add(sixth, point.direction);
        point.position = Vector3::select(mask, position, point.position);
        point.direction = Vector3::select(mask, direction, point.direction);
    }

    /// Returns the error estimate h² |k₁ − k₂ − k₃ + k₄| in mm, in the 1-norm. It scales as h⁴.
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
        self.look_ahead
    }

    #[inline(always)]
    fn step(
        &self,
        arena: ConstArena<'_>,
        state: &mut FreeState<S>,
        path: S,
    ) -> Result<Jacobian<S>, StopReason> {
        let start = Curvilinear::new(state.direction);
        let mut track = PhaseSpacePoint { position: state.position, direction: state.direction };
        // The derivatives of the position and the direction with respect to the initial `ANGLE_U`,
        // `ANGLE_V` and q/p. Without a field gradient, those with respect to `LOC0` and `LOC1` are
        // constant, and need no integration.
        let mut derivatives = [
            PhaseSpacePoint { position: Vector3::ZERO, direction: start.u },
            PhaseSpacePoint { position: Vector3::ZERO, direction: start.v },
            PhaseSpacePoint { position: Vector3::ZERO, direction: Vector3::ZERO },
        ];
        let qop = state.qop;
        let mut start_field = self.field(arena, track.position);
        // On a circle of curvature κ the error estimate is about h⁴ κ³/3. The first trial step is
        // chosen to make that two thirds of the tolerance.
        let curvature = (start_field.norm() * qop.abs()).greater(S::of(1e-9));
        let mut step_size =
            (S::TWO * self.tolerance / (curvature.squared() * curvature)).sqrt().sqrt();
        let mut remaining = path;
        let mut unfinished = S::Mask::ALL;

        for _ in 0..MAX_TRIALS {
            let h =
                remaining.abs().lesser(step_size).lesser(S::of(MAX_STEP)).times_sign_of(remaining);
            let k1 = track.direction.cross(start_field) * qop;
            let chord = k1.mul_add(h * S::of(0.25), track.direction);
            let middle = self.field(arena, chord.mul_add(h * S::HALF, track.position));
            let k2 = k1.mul_add(h * S::HALF, track.direction).cross(middle) * qop;
            let chord = (k1 + k2 + k2).mul_add(h * S::of(1.0 / 6.0), track.direction);
            let end = self.field(arena, chord.mul_add(h, track.position));

            let b = [start_field * qop, middle * qop, end * qop];
            let stages = Stages::new(track.direction, h, &b, None);
            let error = stages.error(h);
            let accepted = unfinished & error.is_at_most(self.tolerance);
            if accepted.any() {
                let d = &stages.directions;
                let by_qop = [
                    d[0].cross(start_field),
                    d[1].cross(middle),
                    d[2].cross(middle),
                    d[3].cross(end),
                ];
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
                start_field = Vector3::select(accepted, end, start_field);
                unfinished &= !(accepted & h.equals(remaining));
                if !unfinished.any() {
                    break;
                }
                remaining = S::select(accepted, remaining - h, remaining);
            }
            // The error scales as h⁴. Aim for 0.9 of the step size that would just meet the
            // tolerance, and change the size by no more than a factor of 4.
            let scale = S::of(0.9) * (self.tolerance / error.greater(S::of(1e-20))).sqrt().sqrt();
            step_size = h.abs() * S::of(0.25).greater(scale).lesser(S::of(4.0));
        }
        if unfinished.all() {
            return Err(StopReason::StepLimit);
        }
        let not_finite = Vector3::from([S::of(f64::NAN); 3]);
        state.position = Vector3::select(unfinished, not_finite, track.position);
        state.direction = track.direction.normalized();
        Ok(curvilinear_jacobian(&start, &derivatives, state, start_field))
    }
}

/// Converts the `derivatives` at a fixed path length into the curvilinear Jacobian, which holds on
/// the plane perpendicular to the track at the step's end.
///
/// A variation δr of the end point changes the path length to that plane by δs = −T·δr, and so the
/// direction by a further δs dT/ds. The variations of the position and the direction are then
/// projected onto the axes u and v.
#[inline(always)]
fn curvilinear_jacobian<S: Scalar>(
    start: &Curvilinear<S>,
    derivatives: &[PhaseSpacePoint<S>; 3],
    state: &FreeState<S>,
    field: Vector3<S>,
) -> Jacobian<S> {
    let columns = [
        PhaseSpacePoint { position: start.u, direction: Vector3::ZERO },
        PhaseSpacePoint { position: start.v, direction: Vector3::ZERO },
        derivatives[0],
        derivatives[1],
        derivatives[2],
    ];
    let (end, dt_ds) = (Curvilinear::new(state.direction), state.curvature_vector(field));
    let mut rows = Matrix::ZERO;
    for k in 0..SIZE {
        let PhaseSpacePoint { position, direction } = columns[k];
        let direction = dt_ds.mul_add(-position.dot(state.direction), direction);
        rows[LOC0][k] = position.dot_xy(end.u);
        rows[LOC1][k] = position.dot(end.v);
        rows[ANGLE_U][k] = direction.dot_xy(end.u);
        rows[ANGLE_V][k] = direction.dot(end.v);
    }
    Jacobian { rows, keeps_theta: false }
}
