//! Records the launches of a job, which are the same for every job in one arena.
#![allow(unsafe_code)]

use std::ptr::null;

use algebra::Simd;
use opencl3::command_queue::CommandQueue;
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::types::cl_mem;
use traccc_core::runtime::{AnyKernel, COPY_IN, Executor, Grid, Job, KernelShape};
use traccc_model::Error;

use crate::Describe;
use crate::devices::MIN_THREADS;
use crate::program::OpenClProgram;

/// The most threads of a block that the kernels are written for.
const MAX_THREADS: usize = 1024;

/// Returns the bytes of local memory for a block of `threads` whose kernel uses `shared_words`.
pub(crate) fn local_bytes(threads: u32, shared_words: u32) -> u64 {
    4 * (u64::from(simt::portable_reserved_words(threads)) + u64::from(shared_words))
}

/// A kernel whose arguments are set.
#[derive(Debug)]
pub(crate) struct Launch {
    pub stage: &'static str,
    pub name: &'static str,
    kernel: Kernel,
    grid: Grid,
}

impl Launch {
    /// Queues the kernel.
    ///
    /// # Safety
    ///
    /// The buffers that it was recorded for must hold the input of a job, and must outlive its run.
    pub unsafe fn enqueue(&self, queue: &CommandQueue) -> Result<Event, Error> {
        let threads = self.grid.threads as usize;
        let all_threads = self.grid.blocks as usize * threads;
        // SAFETY: a job's kernels stay within those buffers.
        let queued = unsafe {
            queue.enqueue_nd_range_kernel(self.kernel.get(), 1, null(), &all_threads, &threads, &[])
        };
        queued.or_else(|status| Err(status).while_doing(&format!("launching `{}`", self.name)))
    }
}

struct Recorder<'a> {
    program: &'a OpenClProgram,
    job: &'a Job<'a>,
    work: cl_mem,
    fault: cl_mem,
    stage: &'static str,
    /// The launches so far, or the first error.
    launches: Result<Vec<Launch>, Error>,
}

/// Returns the launches of `job`, which must belong to the chain of `program`. `work` is its arena. A kernel
/// that panics writes to `fault` the number of its launch, counted from 1.
pub(crate) fn record(
    job: &Job<'_>,
    program: &OpenClProgram,
    work: cl_mem,
    fault: cl_mem,
) -> Result<Vec<Launch>, Error> {
    let mut recorder =
        Recorder { program, job, work, fault, stage: COPY_IN, launches: Ok(Vec::new()) };
    job.launch(Simd::Scalar, &mut recorder);
    recorder.launches
}

impl Recorder<'_> {
    fn prepare(
        &self,
        any: &AnyKernel<'_>,
        module: &opencl3::program::Program,
        number: u32,
    ) -> Result<Launch, ClError> {
        let (device, kernel) = (&self.program.gpu.device, Kernel::create(module, any.name)?);
        let allowed =
            kernel.get_work_group_size(device.info.device.id())?.clamp(MIN_THREADS, MAX_THREADS);
        let words =
            if let KernelShape::Blocks { shared_words, .. } = any.shape { shared_words } else { 0 };
        let sizes = (MIN_THREADS as u32..=allowed as u32).step_by(MIN_THREADS);
        let fitting =
            sizes.take_while(|&threads| local_bytes(threads, words) <= device.local_bytes).last();
        let grid = Grid::new(any, self.job, device.size, fitting.unwrap_or(MIN_THREADS as u32));
        // OpenCL does not allow local memory of 0 bytes.
        let local = grid.shared_words.map_or(4, |words| local_bytes(grid.threads, words));
        // SAFETY: every entry point has these parameters, and `Modules::of` has checked the struct's size.
        unsafe {
            kernel.set_arg(0, &self.program.constants.handle())?;
            kernel.set_arg(1, &self.work)?;
            kernel.set_arg(2, &self.job.flags())?;
            kernel.set_arg(3, &device.size.multiprocessors)?;
            set_kernel_arg(kernel.get(), 4, any.argument.len(), any.argument.cast())?;
            kernel.set_arg_local_buffer(5, local as usize)?;
            kernel.set_arg(6, &self.fault)?;
            kernel.set_arg(7, &number)?;
        }
        tracing::trace!(kernel = any.name, grid.blocks, grid.threads, "a launch is recorded");
        Ok(Launch { stage: self.stage, name: any.name, kernel, grid })
    }
}

impl Executor for Recorder<'_> {
    fn begin_stage(&mut self, stage: &'static str) {
        self.stage = stage;
    }

    fn launch(&mut self, kernel: &AnyKernel<'_>) {
        let launches = std::mem::replace(&mut self.launches, Ok(Vec::new()));
        self.launches = launches.and_then(|mut launches| {
            let launch = self.program.modules.of(kernel).and_then(|module| {
                let prepared = self.prepare(kernel, module, launches.len() as u32 + 1);
                prepared.while_doing(&format!("preparing `{}`", kernel.name))
            });
            launches.push(launch.map_err(|error| error.in_stages(vec![self.stage]))?);
            Ok(launches)
        });
    }
}
