//! Testing triplets against a fourth point.

use algebra::{Real, Vector3};
use vecmem::AppendView;

use super::window::{Bundle, Span};
use super::{Bins, Circle, Election, Tables, Triplet, for_each_viable};
use crate::kernel::{Capacity, ItemKernel, Memory};

/// Added to the cost of a triplet with no fourth point, where those are kept: more than any has.
const UNCONFIRMED_COST: f64 = 100.0;

/// Adds the cost of each triplet's best fourth point, and enters it for its middle point.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ConfirmTriplets<S: Real> {
    pub(crate) tables: Tables<S>,
    pub(crate) bins: Bins<S>,
    pub(crate) triplets: AppendView<Triplet<S>>,
    pub(crate) election: Election,
}

impl<S: Real> ItemKernel for ConfirmTriplets<S> {
    const NAME: &'static str = "confirm_triplets";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 1024;
    const SPREAD: u32 = 24;

    fn capacity(&self) -> u32 {
        self.triplets.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(Capacity::Triplets, self.triplets)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let mut triplet = self.triplets.items.get(memory.work, index);
        let fallback = if self.tables.cuts.needs_confirmation == 1 {
            S::INFINITY
        } else {
            S::of(UNCONFIRMED_COST)
        };
        triplet.cost += fallback.lesser(self.best_fourth(memory, &triplet));
        self.triplets.items.set(memory.work, index, triplet);
        if triplet.cost.is_finite() {
            self.election.enter(memory.work, &self.bins, &triplet);
        }
    }
}

impl<S: Real> ConfirmTriplets<S> {
    /// The least cost of a fourth point; infinite if there is none.
    #[inline(always)]
    fn best_fourth(&self, memory: Memory<'_>, triplet: &Triplet<S>) -> S {
        let (Memory { constants, work, .. }, Self { tables, bins, .. }) = (memory, self);
        let (b, m) = (bins.point(work, triplet.bottom), bins.point(work, triplet.middle));
        let (t, top_layer_index) = (bins.point(work, triplet.top), bins.layer(work, triplet.top));
        let top_layer = tables.layer(constants, top_layer_index);
        let middle_layer = tables.layer(constants, bins.layer(work, triplet.middle));
        let (cuts, curvature) = (&tables.cuts, triplet.curvature);

        let circle = Circle::new(m.position, t.position, curvature);
        let (inner, outer) =
            (Circle::new(b.position, m.position, curvature).length(), circle.length());
        let (cot_theta, slope) = (circle.cot_theta(), (t.position.z - m.position.z) / (t.r - m.r));
        let prompt = Circle::curvature_through(Vector3::ZERO, m.position, t.position);
        let softest = curvature.abs().greater(prompt.abs()).lesser(cuts.max_curvature);
        let sin_beta = S::HALF * softest * t.r;
        let (across, in_z) = (top_layer.across_variance(sin_beta), top_layer.z_variance(cot_theta));

        // The variances of the direction as it leaves the top point, and of half the curvature.
        let kink = top_layer.kink_variance(softest, cot_theta);
        let inverse_outer = S::ONE / outer;
        let phi_variance = (across + across).mul_add(inverse_outer.squared(), kink);
        let slope_variance = kink.mul_add(
            cot_theta.mul_add(cot_theta, S::ONE),
            (in_z + middle_layer.z_variance(cot_theta)) * inverse_outer.squared(),
        );
        let sagitta = S::of(1.5)
            * middle_layer.across_variance(sin_beta)
            * (S::ONE / inner + inverse_outer).squared();
        let bend_variance =
            (middle_layer.kink_variance(softest, cot_theta) + sagitta) / (inner + outer).squared();

        let sigmas = cuts.max_confirmation_chi2.sqrt();
        let first_bin = bins.event(work, triplet.top) * tables.bins;
        let (mut best, mut tested) = (S::INFINITY, 0);
        let links = tables
            .fourths
            .row(constants, tables.region(constants, top_layer_index, t.r, t.position.z));
        for_each_viable(
            links,
            |link| tables.fourths.items.get(constants, link).admits(slope),
            #[inline(always)]
            |link| {
                let link = tables.fourths.items.get(constants, link);
                let layer = tables.layer(constants, link.layer);
                let own =
                    [layer.across_variance(sin_beta) + across, layer.z_variance(cot_theta) + in_z];
                // At the path s a turn by α has moved φ by α s/r: as much as α/r added to k/2, at most.
                let turn =
                    phi_variance.sqrt() / t.r + bend_variance.sqrt() * S::ONE.greater(outer / t.r);
                let bundle = Bundle {
                    point: t,
                    phi: t.position.phi(),
                    slope: Span { middle: slope, half: sigmas * slope_variance.sqrt() },
                    half_curvature: Span { middle: curvature * S::HALF, half: sigmas * turn },
                    d0: Span { middle: circle.offset(Vector3::ZERO), half: S::ZERO },
                    coupling: S::ZERO,
                    blur: [sigmas * own[0].sqrt(), sigmas * own[1].sqrt()],
                };
                let Some(window) = bundle.window(&layer, S::ONE) else { return };
                tested += bins.search(
                    memory,
                    first_bin,
                    &layer,
                    &window,
                    #[inline(always)]
                    |fourth| {
                        let f = bins.point(work, fourth);
                        let (dz, dr) = (f.position.z - t.position.z, f.r - t.r);
                        if (dr > S::ZERO)
                            & ((-slope).mul_add(dr, dz).abs()
                                <= window.slope.half.mul_add(dr, bundle.blur[1]))
                            && bins.tag(work, fourth).admits(dz, dr)
                        {
                            let path = Circle::new(t.position, f.position, curvature).length();
                            let of_direction =
                                bend_variance.mul_add((path + outer).squared(), phi_variance);
                            let across_variance = of_direction.mul_add(path.squared(), own[0]);
                            let z_variance = slope_variance.mul_add(path.squared(), own[1]);
                            let chi2 = circle.offset(f.position).squared() / across_variance
                                + (-cot_theta).mul_add(path, dz).squared() / z_variance;
                            if chi2 <= cuts.max_confirmation_chi2 {
                                best = best.lesser(chi2 + (across_variance * z_variance).ln());
                            }
                        }
                    },
                );
            },
        );
        bins.count(memory, triplet.top, tested);
        best
    }
}
