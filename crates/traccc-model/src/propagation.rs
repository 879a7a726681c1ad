//! The pairs of a stepper and a navigator that the kernels are compiled for.

use algebra::{Real, Scalar, Vector3};
use detray::geometry::{Cylindrical, General, Metadata};
use detray::stepper::{HelixStepper, Stepper};
use detray::{FreeState, Jacobian, StopReason};
use vecmem::ConstArena;

use crate::field::Rkn;

/// A stepper, and the kind of detector that it is used in.
pub trait PropagationKind<S: Scalar>: Stepper<S> + Sync {
    /// That kind, with its navigator.
    type Metadata: Metadata<Scalar = S> + core::fmt::Debug;
}

impl<S: Scalar> PropagationKind<S> for HelixStepper<S> {
    type Metadata = Cylindrical<S>;
}

impl<S: Scalar> PropagationKind<S> for Rkn<S> {
    type Metadata = Cylindrical<S>;
}

impl<S: Real> PropagationKind<S> for AnyStepper<S> {
    type Metadata = General<S>;
}

/// Either stepper. Beside the portal navigator, choosing at run time costs little.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum AnyStepper<S: Real> {
    /// For a uniform field.
    Helix(HelixStepper<S>),
    /// For any.
    Rkn(Rkn<S>),
}

impl<S: Real> Stepper<S> for AnyStepper<S> {
    #[inline(always)]
    fn field(&self, arena: ConstArena<'_>, position: Vector3<S>) -> Vector3<S> {
        match self {
            Self::Helix(stepper) => stepper.field(arena, position),
            Self::Rkn(stepper) => stepper.field(arena, position),
        }
    }

    #[inline(always)]
    fn look_ahead_distance(&self) -> S {
        match self {
            Self::Helix(stepper) => stepper.look_ahead_distance(),
            Self::Rkn(stepper) => stepper.look_ahead_distance(),
        }
    }

    #[inline(always)]
    fn step(
        &self,
        arena: ConstArena<'_>,
        state: &mut FreeState<S>,
        path: S,
    ) -> Result<Jacobian<S>, StopReason> {
        match self {
            Self::Helix(stepper) => stepper.step(arena, state, path),
            Self::Rkn(stepper) => stepper.step(arena, state, path),
        }
    }
}
