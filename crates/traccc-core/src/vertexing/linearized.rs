//! The straight-line approximation of a track at the beam line.

use algebra::{Matrix, Real, Symmetric, Symmetric2, Vector3};
use detray::parameters::QOP;
use traccc_model::records::Track;

use super::approach::{Helix, gradient};
use super::finder::DEGREES_OF_FREEDOM;
use super::{PrimaryCuts, TrackAtBeamLine};

/// The squared scale of the Student's t distribution of a track's z, as a fraction of its variance, for a track
/// that meets the beam line exactly. With ν = 7, the distribution then has the track's variance.
const CORE_VARIANCE: f64 = 0.75;

/// A track linearized at its closest approach to the beam line, in the [beam frame](super::beam_frame). Over
/// the width of the beam it is straight.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(super) struct LinearizedTrack<S: Real> {
    /// The z of the closest approach, in mm.
    pub z: S,
    /// The z of the track given that it comes from the beam, in mm.
    pub constrained_z: S,
    /// The inverse squared scale of the distribution of `constrained_z`, in 1/mm². It is 0 if the track fails
    /// the cuts for primary vertices.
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
    /// The factor on the inverse of `covariance` in a vertex fit. It is below 1 for a track with a poor χ².
    pub trust: S,
}

algebra::pod!(LinearizedTrack<S: Real> {
    z, constrained_z, weight, beam_distance, covariance, tangent, cot_theta, pt2, trust
});

impl<S: Real> LinearizedTrack<S> {
    /// Linearizes `track` at the beam line of `cuts`.
    #[inline(always)]
    pub fn new(track: &Track<S>, cuts: &PrimaryCuts<S>) -> Self {
        let (zero, helix) = (S::ZERO, Helix::new(track.parameters, cuts.bz));
        let at = helix.nearest(cuts.beam.at(helix.z0));
        let mut covariance: Symmetric2<S> = track.covariance.similarity(&helix.jacobian(&at));
        let (mut beam_distance, mut z) = (at.residual[0], helix.z0 - at.residual[1]);
        let (mut tangent, mut cot_theta) = (at.tangent, helix.cot_theta);
        if cuts.beam.is_tilted() {
            // The track's direction in the beam frame.
            let ([sx, sy], [tx, ty]) = (cuts.beam.slope, tangent);
            let (x, y) = ((-sx).mul_add(cot_theta, tx), (-sy).mul_add(cot_theta, ty));
            let scale = S::ONE / x.mul_add(x, y * y).sqrt();
            (tangent, cot_theta) = ([x * scale, y * scale], cot_theta * scale);
            // A step to the left of the track, and one along z, move its closest approach in the beam frame by
            // the columns of this matrix.
            let to_approach = gradient(tangent, cot_theta);
            let (by_left, by_z) = (to_approach * [-ty, tx, zero], to_approach * [-sx, -sy, S::ONE]);
            let jacobian = Matrix([[by_left[0], by_z[0]], [by_left[1], by_z[1]]]);
            let [left, above] = jacobian * at.residual;
            (beam_distance, z) = (left, helix.z0 - above);
            covariance = covariance.similarity(&jacobian);
        }
        // Condition the Gaussian of (d, z) on d = 0 within the beam width w. With the covariance C, the slope
        // is k = C_dz / (C_dd + w²), and z has the variance C_zz − k C_dz.
        let transverse_variance = cuts.beam_width.mul_add(cuts.beam_width, covariance[(0, 0)]);
        let slope = covariance[(0, 1)] / transverse_variance;
        let variance = (-slope).mul_add(covariance[(0, 1)], covariance[(1, 1)]);
        let beam_chi2 = beam_distance.squared() / transverse_variance;
        let is_from_beam = beam_chi2 < cuts.max_beam_chi2 && variance < cuts.max_z_error.squared();
        // Adding the variance of q/p keeps an unmeasured curvature from passing for a high momentum.
        let (qop, qop_variance) = (track.parameters[QOP], track.covariance[(QOP, QOP)]);
        let pt2 = S::ONE / (qop.mul_add(qop, qop_variance) * helix.inverse_sin_theta.squared());
        // The collision may lie up to about w before or after the beam line, which spreads z by w cot θ.
        let z_spread = cot_theta * cuts.beam_width;
        // A particle that is slower or heavier than the fit assumes scatters more, and has a greater χ².
        let excess = track.chi2 / S::of_integer(track.ndf.max(1)) - cuts.trusted_chi2_per_ndf;
        let trust = S::ONE / (S::ONE + S::ZERO.greater(excess));
        // In a bivariate Student's t, a track that is far out in d is likely to be far out in z as well.
        let widening = beam_chi2.mul_add(S::of(1.0 / (DEGREES_OF_FREEDOM - 1.0)), S::ONE);
        let scale2 = S::of(CORE_VARIANCE) * widening * variance / trust;
        let weight = if is_from_beam { S::ONE / z_spread.mul_add(z_spread, scale2) } else { zero };
        let constrained_z = slope.mul_add(beam_distance, z);
        let is_finite_and_positive = covariance[(0, 0)] > zero
            && covariance.determinant() > zero
            && (constrained_z + pt2 + variance + weight).is_finite();
        let is_valid = track.is_fitted() && at.is_reached && is_finite_and_positive;
        let (weight, covariance) =
            if is_valid { (weight, covariance) } else { (zero, Symmetric::ZERO) };
        Self { z, constrained_z, weight, beam_distance, covariance, tangent, cot_theta, pt2, trust }
    }

    /// Returns the position on the beam line of this track, whose index in its event is `track`. It is `None`
    /// if the track fails the cuts for primary vertices.
    #[inline(always)]
    pub fn at_beam_line(&self, track: u32) -> Option<TrackAtBeamLine<S>> {
        (self.weight > S::ZERO).then_some(TrackAtBeamLine {
            z: self.constrained_z,
            weight: self.weight,
            background: S::ZERO,
            track,
            gap: Default::default(),
        })
    }

    /// Returns the χ² of the track's transverse distance from a beam of this `width`, in mm.
    #[inline(always)]
    pub fn beam_chi2(&self, width: S) -> S {
        self.beam_distance.squared() / width.mul_add(width, self.covariance[(0, 0)])
    }

    /// Returns the weight matrix of the track's [`residual`](Self::residual), in 1/mm², from a point whose x
    /// and y are uncertain by `widening`, in mm.
    #[inline(always)]
    pub fn weight_matrix(&self, widening: S) -> Symmetric2<S> {
        let extra = [widening.squared(), (widening * self.cot_theta).squared()];
        (self.covariance + Symmetric::from_diagonal(extra)).inverse() * self.trust
    }

    /// Returns the residual of `point` in mm: its distances to the left of the track, and above it in z.
    #[inline(always)]
    pub fn residual(&self, point: Vector3<S>, beam_spot: Vector3<S>) -> [S; 2] {
        let from_line = [point.x - beam_spot.x, point.y - beam_spot.y, point.z - self.z];
        let [left, above] = gradient(self.tangent, self.cot_theta) * from_line;
        [left + self.beam_distance, above]
    }
}
