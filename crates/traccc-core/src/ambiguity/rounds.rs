//! The rounds of bidding after the first, with one block for each event.

use algebra::Real;
use bytemuck::{Pod, Zeroable};
use simt::Block;
use vecmem::View;

use super::{ACCEPTED, Bidding, JUST_ACCEPTED, REJECTED, UNDECIDED};
use crate::batch::Batch;
use crate::kernel::{BlockKernel, Memory};
use crate::scan::Offsets;

/// The state of one candidate during ambiguity resolution.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct Entry {
    /// The index of the candidate in the batch.
    pub candidate: u32,
    pub verdict: u32,
    /// If the candidate is accepted, its index among the tracks of its event.
    pub track: u32,
    /// If the candidate is accepted, the index of its first hit among the track hits of its event.
    pub first_hit: u32,
}

/// Decides the candidates that the first round has left, and counts each event's tracks and hits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ResolveAmbiguities<S: Real> {
    pub(crate) bidding: Bidding<S>,
    pub(crate) batch: Batch,
    /// One entry for each candidate, grouped by event.
    pub(crate) entries: View<Entry>,
    /// The output: the number of tracks in each event.
    pub(crate) track_counts: Offsets,
    /// The output: the number of track hits in each event.
    pub(crate) hit_counts: Offsets,
}

impl<S: Real> ResolveAmbiguities<S> {
    /// Writes the entries of the candidates of `event`, from all passes. Returns the index of the first
    /// entry, the number of entries, and the number that are undecided.
    #[inline(always)]
    fn list(&self, memory: Memory<'_>, block: &impl Block, event: u32) -> (u32, u32, u32) {
        let (work, offsets) = (memory.work, self.bidding.candidates.offsets);
        let (passes, verdicts) = (offsets.passes(), self.bidding.verdicts);
        let (mut first, mut len, mut undecided) = (0, 0, 0);
        for pass in 0..passes {
            first += offsets.first(memory, pass, event) - offsets.first(memory, pass, 0);
        }
        for pass in 0..passes {
            let start = offsets.first(memory, pass, event);
            let count = offsets.first(memory, pass, event + 1) - start;
            undecided += block.sum(count, |i| {
                let (candidate, verdict) = (start + i, verdicts.get(work, start + i));
                self.entries.set(
                    work,
                    first + len + i,
                    Entry { candidate, verdict, track: 0, first_hit: 0 },
                );
                u32::from(verdict == UNDECIDED)
            });
            len += count;
        }
        (first, len, undecided)
    }

    /// Runs one round of bidding, and returns the number of candidates that are still undecided.
    #[inline(always)]
    fn round(&self, memory: Memory<'_>, block: &impl Block, first: u32, len: u32) -> u32 {
        let (work, bidding) = (memory.work, &self.bidding);
        block.for_each(len, |i| {
            let entry = self.entries.get(work, first + i);
            if entry.verdict == UNDECIDED {
                bidding.hits(memory, entry.candidate, |hit, _| {
                    _ = bidding.bids.fetch_min(work, hit, 0)
                });
            } else if entry.verdict == JUST_ACCEPTED {
                bidding.claim(memory, entry.candidate, bidding.owners);
                self.entries.set(work, first + i, Entry { verdict: ACCEPTED, ..entry });
            }
        });
        block.for_each(len, |i| {
            let entry = self.entries.get(work, first + i);
            if entry.verdict == UNDECIDED {
                bidding.claim(memory, entry.candidate, bidding.bids);
            }
        });
        block.sum(len, |i| {
            let mut entry = self.entries.get(work, first + i);
            if entry.verdict == UNDECIDED {
                let (mut lost, mut at_risk) = (0, 0);
                bidding.hits(memory, entry.candidate, |hit, rank| {
                    let (owner, bid) = (bidding.owners.get(work, hit), bidding.bids.get(work, hit));
                    lost += u32::from(owner > rank);
                    at_risk += u32::from(owner > rank || bid > rank);
                });
                let allowance = bidding.allowance(memory, entry.candidate);
                if lost > allowance {
                    entry.verdict = REJECTED;
                } else if at_risk <= allowance {
                    entry.verdict = JUST_ACCEPTED;
                }
                self.entries.set(work, first + i, entry);
            }
            u32::from(entry.verdict == UNDECIDED)
        })
    }
}

impl<S: Real> BlockKernel for ResolveAmbiguities<S> {
    type Item = u32;
    const NAME: &'static str = "resolve_ambiguities";
    const THREADS: u32 = 1024;

    fn capacity(&self) -> u32 {
        self.batch.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.batch.events.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, event: u32) {
        let (work, entries) = (memory.work, self.entries);
        let (first, len, mut undecided) = self.list(memory, block, event);
        // The best undecided candidate is decided in every round.
        while undecided > 0 {
            undecided = self.round(memory, block, first, len);
        }

        let kept_hits = |i| {
            let entry = entries.get(work, first + i);
            if entry.verdict == REJECTED {
                0
            } else {
                self.bidding.candidates.candidates.get(work, entry.candidate).hits
            }
        };
        let tracks = block.scan(
            len,
            |i| u32::from(entries.get(work, first + i).verdict != REJECTED),
            |i, track, _| {
                entries.set(work, first + i, Entry { track, ..entries.get(work, first + i) })
            },
        );
        let hits = block.scan(len, kept_hits, |i, first_hit, _| {
            entries.set(work, first + i, Entry { first_hit, ..entries.get(work, first + i) });
        });
        block.for_each(1, |_| {
            self.track_counts.values.set(work, event, tracks);
            self.hit_counts.values.set(work, event, hits);
        });
    }
}
