//! Running batches on one stream: pack, run, grow if need be, unpack.

use std::sync::Arc;

use super::packing::{pack, pack_header, unpack};
use super::plan::{Plan, Room};
use super::results::{Precise, Reconstruction};
use super::{Error, Event, EventList, Events, Input, Job, Mode, Stage, Stream, lists};
use crate::batch::Counter;
use crate::kernel::Capacity;

/// A first guess of what a cell leads to, by [`Capacity`]. A wrong one costs only a second run.
const PER_CELL: [f64; Capacity::COUNT] = [0.29, 0.4, 0.04, 0.012, 0.0102, 0.125];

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

    /// Reconstructs `events` as one batch, and returns their results.
    pub fn process_all(&mut self, events: &[Event]) -> Result<Vec<Reconstruction>, Error> {
        let mut results = Vec::new();
        self.process(&events, &mut Mode::Normal, &mut |_, result| results.push(result))?;
        Ok(results)
    }

    /// Reconstructs `events` as one batch, and hands each one's place and result to `deliver`.
    pub fn process(
        &mut self,
        events: &dyn EventList,
        mode: &mut Mode<'_>,
        deliver: &mut (dyn FnMut(usize, Reconstruction) + Send),
    ) -> Result<(), Error> {
        let (chain, events) = (Arc::clone(self.stream.chain()), Events::new(events));
        let of_measurements = chain.options.input == Input::Measurements;
        if events.iter().any(|event| event.detector != chain.description.fingerprint()) {
            return Err(Error::ForeignEvent);
        } else if events.iter().any(|event| event.measured.is_some() != of_measurements) {
            return Err(Error::Input(if of_measurements {
                "an event is of cells, and the reconstructor was built for measurements"
            } else {
                "an event is of measurements, and the reconstructor was built for cells"
            }));
        } else if events.len > 1 << 16 {
            return Err(Error::Limit("a batch may have at most 65,536 events"));
        }
        let mut room = self.room_for(events, lists::count(&chain, events)?);
        let is_urgent = matches!(mode, Mode::Urgent);
        // Every turn but the last makes one capacity large enough for one launch.
        loop {
            let plan = match self.plan.take().filter(|_| room == self.room) {
                Some(plan) => plan,
                None => {
                    let plan = Plan::new(&chain, &room)?;
                    self.stream.reserve(plan.output_end, plan.shared_end, plan.bytes)?;
                    (self.room, self.arenas) = (room, self.arenas + 1);
                    plan
                }
            };
            let plan = &*self.plan.insert(plan);
            mode.timed(Stage::CopyIn, || {
                pack_header(self.stream.shared(), &chain, plan, events, is_urgent);
                pack(self.stream.shared(), &chain, plan, events);
            });
            self.stream.run(&Job { chain: &chain, plan, events, is_urgent }, mode)?;

            let shared = self.stream.outputs();
            let shortage = shared.slice(plan.shortage);
            if shortage[Capacity::COUNT] == 0 {
                mode.timed(Stage::CopyOut, || unpack(&shared, &chain, plan, events, deliver));
                return Ok(());
            }
            let mut counters = shared.slice(plan.batch.counters).chunks(Counter::COUNT as usize);
            if counters.any(|counters| counters[Counter::UnknownHits as usize] > 0) {
                return Err(Error::HitList("a hit is beyond its event's last measurement".into()));
            }
            for (capacity, &needed) in
                room.capacities.iter_mut().zip(shortage).filter(|(_, needed)| **needed > 0)
            {
                *capacity = with_headroom(needed as usize);
            }
        }
    }

    /// For benchmarks: reconstructs `events`, and then runs them [`Mode::Again`] while `goes_on` holds.
    pub fn repeat(
        &mut self,
        events: &dyn EventList,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), Error> {
        self.process(events, &mut Mode::Normal, &mut |_, _| {})?;
        let (chain, events) = (Arc::clone(self.stream.chain()), Events::new(events));
        while let Some(plan) = self.plan.as_ref().filter(|_| goes_on()) {
            pack_header(self.stream.shared(), &chain, plan, events, false);
            self.stream
                .run(&Job { chain: &chain, plan, events, is_urgent: false }, &mut Mode::Again)?;
        }
        Ok(())
    }

    fn room_for(&self, events: Events<'_>, lists: [usize; 2]) -> Room {
        let cells: usize = events.iter().map(Event::cell_count).sum();
        let runs: usize = events.iter().map(|event| event.runs.len()).sum();
        let mut room = self.room;
        if events.len > room.events {
            room.events = events.len + events.len / 8;
        }
        let points: usize = events.iter().map(|event| event.points().len()).sum();
        if cells > room.cells || runs > room.runs || points > room.points {
            (room.cells, room.runs) =
                (room.cells.max(with_headroom(cells)), room.runs.max(with_headroom(runs)));
            room.points = room.points.max(if points > 0 { with_headroom(points) } else { 0 });
            let weight = with_headroom(events.iter().map(Event::weight).sum());
            for (capacity, share) in room.capacities.iter_mut().zip(self.per_cell) {
                *capacity = (*capacity).max((share * weight as f64) as usize);
            }
        }
        if lists[0] > room.lists[0] || lists[1] > room.lists[1] {
            room.lists = [0, 1].map(|i| room.lists[i].max(with_headroom(lists[i])));
            let seeds = &mut room.capacities[Capacity::Seeds as usize];
            *seeds = room.lists[0].max(*seeds);
        }
        room
    }
}
