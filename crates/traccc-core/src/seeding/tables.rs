//! What a pass knows of the detector, and what it asks of a seed.

use algebra::{Integer, Mask, Real, Scalar};
use traccc_model::records::NONE;
use vecmem::{ConstArena, JaggedView, View};

/// Bins in φ of every layer. A power of two, so that a mask wraps them.
pub(crate) const COLUMNS: u32 = 128;
/// Stretches of a layer that have links of their own.
pub(crate) const REGIONS: u32 = 32;

/// A barrel or a disc, as seeding sees it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Layer<S: Scalar> {
    /// r of a barrel, z of a disc.
    pub depth: [S; 2],
    /// z of a barrel, r of a disc.
    pub along: [S; 2],
    pub inverse_length: S,
    /// Of a measurement across and along the layer, in mm².
    pub variance: [S; 2],
    /// The variance of the scattering angle at normal incidence, over the curvature squared: mm².
    pub scattering: S,
    pub is_barrel: S::Integer,
    pub rows: S::Integer,
    /// `NONE` if the pass has no use for the layer.
    pub first_bin: S::Integer,
    pub padding: S::Integer,
}

algebra::pod!(Layer<S: Scalar> {
    depth, along, inverse_length, variance, scattering, is_barrel, rows, first_bin, padding
});
algebra::wide!(Layer<S: Scalar> {
    depth, along, inverse_length, variance, scattering, is_barrel, rows, first_bin, padding
});

impl<S: Scalar> Layer<S> {
    #[inline(always)]
    pub fn is_used(&self) -> S::Mask {
        !self.first_bin.equals(NONE)
    }

    #[inline(always)]
    pub fn is_disc(&self) -> S::Mask {
        self.is_barrel.equals(0u32)
    }

    #[inline(always)]
    pub fn coordinate(&self, r: S, z: S) -> S {
        S::select(self.is_disc(), r, z)
    }

    /// Which of `parts` equal parts of the layer holds the coordinate `along`.
    #[inline(always)]
    pub fn part(&self, along: S, parts: S::Integer) -> S::Integer {
        ((along - self.along[0]) * self.inverse_length * S::of_integer(parts)).bin(parts)
    }

    /// The row of the link tables for a point on this layer, which is number `index`.
    #[inline(always)]
    pub fn region(&self, index: S::Integer, r: S, z: S) -> S::Integer {
        index * REGIONS + self.part(self.coordinate(r, z), REGIONS.into())
    }

    /// The variance of a measurement in z, at a given path in x-y, for a track of this cot θ.
    #[inline(always)]
    pub fn z_variance(&self, cot_theta: S) -> S {
        S::select(self.is_disc(), self.variance[1] * cot_theta.squared(), self.variance[1])
    }

    /// The variance of a measurement across a track in x-y, where sin β is its angle to the radius.
    #[inline(always)]
    pub fn across_variance(&self, sin_beta: S) -> S {
        let on_disc = sin_beta.squared().mul_add(self.variance[1], self.variance[0]);
        S::select(self.is_disc(), on_disc, self.variance[0])
    }

    /// The variance of the kink in φ. That in cot θ is `1 + cot²θ` times as large.
    #[inline(always)]
    pub fn kink_variance(&self, curvature: S, cot_theta: S) -> S {
        let mut tangent2 = cot_theta.squared();
        if self.is_disc().any() {
            tangent2.set_if(self.is_disc(), S::ONE / tangent2.greater(S::of(0.01)));
        }
        self.scattering * curvature.squared() * (S::ONE + tangent2).sqrt()
    }
}

/// A layer that tracks reach from some region, and the slopes dz/dr at which they do.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Link<S: Scalar> {
    pub slopes: [S; 2],
    pub layer: S::Integer,
    pub padding: S::Integer,
}

algebra::pod!(Link<S: Scalar> { slopes, layer, padding });
algebra::wide!(Link<S: Scalar> { slopes, layer, padding });

impl<S: Scalar> Link<S> {
    #[inline(always)]
    pub fn admits(&self, slope: S) -> S::Mask {
        self.slopes[0].is_at_most(slope) & slope.is_at_most(self.slopes[1])
    }
}

/// The tracks that a pass looks for.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Cuts<S: Scalar> {
    /// In the x-y plane, 1/mm.
    pub max_curvature: S,
    pub max_d0: S,
    pub max_z0: S,
    /// Of the bottom point in z, for one degree of freedom.
    pub max_triplet_chi2: S,
    /// Of the fourth point, for two.
    pub max_confirmation_chi2: S,
    /// The least step in r between two points, mm.
    pub min_step: S,
    pub needs_confirmation: S::Integer,
}

algebra::wide!(Cuts<S: Scalar> {
    max_curvature, max_d0, max_z0, max_triplet_chi2, max_confirmation_chi2, min_step,
    needs_confirmation
});

/// The tables of one pass. Links are by `layer * REGIONS + region`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Tables<S: Real> {
    pub cuts: Cuts<S>,
    pub layers: View<Layer<S>>,
    /// From a middle point outwards.
    pub tops: JaggedView<Link<S>>,
    /// From a middle point inwards.
    pub bottoms: JaggedView<Link<S>>,
    /// From a top point outwards.
    pub fourths: JaggedView<Link<S>>,
    /// Bins of one event.
    pub bins: u32,
}

impl<T: Real> Tables<T> {
    #[inline(always)]
    pub fn layer<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        index: S::Integer,
    ) -> Layer<S> {
        self.layers.gather(constants, index)
    }
}
