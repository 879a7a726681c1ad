//! The arrays of track candidates.

use algebra::Real;

use super::{Candidates, HitLists, PassOffsets};
use crate::batch::Batch;
use crate::runtime::{Data, GrowingBuffer, Placer};
use crate::seeding::Seeds;

const CANDIDATES: GrowingBuffer = GrowingBuffer { name: "candidates", per_cell: 0.012 };

/// Returns the maximum number of candidates in a batch. Each seed and each given hit list makes one.
pub(crate) fn candidate_capacity<S: Real>(placer: &Placer<'_, S>) -> usize {
    let given = placer.setup().options.given.map_or(0, |_| placer.room.lists);
    placer.capacity(&CANDIDATES).max(given)
}

/// Allocates a hit list for each candidate, with room for `finding.max_hits` hits.
pub(crate) fn hit_lists<S: Real>(placer: &mut Placer<'_, S>) -> HitLists {
    let stride = placer.setup().config.finding.max_hits;
    HitLists { slots: placer.array(candidate_capacity(placer) * stride as usize), stride }
}

impl<S: Real> Data<S> for PassOffsets {
    const NAME: &'static str = "candidate offsets";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        // Only the built-in finder works in passes.
        let passes = if placer.is_made::<Seeds>() { placer.setup().config.passes.len() } else { 1 };
        let stride = placer.events() + 1;
        Self {
            values: placer.zeroed(passes * stride),
            stride: stride as u32,
            events: placer.get::<Batch>().events,
            capacity: placer.demand(&CANDIDATES),
        }
    }
}

impl<S: Real> Data<S> for Candidates<S> {
    const NAME: &'static str = "candidates";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let capacity = candidate_capacity(placer);
        Self {
            offsets: placer.get(),
            candidates: placer.array(capacity),
            hits: hit_lists(placer),
            ends: placer.array(capacity),
        }
    }
}
