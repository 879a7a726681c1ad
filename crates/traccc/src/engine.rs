//! Workers of any back end and precision, behind one type.

use std::sync::Arc;

use rayon::ThreadPool;
use traccc_core::host::{Chain, EventList, Mode, Precise, Stream, Worker};
use traccc_cpu::CpuStream;
use traccc_cuda::{CudaStream, Gpu, Program};

use crate::{Error, Reconstruction, StepperKind};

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
}

/// Where the kernels run.
pub(crate) enum Processor {
    /// Its parallel loops run in this pool, not in the caller's.
    Cpu(ThreadPool),
    Gpu(Gpu),
}

type Hire = dyn Fn() -> Result<Box<dyn AnyWorker>, Error> + Send + Sync;

/// A chain that is ready on a processor.
pub(crate) struct Engine {
    pub stepper: StepperKind,
    pub constant_bytes: usize,
    pub hire: Box<Hire>,
}

impl Engine {
    pub fn new<S: Precise>(chain: Chain<S>, processor: &Processor) -> Result<Self, Error>
    where
        CpuStream<S>: Stream<S>,
    {
        let (stepper, constant_bytes) = (chain.stepper(), chain.image().as_bytes().len());
        let chain = Arc::new(chain);
        let hire: Box<Hire> = match processor {
            Processor::Cpu(_) => {
                Box::new(move || Ok(Box::new(Worker::new(CpuStream::new(Arc::clone(&chain))?))))
            }
            Processor::Gpu(gpu) => {
                let program = Arc::new(Program::new(gpu.clone(), chain)?);
                Box::new(move || Ok(Box::new(Worker::new(CudaStream::new(Arc::clone(&program))?))))
            }
        };
        Ok(Self { stepper, constant_bytes, hire })
    }
}
