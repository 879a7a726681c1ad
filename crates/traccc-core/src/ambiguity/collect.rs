//! Listing the candidates that were kept.

use algebra::{Integer, Real};
use vecmem::View;

use super::{Entry, REJECTED};
use crate::finding::Candidates;
use crate::kernel::{Capacity, ItemKernel, Memory};
use crate::order::way;
use crate::scan::Offsets;
use crate::seeding::Seeds;

/// A track that is to be fitted.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub(crate) struct Survivor<I: Integer = u32> {
    pub seed: I,
    pub first_hit: I,
}

algebra::pod!(Survivor<I: Integer> { seed, first_hit });
algebra::wide!(Survivor<I: Integer> { seed, first_hit });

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
    pub(crate) ways: View<u32>,
}

impl<S: Real> ItemKernel for CollectTracks<S> {
    type Item = u32;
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
            self.ways.set(
                memory.work,
                track,
                way(&self.candidates.ends.get(memory.work, entry.seed).state),
            );
            self.survivors.set(memory.work, track, Survivor { seed: entry.seed, first_hit });
        }
    }
}
