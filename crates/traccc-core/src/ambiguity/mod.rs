//! From candidates to tracks that share few hits.

use algebra::Real;
use bytemuck::AnyBitPattern;
use simt::Block;
use vecmem::View;

use crate::batch::Batch;
use crate::finding::Candidates;
use crate::kernel::{BlockKernel, Capacity, ItemKernel, Memory};
use crate::scan::Offsets;
use crate::seeding::Seeds;

const UNDECIDED: u32 = 0;
const JUST_ACCEPTED: u32 = 1;
const ACCEPTED: u32 = 2;
const REJECTED: u32 = 3;

/// A candidate in the resolution.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Entry {
    seed: u32,
    verdict: u32,
    /// Among the tracks of its event.
    track: u32,
    /// Among the hits of those.
    first_hit: u32,
}

/// The greedy resolution: in order of falling score, a candidate is kept unless more than
/// `max_shared` of its hits are on better ones that were kept.
///
/// One block does an event, in rounds. The undecided bid for their hits, and each decides as soon
/// as the better ones can no longer change its fate. That is the sequential result exactly.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ResolveAmbiguities<S: Real> {
    pub(crate) max_shared: u32,
    pub(crate) passes: u32,
    pub(crate) batch: Batch,
    pub(crate) seeds: Seeds,
    pub(crate) candidates: Candidates<S>,
    /// One for each seed, by event.
    pub(crate) entries: View<Entry>,
    /// For each measurement, the best undecided candidate that has it.
    pub(crate) bids: View<u64>,
    /// The best accepted one.
    pub(crate) owners: View<u64>,
    /// For each event.
    pub(crate) track_counts: Offsets,
    pub(crate) hit_counts: Offsets,
}

impl<S: Real> ResolveAmbiguities<S> {
    /// Calls `visit` with each hit of the candidate of `seed`, and the candidate's rank.
    #[inline(always)]
    fn hits(&self, memory: Memory<'_>, seed: u32, mut visit: impl FnMut(u32, u64)) {
        let candidate = self.candidates.candidates.get(memory.work, seed);
        let rank = u64::from(candidate.merit) << 32 | u64::from(!seed);
        for i in 0..candidate.hits {
            visit(self.candidates.hits.get(memory.work, seed, i), rank);
        }
    }

    /// Lists the event's seeds, and returns where the list starts and its length.
    #[inline(always)]
    fn list(&self, memory: Memory<'_>, block: &impl Block, event: u32) -> (u32, u32) {
        let (work, seeds) = (memory.work, &self.seeds);
        let (mut first, mut len) = (0, 0);
        for pass in 0..self.passes {
            first += seeds.first(memory, pass, event) - seeds.first(memory, pass, 0);
        }
        for pass in 0..self.passes {
            let start = seeds.first(memory, pass, event);
            let count = seeds.first(memory, pass, event + 1) - start;
            block.for_each(count, |i| {
                let seed = start + i;
                let verdict = if self.candidates.candidates.get(work, seed).hits > 0 {
                    UNDECIDED
                } else {
                    REJECTED
                };
                self.entries.set(
                    work,
                    first + len + i,
                    Entry { seed, verdict, track: 0, first_hit: 0 },
                );
                self.hits(memory, seed, |hit, _| _ = self.owners.fetch_min(work, hit, 0));
            });
            len += count;
        }
        (first, len)
    }

    /// Decides what can be decided, and returns the number still undecided.
    #[inline(always)]
    fn round(&self, memory: Memory<'_>, block: &impl Block, first: u32, len: u32) -> u32 {
        let work = memory.work;
        block.for_each(len, |i| {
            let entry = self.entries.get(work, first + i);
            if entry.verdict == UNDECIDED {
                self.hits(memory, entry.seed, |hit, _| _ = self.bids.fetch_min(work, hit, 0));
            } else if entry.verdict == JUST_ACCEPTED {
                self.hits(memory, entry.seed, |hit, rank| {
                    _ = self.owners.fetch_max(work, hit, rank)
                });
                self.entries.set(work, first + i, Entry { verdict: ACCEPTED, ..entry });
            }
        });
        block.for_each(len, |i| {
            let entry = self.entries.get(work, first + i);
            if entry.verdict == UNDECIDED {
                self.hits(memory, entry.seed, |hit, rank| _ = self.bids.fetch_max(work, hit, rank));
            }
        });
        block.sum(len, |i| {
            let mut entry = self.entries.get(work, first + i);
            if entry.verdict == UNDECIDED {
                let (mut lost, mut at_risk) = (0, 0);
                self.hits(memory, entry.seed, |hit, rank| {
                    let (owner, bid) = (self.owners.get(work, hit), self.bids.get(work, hit));
                    lost += u32::from(owner > rank);
                    at_risk += u32::from(owner > rank || bid > rank);
                });
                if lost > self.max_shared {
                    entry.verdict = REJECTED;
                } else if at_risk <= self.max_shared {
                    entry.verdict = JUST_ACCEPTED;
                }
                self.entries.set(work, first + i, entry);
            }
            u32::from(entry.verdict == UNDECIDED)
        })
    }
}

impl<S: Real> BlockKernel for ResolveAmbiguities<S> {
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
        let (first, len) = self.list(memory, block, event);
        // The best undecided candidate is decided in every round.
        while self.round(memory, block, first, len) > 0 {}

        let kept_hits = |i| {
            let entry = entries.get(work, first + i);
            if entry.verdict == REJECTED {
                0
            } else {
                self.candidates.candidates.get(work, entry.seed).hits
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

/// A track that is to be fitted.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(8))]
pub(crate) struct Survivor {
    pub seed: u32,
    pub first_hit: u32,
}

/// Lists the accepted candidates, by event, pass and seed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CollectTracks<S: Real> {
    pub(crate) passes: u32,
    pub(crate) hit_capacity: u32,
    pub(crate) seeds: Seeds,
    pub(crate) candidates: Candidates<S>,
    pub(crate) entries: View<Entry>,
    pub(crate) track_offsets: Offsets,
    pub(crate) hit_offsets: Offsets,
    pub(crate) survivors: View<Survivor>,
}

impl<S: Real> ItemKernel for CollectTracks<S> {
    const NAME: &'static str = "collect_tracks";

    fn capacity(&self) -> u32 {
        self.entries.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        let tracks = memory.fits(
            Capacity::Tracks,
            self.track_offsets.total.get(memory).into(),
            self.survivors.len(),
        );
        let hits = memory.fits(
            Capacity::TrackHits,
            self.hit_offsets.total.get(memory).into(),
            self.hit_capacity,
        );
        if tracks && hits { self.seeds.end(memory, self.passes - 1) } else { 0 }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let entry = self.entries.get(memory.work, index);
        if entry.verdict != REJECTED {
            let event = self.candidates.candidates.get(memory.work, entry.seed).event;
            let first_hit = self.hit_offsets.get(memory, event) + entry.first_hit;
            let track = self.track_offsets.get(memory, event) + entry.track;
            self.survivors.set(memory.work, track, Survivor { seed: entry.seed, first_hit });
        }
    }
}

#[cfg(test)]
mod tests;
