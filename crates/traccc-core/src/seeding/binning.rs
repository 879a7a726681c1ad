//! Sorting the free spacepoints into bins: count, scan, fill.

use algebra::Real;
use bytemuck::AnyBitPattern;
use vecmem::{Arena, View};

use super::window::Window;
use super::{COLUMNS, Election, Layer, Spacepoint, Spacepoints, Tables};
use crate::NONE;
use crate::batch::{Batch, Counter};
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};
use crate::scan::Offsets;

/// What seeding needs of a spacepoint besides its position.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Tag<S: Real> {
    /// The range of |dz/dr| that its cluster's length allows.
    pub slopes: [S; 2],
    pub measurement: u32,
    /// `event << 16 | layer`.
    pub place: u32,
}

impl<S: Real> Tag<S> {
    #[inline(always)]
    pub fn layer(&self) -> u32 {
        self.place & 0xffff
    }

    #[inline(always)]
    pub fn event(&self) -> u32 {
        self.place >> 16
    }

    /// Whether a track that rises by `dz` over `dr` > 0 could have left this cluster.
    #[inline(always)]
    pub fn admits(&self, dz: S, dr: S) -> bool {
        dz.abs() >= self.slopes[0] * dr && dz.abs() <= self.slopes[1] * dr
    }
}

/// A spacepoint in its bin. It is one sector of a GPU's memory, so it is written without a read.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct Binned<S: Real> {
    point: Spacepoint<S>,
    tag: Tag<S>,
}

/// The spacepoints of one pass, ordered by event, layer, column in φ, and row along the layer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Bins<S: Real> {
    pub offsets: Offsets,
    pub points: View<Binned<S>>,
    pub batch: Batch,
    /// Of the pass.
    pub uses_cluster_length: u32,
}

/// A column, not yet wrapped, for `phi` within 3π of zero.
#[inline(always)]
fn column<S: Real>(phi: S) -> u32 {
    let per_radian = S::of(f64::from(COLUMNS) / core::f64::consts::TAU);
    phi.mul_add(per_radian, S::of_i32(2 * COLUMNS as i32)).bin(4 * COLUMNS)
}

impl<S: Real> Bins<S> {
    #[inline(always)]
    pub(super) fn point(&self, work: Arena<'_>, index: u32) -> Spacepoint<S> {
        self.points.get(work, index).point
    }

    #[inline(always)]
    pub(super) fn tag(&self, work: Arena<'_>, index: u32) -> Tag<S> {
        let tag = self.points.get(work, index).tag;
        if self.uses_cluster_length == 0 {
            Tag { slopes: [S::ZERO, S::INFINITY], ..tag }
        } else {
            tag
        }
    }

    #[inline(always)]
    pub(super) fn layer(&self, work: Arena<'_>, index: u32) -> u32 {
        self.tag(work, index).layer()
    }

    #[inline(always)]
    pub(super) fn event(&self, work: Arena<'_>, index: u32) -> u32 {
        self.tag(work, index).event()
    }

    /// Accounts for a thread that has searched about the binned `point`.
    #[inline(always)]
    pub(super) fn count(&self, memory: Memory<'_>, point: u32, tested: u32) {
        let event = self.event(memory.work, point);
        self.batch.work(memory, event, Counter::PointsTested, Some(Counter::LongestSearch), tested);
    }

    /// Calls `visit` with each point in the bins that `window` touches, and returns their number.
    /// `first_bin` is the event's.
    #[inline(always)]
    pub(super) fn search(
        &self,
        memory: Memory<'_>,
        first_bin: u32,
        layer: &Layer<S>,
        window: &Window<S>,
        mut visit: impl FnMut(u32),
    ) -> u32 {
        let half = S::PI.lesser(window.phi.half);
        let mut next = column(window.phi.middle - half);
        let end = (column(window.phi.middle + half) + 1).min(next + COLUMNS);
        let rows =
            [layer.part(window.along[0], layer.rows), layer.part(window.along[1], layer.rows)];
        // One loop over all columns' points: on a GPU, nested loops would idle in turn.
        let (mut point, mut last, mut tested) = (0, 0, 0);
        loop {
            if point < last {
                visit(point);
                point += 1;
            } else if next < end {
                let bin = first_bin + layer.first_bin + (next % COLUMNS) * layer.rows;
                (point, last) = (
                    self.offsets.get(memory, bin + rows[0]),
                    self.offsets.get(memory, bin + rows[1] + 1),
                );
                (next, tested) = (next + 1, tested + last - point);
            } else {
                return tested;
            }
        }
    }
}

/// Counts the points of each bin, and begins the election anew.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CountSpacepoints<S: Real> {
    pub(crate) tables: Tables<S>,
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
    pub(crate) bins: Bins<S>,
    /// For each measurement, its bin or `NONE`, and its place in that bin.
    pub(crate) places: View<[u32; 2]>,
    pub(crate) election: Election,
}

impl<S: Real> ItemKernel for CountSpacepoints<S> {
    const NAME: &'static str = "count_spacepoints";

    fn capacity(&self) -> u32 {
        self.places.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let work = memory.work;
        self.election.clear(work, index);
        let tag = self.spacepoints.tags.get(work, index);
        let (layer, mut place) = (self.tables.layer(memory.constants, tag.layer()), [NONE, 0]);
        if layer.is_used() && self.spacepoints.bids.get(work, index) == 0 {
            let point @ Spacepoint { position, r } = self.spacepoints.points.get(work, index);
            let bin = tag.event() * self.tables.bins
                + layer.first_bin
                + (column(position.phi()) % COLUMNS) * layer.rows
                + layer.part(layer.coordinate(r, position.z), layer.rows);
            if point.exists() {
                place = [bin, self.bins.offsets.values.fetch_add(work, bin, 1)];
            }
        }
        self.places.set(work, index, place);
    }
}

/// Copies each point to its place.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FillBins<S: Real>(pub(crate) CountSpacepoints<S>);

impl<S: Real> ItemKernel for FillBins<S> {
    const NAME: &'static str = "fill_bins";

    fn capacity(&self) -> u32 {
        self.0.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.0.items(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, CountSpacepoints { spacepoints, bins, places, .. }) = (memory.work, &self.0);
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
