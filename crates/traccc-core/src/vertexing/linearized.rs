//! The straight-line approximation of a track at the beam line.

use algebra::{Real, Symmetric, Symmetric2, Vector3};
use detray::parameters::QOP;
use traccc_model::records::Track;

use super::approach::{Helix, gradient};
use super::{PrimaryCuts, TrackAtBeamLine};

/// A track linearized at its closest approach to the beam line. Over the width of the beam it is straight.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(super) struct LinearizedTrack<S: Real> {
    /// The z of the closest approach, in mm.
    pub z: S,
    /// The z of the track given that it comes from the beam, in mm.
    pub constrained_z: S,
    /// The inverse variance of `constrained_z`, in 1/mm². It is 0 if the track fails the cuts for primary
    /// vertices.
    pub weight: S,
    /// The signed transverse distance from the track to the beam line, in mm. It is positive if the beam line
    /// is to the left of the track.
    pub beam_distance: S,
    /// The covariance of the track's transverse position d = −`beam_distance` and of `z`, in mm². It is 0 if
    /// the track has no valid parameters, and the other fields then mean nothing.
    pub covariance: Symmetric2<S>,
    /// The unit direction in the transverse plane, (cos φ, sin φ).
    pub tangent: [S; 2],
    /// The slope dz/ds along the transverse path s.
    pub cot_theta: S,
    /// The squared transverse momentum, in GeV², reduced where q/p is poorly known.
    pub pt2: S,
    pub padding: S,
}

algebra::pod!(LinearizedTrack<S: Real> {
    z, constrained_z, weight, beam_distance, covariance, tangent, cot_theta, pt2, padding
});

impl<S: Real> LinearizedTrack<S> {
    /// Linearizes `track` at the beam line of `cuts`.
    #[inline(always)]
    pub fn new(track: &Track<S>, cuts: &PrimaryCuts<S>) -> Self {
        let (zero, helix) = (S::ZERO, Helix::new(track.parameters, cuts.bz));
        let at = helix.nearest(Vector3 { z: helix.z0, ..cuts.beam_spot });
        let covariance: Symmetric2<S> = track.covariance.similarity(&helix.jacobian(&at));
        let (beam_distance, z) = (at.residual[0], helix.z0 - at.residual[1]);
        // Condition the Gaussian of (d, z) on d = 0 within the beam width w. With the covariance C, the slope
        // is k = C_dz / (C_dd + w²), and z has the variance C_zz − k C_dz.
        let transverse_variance = cuts.beam_width.mul_add(cuts.beam_width, covariance[(0, 0)]);
        let slope = covariance[(0, 1)] / transverse_variance;
        let variance = (-slope).mul_add(covariance[(0, 1)], covariance[(1, 1)]);
        let is_from_beam = beam_distance.squared() < cuts.max_beam_chi2 * transverse_variance
            && variance < cuts.max_z_error.squared();
        // Adding the variance of q/p keeps an unmeasured curvature from passing for a high momentum.
        let (qop, qop_variance) = (track.parameters[QOP], track.covariance[(QOP, QOP)]);
        let pt2 = S::ONE / (qop.mul_add(qop, qop_variance) * helix.inverse_sin_theta.squared());
        // The collision may lie up to about w before or after the beam line, which spreads z by w cot θ.
        let z_spread = helix.cot_theta * cuts.beam_width;
        let weight =
            if is_from_beam { S::ONE / z_spread.mul_add(z_spread, variance) } else { zero };
        let constrained_z = slope.mul_add(beam_distance, z);
        let is_finite_and_positive = covariance[(0, 0)] > zero
            && covariance.determinant() > zero
            && (constrained_z + pt2 + variance + weight).is_finite();
        let is_valid = track.is_fitted() && at.is_reached && is_finite_and_positive;
        let (weight, covariance) =
            if is_valid { (weight, covariance) } else { (zero, Symmetric::ZERO) };
        Self {
            z,
            constrained_z,
            weight,
            beam_distance,
            covariance,
            tangent: at.tangent,
            cot_theta: helix.cot_theta,
            pt2,
            padding: zero,
        }
    }

    /// Returns the position on the beam line of this track, whose index in its event is `track`. It is `None`
    /// if the track fails the cuts for primary vertices.
    #[inline(always)]
    pub fn at_beam_line(&self, track: u32) -> Option<TrackAtBeamLine<S>> {
        (self.weight > S::ZERO).then_some(TrackAtBeamLine {
            z: self.constrained_z,
            weight: self.weight,
            track,
            padding: 0,
            gap: Default::default(),
        })
    }

    /// Returns the residual of `point` in mm: its distances to the left of the track, and above it in z.
    #[inline(always)]
    pub fn residual(&self, point: Vector3<S>, beam_spot: Vector3<S>) -> [S; 2] {
        let from_line = [point.x - beam_spot.x, point.y - beam_spot.y, point.z - self.z];
        let [left, above] = gradient(self.tangent, self.cot_theta) * from_line;
        [left + self.beam_distance, above]
    }
}
