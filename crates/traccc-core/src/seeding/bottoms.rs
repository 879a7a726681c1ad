//! Quick tests of a doublet's bottom points. They pass a few more than the cuts of `filter` do.

use algebra::{Scalar, Vector3};

use super::triplets::{ACCEPTANCE_SIGMAS, DoubletGeometry};
use super::{Layer, SeedCuts};

/// The band in the x-y plane in which a doublet's bottom point must be, for the triplet to pass the cut on d0.
///
/// A circle of curvature k through the middle point m and the top point t misses a point b by k D/2 − L, as in
/// [`Circle::offset`](super::Circle::offset). D is (b − m)·(b − t), and L is linear in b. For the beam spot D is m·t, so a limit on
/// d0 is a limit on how far k is from the prompt curvature.
pub(super) struct Band<S: Scalar> {
    /// The factors of the x and y of b − m in L.
    normal: [S; 2],
    /// The greatest difference of k/2 from that of the prompt circle, in 1/mm.
    half_width: S,
    /// The variance of the miss, without the bottom point's own, is the first term plus the second times
    /// |b − m|². It is an upper bound on the one that the filter uses.
    variance: [S; 2],
    /// The sine of the track's greatest angle to the radius.
    sin_beta: S,
}

impl<S: Scalar> Band<S> {
    /// The factor on `half_width` for the terms of second order.
    const SLACK: f64 = 1.3;

    /// Creates the band of `doublet`, whose angle of scattering has at most this variance.
    #[inline(always)]
    pub fn new(doublet: &DoubletGeometry<S>, cuts: &SeedCuts<S>, scattering: S) -> Self {
        let (m, t) = (doublet.middle.position, doublet.top.position);
        let (step, product) = (t - m, m.dot_xy(t));
        let inverse_chord2 = S::ONE / step.dot_xy(step);
        let scale = (S::of(-0.25).mul_add(doublet.prompt_curvature.squared(), inverse_chord2))
            .greater(S::ZERO)
            .sqrt();
        let sin_beta = S::HALF * cuts.max_curvature * doublet.middle.r;
        let twice_middle = S::TWO * doublet.middle_layer.across_variance(sin_beta);
        let lever = (twice_middle + doublet.top_layer.across_variance(sin_beta)) * inverse_chord2;
        Self {
            normal: [-step.y * scale, step.x * scale],
            half_width: S::of(Self::SLACK) * cuts.max_d0 / product.greater(S::of(1e-3)),
            variance: [twice_middle, scattering + lever],
            sin_beta,
        }
    }

    /// Returns whether the point `b` of `layer` is in the band.
    #[inline(always)]
    pub fn contains(
        &self,
        doublet: &DoubletGeometry<S>,
        layer: &Layer<S>,
        b: Vector3<S>,
    ) -> S::Mask {
        let from_middle = b - doublet.middle.position;
        let product = from_middle.dot_xy(b - doublet.top.position);
        let left = self.normal[0].mul_add(from_middle.x, self.normal[1] * from_middle.y);
        let miss = (S::HALF * doublet.prompt_curvature).mul_add(product, -left).abs();
        let excess = (-self.half_width).mul_add(product.abs(), miss).greater(S::ZERO);
        let variance = self.variance[1].mul_add(
            from_middle.dot_xy(from_middle),
            self.variance[0] + layer.across_variance(self.sin_beta),
        );
        excess
            .squared()
            .is_at_most(S::of(Self::SLACK * ACCEPTANCE_SIGMAS * ACCEPTANCE_SIGMAS) * variance)
    }
}

/// The range of z in which a doublet's bottom point must be, for the triplet to pass the cut on χ².
///
/// z is linear in the arc, which is close to the chord. That is far more precise than a line in r-z for a track that
/// is soft or displaced.
pub(super) struct ZWindow<S: Scalar> {
    /// The change of z from the middle to the top point, divided by their chord in x-y.
    per_chord: S,
    /// A bound on the relative error of taking chords for arcs, and on the variance in z without the bottom point's own.
    /// Each is the first term plus the second times |b − m|².
    arc_error: [S; 2],
    variance: [S; 2],
}

impl<S: Scalar> ZWindow<S> {
    /// Creates the range of `doublet`, which has this `slope` dz/dr and at most this variance of its angle of scattering.
    #[inline(always)]
    pub fn new(doublet: &DoubletGeometry<S>, cuts: &SeedCuts<S>, slope: S, scattering: S) -> Self {
        let step = doublet.top.position - doublet.middle.position;
        let chord2 = step.dot_xy(step);
        let inverse_chord2 = S::ONE / chord2;
        let twice_middle = S::TWO * doublet.middle_layer.z_variance(slope);
        let lever = (twice_middle + doublet.top_layer.z_variance(slope)) * inverse_chord2;
        // An arc is c (1 + k²c²/24 + …) for the chord c, and 1/12 covers the higher terms up to a turn of 130°.
        let bending = cuts.max_curvature.squared() * S::of(1.0 / 12.0);
        Self {
            per_chord: step.z * inverse_chord2.sqrt(),
            arc_error: [bending * chord2, bending],
            variance: [twice_middle, scattering.mul_add(slope.mul_add(slope, S::ONE), lever)],
        }
    }

    /// Returns whether a point is in the range. It is `from_middle` away from the middle point, and has this `variance` in z.
    #[inline(always)]
    pub fn contains(&self, from_middle: Vector3<S>, variance: S, max_chi2: S) -> S::Mask {
        let chord2 = from_middle.dot_xy(from_middle);
        let miss = self.per_chord.mul_add(chord2.sqrt(), from_middle.z).abs();
        let arc_error = self.arc_error[1].mul_add(chord2, self.arc_error[0]);
        let excess = (-arc_error).mul_add(from_middle.z.abs(), miss).greater(S::ZERO);
        let variance = self.variance[1].mul_add(chord2, self.variance[0] + variance);
        excess.squared().is_at_most(max_chi2 * variance)
    }
}
