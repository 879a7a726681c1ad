//! Running events through the chain, in batches on several streams.

use std::borrow::Borrow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use traccc_core::host::Mode;

use crate::engine::{Engine, Processor, locked, weight};
use crate::in_order::InOrder;
use crate::{
    Backend, Conditions, Detector, Error, Event, EventMemory, MemoryPlan, NavigatorKind,
    Reconstruction, ReconstructorBuilder, StageTimes, StepperKind,
};

/// How events are shared out. A batch ends with the event that takes it to either limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    pub streams: usize,
    pub batch_events: usize,
    pub batch_cells: usize,
}

impl Pace {
    /// Replaces `batch` with the next of `events`, and tells whether there is one.
    fn refill<E: Borrow<Event>>(
        &self,
        batch: &mut Vec<(usize, E)>,
        events: &mut impl Iterator<Item = (usize, E)>,
    ) -> bool {
        let mut cells = 0;
        batch.clear();
        while batch.len() < self.batch_events
            && cells < self.batch_cells
            && let Some(next) = events.next()
        {
            cells += weight(next.1.borrow());
            batch.push(next);
        }
        !batch.is_empty()
    }
}

/// Runs `stream` on this thread and on `streams − 1` others, and returns the first error.
fn in_parallel(
    processor: &Processor,
    streams: usize,
    stream: impl Fn() -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let stream = || processor.stream(&stream);
    std::thread::scope(|scope| {
        // A thread that cannot be had leaves its share to the others.
        let others: Vec<_> = (1..streams)
            .map_while(|_| std::thread::Builder::new().spawn_scoped(scope, stream).ok())
            .collect();
        let own = stream();
        let ends =
            others.into_iter().map(|other| other.join().unwrap_or_else(|e| resume_unwind(e)));
        ends.fold(own, Result::and)
    })
}

/// Turns events into tracks. Threads may share one, and each call gets an arena to itself.
///
/// An event's result depends on neither the back end, nor the threads, nor the other events.
pub struct Reconstructor {
    engine: Mutex<Arc<Engine>>,
    processor: Processor,
    why_no_gpu: Option<Error>,
    pace: Pace,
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
        engine: Engine,
        processor: Processor,
        why_no_gpu: Option<Error>,
        pace: Pace,
    ) -> Self {
        Self { engine: Mutex::new(Arc::new(engine)), processor, why_no_gpu, pace }
    }

    /// Reconstructs one event, as soon as can be. On a GPU the caller's thread spins meanwhile.
    pub fn reconstruct(&self, event: &Event) -> Result<Reconstruction, Error> {
        let (mut found, engine) = (None, self.engine());
        let deliver = &mut |_, result| found = Some(result);
        self.processor.stream(|| {
            engine.process(&self.processor, &[(0, event)], &mut Mode::Urgent, deliver)
        })?;
        Ok(found.expect("a batch delivers each of its events"))
    }

    /// A copy of `event` in page-locked memory, which a GPU fetches without the host's help.
    ///
    /// Other events are copied there by the threads that drive the GPU, which can limit its speed.
    /// The memory is used again once the event is dropped. On a CPU this is a clone.
    pub fn pin(&self, event: &Event) -> Result<Event, Error> {
        match &self.processor {
            Processor::Gpu(gpu) => Ok(event.copied_to(gpu.pinned(event.words().0.len())?)),
            Processor::Cpu(..) => Ok(event.clone()),
        }
    }

    /// Memory of so many `words` to [read raw events into](crate::io::RawFile::events). On a GPU it is
    /// page-locked, and used again once they are dropped.
    pub fn memory(&self, words: usize) -> Result<Box<dyn EventMemory>, Error> {
        if let Processor::Gpu(gpu) = &self.processor {
            gpu.pinned(words)
        } else {
            Ok(Box::new(vec![0; words]))
        }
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
            engine.process(&self.processor, batch, &mut Mode::Normal, &mut |i, result| {
                deliver(batch[i].0, result)
            })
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
                engine.process(&self.processor, batch, &mut Mode::Normal, &mut |_, result| {
                    results.push(result)
                })
            })
        })
    }

    fn for_each_batch<E: Borrow<Event> + Sync>(
        &self,
        events: impl IntoIterator<Item = E, IntoIter: Send>,
        process: impl Fn(&Engine, &[(usize, E)]) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let events = events.into_iter().fuse().enumerate();
        let streams = self.pace.streams.min(events.size_hint().1.unwrap_or(usize::MAX));
        let (events, failed, engine) = (Mutex::new(events), AtomicBool::new(false), self.engine());
        let errors = Mutex::new(Vec::new());
        in_parallel(&self.processor, streams, || {
            let mut batch = Vec::new();
            while !failed.load(Relaxed) && self.pace.refill(&mut batch, &mut *locked(&events)) {
                let outcome = catch_unwind(AssertUnwindSafe(|| process(&engine, &batch)));
                failed.fetch_or(!matches!(outcome, Ok(Ok(()))), Relaxed);
                if let Err(error) = outcome.unwrap_or_else(|panic| resume_unwind(panic)) {
                    locked(&errors).push((batch[0].0, error));
                }
                // Dropping an event may take long, and is not done under the lock.
                batch.clear();
            }
            Ok(())
        })?;
        let first = locked(&errors).drain(..).min_by_key(|error| error.0);
        first.map_or(Ok(()), |error| Err(error.1))
    }

    /// The time that each stage takes for all of `events`, with one batch in flight.
    pub fn stage_times<'a>(
        &self,
        events: impl IntoIterator<Item = &'a Event>,
    ) -> Result<StageTimes, Error> {
        let mut events = events.into_iter().fuse().enumerate();
        let (mut batch, mut times, engine) = (Vec::new(), StageTimes::default(), self.engine());
        while self.pace.refill(&mut batch, &mut events) {
            engine.process(
                &self.processor,
                &batch,
                &mut Mode::Timed(&mut times),
                &mut |_, _| {},
            )?;
        }
        Ok(times)
    }

    /// The events a second if no cells and no results were copied. Each stream takes a batch from
    /// the cycle of `events`, and runs the kernels on it again and again for `length`.
    pub fn rate_without_copies(&self, events: &[Event], length: Duration) -> Result<f64, Error> {
        let (events, done) = (Mutex::new(events.iter().cycle().enumerate()), AtomicUsize::new(0));
        let start = Instant::now();
        in_parallel(&self.processor, self.pace.streams, || {
            let mut batch = Vec::new();
            self.pace.refill(&mut batch, &mut *locked(&events));
            let goes_on = || {
                done.fetch_add(batch.len(), Relaxed);
                start.elapsed() < length
            };
            self.engine().repeat(&self.processor, &&batch[..], &goes_on)
        })?;
        Ok(done.into_inner() as f64 / start.elapsed().as_secs_f64())
    }

    fn engine(&self) -> Arc<Engine> {
        Arc::clone(&locked(&self.engine))
    }

    /// Uses `conditions` from now on. Calls that have begun end with those that they began with.
    ///
    /// Results are those of a reconstructor that was built with them. The tables are derived anew, so
    /// it suits a change between runs of events, not one for each. After an error nothing has changed.
    pub fn set_conditions(&self, conditions: &Conditions) -> Result<(), Error> {
        let mut recipe = self.engine().recipe.clone();
        if recipe.setup.conditions != *conditions {
            recipe.setup.conditions = conditions.clone();
            let engine = Arc::new(recipe.engine(&self.processor)?);
            // The old arenas are freed outside the lock.
            let old = std::mem::replace(&mut *locked(&self.engine), engine);
            drop(old);
        }
        Ok(())
    }

    /// The back end that it runs on: never [`Backend::Auto`].
    pub fn backend(&self) -> Backend {
        if matches!(self.processor, Processor::Gpu(_)) { Backend::Cuda } else { Backend::Cpu }
    }

    /// Why [`Backend::Auto`] took the CPU, if it did.
    pub fn why_no_gpu(&self) -> Option<&Error> {
        self.why_no_gpu.as_ref()
    }

    /// The GPU's name, or the CPU's threads and SIMD, in words.
    pub fn hardware(&self) -> String {
        match &self.processor {
            Processor::Gpu(gpu) => gpu.name().to_owned(),
            Processor::Cpu(pool, simd, _) => match pool.current_num_threads() {
                1 => format!("1 CPU thread with {simd}"),
                threads => format!("{threads} CPU threads with {simd}"),
            },
        }
    }

    /// The stepper that it uses.
    pub fn stepper(&self) -> StepperKind {
        self.engine().stepper
    }

    /// The navigator that it uses.
    pub fn navigator(&self) -> NavigatorKind {
        self.engine().navigator
    }

    /// The batches that it keeps in flight.
    pub fn streams(&self) -> usize {
        self.pace.streams
    }

    /// What the largest of its arenas holds in which stages, once it has reconstructed an event.
    pub fn memory_plan(&self) -> Option<MemoryPlan> {
        self.engine().memory_plan()
    }

    /// The memory that its arenas hold where the kernels run. They grow, and shrink only with
    /// new conditions or when memory is short.
    pub fn arena_bytes(&self) -> usize {
        self.engine().budget.used()
    }
}
