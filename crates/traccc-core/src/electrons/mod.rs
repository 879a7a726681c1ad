//! Electrons: bremsstrahlung in track finding, and the Gaussian-sum filter. `docs/electrons.md` describes both.
//!
//! After t radiation lengths an electron keeps the fraction z of its energy, with the density
//! (−ln z)^(t/ln 2 − 1)/Γ(t/ln 2) (H. Bethe and W. Heitler, Proc. R. Soc. A 146 (1934) 83).

mod bethe_heitler;
mod fit;
#[cfg(feature = "std")]
pub(crate) mod host;
mod mixture;
#[cfg(test)]
mod tests;

use algebra::{Scalar, Symmetric5};
use detray::material::Slab;
use detray::parameters::QOP;
use detray::{Actor, CovarianceTransport, FreeState, Jacobian, Sense};
pub use fit::FitElectrons;
pub(crate) use mixture::exp_of_minus;

use crate::kalman::CovarianceActor;

/// The variance of z for each radiation length of a thin layer, 2 − log₂ 3.
pub(crate) const VARIANCE_PER_RADIATION_LENGTH: f64 = 0.415;

/// An actor that adds bremsstrahlung, as Gaussian noise in q/p, to the material effects of another.
pub(crate) struct Radiating<'a, S: Scalar> {
    pub actor: &'a mut CovarianceActor<S>,
    /// The relative variance of q/p for each radiation length, or `None` for a particle that does not radiate.
    pub variance: Option<S>,
}

impl<S: Scalar> Actor<S> for Radiating<'_, S> {
    #[inline(always)]
    fn stepped(&mut self, lanes: S::Mask, jacobian: &Jacobian<S>) {
        self.actor.stepped(lanes, jacobian);
    }

    #[inline(always)]
    fn material(
        &mut self,
        lanes: S::Mask,
        state: &mut FreeState<S>,
        sense: Sense,
        slab: &Slab<S>,
        correction: S,
    ) {
        self.actor.material(lanes, state, sense, slab, correction);
        if let Some(variance) = self.variance {
            let added = variance * slab.radiation_lengths() * correction * state.qop.squared();
            self.actor.covariance[(QOP, QOP)] += S::select(lanes, added, S::ZERO);
        }
    }
}

impl<S: Scalar> CovarianceTransport<S> for Radiating<'_, S> {
    #[inline(always)]
    fn covariance(&mut self) -> &mut Symmetric5<S> {
        &mut self.actor.covariance
    }
}
