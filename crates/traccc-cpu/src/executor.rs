//! Runs each launch as a parallel loop.
#![allow(unsafe_code)]

use std::time::Instant;

use algebra::Simd;
use rayon::prelude::*;
use traccc_core::kernel::Memory;
use traccc_core::runtime::{AnyKernel, COPY_IN, Executor, Job, StageTimes};
use vecmem::{Arena, Buffer, Host, Image, View};

use crate::load::Load;

/// The memory of a job, shared by all threads.
struct SharedMemory<'a> {
    constants: &'a Image,
    /// The arena, which [`run`] borrows exclusively for as long as this struct lives.
    work: &'a Buffer<Host>,
    flags: View<u64>,
}

impl SharedMemory<'_> {
    fn handle(&self) -> Memory<'_> {
        // SAFETY: nothing else can reach the buffer, and only a `Job`'s kernels get the handle.
        // Those kernels have no data races; see `Job`.
        let work = unsafe { Arena::from_raw(self.work.as_ptr(), self.work.bytes()) };
        Memory { constants: self.constants.arena(), work, flags: self.flags }
    }
}

struct CpuExecutor<'a> {
    memory: SharedMemory<'a>,
    load: &'a Load,
    times: Option<&'a mut StageTimes>,
    stage: &'static str,
}

/// Runs all kernels of `job` in the arena `work`, and adds the time of each stage to `times`.
pub(crate) fn run(
    job: &Job<'_>,
    simd: Simd,
    load: &Load,
    constants: &Image,
    work: &mut Buffer<Host>,
    times: Option<&mut StageTimes>,
) {
    let memory = SharedMemory { constants, work, flags: job.flags() };
    job.launch(simd, &mut CpuExecutor { memory, load, times, stage: COPY_IN });
}

impl Executor for CpuExecutor<'_> {
    fn begin_stage(&mut self, name: &'static str) {
        self.stage = name;
    }

    fn launch(&mut self, &AnyKernel { len, grain, run, .. }: &AnyKernel<'_>) {
        let (start, memory, grain) = (Instant::now(), &self.memory, grain.max(1));
        if !memory.handle().halted() {
            let len = len(memory.handle());
            if self.load.is_full() {
                run(memory.handle(), 0..len);
            } else {
                (0..len.div_ceil(grain)).into_par_iter().with_max_len(1).for_each(|task| {
                    let first = task * grain;
                    run(memory.handle(), first..len.min(first.saturating_add(grain)));
                });
            }
        }
        if let Some(times) = &mut self.times {
            times.add(self.stage, start.elapsed());
        }
    }
}
