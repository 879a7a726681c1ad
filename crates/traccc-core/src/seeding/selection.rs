//! Keeping the best triplet of each middle point, unless better ones have its points.

use algebra::{Integer, Mask, Real};
use traccc_model::records::{Counter, NONE, Seed};
use vecmem::{AppendView, Arena, View};

use super::{Bins, Seeds, Triplet};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};
use crate::scan::Offsets;

/// More triplets than any middle point can have.
const GIVEN_UP: u32 = 1 << 31;

/// For each measurement as a middle point, its least triplet by (cost, bottom, top). That is more
/// than an atomic operation holds, so the top is settled in a second round.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Election {
    pub cost_and_bottom: View<u64>,
    pub top: View<u32>,
    /// For each measurement, the least (cost, middle) of the winners that have it.
    pub claims: View<u64>,
    /// Its triplets, or `GIVEN_UP`; then 1 where there is a seed; then that seed's index in the pass.
    pub ranks: Offsets,
    /// A middle point with more is given up whole, since which of them came first is chance.
    pub max_triplets: u32,
}

impl Election {
    #[inline(always)]
    pub(super) fn clear(&self, work: Arena<'_>, measurement: u32) {
        self.cost_and_bottom.set(work, measurement, u64::MAX);
        self.top.set(work, measurement, NONE);
        self.claims.set(work, measurement, u64::MAX);
        self.ranks.values.set(work, measurement, 0);
    }

    #[inline(always)]
    pub(super) fn give_up<I: Integer>(&self, work: Arena<'_>, lanes: I::Mask, middle: I) {
        lanes.for_each(
            #[inline(always)]
            |lane| _ = self.ranks.values.fetch_max(work, middle.lane(lane), GIVEN_UP),
        );
    }

    /// Those of `lanes` whose `middle` has not been given up so far.
    #[inline(always)]
    pub(super) fn still_standing<I: Integer>(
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

    /// Counts a triplet of `middle` in each of `lanes`, and tells which are within the limit.
    #[inline(always)]
    pub(super) fn admit<I: Integer>(&self, work: Arena<'_>, lanes: I::Mask, middle: I) -> I::Mask {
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

    /// The middle measurement of `triplet`, and what it enters with.
    #[inline(always)]
    fn entry<S: Real>(work: Arena<'_>, bins: &Bins<S>, triplet: &Triplet<S>) -> (u32, u64) {
        let cost = ((triplet.cost * S::of(4096.0)).to_i32() as u32) ^ (1 << 31);
        let bottom = bins.tag::<S>(work, triplet.bottom).measurement;
        (bins.tag::<S>(work, triplet.middle).measurement, u64::from(cost) << 32 | u64::from(bottom))
    }

    #[inline(always)]
    pub(super) fn enter<S: Real>(&self, work: Arena<'_>, bins: &Bins<S>, triplet: &Triplet<S>) {
        let (middle, entry) = Self::entry(work, bins, triplet);
        self.cost_and_bottom.fetch_min(work, middle, entry);
    }
}

/// The second round of the election.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ElectSeeds<S: Real> {
    pub(crate) bins: Bins<S>,
    pub(crate) triplets: AppendView<Triplet<S>>,
    pub(crate) election: Election,
}

impl<S: Real> ItemKernel for ElectSeeds<S> {
    type Item = u32;
    const NAME: &'static str = "elect_seeds";

    fn capacity(&self) -> u32 {
        self.triplets.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.triplets)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, election) = (memory.work, &self.election);
        let triplet = self.triplets.items.get(work, index);
        if triplet.cost.is_finite() {
            let (middle, entry) = Election::entry(work, &self.bins, &triplet);
            if election.cost_and_bottom.get(work, middle) == entry {
                let top = self.bins.tag::<S>(work, triplet.top).measurement;
                election.top.fetch_min(work, middle, top);
                for point in [entry as u32, middle, top] {
                    election.claims.fetch_min(work, point, claim(entry, middle));
                }
            }
        }
    }
}

#[inline(always)]
fn claim(entry: u64, middle: u32) -> u64 {
    entry >> 32 << 32 | u64::from(middle)
}

/// Marks the winners that few better ones share points with. The others are mostly the same track.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct KeepSeeds {
    pub(crate) max_shared: u32,
    pub(crate) batch: Batch,
    /// Of each measurement.
    pub(crate) events: View<u32>,
    pub(crate) election: Election,
}

impl ItemKernel for KeepSeeds {
    type Item = u32;
    const NAME: &'static str = "keep_seeds";

    fn capacity(&self) -> u32 {
        self.election.top.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.election.ranks.len.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, middle: u32) {
        let (work, election) = (memory.work, &self.election);
        let (top, mut is_kept) = (election.top.get(work, middle), false);
        if top != NONE {
            let (entry, mut lost) = (election.cost_and_bottom.get(work, middle), 0);
            for point in [entry as u32, middle, top] {
                lost += u32::from(election.claims.get(work, point) != claim(entry, middle));
            }
            is_kept = lost <= self.max_shared;
        } else if election.ranks.values.get(work, middle) > election.max_triplets {
            self.batch.count(memory, self.events.get(work, middle), Counter::SeedingLimited);
        }
        election.ranks.values.set(work, middle, is_kept.into());
    }
}

/// Appends the winners to the seeds of the passes before.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CollectSeeds<S: Real> {
    pub(crate) pass: u32,
    pub(crate) modules: u32,
    pub(crate) measurements: Measurements<S>,
    pub(crate) election: Election,
    pub(crate) seeds: Seeds,
}

impl<S: Real> CollectSeeds<S> {
    #[inline(always)]
    fn earlier(&self, memory: Memory<'_>) -> u32 {
        if self.pass == 0 { 0 } else { self.seeds.offsets.end(memory, self.pass - 1) }
    }
}

impl<S: Real> ItemKernel for CollectSeeds<S> {
    type Item = u32;
    const NAME: &'static str = "collect_seeds";

    fn capacity(&self) -> u32 {
        self.election.top.len().max(self.seeds.offsets.stride)
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        let needed =
            u64::from(self.earlier(memory)) + u64::from(self.election.ranks.total.get(memory));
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
        let (work, election, earlier) = (memory.work, &self.election, self.earlier(memory));
        if item <= self.seeds.offsets.events.get(memory) {
            let first = election
                .ranks
                .get(memory, self.measurements.offsets.get(memory, item * self.modules));
            self.seeds.offsets.values.set(
                work,
                self.pass * self.seeds.offsets.stride + item,
                earlier + first,
            );
        }
        if item < self.measurements.offsets.total.get(memory)
            && election.ranks.get(memory, item) != election.ranks.get(memory, item + 1)
        {
            let measurements = [
                election.cost_and_bottom.get(work, item) as u32,
                item,
                election.top.get(work, item),
            ];
            let seed = Seed { measurements, event: self.measurements.events.get(work, item) };
            self.seeds.seeds.set(work, earlier + election.ranks.get(memory, item), seed);
        }
    }
}
