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
use crate::kalman::{LocalMeasurement, PredictedPosition};

/// The share of tracks whose d0 is taken to be uniform over the acceptance. The others come from the
/// beam line.
const DISPLACED_SHARE: f64 = 0.1;
/// The width that is added to the error of d0 of a track from the beam line, in mm. It allows for a
/// beam that is wider than declared, or a little elsewhere.
const BEAM_TOLERANCE: f64 = 0.05;

/// Returns what a hit adds to the log odds, −χ²/2 − ln μ.
///
/// μ = 2π √(det S) ρ is the number of unrelated measurements that are expected within the errors S of
/// the residual, which are the sum of the `predicted` and the `measured` ones. Their density ρ is
/// `count` − ½ measurements on a module whose sides have the lengths 1/`inverse_sizes`, so the hit
/// itself counts as a half. The unmeasured coordinate of a strip gets the variance length²/2π, with
/// which its factor in μ is 1.
#[inline(always)]
pub(super) fn of_hit<S: Scalar>(
    chi2: S,
    (predicted, measured): (&Symmetric2<S>, [S; 2]),
    count: S,
    inverse_sizes: [S; 2],
) -> S {
    // The variances are converted to units of length²/2π.
    let [first, both, second] = predicted.0;
    let first_unit = S::TWO * S::PI * inverse_sizes[0].squared();
    let second_unit = S::TWO * S::PI * inverse_sizes[1].squared();
    let first = first.mul_add(first_unit, S::ONE.lesser(measured[0] * first_unit));
    let second = second.mul_add(second_unit, S::ONE.lesser(measured[1] * second_unit));
    let determinant = first * second - (both * first_unit) * (both * second_unit);
    let squared = (count - S::HALF).squared() * determinant;
    -S::HALF * (chi2 + squared.greater(S::of(1e-30)).ln())
}

/// Returns [`of_hit`] for `point`, which is one of the `count` measurements of its module.
#[inline(always)]
pub(crate) fn log_odds_of_hit<S: Real>(
    predicted: &PredictedPosition<S>,
    point: &LocalMeasurement<S>,
    count: u32,
    inverse_sizes: [S; 2],
) -> S {
    of_hit(
        predicted.chi2(point),
        (&predicted.covariance, point.variance),
        S::of_integer(count),
        inverse_sizes,
    )
}

/// The distribution of the tracks that a pass looks for: uniform in q/pT, z0 and d0, with a peak in
/// d0 at the beam line.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct TrackPrior<S: Real> {
    /// The position of the beam spot, in mm.
    pub beam_spot: Vector3<S>,
    /// The slopes dx/dz and dy/dz of the beam line.
    pub beam_slope: [S; 2],
    /// The least pT, in GeV.
    pub min_pt: S,
    /// The greatest |d0|, in mm.
    pub max_d0: S,
    /// The greatest |z0|, in mm.
    pub max_z0: S,
}

impl<T: Real> TrackPrior<T> {
    /// Returns the initial log odds of an inward leg, from the part of the prior that is uniform in d0.
    ///
    /// The filter starts from the broad Gaussian of `start`, so this is the logarithm of the prior
    /// density of the two angles and q/p, divided by the peak density of that Gaussian. At the radius
    /// r, |∂(d0, z0, q/pT)/∂(angles, q/p)| = r²/sin⁴θ. The density is normalised for each charge.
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

    /// Returns the offset of `position` from the beam line in x and y, and from the beam spot in z, in mm.
    #[inline(always)]
    pub fn offset<S: Scalar<Number = T>>(&self, position: Vector3<S>) -> Vector3<S> {
        let mut offset = position - algebra::Wide::splat(self.beam_spot);
        offset.x -= offset.z * S::splat(self.beam_slope[0]);
        offset.y -= offset.z * S::splat(self.beam_slope[1]);
        offset
    }

    /// Returns what the peak in d0 adds to the log odds of a track whose `state` is at the beam line.
    /// The peak is Student's t distribution with three degrees of freedom.
    #[inline(always)]
    pub fn of_impact<S: Scalar<Number = T>>(
        &self,
        state: &FreeState<S>,
        covariance: &Symmetric5<S>,
    ) -> S {
        let d0 = self.offset(state.position).cross(state.direction).z / state.direction.perp();
        let scale =
            S::of(3.0) * (covariance[(LOC0, LOC0)] + S::of(BEAM_TOLERANCE * BEAM_TOLERANCE));
        let peak = S::TWO / (S::PI * scale.sqrt() * (S::ONE + d0.squared() / scale).squared());
        let ratio = S::splat(self.max_d0) * S::of(2.0 * (1.0 - DISPLACED_SHARE) / DISPLACED_SHARE);
        peak.greater(S::ZERO).mul_add(ratio, S::ONE).ln()
    }
}
