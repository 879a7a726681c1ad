//! Choosing what a [`Reconstructor`] does, and where.

use std::num::NonZeroUsize;

use serde::Serialize;
use traccc_core::host::{OwnStage, Setup, Stage};
use traccc_cpu::Load;
use traccc_cuda::Gpu;

use crate::engine::{Processor, Recipe};
use crate::reconstructor::Pace;
use crate::{
    Conditions, Config, Detector, Error, Given, Input, Keep, MagneticField, NavigatorKind,
    Precision, Reconstructor, Simd, StepperKind, Until,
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
    recipe: Recipe,
    backend: Backend,
    threads: Option<NonZeroUsize>,
    simd: Simd,
    batch: Option<NonZeroUsize>,
    streams: Option<NonZeroUsize>,
}

impl ReconstructorBuilder {
    pub(crate) fn new(detector: &Detector) -> Self {
        Self {
            recipe: Recipe {
                setup: Setup::new(detector),
                precision: Precision::F32,
                uses_texture: false,
                memory_limit: usize::MAX,
            },
            backend: Backend::Auto,
            threads: None,
            simd: Simd::best(),
            batch: None,
            streams: None,
        }
    }

    /// The field. By default 2 T along +z.
    pub fn field(mut self, field: MagneticField) -> Self {
        self.recipe.setup.field = field;
        self
    }

    /// Whether a GPU's texture units interpolate the field map. By default not: their weights have
    /// eight bits, so results differ a little from the CPU's. It needs a map and a GPU.
    pub fn field_texture(mut self, wanted: bool) -> Self {
        self.recipe.uses_texture = wanted;
        self
    }

    /// The conditions to begin with; see [`Reconstructor::set_conditions`]. By default the nominal.
    pub fn conditions(mut self, conditions: Conditions) -> Self {
        self.recipe.setup.conditions = conditions;
        self
    }

    /// What the events are made of. By default cells.
    pub fn input(mut self, input: Input) -> Self {
        self.recipe.setup.options.input = input;
        self
    }

    /// The navigator. By default that of layers wherever it fits the geometry and the field.
    pub fn navigator(mut self, navigator: NavigatorKind) -> Self {
        self.recipe.setup.options.navigator = Some(navigator);
        self
    }

    /// The settings that decide the physics.
    pub fn config(mut self, config: Config) -> Self {
        self.recipe.setup.config = config;
        self
    }

    /// Where to run.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The precision of the whole chain. By default single.
    pub fn precision(mut self, precision: Precision) -> Self {
        self.recipe.precision = precision;
        self
    }

    /// The stepper. By default the helix in a uniform field, and RKN in any other.
    pub fn stepper(mut self, stepper: StepperKind) -> Self {
        self.recipe.setup.options.stepper = Some(stepper);
        self
    }

    /// Takes the [hit lists](crate::Event::with_hit_lists) of events as seeds or as tracks, and does
    /// not search for those.
    pub fn given(mut self, given: Given) -> Self {
        self.recipe.setup.options.given = Some(given);
        self
    }

    /// The last stage to run. By default the fit.
    pub fn until(mut self, until: Until) -> Self {
        self.recipe.setup.options.until = until;
        self
    }

    /// Whether tracks come with all measurements of their event. By default only their own hits.
    pub fn measurements(mut self, wanted: bool) -> Self {
        self.recipe.setup.options.measurements = wanted;
        self
    }

    /// Whether tracks come with a smoothed state and a residual at each hit. By default not.
    pub fn states(mut self, wanted: bool) -> Self {
        self.recipe.setup.options.states = wanted;
        self
    }

    /// Whether primary vertices come with secondary ones. By default not.
    pub fn secondary_vertices(mut self, wanted: bool) -> Self {
        self.recipe.setup.options.secondary_vertices = wanted;
        self
    }

    /// Of which events the results come back. By default of all; any other choice needs [`Until::Selections`].
    pub fn keep(mut self, keep: Keep) -> Self {
        self.recipe.setup.options.keep = keep;
        self
    }

    /// Adds a stage of your own, after the last one of the name `after`, such as `fit`, and after those of
    /// your own that follow it already. If an input of it is not made by then, or `S` is not the chain's precision, [`build`](Self::build) fails.
    pub fn stage<S: algebra::Real>(mut self, after: &str, stage: impl Stage<S>) -> Self {
        self.recipe.setup.stages.push(OwnStage::new(after, stage));
        self
    }

    /// The threads of the CPU back end. 0, the default, is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZeroUsize::new(threads), ..self }
    }

    /// The vector instructions of the CPU back end. By default the widest that the processor has.
    pub fn simd(self, simd: Simd) -> Self {
        Self { simd, ..self }
    }

    /// The events of one launch. 0, the default, goes by their cells.
    pub fn batch(self, events: usize) -> Self {
        Self { batch: NonZeroUsize::new(events), ..self }
    }

    /// The batches in flight, each in an arena of its own. 0, the default, suits the back end.
    pub fn streams(self, streams: usize) -> Self {
        Self { streams: NonZeroUsize::new(streams), ..self }
    }

    /// The most bytes that tables and arenas may take where the kernels run. By default there is no limit.
    ///
    /// Short of memory, by this limit or in fact, batches shrink and then fewer run at a time. Only an
    /// event that does not fit alone gives [`Error::OutOfMemory`].
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.recipe.memory_limit = bytes;
        self
    }

    /// For benchmarks: the threads of a GPU's block that labels cells.
    #[doc(hidden)]
    pub fn cluster_threads(mut self, threads: u32) -> Self {
        self.recipe.setup.options.cluster_threads = threads;
        self
    }

    #[doc(hidden)]
    pub fn count_work(mut self) -> Self {
        self.recipe.setup.options.counts_work = true;
        self
    }

    /// Derives the tables, and on a GPU loads the kernels.
    pub fn build(&self) -> Result<Reconstructor, Error> {
        let threads =
            self.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let (processor, why_no_gpu) = match (self.backend != Backend::Cpu).then(|| Gpu::open(0)) {
            Some(Ok(gpu)) => (Processor::Gpu(gpu), None),
            Some(Err(error)) if self.backend == Backend::Cuda || self.recipe.uses_texture => {
                return Err(error);
            }
            _ if !self.simd.is_supported() => {
                return Err(Error::Backend(format!("this processor has no {}", self.simd)));
            }
            other => {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
                (
                    Processor::Cpu(
                        pool.map_err(|e| Error::Backend(format!("no threads: {e}")))?,
                        self.simd,
                        Load::default(),
                    ),
                    other.and_then(Result::err),
                )
            }
        };
        let (streams, cells) = match processor {
            Processor::Gpu(_) => (GPU_STREAMS, GPU_BATCH_CELLS),
            Processor::Cpu(..) => (threads, CPU_BATCH_CELLS),
        };
        let pace = Pace {
            streams: self.streams.map_or(streams, usize::from),
            batch_events: self.batch.map_or(usize::MAX, usize::from),
            batch_cells: if self.batch.is_some() { usize::MAX } else { cells },
        };
        let engine = match &processor {
            Processor::Gpu(gpu) if self.recipe.setup.options.input == Input::Raw => {
                gpu.pin_spares_during(|| self.recipe.engine(&processor))
            }
            _ => self.recipe.engine(&processor),
        };
        Ok(Reconstructor::new(engine?, processor, why_no_gpu, pace))
    }
}
