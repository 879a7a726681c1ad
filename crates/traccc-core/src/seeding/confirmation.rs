//! Tests triplets against a fourth spacepoint.

use algebra::{Integer, Mask, Scalar, Vector3, Wide};
use traccc_model::records::Counter;
use vecmem::AppendView;

use super::tables::sector_bit;
use super::window::{Interval, TrackBundle};
use super::{
    Circle, LayerLink, SeedCuts, SeedSelection, SeedingTables, SpacepointGrid, Triplet,
    for_each_filtered,
};
use crate::kernel::{ItemKernel, Memory, in_use};

/// The cost of a missing fourth point, in passes that do not need one, and for a track that
/// reaches no further layer of its kind. It is a pure number, chosen to exceed the cost of any fourth point.
const UNCONFIRMED_COST: f64 = 100.0;

/// Adds the cost of its best fourth point to each triplet, and submits the triplet to the
/// selection.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ConfirmTriplets<S: Scalar> {
    pub(crate) tables: SeedingTables<S::Number>,
    pub(crate) grid: SpacepointGrid<S::Number>,
    pub(crate) triplets: AppendView<Triplet<S::Number>>,
    pub(crate) selection: SeedSelection,
}

impl<S: Scalar> ItemKernel for ConfirmTriplets<S> {
    type Item = S::Integer;
    const NAME: &'static str = "confirm_triplets";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 64;
    const SPREAD: u32 = 24;

    fn capacity(&self) -> u32 {
        self.triplets.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.triplets)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let lanes = in_use(item);
        let mut triplet: Triplet<S> = self.triplets.items.gather(memory.work, item.confined(lanes));
        let fallback = if self.tables.cuts.needs_confirmation == 1 {
            S::INFINITY
        } else {
            S::of(UNCONFIRMED_COST)
        };
        let active = self.selection.not_abandoned(memory.work, lanes, triplet.middle);
        let (fourth, is_complete) = self.best_fourth(memory, active, &triplet);
        triplet.cost += S::select(is_complete, fallback.lesser(fourth), S::INFINITY);
        self.triplets.items.scatter(memory.work, lanes, item, triplet);
        (lanes & triplet.cost.is_finite()).for_each(
            #[inline(always)]
            |lane| self.selection.submit(memory.work, &self.grid, &triplet.lane(lane)),
        );
    }
}

impl<S: Scalar> ConfirmTriplets<S> {
    /// Returns the least cost of a fourth point, which is infinite if there is none, and those of
    /// `lanes` whose search stayed within the work limit.
    ///
    /// The cost is χ² + ln(V⊥ V_z). V⊥ and V_z are the variances of the point's residuals from the
    /// helix, across the track in x-y and in z, in mm². χ² is the sum of the two squared pulls.
    #[inline(always)]
    fn best_fourth(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        triplet: &Triplet<S>,
    ) -> (S, S::Mask) {
        let (Memory { constants, work, .. }, Self { tables, grid, .. }) = (memory, self);
        let (b, m) = (grid.point::<S>(work, triplet.bottom), grid.point::<S>(work, triplet.middle));
        let (t, attributes) =
            (grid.point::<S>(work, triplet.top), grid.attributes::<S>(work, triplet.top));
        let top_layer = tables.layer::<S>(constants, attributes.layer());
        let middle_layer =
            tables.layer::<S>(constants, grid.attributes::<S>(work, triplet.middle).layer());
        let (cuts, curvature) = (SeedCuts::<S>::splat(tables.cuts), triplet.curvature);

        let circle = Circle::new(m.position, t.position, curvature);
        let (inner, outer) =
            (Circle::new(b.position, m.position, curvature).length(), circle.length());
        let (cot_theta, slope) = (circle.cot_theta(), (t.position.z - m.position.z) / (t.r - m.r));
        let prompt_curvature = Circle::curvature_through(Vector3::ZERO, m.position, t.position);
        let scattering_curvature =
            curvature.abs().greater(prompt_curvature.abs()).lesser(cuts.max_curvature);
        let sin_beta = S::HALF * scattering_curvature * t.r;
        let (across, in_z) = (top_layer.across_variance(sin_beta), top_layer.z_variance(cot_theta));

        // The variances of φ and cot θ as the track leaves the top point, and of half its
        // curvature. The sagitta of three evenly spaced points has 1.5 times the variance of one
        // point.
        let scattering = top_layer.scattering_variance(scattering_curvature, cot_theta);
        let inverse_outer = S::ONE / outer;
        let phi_variance = (across + across).mul_add(inverse_outer.squared(), scattering);
        let slope_variance = scattering.mul_add(
            cot_theta.mul_add(cot_theta, S::ONE),
            (in_z + middle_layer.z_variance(cot_theta)) * inverse_outer.squared(),
        );
        let sagitta = S::of(1.5)
            * middle_layer.across_variance(sin_beta)
            * (S::ONE / inner + inverse_outer).squared();
        let half_curvature_variance =
            (middle_layer.scattering_variance(scattering_curvature, cot_theta) + sagitta)
                / (inner + outer).squared();

        let sigmas = cuts.max_confirmation_chi2.sqrt();
        let (inverse_r, normal) = (S::ONE / t.r, circle.normal());
        // After a path s, a kink α has moved φ by α s/r. Adding α/r to k/2 moves it at least as far.
        let half_curvature_error = phi_variance.sqrt() * inverse_r
            + half_curvature_variance.sqrt() * S::ONE.greater(outer * inverse_r);
        let (d0, slope_error) = (circle.offset_by(normal, Vector3::ZERO), slope_variance.sqrt());
        let first_bin = attributes.event() * tables.bins_per_event;
        let (mut best, mut tested) = (S::INFINITY, S::Integer::from(0));
        let links = tables
            .fourths
            .gather_row(constants, top_layer.region(attributes.layer(), t.r, t.position.z));
        let (phi, mut reaches_layer) = (t.position.phi(), S::Mask::NONE);
        let sector = sector_bit(phi);
        for_each_filtered(
            lanes,
            links,
            #[inline(always)]
            |link| {
                tables.fourths.items.gather::<LayerLink<S>>(constants, link).allows(sector, slope)
            },
            #[inline(always)]
            |lanes, link| {
                let link: LayerLink<S> = tables.fourths.items.gather(constants, link);
                let layer = tables.layer::<S>(constants, link.layer);
                let point_variances =
                    [layer.across_variance(sin_beta) + across, layer.z_variance(cot_theta) + in_z];
                let bundle = TrackBundle {
                    point: t,
                    inverse_r,
                    phi,
                    slope: Interval { middle: slope, half: sigmas * slope_error },
                    half_curvature: Interval {
                        middle: curvature * S::HALF,
                        half: sigmas * half_curvature_error,
                    },
                    d0: Interval { middle: d0, half: S::ZERO },
                    coupling: S::ZERO,
                    margin: [
                        sigmas * point_variances[0].sqrt(),
                        sigmas * point_variances[1].sqrt(),
                    ],
                };
                let Some((lanes, window)) = bundle.window(lanes, &layer, true) else { return };
                // A stereo point needs two hits and is coarse, so it cannot veto a triplet of pixels.
                reaches_layer |= lanes & layer.is_stereo.is_at_most(top_layer.is_stereo);
                grid.search(
                    memory,
                    lanes,
                    first_bin,
                    (&layer, &window),
                    &mut tested,
                    #[inline(always)]
                    |mut lanes, fourth| {
                        let f = grid.point::<S>(work, fourth);
                        let (dz, dr) = (f.position.z - t.position.z, f.r - t.r);
                        lanes &= S::ZERO.is_below(dr)
                            & (-slope)
                                .mul_add(dr, dz)
                                .abs()
                                .is_at_most(window.slope.half.mul_add(dr, bundle.margin[1]));
                        // This upper bound on the variance across the track needs no square root. The square
                        // of an arc is c² (1 + κ²c²/12 + …) for the chord c, and 1/7 in place of 1/12
                        // covers the higher terms up to a turn of 110°.
                        let (step, miss) =
                            (f.position - t.position, circle.offset_by(normal, f.position));
                        let chord2 = step.dot_xy(step);
                        let path2 = (curvature.squared() * chord2)
                            .mul_add(S::of(1.0 / 7.0), S::ONE)
                            * chord2;
                        let variance = (S::TWO * half_curvature_variance)
                            .mul_add(outer.mul_add(outer, path2), phi_variance)
                            .mul_add(path2, point_variances[0]);
                        lanes &= miss.squared().is_at_most(cuts.max_confirmation_chi2 * variance);
                        if lanes.any() {
                            lanes &= grid.attributes::<S>(work, fourth).allows_slope(dz, dr);
                        }
                        if lanes.any() {
                            let path = Circle::new(t.position, f.position, curvature).length();
                            let direction_variance = half_curvature_variance
                                .mul_add((path + outer).squared(), phi_variance);
                            let across_variance =
                                direction_variance.mul_add(path.squared(), point_variances[0]);
                            let z_variance =
                                slope_variance.mul_add(path.squared(), point_variances[1]);
                            let chi2 = miss.squared() / across_variance
                                + (-cot_theta).mul_add(path, dz).squared() / z_variance;
                            lanes &= chi2.is_at_most(cuts.max_confirmation_chi2);
                            if lanes.any() {
                                best.set_if(
                                    lanes,
                                    best.lesser(chi2 + (across_variance * z_variance).ln()),
                                );
                            }
                        }
                    },
                );
            },
        );
        grid.count_tested(memory, lanes, attributes.event(), tested);
        let exceeds_limit = grid.exceeds_limit(tested);
        grid.batch.count_lanes(memory, exceeds_limit, attributes.event(), Counter::SeedingLimited);
        best.set_if(!reaches_layer, best.lesser(S::of(UNCONFIRMED_COST)));
        (best, lanes & !exceeds_limit)
    }
}
