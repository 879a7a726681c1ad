//! The log odds of a track: the natural logarithm of how much likelier it is that its hits are from
//! one particle than that they are unrelated. This is the track score of multiple hypothesis tracking
//! (R. W. Sittler, IEEE Trans. Mil. Electron. 8, 1964).
//!
//! The log odds are a sum of a term for each hit, a cost for each hole, and the prior density of the
//! track's parameters. Every term is a pure number, so one cut suits any detector and any occupancy.

use algebra::{Real, Scalar, Symmetric2, Symmetric5, Vector3};
use detray::FreeState;
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, QOP};

use crate::candidates::TrackEstimate;

/// The share of tracks whose d0 is taken to be uniform over the acceptance. The others come from the
/// beam line.
const DISPLACED_SHARE: f64 = 0.1;
/// The width that is added to the error of d0 of a track from the beam line, in mm. It allows for a
/// beam that is wider than declared, or a little elsewhere.
const BEAM_TOLERANCE: f64 = 0.05;

/// Returns what a hit adds to the log odds, −χ²/2 − ln μ.
///
/// μ = 2π √(det S) ρ is the number of unrelated measurements that are expected within the errors S of
/// the `residual`. Their density ρ is that of the `count` measurements on a module whose sides have
/// the lengths 1/`inverse_sizes`. The errors count only up to the module's size, which also handles
/// the unmeasured coordinate of a strip.
#[inline(always)]
pub(super) fn of_hit<S: Scalar>(
    chi2: S,
    residual: &Symmetric2<S>,
    count: S,
    inverse_sizes: [S; 2],
) -> S {
    let [first, both, second] = residual.0;
    let variances = [first, second - both * (both / first)];
    let mut squared = (count - S::HALF).squared();
    for axis in 0..2 {
        squared *= S::ONE.lesser(S::TWO * S::PI * variances[axis] * inverse_sizes[axis].squared());
    }
    -S::HALF * (chi2 + squared.greater(S::of(1e-30)).ln())
}

/// The distribution of the tracks that a pass looks for: uniform in q/pT, z0 and d0, with a peak in
/// d0 at the beam line.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct TrackPrior<S: Real> {
    /// The position of the beam spot, in mm.
    pub beam_spot: Vector3<S>,
    /// The least pT, in GeV.
    pub min_pt: S,
    /// The greatest |d0|, in mm.
    pub max_d0: S,
    /// The greatest |z0|, in mm.
    pub max_z0: S,
}

impl<T: Real> TrackPrior<T> {
    /// Returns the log odds that a leg begins with, without the peak in d0.
    ///
    /// The filter starts from the broad Gaussian of `start`, so this is the logarithm of the prior
    /// density of the two angles and q/p, divided by that Gaussian's. At the radius r, the Jacobian
    /// from (d0, z0, q/pT) to those three is r²/sin⁴θ.
    #[inline(always)]
    pub fn of_start(&self, start: &TrackEstimate<T>) -> T {
        let TrackEstimate { state, variances } = start;
        let (r, sine) = ((state.position - self.beam_spot).perp(), state.direction.perp());
        let ranges = T::of(4.0 / DISPLACED_SHARE) * self.max_d0 * self.max_z0 / self.min_pt;
        let gaussian = (T::TWO * T::PI * variances[ANGLE_U]).sqrt()
            * (T::TWO * T::PI * variances[ANGLE_V]).sqrt()
            * (T::TWO * T::PI * variances[QOP]).sqrt();
        (gaussian * (r / sine.squared()).squared() / ranges).greater(T::of(1e-30)).ln()
    }

    /// Returns what the peak in d0 adds to the log odds of a track whose `state` is at the beam line.
    /// The peak is Student's t distribution with three degrees of freedom.
    #[inline(always)]
    pub fn of_impact<S: Scalar<Number = T>>(
        &self,
        state: &FreeState<S>,
        covariance: &Symmetric5<S>,
    ) -> S {
        let offset = state.position - algebra::Wide::splat(self.beam_spot);
        let d0 = offset.cross(state.direction).z / state.direction.perp();
        let scale =
            S::of(3.0) * (covariance[(LOC0, LOC0)] + S::of(BEAM_TOLERANCE * BEAM_TOLERANCE));
        let peak = S::TWO / (S::PI * scale.sqrt() * (S::ONE + d0.squared() / scale).squared());
        let ratio = S::splat(self.max_d0) * S::of(2.0 * (1.0 - DISPLACED_SHARE) / DISPLACED_SHARE);
        peak.greater(S::ZERO).mul_add(ratio, S::ONE).ln()
    }
}
