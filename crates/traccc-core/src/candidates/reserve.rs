//! The kernel that gives each measurement a candidate, for finders that start a search at every hit.

use algebra::Real;
use simt::Block;
use traccc_model::records::Counter;

use super::Candidates;
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::{BlockKernel, Memory};

/// Gives each event as many candidates in the last pass as it has measurements, or none if it is too large.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ReserveCandidates<S: Real> {
    /// The number of modules in the detector.
    pub(crate) modules: u32,
    /// The most measurements of an event that gets candidates.
    pub(crate) max_measurements: u32,
    /// The most candidates that earlier passes may have found in such an event.
    pub(crate) max_earlier: u32,
    pub(crate) batch: Batch,
    pub(crate) measurements: Measurements<S>,
    pub(crate) candidates: Candidates<S>,
}

impl<S: Real> BlockKernel for ReserveCandidates<S> {
    type Item = u32;
    const NAME: &'static str = "reserve_candidates";

    fn capacity(&self) -> u32 {
        1
    }

    #[inline(always)]
    fn blocks(&self, _: Memory<'_>) -> u32 {
        1
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, _: u32) {
        let (offsets, events) = (&self.candidates.offsets, self.batch.events(memory));
        let pass = offsets.passes() - 1;
        let first = if pass == 0 { 0 } else { offsets.end(memory, pass - 1) };
        let set = |event, before| {
            offsets.values.set(memory.work, pass * offsets.stride + event, first + before)
        };
        let count = |event| {
            let all = self.measurements.of_event(memory, self.modules, event);
            let is_small = all.end - all.start <= self.max_measurements
                && self.batch.counted(memory, event, Counter::Candidates) <= self.max_earlier;
            if is_small { all.end - all.start } else { 0 }
        };
        let total = block.scan(events, count, |event, before, count| {
            set(event, before);
            // An event is not searched at all if this is its only pass.
            if pass == 0
                && count == 0
                && !self.measurements.of_event(memory, self.modules, event).is_empty()
            {
                self.batch.count(memory, event, Counter::SeedingLimited);
            }
        });
        block.for_each(1, |_| set(events, total));
    }
}
