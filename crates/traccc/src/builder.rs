//! Choosing what a [`Reconstructor`] does, and where.

use std::num::NonZeroUsize;

use serde::Serialize;
use traccc_core::host::{Chain, Options};
use traccc_cuda::Gpu;

use crate::engine::{Engine, Processor};
use crate::reconstructor::Pace;
use crate::{
    Config, Detector, Error, Given, MagneticField, Precision, Reconstructor, StepperKind, Until,
};

/// Batches in flight on a GPU: enough that copies and the host's work hide behind kernels.
const GPU_STREAMS: usize = 7;
/// The cells of a batch that fills a large GPU.
const GPU_BATCH_CELLS: usize = 3_200_000;
/// Those at which a CPU's launches stop mattering.
const CPU_BATCH_CELLS: usize = 60_000;

/// Where the kernels run. It changes no result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// The GPU if there is one, or else the CPU.
    #[default]
    Auto,
    /// The CPU's threads.
    Cpu,
    /// The first NVIDIA GPU. With none, that is an error.
    Cuda,
}

/// Sets up a [`Reconstructor`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ReconstructorBuilder {
    detector: Detector,
    field: MagneticField,
    config: Config,
    backend: Backend,
    precision: Precision,
    options: Options,
    threads: Option<NonZeroUsize>,
    batch: Option<NonZeroUsize>,
    streams: Option<NonZeroUsize>,
}

impl ReconstructorBuilder {
    pub(crate) fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            field: MagneticField::uniform(2.0),
            config: Config::default(),
            backend: Backend::Auto,
            precision: Precision::F32,
            options: Options::default(),
            threads: None,
            batch: None,
            streams: None,
        }
    }

    /// The field. By default 2 T along +z.
    pub fn field(self, field: MagneticField) -> Self {
        Self { field, ..self }
    }

    /// The settings that decide the physics.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Where to run.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The precision of the whole chain. By default single.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// The stepper. By default the helix in a uniform field, and RKN in any other.
    pub fn stepper(mut self, stepper: StepperKind) -> Self {
        self.options.stepper = Some(stepper);
        self
    }

    /// Takes the [hit lists](crate::Event::with_hit_lists) of events as seeds or as tracks, and does
    /// not search for those.
    pub fn given(mut self, given: Given) -> Self {
        self.options.given = Some(given);
        self
    }

    /// The last stage to run.
    pub fn until(mut self, until: Until) -> Self {
        self.options.until = until;
        self
    }

    /// Whether tracks come with all measurements of their event. By default only their own hits.
    pub fn measurements(mut self, wanted: bool) -> Self {
        self.options.measurements = wanted;
        self
    }

    /// Whether tracks come with a smoothed state and a residual at each hit. By default not.
    pub fn states(mut self, wanted: bool) -> Self {
        self.options.states = wanted;
        self
    }

    /// The threads of the CPU back end. 0, the default, is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZeroUsize::new(threads), ..self }
    }

    /// The events of one launch. 0, the default, goes by their cells.
    pub fn batch(self, events: usize) -> Self {
        Self { batch: NonZeroUsize::new(events), ..self }
    }

    /// The batches in flight, each in an arena of its own. 0, the default, suits the back end.
    pub fn streams(self, streams: usize) -> Self {
        Self { streams: NonZeroUsize::new(streams), ..self }
    }

    #[doc(hidden)]
    pub fn count_work(mut self) -> Self {
        self.options.counts_work = true;
        self
    }

    /// Derives the tables, and on a GPU loads the kernels.
    pub fn build(&self) -> Result<Reconstructor, Error> {
        let threads =
            self.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let (processor, why_no_gpu) = match (self.backend != Backend::Cpu).then(|| Gpu::open(0)) {
            Some(Ok(gpu)) => (Processor::Gpu(gpu), None),
            Some(Err(error)) if self.backend == Backend::Cuda => return Err(error),
            other => {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
                (
                    Processor::Cpu(pool.map_err(|e| Error::Backend(format!("no threads: {e}")))?),
                    other.and_then(Result::err),
                )
            }
        };
        let Self { detector, field, config, options, .. } = self;
        let engine = match self.precision {
            Precision::F32 => {
                Engine::new(Chain::<f32>::new(detector, field, config, *options)?, &processor)
            }
            _ => Engine::new(Chain::<f64>::new(detector, field, config, *options)?, &processor),
        };

        let (streams, cells) = match processor {
            Processor::Gpu(_) => (GPU_STREAMS, GPU_BATCH_CELLS),
            Processor::Cpu(_) => (threads, CPU_BATCH_CELLS),
        };
        let pace = Pace {
            streams: self.streams.map_or(streams, usize::from),
            batch_events: self.batch.map_or(usize::MAX, usize::from),
            batch_cells: if self.batch.is_some() { usize::MAX } else { cells },
        };
        Ok(Reconstructor::new(engine?, processor, why_no_gpu, pace))
    }
}
