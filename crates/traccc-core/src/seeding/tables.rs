//! The constant tables of a seeding pass: its layers, the links between them, and its cuts.

use algebra::{Gap, Integer, Mask, Real, Scalar, Wide};
use traccc_model::records::NONE;
use vecmem::{ConstArena, JaggedView, View};

/// The number of bins in φ on every layer, chosen for speed. It is a power of two, so that a bit
/// mask wraps an index around.
pub(crate) const PHI_BINS: u32 = 128;
/// The number of equal regions along a layer, each of which has its own links to other layers.
pub(crate) const REGIONS: u32 = 32;
/// The number of equal sectors in φ, starting at φ = 0. A link has one bit for each.
pub(crate) const SECTORS: u32 = u32::BITS;

/// Returns a word in which only the bit of the sector of `phi` is set. `phi` is within π of zero.
#[inline(always)]
pub(crate) fn sector_bit<S: Scalar>(phi: S) -> S::Integer {
    let per_radian = S::of(f64::from(SECTORS) / core::f64::consts::TAU);
    let sector = phi.mul_add(per_radian, S::of(f64::from(SECTORS))).bin((2 * SECTORS).into());
    S::Integer::from_lanes(
        #[inline(always)]
        |lane| 1 << (sector.lane(lane) % SECTORS),
    )
}

/// A barrel or a disc, as seeding sees it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Layer<S: Scalar> {
    /// The range that the layer's thickness covers, in mm: r for a barrel, z for a disc.
    pub across: [S; 2],
    /// The range along the layer, in mm: z for a barrel, r for a disc.
    pub along: [S; 2],
    /// The inverse of the length of `along`, in 1/mm.
    pub inverse_length: S,
    /// 1 over the layer's least radius, in 1/mm.
    pub inverse_min_radius: S,
    /// The variances of a spacepoint in rφ and along the layer, in mm².
    pub variance: [S; 2],
    /// The variance of the scattering angle at normal incidence, divided by the squared curvature,
    /// in mm². By Highland's formula for v = c it is (13.6 MeV × f / B_z)² x/X₀, with B_z in GeV/(e
    /// mm) and f the product of `seeding.scattering_log_factor` and the pass's `scattering_factor`.
    pub scattering: S,
    pub is_barrel: S::Integer,
    /// The number of bins along the layer.
    pub bins_along: S::Integer,
    /// The index of the layer's first bin within an event, or `NONE` if no pass uses the layer.
    pub first_bin: S::Integer,
    /// 1 if any of the layer's spacepoints are from stereo pairs of strips, and otherwise 0.
    pub is_stereo: S::Integer,
    pub padding: [S; 3],
}

algebra::pod!(Layer<S: Scalar> {
    across, along, inverse_length, inverse_min_radius, variance, scattering, is_barrel, bins_along,
    first_bin, is_stereo, padding
});
algebra::wide!(Layer<S: Scalar> {
    across, along, inverse_length, inverse_min_radius, variance, scattering, is_barrel, bins_along,
    first_bin, is_stereo, padding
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

    /// Returns a point's coordinate along the layer: z on a barrel, r on a disc.
    #[inline(always)]
    pub fn coordinate(&self, r: S, z: S) -> S {
        S::select(self.is_disc(), r, z)
    }

    /// Returns which of `parts` equal parts of the layer holds the coordinate `along`.
    #[inline(always)]
    pub fn part(&self, along: S, parts: S::Integer) -> S::Integer {
        ((along - self.along[0]) * self.inverse_length * S::of_integer(parts)).bin(parts)
    }

    /// Returns the row of the link tables for a point on this layer, whose index is `index`.
    #[inline(always)]
    pub fn region(&self, index: S::Integer, r: S, z: S) -> S::Integer {
        index * REGIONS + self.part(self.coordinate(r, z), REGIONS.into())
    }

    /// Returns a spacepoint's variance in z at a fixed path length in x-y, in mm², for a track of
    /// this cot θ.
    #[inline(always)]
    pub fn z_variance(&self, cot_theta: S) -> S {
        S::select(self.is_disc(), self.variance[1] * cot_theta.squared(), self.variance[1])
    }

    /// Returns a spacepoint's variance across a track in x-y, in mm². β is the track's angle to the
    /// radius.
    #[inline(always)]
    pub fn across_variance(&self, sin_beta: S) -> S {
        let on_disc = sin_beta.squared().mul_add(self.variance[1], self.variance[0]);
        S::select(self.is_disc(), on_disc, self.variance[0])
    }

    /// Returns the variance of the scattering angle in φ, in rad². That of cot θ is 1 + cot²θ times
    /// as large.
    ///
    /// The square root is the path correction: 1/sin θ in a barrel, and 1/|cos θ| in a disc, where
    /// a numerical safeguard caps it at about 10.
    #[inline(always)]
    pub fn scattering_variance(&self, curvature: S, cot_theta: S) -> S {
        let mut tangent2 = cot_theta.squared();
        if self.is_disc().any() {
            tangent2.set_if(self.is_disc(), S::ONE / tangent2.greater(S::of(0.01)));
        }
        self.scattering * curvature.squared() * (S::ONE + tangent2).sqrt()
    }
}

/// A layer that tracks reach from some region, and the slopes dz/dr at which they do.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct LayerLink<S: Scalar> {
    pub slopes: [S; 2],
    pub layer: S::Integer,
    /// The sectors in φ in which the link holds, one bit for each. A link across a dead module holds
    /// only near that module.
    pub sectors: S::Integer,
    pub gap: Gap<S, 2>,
}

algebra::pod!(LayerLink<S: Scalar> { slopes, layer, sectors, gap });
algebra::wide!(LayerLink<S: Scalar> { slopes, layer, sectors, gap });

impl<S: Scalar> LayerLink<S> {
    /// Returns whether the link holds in the sector with this [`sector_bit`].
    #[inline(always)]
    pub fn holds_in(&self, sector: S::Integer) -> S::Mask {
        !(self.sectors & sector).equals(0u32)
    }

    /// Returns whether the link holds in `sector`, and `slope` is in its range.
    #[inline(always)]
    pub fn allows(&self, sector: S::Integer, slope: S) -> S::Mask {
        self.holds_in(sector) & self.slopes[0].is_at_most(slope) & slope.is_at_most(self.slopes[1])
    }
}

/// The cuts of one pass.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SeedCuts<S: Scalar> {
    /// The greatest curvature in the x-y plane, in 1/mm: |B_z| / `min_pt`.
    pub max_curvature: S,
    /// The greatest transverse impact parameter with respect to the beam spot, in mm.
    pub max_d0: S,
    /// The greatest longitudinal impact parameter with respect to the beam spot, in mm.
    pub max_z0: S,
    /// The greatest |cot θ|.
    pub max_slope: S,
    /// The greatest χ² of the bottom point in z, with one degree of freedom.
    pub max_triplet_chi2: S,
    /// The greatest χ² of the fourth point, with two degrees of freedom.
    pub max_confirmation_chi2: S,
    /// The least step in r between two successive points of a triplet, in mm.
    pub min_step: S,
    /// The least and the greatest radius of a middle point, in mm.
    pub middle_radii: [S; 2],
    /// 1 if a triplet with no fourth point is rejected, and otherwise 0.
    pub needs_confirmation: S::Integer,
    /// The least entry of [`HardTracks`](super::HardTracks) at a middle point.
    pub min_nearby_pt: S::Integer,
}

algebra::wide!(SeedCuts<S: Scalar> {
    max_curvature, max_d0, max_z0, max_slope, max_triplet_chi2, max_confirmation_chi2, min_step,
    middle_radii, needs_confirmation, min_nearby_pt
});

/// The tables of one pass. A link table has the row `layer * REGIONS + region` for each region.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SeedingTables<S: Real> {
    pub cuts: SeedCuts<S>,
    pub layers: View<Layer<S>>,
    /// The links from a middle point outwards, to the layers of top points.
    pub tops: JaggedView<LayerLink<S>>,
    /// The links from a middle point inwards, to the layers of bottom points.
    pub bottoms: JaggedView<LayerLink<S>>,
    /// The links from a top point outwards, to the layers of fourth points.
    pub fourths: JaggedView<LayerLink<S>>,
    /// The number of bins of one event, over all layers.
    pub bins_per_event: u32,
}

impl<T: Real> SeedingTables<T> {
    #[inline(always)]
    pub fn layer<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        index: S::Integer,
    ) -> Layer<S> {
        self.layers.gather(constants, index)
    }
}
