//! Runs batches on one stream: writes the input, launches, grows the arena if need be, and reads the results.

use std::ops::Range;
use std::sync::Arc;

use traccc_model::config::Seeding;
use traccc_model::results::{OutputPart, Reconstruction, Resident};
use traccc_model::{Error, Event, Input, Keep};
use vecmem::Layout;

use super::events::{Events, borrow_all};
use super::outputs::FinishedBatch;
use super::plan::Room;
use super::{
    Budget, COPY_IN, COPY_OUT, Chain, EventList, InputWriter, Job, MemoryPlan, Mode, Plan, Stream,
};
use crate::kernel::{HALT_FLAG, URGENT_FLAG};

/// Returns `needed` plus an eighth plus 64, so that a slightly larger batch does not need a new arena.
fn with_headroom(needed: usize) -> usize {
    needed + needed / 8 + 64
}

/// Fails unless `chain` can take `events` as one batch.
fn check(chain: &Chain, events: Events<'_>) -> Result<(), Error> {
    let (input, detector) = (chain.setup().options.input, &chain.setup().detector);
    let regions = || events.originals().filter_map(Event::regions);
    if !events.originals().all(|event| event.is_of(detector)) {
        Err(Error::ForeignEvent)
    } else if let Some(other) = events.originals().find(|event| event.input() != input) {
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
    } else if regions().next().is_some() && !chain.setup().options.regions {
        Err(Error::Input(
            "an event has regions of interest, and the reconstructor was not built for those",
        ))
    } else if regions().any(|regions| !(1..=Event::MAX_REGIONS).contains(&regions.len())) {
        Err(Error::Input("an event's list of regions of interest must have from 1 to 1,024"))
    } else if events.len > 1 << 16 {
        Err(Error::Limit("a batch may have at most 65,536 events"))
    } else {
        events.originals().try_for_each(|event| event.check_times(detector)).map_err(Error::Input)
    }
}

/// The callback that receives each event's index in its batch, and its results.
pub enum Delivery<'a> {
    /// A callback that gets the results in host memory.
    Copied(&'a mut (dyn FnMut(usize, Reconstruction) + Send)),
    /// A callback that borrows the results in the arena where they were computed, which may be on a GPU.
    Resident(&'a mut (dyn FnMut(usize, Resident<'_>) + Send)),
}

/// The bytes that a worker has taken from a budget, until this is dropped.
#[derive(Debug)]
struct Reservation {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Reservation {
    fn release(&mut self) {
        self.budget.give_back(std::mem::take(&mut self.bytes));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release();
    }
}

/// Lists that are empty between batches. They are kept so that a batch allocates nothing.
#[derive(Default)]
struct Scratch {
    events: Vec<&'static Event>,
    parts: Vec<OutputPart>,
    kept_bytes: Vec<Range<usize>>,
    results: Vec<Reconstruction>,
}

/// Reconstructs batches of events on a [`Stream`], in an arena that grows to fit them.
pub struct Worker {
    stream: Box<dyn Stream>,
    // Declared after the stream, so that on drop the arena is freed before its bytes return to the budget.
    reservation: Reservation,
    /// The capacities that the arena is sized for.
    room: Room,
    /// The layout of the arena. It is `None` if there is no arena, or if `room` has outgrown it.
    plan: Option<Plan>,
    /// Whether growing buffers start with a capacity that is estimated from the input, rather than with 0.
    guesses_sizes: bool,
    /// The number of arenas that have been allocated so far.
    arenas: u32,
    scratch: Scratch,
}

impl Worker {
    /// Returns a worker that has no arena yet, and no limit on its memory.
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self::within(stream, Arc::new(Budget::new(0, usize::MAX)))
    }

    /// Returns a worker whose arena will come out of `budget`.
    pub fn within(stream: Box<dyn Stream>, budget: Arc<Budget>) -> Self {
        let (room, plan, arenas, scratch) = Default::default();
        let reservation = Reservation { budget, bytes: 0 };
        Self { stream, reservation, room, plan, guesses_sizes: true, arenas, scratch }
    }

    /// Makes no guess at the sizes of buffers, so that each overflows once. Tests of that path use it.
    #[must_use]
    pub fn without_guesses(self) -> Self {
        Self { guesses_sizes: false, ..self }
    }

    /// Returns the size of its arena in bytes.
    pub fn bytes(&self) -> usize {
        self.reservation.bytes
    }

    /// Returns what its arena holds, if it has one.
    pub fn memory_plan(&self) -> Option<MemoryPlan> {
        self.plan.as_ref().map(|plan| plan.report.clone())
    }

    /// Returns how many arenas the worker has allocated so far. It allocates a new one each time that it
    /// grows.
    pub fn arenas(&self) -> u32 {
        self.arenas
    }

    /// Reconstructs `events` as one batch, and returns their results.
    ///
    /// # Errors
    ///
    /// As for [`process`](Self::process).
    pub fn process_all(&mut self, events: &[Event]) -> Result<Vec<Reconstruction>, Error> {
        let mut results = Vec::new();
        let delivery = Delivery::Copied(&mut |_, result| results.push(result));
        self.process(&events, &mut Mode::Normal, delivery)?;
        Ok(results)
    }

    /// Reconstructs `events` as one batch, and hands each one's index and result to `delivery`.
    ///
    /// # Errors
    ///
    /// An event does not suit the chain or is damaged, memory is short, or the device fails. If the kernels
    /// find the fault, the events before it are delivered first.
    pub fn process(
        &mut self,
        events: &dyn EventList,
        mode: &mut Mode<'_>,
        delivery: Delivery<'_>,
    ) -> Result<(), Error> {
        let borrowed = borrow_all(events, std::mem::take(&mut self.scratch.events));
        let outcome = self.process_borrowed(&borrowed, mode, delivery);
        // This empties the list and changes its lifetime to `'static`. Collecting reuses the allocation.
        self.scratch.events = borrowed.into_iter().map_while(|_| None).collect();
        outcome
    }

    /// Does the work of `process`. It runs the batch again after a buffer has overflowed, and runs only the
    /// events before a faulty one after a fault.
    fn process_borrowed(
        &mut self,
        events: &[&Event],
        mode: &mut Mode<'_>,
        delivery: Delivery<'_>,
    ) -> Result<(), Error> {
        let chain = &*Arc::clone(self.stream.chain());
        let (mut events, mut outcome) = (Events::new(events, chain), Ok(()));
        let keep = chain.setup().options.keep;
        let copies_all = match delivery {
            Delivery::Copied(_) => keep == Keep::All,
            Delivery::Resident(_) => self.stream.device_arena().is_none(),
        };
        let is_urgent = matches!(mode, Mode::Urgent);
        check(chain, events)?;
        self.room.is_search_wide =
            chain.setup().config.seeding.max_doublets > Seeding::default().max_doublets;
        self.make_room_for(events);
        // The loop ends: each iteration but the last enlarges a buffer that has overflowed, or drops events.
        while events.len > 0 {
            let plan = self.plan.take().map_or_else(|| self.new_arena(chain), Ok)?;
            let plan = &*self.plan.insert(plan);
            let job = Job { chain, plan, events, is_urgent, copies_all };
            mode.timed(COPY_IN, || write_input(&mut *self.stream, &job, false))?;
            self.stream.run(&job, mode)?;

            let memory = self.stream.outputs();
            let batch = FinishedBatch { memory: &memory, chain, plan, events };
            if let Some((index, error)) = batch.fault() {
                (events, outcome) = (events.first(index), Err(error));
            } else if memory.slice(plan.flags)[HALT_FLAG as usize] != 0 {
                for &(buffer, needed) in &plan.demands {
                    let needed = memory.slice(needed)[0] as usize;
                    if needed > self.room.capacity(buffer) {
                        self.room.grown.push((buffer.name, with_headroom(needed)));
                    }
                }
                self.plan = None;
            } else {
                if keep == Keep::Accepted {
                    batch.kept_bytes(&mut self.scratch.parts, &mut self.scratch.kept_bytes);
                }
                // A stream can fetch further results only into memory that nobody else holds.
                drop(memory);
                return self.deliver(chain, events, mode, delivery).and(outcome);
            }
        }
        outcome
    }

    /// Delivers the results of all `events`; or of none, if the host is short of memory.
    fn deliver(
        &mut self,
        chain: &Chain,
        events: Events<'_>,
        mode: &mut Mode<'_>,
        delivery: Delivery<'_>,
    ) -> Result<(), Error> {
        let (stream, Scratch { parts, kept_bytes, results, .. }) =
            (&mut self.stream, &mut self.scratch);
        let plan = self.plan.as_ref().expect("the batch has just run");
        match delivery {
            Delivery::Copied(deliver) => mode.timed(COPY_OUT, || {
                stream.fetch(kept_bytes)?;
                let batch = FinishedBatch { memory: &stream.outputs(), chain, plan, events };
                let collected = batch.try_for_each(parts, |_, outputs| {
                    outputs.to_reconstruction().map(|result| results.push(result))
                });
                let results = results.drain(..).enumerate();
                collected.map(|()| results.for_each(|(index, result)| deliver(index, result)))
            }),
            Delivery::Resident(visit) => {
                let batch = FinishedBatch { memory: &stream.outputs(), chain, plan, events };
                batch.try_for_each(parts, |index, outputs| {
                    visit(index, outputs.to_resident(stream.device_arena()));
                    Ok(())
                })
            }
        }
    }

    /// Replaces the arena. After an error there is none, and the next is no larger than its batch needs.
    fn new_arena(&mut self, chain: &Chain) -> Result<Plan, Error> {
        // The old arena is freed first, so that the two never take memory at the same time.
        let room = std::mem::take(&mut self.room);
        self.stream.reserve(0, 0, 0)?;
        self.reservation.release();
        let plan = Plan::new(chain, &room)?;
        self.reservation.budget.take(plan.ends.all)?;
        self.reservation.bytes = plan.ends.all;
        if let Err(error) = self.stream.reserve(plan.ends.output, plan.ends.staged, plan.ends.all) {
            _ = self.stream.reserve(0, 0, 0);
            self.reservation.release();
            let is_full = matches!(&error, Error::Memory(error) if error.is_out_of_memory());
            return Err(if is_full {
                self.reservation.budget.shortage(plan.ends.all, None)
            } else {
                error
            });
        }
        (self.room, self.arenas) = (room, self.arenas + 1);
        Ok(plan)
    }

    /// Reconstructs `events`, and then runs them [`Mode::Again`] while `goes_on` holds. Benchmarks use it to
    /// time the kernels without the copies.
    ///
    /// # Errors
    ///
    /// As for [`process`](Self::process).
    pub fn repeat(
        &mut self,
        events: &dyn EventList,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), Error> {
        let borrowed = borrow_all(events, Vec::new());
        self.process_borrowed(&borrowed, &mut Mode::Normal, Delivery::Copied(&mut |_, _| {}))?;
        let chain = &*Arc::clone(self.stream.chain());
        let events = Events::new(&borrowed, chain);
        while let Some(plan) = self.plan.as_ref().filter(|_| goes_on()) {
            let job = Job { chain, plan, events, is_urgent: false, copies_all: false };
            write_input(&mut *self.stream, &job, true)?;
            self.stream.run(&job, &mut Mode::Again)?;
        }
        Ok(())
    }

    /// Raises the capacities in `room` to fit the input of `events`. If any has grown, it drops the plan,
    /// so that a new arena is allocated.
    fn make_room_for(&mut self, events: Events<'_>) {
        let sum = |of_event: fn(&Event) -> usize| events.iter().map(of_event).sum::<usize>();
        let (room, mut has_grown) = (&mut self.room, false);
        if events.len > room.events {
            (room.events, has_grown) = (events.len + events.len / 8, true);
        }
        let words =
            sum(|event| if event.input() == Input::Raw { event.words().0.len() } else { 0 });
        let mut inputs = [
            (&mut room.cells, sum(Event::cell_count)),
            (&mut room.active_modules, sum(|event| event.contents().run_count)),
            (&mut room.input_measurements, sum(|event| event.contents().points.len())),
            (&mut room.words, words),
            (&mut room.regions, sum(|event| event.regions().map_or(0, <[_]>::len))),
            (&mut room.lists, sum(|event| event.hit_lists().len())),
            (
                &mut room.list_hits,
                sum(|event| event.hit_lists().map(|list| list.hits().len()).sum()),
            ),
        ];
        if inputs.iter().any(|(room, needed)| *needed > **room) {
            for (room, needed) in inputs.iter_mut().filter(|(_, needed)| *needed > 0) {
                **room = with_headroom(*needed).max(**room);
            }
            let guessed = if self.guesses_sizes { with_headroom(sum(Event::weight)) } else { 0 };
            (room.sizing_cells, has_grown) = (room.sizing_cells.max(guessed), true);
        }
        if has_grown {
            self.plan = None;
        }
    }
}

/// Writes the header and the input of `job`, apart from the events' words, which the back end copies.
fn write_input(stream: &mut dyn Stream, job: &Job<'_>, is_repeat: bool) -> Result<(), Error> {
    stream.input(Layout::new().view(job.plan.ends.header)?).fill(0);
    let mut input = InputWriter { stream, events: job.events, setup: job.chain.setup(), is_repeat };
    input.slice_mut(job.plan.flags)[URGENT_FLAG as usize] = job.is_urgent.into();
    job.plan.write_inputs(&mut input)
}
