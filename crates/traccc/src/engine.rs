//! Workers of any back end and precision, behind one type.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::ThreadPool;
use traccc_core::host::{Chain, EventList, MemoryPlan, Mode, Precise, Setup, Stream, Worker};
use traccc_cpu::{CpuStream, Load};
use traccc_cuda::{CudaStream, Gpu, Program};

use crate::{Error, NavigatorKind, Precision, Reconstruction, Simd, StepperKind};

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

type Hire = dyn Fn() -> Result<Box<dyn AnyWorker>, Error> + Send + Sync;

/// No value behind our locks is left half changed by a panic.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// All that decides a result.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub setup: Setup,
    pub precision: Precision,
    pub uses_texture: bool,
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
            idle: Mutex::default(),
            hire,
            recipe: self.clone(),
            stepper: chain.stepper(),
            navigator: chain.navigator(),
            bytes: AtomicUsize::new(chain.image().as_bytes().len()),
        };
        match processor {
            Processor::Cpu(..) if self.uses_texture => Err(Error::Field("a texture needs a GPU")),
            Processor::Cpu(_, simd, load) => {
                let chain = Arc::new(Chain::new(&self.setup)?);
                let (own, simd, load) = (Arc::clone(&chain), *simd, load.clone());
                let hire: Box<Hire> = Box::new(move || {
                    let stream = CpuStream::new(Arc::clone(&own), simd)?.under(load.clone());
                    Ok(Box::new(Worker::new(stream)))
                });
                Ok(engine(&chain, hire))
            }
            Processor::Gpu(gpu) => {
                let program = Arc::new(Program::new(gpu.clone(), &self.setup, self.uses_texture)?);
                let own = Arc::clone(&program);
                let hire: Box<Hire> =
                    Box::new(move || Ok(Box::new(Worker::new(CudaStream::new(Arc::clone(&own))?))));
                Ok(engine(program.chain(), hire))
            }
        }
    }
}

/// A chain that is ready on a processor, with the workers that have run it.
pub(crate) struct Engine {
    idle: Mutex<Vec<Box<dyn AnyWorker>>>,
    hire: Box<Hire>,
    pub recipe: Recipe,
    pub stepper: StepperKind,
    pub navigator: NavigatorKind,
    /// Of its constants and its workers' arenas.
    pub bytes: AtomicUsize,
}

impl Engine {
    /// That of the largest arena that is not in use.
    pub fn memory_plan(&self) -> Option<MemoryPlan> {
        locked(&self.idle).iter().max_by_key(|worker| worker.bytes())?.memory_plan()
    }

    /// Does `work` with a worker that no one else has. `processor` is the one that it was made for.
    pub fn with_worker(
        &self,
        processor: &Processor,
        work: impl FnOnce(&mut dyn AnyWorker) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let idle = locked(&self.idle).pop();
        let mut worker = idle.map_or_else(&self.hire, Ok)?;
        let before = worker.bytes();
        let outcome = match processor {
            Processor::Cpu(pool, ..) => pool.install(|| work(&mut *worker)),
            Processor::Gpu(_) => work(&mut *worker),
        };
        self.bytes.fetch_add(worker.bytes().wrapping_sub(before), Relaxed);
        locked(&self.idle).push(worker);
        outcome
    }
}
