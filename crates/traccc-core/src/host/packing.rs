//! Writing a batch into the memory that the host shares with a stream, and reading its results there.

use std::ops::Range;
use std::sync::Arc;

use algebra::Real;
use vecmem::{Buffer, HostAccessible, Plain, View};

use super::plan::Plan;
use super::results::{Counts, Precise, Raw, Reconstruction, Spares, Work};
use super::{Chain, Event, Events, Until, lists};
use crate::batch::{Counter, Run};
use crate::kernel::Capacity;

pub(super) fn pack_header<S: Real>(
    shared: &mut Buffer<impl HostAccessible>,
    plan: &Plan<S>,
    events: Events<'_>,
) {
    shared.zero(0..plan.header_end);
    shared.slice_mut(plan.shortage)[Capacity::COUNT + 1] = (events.len == 1).into();
    for (count, value) in [
        (plan.batch.events, events.len),
        (plan.cells.run_count, events.iter().map(|event| event.runs.len()).sum()),
        (plan.cells.cell_count, events.iter().map(Event::cell_count).sum()),
    ] {
        shared.slice_mut(count.word)[0] = value as u32;
    }
}

/// Writes all input but the cells, which the back end may be able to fetch where they are.
pub(super) fn pack<S: Real>(
    shared: &mut Buffer<impl HostAccessible>,
    chain: &Chain<S>,
    plan: &Plan<S>,
    events: Events<'_>,
) {
    let (mut cells, mut runs, modules) = (0, 0, chain.readout.modules());
    for (index, event) in (0..).zip(events.iter()) {
        for (packed, run) in shared.slice_mut(plan.cells.runs)[runs..].iter_mut().zip(&event.runs) {
            *packed = Run { start: run.start + cells, slot: run.slot + index * modules };
        }
        (cells, runs) = (cells + event.cell_count() as u32, runs + event.runs.len());
    }
    shared.slice_mut(plan.cells.runs)[runs] =
        Run { start: cells, slot: events.len as u32 * modules };
    if chain.options.given.is_some() {
        lists::pack(shared, plan, events);
    }
}

fn refill<T: Plain>(
    vector: &mut Vec<T>,
    shared: &Buffer<impl HostAccessible>,
    view: View<T>,
    range: &Range<usize>,
) {
    vector.clear();
    vector.extend_from_slice(&shared.slice(view)[range.clone()]);
}

pub(super) fn unpack<S: Precise>(
    shared: &Buffer<impl HostAccessible>,
    chain: &Chain<S>,
    plan: &Plan<S>,
    events: Events<'_>,
    spares: &Arc<Spares>,
    deliver: &mut dyn FnMut(usize, Reconstruction),
) {
    let (options, mut measurements) = (chain.options, 0..0);
    let counters = shared.slice(plan.batch.counters).chunks(Counter::COUNT as usize);
    for (index, (event, counters)) in events.iter().zip(counters).enumerate() {
        let counter = |counter: Counter| counters[counter as usize] as usize;
        let own = |offsets: &[u32]| offsets[index] as usize..offsets[index + 1] as usize;
        measurements = measurements.end..measurements.end + counter(Counter::Measurements);
        let seeds = shared.slice(plan.seeds.offsets).chunks(plan.seeds.stride as usize).map(own);
        let tracks = own(shared.slice(plan.tracks.track_offsets.values));
        let hits = own(shared.slice(plan.tracks.hit_offsets.values));

        let spare = spares.lock().ok().and_then(|mut spares| spares.pop());
        let mut raw = spare.and_then(S::recover).unwrap_or(Raw::EMPTY);
        refill(&mut raw.tracks, shared, plan.tracks.tracks, &tracks);
        refill(&mut raw.hits, shared, plan.tracks.hits, &hits);
        if options.states {
            refill(&mut raw.states, shared, plan.states, &hits);
        }
        if options.measurements {
            refill(&mut raw.points, shared, plan.measurements.points, &measurements);
            refill(&mut raw.clusters, shared, plan.measurements.clusters, &measurements);
            refill(&mut raw.sizes, shared, plan.measurements.sizes, &measurements);
        }
        if options.until == Until::Spacepoints {
            refill(&mut raw.spacepoints, shared, plan.spacepoints.points, &measurements);
        }
        if options.until == Until::Seeds {
            let found = seeds.clone().flat_map(|range| &shared.slice(plan.seeds.seeds)[range]);
            raw.seeds.clear();
            raw.seeds
                .extend(found.map(|seed| seed.measurements.map(|m| m - measurements.start as u32)));
        }
        let counts = Counts {
            cells: event.cell_count(),
            measurements: measurements.len(),
            seeds: seeds.map(|range| range.len()).sum(),
            candidates: counter(Counter::Candidates),
            tracks: tracks.len(),
            failed_fits: raw.tracks.iter().filter(|track| track.status != 0).count(),
            lost_in_propagation: counter(Counter::LostInPropagation),
            limited_by_max_branches: counter(Counter::BranchLimited),
            limited_by_max_hits: counter(Counter::HitLimited),
            work: Work {
                doublets: counter(Counter::Doublets),
                triplets: counter(Counter::Triplets),
                points_tested: counter(Counter::PointsTested),
                longest_search: counter(Counter::LongestSearch),
                modules_visited: counter(Counter::ModulesVisited),
                longest_leg: counter(Counter::LongestLeg),
            },
        };
        deliver(
            index,
            Reconstruction::new(chain.description.clone(), counts, raw, Arc::downgrade(spares)),
        );
    }
}
