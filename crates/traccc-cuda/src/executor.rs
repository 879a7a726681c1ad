//! The executor that queues a job's kernels on a CUDA stream. Here a [`Job`] is the work of one
//! batch.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Arc;

use algebra::Simd;
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaEvent, CudaStream};
use traccc_core::runtime::{AnyKernel, COPY_IN, Executor, Grid, Job};
use traccc_model::Error;
use vecmem::cuda::Device;
use vecmem::{Buffer, View};

use crate::driver::{Describe, LaunchShape};
use crate::program::CudaProgram;
use crate::progress::Progress;

/// CUDA events that record when each stage began.
pub(crate) type StageStarts = Vec<(&'static str, CudaEvent)>;

/// Records the start of `stage` on `stream`, if stages are being timed.
pub(crate) fn record_stage_start(
    stage_starts: &mut Option<StageStarts>,
    stream: &CudaStream,
    stage: &'static str,
) -> Result<(), Error> {
    if let Some(stage_starts) = stage_starts {
        let event = stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        stage_starts.push((stage, event.while_doing("timing a stage")?));
    }
    Ok(())
}

struct CudaExecutor<'a> {
    program: &'a CudaProgram,
    stream: &'a Arc<CudaStream>,
    /// The GPU address of the batch's arena.
    work: *mut u8,
    /// Where the batch's flags lie in the arena.
    flags: View<u64>,
    job: &'a Job<'a>,
    stage_starts: &'a mut Option<StageStarts>,
    progress: &'a Progress,
    stage: &'static str,
    /// The first error, after which nothing more is queued.
    outcome: Result<(), Error>,
}

/// Queues the kernels of `job`.
///
/// # Safety
///
/// `job` must belong to `program`'s chain. `work` must have at least `job.bytes()` bytes. `work`,
/// `program` and `progress` must outlive every run of these launches.
pub(crate) unsafe fn queue(
    job: &Job<'_>,
    program: &CudaProgram,
    work: &Buffer<Device>,
    progress: &Progress,
    stream: &Arc<CudaStream>,
    stage_starts: &mut Option<StageStarts>,
) -> Result<(), Error> {
    let (work, flags) = (work.as_ptr(), job.flags());
    let mut executor = CudaExecutor {
        program,
        stream,
        work,
        flags,
        job,
        stage_starts,
        progress,
        stage: COPY_IN,
        outcome: Ok(()),
    };
    job.launch(Simd::Scalar, &mut executor);
    executor.outcome.map_err(|error| error.in_stages(vec![executor.stage]))
}

impl CudaExecutor<'_> {
    fn try_launch(&mut self, kernel: &AnyKernel<'_>) -> Result<(), Error> {
        let module = self.program.modules.of(kernel)?;
        let max_threads = module.max_threads(kernel.name).while_doing("sizing a launch")?;
        let Grid { blocks, threads, shared_words } =
            Grid::new(kernel, self.job, self.program.gpu.size, max_threads);
        let shared_bytes = shared_words.map_or(0, |words| 4 * (simt::RESERVED_WORDS + words));
        let (shape, mut constants) =
            (LaunchShape { blocks, threads, shared_bytes }, self.program.constants.as_ptr());
        let mut arguments: [*mut c_void; 5] = [
            (&raw mut constants).cast(),
            (&raw mut self.work).cast(),
            (&raw mut self.flags).cast(),
            (&raw const self.program.gpu.size.multiprocessors).cast_mut().cast(),
            kernel.argument.cast_mut().cast(),
        ];
        // SAFETY: every entry point has these five parameters, and its last is the kernel's struct.
        // A job's kernels stay within the arenas, which the caller of `queue` keeps alive.
        let launched = unsafe { module.launch(self.stream, kernel.name, shape, &mut arguments) };
        launched.while_doing(&format!("launching `{}`", kernel.name))
    }
}

impl Executor for CudaExecutor<'_> {
    fn begin_stage(&mut self, stage: &'static str) {
        if self.outcome.is_ok() {
            self.stage = stage;
            // SAFETY: `progress` outlives the launch, as the caller of `queue` guarantees.
            let entered = unsafe { self.progress.enter(stage, self.stream) };
            self.outcome =
                entered.and_then(|()| record_stage_start(self.stage_starts, self.stream, stage));
        }
    }

    fn launch(&mut self, kernel: &AnyKernel<'_>) {
        if self.outcome.is_ok() {
            self.outcome = self.try_launch(kernel);
        }
    }
}
