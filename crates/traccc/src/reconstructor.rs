//! The [`Reconstructor`]: the calls that take events and return their results.

use std::borrow::Borrow;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use traccc_core::runtime::{Device, Mode};
use traccc_model::results::TableLayout;

use crate::TrackLayout;
use crate::engine::{Engine, Engines, Submission, engine_of};
use crate::fork::ProcessLocal;
use crate::scheduler::{self, BatchLimits, Queue};
use crate::threads::locked;
use crate::{
    Backend, Conditions, Config, Detector, Error, Event, EventMemory, Full, MemoryPlan,
    NavigatorKind, Reconstruction, ReconstructorBuilder, Resident, StepperKind, Ticket,
};

/// The parts of a reconstructor that own threads, locks or a GPU.
struct Runtime {
    /// It is the first field, so that its threads end before the engines are dropped.
    queue: Queue<Submission>,
    engines: Mutex<Engines>,
    devices: Vec<Arc<dyn Device>>,
}

impl Runtime {
    fn engines(&self) -> Engines {
        Arc::clone(&locked(&self.engines))
    }
}

/// Reconstructs tracks and vertices in the events of one detector. Any number of threads may share one.
///
/// An event's result does not depend on the back end, the number of threads, or the other events in its
/// batch.
///
/// A reconstructor belongs to the process that built it. In a child of `fork`, its calls and its tickets fail
/// with [`Error::Backend`]; build a new one there.
pub struct Reconstructor {
    runtime: ProcessLocal<Runtime>,
    /// Counts the calls of `reconstruct`, which use the devices in turn.
    single_events: AtomicUsize,
    detector: Detector,
    config: Config,
    stepper: StepperKind,
    navigator: NavigatorKind,
    layout: TrackLayout,
    stage_tables: Vec<&'static TableLayout>,
    backend: Backend,
    hardware: String,
    passed_over: Option<Error>,
    pub(crate) limits: BatchLimits,
}

impl fmt::Debug for Reconstructor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reconstructor").field("on", &self.hardware()).finish_non_exhaustive()
    }
}

impl Reconstructor {
    /// Returns a builder for a reconstructor of `detector`, with the default settings.
    pub fn builder(detector: &Detector) -> ReconstructorBuilder {
        ReconstructorBuilder::new(detector)
    }

    pub(crate) fn new(
        engines: Engines,
        backend: Backend,
        passed_over: Option<Error>,
        limits: BatchLimits,
        queue: Option<usize>,
    ) -> Self {
        let devices = Vec::from_iter(engines.iter().map(|engine| Arc::clone(&engine.device)));
        let (setup, chain) = (&engines[0].settings.setup, engines[0].program.chain());
        Self {
            single_events: AtomicUsize::new(0),
            detector: setup.detector.clone(),
            config: setup.config.clone(),
            stepper: chain.stepper(),
            navigator: chain.navigator(),
            layout: TrackLayout::new(
                chain.setup().config.finder,
                chain.setup().options.reference_plane,
                chain.modules_behind_magnet(),
            ),
            stage_tables: chain.tables(),
            backend,
            hardware: Vec::from_iter(devices.iter().map(ToString::to_string)).join(" + "),
            runtime: ProcessLocal::new(Runtime {
                queue: Queue::new(limits, queue),
                engines: Mutex::new(engines),
                devices,
            }),
            passed_over,
            limits,
        }
    }

    /// Reconstructs one event with the lowest latency, in a batch of its own. On a GPU the calling thread
    /// busy-waits for the result.
    ///
    /// # Errors
    ///
    /// - [`Error::ForeignEvent`] or [`Error::Input`], if the event was made for another detector or holds
    ///   another kind of input than the reconstructor was built for.
    /// - [`Error::HitList`], if the event's hit lists cannot be used.
    /// - [`Error::Damaged`], if a raw event is corrupt.
    /// - [`Error::OutOfMemory`], [`Error::Memory`] or [`Error::Limit`], if the event is too large.
    /// - [`Error::Gpu`] or [`Error::Backend`], if the device fails or the process has forked.
    pub fn reconstruct(&self, event: &Event) -> Result<Reconstruction, Error> {
        let (mut reconstruction, engines) = (None, self.engines()?);
        let engine = engine_of(&engines, self.single_events.fetch_add(1, Relaxed));
        let deliver = &mut |_, result| reconstruction = Some(result);
        engine.as_stream(|| engine.process(&[(0, event)], &mut Mode::Urgent, deliver))?;
        Ok(reconstruction.expect("a batch delivers each of its events"))
    }

    /// Queues `event` without waiting, and returns a ticket for its result.
    ///
    /// The reconstructor's own threads form batches from the events of all callers. An event that fails
    /// affects only its own ticket. Dropping the reconstructor waits until every queued event has its result.
    ///
    /// # Errors
    ///
    /// [`Full`], which holds the event, if the [queue](ReconstructorBuilder::queue) is full.
    pub fn try_submit(&self, event: Event) -> Result<Ticket, Full> {
        let number = event.number();
        match self.runtime.get() {
            Ok(runtime) => {
                match runtime.queue.try_submit(Submission { event, engines: runtime.engines() }) {
                    Ok(receiver) => Ok(Ticket::new(number, receiver)),
                    Err(refused) => Err(Full::new(refused.event)),
                }
            }
            Err(error) => Ok(Ticket::failed(number, error)),
        }
    }

    /// Queues `event` like [`try_submit`](Self::try_submit), but waits for room if the queue is full.
    pub fn submit(&self, event: Event) -> Ticket {
        let number = event.number();
        match self.runtime.get() {
            Ok(runtime) => {
                let submission = Submission { event, engines: runtime.engines() };
                Ticket::new(number, runtime.queue.submit(submission))
            }
            Err(error) => Ticket::failed(number, error),
        }
    }

    /// Returns a copy of `event` in pinned (page-locked) memory, which a GPU can read without the host's
    /// help.
    ///
    /// The threads that drive the GPU have to copy any other event into such memory, which can limit the
    /// throughput. The memory is reused once the event is dropped. On a CPU this returns a clone.
    ///
    /// # Errors
    ///
    /// Pinned memory cannot be allocated, or the process has forked.
    pub fn pin(&self, event: &Event) -> Result<Event, Error> {
        if self.runtime.get()?.devices[0].has_pinned_memory() {
            Ok(event.copied_to(self.memory(event.words().0.len())?))
        } else {
            Ok(event.clone())
        }
    }

    /// Returns a buffer of `words` 8-byte words to read raw events into. On a GPU it is pinned memory, which
    /// is reused once those events are dropped.
    ///
    /// # Errors
    ///
    /// The memory cannot be allocated, or the process has forked.
    pub fn memory(&self, words: usize) -> Result<Box<dyn EventMemory>, Error> {
        self.runtime.get()?.devices[0].event_memory(words)
    }

    /// Reconstructs `events` in batches, and returns their results in the same order.
    ///
    /// # Errors
    ///
    /// The error of the first event that fails, as listed for [`reconstruct`](Self::reconstruct).
    pub fn reconstruct_all(&self, events: &[Event]) -> Result<Vec<Reconstruction>, Error> {
        let mut results = Vec::with_capacity(events.len());
        self.for_each_in_order(events, |result| results.push(result))?;
        Ok(results)
    }

    /// Reconstructs any number of events at full throughput, holding only those in flight in memory.
    ///
    /// `deliver` gets each event's index in `events` and its result. It is called from several threads, in no
    /// defined order.
    ///
    /// # Errors
    ///
    /// The error of the first event that fails, as listed for [`reconstruct`](Self::reconstruct). No further
    /// batch is begun then, but those in flight are still delivered.
    pub fn for_each<E: Borrow<Event> + Sync>(
        &self,
        events: impl IntoIterator<Item = E, IntoIter: Send>,
        deliver: impl Fn(usize, Reconstruction) + Sync,
    ) -> Result<(), Error> {
        self.for_each_batch(events, |engine, batch, delivered| {
            engine.process(batch, &mut Mode::Normal, &mut |i, result| {
                deliver(batch[i].0, result);
                *delivered += 1;
            })
        })
    }

    /// Reconstructs `events` like [`for_each`](Self::for_each), but delivers one result at a time, in the
    /// order of `events`. A slow `deliver` holds the streams back.
    ///
    /// # Errors
    ///
    /// The error of the first event that fails, as listed for [`reconstruct`](Self::reconstruct). All events
    /// before it have then been delivered, and none after it.
    pub fn for_each_in_order<E: Borrow<Event> + Sync>(
        &self,
        events: impl IntoIterator<Item = E, IntoIter: Send>,
        deliver: impl FnMut(Reconstruction) + Send,
    ) -> Result<(), Error> {
        let engines = &self.engines()?;
        scheduler::for_each_in_order(
            &self.limits,
            events.into_iter(),
            |stream, work| engine_of(engines, stream).as_stream(work),
            |stream, batch, results| {
                let collect = &mut |_, result| results.push(result);
                engine_of(engines, stream).process(batch, &mut Mode::Normal, collect)
            },
            deliver,
        )
    }

    /// Reconstructs `events` like [`for_each`](Self::for_each), but copies only counts and trigger decisions
    /// to the host.
    ///
    /// `visit` sees the other results in the device's memory. Its stream waits meanwhile, and overwrites them
    /// once it returns.
    ///
    /// # Errors
    ///
    /// As for [`for_each`](Self::for_each).
    pub fn for_each_resident<E: Borrow<Event> + Sync>(
        &self,
        events: impl IntoIterator<Item = E, IntoIter: Send>,
        visit: impl Fn(usize, Resident<'_>) + Sync,
    ) -> Result<(), Error> {
        self.for_each_batch(events, |engine, batch, delivered| {
            engine.process_resident(batch, &mut |i, result| {
                visit(batch[i].0, result);
                *delivered += 1;
            })
        })
    }

    fn for_each_batch<E: Borrow<Event> + Sync>(
        &self,
        events: impl IntoIterator<Item = E, IntoIter: Send>,
        run: impl Fn(&Engine, &[(usize, E)], &mut usize) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let engines = &self.engines()?;
        scheduler::for_each_batch(
            &self.limits,
            events.into_iter(),
            |stream, work| engine_of(engines, stream).as_stream(work),
            |stream, batch, delivered| run(engine_of(engines, stream), batch, delivered),
        )
    }

    pub(crate) fn engines(&self) -> Result<Engines, Error> {
        self.runtime.get().map(Runtime::engines)
    }

    /// Uses `conditions` from now on. Calls that have begun, and events that were submitted, keep the old
    /// ones.
    ///
    /// Results are the same as from a reconstructor that was built with these conditions. All tables are
    /// derived again, so this suits a change between runs of events, not one for each event.
    ///
    /// # Errors
    ///
    /// [`Error::Conditions`], if they do not fit the detector; or the device's error, if the new tables
    /// cannot be loaded. The old conditions then stay in use.
    pub fn set_conditions(&self, conditions: &Conditions) -> Result<(), Error> {
        let runtime = self.runtime.get()?;
        let mut settings = runtime.engines()[0].settings.clone();
        if settings.setup.conditions != *conditions {
            settings.setup.conditions = conditions.clone();
            let engines = settings.build_engines(&runtime.devices)?;
            // The old arenas are freed outside the lock.
            let old = std::mem::replace(&mut *locked(&runtime.engines), engines);
            drop(old);
            tracing::info!("the conditions have changed");
        }
        Ok(())
    }

    /// Returns the back end in use, which is never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Returns the reason why [`Backend::Auto`] fell back to the CPU, if it did.
    pub fn why_no_gpu(&self) -> Option<&Error> {
        self.passed_over().filter(|_| self.backend == Backend::Cpu)
    }

    /// Returns why [`Backend::Auto`] did not take the GPUs that it prefers to the device in use, if there are any.
    pub fn passed_over(&self) -> Option<&Error> {
        self.passed_over.as_ref()
    }

    /// Returns a description of the hardware: the names of the GPUs, or the CPU's thread count and
    /// instruction set.
    pub fn hardware(&self) -> String {
        self.hardware.clone()
    }

    /// Returns the detector that events must be made for.
    pub fn detector(&self) -> &Detector {
        &self.detector
    }

    /// Returns the configuration that the reconstructor was built with.
    pub fn config(&self) -> Config {
        self.config.clone()
    }

    /// Returns the finder in use, and the plane that tracks are given on if they have no perigee.
    pub fn track_layout(&self) -> &TrackLayout {
        &self.layout
    }

    /// Returns the stepper in use.
    pub fn stepper(&self) -> StepperKind {
        self.stepper
    }

    /// Returns the navigator in use.
    pub fn navigator(&self) -> NavigatorKind {
        self.navigator
    }

    /// Returns the layouts of the result tables that stages define with a
    /// [`TrackTable`](crate::sequence::TrackTable).
    pub fn stage_tables(&self) -> &[&'static TableLayout] {
        &self.stage_tables
    }

    /// Returns the number of streams, which is the number of batches in flight on all devices together.
    pub fn streams(&self) -> usize {
        self.limits.streams
    }

    /// Returns the buffers of the largest idle arena, and the stages during which each is in use. An arena is
    /// the working memory of one stream, so this is `None` until an event has been reconstructed.
    pub fn memory_plan(&self) -> Option<MemoryPlan> {
        self.engines().ok()?[0].memory_plan()
    }

    /// Returns the number of bytes that the reconstructor holds where the kernels run, on all devices
    /// together. Arenas grow to fit their batches, and shrink only with new conditions or when memory is
    /// short.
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
    let engines = one.engines().unwrap()[0].settings.build_engines(&devices).unwrap();
    let two = Reconstructor::new(
        engines,
        Backend::Cpu,
        None,
        BatchLimits { streams: 2, ..one.limits },
        None,
    );

    let event = crate::io::read_cells(&crate::io::sample(), &detector).unwrap();
    let (expected, both_streams) = (one.reconstruct(&event).unwrap(), std::sync::Barrier::new(2));
    let deliver = |_, result| {
        both_streams.wait();
        assert!(result == expected);
    };
    two.for_each([&event; 4], deliver).unwrap();
    assert!(two.engines().unwrap().iter().all(|engine| engine.memory_plan().is_some()));
    assert_eq!(two.arena_bytes(), 2 * one.arena_bytes());
}
