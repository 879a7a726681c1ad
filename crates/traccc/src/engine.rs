//! A chain that is ready on one device, with its pool of workers.

use std::borrow::Borrow;
use std::sync::Arc;

use traccc_core::runtime::{
    Budget, Delivery, Device, EventList, MemoryPlan, Mode, Program, Setup, Worker,
};

use crate::crew::{Crew, Holding, Turn};
use crate::pace::within;
use crate::threads::in_parallel;
use crate::{Error, Event, Reconstruction, Resident};

/// An engine for each device, all of the same recipe.
pub(crate) type Engines = Arc<[Engine]>;

/// All that an engine is made from.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub setup: Setup,
    pub memory_limit: usize,
}

impl Recipe {
    /// Each is made on a thread of its own, since a driver takes a while to compile the kernels.
    pub fn engines(&self, devices: &[Arc<dyn Device>]) -> Result<Engines, Error> {
        in_parallel(devices.len(), |index| {
            let program = devices[index].load(&self.setup, index == 0)?;
            let constant_bytes = program.chain().image().as_bytes().len();
            Ok(Engine {
                crew: Crew::new(),
                program,
                device: Arc::clone(&devices[index]),
                recipe: self.clone(),
                budget: Arc::new(Budget::new(constant_bytes, self.memory_limit)),
            })
        })
        .collect()
    }
}

/// A chain that is ready on a device, with the workers that have run it.
pub(crate) struct Engine {
    crew: Crew<Worker>,
    pub program: Arc<dyn Program>,
    pub device: Arc<dyn Device>,
    pub recipe: Recipe,
    /// The memory of its constants and its workers' arenas.
    pub budget: Arc<Budget>,
}

impl Engine {
    /// Calls `work`, and counts one more stream of the device as busy meanwhile.
    pub fn as_stream<R>(&self, work: impl FnOnce() -> R) -> R {
        let (mut work, mut outcome) = (Some(work), None);
        self.device.while_busy(&mut || outcome = work.take().map(|work| work()));
        outcome.expect("a device calls the work")
    }

    /// That of the largest arena that is not in use.
    pub fn memory_plan(&self) -> Option<MemoryPlan> {
        self.crew.with_idle(|idle| idle.iter().max_by_key(|worker| worker.bytes())?.memory_plan())
    }

    /// Reconstructs `batch`, and hands `deliver` each event's place in it and its result.
    pub fn process<E: Borrow<Event> + Sync>(
        &self,
        batch: &[(usize, E)],
        mode: &mut Mode<'_>,
        deliver: &mut (dyn FnMut(usize, Reconstruction) + Send),
    ) -> Result<(), Error> {
        self.in_parts(batch, |worker, part, first| {
            let mut deliver = |i, result: Reconstruction| {
                if result.counts().is_crowded() {
                    tracing::warn!(
                        event = result.number(),
                        "a part was too crowded to be worked through"
                    );
                }
                deliver(first + i, result);
            };
            worker.process(part, mode, Delivery::Copied(&mut deliver))
        })
    }

    /// The same, with results that are not copied.
    pub fn show<E: Borrow<Event> + Sync>(
        &self,
        batch: &[(usize, E)],
        visit: &mut (dyn FnMut(usize, Resident<'_>) + Send),
    ) -> Result<(), Error> {
        self.in_parts(batch, |worker, part, first| {
            let delivery = Delivery::Resident(&mut |i, result| visit(first + i, result));
            worker.process(part, &mut Mode::Normal, delivery)
        })
    }

    /// Lets `work` do all of `batch`; or, if that does not fit, each part with the place of its first event.
    fn in_parts<E: Borrow<Event> + Sync>(
        &self,
        batch: &[(usize, E)],
        mut work: impl FnMut(&mut Worker, &dyn EventList, usize) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let mut done = 0;
        while done < batch.len() {
            let mut turn = self.crew.turn();
            let (part, weight) = within(&batch[done..], turn.batch_weight());
            let (first_event, events) = (part[0].1.borrow().number(), part.len());
            let _span = tracing::debug_span!("batch", first_event, events).entered();
            match self.work(&mut turn, |worker| work(worker, &part, done)) {
                Ok(()) => done += events,
                Err(error) => {
                    if !(error.is_of_size() && turn.cut_back(events, weight)) {
                        return Err(error);
                    }
                    tracing::warn!(
                        events,
                        "a batch does not fit, so less is run at a time: {error}"
                    );
                }
            }
        }
        Ok(())
    }

    /// See [`Worker::repeat`].
    pub fn repeat(
        &self,
        events: &dyn EventList,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), Error> {
        self.work(&mut self.crew.turn(), |worker| worker.repeat(events, goes_on))
    }

    fn work(
        &self,
        turn: &mut Turn<'_, Worker>,
        work: impl FnOnce(&mut Worker) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let new_worker = || {
            let stream = Arc::clone(&self.program).new_stream()?;
            Ok::<_, Error>(Worker::within(stream, Arc::clone(&self.budget)))
        };
        let worker = turn.worker.take().map_or_else(new_worker, Ok)?;
        let worker = turn.worker.insert(worker);
        let (before, mut work, mut outcome) = (worker.bytes(), Some(work), Ok(()));
        self.device.on_own_thread(&mut || {
            let _holding = Holding::begin();
            outcome = work.take().map_or(Ok(()), |work| work(worker));
        });
        if worker.bytes() != before {
            tracing::debug!(bytes = worker.bytes(), "a stream has a new arena");
        }
        outcome
    }
}
