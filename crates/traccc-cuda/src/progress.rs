//! Tracks which stage each stream is in, so that an error can name it.
//!
//! A fault in a kernel destroys the CUDA context, so the GPU cannot be asked afterwards. Instead,
//! at the start of each stage, a kernel of one thread writes the stage's number into pinned host
//! memory.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use cudarc::driver::CudaStream;
use traccc_model::Error;
use vecmem::Buffer;
use vecmem::cuda::Pinned;

use crate::Gpu;
use crate::driver::{Describe, LaunchShape, Module};

/// The kernel `enter_stage`, which writes the number `stage` to the address `word`.
const PTX: &str = "
.version 6.3
.target sm_75
.address_size 64
.visible .entry enter_stage(.param .u64 word, .param .u32 stage) {
    .reg .b64 %word;
    .reg .b32 %stage;
    ld.param.u64 %word, [word];
    ld.param.u32 %stage, [stage];
    st.volatile.u32 [%word], %stage;
    ret;
}";

/// The numbering of the stages, and each stream's record of its current stage.
#[derive(Debug, Default)]
struct Registry {
    /// The names of the stages. A stage's number is its index here plus 1, and 0 means that a
    /// stream is idle.
    names: Vec<&'static str>,
    words: Vec<Weak<StageWord>>,
}

/// The current stages of all streams of one GPU.
#[derive(Debug, Default)]
pub(crate) struct ActiveStages(Mutex<Registry>);

impl ActiveStages {
    fn registry(&self) -> MutexGuard<'_, Registry> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the last stage entered by each stream whose batch is still running or has failed.
    pub fn under_way(&self) -> Vec<&'static str> {
        let registry = self.registry();
        let words = registry.words.iter().filter_map(Weak::upgrade);
        let numbers: Vec<_> = words.map(|word| word.get().load(Relaxed)).collect();
        let numbered = (1..).zip(&registry.names);
        numbered.filter(|(number, _)| numbers.contains(number)).map(|(_, name)| *name).collect()
    }

    /// Returns the number of `stage`, and assigns one if it has none yet.
    fn number(&self, stage: &'static str) -> u32 {
        let names = &mut self.registry().names;
        let place = names.iter().position(|name| *name == stage).unwrap_or_else(|| {
            names.push(stage);
            names.len() - 1
        });
        place as u32 + 1
    }
}

/// The word of pinned memory that holds the number of one stream's current stage.
#[derive(Debug)]
struct StageWord(Buffer<Pinned>);

impl StageWord {
    fn get(&self) -> &AtomicU32 {
        // SAFETY: the buffer has four aligned bytes, which nothing else on the host touches.
        unsafe { AtomicU32::from_ptr(self.0.as_ptr().cast()) }
    }
}

/// The record of which stage one stream is in.
#[derive(Debug)]
pub(crate) struct Progress {
    word: Arc<StageWord>,
    module: Arc<Module>,
    stages: Arc<ActiveStages>,
}

impl Progress {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        let word = Arc::new(StageWord(Buffer::new(Pinned(Arc::clone(&gpu.context)), 4)?));
        let words = &mut gpu.stages.registry().words;
        words.retain(|word| word.strong_count() > 0);
        words.push(Arc::downgrade(&word));
        Ok(Self { word, module: gpu.module(PTX)?, stages: Arc::clone(&gpu.stages) })
    }

    /// Queues a kernel that records the start of `stage`.
    ///
    /// # Safety
    ///
    /// `self` must outlive every run of that kernel, including replays from a graph.
    pub unsafe fn enter(&self, stage: &'static str, stream: &CudaStream) -> Result<(), Error> {
        let (mut word, mut number) = (self.word.get().as_ptr(), self.stages.number(stage));
        let mut arguments = [(&raw mut word).cast(), (&raw mut number).cast()];
        let shape = LaunchShape { blocks: 1, threads: 1, shared_bytes: 0 };
        // SAFETY: these are the kernel's parameters, and the GPU sees pinned memory at the host's
        // address.
        unsafe { self.module.launch(stream, "enter_stage", shape, &mut arguments) }
            .while_doing("starting it")
    }

    /// Records that no kernel of this stream is running.
    pub fn set_idle(&self) {
        self.word.get().store(0, Relaxed);
    }
}
