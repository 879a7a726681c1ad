//! A CUDA stream that runs one batch at a time: it uploads the input, replays a CUDA graph of the
//! kernel launches, downloads the results and waits.
//!
//! Here a [`Job`] is the work of one batch. Its *header* is the part of the arena with the counts
//! and flags.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::CudaEvent;
use cudarc::driver::sys::CUevent_flags;
use traccc_core::runtime::{ArenaMirror, COPY_IN, COPY_OUT, Chain, Job, Mode, Stream};
use traccc_model::Error;
use traccc_model::results::{DeviceArena, Outputs};
use vecmem::cuda::{Device, Pinned, wait};
use vecmem::{Buffer, View};

use crate::driver::{Describe, Graph};
use crate::executor::{StageStarts, queue, record_stage_start};
use crate::program::CudaProgram;
use crate::progress::Progress;

/// A CUDA stream with its arena on the GPU, and a pinned host copy of the part of the arena that
/// the host writes or reads.
#[derive(Debug)]
pub(crate) struct CudaStream {
    // This field is first, so that it is dropped before the memory and the kernels that it refers
    // to.
    graph: Option<Graph>,
    stream: Arc<cudarc::driver::CudaStream>,
    /// Signals the end of a batch. A thread that waits for it sleeps instead of spinning.
    done: CudaEvent,
    mirror: ArenaMirror<Pinned>,
    /// The arena on the GPU.
    work: Buffer<Device>,
    progress: Progress,
    program: Arc<CudaProgram>,
}

impl CudaStream {
    /// Creates a stream for `program`, with an empty arena.
    pub fn new(program: Arc<CudaProgram>) -> Result<Self, Error> {
        let (context, doing) = (&program.gpu.context, "making a stream");
        Ok(Self {
            graph: None,
            stream: context.new_stream().while_doing(doing)?,
            done: context
                .new_event(Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC))
                .while_doing(doing)?,
            mirror: ArenaMirror::new(Pinned(Arc::clone(context)))?,
            work: Buffer::new(Device(Arc::clone(context)), 0)?,
            progress: Progress::new(&program.gpu)?,
            program,
        })
    }

    /// Queues the copies and the kernels of `job`, and waits for them. If `copies` is false, only
    /// the header is copied in and out.
    ///
    /// # Safety
    ///
    /// If this fails or panics, the caller must wait for the stream before it uses `self` again.
    unsafe fn submit(
        &mut self,
        job: &Job<'_>,
        copies: bool,
        stage_starts: &mut Option<StageStarts>,
    ) -> Result<(), Error> {
        let Self { graph, stream, mirror, work, progress, program, .. } = self;
        assert!(job.is_of(&program.chain) && job.bytes() <= work.bytes());
        record_stage_start(stage_starts, stream, COPY_IN)?;
        // SAFETY: the buffers stay untouched until the stream has been waited for, below or by the
        // caller. The graph is dropped with the arena that it was recorded for.
        unsafe {
            mirror.begin(job, copies, |offset, bytes| work.upload(offset, bytes, stream))?;
            if stage_starts.is_some() {
                queue(job, program, work, progress, stream, stage_starts)?;
            } else {
                let graph = match graph {
                    Some(graph) => graph,
                    None => graph.insert(Graph::capture(stream, || {
                        queue(job, program, work, progress, stream, &mut None)
                    })?),
                };
                graph.launch().while_doing("starting the kernels")?;
            }
            record_stage_start(stage_starts, stream, COPY_OUT)?;
            let bytes = if copies { job.outputs() } else { job.header() };
            let queued = work.download(mirror.output_buffer(), bytes, stream);
            queued.map_err(|error| Error::from(error).in_stages(vec![COPY_OUT]))?;
        }
        record_stage_start(stage_starts, stream, COPY_OUT)?;
        // Waking a sleeping thread takes a tenth of a millisecond. That matters only to an urgent
        // job, which is run for low latency and so does not sleep on `done`.
        let waited = if job.is_urgent() {
            stream.synchronize()
        } else {
            self.done.record(stream).and_then(|()| self.done.synchronize())
        };
        waited.while_doing("running the kernels")
    }

    /// Returns `error` labelled with its stage, or with the stage `otherwise` if none is known.
    /// `is_lost` says that a fault has destroyed the CUDA context. Every call on every stream then
    /// fails, so the error is labelled with all stages that were under way.
    fn with_stage(&self, error: Error, is_lost: bool, otherwise: &'static str) -> Error {
        let stages = self.program.gpu.stages.under_way();
        if !is_lost {
            self.progress.set_idle();
        }
        match error {
            error if is_lost && !stages.is_empty() => error.in_stages(stages),
            Error::Gpu { .. } => error,
            error => error.in_stages(vec![otherwise]),
        }
    }
}

// SAFETY: only `reserve` replaces the arena, and `run` uploads the contents of `mirror` and the
// events' data unchanged.
unsafe impl Stream for CudaStream {
    fn chain(&self) -> &Arc<Chain> {
        &self.program.chain
    }

    fn reserve(
        &mut self,
        output_bytes: usize,
        shared_bytes: usize,
        bytes: usize,
    ) -> Result<(), Error> {
        self.graph = None;
        self.work = Buffer::new(self.work.resource().clone(), bytes)?;
        self.mirror.reserve(output_bytes, shared_bytes)
    }

    fn input(&mut self, view: View<u8>) -> &mut [u8] {
        self.mirror.input(view)
    }

    fn device_arena(&self) -> Option<DeviceArena> {
        let (ordinal, address) =
            (self.program.gpu.context.ordinal(), self.work.as_ptr().addr() as u64);
        Some(DeviceArena { ordinal, address, opencl_buffer: None })
    }

    fn outputs(&self) -> Outputs<'_> {
        self.mirror.outputs()
    }

    fn run(&mut self, job: &Job<'_>, mode: &mut Mode<'_>) -> Result<(), Error> {
        let mut stage_starts = matches!(mode, Mode::Timed(_)).then(Vec::new);
        let copies = !matches!(mode, Mode::Again);
        // SAFETY: `submit` has waited if it succeeds, and the wait below covers errors and panics.
        let submit = || unsafe { self.submit(job, copies, &mut stage_starts) };
        let outcome = catch_unwind(AssertUnwindSafe(submit));
        if !matches!(outcome, Ok(Ok(()))) {
            let is_lost = wait(&self.stream).is_err();
            let error = outcome.unwrap_or_else(|panic| resume_unwind(panic));
            return error.map_err(|error| self.with_stage(error, is_lost, COPY_IN));
        }
        self.progress.set_idle();
        if let (Mode::Timed(times), Some(stage_starts)) = (mode, stage_starts) {
            for pair in stage_starts.windows(2) {
                let ms = pair[0].1.elapsed_ms(&pair[1].1).while_doing("timing a stage")?;
                times.add(pair[0].0, Duration::from_secs_f32(ms.abs() * 1e-3));
            }
        }
        Ok(())
    }

    fn fetch(&mut self, bytes: &[Range<usize>]) -> Result<(), Error> {
        let Self { stream, mirror, work, .. } = self;
        if bytes.is_empty() {
            return Ok(());
        }
        let host = mirror.output_buffer();
        // SAFETY: the wait comes before any return, and until then `host` is borrowed.
        let queued = bytes
            .iter()
            .try_for_each(|bytes| unsafe { work.download(host, bytes.clone(), stream) });
        let waited = wait(stream);
        let is_lost = waited.is_err();
        waited.and(queued).map_err(|error| self.with_stage(error.into(), is_lost, COPY_OUT))
    }
}
