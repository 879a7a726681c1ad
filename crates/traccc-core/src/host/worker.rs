//! Running batches on one stream: pack, run, grow if need be, unpack.

use std::ops::Range;
use std::sync::Arc;

use super::event::borrow_all;
use super::packing::{pack, pack_header};
use super::plan::{Plan, Room};
use super::results::{Place, Precise, Reconstruction, Resident};
use super::unpacking::Ended;
use super::{Budget, COPY_IN, COPY_OUT, Chain, Keep, MemoryPlan};
use super::{Error, Event, EventList, Events, Input, Job, Mode, Stream, lists};
use crate::kernel::Capacity;

/// A first guess of what a cell leads to, by [`Capacity`]. A wrong one costs only a second run.
const PER_CELL: [f64; Capacity::COUNT] = [0.29, 0.4, 0.04, 0.012, 0.0102, 0.125, 0.0006];

/// `needed` and an eighth, so that a slightly larger batch does not mean a new arena.
fn with_headroom(needed: usize) -> usize {
    needed + needed / 8 + 64
}

fn check<S: Precise>(chain: &Chain<S>, events: Events<'_>) -> Result<(), Error> {
    let input = chain.options.input;
    let own = (chain.description.fingerprint(), chain.description.geometry().modules().len());
    if events.as_given().any(|event| (event.detector, event.modules) != own) {
        Err(Error::ForeignEvent)
    } else if let Some(other) = events.as_given().find(|event| event.input() != input) {
        Err(Error::Input(match (other.input(), input) {
            (Input::Raw, _) => {
                "an event is a raw record, and the reconstructor was not built for those"
            }
            (_, Input::Raw) => {
                "the reconstructor was built for raw records, and an event is not one"
            }
            (Input::Cells, _) => {
                "an event is of cells, and the reconstructor was built for measurements"
            }
            _ => "an event is of measurements, and the reconstructor was built for cells",
        }))
    } else if events.len > 1 << 16 {
        Err(Error::Limit("a batch may have at most 65,536 events"))
    } else {
        Ok(())
    }
}

/// What gets each event's place in its batch, and its result.
pub enum Delivery<'a> {
    /// In host memory.
    Copied(&'a mut (dyn FnMut(usize, Reconstruction) + Send)),
    /// In the arena.
    Resident(&'a mut (dyn FnMut(usize, Resident<'_>) + Send)),
}

/// The bytes that a worker has taken.
#[derive(Debug)]
struct Share(Arc<Budget>, usize);

impl Share {
    fn give_back(&mut self) {
        self.0.give_back(std::mem::take(&mut self.1));
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.give_back();
    }
}

/// Reconstructs batches of events on a [`Stream`], in an arena that grows to fit them.
#[derive(Debug)]
pub struct Worker<S: Precise, T> {
    stream: T,
    /// After the stream, so that the memory is free before the budget has it back.
    share: Share,
    room: Room,
    plan: Option<Plan>,
    per_cell: [f64; Capacity::COUNT],
    arenas: u32,
    /// Of the last batch, if only accepted events are kept.
    kept_bytes: Vec<Range<usize>>,
    /// Two lists that are empty between batches, and are kept so that a batch allocates nothing.
    spare_list: Vec<&'static Event>,
    results: Vec<Reconstruction>,
    precision: std::marker::PhantomData<S>,
}

impl<S: Precise, T: Stream<S>> Worker<S, T> {
    /// A worker with no arena yet.
    pub fn new(stream: T) -> Self {
        let (room, plan, arenas, kept_bytes, spare_list, results, precision) = Default::default();
        let share = Share(Arc::new(Budget::new(0, usize::MAX)), 0);
        Self {
            stream,
            share,
            room,
            plan,
            per_cell: PER_CELL,
            arenas,
            kept_bytes,
            spare_list,
            results,
            precision,
        }
    }

    /// A worker whose arena comes out of `budget`.
    pub fn within(stream: T, budget: Arc<Budget>) -> Self {
        Self { share: Share(budget, 0), ..Self::new(stream) }
    }

    /// Makes no guess at sizes, so that every buffer overflows once. For tests of that path.
    pub fn without_guesses(self) -> Self {
        Self { per_cell: [0.0; Capacity::COUNT], ..self }
    }

    /// The size of its arena.
    pub fn bytes(&self) -> usize {
        self.plan.as_ref().map_or(0, |plan| plan.ends.all)
    }

    /// What its arena holds, if it has one.
    pub fn memory_plan(&self) -> Option<MemoryPlan> {
        self.plan.as_ref().map(|plan| plan.report.clone())
    }

    /// How many arenas it has had.
    pub fn arenas(&self) -> u32 {
        self.arenas
    }

    /// Reconstructs `events` as one batch, and returns their results.
    pub fn process_all(&mut self, events: &[Event]) -> Result<Vec<Reconstruction>, Error> {
        let mut results = Vec::new();
        self.process(
            &events,
            &mut Mode::Normal,
            Delivery::Copied(&mut |_, result| results.push(result)),
        )?;
        Ok(results)
    }

    /// Reconstructs `events` as one batch, and hands each one's place and result to `delivery`.
    ///
    /// If the kernels find fault with an event, those before it are delivered before the error.
    pub fn process(
        &mut self,
        events: &dyn EventList,
        mode: &mut Mode<'_>,
        delivery: Delivery<'_>,
    ) -> Result<(), Error> {
        let borrowed = borrow_all(events, std::mem::take(&mut self.spare_list));
        let outcome = self.process_borrowed(&borrowed, mode, delivery);
        // Collecting in place keeps the allocation, under another lifetime.
        self.spare_list = borrowed.into_iter().map_while(|_| None).collect();
        outcome
    }

    fn process_borrowed(
        &mut self,
        events: &[&Event],
        mode: &mut Mode<'_>,
        delivery: Delivery<'_>,
    ) -> Result<(), Error> {
        let chain = Arc::clone(self.stream.chain());
        let (mut events, mut outcome) = (Events::new(events, &chain), Ok(()));
        let copies_all = chain.options.keep == Keep::All && matches!(delivery, Delivery::Copied(_));
        check(&chain, events)?;
        let mut room = self.room_for(events, lists::count(&chain, events)?);
        let is_urgent = matches!(mode, Mode::Urgent);
        // Every turn but the last makes one capacity large enough for one launch, or drops events.
        while events.len > 0 {
            let plan = match self.plan.take().filter(|_| room == self.room) {
                Some(plan) => plan,
                None => self.move_to(&chain, room)?,
            };
            let plan = &*self.plan.insert(plan);
            mode.timed(COPY_IN, || {
                pack_header(self.stream.shared(), &chain, plan, events, is_urgent);
                pack(self.stream.shared(), &chain, plan, events);
            });
            self.stream.run(&Job { chain: &chain, plan, events, is_urgent, copies_all }, mode)?;

            let shared = &self.stream.outputs();
            let (ended, shortage) =
                (Ended { shared, chain: &chain, plan, events }, shared.slice(plan.shortage));
            if let Some((index, error)) = ended.fault() {
                (events, outcome) = (events.first(index), Err(error));
                continue;
            } else if shortage[Capacity::COUNT] == 0 {
                if chain.options.keep == Keep::Accepted {
                    ended.kept_bytes(&mut self.kept_bytes);
                }
                break;
            }
            for (capacity, &needed) in
                room.capacities.iter_mut().zip(shortage).filter(|(_, needed)| **needed > 0)
            {
                *capacity = with_headroom(needed as usize);
            }
        }
        let Some(plan) = self.plan.as_ref().filter(|_| events.len > 0) else { return outcome };
        match delivery {
            Delivery::Copied(deliver) => mode.timed(COPY_OUT, || -> Result<(), Error> {
                self.stream.fetch(&self.kept_bytes)?;
                Ended { shared: &self.stream.outputs(), chain: &chain, plan, events }
                    .unpack(&mut self.results, deliver)
            })?,
            Delivery::Resident(visit) => {
                let (shared, device) = (&self.stream.outputs(), self.stream.device_address());
                let place = device.map(|(ordinal, address)| Place::Device { ordinal, address });
                Ended { shared, chain: &chain, plan, events }
                    .show(place.unwrap_or(Place::Host(shared)), visit);
            }
        }
        outcome
    }

    /// Makes a new arena. After an error there is none, and the next is no larger than its batch needs.
    fn move_to(&mut self, chain: &Chain<S>, room: Room) -> Result<Plan, Error> {
        // The old one goes first, so that the two never add up.
        self.room = Room::default();
        self.stream.reserve(0, 0, 0)?;
        self.share.give_back();
        let plan = Plan::new(chain, &room)?;
        self.share.0.take(plan.ends.all)?;
        self.share.1 = plan.ends.all;
        if let Err(error) = self.stream.reserve(plan.ends.output, plan.ends.staged, plan.ends.all) {
            _ = self.stream.reserve(0, 0, 0);
            self.share.give_back();
            let is_full = matches!(&error, Error::Memory(error) if error.is_out_of_memory());
            return Err(if is_full { self.share.0.shortage(plan.ends.all, None) } else { error });
        }
        (self.room, self.arenas) = (room, self.arenas + 1);
        Ok(plan)
    }

    /// For benchmarks: reconstructs `events`, and then runs them [`Mode::Again`] while `goes_on` holds.
    pub fn repeat(
        &mut self,
        events: &dyn EventList,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), Error> {
        let borrowed = borrow_all(events, Vec::new());
        self.process(&&borrowed[..], &mut Mode::Normal, Delivery::Copied(&mut |_, _| {}))?;
        let chain = Arc::clone(self.stream.chain());
        let events = Events::new(&borrowed, &chain);
        while let Some(plan) = self.plan.as_ref().filter(|_| goes_on()) {
            pack_header(self.stream.shared(), &chain, plan, events, false);
            let job = Job { chain: &chain, plan, events, is_urgent: false, copies_all: false };
            self.stream.run(&job, &mut Mode::Again)?;
        }
        Ok(())
    }

    fn room_for(&self, events: Events<'_>, lists: [usize; 2]) -> Room {
        let cells: usize = events.iter().map(Event::cell_count).sum();
        let runs: usize = events.iter().map(Event::run_count).sum();
        let mut room = self.room;
        if events.len > room.events {
            room.events = events.len + events.len / 8;
        }
        let words = events
            .iter()
            .filter(|event| event.record.is_some())
            .map(|event| event.words.len())
            .sum();
        let points: usize = events.iter().map(|event| event.points().len()).sum();
        if cells > room.cells || runs > room.runs || points > room.points || words > room.words {
            (room.cells, room.runs) =
                (room.cells.max(with_headroom(cells)), room.runs.max(with_headroom(runs)));
            room.points = room.points.max(if points > 0 { with_headroom(points) } else { 0 });
            room.words = room.words.max(with_headroom(words));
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
