//! The surfaces that tracks are extrapolated to, and the last steps onto them.

use algebra::{Real, Symmetric5, Transform3, Vector3};
use detray::geometry::Frame;
use detray::parameters::SIZE;
use detray::stepper::Stepper;
use detray::{Crossing, FreeState, Perigee, Sense};
use vecmem::ConstArena;

use crate::fitting::{are_valid, bound_jacobian};
use crate::kalman::Prediction;

/// The longest step beyond the detector's surfaces, in mm.
const MAX_STEP: f64 = 200.0;
/// The greatest angle by which a track turns in such a step, in rad.
const MAX_TURN: f64 = 0.2;
/// The most such steps.
const MAX_STEPS: u32 = 2000;
/// The longest last step with which a track has arrived, in mm. It allows for rounding far from the origin.
const LAST_STEP: f64 = 0.1;

/// A plane, a cylinder about the z axis, or a line parallel to that axis.
#[derive(Clone, Copy)]
pub(crate) struct Target<S: Real> {
    pub frame: Frame,
    /// The origin and the axes of a plane, or the origin of a line.
    pub placement: Transform3<S>,
    /// The radius of a cylinder, in mm.
    pub radius: S,
    /// 1 or −1, whichever makes [`side`](Self::side) negative before the surface.
    pub sign: S,
}

impl<S: Real> Target<S> {
    /// Returns the line through `point`, at which a track arrives when it is closest in x-y.
    #[inline(always)]
    pub fn line(point: Vector3<S>) -> Self {
        Self {
            frame: Frame::Line,
            placement: Transform3::translation(point),
            radius: S::ZERO,
            sign: S::ONE,
        }
    }

    /// Returns a function of a track's `position` and `direction` that is 0 on the surface.
    #[inline(always)]
    pub fn side(&self, position: Vector3<S>, direction: Vector3<S>) -> S {
        let offset = position - self.placement.translation;
        self.sign
            * match self.frame {
                Frame::Cylinder => {
                    S::HALF * (-self.radius).mul_add(self.radius, offset.dot_xy(offset))
                }
                Frame::Line => offset.dot_xy(direction),
                _ => offset.dot(self.placement.w),
            }
    }

    /// Returns the derivative of [`side`](Self::side) along a track that bends by `bending` per mm.
    #[inline(always)]
    pub fn slope(
        &self,
        &FreeState { position, direction, .. }: &FreeState<S>,
        bending: Vector3<S>,
    ) -> S {
        let offset = position - self.placement.translation;
        self.sign
            * match self.frame {
                Frame::Cylinder => offset.dot_xy(direction),
                Frame::Line => direction.dot_xy(direction) + offset.dot_xy(bending),
                _ => direction.dot(self.placement.w),
            }
    }

    /// Returns whether a track that bends in x-y can cross the surface and come back.
    #[inline(always)]
    pub fn can_be_grazed(&self) -> bool {
        self.frame == Frame::Cylinder
            || (self.frame == Frame::Plane && self.placement.w.perp() > S::ZERO)
    }

    /// Moves `state` and its `covariance` onto the surface through no material, by Newton's method where that can
    /// be trusted. Returns `None` if it takes more than `max_path` mm, or the track turns away when it goes backward.
    #[inline(always)]
    pub fn approach(
        &self,
        constants: ConstArena<'_>,
        stepper: &impl Stepper<S>,
        (mut state, mut covariance): (FreeState<S>, Symmetric5<S>),
        sense: Sense,
        mut max_path: S,
    ) -> Option<(FreeState<S>, Symmetric5<S>)> {
        let last_step = match self.frame {
            Frame::Cylinder => S::of(LAST_STEP).lesser(self.radius * S::of(0.01)),
            _ => S::of(LAST_STEP),
        };
        for _ in 0..MAX_STEPS {
            let field = stepper.field(constants, state.position);
            let (side, bending) =
                (self.side(state.position, state.direction), state.curvature_vector(field));
            let (slope, limit) = (
                self.slope(&state, bending),
                S::of(MAX_STEP).lesser(S::of(MAX_TURN) / bending.norm()),
            );
            let path = if slope > S::ZERO { limit.lesser(side.abs() / slope) } else { limit }
                .times_sign_of(-side);
            max_path -= path.abs();
            if !side.is_finite()
                || max_path < S::ZERO
                || (slope <= S::ZERO && sense == Sense::Backward)
            {
                break;
            } else if slope > S::ZERO && side.abs() < slope * last_step {
                state.step_parabolic(path, field);
                return Some((state, covariance));
            }
            covariance = stepper.step(constants, &mut state, path).ok()?.transport(&covariance);
        }
        None
    }

    /// Returns the parameters on the surface of a `state` that is there in `field`, and their covariance from the
    /// curvilinear one. Returns `None` unless all are valid.
    #[inline(always)]
    pub fn parameters(
        &self,
        (state, covariance): &(FreeState<S>, Symmetric5<S>),
        field: Vector3<S>,
    ) -> Option<([S; SIZE], Symmetric5<S>)> {
        let (parameters, jacobian) = if self.frame == Frame::Line {
            let perigee = Perigee::new(
                &FreeState { position: state.position - self.placement.translation, ..*state },
                field,
            );
            (perigee.parameters, perigee.jacobian)
        } else {
            let ([u, v], plane) = self.frame.local_and_tangent_plane(
                &self.placement,
                self.radius,
                state.position,
                state.direction,
            );
            let projection =
                Prediction::new(state, covariance, &Crossing::new(0u32, plane, state)).projection;
            (
                [u, v, state.direction.phi(), state.direction.theta(), state.qop],
                bound_jacobian(state, field, plane.w, &projection),
            )
        };
        let covariance: Symmetric5<S> = covariance.similarity(&jacobian);
        are_valid(&parameters, &covariance).then_some((parameters, covariance))
    }
}
