//! Which stage each stream is in. A kernel's fault ends the context, so it cannot be asked afterwards:
//! as a stage begins, a kernel of one thread writes its number into the host's memory.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use cudarc::driver::CudaStream;
use traccc_model::Error;
use vecmem::Buffer;
use vecmem::cuda::Pinned;

use crate::Gpu;
use crate::driver::{Describe, Module, Shape};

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

#[derive(Debug, Default)]
struct Lists {
    /// A stage's number is its place here, plus 1.
    names: Vec<&'static str>,
    words: Vec<Weak<Word>>,
}

/// Those of all streams of one card.
#[derive(Debug, Default)]
pub(crate) struct Stages(Mutex<Lists>);

impl Stages {
    fn lists(&self) -> MutexGuard<'_, Lists> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those that streams have begun, in a batch that has not ended well.
    pub fn under_way(&self) -> Vec<&'static str> {
        let lists = self.lists();
        let words = lists.words.iter().filter_map(Weak::upgrade);
        let numbers: Vec<_> = words.map(|word| word.get().load(Relaxed)).collect();
        let numbered = (1..).zip(&lists.names);
        numbered.filter(|(number, _)| numbers.contains(number)).map(|(_, name)| *name).collect()
    }

    fn number(&self, stage: &'static str) -> u32 {
        let names = &mut self.lists().names;
        let place = names.iter().position(|name| *name == stage).unwrap_or_else(|| {
            names.push(stage);
            names.len() - 1
        });
        place as u32 + 1
    }
}

#[derive(Debug)]
struct Word(Buffer<Pinned>);

impl Word {
    fn get(&self) -> &AtomicU32 {
        // SAFETY: the buffer has four aligned bytes, which nothing else on the host touches.
        unsafe { AtomicU32::from_ptr(self.0.as_ptr().cast()) }
    }
}

/// That of one stream.
#[derive(Debug)]
pub(crate) struct Progress {
    word: Arc<Word>,
    module: Arc<Module>,
    stages: Arc<Stages>,
}

impl Progress {
    pub fn new(gpu: &Gpu) -> Result<Self, Error> {
        let word = Arc::new(Word(Buffer::new(Pinned(Arc::clone(&gpu.context)), 4)?));
        let words = &mut gpu.stages.lists().words;
        words.retain(|word| word.strong_count() > 0);
        words.push(Arc::downgrade(&word));
        Ok(Self { word, module: gpu.module(PTX)?, stages: Arc::clone(&gpu.stages) })
    }

    /// Queues the mark of `stage`.
    ///
    /// # Safety
    ///
    /// `self` must outlive every run of the launch.
    pub unsafe fn enter(&self, stage: &'static str, stream: &CudaStream) -> Result<(), Error> {
        let (mut word, mut number) = (self.word.get().as_ptr(), self.stages.number(stage));
        let mut arguments = [(&raw mut word).cast(), (&raw mut number).cast()];
        let shape = Shape { blocks: 1, threads: 1, shared_bytes: 0 };
        // SAFETY: these are its parameters, and the card sees pinned memory at the host's address.
        unsafe { self.module.launch(stream, "enter_stage", shape, &mut arguments) }
            .while_doing("starting it")
    }

    /// Tells that no kernel of this stream runs.
    pub fn rest(&self) {
        self.word.get().store(0, Relaxed);
    }
}
