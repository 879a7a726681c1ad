use std::collections::HashSet;

use simt::HostBlock;
use vecmem::{Buffer, Host, Image, Layout};

use super::*;
use crate::batch::Batch;
use crate::finding::HitLists;
use crate::kernel::{BlockKernel, Count};
use crate::scan::Offsets;

const STRIDE: u32 = 8;
const MEASUREMENTS: u32 = 300;

/// One candidate after another, from the best down.
fn sequential(candidates: &[(u32, Vec<u32>)], max_shared: u32) -> Vec<bool> {
    let mut order: Vec<_> = (0..candidates.len()).collect();
    order.sort_by_key(|&i| (!candidates[i].0, i));
    let (mut owned, mut kept) = (HashSet::new(), vec![false; candidates.len()]);
    for i in order {
        let hits = &candidates[i].1;
        if hits.iter().filter(|&hit| owned.contains(hit)).count() <= max_shared as usize {
            kept[i] = true;
            owned.extend(hits.iter().copied());
        }
    }
    kept
}

fn in_rounds(candidates: &[(u32, Vec<u32>)], max_shared: u32) -> Result<Vec<bool>, vecmem::Error> {
    let (layout, n) = (&mut Layout::new(), candidates.len());
    let events = Count { word: layout.view(1)?, factor: 1 };
    let counts =
        Offsets { values: layout.view(2)?, len: events, total: events, tiles: View::default() };
    let contest = Contest::<f32> {
        max_shared,
        passes: 1,

        seeds: Seeds { seeds: View::default(), offsets: layout.view(2)?, stride: 2, events },
        candidates: Candidates {
            candidates: layout.view(n)?,
            hits: HitLists { slots: layout.view(n * STRIDE as usize)?, stride: STRIDE },
            ends: View::default(),
        },
        verdicts: layout.view(n)?,
        bids: layout.view(MEASUREMENTS as usize)?,
        owners: layout.view(MEASUREMENTS as usize)?,
    };
    let kernel = ResolveAmbiguities {
        contest,
        batch: Batch { events, counters: View::default(), counts_work: 0 },
        entries: layout.view(n)?,
        track_counts: counts,
        hit_counts: counts,
    };
    let (mut buffer, image) = (Buffer::new(Host, layout.bytes())?, Image::new()?);
    let work = buffer.arena();
    contest.seeds.offsets.set(work, 1, n as u32);
    for (seed, (merit, hits)) in (0..).zip(candidates) {
        let candidate =
            Candidate { hits: hits.len() as u32, merit: *merit, ..bytemuck::Zeroable::zeroed() };
        contest.candidates.candidates.set(work, seed, candidate);
        (0..).zip(hits).for_each(|(i, &hit)| contest.candidates.hits.set(work, seed, i, hit));
    }
    let memory = Memory { constants: image.arena(), work, shortage: View::default() };
    (0..n as u32).for_each(|seed| contest.claim(memory, seed, contest.bids));
    (0..n as u32).for_each(|seed| AcceptCandidates(contest).run(memory, seed));
    (0..n as u32).for_each(|seed| RejectCandidates(contest).run(memory, seed));
    kernel.run(memory, &HostBlock::new(&mut []), 0);
    Ok(buffer.slice(kernel.entries).iter().map(|entry| entry.verdict != REJECTED).collect())
}

#[test]
fn rounds_of_bidding_keep_what_the_sequential_greedy_rule_keeps() {
    let mut rng = fastrand::Rng::with_seed(1);
    for trial in 0..200 {
        // Few merits, so that many tie; near hits, so that conflicts form long chains.
        let candidates: Vec<_> = (0..rng.usize(1..150))
            .map(|_| {
                let first = rng.u32(..MEASUREMENTS - 16);
                let count = rng.usize(4..=STRIDE as usize);
                (rng.u32(1..20), rng.choose_multiple(first..first + 16, count))
            })
            .collect();
        assert_eq!(in_rounds(&candidates, trial % 4).unwrap(), sequential(&candidates, trial % 4));
    }
}
