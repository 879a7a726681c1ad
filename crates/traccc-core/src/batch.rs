//! What the host hands over for a batch of events, and what is counted for each.

use algebra::{Integer, Mask};
use bytemuck::{Pod, Zeroable};
use vecmem::View;

use crate::kernel::{Count, Memory};

/// One pixel or strip that fired.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Cell {
    /// `channel1 << 16 | channel0`: cells sort row by row.
    pub channels: u32,
    /// Its charge, in any unit.
    pub value: f32,
}

/// The cells of one module in one event. They end where the next run starts.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Run {
    /// Its first cell.
    pub start: u32,
    /// `event * modules + module`. It rises from run to run.
    pub slot: u32,
}

/// Something that is counted for each event.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Counter {
    Measurements,
    Candidates,
    FailedFits,
    /// Given lists that name a measurement that the event does not have.
    UnknownHits,
    /// Searches that ended because the propagation failed.
    LostInPropagation,
    /// Searches that had a branch left over at `max_branches`.
    BranchLimited,
    /// Searches that ended at `max_hits`.
    HitLimited,
    /// Branches that ended because they had visited too many modules.
    VisitLimited,
    /// Strips on the back of a stereo pair that got no spacepoint, since their module had too many.
    StripsLeftOut,
    /// Cells of modules with more than `max_module_cells`.
    CellsLeftOut,
    /// Middle points and triplets that seeding gave up.
    SeedingLimited,
    /// Displaced tracks beyond `max_tracks`.
    TracksLeftOut,
    PrimaryVertices,
    SecondaryVertices,
    /// The sum of a raw record's words.
    Checksum,
    /// The complement of the first word of a raw record that makes no sense, or 0.
    Flaw,
    // The rest are counted only on request.
    Doublets,
    Triplets,
    /// Spacepoints that the searches of seeding looked at.
    PointsTested,
    /// The most that one thread did.
    LongestSearch,
    /// Modules that track finding went to.
    ModulesVisited,
    /// The most that one thread did.
    LongestLeg,
}

impl Counter {
    pub const COUNT: u32 = Self::LongestLeg as u32 + 1;
}

/// The events of a launch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Batch {
    pub(crate) events: Count,
    pub(crate) counters: View<u32>,
    /// Not 0 to count work, which takes many atomic operations on few words.
    pub(crate) counts_work: u32,
}

impl Batch {
    /// The most events that there can be.
    #[inline(always)]
    pub fn capacity(&self) -> u32 {
        self.counters.len() / Counter::COUNT
    }

    /// The number of events.
    #[inline(always)]
    pub fn events(&self, memory: Memory<'_>) -> u32 {
        self.events.get(memory)
    }

    /// What earlier kernels have counted.
    #[inline(always)]
    pub(crate) fn counted(&self, memory: Memory<'_>, event: u32, counter: Counter) -> u32 {
        self.counters.get(memory.work, event * Counter::COUNT + counter as u32)
    }

    /// Raises a counter to `n`.
    #[inline(always)]
    pub(crate) fn raise(&self, memory: Memory<'_>, event: u32, counter: Counter, n: u32) {
        self.counters.fetch_max(memory.work, event * Counter::COUNT + counter as u32, n);
    }

    #[inline(always)]
    pub(crate) fn count(&self, memory: Memory<'_>, event: u32, counter: Counter) {
        self.add(memory, event, counter, 1);
    }

    #[inline(always)]
    pub(crate) fn count_lanes<I: Integer>(
        &self,
        memory: Memory<'_>,
        lanes: I::Mask,
        event: I,
        counter: Counter,
    ) {
        lanes.for_each(
            #[inline(always)]
            |lane| self.count(memory, event.lane(lane), counter),
        );
    }

    /// Adds the `n` of one thread to a sum, and to the greatest so far if one is kept.
    #[inline(always)]
    pub(crate) fn work<I: Integer>(
        &self,
        memory: Memory<'_>,
        lanes: I::Mask,
        event: I,
        sum: Counter,
        longest: Option<Counter>,
        n: I,
    ) {
        if self.counts_work != 0 {
            lanes.for_each(
                #[inline(always)]
                |lane| {
                    let (event, n) = (event.lane(lane), n.lane(lane));
                    self.add(memory, event, sum, n);
                    if let Some(longest) = longest {
                        self.raise(memory, event, longest, n);
                    }
                },
            );
        }
    }

    #[inline(always)]
    pub(crate) fn add(&self, memory: Memory<'_>, event: u32, counter: Counter, n: u32) {
        self.counters.fetch_add(memory.work, event * Counter::COUNT + counter as u32, n);
    }
}

/// The cells of a batch, grouped by event and module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cells {
    pub(crate) cells: View<Cell>,
    /// Empty unless clustering has a time window.
    pub(crate) times: View<f32>,
    /// One more than `run_count`, for the end of the last.
    pub(crate) runs: View<Run>,
    pub(crate) cell_count: Count,
    pub(crate) run_count: Count,
}
