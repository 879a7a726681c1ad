//! The kernel that marks the tracks which may be ghosts.
//!
//! Strips at only two angles measure a track in two independent *views*. If several particles cross them, nothing
//! tells which line of one view belongs to which of the other, and a wrong pair is a *ghost*. The search then gives
//! tracks that have the same line in one view, and the hits of that line are *contested*.

use algebra::Real;
use traccc_model::records::{Counter, FitStatus, Track};
use vecmem::View;

use super::{MARKED_PASSES, MARKS};
use crate::ambiguity::ResolvedTracks;
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::fitting::Tracks;
use crate::kernel::{ItemKernel, Memory};

/// The fewest hits that confirm a line in one view.
pub(super) const MIN_HITS_IN_VIEW: u32 = 3;
/// The fewest contested hits of an ambiguous track. Two lines that cross may share one.
const MIN_CONTESTED_HITS: u32 = 2;

/// Returns the index of the mark that is 1 if `measurement` is contested.
#[inline(always)]
pub(super) fn contested_mark(measurement: u32) -> u32 {
    MARKS * measurement + MARKED_PASSES
}

/// Gives each fitted track with contested hits the status [`Ambiguous`](FitStatus::Ambiguous).
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MarkAmbiguous<S: Real> {
    pub(crate) batch: Batch,
    pub(crate) marks: View<u32>,
    pub(crate) candidates: Candidates<S>,
    pub(crate) resolved: ResolvedTracks,
    pub(crate) tracks: Tracks<S>,
}

impl<S: Real> ItemKernel for MarkAmbiguous<S> {
    type Item = u32;
    const NAME: &'static str = "mark_ambiguous";

    fn capacity(&self) -> u32 {
        self.tracks.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.tracks.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (track, candidate) = (
            self.tracks.get(memory, index),
            self.resolved.resolved_tracks.get(memory.work, index).seed,
        );
        let mut contested = 0;
        for i in 0..track.hits {
            let hit = self.candidates.hit(memory, candidate, i);
            contested += self.marks.get(memory.work, contested_mark(hit));
        }
        if track.is_fitted() && contested >= MIN_CONTESTED_HITS {
            self.tracks.set(memory, index, Track { status: FitStatus::Ambiguous as u32, ..track });
            let event = self.candidates.get(memory, candidate).event;
            self.batch.count(memory, event, Counter::FailedFits);
        }
    }
}
