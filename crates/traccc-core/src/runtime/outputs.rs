//! Splits the arrays of results that a batch has written among its events.

use std::ops::Range;

use traccc_model::records::Counter;
use traccc_model::results::{EventOutputs, OutputKey, OutputPart, Outputs};
use traccc_model::{Error, Keep};
use vecmem::View;

use super::events::Events;
use super::{Chain, Plan};

/// The number of counters that each event has.
pub(super) const COUNTERS: usize = Counter::COUNT as usize;

/// Tells which elements of an array belong to which event. All offsets lie in the arena's header.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rows {
    /// Each event has one element.
    Events,
    /// The events' elements are consecutive, and each event has as many as its value of this counter.
    Counted(Counter),
    /// Event i has the elements from `offsets[first + i]` up to `offsets[first + i + 1]`.
    Between { offsets: View<u32>, first: usize },
    /// Event i has `len` elements, which begin at `start(offsets[i])`.
    Sparse { offsets: View<u32>, start: fn(u32) -> u32, len: Counter },
}

/// An array of results.
#[derive(Clone, Copy, Debug)]
pub(super) struct Output {
    /// The key by which the results look the array up.
    pub key: OutputKey,
    /// The whole array as bytes. The view is empty if the array is not returned.
    pub bytes: View<u8>,
    /// The size of one element, in bytes.
    pub element_size: usize,
    pub rows: Rows,
    /// Whether the array goes back to the host. If not, its rows are only counted.
    pub is_returned: bool,
}

/// A batch whose kernels have ended.
#[derive(Clone, Copy)]
pub(super) struct FinishedBatch<'a> {
    /// The part of the arena that the host can read results from.
    pub memory: &'a Outputs<'a>,
    pub chain: &'a Chain,
    pub plan: &'a Plan,
    pub events: Events<'a>,
}

impl<'a> FinishedBatch<'a> {
    /// Returns the counters of each event in turn.
    fn counters(self) -> impl Iterator<Item = &'a [u32]> {
        self.memory.slice(self.plan.counters).chunks(COUNTERS)
    }

    /// Returns the index of the first event in which the kernels have found a fault, and that fault.
    pub fn fault(self) -> Option<(usize, Error)> {
        let mut events = self.events.iter().zip(self.counters()).enumerate();
        events.find_map(|(index, (event, counters))| Some((index, event.fault(counters)?)))
    }

    /// Calls `visit` with the index and the outputs of each event. `parts` is scratch space.
    pub fn try_for_each<E>(
        self,
        parts: &mut Vec<OutputPart>,
        mut visit: impl FnMut(usize, &EventOutputs<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (setup, mut sums_before) = (self.chain.setup(), [0; COUNTERS]);
        for (index, (event, counters)) in self.events.originals().zip(self.counters()).enumerate() {
            parts.clear();
            parts.extend(self.plan.outputs.iter().map(|output| OutputPart {
                key: output.key,
                bytes: output.bytes,
                element_size: output.element_size,
                elements: self.elements(output.rows, index, counters, &sums_before),
                is_returned: output.is_returned,
            }));
            let no_parts = EventOutputs {
                event,
                detector: &setup.detector,
                beam_spot: setup.conditions.beam_spot,
                precision: setup.options.precision,
                counters,
                parts: &[],
                memory: self.memory,
            };
            if setup.options.keep == Keep::Accepted
                && !(EventOutputs { parts, ..no_parts }).is_accepted()
            {
                for (part, output) in parts.iter_mut().zip(&self.plan.outputs) {
                    part.is_returned = matches!(output.rows, Rows::Events);
                }
            }
            visit(index, &EventOutputs { parts, ..no_parts })?;
            sums_before.iter_mut().zip(counters).for_each(|(sum, &count)| *sum += count as usize);
        }
        Ok(())
    }

    /// Returns the indices of the elements of `event` in an array that is divided as `rows` says.
    /// `counters` are the event's own, and `sums_before` are their sums over the earlier events of the
    /// batch.
    fn elements(
        self,
        rows: Rows,
        event: usize,
        counters: &[u32],
        sums_before: &[usize; COUNTERS],
    ) -> Range<usize> {
        let counted = |start: usize, len: Counter| start..start + counters[len as usize] as usize;
        match rows {
            Rows::Events => event..event + 1,
            Rows::Counted(counter) => counted(sums_before[counter as usize], counter),
            Rows::Between { offsets, first } => {
                let offsets = &self.memory.slice(offsets)[first + event..];
                offsets[0] as usize..offsets[1] as usize
            }
            Rows::Sparse { offsets, start, len } => {
                counted(start(self.memory.slice(offsets)[event]) as usize, len)
            }
        }
    }

    /// Fills `bytes` with the arena's byte ranges, beyond the header, that hold the results of the events
    /// that are kept. `parts` is scratch space.
    pub fn kept_bytes(self, parts: &mut Vec<OutputPart>, bytes: &mut Vec<Range<usize>>) {
        bytes.clear();
        let Ok(()) = self.try_for_each::<std::convert::Infallible>(parts, |_, outputs| {
            let kept = outputs.parts.iter().filter(|part| part.is_returned).map(|part| {
                let (array, own) = (part.bytes.byte_range().start, part.byte_range());
                array + own.start..array + own.end
            });
            bytes.extend(kept.filter(|own| !own.is_empty() && own.start >= self.plan.ends.header));
            Ok(())
        });
        // Neighbouring events are fetched by one copy.
        bytes.sort_unstable_by_key(|range| range.start);
        bytes.dedup_by(|next, joined| {
            let touches = joined.end == next.start;
            joined.end = if touches { next.end } else { joined.end };
            touches
        });
    }
}
