//! The kernels before and after the search for lines: they choose its starts, and drop its duplicates.

use algebra::Real;
use traccc_model::records::{Candidate, Counter, NONE};
use vecmem::AppendView;

use super::PlaneSearch;
use super::extend::Aperture;
use super::ghosts::{MIN_HITS_IN_VIEW, contested_mark};
use crate::kernel::{ItemKernel, Memory};

/// The fewest hits on which a line must be the best, to be more than a part of other lines.
const MIN_OWN_HITS: u32 = 2;

/// Drops the lines that are parts of better ones, marks the contested hits of the others, and lists
/// those that may go on through the magnet.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PruneLines<S: Real> {
    pub(crate) search: PlaneSearch<S>,
    /// 1 if there are planes behind a magnet, and otherwise 0.
    pub(crate) has_magnet: u32,
    pub(crate) aperture: Aperture<S>,
    /// The candidates that can reach them.
    pub(crate) forward: AppendView<u32>,
}

impl<S: Real> ItemKernel for PruneLines<S> {
    type Item = u32;
    const NAME: &'static str = "prune_lines";

    fn capacity(&self) -> u32 {
        self.search.sorted.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.search.candidates.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, PlaneSearch { planes, batch, claims, candidates, .. }) =
            (memory.work, &self.search);
        let (Candidate { hits, merit, event, .. }, mut own) = (candidates.get(memory, index), 0);
        for i in 0..hits {
            own += u32::from(
                claims.get(work, candidates.hit(memory, index, i)) == Candidate::rank(merit, index),
            );
        }
        if own < MIN_OWN_HITS {
            return candidates.clear(memory, index, event);
        }
        for i in 0..if own >= MIN_HITS_IN_VIEW && own < hits { hits } else { 0 } {
            let hit = candidates.hit(memory, index, i);
            if claims.get(work, hit) != Candidate::rank(merit, index) {
                self.search.marks.fetch_max(work, contested_mark(hit), 1);
            }
        }
        batch.count(memory, event, Counter::Candidates);
        if self.has_magnet == 1
            && self.aperture.admits(&planes.frame, &candidates.ends.get(work, index).state)
        {
            self.forward.push(work, index);
        }
    }
}

/// Lists the measurements that the searches of a pass start at, so that the threads of a GPU all have one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ListStarts<S: Real> {
    pub(crate) search: PlaneSearch<S>,
    pub(crate) pass: u32,
    /// The number of planes, from the first on, on which a search may start.
    pub(crate) planes: u32,
    pub(crate) starts: AppendView<u32>,
}

impl<S: Real> ItemKernel for ListStarts<S> {
    type Item = u32;
    const NAME: &'static str = "list_starts";

    fn capacity(&self) -> u32 {
        self.search.sorted.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.search.candidates.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, measurement: u32) {
        let search @ PlaneSearch { planes, measurements, sorted, .. } = &self.search;
        let plane =
            planes.of_module.get(memory.constants, measurements.module(memory.work, measurement));
        if plane < self.planes
            && sorted.get(memory.work, measurement).measurement != NONE
            && !search.is_taken(memory, measurement, self.pass)
        {
            self.starts.push(memory.work, measurement);
        }
    }
}
