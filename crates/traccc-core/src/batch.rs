//! A batch of events as the kernels see it: the number of events, and the counters of each.

use algebra::{Integer, Mask};
use traccc_model::records::Counter;
use vecmem::View;

use crate::kernel::{DeviceCount, Memory};

/// The events that one launch processes, and their counters.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Batch {
    pub(crate) events: DeviceCount,
    /// The value of each [`Counter`] in each event, at the index
    /// `event * Counter::COUNT + counter`.
    pub(crate) counters: View<u32>,
    /// Non-zero if [`work`](Self::work) records how much work the kernels do. That is slow, since
    /// many threads then update the same few words atomically.
    pub(crate) counts_work: u32,
}

impl Batch {
    /// Returns the maximum number of events that the batch can hold.
    #[inline(always)]
    pub fn capacity(&self) -> u32 {
        self.counters.len() / Counter::COUNT
    }

    /// Returns the number of events in the batch.
    #[inline(always)]
    pub fn events(&self, memory: Memory<'_>) -> u32 {
        self.events.get(memory)
    }

    /// Returns the value that earlier kernels have left in a `counter` of `event`.
    #[inline(always)]
    pub(crate) fn counted(&self, memory: Memory<'_>, event: u32, counter: Counter) -> u32 {
        self.counters.get(memory.work, event * Counter::COUNT + counter as u32)
    }

    /// Raises a `counter` of `event` to at least `n`.
    #[inline(always)]
    pub(crate) fn raise(&self, memory: Memory<'_>, event: u32, counter: Counter, n: u32) {
        self.counters.fetch_max(memory.work, event * Counter::COUNT + counter as u32, n);
    }

    /// Adds 1 to a `counter` of `event`.
    #[inline(always)]
    pub(crate) fn count(&self, memory: Memory<'_>, event: u32, counter: Counter) {
        self.add(memory, event, counter, 1);
    }

    /// For each SIMD lane that is set in `lanes`, adds 1 to a `counter` of that lane's `event`.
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

    /// Records that each SIMD lane that is set in `lanes` did `n` units of work for its `event`. It
    /// adds `n` to the counter `sum`, and raises the counter `longest` to at least `n`. It does
    /// nothing unless `counts_work` is set.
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

    /// Adds `n` to a `counter` of `event`.
    #[inline(always)]
    pub(crate) fn add(&self, memory: Memory<'_>, event: u32, counter: Counter, n: u32) {
        self.counters.fetch_add(memory.work, event * Counter::COUNT + counter as u32, n);
    }
}
