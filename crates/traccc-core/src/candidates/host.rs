//! The arrays of track candidates.

use std::any::TypeId;

use algebra::Real;
use traccc_model::records::Candidate;
use traccc_model::results::OutputKey;
use vecmem::View;

use super::{Candidates, HitLists, PassOffsets};
use crate::batch::Batch;
use crate::finder::has_cosmics_among_collisions;
use crate::runtime::{Data, GrowingBuffer, Placer, Rows};
use crate::seeding::Seeds;

const CANDIDATES: GrowingBuffer = GrowingBuffer { name: "candidates", per_cell: [0.012, 0.045] };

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
        // Only the finder for collisions works in passes, and any search for cosmic rays follows them.
        let cosmics = usize::from(has_cosmics_among_collisions(placer.setup()));
        let passes = if placer.is_made::<Seeds>() {
            placer.setup().config.passes.len() + cosmics
        } else {
            1
        };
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
        let (capacity, offsets) = (candidate_capacity(placer), placer.get());
        let (candidates, hits) = if placer.setup().options.candidates {
            let stride = placer.setup().config.finding.max_hits;
            let candidates =
                returned_array(placer, OutputKey::Records(TypeId::of::<Candidate>()), offsets, 1);
            let slots = returned_array(placer, OutputKey::CandidateHits, offsets, stride as usize);
            (candidates, HitLists { slots, stride })
        } else {
            (placer.array(capacity), hit_lists(placer))
        };
        Self { offsets, candidates, hits, ends: placer.array(capacity) }
    }
}

/// Allocates an array of `values` values for each candidate, which goes back to the host under `key`.
fn returned_array<S: Real, T>(
    placer: &mut Placer<'_, S>,
    key: OutputKey,
    offsets: PassOffsets,
    values: usize,
) -> View<T> {
    let rows = |pass: u32| Rows::Between {
        offsets: offsets.values,
        first: (pass * offsets.stride) as usize,
    };
    let array = placer.keyed_output(key, true, rows(0), candidate_capacity(placer) * values);
    placer.widen_elements(values);
    (1..offsets.passes()).for_each(|pass| placer.more_rows(rows(pass)));
    array
}
