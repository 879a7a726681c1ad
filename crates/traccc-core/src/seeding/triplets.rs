//! Completes doublets to triplets with a bottom spacepoint.

use algebra::{Integer, Mask, Scalar, Vector3, Wide};
use traccc_model::records::{Counter, Spacepoint};
use vecmem::AppendView;

use super::tables::sector_bit;
use super::window::{Interval, TrackBundle};
use super::{
    Circle, Doublet, Layer, LayerLink, SeedCuts, SeedSelection, SeedingTables, SpacepointGrid,
    for_each_filtered,
};
use crate::kernel::{ItemKernel, Memory, in_use};

/// The number of standard deviations by which a triplet's curvature and d0 may exceed their cuts.
/// It is a pure number of the algorithm.
const ACCEPTANCE_SIGMAS: f64 = 2.5;
/// The most that (d0/σ)² adds to the cost, a pure number. Prompt tracks are favoured, but displaced
/// ones must remain possible.
const MAX_D0_COST: f64 = 8.0;

/// A bottom, a middle and a top spacepoint, as indices into the grid.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Triplet<S: Scalar> {
    /// The curvature of the circle through the three points, in 1/mm.
    pub curvature: S,
    /// −2 ln of the triplet's likelihood, up to a constant. It is infinite once the triplet is
    /// rejected.
    pub cost: S,
    pub bottom: S::Integer,
    pub middle: S::Integer,
    pub top: S::Integer,
    pub padding: S::Integer,
}

algebra::pod!(Triplet<S: Scalar> { curvature, cost, bottom, middle, top, padding });
algebra::wide!(Triplet<S: Scalar> { curvature, cost, bottom, middle, top, padding });

/// Finds the bottom points of each doublet.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindTriplets<S: Scalar> {
    pub(crate) tables: SeedingTables<S::Number>,
    pub(crate) grid: SpacepointGrid<S::Number>,
    pub(crate) doublets: AppendView<Doublet>,
    pub(crate) triplets: AppendView<Triplet<S::Number>>,
    pub(crate) selection: SeedSelection,
}

/// The properties of a doublet that the test of each of its bottom points needs.
struct DoubletGeometry<S: Scalar> {
    middle: Spacepoint<S>,
    top: Spacepoint<S>,
    middle_layer: Layer<S>,
    top_layer: Layer<S>,
    /// The curvature of the circle through both points and the beam spot, in 1/mm.
    prompt_curvature: S,
}

impl<S: Scalar> ItemKernel for FindTriplets<S> {
    type Item = S::Integer;
    const NAME: &'static str = "find_triplets";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 256;

    fn capacity(&self) -> u32 {
        self.doublets.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.doublets)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let (Memory { constants, work, .. }, Self { tables, grid, .. }) = (memory, self);
        let (lanes, cuts) = (in_use(item), SeedCuts::<S>::splat(tables.cuts));
        let Doublet::<S::Integer> { middle, top } =
            self.doublets.items.gather(work, item.masked(lanes));
        let attributes = grid.attributes::<S>(work, middle);
        let lanes = self.selection.not_abandoned(work, lanes, attributes.measurement);
        if !lanes.any() {
            return;
        }
        let (m, t) = (grid.point::<S>(work, middle), grid.point::<S>(work, top));
        let doublet = DoubletGeometry {
            middle: m,
            top: t,
            middle_layer: tables.layer(constants, attributes.layer()),
            top_layer: tables.layer(constants, grid.attributes::<S>(work, top).layer()),
            prompt_curvature: Circle::curvature_through(Vector3::ZERO, m.position, t.position),
        };

        // The search window allows for scattering at the middle point and for the points' errors,
        // at the greatest curvature that the doublet can have.
        let inverse_step = S::ONE / (t.r - m.r);
        let (slope, coupling) =
            ((t.position.z - m.position.z) * inverse_step, S::ONE / (m.r * t.r));
        let curvature = (S::TWO * cuts.max_d0)
            .mul_add(coupling, doublet.prompt_curvature.abs())
            .lesser(cuts.max_curvature);
        let scattering = doublet.middle_layer.scattering_variance(curvature, slope);
        let z_variance = doublet.middle_layer.z_variance(slope);
        let slope_variance_of_points =
            (z_variance + doublet.top_layer.z_variance(slope)) * inverse_step.squared();
        let slope_error = (scattering
            .mul_add(slope.mul_add(slope, S::ONE), slope_variance_of_points)
            * cuts.max_triplet_chi2)
            .sqrt();
        let margin = (S::of(4.0) * z_variance * cuts.max_triplet_chi2).sqrt();
        let d0_margin = scattering.sqrt() * S::of(ACCEPTANCE_SIGMAS) * m.r;
        // The curvature is tied to d0, so its limit may narrow the range of d0.
        let per_curvature = S::HALF * m.r * t.r;
        let d0 = Interval::between(
            ((-cuts.max_curvature - doublet.prompt_curvature) * per_curvature)
                .greater(-cuts.max_d0),
            ((cuts.max_curvature - doublet.prompt_curvature) * per_curvature).lesser(cuts.max_d0),
        );
        let bundle = TrackBundle {
            point: m,
            phi: m.position.phi(),
            slope: Interval { middle: slope, half: slope_error },
            half_curvature: Interval { middle: doublet.prompt_curvature * S::HALF, half: S::ZERO },
            d0: Interval { half: d0.half + d0_margin, ..d0 },
            coupling,
            margin: [S::of(4.0) * doublet.middle_layer.variance[0].sqrt(), margin],
        };

        let (first_bin, mut tested) =
            (attributes.event() * tables.bins_per_event, S::Integer::from(0));
        let region = doublet.middle_layer.region(attributes.layer(), m.r, m.position.z);
        let sector = sector_bit(bundle.phi);
        for_each_filtered(
            lanes,
            tables.bottoms.gather_row(constants, region),
            #[inline(always)]
            |link| {
                tables.bottoms.items.gather::<LayerLink<S>>(constants, link).allows(sector, slope)
            },
            #[inline(always)]
            |lanes, link| {
                let link: LayerLink<S> = tables.bottoms.items.gather(constants, link);
                let layer = tables.layer(constants, link.layer);
                let Some((lanes, window)) = bundle.window(lanes, &layer, false) else { return };
                grid.search(
                    memory,
                    lanes,
                    first_bin,
                    (&layer, &window),
                    &mut tested,
                    #[inline(always)]
                    |mut lanes, bottom| {
                        let b = grid.point::<S>(work, bottom);
                        let (dz, dr) = (m.position.z - b.position.z, m.r - b.r);
                        lanes &= cuts.min_step.is_at_most(dr)
                            & (-slope)
                                .mul_add(dr, dz)
                                .abs()
                                .is_at_most(window.slope.half.mul_add(dr, margin));
                        if lanes.any() {
                            lanes &= grid.attributes::<S>(work, bottom).allows_slope(dz, dr);
                        }
                        if lanes.any()
                            && let Some((lanes, curvature, cost)) =
                                self.evaluate(lanes, &doublet, &b, &layer)
                        {
                            grid.batch.work(
                                memory,
                                lanes,
                                attributes.event(),
                                Counter::Triplets,
                                None,
                                1.into(),
                            );
                            let triplet =
                                Triplet { curvature, cost, bottom, middle, top, padding: 0.into() };
                            let lanes =
                                self.selection.count_triplet(work, lanes, attributes.measurement);
                            if lanes.any() {
                                self.triplets.push_lanes(work, lanes, triplet);
                            }
                        }
                    },
                );
            },
        );
        self.selection.abandon(work, grid.exceeds_limit(tested), attributes.measurement);
        grid.count_tested(memory, lanes, attributes.event(), tested);
    }
}

impl<S: Scalar> FindTriplets<S> {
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
