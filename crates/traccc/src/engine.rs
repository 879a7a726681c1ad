//! Workers of any back end and precision, behind one type.

use std::sync::Arc;

use rayon::ThreadPool;
use traccc_core::host::{Chain, Precise, Stream, Worker};
use traccc_cpu::CpuStream;
use traccc_cuda::{CudaStream, Gpu, Program};

use crate::{Error, Event, Reconstruction, StageTimes, StepperKind};

pub(crate) trait AnyWorker: Send {
    fn process(
        &mut self,
        events: &[&Event],
        times: Option<&mut StageTimes>,
    ) -> Result<Vec<Reconstruction>, Error>;
    fn bytes(&self) -> usize;
}

impl<S: Precise, T: Stream<S>> AnyWorker for Worker<S, T> {
    fn process(
        &mut self,
        events: &[&Event],
        times: Option<&mut StageTimes>,
    ) -> Result<Vec<Reconstruction>, Error> {
        Worker::process(self, events, times)
    }

    fn bytes(&self) -> usize {
        Worker::bytes(self)
    }
}

/// A worker whose parallel loops run in a pool of ours, not in the caller's.
struct InPool<W>(Arc<ThreadPool>, W);

impl<W: AnyWorker> AnyWorker for InPool<W> {
    fn process(
        &mut self,
        events: &[&Event],
        times: Option<&mut StageTimes>,
    ) -> Result<Vec<Reconstruction>, Error> {
        self.0.install(|| self.1.process(events, times))
    }

    fn bytes(&self) -> usize {
        self.1.bytes()
    }
}

/// Where the kernels run.
pub(crate) enum Processor {
    Cpu { threads: usize },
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
            Processor::Cpu { threads } => {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(*threads).build();
                let pool = Arc::new(pool.map_err(|e| Error::Backend(format!("no threads: {e}")))?);
                Box::new(move || {
                    let worker = Worker::new(CpuStream::new(Arc::clone(&chain))?);
                    Ok(Box::new(InPool(Arc::clone(&pool), worker)))
                })
            }
            Processor::Gpu(gpu) => {
                let program = Arc::new(Program::new(gpu.clone(), chain)?);
                Box::new(move || Ok(Box::new(Worker::new(CudaStream::new(Arc::clone(&program))?))))
            }
        };
        Ok(Self { stepper, constant_bytes, hire })
    }
}
