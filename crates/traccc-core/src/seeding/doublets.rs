//! Finds doublets: pairs of a middle and a top spacepoint.

use core::mem::MaybeUninit;

use algebra::{Integer, Lanewise, Mask, Scalar, Wide};
use simt::Subgroup;
use traccc_model::records::Counter;
use vecmem::AppendView;

use super::buffer::Buffer;
use super::tables::sector_bit;
use super::window::{Interval, TrackBundle};
use super::{
    HardTracks, LayerLink, SeedCuts, SeedSelection, SeedingTables, SpacepointAttributes,
    SpacepointGrid, for_each_filtered,
};
use crate::kernel::{ItemKernel, Memory, in_use};

/// The most doublets that a thread buffers before it appends them. It affects only speed: neighbouring threads
/// that append once, together, leave similar doublets side by side for the next kernel.
const BUFFERED: usize = 48;

/// A middle and a top spacepoint, as indices into the grid.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub(crate) struct Doublet<I: Integer = u32> {
    pub middle: I,
    pub top: I,
}

algebra::pod!(Doublet<I: Integer> { middle, top });
algebra::wide!(Doublet<I: Integer> { middle, top });

/// Pairs each middle point with the points further out that a track in the acceptance could reach.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindDoublets<S: Scalar> {
    pub(crate) tables: SeedingTables<S::Number>,
    pub(crate) grid: SpacepointGrid<S::Number>,
    pub(crate) doublets: AppendView<Doublet>,
    pub(crate) selection: SeedSelection,
    pub(crate) hard_tracks: HardTracks,
    /// The most doublets of one middle point. A point with more is abandoned, since each doublet
    /// costs a search for bottom points.
    pub(crate) max_doublets: u32,
}

impl<S: Scalar> ItemKernel for FindDoublets<S> {
    type Item = S::Integer;
    const NAME: &'static str = "find_doublets";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 256;
    const SPREAD: u32 = 24;

    fn capacity(&self) -> u32 {
        self.grid.points.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.grid.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let lanes = in_use(item);
        let middle = item.confined(lanes);
        let attributes: SpacepointAttributes<S> = self.grid.attributes(memory.work, middle);
        let (mut storage, mut found) = ([MaybeUninit::uninit(); BUFFERED], S::Integer::from(0));
        let (mut buffer, subgroup) = (Buffer::new(&mut storage), Subgroup::current());
        let tested = self.for_each_top(
            memory,
            lanes,
            middle,
            &attributes,
            #[inline(always)]
            |lanes, top| {
                found = found + S::Integer::count(lanes);
                (lanes & found.is_at_most(self.max_doublets)).for_each(
                    #[inline(always)]
                    |lane| buffer.push(Doublet { middle, top }.lane(lane)),
                );
                if buffer.len() + S::LANES > BUFFERED {
                    buffer.append_to(memory.work, self.doublets);
                }
            },
        );
        subgroup.join();
        if buffer.len() > 0 {
            buffer.append_to(memory.work, self.doublets);
        }
        let (event, has_searched) = (attributes.event(), !tested.equals(0u32));
        self.selection.begin(memory.work, has_searched, middle);
        let is_crowded = self.grid.exceeds_limit(tested) | !found.is_at_most(self.max_doublets);
        self.selection.abandon(memory, &self.grid.batch, is_crowded, middle, event);
        self.grid.count_tested(memory, has_searched, event, tested);
        let kept = found.lesser(self.max_doublets);
        self.grid.batch.work(memory, has_searched, event, Counter::Doublets, None, kept);
    }
}

impl<S: Scalar> FindDoublets<S> {
    /// Returns the link of `attempt`, whether z rises along the tracks, and the least and greatest slope that
    /// the link, the beam line and the cluster's length all allow.
    ///
    /// A cluster's length does not tell the sign of the slope, so link i is tried twice: attempt 2i is for
    /// rising z, and attempt 2i + 1 for falling z. If the cluster allows a slope of 0, the first attempt
    /// covers both.
    #[inline(always)]
    fn slopes_of_attempt(
        &self,
        memory: Memory<'_>,
        attempt: S::Integer,
        attributes: &SpacepointAttributes<S>,
        from_beam: [S; 2],
    ) -> (LayerLink<S>, S::Mask, S, S) {
        let link: LayerLink<S> = self.tables.tops.items.gather(memory.constants, attempt >> 1);
        let rising = (attempt & 1).equals(0u32);
        let [least, most] = attributes.slopes;
        let of_cluster = Lanewise::select(
            S::ZERO.is_below(least),
            Lanewise::select(rising, [least, most], [-most, -least]),
            [S::select(rising, -most, S::INFINITY), most],
        );
        let low = link.slopes[0].greater(from_beam[0]).greater(of_cluster[0]);
        let high = link.slopes[1].lesser(from_beam[1]).lesser(of_cluster[1]);
        (link, rising, low, high)
    }

    /// Calls `found` with each top point of `middle`, and returns the number of points tested.
    #[inline(always)]
    fn for_each_top(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        middle: S::Integer,
        attributes: &SpacepointAttributes<S>,
        mut found: impl FnMut(S::Mask, S::Integer),
    ) -> S::Integer {
        let (Memory { constants, work, .. }, Self { tables, grid, .. }) = (memory, self);
        let (point, cuts) = (grid.point::<S>(work, middle), SeedCuts::<S>::splat(tables.cuts));
        let (m, first_bin, mut tested) =
            (point.position, attributes.event() * tables.bins_per_event, S::Integer::from(0));
        let region = tables.layer::<S>(constants, attributes.layer()).region(
            attributes.layer(),
            point.r,
            m.z,
        );
        let [first, end] = tables.tops.gather_row(constants, region);
        let [least, most] = cuts.middle_radii;
        let mut lanes =
            lanes & first.is_below(end) & least.is_at_most(point.r) & point.r.is_at_most(most);
        if !lanes.any() {
            return tested;
        }

        let (phi, inverse_r) = (m.phi(), S::ONE / point.r);
        let from_beam = [(m.z - cuts.max_z0) * inverse_r, (m.z + cuts.max_z0) * inverse_r];
        let has_both_signs = attributes.slopes[0].is_at_most(S::ZERO);
        let sector = sector_bit(phi);
        if tables.cuts.min_nearby_pt > 0 {
            lanes &=
                cuts.min_nearby_pt.is_at_most(self.hard_tracks.at(work, attributes.event(), phi));
        }
        for_each_filtered(
            lanes,
            [first + first, end + end],
            #[inline(always)]
            |attempt| {
                let (link, _, low, high) =
                    self.slopes_of_attempt(memory, attempt, attributes, from_beam);
                link.holds_in(sector) & low.is_at_most(high) & low.is_finite()
            },
            #[inline(always)]
            |lanes, attempt| {
                let (link, rising, low, high) =
                    self.slopes_of_attempt(memory, attempt, attributes, from_beam);
                let bundle = TrackBundle {
                    point,
                    inverse_r,
                    phi,
                    slope: Interval::between(low, high),
                    half_curvature: Interval {
                        middle: S::ZERO,
                        half: cuts.max_curvature * S::HALF,
                    },
                    d0: Interval { middle: S::ZERO, half: cuts.max_d0 },
                    coupling: S::ZERO,
                    margin: [S::ZERO; 2],
                };
                let layer = tables.layer(constants, link.layer);
                let Some((lanes, window)) = bundle.window(lanes, &layer, true) else { return };
                grid.search(
                    memory,
                    lanes,
                    first_bin,
                    (&layer, &window),
                    &mut tested,
                    #[inline(always)]
                    |mut lanes, top| {
                        let other = grid.point::<S>(work, top);
                        let (step, dr) = (other.position - m, other.r - point.r);
                        // The circle through the origin and the points m and t has the curvature 2
                        // (m × t)/(r_m r_t |t − m|). An impact parameter d0 changes that by 2
                        // d0/(r_m r_t).
                        let max_distance =
                            (cuts.max_curvature * S::HALF * point.r).mul_add(other.r, cuts.max_d0);
                        lanes &= cuts.min_step.is_at_most(dr)
                            & (has_both_signs | !(S::ZERO.is_at_most(step.z) ^ rising))
                            & (-window.slope.middle)
                                .mul_add(dr, step.z)
                                .abs()
                                .is_at_most(window.slope.half * dr)
                            & m.cross(step)
                                .z
                                .squared()
                                .is_at_most(max_distance.squared() * step.dot_xy(step));
                        if lanes.any() {
                            lanes &= grid.attributes::<S>(work, top).allows_slope(step.z, dr);
                        }
                        if lanes.any() {
                            found(lanes, top);
                        }
                    },
                );
            },
        );
        tested
    }
}
