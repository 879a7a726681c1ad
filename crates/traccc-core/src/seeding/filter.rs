//! Applies the cuts on χ², curvature and d0 to each triplet, and gives it a cost.

use algebra::{Integer, Mask, Scalar, Vector3, Wide};
use traccc_model::records::{Counter, Spacepoint};
use vecmem::AppendView;

use super::triplets::{ACCEPTANCE_SIGMAS, DoubletGeometry};
use super::{Circle, Layer, SeedCuts, SeedSelection, SeedingTables, SpacepointGrid, Triplet};
use crate::kernel::{ItemKernel, Memory, in_use};

/// The most that (d0/σ)² adds to the cost, a pure number. Prompt tracks are favoured, but displaced
/// ones must remain possible.
const MAX_D0_COST: f64 = 8.0;

/// Keeps the triplets that pass the cuts.
///
/// Few doublets have a bottom point at all. A kernel of its own lets every SIMD lane, and every thread of a
/// subgroup, work on one of those.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FilterTriplets<S: Scalar> {
    pub(crate) tables: SeedingTables<S::Number>,
    pub(crate) grid: SpacepointGrid<S::Number>,
    /// The bottom, middle and top point of each triplet to test.
    pub(crate) unfiltered: AppendView<UnfilteredTriplet>,
    pub(crate) triplets: AppendView<Triplet<S::Number>>,
    pub(crate) selection: SeedSelection,
}

/// A bottom, a middle and a top spacepoint that are roughly on a helix, as indices into the grid.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct UnfilteredTriplet<I: Integer = u32> {
    pub bottom: I,
    pub middle: I,
    pub top: I,
}

algebra::pod!(UnfilteredTriplet<I: Integer> { bottom, middle, top });
algebra::wide!(UnfilteredTriplet<I: Integer> { bottom, middle, top });

impl<S: Scalar> ItemKernel for FilterTriplets<S> {
    type Item = S::Integer;
    const NAME: &'static str = "filter_triplets";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 512;

    fn capacity(&self) -> u32 {
        self.unfiltered.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.unfiltered)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let (Memory { constants, work, .. }, Self { tables, grid, .. }) = (memory, self);
        let lanes = in_use(item);
        let UnfilteredTriplet::<S::Integer> { bottom, middle, top } =
            self.unfiltered.items.gather(work, item.masked(lanes));
        let lanes = self.selection.not_abandoned(work, lanes, middle);
        if !lanes.any() {
            return;
        }
        let (doublet, attributes) = (
            DoubletGeometry::new(memory, tables, grid, middle, top),
            grid.attributes::<S>(work, bottom),
        );
        let layer = tables.layer(constants, attributes.layer());
        if let Some((lanes, curvature, cost)) =
            self.evaluate(lanes, &doublet, &grid.point(work, bottom), &layer)
        {
            grid.batch.work(memory, lanes, attributes.event(), Counter::Triplets, None, 1.into());
            self.selection.count_triplets(memory, &grid.batch, lanes, middle, attributes.event());
            let triplet = Triplet { curvature, cost, bottom, middle, top, is_seed: 0.into() };
            self.selection.free(work, lanes, &triplet);
            self.triplets.push_lanes(work, lanes, triplet);
        }
    }
}

impl<S: Scalar> FilterTriplets<S> {
    /// Returns those of `lanes` in which the triplet passes the cuts, with its curvature and its
    /// cost; or `None` if it passes in no lane.
    ///
    /// The cost is χ² + min((d0/σ)², `MAX_D0_COST`) + ln V_z. χ² is the bottom point's squared pull
    /// in z, and V_z is the variance of its residual in mm².
    #[inline(always)]
    fn evaluate(
        &self,
        lanes: S::Mask,
        doublet: &DoubletGeometry<S>,
        bottom: &Spacepoint<S>,
        layer: &Layer<S>,
    ) -> Option<(S::Mask, S, S)> {
        let (b, m, t, cuts) = (
            bottom.position,
            doublet.middle.position,
            doublet.top.position,
            SeedCuts::<S>::splat(self.tables.cuts),
        );
        let curvature = Circle::curvature_through(b, m, t);
        let (inner, outer) = (Circle::new(b, m, curvature).length(), Circle::new(m, t, curvature));
        let (cot_theta, ratio) = (outer.cot_theta(), inner / outer.length());
        let scattering_curvature =
            curvature.abs().greater(doublet.prompt_curvature.abs()).lesser(cuts.max_curvature);
        let scattering = doublet.middle_layer.scattering_variance(scattering_curvature, cot_theta)
            * inner.squared();

        // The variances of the bottom point about the extrapolation from the other two.
        let weights = [(S::ONE + ratio).squared(), ratio.squared()];
        let z_variance = scattering
            .mul_add(cot_theta.mul_add(cot_theta, S::ONE), layer.z_variance(cot_theta))
            + weights[0] * doublet.middle_layer.z_variance(cot_theta)
            + weights[1] * doublet.top_layer.z_variance(cot_theta);
        let sin_beta = S::HALF * scattering_curvature * doublet.middle.r;
        let across_variance = scattering
            + layer.across_variance(sin_beta)
            + weights[0] * doublet.middle_layer.across_variance(sin_beta)
            + weights[1] * doublet.top_layer.across_variance(sin_beta);

        let chi2 = cot_theta.mul_add(inner, b.z - m.z).squared() / z_variance;
        let curvature_error = S::TWO * across_variance.sqrt() / (inner * (inner + outer.length()));
        let (d0, d0_error) = (
            outer.offset(Vector3::ZERO),
            S::HALF * curvature_error * doublet.middle.r * doublet.top.r,
        );
        let sigmas = S::of(ACCEPTANCE_SIGMAS);
        let passes = lanes
            & chi2.is_at_most(cuts.max_triplet_chi2)
            & curvature.abs().is_at_most(curvature_error.mul_add(sigmas, cuts.max_curvature))
            & d0.abs().is_at_most(d0_error.mul_add(sigmas, cuts.max_d0));
        if !passes.any() {
            return None;
        }
        let d0_cost = S::of(MAX_D0_COST).lesser((d0 / d0_error).squared());
        Some((passes, curvature, chi2 + d0_cost + z_variance.ln()))
    }
}
