//! Completing doublets with a bottom point.

use algebra::{Integer, Mask, Scalar, Vector3, Wide};
use traccc_model::records::{Counter, Spacepoint};
use vecmem::AppendView;

use super::window::{Bundle, Span};
use super::{Bins, Circle, Cuts, Doublet, Election, Layer, Link, Tables, for_each_viable};
use crate::kernel::{ItemKernel, Memory, in_use};

/// Standard deviations by which a triplet's curvature and d0 may lie outside the cuts.
const ACCEPTANCE_SIGMAS: f64 = 2.5;
/// The most that a large d0 adds to the cost. Prompt tracks are the likelier, but not the only ones.
const MAX_D0_COST: f64 = 8.0;

/// Three binned points.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Triplet<S: Scalar> {
    pub curvature: S,
    /// −2 ln of its likelihood, up to a constant. Infinite once it is turned down.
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
    pub(crate) tables: Tables<S::Number>,
    pub(crate) bins: Bins<S::Number>,
    pub(crate) doublets: AppendView<Doublet>,
    pub(crate) triplets: AppendView<Triplet<S::Number>>,
    pub(crate) election: Election,
}

/// What every bottom point of one doublet is judged against.
struct Pair<S: Scalar> {
    middle: Spacepoint<S>,
    top: Spacepoint<S>,
    middle_layer: Layer<S>,
    top_layer: Layer<S>,
    /// Of the circle through both and the origin.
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
        let (Memory { constants, work, .. }, Self { tables, bins, .. }) = (memory, self);
        let (lanes, cuts) = (in_use(item), Cuts::<S>::splat(tables.cuts));
        let Doublet::<S::Integer> { middle, top } =
            self.doublets.items.gather(work, item.masked(lanes));
        let (m, t, tag) = (
            bins.point::<S>(work, middle),
            bins.point::<S>(work, top),
            bins.tag::<S>(work, middle),
        );
        let pair = Pair {
            middle: m,
            top: t,
            middle_layer: tables.layer(constants, tag.layer()),
            top_layer: tables.layer(constants, bins.tag::<S>(work, top).layer()),
            prompt_curvature: Circle::curvature_through(Vector3::ZERO, m.position, t.position),
        };

        let inverse_step = S::ONE / (t.r - m.r);
        let (slope, coupling) =
            ((t.position.z - m.position.z) * inverse_step, S::ONE / (m.r * t.r));
        let curvature = (S::TWO * cuts.max_d0)
            .mul_add(coupling, pair.prompt_curvature.abs())
            .lesser(cuts.max_curvature);
        let kink = pair.middle_layer.kink_variance(curvature, slope);
        let z_variance = pair.middle_layer.z_variance(slope);
        let of_points = (z_variance + pair.top_layer.z_variance(slope)) * inverse_step.squared();
        let slope_error =
            (kink.mul_add(slope.mul_add(slope, S::ONE), of_points) * cuts.max_triplet_chi2).sqrt();
        let blur = (S::of(4.0) * z_variance * cuts.max_triplet_chi2).sqrt();
        let kink_in_phi = kink.sqrt() * S::of(ACCEPTANCE_SIGMAS) * m.r;
        let bundle = Bundle {
            point: m,
            phi: m.position.phi(),
            slope: Span { middle: slope, half: slope_error },
            half_curvature: Span { middle: pair.prompt_curvature * S::HALF, half: S::ZERO },
            d0: Span { middle: S::ZERO, half: cuts.max_d0 + kink_in_phi },
            coupling,
            blur: [S::of(4.0) * pair.middle_layer.variance[0].sqrt(), blur],
        };

        let (first_bin, mut tested) = (tag.event() * tables.bins, S::Integer::from(0));
        let region = pair.middle_layer.region(tag.layer(), m.r, m.position.z);
        for_each_viable(
            self.election.still_standing(work, lanes, tag.measurement),
            tables.bottoms.gather_row(constants, region),
            #[inline(always)]
            |link| tables.bottoms.items.gather::<Link<S>>(constants, link).admits(slope),
            #[inline(always)]
            |lanes, link| {
                let link: Link<S> = tables.bottoms.items.gather(constants, link);
                let layer = tables.layer(constants, link.layer);
                let Some((lanes, window)) = bundle.window(lanes, &layer, false) else { return };
                bins.search(
                    memory,
                    lanes,
                    first_bin,
                    (&layer, &window),
                    &mut tested,
                    #[inline(always)]
                    |mut lanes, bottom| {
                        let b = bins.point::<S>(work, bottom);
                        let (dz, dr) = (m.position.z - b.position.z, m.r - b.r);
                        lanes &= cuts.min_step.is_at_most(dr)
                            & (-slope)
                                .mul_add(dr, dz)
                                .abs()
                                .is_at_most(window.slope.half.mul_add(dr, blur));
                        if lanes.any() {
                            lanes &= bins.tag::<S>(work, bottom).admits(dz, dr);
                        }
                        if lanes.any()
                            && let Some((lanes, curvature, cost)) =
                                self.judge(lanes, &pair, &b, &layer)
                        {
                            bins.batch.work(
                                memory,
                                lanes,
                                tag.event(),
                                Counter::Triplets,
                                None,
                                1.into(),
                            );
                            let triplet =
                                Triplet { curvature, cost, bottom, middle, top, padding: 0.into() };
                            let lanes = self.election.admit(work, lanes, tag.measurement);
                            if lanes.any() {
                                self.triplets.push_lanes(work, lanes, triplet);
                            }
                        }
                    },
                );
            },
        );
        self.election.give_up(work, bins.is_cut_short(tested), tag.measurement);
        bins.count(memory, lanes, tag.event(), tested);
    }
}

impl<S: Scalar> FindTriplets<S> {
    /// The curvature and the cost of a triplet, and those of `lanes` in which it passes the cuts.
    #[inline(always)]
    fn judge(
        &self,
        lanes: S::Mask,
        pair: &Pair<S>,
        bottom: &Spacepoint<S>,
        layer: &Layer<S>,
    ) -> Option<(S::Mask, S, S)> {
        let (b, m, t, cuts) = (
            bottom.position,
            pair.middle.position,
            pair.top.position,
            Cuts::<S>::splat(self.tables.cuts),
        );
        let curvature = Circle::curvature_through(b, m, t);
        let (inner, outer) = (Circle::new(b, m, curvature).length(), Circle::new(m, t, curvature));
        let (cot_theta, ratio) = (outer.cot_theta(), inner / outer.length());
        let softest =
            curvature.abs().greater(pair.prompt_curvature.abs()).lesser(cuts.max_curvature);
        let kink = pair.middle_layer.kink_variance(softest, cot_theta) * inner.squared();

        // The errors of the bottom point about the line through the other two.
        let weights = [(S::ONE + ratio).squared(), ratio.squared()];
        let z_variance = kink
            .mul_add(cot_theta.mul_add(cot_theta, S::ONE), layer.z_variance(cot_theta))
            + weights[0] * pair.middle_layer.z_variance(cot_theta)
            + weights[1] * pair.top_layer.z_variance(cot_theta);
        let sin_beta = S::HALF * softest * pair.middle.r;
        let across_variance = kink
            + layer.across_variance(sin_beta)
            + weights[0] * pair.middle_layer.across_variance(sin_beta)
            + weights[1] * pair.top_layer.across_variance(sin_beta);

        let chi2 = cot_theta.mul_add(inner, b.z - m.z).squared() / z_variance;
        let curvature_error = S::TWO * across_variance.sqrt() / (inner * (inner + outer.length()));
        let (d0, d0_error) =
            (outer.offset(Vector3::ZERO), S::HALF * curvature_error * pair.middle.r * pair.top.r);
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
