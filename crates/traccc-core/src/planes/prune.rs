//! The kernels that settle the candidates' claims on hits: before the magnet, and behind it.

use algebra::Real;
use traccc_model::records::{Candidate, Counter};
use vecmem::AppendView;

use super::PlaneSearch;
use super::extend::{Extension, Extensions};
use crate::kernel::{ItemKernel, Memory};

/// The fewest hits on which a line must be the best, to be more than a part of other lines.
pub(super) const MIN_OWN_HITS: u32 = 2;

/// Drops the lines that are parts of better ones, and lists those that may go on through the magnet.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PruneLines<S: Real> {
    pub(crate) search: PlaneSearch<S>,
    /// The candidates that run towards the magnet. It has no room if there is no magnet.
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
        batch.count(memory, event, Counter::Candidates);
        let direction = candidates.ends.get(work, index).state.direction;
        if !self.forward.items.is_empty() && direction.dot(planes.frame.w) > S::ZERO {
            self.forward.push(work, index);
        }
    }
}

/// Adds each extension to its candidate, unless better ones have a third of its hits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct JoinExtensions<S: Real> {
    pub(crate) search: PlaneSearch<S>,
    pub(crate) extensions: Extensions<S>,
    /// The candidates that are left without an extension, and look again in the next round.
    pub(crate) losers: AppendView<u32>,
}

impl<S: Real> ItemKernel for JoinExtensions<S> {
    type Item = u32;
    const NAME: &'static str = "join_extensions";

    fn capacity(&self) -> u32 {
        self.extensions.candidates.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.extensions.candidates)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, PlaneSearch { measurements, claims, candidates, .. }) =
            (memory.work, &self.search);
        let index = self.extensions.candidates.items.get(work, item);
        let (Extension { end, hits, holes, merit, .. }, line) =
            (self.extensions.found.get(work, item), candidates.get(memory, index));
        let (places, rank, mut lost) =
            (line.hits..line.hits + hits, self.extensions.rank(merit, index), 0);
        for i in places.clone() {
            lost += u32::from(claims.get(work, candidates.hit(memory, index, i)) != rank);
        }
        if 3 * lost >= hits {
            return self.losers.push(work, index);
        }
        for i in places.clone() {
            self.search.take(memory, candidates.hit(memory, index, i), self.extensions.round);
        }
        let joined = Candidate {
            hits: places.end,
            holes: line.holes + holes,
            merit: line.merit.saturating_add(merit),
            last_module: measurements.module(work, candidates.hit(memory, index, places.end - 1)),
            ..line
        };
        candidates.candidates.set(work, index, joined);
        candidates.ends.set(work, index, end);
    }
}
