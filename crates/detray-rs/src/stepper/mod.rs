//! Steppers, which move a track through a magnetic field and return the transport Jacobian.

mod helix;
mod line;
mod mean_field;
mod plane;
mod rkn;

use algebra::{Scalar, Vector3};
pub use helix::HelixStepper;
pub use line::LineStepper;
pub(crate) use mean_field::step_in_mean_field;
pub use plane::propagate_to_plane;
pub use rkn::RknStepper;
use vecmem::ConstArena;

use crate::{FreeState, Jacobian, StopReason};

/// The last part of the path to a surface, up to this length in mm, is covered by a parabolic step
/// that does not transport the covariance.
pub(crate) const FINAL_STEP: f64 = 0.2;

/// A method of moving a track through a magnetic field. The argument `arena` of its functions is
/// the arena that holds the field map, if there is one.
///
/// With [`Lanes`](algebra::Lanes) as the scalar, it moves one track in each lane, each by its own
/// path length.
pub trait Stepper<S: Scalar>: Copy {
    /// Returns the magnetic field at `position`, in GeV/(e mm).
    fn field(&self, arena: ConstArena<'_>, position: Vector3<S>) -> Vector3<S>;

    /// Returns the distance in mm over which a navigator may approximate the track by a helix in
    /// the field at the track's position, to find the next surface. The distance is infinite if
    /// tracks are exact helices about z.
    fn look_ahead_distance(&self) -> S;

    /// Moves `state` by `path` mm, backward if that is negative, and returns the step's Jacobian.
    ///
    /// # Errors
    ///
    /// Fails only if the step fails in every lane. If it fails in some lanes, those get a position
    /// that is not finite.
    fn step(
        &self,
        arena: ConstArena<'_>,
        state: &mut FreeState<S>,
        path: S,
    ) -> Result<Jacobian<S>, StopReason>;
}
