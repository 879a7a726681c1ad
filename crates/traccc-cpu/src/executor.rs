//! Launches as parallel loops.
#![allow(unsafe_code)]

use std::time::Instant;

use algebra::{Real, with_best_instructions};
use rayon::prelude::*;
use simt::HostBlock;
use traccc_core::host::{Executor, Job, Stage, StageTimes};
use traccc_core::kernel::{BlockKernel, ItemKernel, Memory, StepKernel};
use vecmem::{Arena, Buffer, Host, Image, View};

/// A job's memory, for all threads at once.
struct Shared<'a> {
    constants: &'a Image,
    /// Borrowed exclusively in [`CpuExecutor::run`], for as long as this lives.
    work: &'a Buffer<Host>,
    shortage: View<u64>,
}

impl Shared<'_> {
    #[inline(always)]
    fn memory(&self) -> Memory<'_> {
        // SAFETY: nothing else can reach the buffer, and only a `Job`'s kernels get the handle.
        // Those keep to the rule for threads; see `Job`.
        let work = unsafe { Arena::from_raw(self.work.as_ptr(), self.work.bytes()) };
        Memory { constants: self.constants.arena(), work, shortage: self.shortage }
    }
}

/// Takes each item through all its steps before the next.
#[derive(Clone, Copy)]
struct ToTheEnd<K>(K);

impl<K: StepKernel> ItemKernel for ToTheEnd<K> {
    const NAME: &'static str = K::NAME;
    const GRAIN: u32 = 32;

    fn capacity(&self) -> u32 {
        self.0.capacity()
    }

    fn items(&self, memory: Memory<'_>) -> u32 {
        self.0.items(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        if let Some(mut state) = self.0.begin(memory, item) {
            let mut stack = K::Stack::default();
            while self.0.step(memory, &mut state, &mut stack) {}
        }
    }
}

pub(crate) struct CpuExecutor<'a> {
    shared: Shared<'a>,
    times: Option<&'a mut StageTimes>,
    stage: Stage,
}

impl CpuExecutor<'_> {
    pub fn run<S: Real>(
        job: &Job<'_, S>,
        constants: &Image,
        work: &mut Buffer<Host>,
        times: Option<&mut StageTimes>,
    ) {
        let shared = Shared { constants, work, shortage: job.shortage() };
        job.launch(&mut CpuExecutor { shared, times, stage: Stage::CopyIn });
    }

    fn launch(&mut self, launch: impl FnOnce(&Shared<'_>)) {
        let start = Instant::now();
        if !self.shared.memory().halted() {
            launch(&self.shared);
        }
        if let Some(times) = &mut self.times {
            *times.entry(self.stage).or_default() += start.elapsed();
        }
    }
}

impl Executor for CpuExecutor<'_> {
    fn stage(&mut self, stage: Stage) {
        self.stage = stage;
    }

    fn items<K: ItemKernel>(&mut self, kernel: K) {
        self.launch(|shared| {
            let items = kernel.items(shared.memory());
            (0..items.div_ceil(K::GRAIN)).into_par_iter().for_each(|task| {
                let first = task * K::GRAIN;
                with_best_instructions(
                    #[inline(always)]
                    || {
                        // Copies that the kernel's stores cannot alias, so they stay in registers.
                        let (kernel, memory) = (kernel, shared.memory());
                        for item in first..items.min(first.saturating_add(K::GRAIN)) {
                            kernel.run(memory, item);
                        }
                    },
                );
            });
        });
    }

    fn steps<K: StepKernel>(&mut self, kernel: K) {
        self.items(ToTheEnd(kernel));
    }

    fn blocks<K: BlockKernel>(&mut self, kernel: K) {
        self.launch(|shared| {
            let scratch = || vec![0; K::SHARED_WORDS as usize];
            (0..kernel.blocks(shared.memory())).into_par_iter().for_each_init(
                scratch,
                |words, index| {
                    with_best_instructions(
                        #[inline(always)]
                        || { kernel }.run(shared.memory(), &HostBlock::new(words), index),
                    );
                },
            );
        });
    }
}
