//! The Bethe-Heitler distribution as a mixture of Gaussians, tabulated in the thickness.

use algebra::Real;
use vecmem::{ConstArena, View};

/// The number of Gaussians in the mixture.
pub(super) const TERMS: usize = 6;
/// The number of thicknesses in the table.
pub(super) const THICKNESSES: u32 = 41;
/// The distance between them, in radiation lengths. The first is 0, and a greater one than the last counts as that.
pub(super) const THICKNESS_STEP: f64 = 0.02;

/// One Gaussian of the distribution of the fraction 1 − z of its energy that an electron loses.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Loss<S: Real> {
    pub weight: S,
    pub mean: S,
    pub variance: S,
}

algebra::pod!(Loss<S: Real> { weight, mean, variance });

/// The [`TERMS`] Gaussians for each of the [`THICKNESSES`], by rising loss.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct BetheHeitler<S: Real>(pub View<Loss<S>>);

impl<S: Real> BetheHeitler<S> {
    /// Returns Gaussian number `term` for a `thickness` in radiation lengths, by linear interpolation.
    #[inline(always)]
    pub fn loss(&self, constants: ConstArena<'_>, thickness: S, term: usize) -> Loss<S> {
        let steps = thickness * S::of(1.0 / THICKNESS_STEP);
        let row = steps.bin(THICKNESSES - 1);
        let (share, index) =
            ((steps - S::of_integer(row)).lesser(S::ONE), row * TERMS as u32 + term as u32);
        let (thin, thick) =
            (self.0.get(constants, index), self.0.get(constants, index + TERMS as u32));
        Loss {
            weight: share.mul_add(thick.weight - thin.weight, thin.weight),
            mean: share.mul_add(thick.mean - thin.mean, thin.mean),
            variance: share.mul_add(thick.variance - thin.variance, thin.variance),
        }
    }
}
