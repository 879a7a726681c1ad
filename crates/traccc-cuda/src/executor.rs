//! Putting launches on a stream.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaEvent, CudaStream};
use traccc_core::host::{AnyKernel, COPY_IN, Error, Executor, Job, Precise};
use traccc_core::kernel::{BlockKernel, ItemKernel, StepKernel};
use vecmem::cuda::Device;
use vecmem::{Buffer, View};

use crate::Program;
use crate::driver::{Describe, Shape};
use crate::progress::Progress;

/// The most threads of a launch, in those that the card holds at once. Kernels loop over the rest.
const MAX_WAVES: u32 = 4;
const WARP_SIZE: u32 = 32;

/// The moments at which stages began.
pub(crate) type Marks = Vec<(&'static str, CudaEvent)>;

pub(crate) fn mark(
    marks: &mut Option<Marks>,
    stream: &CudaStream,
    stage: &'static str,
) -> Result<(), Error> {
    if let Some(marks) = marks {
        let event = stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        marks.push((stage, event.while_doing("timing a stage")?));
    }
    Ok(())
}

struct CudaExecutor<'a, S: Precise> {
    program: &'a Program<S>,
    stream: &'a Arc<CudaStream>,
    work: *mut u8,
    shortage: View<u64>,
    is_for_lone_events: bool,
    marks: &'a mut Option<Marks>,
    progress: &'a Progress,
    stage: &'static str,
    outcome: Result<(), Error>,
}

/// Queues the kernels of `job`.
///
/// # Safety
///
/// `job` must be of `program`'s chain. `work` must have `job.bytes()`, and it, `program` and
/// `progress` must outlive every run of these launches.
pub(crate) unsafe fn queue<S: Precise>(
    job: &Job<'_, S>,
    program: &Program<S>,
    work: &Buffer<Device>,
    progress: &Progress,
    stream: &Arc<CudaStream>,
    marks: &mut Option<Marks>,
) -> Result<(), Error> {
    let (work, shortage) = (work.as_ptr(), job.shortage());
    let mut executor = CudaExecutor {
        program,
        stream,
        work,
        shortage,
        is_for_lone_events: job.is_for_lone_events(),
        marks,
        progress,
        stage: COPY_IN,
        outcome: Ok(()),
    };
    job.launch::<S>(&mut executor);
    executor.outcome.map_err(|error| error.in_stages(vec![executor.stage]))
}

impl<S: Precise> CudaExecutor<'_, S> {
    fn launch<K>(&mut self, name: &str, kernel: K, shape: Shape) {
        let argument = std::ptr::slice_from_raw_parts((&raw const kernel).cast(), size_of::<K>());
        self.launch_from(None, name, argument, shape);
    }

    /// `argument` is a kernel that lives during the call, and `ptx` its module if that is a user's.
    fn launch_from(
        &mut self,
        ptx: Option<&str>,
        name: &str,
        argument: *const [u8],
        mut shape: Shape,
    ) {
        if self.outcome.is_err() {
            return;
        }
        shape.blocks = shape
            .blocks
            .clamp(1, MAX_WAVES * self.program.gpu.resident_threads / shape.threads.clamp(1, 1024));
        let mut constants = self.program.constants.as_ptr();
        let mut arguments: [*mut c_void; 5] = [
            (&raw mut constants).cast(),
            (&raw mut self.work).cast(),
            (&raw mut self.shortage).cast(),
            (&raw const self.program.gpu.multiprocessors).cast_mut().cast(),
            argument.cast_mut().cast(),
        ];
        self.outcome = self.program.module(ptx, name, argument.len()).and_then(|module| {
            // SAFETY: every entry point has these five parameters, and its last is the kernel. A job's
            // kernels stay within the arenas, which live by the promise made to `queue`.
            let launched = unsafe { module.launch(self.stream, name, shape, &mut arguments) };
            launched.while_doing(&format!("launching `{name}`"))
        });
    }
}

impl<S: Precise> Executor for CudaExecutor<'_, S> {
    fn stage(&mut self, stage: &'static str) {
        if self.outcome.is_ok() {
            self.stage = stage;
            // SAFETY: it lives by the promise made to `queue`.
            let entered = unsafe { self.progress.enter(stage, self.stream) };
            self.outcome = entered.and_then(|()| mark(self.marks, self.stream, stage));
        }
    }

    fn items<K: ItemKernel>(&mut self, kernel: K) {
        let spread = K::SPREAD * self.program.gpu.multiprocessors * WARP_SIZE;
        let blocks = kernel.capacity().max(spread).div_ceil(K::THREADS);

        self.launch(K::NAME, kernel, Shape { blocks, threads: K::THREADS, shared_bytes: 0 });
    }

    fn steps<K: StepKernel>(&mut self, kernel: K) {
        let module = self.program.module(None, K::NAME, size_of::<K>());
        match module.and_then(|module| module.max_threads(K::NAME).while_doing("sizing a launch")) {
            Ok(threads) => {
                let blocks = if self.is_for_lone_events {
                    self.program.gpu.multiprocessors
                } else {
                    kernel.capacity().div_ceil(threads)
                };
                self.launch(
                    K::NAME,
                    kernel,
                    Shape { blocks, threads, shared_bytes: 4 * simt::RESERVED_WORDS },
                );
            }
            Err(error) if self.outcome.is_ok() => self.outcome = Err(error),
            Err(_) => {}
        }
    }

    fn blocks<K: BlockKernel>(&mut self, kernel: K) {
        let shared_bytes = 4 * (simt::RESERVED_WORDS + K::SHARED_WORDS);
        self.launch(
            K::NAME,
            kernel,
            Shape { blocks: kernel.capacity(), threads: kernel.threads(), shared_bytes },
        );
    }

    fn any(
        &mut self,
        &AnyKernel { name, ptx, argument, blocks, threads, shared_words, .. }: &AnyKernel<'_>,
    ) {
        let shared_bytes = 4 * (simt::RESERVED_WORDS + shared_words);
        self.launch_from(Some(ptx), name, argument, Shape { blocks, threads, shared_bytes });
    }
}
