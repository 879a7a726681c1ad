//! What the host hands over for a batch of events, and what is counted for each.

use algebra::{Integer, Mask};
use traccc_model::records::Counter;
use vecmem::View;

use crate::kernel::{DeviceCount, Memory};

/// The events of a launch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Batch {
    pub(crate) events: DeviceCount,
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
