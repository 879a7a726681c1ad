//! Launches as parallel loops.
#![allow(unsafe_code)]

use std::ops::Range;
use std::time::Instant;

use algebra::{Float, Integer, Mask, Scalar, Simd, Task};
use rayon::prelude::*;
use traccc_core::host::{AnyKernel, COPY_IN, Executor, Job, StageTimes, run_blocks};
use traccc_core::kernel::{BlockKernel, ItemKernel, Memory, StepKernel};
use vecmem::{Arena, Buffer, Host, Image, View};

use crate::Load;

/// The items of a task, for kernels that step and for those of blocks.
const STEPPED_GRAIN: u32 = 32;
const BLOCK_GRAIN: u32 = 4;

/// A job's memory, for all threads at once.
struct Shared<'a> {
    constants: &'a Image,
    /// Borrowed exclusively in [`CpuExecutor::run`], for as long as this lives.
    work: &'a Buffer<Host>,
    shortage: View<u64>,
    load: &'a Load,
}

impl Shared<'_> {
    #[inline(always)]
    fn memory(&self) -> Memory<'_> {
        // SAFETY: nothing else can reach the buffer, and only a `Job`'s kernels get the handle.
        // Those keep to the rule for threads; see `Job`.
        let work = unsafe { Arena::from_raw(self.work.as_ptr(), self.work.bytes()) };
        Memory { constants: self.constants.arena(), work, shortage: self.shortage }
    }

    /// Shares `0..items` out among the threads, `grain` at a time. Not generic, so it is compiled once.
    fn in_tasks(&self, items: u32, grain: u32, task: &(dyn Fn(Range<u32>) + Sync)) {
        if self.load.is_full() {
            return task(0..items);
        }
        (0..items.div_ceil(grain)).into_par_iter().with_max_len(1).for_each(|index| {
            let first = index * grain;
            task(first..items.min(first.saturating_add(grain)));
        });
    }
}

pub(crate) struct CpuExecutor<'a> {
    shared: Shared<'a>,
    times: Option<&'a mut StageTimes>,
    stage: &'static str,
}

struct Launch<'a, S: Float> {
    job: &'a Job<'a, S>,
    executor: CpuExecutor<'a>,
}

impl<S: Float> Task<S> for Launch<'_, S> {
    type Output = ();

    fn run<L: Scalar<Number = S>>(mut self) {
        self.job.launch::<L>(&mut self.executor);
    }
}

impl CpuExecutor<'_> {
    pub fn run<S: Float>(
        job: &Job<'_, S>,
        simd: Simd,
        load: &Load,
        constants: &Image,
        work: &mut Buffer<Host>,
        times: Option<&mut StageTimes>,
    ) {
        let shared = Shared { constants, work, shortage: job.shortage(), load };
        simd.run(Launch { job, executor: CpuExecutor { shared, times, stage: COPY_IN } });
    }

    fn launch(&mut self, launch: &dyn Fn(&Shared<'_>)) {
        let start = Instant::now();
        if !self.shared.memory().halted() {
            launch(&self.shared);
        }
        if let Some(times) = &mut self.times {
            times.add(self.stage, start.elapsed());
        }
    }
}

impl Executor for CpuExecutor<'_> {
    fn stage(&mut self, stage: &'static str) {
        self.stage = stage;
    }

    fn items<K: ItemKernel>(&mut self, kernel: K) {
        self.launch(&|shared| {
            shared.in_tasks(kernel.items(shared.memory()), K::GRAIN, &|items| {
                K::Item::with_instructions(
                    #[inline(always)]
                    || {
                        // Copies that the kernel's stores cannot alias, so they stay in registers.
                        let (kernel, memory) = (kernel, shared.memory());
                        in_lanes(
                            items,
                            #[inline(always)]
                            |item| kernel.run(memory, item),
                        );
                    },
                );
            });
        });
    }

    /// A lane that is done waits for its neighbours. To give it a new item at once is slower: lanes that
    /// began together cross the same layers, and so take the same branches.
    fn steps<K: StepKernel>(&mut self, kernel: K) {
        self.launch(&|shared| {
            shared.in_tasks(kernel.items(shared.memory()), STEPPED_GRAIN, &|items| {
                K::Item::with_instructions(
                    #[inline(always)]
                    || {
                        let (kernel, memory, mut stack) =
                            (kernel, shared.memory(), K::Stack::default());
                        in_lanes(
                            items,
                            #[inline(always)]
                            |item| {
                                let Some((mut lanes, mut state)) = kernel.begin(memory, item)
                                else {
                                    return;
                                };
                                while lanes.any() {
                                    lanes = kernel.step(memory, lanes, &mut state, &mut stack);
                                }
                            },
                        );
                    },
                );
            });
        });
    }

    fn blocks<K: BlockKernel>(&mut self, kernel: K) {
        self.launch(&|shared| {
            shared.in_tasks(kernel.blocks(shared.memory()), BLOCK_GRAIN, &|blocks| {
                run_blocks(kernel, shared.memory(), blocks);
            });
        });
    }

    fn any(&mut self, &AnyKernel { len, grain, run, .. }: &AnyKernel<'_>) {
        self.launch(&|shared| {
            shared
                .in_tasks(len(shared.memory()), grain.max(1), &|items| run(shared.memory(), items))
        });
    }
}

/// Calls `run` with as many of `items` at a time as there are lanes.
#[inline(always)]
fn in_lanes<I: Integer>(Range { start: mut first, end }: Range<u32>, mut run: impl FnMut(I)) {
    while first < end {
        let is_in_use = I::lane_numbers().is_below(end - first);
        run(I::select(is_in_use, I::lane_numbers() + first, u32::MAX.into()));
        first = first.saturating_add(I::Mask::LANES as u32);
    }
}
