//! Sorting the free spacepoints into bins: count, scan, fill.

use algebra::{Gap, Integer, Lanewise, Mask, Real, Scalar, Wide};
use traccc_model::records::{Counter, NONE, Spacepoint};
use vecmem::{Arena, View};

use super::window::Window;
use super::{COLUMNS, Election, Layer, Spacepoints, Tables};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory, in_use};
use crate::scan::Offsets;

/// What seeding needs of a spacepoint besides its position.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Tag<S: Scalar> {
    /// The range of |dz/dr| that its cluster's length allows.
    pub slopes: [S; 2],
    pub measurement: S::Integer,
    /// `event << 16 | layer`.
    pub place: S::Integer,
    pub gap: Gap<S, 2>,
}

algebra::pod!(Tag<S: Scalar> { slopes, measurement, place, gap });
algebra::wide!(Tag<S: Scalar> { slopes, measurement, place, gap });

impl<S: Scalar> Tag<S> {
    #[inline(always)]
    pub fn layer(&self) -> S::Integer {
        self.place & 0xffff
    }

    #[inline(always)]
    pub fn event(&self) -> S::Integer {
        self.place >> 16
    }

    /// Whether a track that rises by `dz` over `dr` > 0 could have left this cluster.
    #[inline(always)]
    pub fn admits(&self, dz: S, dr: S) -> S::Mask {
        (self.slopes[0] * dr).is_at_most(dz.abs()) & dz.abs().is_at_most(self.slopes[1] * dr)
    }
}

/// A spacepoint in its bin. It is one sector of a GPU's memory, so it is written without a read.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Binned<S: Scalar> {
    point: Spacepoint<S>,
    tag: Tag<S>,
}

algebra::pod!(Binned<S: Scalar> { point, tag });
algebra::wide!(Binned<S: Scalar> { point, tag });

/// The spacepoints of one pass, ordered by event, layer, column in φ, and row along the layer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Bins<S: Real> {
    pub offsets: Offsets,
    pub points: View<Binned<S>>,
    pub batch: Batch,
    /// Of the pass.
    pub uses_cluster_length: u32,
    /// The most that the searches of one thread may test.
    pub max_points: u32,
}

/// A column, not yet wrapped, for `phi` within 3π of zero.
#[inline(always)]
fn column<S: Scalar>(phi: S) -> S::Integer {
    let per_radian = S::of(f64::from(COLUMNS) / core::f64::consts::TAU);
    phi.mul_add(per_radian, S::of(f64::from(2 * COLUMNS))).bin((4 * COLUMNS).into())
}

impl<T: Real> Bins<T> {
    #[inline(always)]
    pub(super) fn point<S: Scalar<Number = T>>(
        &self,
        work: Arena<'_>,
        index: S::Integer,
    ) -> Spacepoint<S> {
        self.points.gather::<Binned<S>>(work, index).point
    }

    #[inline(always)]
    pub(super) fn tag<S: Scalar<Number = T>>(&self, work: Arena<'_>, index: S::Integer) -> Tag<S> {
        let tag = self.points.gather::<Binned<S>>(work, index).tag;
        if self.uses_cluster_length == 0 {
            Tag { slopes: [S::ZERO, S::INFINITY], ..tag }
        } else {
            tag
        }
    }

    /// Accounts for searches that have `tested` so many points.
    #[inline(always)]
    pub(super) fn count<I: Integer>(
        &self,
        memory: Memory<'_>,
        lanes: I::Mask,
        event: I,
        tested: I,
    ) {
        self.batch.work(
            memory,
            lanes,
            event,
            Counter::PointsTested,
            Some(Counter::LongestSearch),
            tested,
        );
    }

    /// Whether searches that have come to so many points have left some out. That depends only on how
    /// full the bins are, and not on the order within them.
    #[inline(always)]
    pub(super) fn is_cut_short<I: Integer>(&self, tested: I) -> I::Mask {
        !tested.is_at_most(self.max_points)
    }

    /// Calls `visit` with each point in the bins that `window` touches, and adds their number to
    /// `tested`, until that [is too many](Self::is_cut_short). `first_bin` is the event's.
    #[inline(always)]
    pub(super) fn search<S: Scalar<Number = T>>(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        first_bin: S::Integer,
        (layer, window): (&Layer<S>, &Window<S>),
        tested: &mut S::Integer,
        mut visit: impl FnMut(S::Mask, S::Integer),
    ) {
        let half = S::PI.lesser(window.phi.half);
        let mut next = column(window.phi.middle - half);
        let end = (column(window.phi.middle + half) + 1).lesser(next + COLUMNS).masked(lanes);
        let rows =
            [layer.part(window.along[0], layer.rows), layer.part(window.along[1], layer.rows) + 1];
        // One loop over all columns' points: nested loops would leave lanes and threads idle in turn.
        let [mut point, mut last] = [S::Integer::from(0); 2];
        loop {
            let moves_on = !point.is_below(last) & next.is_below(end);
            if moves_on.any() {
                let bin = first_bin + layer.first_bin + (next & (COLUMNS - 1)) * layer.rows;
                point.set_if(moves_on, self.offsets.get(memory, (bin + rows[0]).masked(moves_on)));
                last.set_if(moves_on, self.offsets.get(memory, (bin + rows[1]).masked(moves_on)));
                next = next + S::Integer::count(moves_on);
                *tested = *tested + (last - point).masked(moves_on);
                last.set_if(self.is_cut_short(*tested), point);
            }
            let has_point = point.is_below(last);
            if has_point.any() {
                visit(has_point, point.masked(has_point));
                point = point + S::Integer::count(has_point);
            } else if !next.is_below(end).any() {
                return;
            }
        }
    }
}

/// Counts the points of each bin, and begins the election anew.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CountSpacepoints<S: Scalar> {
    pub(crate) tables: Tables<S::Number>,
    pub(crate) measurements: Measurements<S::Number>,
    pub(crate) spacepoints: Spacepoints<S::Number>,
    pub(crate) bins: Bins<S::Number>,
    /// For each measurement, its bin or `NONE`, and its place in that bin.
    pub(crate) places: View<[u32; 2]>,
    pub(crate) election: Election,
}

impl<S: Scalar> ItemKernel for CountSpacepoints<S> {
    type Item = S::Integer;
    const NAME: &'static str = "count_spacepoints";

    fn capacity(&self) -> u32 {
        self.places.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let (work, lanes) = (memory.work, in_use(item));
        let index = item.confined(lanes);
        let tag: Tag<S> = self.spacepoints.tags.gather(work, index);
        let (layer, mut bin) =
            (self.tables.layer::<S>(memory.constants, tag.layer()), S::Integer::from(NONE));
        if layer.is_used().any() {
            let point @ Spacepoint::<S> { position, r } =
                self.spacepoints.points.gather(work, index);
            let own = tag.event() * self.tables.bins
                + layer.first_bin.masked(layer.is_used())
                + (column(position.phi()) & (COLUMNS - 1)) * layer.rows
                + layer.part(layer.coordinate(r, position.z), layer.rows);
            bin.set_if(layer.is_used() & point.exists(), own);
        }
        self.bins.offsets.values.prefetch(work, bin.masked(!bin.equals(NONE)));
        lanes.for_each(
            #[inline(always)]
            |lane| {
                let (index, bin, mut place) = (index.lane(lane), bin.lane(lane), [NONE, 0]);
                self.election.clear(work, index);
                if bin != NONE && self.spacepoints.is_taken.get(work, index) == 0 {
                    place = [bin, self.bins.offsets.values.fetch_add(work, bin, 1)];
                }
                self.places.set(work, index, place);
            },
        );
    }
}

/// Copies each point to its place.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FillBins<S: Real> {
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
    pub(crate) bins: Bins<S>,
    pub(crate) places: View<[u32; 2]>,
}

impl<S: Real> ItemKernel for FillBins<S> {
    type Item = u32;
    const NAME: &'static str = "fill_bins";

    fn capacity(&self) -> u32 {
        self.places.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, Self { spacepoints, bins, places, .. }) = (memory.work, self);
        let [bin, rank] = places.get(work, index);
        if bin != NONE {
            let place = bins.offsets.get(memory, bin) + rank;
            let binned = Binned {
                point: spacepoints.points.get(work, index),
                tag: spacepoints.tags.get(work, index),
            };
            bins.points.set(work, place, binned);
        }
    }
}
