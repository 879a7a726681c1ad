//! Workers of any back end and precision, behind one type.

use std::borrow::Borrow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::ThreadPool;
use traccc_core::host::{
    Budget, Chain, EventList, MemoryPlan, Mode, Precise, Setup, Stream, Worker,
};
use traccc_cpu::{CpuStream, Load};
use traccc_cuda::{CudaStream, Gpu, Program};

use crate::crew::{Crew, Holding, Turn};
use crate::{Error, Event, NavigatorKind, Precision, Reconstruction, Simd, StepperKind};

/// The memory that any event needs for its bins, in cells.
const EVENT_WEIGHT: usize = 8000;

/// What an event's memory and time grow with.
pub(crate) fn weight(event: &Event) -> usize {
    event.weight() + EVENT_WEIGHT
}

pub(crate) type Deliver<'a> = dyn FnMut(usize, Reconstruction) + Send + 'a;

/// The methods of [`Worker`].
pub(crate) trait AnyWorker: Send {
    fn process(
        &mut self,
        events: &dyn EventList,
        mode: &mut Mode<'_>,
        deliver: &mut Deliver<'_>,
    ) -> Result<(), Error>;
    fn repeat(
        &mut self,
        events: &dyn EventList,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), Error>;
    fn bytes(&self) -> usize;
    fn memory_plan(&self) -> Option<MemoryPlan>;
}

impl<S: Precise, T: Stream<S>> AnyWorker for Worker<S, T> {
    fn process(
        &mut self,
        events: &dyn EventList,
        mode: &mut Mode<'_>,
        deliver: &mut Deliver<'_>,
    ) -> Result<(), Error> {
        Worker::process(self, events, mode, deliver)
    }

    fn repeat(
        &mut self,
        events: &dyn EventList,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), Error> {
        Worker::repeat(self, events, goes_on)
    }

    fn bytes(&self) -> usize {
        Worker::bytes(self)
    }

    fn memory_plan(&self) -> Option<MemoryPlan> {
        Worker::memory_plan(self)
    }
}

/// Where the kernels run.
pub(crate) enum Processor {
    /// Its parallel loops run in this pool, not in the caller's.
    Cpu(ThreadPool, Simd, Load),
    Gpu(Gpu),
}

impl Processor {
    /// Does the `work` of one stream.
    pub fn stream<R>(&self, work: impl FnOnce() -> R) -> R {
        if let Self::Cpu(.., load) = self { load.during(work) } else { work() }
    }
}

type Hire = dyn Fn(Arc<Budget>) -> Result<Box<dyn AnyWorker>, Error> + Send + Sync;

/// No value behind our locks is left half changed by a panic.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// All that an engine is made from.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub setup: Setup,
    pub precision: Precision,
    pub uses_texture: bool,
    pub memory_limit: usize,
}

impl Recipe {
    pub fn engine(&self, processor: &Processor) -> Result<Engine, Error> {
        match self.precision {
            Precision::F32 => self.engine_in::<f32>(processor),
            _ => self.engine_in::<f64>(processor),
        }
    }

    fn engine_in<S: Precise>(&self, processor: &Processor) -> Result<Engine, Error>
    where
        CpuStream<S>: Stream<S>,
    {
        let engine = |chain: &Chain<S>, hire| Engine {
            crew: Crew::new(),
            hire,
            recipe: self.clone(),
            stepper: chain.stepper(),
            navigator: chain.navigator(),
            budget: Arc::new(Budget::new(chain.image().as_bytes().len(), self.memory_limit)),
        };
        match processor {
            Processor::Cpu(..) if self.uses_texture => Err(Error::Field("a texture needs a GPU")),
            Processor::Cpu(_, simd, load) => {
                let chain = Arc::new(Chain::new(&self.setup)?);
                let (own, simd, load) = (Arc::clone(&chain), *simd, load.clone());
                let hire: Box<Hire> = Box::new(move |budget| {
                    let stream = CpuStream::new(Arc::clone(&own), simd)?.under(load.clone());
                    Ok(Box::new(Worker::within(stream, budget)))
                });
                Ok(engine(&chain, hire))
            }
            Processor::Gpu(gpu) => {
                let program = Arc::new(Program::new(gpu.clone(), &self.setup, self.uses_texture)?);
                let own = Arc::clone(&program);
                let hire: Box<Hire> = Box::new(move |budget| {
                    Ok(Box::new(Worker::within(CudaStream::new(Arc::clone(&own))?, budget)))
                });
                Ok(engine(program.chain(), hire))
            }
        }
    }
}

/// A chain that is ready on a processor, with the workers that have run it.
pub(crate) struct Engine {
    crew: Crew<Box<dyn AnyWorker>>,
    hire: Box<Hire>,
    pub recipe: Recipe,
    pub stepper: StepperKind,
    pub navigator: NavigatorKind,
    /// Of its constants and its workers' arenas.
    pub budget: Arc<Budget>,
}

impl Engine {
    /// That of the largest arena that is not in use.
    pub fn memory_plan(&self) -> Option<MemoryPlan> {
        self.crew.with_idle(|idle| idle.iter().max_by_key(|worker| worker.bytes())?.memory_plan())
    }

    /// Reconstructs `batch`, in parts if it does not fit. `processor` is the one that it was made for.
    pub fn process<E: Borrow<Event> + Sync>(
        &self,
        processor: &Processor,
        batch: &[(usize, E)],
        mode: &mut Mode<'_>,
        deliver: &mut Deliver<'_>,
    ) -> Result<(), Error> {
        let mut done = 0;
        while done < batch.len() {
            let mut turn = self.crew.turn();
            let (part, weight) = within(&batch[done..], turn.batch_weight());
            let outcome = self.work(&mut turn, processor, |worker| {
                worker.process(&part, mode, &mut |i, result| deliver(done + i, result))
            });
            match outcome {
                Ok(()) => done += part.len(),
                Err(error) => {
                    if !(error.is_of_size() && turn.cut_back(part.len(), weight)) {
                        return Err(error);
                    }
                }
            }
        }
        Ok(())
    }

    /// See [`Worker::repeat`].
    pub fn repeat(
        &self,
        processor: &Processor,
        events: &dyn EventList,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<(), Error> {
        self.work(&mut self.crew.turn(), processor, |worker| worker.repeat(events, goes_on))
    }

    fn work(
        &self,
        turn: &mut Turn<'_, Box<dyn AnyWorker>>,
        processor: &Processor,
        work: impl FnOnce(&mut dyn AnyWorker) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let hire = || (self.hire)(Arc::clone(&self.budget));
        let worker = turn.worker.take().map_or_else(hire, Ok)?;
        let worker = &mut **turn.worker.insert(worker);
        match processor {
            Processor::Cpu(pool, ..) => pool.install(|| {
                let _holding = Holding::begin();
                work(worker)
            }),
            Processor::Gpu(_) => work(worker),
        }
    }
}

/// The first of `events`, with as many more as stay within `most`; and their weight.
fn within<E: Borrow<Event>>(events: &[(usize, E)], most: usize) -> (&[(usize, E)], usize) {
    let (mut len, mut sum) = (0, 0);
    for weight in events.iter().map(|event| weight(event.1.borrow())) {
        if len > 0 && sum + weight > most {
            break;
        }
        (len, sum) = (len + 1, sum + weight);
    }
    (&events[..len], sum)
}
