//! Testing triplets against a fourth point.

use algebra::{Integer, Mask, Scalar, Vector3, Wide};
use traccc_model::records::Counter;
use vecmem::AppendView;

use super::window::{Bundle, Span};
use super::{Bins, Circle, Cuts, Election, Link, Tables, Triplet, for_each_viable};
use crate::kernel::{ItemKernel, Memory, in_use};

/// Added to the cost of a triplet with no fourth point, where those are kept: more than any has.
const UNCONFIRMED_COST: f64 = 100.0;

/// Adds the cost of each triplet's best fourth point, and enters it for its middle point.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ConfirmTriplets<S: Scalar> {
    pub(crate) tables: Tables<S::Number>,
    pub(crate) bins: Bins<S::Number>,
    pub(crate) triplets: AppendView<Triplet<S::Number>>,
    pub(crate) election: Election,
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
        let middle = self.bins.tag::<S>(memory.work, triplet.middle).measurement;
        let standing = self.election.still_standing(memory.work, lanes, middle);
        let (fourth, is_whole) = self.best_fourth(memory, standing, &triplet);
        triplet.cost += S::select(is_whole, fallback.lesser(fourth), S::INFINITY);
        self.triplets.items.scatter(memory.work, lanes, item, triplet);
        (lanes & triplet.cost.is_finite()).for_each(
            #[inline(always)]
            |lane| self.election.enter(memory.work, &self.bins, &triplet.lane(lane)),
        );
    }
}

impl<S: Scalar> ConfirmTriplets<S> {
    /// The least cost of a fourth point; infinite if there is none. And those of `lanes` that have tried all.
    #[inline(always)]
    fn best_fourth(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        triplet: &Triplet<S>,
    ) -> (S, S::Mask) {
        let (Memory { constants, work, .. }, Self { tables, bins, .. }) = (memory, self);
        let (b, m) = (bins.point::<S>(work, triplet.bottom), bins.point::<S>(work, triplet.middle));
        let (t, tag) = (bins.point::<S>(work, triplet.top), bins.tag::<S>(work, triplet.top));
        let top_layer = tables.layer::<S>(constants, tag.layer());
        let middle_layer =
            tables.layer::<S>(constants, bins.tag::<S>(work, triplet.middle).layer());
        let (cuts, curvature) = (Cuts::<S>::splat(tables.cuts), triplet.curvature);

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
        let first_bin = tag.event() * tables.bins;
        let (mut best, mut tested) = (S::INFINITY, S::Integer::from(0));
        let links =
            tables.fourths.gather_row(constants, top_layer.region(tag.layer(), t.r, t.position.z));
        for_each_viable(
            lanes,
            links,
            #[inline(always)]
            |link| tables.fourths.items.gather::<Link<S>>(constants, link).admits(slope),
            #[inline(always)]
            |lanes, link| {
                let link: Link<S> = tables.fourths.items.gather(constants, link);
                let layer = tables.layer::<S>(constants, link.layer);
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
                let Some((lanes, window)) = bundle.window(lanes, &layer, true) else { return };
                bins.search(
                    memory,
                    lanes,
                    first_bin,
                    (&layer, &window),
                    &mut tested,
                    #[inline(always)]
                    |mut lanes, fourth| {
                        let f = bins.point::<S>(work, fourth);
                        let (dz, dr) = (f.position.z - t.position.z, f.r - t.r);
                        lanes &= S::ZERO.is_below(dr)
                            & (-slope)
                                .mul_add(dr, dz)
                                .abs()
                                .is_at_most(window.slope.half.mul_add(dr, bundle.blur[1]));
                        if lanes.any() {
                            lanes &= bins.tag::<S>(work, fourth).admits(dz, dr);
                        }
                        if lanes.any() {
                            let path = Circle::new(t.position, f.position, curvature).length();
                            let of_direction =
                                bend_variance.mul_add((path + outer).squared(), phi_variance);
                            let across_variance = of_direction.mul_add(path.squared(), own[0]);
                            let z_variance = slope_variance.mul_add(path.squared(), own[1]);
                            let chi2 = circle.offset(f.position).squared() / across_variance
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
        bins.count(memory, lanes, tag.event(), tested);
        let is_cut_short = bins.is_cut_short(tested);
        bins.batch.count_lanes(memory, is_cut_short, tag.event(), Counter::SeedingLimited);
        (best, lanes & !is_cut_short)
    }
}
