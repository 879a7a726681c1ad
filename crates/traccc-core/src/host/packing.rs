//! Writing a batch into the memory that the host shares with a stream, and reading its results there.

use algebra::Real;
use vecmem::{Buffer, HostAccessible};

use super::plan::Plan;
use super::results::{Counts, Precise, Raw, Reconstruction, Work};
use super::{Chain, Event, Events, Outputs, Until, lists};
use crate::batch::{Counter, Run};
use crate::clustering::Point;
use crate::given::GivenPoint;
use crate::kernel::Capacity;

pub(super) fn pack_header<S: Real>(
    shared: &mut Buffer<impl HostAccessible>,
    chain: &Chain<S>,
    plan: &Plan<S>,
    events: Events<'_>,
    is_urgent: bool,
) {
    shared.zero(0..plan.header_end);
    shared.slice_mut(plan.shortage)[Capacity::COUNT + 1] = is_urgent.into();
    for (count, value) in [
        (plan.batch.events, events.len),
        (plan.cells.run_count, events.iter().map(|event| event.runs.len()).sum()),
        (plan.cells.cell_count, events.iter().map(Event::cell_count).sum()),
        (plan.point_count, events.iter().map(|event| event.points().len()).sum()),
    ] {
        shared.slice_mut(count.word)[0] = value as u32;
    }
    if chain.options.given.is_some() {
        let mut lists = 0;
        for (end, event) in shared.slice_mut(plan.seeds.offsets)[1..].iter_mut().zip(events.iter())
        {
            lists += event.lists.len() as u32;
            *end = lists;
        }
        shared.slice_mut(plan.list_count.word)[0] = lists;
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
    let points = (0..).zip(events.iter()).flat_map(|(event, own)| {
        own.points().iter().map(move |&GivenPoint { point, module, padding, .. }| {
            let point =
                Point { local: point.local.map(S::of), variance: point.variance.map(S::of) };
            GivenPoint { point, event, module, padding }
        })
    });
    shared
        .slice_mut(plan.points)
        .iter_mut()
        .zip(points)
        .for_each(|(packed, point)| *packed = point);
    if chain.options.given.is_some() {
        lists::pack(shared, plan, events);
    }
}

pub(super) fn unpack<S: Precise>(
    shared: &Outputs<'_>,
    chain: &Chain<S>,
    plan: &Plan<S>,
    events: Events<'_>,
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

        let seed_hits = seeds
            .clone()
            .filter(|_| options.until == Until::Seeds)
            .flat_map(|range| &shared.slice(plan.seeds.seeds)[range]);
        let raw = Raw::<S> {
            beam_spot: chain.beam_spot,
            parameters: chain.parameters,
            tracks: shared.keep(true, plan.tracks.tracks, &tracks),
            hits: shared.keep(true, plan.tracks.hits, &hits),
            states: shared.keep(options.states, plan.states, &hits),
            points: shared.keep(options.measurements, plan.measurements.points, &measurements),
            clusters: shared.keep(options.measurements, plan.measurements.clusters, &measurements),
            sizes: shared.keep(options.measurements, plan.measurements.sizes, &measurements),
            spacepoints: shared.keep(
                options.until == Until::Spacepoints,
                plan.spacepoints.points,
                &measurements,
            ),
            seeds: seed_hits
                .map(|seed| seed.measurements.map(|m| m - measurements.start as u32))
                .collect(),
        };
        let counts = Counts {
            cells: event.cell_count(),
            measurements: measurements.len(),
            seeds: seeds.map(|range| range.len()).sum(),
            candidates: counter(Counter::Candidates),
            tracks: tracks.len(),
            failed_fits: counter(Counter::FailedFits),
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
        let (detector, measured) = (chain.description.clone(), event.measured.clone());
        deliver(index, Reconstruction::new(detector, measured, counts, raw));
    }
}
