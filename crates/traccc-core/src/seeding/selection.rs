//! Keeps the best triplet of each middle point, unless better triplets use its points.

use algebra::{Integer, Mask, Real, Scalar, Wide};
use traccc_model::records::{Counter, NONE, Seed};
use vecmem::{AppendView, Arena, View};

use super::{Seeds, SpacepointGrid, Triplet};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};
use crate::scan::Offsets;

/// The triplet count that marks an abandoned middle point. No real count is as large.
const ABANDONED: u32 = 1 << 31;
/// How many times more triplets a middle point may have before their cuts than after them. It is a pure
/// number, which only bounds the work.
const UNFILTERED_FACTOR: u32 = 16;

/// The state of choosing, for each middle point, its least triplet in the order of
/// (cost, bottom, top). That key is too wide for one atomic operation, so a second kernel chooses
/// the top point. All arrays are indexed as the grid is. A pass initialises only the elements that it uses.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SeedSelection {
    /// The least key so far: the cost in the high 32 bits, and the bottom measurement in the low
    /// 32.
    pub cost_and_bottom: View<u64>,
    /// The top measurement of the best triplet, or `NONE`.
    pub top: View<u32>,
    /// The least (cost, middle) of the best triplets that use the point, which thus owns it.
    pub claims: View<u64>,
    /// The middle point's number of triplets before their cuts.
    pub unfiltered: View<u32>,
    /// The middle point's number of triplets that pass the cuts, or `ABANDONED`.
    pub triplets: View<u32>,
    /// The most triplets of one middle point that may pass the cuts. A point with more is abandoned
    /// altogether, since which of them came first depends on the timing of threads.
    pub max_triplets: u32,
}

impl SeedSelection {
    /// Initialises the state of the `middle` point of each of `lanes`.
    #[inline(always)]
    pub(super) fn begin<I: Integer>(&self, work: Arena<'_>, lanes: I::Mask, middle: I) {
        lanes.for_each(
            #[inline(always)]
            |lane| {
                let middle = middle.lane(lane);
                self.cost_and_bottom.set(work, middle, u64::MAX);
                self.top.set(work, middle, NONE);
                self.unfiltered.set(work, middle, 0);
                self.triplets.set(work, middle, 0);
            },
        );
    }

    /// Initialises the claims on the points of the `triplet` of each of `lanes`.
    #[inline(always)]
    pub(super) fn free<S: Scalar>(&self, work: Arena<'_>, lanes: S::Mask, triplet: &Triplet<S>) {
        lanes.for_each(
            #[inline(always)]
            |lane| {
                self.claims.fetch_max(work, triplet.bottom.lane(lane), u64::MAX);
                self.claims.fetch_max(work, triplet.middle.lane(lane), u64::MAX);
                self.claims.fetch_max(work, triplet.top.lane(lane), u64::MAX);
            },
        );
    }

    /// Marks the `middle` point of each of `lanes`, so that it makes no seed in this pass. The first time, it
    /// counts the point for its `event`.
    #[inline(always)]
    pub(super) fn abandon<I: Integer>(
        &self,
        memory: Memory<'_>,
        batch: &Batch,
        lanes: I::Mask,
        middle: I,
        event: I,
    ) {
        lanes.for_each(
            #[inline(always)]
            |lane| {
                if self.triplets.fetch_max(memory.work, middle.lane(lane), ABANDONED) < ABANDONED {
                    batch.count(memory, event.lane(lane), Counter::SeedingLimited);
                }
            },
        );
    }

    /// Returns those of `lanes` whose `middle` point has not been abandoned so far.
    #[inline(always)]
    pub(super) fn not_abandoned<I: Integer>(
        &self,
        work: Arena<'_>,
        lanes: I::Mask,
        middle: I,
    ) -> I::Mask {
        let triplets = I::from_lanes(
            #[inline(always)]
            |lane| self.triplets.load(work, middle.lane(lane)),
        );
        lanes & triplets.is_below(ABANDONED)
    }

    /// Counts a triplet of `middle` before its cuts, and returns whether it is within the limit. If not, the
    /// point is abandoned.
    #[inline(always)]
    pub(super) fn count_unfiltered<S: Real>(
        &self,
        memory: Memory<'_>,
        grid: &SpacepointGrid<S>,
        middle: u32,
    ) -> bool {
        let limit = UNFILTERED_FACTOR * self.max_triplets;
        let is_admitted = self.unfiltered.fetch_add(memory.work, middle, 1) < limit;
        if !is_admitted {
            let event = grid.attributes::<S>(memory.work, middle).event();
            self.abandon(memory, &grid.batch, true, middle, event);
        }
        is_admitted
    }

    /// Counts a triplet that has passed the cuts for the `middle` point of each of `lanes`, and abandons
    /// those points that then have too many.
    #[inline(always)]
    pub(super) fn count_triplets<I: Integer>(
        &self,
        memory: Memory<'_>,
        batch: &Batch,
        lanes: I::Mask,
        middle: I,
        event: I,
    ) {
        lanes.for_each(
            #[inline(always)]
            |lane| {
                let middle = middle.lane(lane);
                if self.triplets.fetch_add(memory.work, middle, 1) == self.max_triplets {
                    self.abandon(memory, batch, true, middle, event.lane(lane));
                }
            },
        );
    }

    /// Returns the key of `triplet` for `cost_and_bottom`. The cost is in units of 1/4096, with its sign bit
    /// flipped so that unsigned order is numerical order.
    #[inline(always)]
    fn key<S: Real>(work: Arena<'_>, grid: &SpacepointGrid<S>, triplet: &Triplet<S>) -> u64 {
        let cost = ((triplet.cost * S::of(4096.0)).to_i32() as u32) ^ (1 << 31);
        u64::from(cost) << 32 | u64::from(grid.attributes::<S>(work, triplet.bottom).measurement)
    }

    /// Makes `triplet` the best of its middle point, if its key is the least so far.
    #[inline(always)]
    pub(super) fn submit<S: Real>(
        &self,
        work: Arena<'_>,
        grid: &SpacepointGrid<S>,
        triplet: &Triplet<S>,
    ) {
        self.cost_and_bottom.fetch_min(work, triplet.middle, Self::key(work, grid, triplet));
    }
}

/// The measurements that are the middle point of a seed in this pass, which give the seeds their order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SeedMarks {
    /// One bit for each measurement.
    pub bits: View<u32>,
    /// The number of set bits in each word of `bits`, and after a scan the number in all words before it.
    pub ranks: Offsets,
}

impl SeedMarks {
    /// Does the share of `measurement`, one of `total`, in removing all marks.
    #[inline(always)]
    pub(super) fn clear(&self, memory: Memory<'_>, measurement: u32, total: u32) {
        if measurement.is_multiple_of(u32::BITS) {
            self.bits.set(memory.work, measurement / u32::BITS, 0);
            self.ranks.values.set(memory.work, measurement / u32::BITS, 0);
            if measurement == 0 {
                self.ranks.len.word.set(memory.work, 0, total.div_ceil(u32::BITS));
            }
        }
    }

    /// Marks `measurement`, which must have no mark yet.
    #[inline(always)]
    fn add(&self, work: Arena<'_>, measurement: u32) {
        self.bits.fetch_add(work, measurement / u32::BITS, 1 << (measurement % u32::BITS));
        self.ranks.values.fetch_add(work, measurement / u32::BITS, 1);
    }

    /// Returns the number of marked measurements before `measurement`.
    #[inline(always)]
    fn rank(&self, memory: Memory<'_>, measurement: u32) -> u32 {
        let (word, below) = (measurement / u32::BITS, (1 << (measurement % u32::BITS)) - 1);
        self.ranks.get(memory, word) + (self.bits.get(memory.work, word) & below).count_ones()
    }
}

/// Returns the measurements of the bottom, middle and top points of `triplet`.
#[inline(always)]
fn measurements_of<S: Real>(
    work: Arena<'_>,
    grid: &SpacepointGrid<S>,
    triplet: &Triplet<S>,
) -> [u32; 3] {
    [
        grid.attributes::<S>(work, triplet.bottom).measurement,
        grid.attributes::<S>(work, triplet.middle).measurement,
        grid.attributes::<S>(work, triplet.top).measurement,
    ]
}

/// Chooses the top point of each middle point's best triplet, and claims the triplet's three
/// points.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SelectTriplets<S: Real> {
    pub(crate) grid: SpacepointGrid<S>,
    pub(crate) triplets: AppendView<Triplet<S>>,
    pub(crate) selection: SeedSelection,
}

impl<S: Real> ItemKernel for SelectTriplets<S> {
    type Item = u32;
    const NAME: &'static str = "select_triplets";

    fn capacity(&self) -> u32 {
        self.triplets.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.triplets)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, selection) = (memory.work, &self.selection);
        let triplet = self.triplets.items.get(work, index);
        if triplet.cost.is_finite() {
            let key = SeedSelection::key(work, &self.grid, &triplet);
            if selection.cost_and_bottom.get(work, triplet.middle) == key {
                let [_, middle, top] = measurements_of(work, &self.grid, &triplet);
                selection.top.fetch_min(work, triplet.middle, top);
                for point in [triplet.bottom, triplet.middle, triplet.top] {
                    selection.claims.fetch_min(work, point, claim(key, middle));
                }
            }
        }
    }
}

/// Returns the value with which a triplet claims its points: the cost from its `key`, then its
/// `middle` measurement.
#[inline(always)]
fn claim(key: u64, middle: u32) -> u64 {
    key >> 32 << 32 | u64::from(middle)
}

/// Marks as seeds the best triplets that share few points with better ones. The others are mostly
/// duplicates of the same track.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct KeepSeeds<S: Real> {
    /// The most points of a seed that better triplets may own.
    pub(crate) max_shared: u32,
    pub(crate) chosen: SelectTriplets<S>,
    pub(crate) marks: SeedMarks,
}

impl<S: Real> ItemKernel for KeepSeeds<S> {
    type Item = u32;
    const NAME: &'static str = "keep_seeds";

    fn capacity(&self) -> u32 {
        self.chosen.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.chosen.items(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, SelectTriplets { grid, triplets, selection }) = (memory.work, &self.chosen);
        let triplet = triplets.items.get(work, index);
        if !triplet.cost.is_finite() {
            return;
        }
        let (key, [_, middle, top]) =
            (SeedSelection::key(work, grid, &triplet), measurements_of(work, grid, &triplet));
        if selection.cost_and_bottom.get(work, triplet.middle) != key
            || selection.top.get(work, triplet.middle) != top
        {
            return;
        }
        let mut shared = 0;
        for point in [triplet.bottom, triplet.middle, triplet.top] {
            shared += u32::from(selection.claims.get(work, point) != claim(key, middle));
        }
        if shared <= self.max_shared {
            triplets.items.set(work, index, Triplet { is_seed: 1, ..triplet });
            self.marks.add(work, middle);
        }
    }
}

/// Appends the seeds of a pass to those of the earlier passes, and records where each event's
/// begin.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CollectSeeds<S: Real> {
    pub(crate) pass: u32,
    /// The number of modules in the detector.
    pub(crate) modules: u32,
    pub(crate) measurements: Measurements<S>,
    pub(crate) chosen: SelectTriplets<S>,
    pub(crate) marks: SeedMarks,
    pub(crate) seeds: Seeds,
}

impl<S: Real> CollectSeeds<S> {
    /// Returns the number of seeds of all earlier passes.
    #[inline(always)]
    fn earlier_seeds(&self, memory: Memory<'_>) -> u32 {
        if self.pass == 0 { 0 } else { self.seeds.offsets.end(memory, self.pass - 1) }
    }
}

impl<S: Real> ItemKernel for CollectSeeds<S> {
    type Item = u32;
    const NAME: &'static str = "collect_seeds";

    fn capacity(&self) -> u32 {
        self.chosen.capacity().max(self.seeds.offsets.stride)
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        let needed =
            u64::from(self.earlier_seeds(memory)) + u64::from(self.marks.ranks.total.get(memory));
        let items = self.chosen.items(memory).max(self.seeds.offsets.events.get(memory) + 1);
        if memory.fits(self.seeds.offsets.capacity, needed, self.seeds.seeds.len()) {
            items
        } else {
            0
        }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, marks, earlier_seeds) = (memory.work, &self.marks, self.earlier_seeds(memory));
        if item <= self.seeds.offsets.events.get(memory) {
            let first =
                marks.rank(memory, self.measurements.offsets.get(memory, item * self.modules));
            self.seeds.offsets.values.set(
                work,
                self.pass * self.seeds.offsets.stride + item,
                earlier_seeds + first,
            );
        }
        if item >= self.chosen.items(memory) {
            return;
        }
        let triplet = self.chosen.triplets.items.get(work, item);
        if triplet.is_seed == 1 {
            let measurements = measurements_of(work, &self.chosen.grid, &triplet);
            let seed =
                Seed { measurements, event: self.measurements.events.get(work, measurements[1]) };
            self.seeds.seeds.set(work, earlier_seeds + marks.rank(memory, measurements[1]), seed);
        }
    }
}
