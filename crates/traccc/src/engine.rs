//! An engine is a chain of stages that is loaded on one device, with its pool of workers.

use std::borrow::Borrow;
use std::sync::Arc;

use traccc_core::runtime::{
    Budget, Delivery, Device, EventList, MemoryPlan, Mode, Program, Setup, Worker,
};

use crate::scheduler::{Task, prefix_within};
use crate::threads::in_parallel;
use crate::worker_pool::{Lease, UsingWorker, WorkerPool};
use crate::{Error, Event, Reconstruction, Resident};

/// One engine for each device, all built from the same settings.
pub(crate) type Engines = Arc<[Engine]>;

/// Returns the engine of the stream with this number. Streams are dealt to the devices in turn.
pub(crate) fn engine_of(engines: &[Engine], stream: usize) -> &Engine {
    &engines[stream % engines.len()]
}

/// A submitted event, with the engines of the conditions that held when it was submitted.
pub(crate) struct Submission {
    pub event: Event,
    pub engines: Engines,
}

impl Borrow<Event> for Submission {
    fn borrow(&self) -> &Event {
        &self.event
    }
}

impl Task for Submission {
    type Output = Reconstruction;

    fn run(
        stream: usize,
        batch: &[(usize, Self)],
        deliver: &mut (dyn FnMut(Reconstruction) + Send),
    ) -> Result<(), Error> {
        // The conditions may have changed between two events of the batch.
        batch.chunk_by(|a, b| Arc::ptr_eq(&a.1.engines, &b.1.engines)).try_for_each(|part| {
            let engine = engine_of(&part[0].1.engines, stream);
            engine.as_stream(|| {
                engine.process(part, &mut Mode::Normal, &mut |_, result| deliver(result))
            })
        })
    }
}

/// Everything that an engine is built from, apart from its device.
#[derive(Clone, Debug)]
pub(crate) struct EngineSettings {
    pub setup: Setup,
    /// The most bytes that constants and arenas may take on each device.
    pub memory_limit: usize,
}

impl EngineSettings {
    /// Builds an engine on each of `devices`. Each gets a thread, since a driver takes a while to compile the
    /// kernels.
    pub fn build_engines(&self, devices: &[Arc<dyn Device>]) -> Result<Engines, Error> {
        in_parallel(devices.len(), |index| {
            let program = devices[index].load(&self.setup, index == 0)?;
            let constant_bytes = program.chain().image().as_bytes().len();
            Ok(Engine {
                workers: WorkerPool::new(),
                program,
                device: Arc::clone(&devices[index]),
                settings: self.clone(),
                budget: Arc::new(Budget::new(constant_bytes, self.memory_limit)),
            })
        })
        .collect()
    }
}

/// A chain of stages that is loaded on a device, with the workers that run it.
pub(crate) struct Engine {
    workers: WorkerPool<Worker>,
    pub program: Arc<dyn Program>,
    pub device: Arc<dyn Device>,
    pub settings: EngineSettings,
    /// Counts the memory of the constants and of the workers' arenas against the limit.
    pub budget: Arc<Budget>,
}

impl Engine {
    /// Calls `work`, and counts one more stream of the device as busy meanwhile.
    pub fn as_stream<R>(&self, work: impl FnOnce() -> R) -> R {
        let (mut work, mut outcome) = (Some(work), None);
        self.device.while_busy(&mut || outcome = work.take().map(|work| work()));
        outcome.expect("a device calls the work")
    }

    /// Returns the memory plan of the largest arena that is not in use.
    pub fn memory_plan(&self) -> Option<MemoryPlan> {
        self.workers
            .with_idle(|idle| idle.iter().max_by_key(|worker| worker.bytes())?.memory_plan())
    }

    /// Reconstructs `batch`, and calls `deliver` in order with each event's position in it and its result.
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
                        "a region of the event was too dense to be searched completely"
                    );
                }
                deliver(first + i, result);
            };
            worker.process(part, mode, Delivery::Copied(&mut deliver))
        })
    }

    /// Works like [`process`](Self::process), but leaves the results on the device for `visit` to see.
    pub fn process_resident<E: Borrow<Event> + Sync>(
        &self,
        batch: &[(usize, E)],
        visit: &mut (dyn FnMut(usize, Resident<'_>) + Send),
    ) -> Result<(), Error> {
        self.in_parts(batch, |worker, part, first| {
            let delivery = Delivery::Resident(&mut |i, result| visit(first + i, result));
            worker.process(part, &mut Mode::Normal, delivery)
        })
    }

    /// Calls `work` on all of `batch`, or on consecutive parts of it if memory is short. Its last argument is
    /// the position of the part's first event in `batch`.
    fn in_parts<E: Borrow<Event> + Sync>(
        &self,
        batch: &[(usize, E)],
        mut work: impl FnMut(&mut Worker, &dyn EventList, usize) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let mut done = 0;
        while done < batch.len() {
            let mut lease = self.workers.lease();
            let (part, cost) = prefix_within(&batch[done..], lease.max_batch_cost());
            let (first_event, events) = (part[0].1.borrow().number(), part.len());
            let _span = tracing::debug_span!("batch", first_event, events).entered();
            match self.with_worker(&mut lease, |worker| work(worker, &part, done)) {
                Ok(()) => done += events,
                Err(error) => {
                    if !(error.is_of_size() && lease.shrink(events, cost)) {
                        return Err(error);
                    }
                    tracing::warn!(
                        events,
                        "a batch does not fit in memory, so fewer events are run at a time: {error}"
                    );
                }
            }
        }
        Ok(())
    }

    /// Runs the kernels on `events` repeatedly, for a benchmark. See [`Worker::repeat`].
    pub fn repeat(
        &self,
        events: &dyn EventList,
        should_continue: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), Error> {
        self.with_worker(&mut self.workers.lease(), |worker| worker.repeat(events, should_continue))
    }

    /// Calls `work` on a thread of the device with the leased worker, which is made first if there is none.
    fn with_worker(
        &self,
        lease: &mut Lease<'_, Worker>,
        work: impl FnOnce(&mut Worker) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let new_worker = || {
            let stream = Arc::clone(&self.program).new_stream()?;
            Ok::<_, Error>(Worker::within(stream, Arc::clone(&self.budget)))
        };
        let worker = lease.worker.take().map_or_else(new_worker, Ok)?;
        let worker = lease.worker.insert(worker);
        let (before, mut work, mut outcome) = (worker.bytes(), Some(work), Ok(()));
        self.device.on_own_thread(&mut || {
            let _using_worker = UsingWorker::begin();
            outcome = work.take().map_or(Ok(()), |work| work(worker));
        });
        if worker.bytes() != before {
            tracing::debug!(bytes = worker.bytes(), "a stream has a new arena");
        }
        outcome
    }
}
