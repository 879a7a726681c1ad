//! Running events through the chain, in batches on several streams.

use std::borrow::Borrow;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use traccc_core::runtime::{Device, Mode};
use traccc_model::results::TableLayout;

use crate::engine::{Engine, Engines};
use crate::fork::ProcessLocal;
use crate::in_order::InOrder;
use crate::pace::Pace;
use crate::queue::Queue;
use crate::threads::{in_parallel, locked};
use crate::{
    Backend, Conditions, Config, Detector, Error, Event, EventMemory, Full, MemoryPlan,
    NavigatorKind, Reconstruction, ReconstructorBuilder, Resident, StepperKind, Ticket,
};

/// Stops the other streams as it is dropped, so after a panic too.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// The parts of a reconstructor that own threads, locks or a GPU.
struct Runtime {
    /// First, so that its streams end before the rest goes.
    queue: Queue,
    engines: Mutex<Engines>,
    devices: Vec<Arc<dyn Device>>,
}

impl Runtime {
    fn engines(&self) -> Engines {
        Arc::clone(&locked(&self.engines))
    }
}

/// Turns events into tracks. Threads may share one.
///
/// An event's result depends on neither the back end, nor the threads, nor the other events.
///
/// It belongs to the process that built it. In a child of `fork`, its calls and its tickets give
/// [`Error::Backend`]; build another there.
pub struct Reconstructor {
    runtime: ProcessLocal<Runtime>,
    /// Lone events go to the devices in turn.
    lone_events: AtomicUsize,
    detector: Detector,
    config: Config,
    stepper: StepperKind,
    navigator: NavigatorKind,
    stage_tables: Vec<&'static TableLayout>,
    backend: Backend,
    hardware: String,
    why_no_gpu: Option<Error>,
    pub(crate) pace: Pace,
}

impl fmt::Debug for Reconstructor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reconstructor").field("on", &self.hardware()).finish_non_exhaustive()
    }
}

impl Reconstructor {
    /// Starts to set one up for `detector`.
    pub fn builder(detector: &Detector) -> ReconstructorBuilder {
        ReconstructorBuilder::new(detector)
    }

    pub(crate) fn new(
        engines: Engines,
        backend: Backend,
        why_no_gpu: Option<Error>,
        pace: Pace,
        queue: Option<usize>,
    ) -> Self {
        let devices = Vec::from_iter(engines.iter().map(|engine| Arc::clone(&engine.device)));
        let (setup, chain) = (&engines[0].recipe.setup, engines[0].program.chain());
        Self {
            lone_events: AtomicUsize::new(0),
            detector: setup.detector.clone(),
            config: setup.config.clone(),
            stepper: chain.stepper(),
            navigator: chain.navigator(),
            stage_tables: chain.tables(),
            backend,
            hardware: Vec::from_iter(devices.iter().map(ToString::to_string)).join(" + "),
            runtime: ProcessLocal::new(Runtime {
                queue: Queue::new(pace, queue),
                engines: Mutex::new(engines),
                devices,
            }),
            why_no_gpu,
            pace,
        }
    }

    /// Reconstructs one event, as soon as can be, in an arena of its own. On a GPU the caller's thread
    /// spins meanwhile.
    pub fn reconstruct(&self, event: &Event) -> Result<Reconstruction, Error> {
        let (mut found, engines) = (None, self.engines()?);
        let engine = &engines[self.lone_events.fetch_add(1, Relaxed) % engines.len()];
        let deliver = &mut |_, result| found = Some(result);
        engine.as_stream(|| engine.process(&[(0, event)], &mut Mode::Urgent, deliver))?;
        Ok(found.expect("a batch delivers each of its events"))
    }

    /// Takes an event without waiting, or gives it back if the [queue](ReconstructorBuilder::queue) is full.
    ///
    /// The reconstructor's own threads make batches of what all callers hand in. Dropping it waits for those.
    pub fn try_submit(&self, event: Event) -> Result<Ticket, Full> {
        match self.runtime.get() {
            Ok(runtime) => runtime.queue.try_submit(event, runtime.engines()),
            Err(error) => Ok(Ticket::failed(event.number(), error)),
        }
    }

    /// The same, but it waits for room in the queue.
    pub fn submit(&self, event: Event) -> Ticket {
        match self.runtime.get() {
            Ok(runtime) => runtime.queue.submit(event, runtime.engines()),
            Err(error) => Ticket::failed(event.number(), error),
        }
    }

    /// A copy of `event` in page-locked memory, which a GPU fetches without the host's help.
    ///
    /// Other events are copied there by the threads that drive the GPU, which can limit its speed.
    /// The memory is used again once the event is dropped. On a CPU this is a clone.
    pub fn pin(&self, event: &Event) -> Result<Event, Error> {
        if self.runtime.get()?.devices[0].has_pinned_memory() {
            Ok(event.copied_to(self.memory(event.words().0.len())?))
        } else {
            Ok(event.clone())
        }
    }

    /// Memory of so many `words` to read raw events into. On a GPU it is
    /// page-locked, and used again once they are dropped.
    pub fn memory(&self, words: usize) -> Result<Box<dyn EventMemory>, Error> {
        self.runtime.get()?.devices[0].event_memory(words)
    }

    /// Reconstructs many, and returns their results in order.
    pub fn reconstruct_all(&self, events: &[Event]) -> Result<Vec<Reconstruction>, Error> {
        let mut results = Vec::with_capacity(events.len());
        self.for_each_in_order(events, |result| results.push(result))?;
        Ok(results)
    }

    /// Reconstructs any number at full speed, holding only those in flight.
    ///
    /// `deliver` gets each event's place in `events` and its result. It is called from several
    /// threads, in no defined order. After an error no further batch is begun.
    pub fn for_each<E: Borrow<Event> + Sync>(
        &self,
        events: impl IntoIterator<Item = E, IntoIter: Send>,
        deliver: impl Fn(usize, Reconstruction) + Sync,
    ) -> Result<(), Error> {
        self.for_each_batch(events, |engine, batch| {
            engine.process(batch, &mut Mode::Normal, &mut |i, result| deliver(batch[i].0, result))
        })
    }

    /// The same, with one result at a time in the order of `events`. A slow `deliver` holds the streams back.
    ///
    /// An error is that of the first event to fail. If that is a damaged raw event, all before it have
    /// been delivered, and none after it.
    pub fn for_each_in_order<E: Borrow<Event> + Sync>(
        &self,
        events: impl IntoIterator<Item = E, IntoIter: Send>,
        deliver: impl FnMut(Reconstruction) + Send,
    ) -> Result<(), Error> {
        let in_order = InOrder::new(self.pace.streams, deliver);
        self.for_each_batch(events, |engine, batch| {
            in_order.batch(batch[0].0, |results| {
                engine.process(batch, &mut Mode::Normal, &mut |_, result| results.push(result))
            })
        })
    }

    /// As [`for_each`](Self::for_each), but only counts and decisions are copied to the host. `visit` sees
    /// the rest where it was computed, and must be done with it when it returns: its stream waits meanwhile.
    pub fn for_each_resident<E: Borrow<Event> + Sync>(
        &self,
        events: impl IntoIterator<Item = E, IntoIter: Send>,
        visit: impl Fn(usize, Resident<'_>) + Sync,
    ) -> Result<(), Error> {
        self.for_each_batch(events, |engine, batch| {
            engine.show(batch, &mut |i, result| visit(batch[i].0, result))
        })
    }

    fn for_each_batch<E: Borrow<Event> + Sync>(
        &self,
        events: impl IntoIterator<Item = E, IntoIter: Send>,
        process: impl Fn(&Engine, &[(usize, E)]) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let events = events.into_iter().fuse().enumerate();
        let streams = self.pace.streams.min(events.size_hint().1.unwrap_or(usize::MAX));
        let (events, has_ended) = (Mutex::new(events), AtomicBool::new(false));
        let outcomes = self.on_streams(streams, |engine| {
            let (mut batch, _stop) = (Vec::new(), Stop(&has_ended));
            while !has_ended.load(Relaxed) && self.pace.refill(&mut batch, &mut *locked(&events)) {
                process(engine, &batch).map_err(|error| (batch[0].0, error))?;
                // Dropping an event may take long, and is not done under the lock.
                batch.clear();
            }
            Ok(())
        })?;
        let errors = outcomes.into_iter().filter_map(Result::err);
        errors.min_by_key(|error: &(usize, Error)| error.0).map_or(Ok(()), |error| Err(error.1))
    }

    /// The outcomes of `work` on so many `streams`, which are spread over the devices.
    pub(crate) fn on_streams<R: Send>(
        &self,
        streams: usize,
        work: impl Fn(&Engine) -> R + Sync,
    ) -> Result<Vec<R>, Error> {
        let engines = self.engines()?;
        let outcomes = in_parallel(streams, |stream| {
            let engine = &engines[stream % engines.len()];
            engine.as_stream(|| work(engine))
        });
        Ok(outcomes.collect())
    }

    pub(crate) fn engines(&self) -> Result<Engines, Error> {
        self.runtime.get().map(Runtime::engines)
    }

    /// Uses `conditions` from now on. Calls that have begun, and events that were submitted, keep theirs.
    ///
    /// Results are those of a reconstructor that was built with them. The tables are derived anew, so
    /// it suits a change between runs of events, not one for each. After an error nothing has changed.
    pub fn set_conditions(&self, conditions: &Conditions) -> Result<(), Error> {
        let runtime = self.runtime.get()?;
        let mut recipe = runtime.engines()[0].recipe.clone();
        if recipe.setup.conditions != *conditions {
            recipe.setup.conditions = conditions.clone();
            let engines = recipe.engines(&runtime.devices)?;
            // The old arenas are freed outside the lock.
            let old = std::mem::replace(&mut *locked(&runtime.engines), engines);
            drop(old);
            tracing::info!("the conditions have changed");
        }
        Ok(())
    }

    /// The back end that it runs on: never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Why [`Backend::Auto`] took the CPU, if it did.
    pub fn why_no_gpu(&self) -> Option<&Error> {
        self.why_no_gpu.as_ref()
    }

    /// The names of the GPUs, or the CPU's threads and SIMD, in words.
    pub fn hardware(&self) -> String {
        self.hardware.clone()
    }

    /// The detector that its events must be made for.
    pub fn detector(&self) -> &Detector {
        &self.detector
    }

    /// The settings that it was built with.
    pub fn config(&self) -> Config {
        self.config.clone()
    }

    /// The stepper that it uses.
    pub fn stepper(&self) -> StepperKind {
        self.stepper
    }

    /// The navigator that it uses.
    pub fn navigator(&self) -> NavigatorKind {
        self.navigator
    }

    /// Returns the tables of results that its stages define with a [`TrackTable`](crate::sequence::TrackTable).
    pub fn stage_tables(&self) -> &[&'static TableLayout] {
        &self.stage_tables
    }

    /// The batches that it keeps in flight, on all devices together.
    pub fn streams(&self) -> usize {
        self.pace.streams
    }

    /// What the largest of its arenas holds in which stages, once it has reconstructed an event.
    pub fn memory_plan(&self) -> Option<MemoryPlan> {
        self.engines().ok()?[0].memory_plan()
    }

    /// The memory that its arenas hold where the kernels run. They grow, and shrink only with
    /// new conditions or when memory is short.
    pub fn arena_bytes(&self) -> usize {
        self.engines().map_or(0, |engines| engines.iter().map(|engine| engine.budget.used()).sum())
    }
}

#[cfg(all(test, feature = "io"))]
#[test]
fn batches_are_spread_over_all_devices() {
    let detector = crate::io::DetectorFiles::trackml().read().unwrap();
    let builder = Reconstructor::builder(&detector).backend(Backend::Cpu).threads(1).batch(1);
    let one = builder.until(crate::Until::Measurements).build().unwrap();
    let devices = [(); 2].map(|()| crate::devices::open_cpu(1, crate::Simd::best()).unwrap());
    let engines = one.engines().unwrap()[0].recipe.engines(&devices).unwrap();
    let two =
        Reconstructor::new(engines, Backend::Cpu, None, Pace { streams: 2, ..one.pace }, None);

    let event = crate::io::read_cells(&crate::io::sample(), &detector).unwrap();
    let (expected, meeting) = (one.reconstruct(&event).unwrap(), std::sync::Barrier::new(2));
    let deliver = |_, result| {
        meeting.wait();
        assert!(result == expected);
    };
    two.for_each([&event; 4], deliver).unwrap();
    assert!(two.engines().unwrap().iter().all(|engine| engine.memory_plan().is_some()));
    assert_eq!(two.arena_bytes(), 2 * one.arena_bytes());
}
