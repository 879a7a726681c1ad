//! Completing doublets with a bottom point.

use algebra::{Real, Vector3};
use bytemuck::AnyBitPattern;
use vecmem::AppendView;

use super::window::{Bundle, Span};
use super::{Bins, Circle, Doublet, Layer, Spacepoint, Tables, for_each_viable};
use crate::batch::Counter;
use crate::kernel::{Capacity, ItemKernel, Memory};

/// Standard deviations by which a triplet's curvature and d0 may lie outside the cuts.
const ACCEPTANCE_SIGMAS: f64 = 2.5;
/// The most that a large d0 adds to the cost. Prompt tracks are the likelier, but not the only ones.
const MAX_D0_COST: f64 = 8.0;

/// Three binned points.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct Triplet<S: Real> {
    pub curvature: S,
    /// −2 ln of its likelihood, up to a constant. Infinite once it is turned down.
    pub cost: S,
    pub bottom: u32,
    pub middle: u32,
    pub top: u32,
    pub padding: u32,
}

/// Finds the bottom points of each doublet.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindTriplets<S: Real> {
    pub(crate) tables: Tables<S>,
    pub(crate) bins: Bins<S>,
    pub(crate) doublets: AppendView<Doublet>,
    pub(crate) triplets: AppendView<Triplet<S>>,
}

/// What every bottom point of one doublet is judged against.
struct Pair<S: Real> {
    middle: Spacepoint<S>,
    top: Spacepoint<S>,
    middle_layer: Layer<S>,
    top_layer: Layer<S>,
    /// Of the circle through both and the origin.
    prompt_curvature: S,
}

impl<S: Real> ItemKernel for FindTriplets<S> {
    const NAME: &'static str = "find_triplets";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 2048;

    fn capacity(&self) -> u32 {
        self.doublets.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(Capacity::Doublets, self.doublets)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (Memory { constants, work, .. }, Self { tables, bins, .. }) = (memory, self);
        let Doublet { middle, top } = self.doublets.items.get(work, index);
        let (m, t, cuts) = (bins.point(work, middle), bins.point(work, top), &tables.cuts);
        let layer_index = bins.layer(work, middle);
        let pair = Pair {
            middle: m,
            top: t,
            middle_layer: tables.layer(constants, layer_index),
            top_layer: tables.layer(constants, bins.layer(work, top)),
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

        let event = bins.event(work, middle);
        let (first_bin, mut tested) = (event * tables.bins, 0);
        let links =
            tables.bottoms.row(constants, tables.region(constants, layer_index, m.r, m.position.z));
        for_each_viable(
            links,
            |link| tables.bottoms.items.get(constants, link).admits(slope),
            #[inline(always)]
            |link| {
                let link = tables.bottoms.items.get(constants, link);
                let layer = tables.layer(constants, link.layer);
                let Some(window) = bundle.window(&layer, -S::ONE) else { return };
                tested += bins.search(
                    memory,
                    first_bin,
                    &layer,
                    &window,
                    #[inline(always)]
                    |bottom| {
                        let b = bins.point(work, bottom);
                        let (dz, dr) = (m.position.z - b.position.z, m.r - b.r);
                        if (dr >= cuts.min_step)
                            & ((-slope).mul_add(dr, dz).abs()
                                <= window.slope.half.mul_add(dr, blur))
                            && bins.tag(work, bottom).admits(dz, dr)
                            && let Some((curvature, cost)) = self.judge(&pair, &b, &layer)
                        {
                            bins.batch.work(memory, event, Counter::Triplets, None, 1);
                            self.triplets.push(
                                work,
                                Triplet { curvature, cost, bottom, middle, top, padding: 0 },
                            );
                        }
                    },
                );
            },
        );
        bins.count(memory, middle, tested);
    }
}

impl<S: Real> FindTriplets<S> {
    /// The curvature and the cost of a triplet that passes the cuts.
    #[inline(always)]
    fn judge(&self, pair: &Pair<S>, bottom: &Spacepoint<S>, layer: &Layer<S>) -> Option<(S, S)> {
        let (b, m, t, cuts) =
            (bottom.position, pair.middle.position, pair.top.position, &self.tables.cuts);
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
        if chi2 <= cuts.max_triplet_chi2
            && curvature.abs() <= curvature_error.mul_add(sigmas, cuts.max_curvature)
            && d0.abs() <= d0_error.mul_add(sigmas, cuts.max_d0)
        {
            let d0_cost = S::of(MAX_D0_COST).lesser((d0 / d0_error).squared());
            Some((curvature, chi2 + d0_cost + z_variance.ln()))
        } else {
            None
        }
    }
}
