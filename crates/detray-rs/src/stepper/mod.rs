//! Moving a track through a magnetic field.

mod helix;
mod line;
mod plane;
mod rkn;

use algebra::{Scalar, Vector3};
pub use helix::HelixStepper;
pub use line::LineStepper;
pub use plane::propagate_to_plane;
pub use rkn::RknStepper;
use vecmem::ConstArena;

use crate::{FreeState, Jacobian, StopReason};

/// The last stretch to a surface, up to this many mm, is covered with no change of the errors.
pub(crate) const LANDING: f64 = 0.2;

/// A way to move a track through a magnetic field. `arena` is the one that holds the field.
///
/// On [`Lanes`](algebra::Lanes) it moves a track in each lane, each by its own path.
pub trait Stepper<S: Scalar>: Copy {
    /// The field at `position`, in GeV/(e mm).
    fn field(&self, arena: ConstArena<'_>, position: Vector3<S>) -> Vector3<S>;

    /// How far ahead, in mm, the helix in the local B_z is good enough to tell which surface comes
    /// next. Infinite if tracks are such helices.
    fn look_ahead_distance(&self) -> S;

    /// Moves `state` by `path` mm, backward if that is negative.
    ///
    /// It fails only if every lane does. A lane that fails among others gets a position that is not
    /// finite.
    fn step(
        &self,
        arena: ConstArena<'_>,
        state: &mut FreeState<S>,
        path: S,
    ) -> Result<Jacobian<S>, StopReason>;
}
