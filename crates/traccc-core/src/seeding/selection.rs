//! Keeps the best triplet of each middle point, unless better triplets use its points.

use algebra::{Integer, Mask, Real};
use traccc_model::records::{Counter, NONE, Seed};
use vecmem::{AppendView, Arena, View};

use super::{Seeds, SpacepointGrid, Triplet};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};
use crate::scan::Offsets;

/// The triplet count that marks an abandoned middle point. No real count is as large.
const ABANDONED: u32 = 1 << 31;

/// The state of choosing, for each measurement as a middle point, its least triplet in the order of
/// (cost, bottom, top). That key is too wide for one atomic operation, so a second kernel chooses
/// the top point. All arrays are indexed by measurement.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SeedSelection {
    /// The least key so far: the cost in the high 32 bits, and the bottom measurement in the low
    /// 32.
    pub cost_and_bottom: View<u64>,
    /// The top measurement of the best triplet, or `NONE`.
    pub top: View<u32>,
    /// The least (cost, middle) of the best triplets that use the measurement, which thus owns it.
    pub claims: View<u64>,
    /// An array with three uses in turn: the middle point's number of triplets, or `ABANDONED`;
    /// then 1 if it has a seed, and otherwise 0; then the index of that seed within the pass.
    pub ranks: Offsets,
    /// The most triplets of one middle point. A point with more is abandoned altogether, since
    /// which of them came first depends on the timing of threads.
    pub max_triplets: u32,
}

impl SeedSelection {
    #[inline(always)]
    pub(super) fn clear(&self, work: Arena<'_>, measurement: u32) {
        self.cost_and_bottom.set(work, measurement, u64::MAX);
        self.top.set(work, measurement, NONE);
        self.claims.set(work, measurement, u64::MAX);
        self.ranks.values.set(work, measurement, 0);
    }

    /// Marks the `middle` measurement of each of `lanes`, so that it makes no seed in this pass.
    #[inline(always)]
    pub(super) fn abandon<I: Integer>(&self, work: Arena<'_>, lanes: I::Mask, middle: I) {
        lanes.for_each(
            #[inline(always)]
            |lane| _ = self.ranks.values.fetch_max(work, middle.lane(lane), ABANDONED),
        );
    }

    /// Returns those of `lanes` whose `middle` measurement has not been abandoned so far.
    #[inline(always)]
    pub(super) fn not_abandoned<I: Integer>(
        &self,
        work: Arena<'_>,
        lanes: I::Mask,
        middle: I,
    ) -> I::Mask {
        let triplets = I::from_lanes(
            #[inline(always)]
            |lane| self.ranks.values.load(work, middle.lane(lane)),
        );
        lanes & triplets.is_at_most(self.max_triplets)
    }

    /// Counts a triplet of `middle` in each of `lanes`, and returns the lanes that are within the
    /// limit.
    #[inline(always)]
    pub(super) fn count_triplet<I: Integer>(
        &self,
        work: Arena<'_>,
        lanes: I::Mask,
        middle: I,
    ) -> I::Mask {
        let mut admitted = I::Mask::NONE;
        lanes.for_each(
            #[inline(always)]
            |lane| {
                if self.ranks.values.fetch_add(work, middle.lane(lane), 1) < self.max_triplets {
                    admitted |= I::Mask::only(lane);
                }
            },
        );
        admitted
    }

    /// Returns the middle measurement of `triplet`, and its key for `cost_and_bottom`. The cost is
    /// in units of 1/4096, with its sign bit flipped so that unsigned order is numerical order.
    #[inline(always)]
    fn key<S: Real>(work: Arena<'_>, grid: &SpacepointGrid<S>, triplet: &Triplet<S>) -> (u32, u64) {
        let cost = ((triplet.cost * S::of(4096.0)).to_i32() as u32) ^ (1 << 31);
        let bottom = grid.attributes::<S>(work, triplet.bottom).measurement;
        (
            grid.attributes::<S>(work, triplet.middle).measurement,
            u64::from(cost) << 32 | u64::from(bottom),
        )
    }

    /// Makes `triplet` the best of its middle point, if its key is the least so far.
    #[inline(always)]
    pub(super) fn submit<S: Real>(
        &self,
        work: Arena<'_>,
        grid: &SpacepointGrid<S>,
        triplet: &Triplet<S>,
    ) {
        let (middle, key) = Self::key(work, grid, triplet);
        self.cost_and_bottom.fetch_min(work, middle, key);
    }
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
            let (middle, key) = SeedSelection::key(work, &self.grid, &triplet);
            if selection.cost_and_bottom.get(work, middle) == key {
                let top = self.grid.attributes::<S>(work, triplet.top).measurement;
                selection.top.fetch_min(work, middle, top);
                for point in [key as u32, middle, top] {
                    selection.claims.fetch_min(work, point, claim(key, middle));
                }
            }
        }
    }
}

/// Returns the value with which a triplet claims its points: the cost from its `key`, then
/// `middle`.
#[inline(always)]
fn claim(key: u64, middle: u32) -> u64 {
    key >> 32 << 32 | u64::from(middle)
}

/// Marks as seeds the best triplets that share few points with better ones. The others are mostly
/// duplicates of the same track.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct KeepSeeds {
    /// The most points of a seed that better triplets may own.
    pub(crate) max_shared: u32,
    pub(crate) batch: Batch,
    /// The event of each measurement.
    pub(crate) events: View<u32>,
    pub(crate) selection: SeedSelection,
}

impl ItemKernel for KeepSeeds {
    type Item = u32;
    const NAME: &'static str = "keep_seeds";

    fn capacity(&self) -> u32 {
        self.selection.top.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.selection.ranks.len.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, middle: u32) {
        let (work, selection) = (memory.work, &self.selection);
        let (top, mut is_kept) = (selection.top.get(work, middle), false);
        if top != NONE {
            let (key, mut shared) = (selection.cost_and_bottom.get(work, middle), 0);
            for point in [key as u32, middle, top] {
                shared += u32::from(selection.claims.get(work, point) != claim(key, middle));
            }
            is_kept = shared <= self.max_shared;
        } else if selection.ranks.values.get(work, middle) > selection.max_triplets {
            self.batch.count(memory, self.events.get(work, middle), Counter::SeedingLimited);
        }
        selection.ranks.values.set(work, middle, is_kept.into());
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
    pub(crate) selection: SeedSelection,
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
        self.selection.top.len().max(self.seeds.offsets.stride)
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        let needed = u64::from(self.earlier_seeds(memory))
            + u64::from(self.selection.ranks.total.get(memory));
        let items = self
            .measurements
            .offsets
            .total
            .get(memory)
            .max(self.seeds.offsets.events.get(memory) + 1);
        if memory.fits(self.seeds.offsets.capacity, needed, self.seeds.seeds.len()) {
            items
        } else {
            0
        }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, selection, earlier_seeds) =
            (memory.work, &self.selection, self.earlier_seeds(memory));
        if item <= self.seeds.offsets.events.get(memory) {
            let first = selection
                .ranks
                .get(memory, self.measurements.offsets.get(memory, item * self.modules));
            self.seeds.offsets.values.set(
                work,
                self.pass * self.seeds.offsets.stride + item,
                earlier_seeds + first,
            );
        }
        if item < self.measurements.offsets.total.get(memory)
            && selection.ranks.get(memory, item) != selection.ranks.get(memory, item + 1)
        {
            let measurements = [
                selection.cost_and_bottom.get(work, item) as u32,
                item,
                selection.top.get(work, item),
            ];
            let seed = Seed { measurements, event: self.measurements.events.get(work, item) };
            self.seeds.seeds.set(work, earlier_seeds + selection.ranks.get(memory, item), seed);
        }
    }
}
