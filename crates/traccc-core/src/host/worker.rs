//! Running batches on one stream: pack, run, grow if need be, unpack.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use vecmem::{Buffer, HostAccessible};

use super::plan::{Plan, Room};
use super::results::{Counts, Precise, Raw, Reconstruction};
use super::{Chain, Error, Event, Job, Stage, StageTimes, Stream, Until};
use crate::batch::{Counter, Run};
use crate::kernel::Capacity;

/// A first guess of what a cell leads to, by [`Capacity`]. A wrong one costs only a second run.
const PER_CELL: [f64; Capacity::COUNT] = [0.3, 1.5, 0.25, 0.03, 0.01, 0.12];

/// `needed` and an eighth, so that a slightly larger batch does not mean a new arena.
fn with_headroom(needed: usize) -> usize {
    needed + needed / 8 + 64
}

/// Reconstructs batches of events on a [`Stream`], in an arena that grows to fit them.
#[derive(Debug)]
pub struct Worker<S: Precise, T> {
    stream: T,
    room: Room,
    plan: Option<Plan<S>>,
    per_cell: [f64; Capacity::COUNT],
    arenas: u32,
}

impl<S: Precise, T: Stream<S>> Worker<S, T> {
    /// A worker with no arena yet.
    pub fn new(stream: T) -> Self {
        Self { stream, room: Room::default(), plan: None, per_cell: PER_CELL, arenas: 0 }
    }

    /// Makes no guess at sizes, so that every buffer overflows once. For tests of that path.
    pub fn without_guesses(self) -> Self {
        Self { per_cell: [0.0; Capacity::COUNT], ..self }
    }

    /// The size of its arena.
    pub fn bytes(&self) -> usize {
        self.plan.as_ref().map_or(0, |plan| plan.bytes)
    }

    /// How many arenas it has had.
    pub fn arenas(&self) -> u32 {
        self.arenas
    }

    /// Reconstructs `events` as one batch, and adds to `times` if it is given.
    pub fn process(
        &mut self,
        events: &[&Event],
        mut times: Option<&mut StageTimes>,
    ) -> Result<Vec<Reconstruction>, Error> {
        let chain = Arc::clone(self.stream.chain());
        if events.iter().any(|event| event.detector != chain.description.fingerprint()) {
            return Err(Error::ForeignEvent);
        }
        let mut room = self.room_for(events);
        // Every turn but the last makes one capacity large enough for one launch.
        loop {
            let plan = match self.plan.take().filter(|_| room == self.room) {
                Some(plan) => plan,
                None => {
                    let plan = Plan::new(&chain, &room)?;
                    self.stream.reserve(plan.shared_end, plan.bytes)?;
                    (self.room, self.arenas) = (room, self.arenas + 1);
                    plan
                }
            };
            let plan = &*self.plan.insert(plan);
            let inputs = timed(&mut times, Stage::CopyIn, || {
                pack(self.stream.shared(), plan, events, chain.readout.modules())
            });
            self.stream.run(&Job { chain: &chain, plan, inputs }, times.as_deref_mut())?;

            let shared = self.stream.shared();
            let shortage = shared.slice(plan.shortage);
            if shortage[Capacity::COUNT] == 0 {
                return Ok(timed(&mut times, Stage::CopyOut, || {
                    unpack(shared, &chain, plan, events)
                }));
            }
            for (capacity, &needed) in
                room.capacities.iter_mut().zip(shortage).filter(|(_, needed)| **needed > 0)
            {
                *capacity = with_headroom(needed as usize);
            }
        }
    }

    fn room_for(&self, events: &[&Event]) -> Room {
        let cells: usize = events.iter().map(|event| event.cells.len()).sum();
        let runs: usize = events.iter().map(|event| event.runs.len()).sum();
        let mut room = Room { events: self.room.events.max(events.len()), ..self.room };
        if cells > room.cells || runs > room.runs {
            (room.cells, room.runs) =
                (room.cells.max(with_headroom(cells)), room.runs.max(with_headroom(runs)));
            for (capacity, share) in room.capacities.iter_mut().zip(self.per_cell) {
                *capacity = (*capacity).max((share * room.cells as f64) as usize);
            }
        }
        room
    }
}

fn timed<R>(times: &mut Option<&mut StageTimes>, stage: Stage, work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    if let Some(times) = times {
        *times.entry(stage).or_default() += start.elapsed();
    }
    result
}

/// Writes the header and the cells, and returns their bytes.
fn pack<S: Precise>(
    shared: &mut Buffer<impl HostAccessible>,
    plan: &Plan<S>,
    events: &[&Event],
    modules: u32,
) -> [Range<usize>; 2] {
    shared.zero(0..plan.header_end);
    let (mut cells, mut runs) = (0, 0);
    for (index, event) in (0..).zip(events) {
        shared.slice_mut(plan.cells.cells)[cells..][..event.cells.len()]
            .copy_from_slice(&event.cells);
        for (packed, run) in shared.slice_mut(plan.cells.runs)[runs..].iter_mut().zip(&event.runs) {
            *packed = Run { start: run.start + cells as u32, slot: run.slot + index * modules };
        }
        (cells, runs) = (cells + event.cells.len(), runs + event.runs.len());
    }
    shared.slice_mut(plan.cells.runs)[runs] =
        Run { start: cells as u32, slot: events.len() as u32 * modules };
    for (count, value) in [
        (plan.batch.events, events.len()),
        (plan.cells.run_count, runs),
        (plan.cells.cell_count, cells),
    ] {
        shared.slice_mut(count.word)[0] = value as u32;
    }
    [0..plan.header_end, plan.output_end..plan.cells.cells.first(cells as u32).byte_range().end]
}

fn unpack<S: Precise>(
    shared: &Buffer<impl HostAccessible>,
    chain: &Chain<S>,
    plan: &Plan<S>,
    events: &[&Event],
) -> Vec<Reconstruction> {
    let (options, mut first_measurement) = (chain.options, 0);
    let of_event =
        |offsets: &[u32], event: usize| offsets[event] as usize..offsets[event + 1] as usize;
    let counters = shared.slice(plan.batch.counters).chunks(Counter::COUNT as usize);
    let results = events.iter().zip(counters).enumerate().map(|(index, (event, counters))| {
        let counter = |counter: Counter| counters[counter as usize] as usize;
        let measurements = first_measurement..first_measurement + counter(Counter::Measurements);
        first_measurement = measurements.end;
        let seeds = || {
            shared
                .slice(plan.seeds.offsets)
                .chunks(plan.seeds.stride as usize)
                .map(|pass| of_event(pass, index))
        };
        let tracks = of_event(shared.slice(plan.tracks.track_offsets.values), index);
        let hits = of_event(shared.slice(plan.tracks.hit_offsets.values), index);

        let mut raw = Raw::<S> {
            tracks: shared.slice(plan.tracks.tracks)[tracks].to_vec(),
            hits: shared.slice(plan.tracks.hits)[hits.clone()].to_vec(),
            ..Raw::EMPTY
        };
        if options.states {
            raw.states = shared.slice(plan.states)[hits].to_vec();
        }
        if options.measurements {
            raw.points = shared.slice(plan.measurements.points)[measurements.clone()].to_vec();
            raw.clusters = shared.slice(plan.measurements.clusters)[measurements.clone()].to_vec();
        }
        if options.until == Until::Spacepoints {
            raw.spacepoints = shared.slice(plan.spacepoints.points)[measurements.clone()].to_vec();
        }
        if options.until == Until::Seeds {
            let found = seeds().flat_map(|range| &shared.slice(plan.seeds.seeds)[range]);
            raw.seeds = found
                .map(|seed| seed.measurements.map(|m| m - measurements.start as u32))
                .collect();
        }
        let counts = Counts {
            cells: event.cells.len(),
            measurements: measurements.len(),
            seeds: seeds().map(|range| range.len()).sum(),
            candidates: counter(Counter::Candidates),
            tracks: raw.tracks.len(),
            failed_fits: raw.tracks.iter().filter(|track| track.status != 0).count(),
            lost_in_propagation: counter(Counter::LostInPropagation),
            limited_by_max_branches: counter(Counter::BranchLimited),
            limited_by_max_hits: counter(Counter::HitLimited),
        };
        Reconstruction::new(chain.description.clone(), counts, raw)
    });
    results.collect()
}
