use std::collections::HashSet;

use super::*;
use crate::batch::Batch;
use crate::candidates::{HitLists, PassOffsets};
use crate::runtime::testing::KernelTest;

const STRIDE: u32 = 12;
const MIN_OWN: u32 = 6;
const MEASUREMENTS: u32 = 300;

/// Returns which candidates the greedy rule keeps, taking them one at a time from the best down.
fn sequential(candidates: &[(u32, Vec<u32>)], max_shared: u32) -> Vec<bool> {
    let mut order: Vec<_> = (0..candidates.len()).collect();
    order.sort_by_key(|&i| (!candidates[i].0, i));
    let (mut owned, mut kept) = (HashSet::new(), vec![false; candidates.len()]);
    for i in order {
        let hits = &candidates[i].1;
        let (all, shared) = (hits.len(), hits.iter().filter(|&hit| owned.contains(hit)).count());
        let own = all - shared;
        let may_share = shared <= max_shared as usize || (own >= MIN_OWN as usize && own >= shared);
        if may_share && (own >= MIN_OWN_HITS as usize || 3 * shared <= all) {
            kept[i] = true;
            owned.extend(hits.iter().copied());
        }
    }
    kept
}

/// Returns which candidates the kernels keep. Each candidate is a merit and a list of hits.
fn in_rounds(candidates: &[(u32, Vec<u32>)], max_shared: u32) -> Vec<bool> {
    let (mut test, len) = (KernelTest::new(), candidates.len());
    let (events, counts) = (test.count(1), test.offsets(&[0, 0]));
    let records = candidates.iter().map(|(merit, hits)| Candidate {
        hits: hits.len() as u32,
        merit: *merit,
        ..bytemuck::Zeroable::zeroed()
    });
    let slots = candidates
        .iter()
        .flat_map(|(_, hits)| (0..STRIDE as usize).map(|i| hits.get(i).copied().unwrap_or(0)));
    let values = test.array(&[0, len as u32]);
    let bidding = Bidding::<f32> {
        max_shared,
        min_own: MIN_OWN,
        candidates: Candidates {
            offsets: PassOffsets { values, stride: 2, events, capacity: test.capacity() },
            candidates: test.array(&Vec::from_iter(records)),
            hits: HitLists { slots: test.array(&Vec::from_iter(slots)), stride: STRIDE },
            ends: View::default(),
        },
        verdicts: test.zeroed(len),
        bids: test.zeroed(MEASUREMENTS as usize),
        owners: test.zeroed(MEASUREMENTS as usize),
    };
    let batch = Batch { events, counters: View::default(), counts_work: 0 };
    let entries = test.zeroed(len);
    test.launch(|launcher| {
        launcher.items(BidForHits(bidding));
        launcher.items(AcceptCandidates(bidding));
        launcher.items(RejectCandidates(bidding));
        launcher.blocks(ResolveAmbiguities {
            bidding,
            batch,
            entries,
            track_counts: counts,
            hit_counts: counts,
        });
    });
    test.get(entries).iter().map(|entry| entry.verdict != REJECTED).collect()
}

#[test]
fn rounds_of_bidding_keep_what_the_sequential_greedy_rule_keeps() {
    let mut rng = fastrand::Rng::with_seed(1);
    for trial in 0..200 {
        // Few distinct merits make many ties, and hits with nearby indices make long chains of conflicts.
        let candidates: Vec<_> = (0..rng.usize(1..150))
            .map(|_| {
                let first = rng.u32(..MEASUREMENTS - 16);
                let count = rng.usize(4..=STRIDE as usize);
                (rng.u32(1..20), rng.choose_multiple(first..first + 16, count))
            })
            .collect();
        assert_eq!(in_rounds(&candidates, trial % 4), sequential(&candidates, trial % 4));
    }
}
