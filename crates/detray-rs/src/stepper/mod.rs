//! Moving a track through a magnetic field.

mod helix;
mod line;
mod rkn;

use algebra::{Real, Vector3};
pub use helix::HelixStepper;
pub use line::LineStepper;
pub use rkn::RknStepper;
use vecmem::ConstArena;

use crate::{FreeState, Jacobian, Stop};

/// A way to move a track through a magnetic field. `arena` is the one that holds the field.
pub trait Stepper<S: Real>: Copy {
    /// The field at `position`, in GeV/(e mm).
    fn field(&self, arena: ConstArena<'_>, position: Vector3<S>) -> Vector3<S>;

    /// How far ahead, in mm, the helix in the local B_z is good enough to tell which surface comes
    /// next. Infinite if tracks are such helices.
    fn sight(&self) -> S;

    /// Moves `state` by `path` mm, backward if that is negative.
    fn step(
        &self,
        arena: ConstArena<'_>,
        state: &mut FreeState<S>,
        path: S,
    ) -> Result<Jacobian<S>, Stop>;
}
