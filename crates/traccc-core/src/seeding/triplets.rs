//! Completes doublets to triplets with a bottom spacepoint.

use core::mem::MaybeUninit;

use algebra::{Integer, Mask, Scalar, Vector3, Wide};
use simt::Subgroup;
use traccc_model::records::Spacepoint;
use vecmem::AppendView;

use super::bottoms::{Band, ZWindow};
use super::buffer::Buffer;
use super::tables::sector_bit;
use super::window::{Interval, TrackBundle};
use super::{
    Circle, Doublet, Layer, LayerLink, SeedCuts, SeedSelection, SeedingTables, SpacepointGrid,
    UnfilteredTriplet, for_each_filtered,
};
use crate::kernel::{ItemKernel, Memory, in_use};

/// The number of standard deviations by which a triplet's curvature and d0 may exceed their cuts.
/// It is a pure number of the algorithm.
pub(super) const ACCEPTANCE_SIGMAS: f64 = 2.5;
/// The most triplets that a thread buffers before it appends them. It affects only speed.
const BUFFERED: usize = 24;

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
    /// 1 once the triplet has been chosen as a seed, and otherwise 0.
    pub is_seed: S::Integer,
}

algebra::pod!(Triplet<S: Scalar> { curvature, cost, bottom, middle, top, is_seed });
algebra::wide!(Triplet<S: Scalar> { curvature, cost, bottom, middle, top, is_seed });

/// Finds the bottom points of each doublet.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindTriplets<S: Scalar> {
    pub(crate) tables: SeedingTables<S::Number>,
    pub(crate) grid: SpacepointGrid<S::Number>,
    pub(crate) doublets: AppendView<Doublet>,
    pub(crate) unfiltered: AppendView<UnfilteredTriplet>,
    pub(crate) selection: SeedSelection,
}

/// The properties of a doublet that the test of each of its bottom points needs.
pub(super) struct DoubletGeometry<S: Scalar> {
    pub middle: Spacepoint<S>,
    pub top: Spacepoint<S>,
    pub middle_layer: Layer<S>,
    pub top_layer: Layer<S>,
    /// The curvature of the circle through both points and the beam spot, in 1/mm.
    pub prompt_curvature: S,
}

impl<S: Scalar> DoubletGeometry<S> {
    /// Describes the doublet of the points `middle` and `top` of `grid`.
    #[inline(always)]
    pub fn new(
        Memory { constants, work, .. }: Memory<'_>,
        tables: &SeedingTables<S::Number>,
        grid: &SpacepointGrid<S::Number>,
        middle: S::Integer,
        top: S::Integer,
    ) -> Self {
        let (m, t) = (grid.point::<S>(work, middle), grid.point::<S>(work, top));
        Self {
            middle: m,
            top: t,
            middle_layer: tables.layer(constants, grid.attributes::<S>(work, middle).layer()),
            top_layer: tables.layer(constants, grid.attributes::<S>(work, top).layer()),
            prompt_curvature: Circle::curvature_through(Vector3::ZERO, m.position, t.position),
        }
    }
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
        let lanes = self.selection.not_abandoned(work, lanes, middle);
        if !lanes.any() {
            return;
        }
        let doublet = DoubletGeometry::<S>::new(memory, tables, grid, middle, top);
        let (m, t) = (doublet.middle, doublet.top);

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
            inverse_r: coupling * t.r,
            phi: m.position.phi(),
            slope: Interval { middle: slope, half: slope_error },
            half_curvature: Interval { middle: doublet.prompt_curvature * S::HALF, half: S::ZERO },
            d0: Interval { half: d0.half + d0_margin, ..d0 },
            coupling,
            margin: [S::of(4.0) * doublet.middle_layer.variance[0].sqrt(), margin],
        };

        let band = Band::new(&doublet, &cuts, scattering);
        let z_window = ZWindow::new(&doublet, &cuts, slope, scattering);

        let (first_bin, mut tested) =
            (attributes.event() * tables.bins_per_event, S::Integer::from(0));
        let region = doublet.middle_layer.region(attributes.layer(), m.r, m.position.z);
        let (sector, mut storage) = (sector_bit(bundle.phi), [MaybeUninit::uninit(); BUFFERED]);
        let (mut buffer, subgroup) = (Buffer::new(&mut storage), Subgroup::current());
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
                        lanes &= band.contains(&doublet, &layer, b.position);
                        if lanes.any() {
                            let (step, variance) =
                                (b.position - m.position, layer.z_variance(slope));
                            lanes &= z_window.contains(step, variance, cuts.max_triplet_chi2);
                        }
                        if lanes.any() {
                            lanes &= grid.attributes::<S>(work, bottom).allows_slope(dz, dr);
                        }
                        lanes.for_each(
                            #[inline(always)]
                            |lane| {
                                buffer.push(UnfilteredTriplet { bottom, middle, top }.lane(lane))
                            },
                        );
                        if buffer.len() + S::LANES > BUFFERED {
                            self.append(memory, &mut buffer);
                        }
                    },
                );
            },
        );
        subgroup.join();
        if buffer.len() > 0 {
            self.append(memory, &mut buffer);
        }
        self.selection.abandon(
            memory,
            &grid.batch,
            grid.exceeds_limit(tested),
            middle,
            attributes.event(),
        );
        grid.count_tested(memory, lanes, attributes.event(), tested);
    }
}

impl<S: Scalar> FindTriplets<S> {
    /// Moves the triplets of `buffer` to the list, apart from those beyond their middle point's limit.
    #[inline(always)]
    fn append(&self, memory: Memory<'_>, buffer: &mut Buffer<'_, UnfilteredTriplet, BUFFERED>) {
        let subgroup = Subgroup::current();
        buffer.retain(
            #[inline(always)]
            |triplet| self.selection.count_unfiltered(memory, &self.grid, triplet.middle),
        );
        subgroup.join();
        buffer.append_to(memory.work, self.unfiltered);
    }
}
