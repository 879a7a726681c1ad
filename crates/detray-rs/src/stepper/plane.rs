//! Propagation of a track and its covariance to a known plane, without navigation.

use algebra::{Lanewise, Mask, Scalar, Symmetric5, Transform3};
use vecmem::ConstArena;

use super::{FINAL_STEP, Stepper};
use crate::FreeState;

/// The maximum number of steps to reach the plane.
const MAX_STEPS: u32 = 8;

/// Moves `state` onto `plane`, forward or backward, and transports its [`Curvilinear`]
/// `covariance`. Each lane has its own track and its own plane.
///
/// Returns the mask of the lanes that arrived; the others are unchanged. The path length is found
/// by Newton's method, starting from a straight line, so the track should not turn by much more
/// than 1 rad on the way.
///
/// [`Curvilinear`]: crate::Curvilinear
///
/// ```
/// use algebra::{Lanes, Mask, Scalar, Symmetric, Transform3, Vector3, Wide};
/// use detray::FreeState;
/// use detray::stepper::{HelixStepper, propagate_to_plane};
///
/// type Four = Lanes<f64, 4>;
/// let momenta = Vector3::new(Four::ONE, Four::ZERO, Lanes([1.0, 2.0, 3.0, 0.0]));
/// let mut tracks = FreeState::from_momentum(Vector3::ZERO, momenta, Four::ONE);
/// let mut errors = Symmetric::from_diagonal([Four::of(1e-4); detray::parameters::SIZE]);
/// let disc = Transform3::translation(Vector3::new(Four::ZERO, Four::ZERO, Four::of(500.0)));
/// let stepper = HelixStepper::new(Four::of(2.0 * detray::units::TESLA));
///
/// let image = vecmem::Image::new()?;
/// let arrived = propagate_to_plane(&stepper, image.arena(), &mut tracks, &mut errors, &disc);
/// assert!(arrived.lane(0) && !arrived.lane(3));
/// assert!((tracks.position.z.lane(0) - 500.0).abs() < 1e-9);
/// # Ok::<(), vecmem::Error>(())
/// ```
#[inline(always)]
#[must_use]
pub fn propagate_to_plane<S: Scalar>(
    stepper: &impl Stepper<S>,
    arena: ConstArena<'_>,
    state: &mut FreeState<S>,
    covariance: &mut Symmetric5<S>,
    plane: &Transform3<S>,
) -> S::Mask {
    let (mut track, mut transported) = (*state, *covariance);
    let mut path = straight_path(&track, plane);
    for _ in 0..MAX_STEPS {
        let far = S::of(FINAL_STEP).is_at_most(path.abs()) & path.abs().is_below(S::INFINITY);
        if !far.any() {
            break;
        }
        let mut moved = track;
        let Ok(jacobian) = stepper.step(arena, &mut moved, S::select(far, path, S::ZERO)) else {
            break;
        };
        // Even a step of zero length rounds the state. Lanes that have arrived are left alone, so
        // that no lane's result depends on how many steps the others need.
        track.set_if(far, moved);
        transported.set_if(far, jacobian.transport(&transported));
        path = straight_path(&track, plane);
    }
    let arrived = path.abs().is_below(S::of(FINAL_STEP));
    track.step_parabolic(path, stepper.field(arena, track.position));
    state.set_if(arrived, track);
    covariance.set_if(arrived, transported);
    arrived
}

/// Returns the path length to `plane` along the track's tangent.
#[inline(always)]
fn straight_path<S: Scalar>(state: &FreeState<S>, plane: &Transform3<S>) -> S {
    (plane.translation - state.position).dot(plane.w) / state.direction.dot(plane.w)
}
