//! The assumptions that a track is fitted with, and how a high χ² changes them.
//!
//! A high χ² has one of three causes: a wrong hit, a kink from elastic scattering on a nucleus, or a
//! heavy particle, which is slower and scatters more. Each explanation raises 2 ln(likelihood) by some
//! amount. The one that exceeds its threshold by most is adopted, and the track is fitted again.
//!
//! A dropped hit or a new kink resets the scattering, which the next fit then estimates anew. A refit
//! that is given the final hits and kinks thus takes the same steps from there.

use algebra::{Real, Scalar, Symmetric, Symmetric2};
use detray::parameters::{ANGLE_U, ANGLE_V};

use super::smoother::Adjoint;

/// The assumptions that one track is fitted with.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct TrackModel<S: Scalar> {
    /// The factor on the variance of multiple scattering.
    pub scattering_scale: S,
    /// One bit for each of the first 32 hits, from the inside out. It is set if the track may turn
    /// sharply at that hit. A kink between two hits sets the bits of both.
    pub kinks: S::Integer,
    /// The number of hits that have been dropped as outliers.
    pub dropped: S::Integer,
}

algebra::pod!(TrackModel<S: Scalar> { scattering_scale, kinks, dropped });
algebra::wide!(TrackModel<S: Scalar> { scattering_scale, kinks, dropped });

impl<S: Real> TrackModel<S> {
    /// Returns the model without the hit at `place`. A kink there moves to the hit's neighbours.
    #[inline(always)]
    pub fn without_hit(mut self, place: u32) -> Self {
        if place < u32::BITS {
            let below = (1 << place) - 1;
            let moved = (self.kinks >> place & 1) * (3u64 << place >> 1) as u32;
            self.kinks = self.kinks & below | self.kinks >> 1 & !below | moved;
        }
        Self { dropped: self.dropped + 1, scattering_scale: S::ONE, ..self }
    }

    /// Returns the model of a track of this many `hits` that keeps only the `kept` innermost ones.
    #[inline(always)]
    pub fn shortened(self, hits: u32, kept: u32) -> Self {
        let kinks = self.kinks & !u32::MAX.checked_shl(kept).unwrap_or(0);
        Self { scattering_scale: S::ONE, kinks, dropped: self.dropped + hits - kept }
    }

    /// Returns the model with these further `kinks`.
    #[inline(always)]
    pub fn with_kink(self, kinks: u32) -> Self {
        Self { kinks: self.kinks | kinks, scattering_scale: S::ONE, ..self }
    }
}

/// Returns the gain in 2 ln(likelihood) from a kink at the hit that has this `adjoint`.
///
/// With the angular parts λ and Λ of the adjoint, and the kink's `variance` q in rad² on each axis,
/// it is q λᵀ (1 + q Λ)⁻¹ λ − ln det(1 + q Λ).
#[inline(always)]
pub(super) fn gain_of_kink<S: Real>(adjoint: &Adjoint<S>, variance: S) -> S {
    let (vector, covariance) = (&adjoint.vector, &adjoint.covariance);
    let matrix: Symmetric2<S> = Symmetric([
        covariance[(ANGLE_U, ANGLE_U)].mul_add(variance, S::ONE),
        covariance[(ANGLE_V, ANGLE_U)] * variance,
        covariance[(ANGLE_V, ANGLE_V)].mul_add(variance, S::ONE),
    ]);
    let gain = variance * matrix.inverse().quadratic_form([vector[ANGLE_U], vector[ANGLE_V]])
        - matrix.determinant().greater(S::ONE).ln();
    if gain.is_finite() { gain } else { S::ZERO }
}

/// Returns the factor s on all errors that best explains `chi2`, from 1 to `max_scale`, and the gain
/// in 2 ln(likelihood) from it, which is χ² (1 − 1/s) − ndf ln s.
#[inline(always)]
pub(super) fn gain_of_scale<S: Real>(chi2: S, ndf: u32, max_scale: S) -> (S, S) {
    let ndf = S::of_integer(ndf.max(1));
    let scale = (chi2 / ndf).lesser(max_scale).greater(S::ONE);
    (scale, chi2 - chi2 / scale - ndf * scale.ln())
}
