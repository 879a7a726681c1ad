//! Writing a batch into the memory that the host shares with a stream.

use algebra::Real;
use vecmem::{Buffer, HostAccessible};

use super::plan::Plan;
use super::sequence::{GivenPoints, SeedCount};
use super::{Chain, Event, Events, lists};
use crate::batch::{Batch, Cells, Run};
use crate::clustering::Point;
use crate::given::GivenPoint;
use crate::kernel::{Capacity, Count};
use crate::raw::{Record, Records, TILE_WORDS};
use crate::seeding::Seeds;
use crate::selections::{Decisions, Ticket};

fn tiles(event: &Event) -> usize {
    event.words.len().div_ceil(TILE_WORDS as usize)
}

pub(super) fn pack_header<S: Real>(
    shared: &mut Buffer<impl HostAccessible>,
    chain: &Chain<S>,
    plan: &Plan,
    events: Events<'_>,
    is_urgent: bool,
) {
    shared.zero(0..plan.ends.header);
    shared.slice_mut(plan.shortage)[Capacity::COUNT + 1] = is_urgent.into();
    let mut count = |count: Option<Count>, of_event: fn(&Event) -> usize| {
        if let Some(count) = count {
            shared.slice_mut(count.word)[0] = events.iter().map(of_event).sum::<usize>() as u32;
        }
    };
    let cells = plan.find::<Cells>();
    count(Some(plan.get::<Batch>().events), |_| 1);
    count(cells.map(|cells| cells.run_count), Event::run_count);
    count(cells.map(|cells| cells.cell_count), Event::cell_count);
    count(plan.find().map(|records: Records| records.tiles), tiles);
    count(plan.find().map(|given: GivenPoints<S>| given.len), |event| event.points().len());
    if let (Some(_), Some(seeds)) = (chain.options.given, plan.find::<Seeds>()) {
        count(Some(plan.get::<SeedCount>().0), |event| event.lists.len());
        let mut lists = 0;
        for (end, event) in shared.slice_mut(seeds.offsets)[1..].iter_mut().zip(events.iter()) {
            lists += event.lists.len() as u32;
            *end = lists;
        }
    }
}

/// Writes all input but the events' words, which the back end may be able to fetch where they are.
pub(super) fn pack<S: Real>(
    shared: &mut Buffer<impl HostAccessible>,
    chain: &Chain<S>,
    plan: &Plan,
    events: Events<'_>,
) {
    if let Some(Records { records, .. }) = plan.find() {
        pack_records(shared.slice_mut(records), events);
    } else if let Some(Cells { runs, times, .. }) = plan.find() {
        pack_runs(shared.slice_mut(runs), chain.readout.modules(), events);
        if !times.is_empty() {
            let given = events.iter().flat_map(|event| {
                (0..event.cell_count()).map(|i| event.times.get(i).unwrap_or(&0.0))
            });
            shared
                .slice_mut(times)
                .iter_mut()
                .zip(given)
                .for_each(|(packed, time)| *packed = *time);
        }
    } else if let Some(GivenPoints::<S> { points, .. }) = plan.find() {
        pack_points(shared.slice_mut(points), events);
    }
    if let Some(given) = plan.find() {
        lists::pack(shared, given, events);
    }
    if let Some(Decisions { tickets, .. }) = plan.find() {
        for (ticket, event) in shared.slice_mut(tickets).iter_mut().zip(events.as_given()) {
            *ticket =
                Ticket::new(event.number, event.occupancy(), chain.config.selections.max_cells);
        }
    }
}

fn pack_runs(packed: &mut [Run], modules: u32, events: Events<'_>) {
    let (mut cells, mut runs) = (0, 0);
    for (index, event) in (0..).zip(events.iter()) {
        for (packed, run) in packed[runs..].iter_mut().zip(&event.runs) {
            *packed = Run { start: run.start + cells, slot: run.slot + index * modules };
        }
        (cells, runs) = (cells + event.cell_count() as u32, runs + event.runs.len());
    }
    packed[runs] = Run { start: cells, slot: events.len as u32 * modules };
}

fn pack_records(packed: &mut [Record], events: Events<'_>) {
    let mut firsts = [0; 4];
    for (record, event) in packed.iter_mut().zip(events.iter()) {
        let own = [event.words.len(), tiles(event), event.run_count(), event.cell_count()]
            .map(|n| n as u32);
        let ([first_word, first_tile, first_run, first_cell], [words, _, runs, cells]) =
            (firsts, own);
        *record = Record {
            first_word,
            words,
            first_tile,
            first_run,
            runs,
            first_cell,
            cells,
            padding: 0,
        };
        firsts = std::array::from_fn(|i| firsts[i] + own[i]);
    }
}

fn pack_points<S: Real>(packed: &mut [GivenPoint<S>], events: Events<'_>) {
    let points = (0..).zip(events.iter()).flat_map(|(event, own)| {
        own.points().iter().map(move |&GivenPoint { point, module, to_sorted, padding, .. }| {
            let point =
                Point { local: point.local.map(S::of), variance: point.variance.map(S::of) };
            GivenPoint { point, event, module, to_sorted, padding }
        })
    });
    packed.iter_mut().zip(points).for_each(|(packed, point)| *packed = point);
}
