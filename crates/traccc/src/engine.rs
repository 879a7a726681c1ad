//! Workers of any back end and precision, behind one type.

use std::borrow::Borrow;
use std::sync::Arc;

use traccc_core::host::{
    Budget, Chain, Delivery, EventList, MemoryPlan, Mode, Precise, Setup, Stream, Worker,
};
use traccc_cpu::CpuStream;
use traccc_cuda::{CudaStream, Program};

use crate::crew::{Crew, Holding, Turn};
use crate::pace::within;
use crate::processor::Processor;
use crate::threads::in_parallel;
use crate::{Error, Event, Input, NavigatorKind, Precision, Reconstruction, Resident, StepperKind};

/// One for each processor, of the same recipe.
pub(crate) type Engines = Arc<[Engine]>;

/// The methods of [`Worker`].
pub(crate) trait AnyWorker: Send {
    fn process(
        &mut self,
        events: &dyn EventList,
        mode: &mut Mode<'_>,
        delivery: Delivery<'_>,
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
        delivery: Delivery<'_>,
    ) -> Result<(), Error> {
        Worker::process(self, events, mode, delivery)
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

type Hire = dyn Fn(Arc<Budget>) -> Result<Box<dyn AnyWorker>, Error> + Send + Sync;

/// All that an engine is made from.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub setup: Setup,
    pub precision: Precision,
    pub uses_texture: bool,
    pub memory_limit: usize,
}

impl Recipe {
    /// Each is made on a thread of its own, since a driver takes a while to compile the kernels.
    pub fn engines(&self, processors: &[Arc<Processor>]) -> Result<Engines, Error> {
        in_parallel(processors.len(), |index| {
            let engine = || match self.precision {
                Precision::F32 => self.engine::<f32>(&processors[index]),
                _ => self.engine::<f64>(&processors[index]),
            };
            match &*processors[index] {
                Processor::Gpu(gpu) if index == 0 && self.setup.options.input == Input::Raw => {
                    gpu.pin_spares_during(engine)
                }
                _ => engine(),
            }
        })
        .collect()
    }

    fn engine<S: Precise>(&self, processor: &Arc<Processor>) -> Result<Engine, Error>
    where
        CpuStream<S>: Stream<S>,
    {
        let engine = |chain: &Chain<S>, hire| Engine {
            crew: Crew::new(),
            hire,
            processor: Arc::clone(processor),
            recipe: self.clone(),
            stepper: chain.stepper(),
            navigator: chain.navigator(),
            budget: Arc::new(Budget::new(chain.image().as_bytes().len(), self.memory_limit)),
        };
        match &**processor {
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
    pub processor: Arc<Processor>,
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
        mut work: impl FnMut(&mut dyn AnyWorker, &dyn EventList, usize) -> Result<(), Error> + Send,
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
        turn: &mut Turn<'_, Box<dyn AnyWorker>>,
        work: impl FnOnce(&mut dyn AnyWorker) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let hire = || (self.hire)(Arc::clone(&self.budget));
        let worker = turn.worker.take().map_or_else(hire, Ok)?;
        let worker = &mut **turn.worker.insert(worker);
        let before = worker.bytes();
        let outcome = match &*self.processor {
            Processor::Cpu(pool, ..) => pool.install(|| {
                let _holding = Holding::begin();
                work(worker)
            }),
            Processor::Gpu(_) => work(worker),
        };
        if worker.bytes() != before {
            tracing::debug!(bytes = worker.bytes(), "a stream has a new arena");
        }
        outcome
    }
}
