//! The pairs of a stepper and a navigator that the kernels are compiled for.

use algebra::{Real, Scalar, Vector3};
use detray::geometry::{Cylindrical, General, Metadata};
use detray::navigator::LayerExtrapolator;
use detray::stepper::{HelixStepper, Stepper};
use detray::{Extrapolator, FreeState, Jacobian, Propagator, StopReason};
use vecmem::ConstArena;

use crate::field::Rkn;

/// A stepper, paired with the kind of detector and navigator that it is compiled for.
pub trait PropagationKind<S: Scalar>: Stepper<S> + Sync {
    /// Whether the navigator is the portal navigator, which takes any geometry.
    const IS_GENERAL: bool = false;
    /// The kind of detector, which also decides the navigator.
    type Metadata: Metadata<Scalar = S> + core::fmt::Debug;
    /// The type that moves a track from module to module in track finding.
    type Extrapolator: Extrapolator<S, Self::Metadata>;
}

impl<S: Scalar> PropagationKind<S> for HelixStepper<S> {
    type Metadata = Cylindrical<S>;
    type Extrapolator = LayerExtrapolator<S>;
}

impl<S: Scalar> PropagationKind<S> for Rkn<S> {
    type Metadata = Cylindrical<S>;
    type Extrapolator = LayerExtrapolator<S>;
}

impl<S: Real> PropagationKind<S> for AnyStepper<S> {
    const IS_GENERAL: bool = true;
    type Metadata = General<S>;
    type Extrapolator = Propagator<General<S>>;
}

/// A stepper that is chosen at run time. It is used with the portal navigator, which costs far more
/// than making the choice at each step.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum AnyStepper<S: Real> {
    /// The exact helix, for a uniform field.
    Helix(HelixStepper<S>),
    /// The Runge-Kutta-Nyström stepper, for any field.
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
