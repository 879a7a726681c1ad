//! A track near the beam.

use algebra::{Real, Symmetric, Symmetric2, Vector3};
use traccc_model::records::Track;

use super::approach::{Helix, gradient};
use super::{PrimaryCuts, Spot};

/// A track where it passes the beam line. So near, it is straight.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(super) struct Line<S: Real> {
    /// Its z, and that of its spot.
    pub z: [S; 2],
    /// Of its spot; or 0, if it has none.
    pub weight: S,
    /// By how much the beam line is to its left.
    pub aside: S,
    /// Of that and of z. It is 0 if the track has no parameters, and the rest then means nothing.
    pub covariance: Symmetric2<S>,
    pub tangent: [S; 2],
    pub cot: S,
    pub pt2: S,
    pub padding: S,
}

algebra::pod!(Line<S: Real> { z, weight, aside, covariance, tangent, cot, pt2, padding });

impl<S: Real> Line<S> {
    #[inline(always)]
    pub fn new(track: &Track<S>, cuts: &PrimaryCuts<S>) -> Self {
        let (zero, helix) = (S::ZERO, Helix::new(track.parameters, cuts.bz));
        let at = helix.nearest(Vector3 { z: helix.z0, ..cuts.beam_spot });
        let covariance: Symmetric2<S> = track.covariance.similarity(&helix.jacobian(&at));
        let (aside, z) = (at.miss[0], helix.z0 - at.miss[1]);
        // Given that the track is from the beam, by the Gaussian conditional.
        let across = cuts.beam_width.mul_add(cuts.beam_width, covariance[(0, 0)]);
        let slope = covariance[(0, 1)] / across;
        let variance = (-slope).mul_add(covariance[(0, 1)], covariance[(1, 1)]);
        let is_from_beam =
            aside.squared() < cuts.max_beam_chi2 * across && variance < cuts.max_z_error.squared();
        // With its error, a curvature that is not known cannot pass for a great momentum.
        let (qop, qop_variance) = (track.parameters[4], track.covariance[(4, 4)]);
        let pt2 = S::ONE / (qop.mul_add(qop, qop_variance) * helix.inverse_sin.squared());
        // The collision may also lie ahead of the beam line or behind it, where the track has another z.
        let ahead = helix.cot * cuts.beam_width;
        let weight = if is_from_beam { S::ONE / ahead.mul_add(ahead, variance) } else { zero };
        let z = [z, slope.mul_add(aside, z)];
        let is_sound = covariance[(0, 0)] > zero
            && covariance.determinant() > zero
            && (z[1] + pt2 + variance + weight).is_finite();
        let is_good = track.is_fitted() && at.is_reached && is_sound;
        let (weight, covariance) =
            if is_good { (weight, covariance) } else { (zero, Symmetric::ZERO) };
        Self {
            z,
            weight,
            aside,
            covariance,
            tangent: at.tangent,
            cot: helix.cot,
            pt2,
            padding: zero,
        }
    }

    #[inline(always)]
    pub fn spot(&self, track: u32) -> Option<Spot<S>> {
        (self.weight > S::ZERO).then_some(Spot {
            z: self.z[1],
            weight: self.weight,
            track,
            padding: 0,
            gap: Default::default(),
        })
    }

    /// By how much `point` is to its left, and above it.
    #[inline(always)]
    pub fn miss(&self, point: Vector3<S>, beam_spot: Vector3<S>) -> [S; 2] {
        let from_line = [point.x - beam_spot.x, point.y - beam_spot.y, point.z - self.z[0]];
        let [aside, above] = gradient(self.tangent, self.cot) * from_line;
        [aside + self.aside, above]
    }
}
