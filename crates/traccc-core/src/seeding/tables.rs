//! What a pass knows of the detector, and what it asks of a seed.

use algebra::Real;
use bytemuck::AnyBitPattern;
use vecmem::{ConstArena, JaggedView, View};

use crate::NONE;

/// Bins in φ of every layer. A power of two, so that a mask wraps them.
pub(crate) const COLUMNS: u32 = 128;
/// Stretches of a layer that have links of their own.
pub(crate) const REGIONS: u32 = 32;

/// A barrel or a disc, as seeding sees it.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Layer<S: Real> {
    /// r of a barrel, z of a disc.
    pub depth: [S; 2],
    /// z of a barrel, r of a disc.
    pub along: [S; 2],
    pub inverse_length: S,
    /// Of a measurement across and along the layer, in mm².
    pub variance: [S; 2],
    /// The variance of the scattering angle at normal incidence, over the curvature squared: mm².
    pub scattering: S,
    pub is_barrel: u32,
    pub rows: u32,
    /// `NONE` if the pass has no use for the layer.
    pub first_bin: u32,
    pub padding: u32,
}

impl<S: Real> Layer<S> {
    #[inline(always)]
    pub fn is_used(&self) -> bool {
        self.first_bin != NONE
    }

    #[inline(always)]
    pub fn coordinate(&self, r: S, z: S) -> S {
        if self.is_barrel == 1 { z } else { r }
    }

    /// Which of `parts` equal parts of the layer holds the coordinate `along`.
    #[inline(always)]
    pub fn part(&self, along: S, parts: u32) -> u32 {
        ((along - self.along[0]) * self.inverse_length * S::of_i32(parts as i32)).bin(parts)
    }

    /// The variance of a measurement in z, at a given path in x-y, for a track of this cot θ.
    #[inline(always)]
    pub fn z_variance(&self, cot_theta: S) -> S {
        if self.is_barrel == 1 { self.variance[1] } else { self.variance[1] * cot_theta.squared() }
    }

    /// The variance of a measurement across a track in x-y, where sin β is its angle to the radius.
    #[inline(always)]
    pub fn across_variance(&self, sin_beta: S) -> S {
        if self.is_barrel == 1 {
            self.variance[0]
        } else {
            sin_beta.squared().mul_add(self.variance[1], self.variance[0])
        }
    }

    /// The variance of the kink in φ. That in cot θ is `1 + cot²θ` times as large.
    #[inline(always)]
    pub fn kink_variance(&self, curvature: S, cot_theta: S) -> S {
        let squared = cot_theta.squared();
        let stretch = S::ONE
            + if self.is_barrel == 1 { squared } else { S::ONE / squared.greater(S::of(0.01)) };
        self.scattering * curvature.squared() * stretch.sqrt()
    }
}

/// A layer that tracks reach from some region, and the slopes dz/dr at which they do.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct Link<S: Real> {
    pub slopes: [S; 2],
    pub layer: u32,
    pub padding: u32,
}

impl<S: Real> Link<S> {
    #[inline(always)]
    pub fn admits(&self, slope: S) -> bool {
        slope >= self.slopes[0] && slope <= self.slopes[1]
    }
}

/// The tracks that a pass looks for.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Cuts<S: Real> {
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
    pub needs_confirmation: u32,
}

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

impl<S: Real> Tables<S> {
    #[inline(always)]
    pub fn layer(&self, constants: ConstArena<'_>, index: u32) -> Layer<S> {
        self.layers.get(constants, index)
    }

    /// The row of the link tables for a point on the layer `index`.
    #[inline(always)]
    pub fn region(&self, constants: ConstArena<'_>, index: u32, r: S, z: S) -> u32 {
        let layer = self.layer(constants, index);
        index * REGIONS + layer.part(layer.coordinate(r, z), REGIONS)
    }
}
