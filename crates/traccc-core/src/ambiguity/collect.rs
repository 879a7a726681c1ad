//! Collecting the accepted candidates into the list of tracks to fit.

use crate::candidates::Candidates;
use algebra::{Integer, Real};
use vecmem::View;

use super::{Entry, REJECTED};
use crate::kernel::{Capacity, ItemKernel, Memory};
use crate::order::sort_key;
use crate::scan::Offsets;

/// A track that is to be fitted.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub(crate) struct ResolvedTrack<I: Integer = u32> {
    /// The index in the batch of the candidate that the track is made from.
    pub seed: I,
    /// The index of the track's first hit among the track hits of the batch.
    pub first_hit: I,
}

algebra::pod!(ResolvedTrack<I: Integer> { seed, first_hit });
algebra::wide!(ResolvedTrack<I: Integer> { seed, first_hit });

/// The candidates that ambiguity resolution has kept, in the order of the batch's tracks. A fitter makes a
/// track of each.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ResolvedTracks {
    pub(crate) resolved_tracks: View<ResolvedTrack>,
    /// The key of each track, by which the fit brings similar ones together.
    pub(crate) sort_keys: View<u32>,
    /// The index of the first track of each event.
    pub(crate) track_offsets: Offsets,
    /// The index of the first track hit of each event.
    pub(crate) hit_offsets: Offsets,
}

impl ResolvedTracks {
    /// Returns the index of the candidate that a `track` of the batch is made from.
    #[inline(always)]
    pub fn candidate(&self, memory: Memory<'_>, track: u32) -> u32 {
        self.resolved_tracks.get(memory.work, track).seed
    }

    /// Returns the index of the first hit of `track` among the track hits of its `event`, which a fitter
    /// stores as the track's `first_hit`. From that index on there is room for all hits of the candidate.
    #[inline(always)]
    pub fn first_hit(&self, memory: Memory<'_>, event: u32, track: u32) -> u32 {
        self.resolved_tracks.get(memory.work, track).first_hit - self.hit_offsets.get(memory, event)
    }
}

/// Lists the accepted candidates, ordered by event and then by candidate index.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CollectTracks<S: Real> {
    /// The maximum total number of hits on the tracks of the batch.
    pub(crate) max_hits: u32,
    pub(crate) track_capacity: Capacity,
    pub(crate) hit_capacity: Capacity,
    pub(crate) candidates: Candidates<S>,
    pub(crate) entries: View<Entry>,
    pub(crate) resolved: ResolvedTracks,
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
            self.track_capacity,
            self.resolved.track_offsets.total.get(memory).into(),
            self.resolved.resolved_tracks.len(),
        );
        let hits = memory.fits(
            self.hit_capacity,
            self.resolved.hit_offsets.total.get(memory).into(),
            self.max_hits,
        );
        if tracks && hits { self.candidates.count(memory) } else { 0 }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let entry = self.entries.get(memory.work, index);
        if entry.verdict != REJECTED {
            let event = self.candidates.candidates.get(memory.work, entry.candidate).event;
            let first_hit = self.resolved.hit_offsets.get(memory, event) + entry.first_hit;
            let track = self.resolved.track_offsets.get(memory, event) + entry.track;
            self.resolved.sort_keys.set(
                memory.work,
                track,
                sort_key(&self.candidates.ends.get(memory.work, entry.candidate).state),
            );
            self.resolved.resolved_tracks.set(
                memory.work,
                track,
                ResolvedTrack { seed: entry.candidate, first_hit },
            );
        }
    }
}
