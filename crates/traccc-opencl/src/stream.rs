//! An OpenCL queue that runs one batch at a time: it uploads the input, launches the kernels, downloads the
//! results and waits.
//!
//! Here a [`Job`] is the work of one batch. Its *header* is the part of the arena with the counts and flags.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use opencl3::command_queue::CommandQueue;
use traccc_core::runtime::{ArenaMirror, COPY_IN, COPY_OUT, Chain, Job, Mode, Stream};
use traccc_model::Error;
use traccc_model::results::{DeviceArena, Outputs};
use vecmem::opencl::{Device, Pinned};
use vecmem::{Buffer, Layout, View};

use crate::Describe;
use crate::launches::{self, Launch};
use crate::program::OpenClProgram;
use crate::progress::Progress;

/// The size of the word that names a launch which has panicked, in bytes.
const FAULT_BYTES: usize = size_of::<u32>();

/// An OpenCL queue with its arena on the device, and the host's side of that.
#[derive(Debug)]
pub(crate) struct OpenClStream {
    /// The launches of every job in this arena, once the first has recorded them.
    launches: Option<Vec<Launch>>,
    progress: Arc<Progress>,
    queue: CommandQueue,
    mirror: ArenaMirror<Pinned>,
    /// The arena on the device.
    work: Buffer<Device>,
    /// The number of a launch that has panicked, or 0; and the host's copy of it.
    fault: (Buffer<Device>, Buffer<Pinned>),
    program: Arc<OpenClProgram>,
}

impl OpenClStream {
    /// Creates a stream for `program`, with an empty arena.
    pub fn new(program: Arc<OpenClProgram>) -> Result<Self, Error> {
        let device = &program.gpu.device.memory;
        let pinned = Pinned(Arc::clone(&device.0));
        Ok(Self {
            launches: None,
            progress: program.gpu.device.stages.new_stream(),
            queue: CommandQueue::create_default(device.0.get(), 0)
                .while_doing("making a stream")?,
            mirror: ArenaMirror::new(pinned.clone())?,
            work: Buffer::new(device.clone(), 0)?,
            fault: (Buffer::new(device.clone(), FAULT_BYTES)?, Buffer::new(pinned, FAULT_BYTES)?),
            program,
        })
    }

    /// Queues the copies and the kernels of `job`, and waits for them.
    ///
    /// # Safety
    ///
    /// If this fails or panics, the caller must wait for the queue before it uses `self` again.
    unsafe fn submit(&mut self, job: &Job<'_>, mode: &mut Mode<'_>) -> Result<(), Error> {
        let Self { launches, progress, queue, mirror, work, fault, program } = self;
        assert!(job.is_of(&program.chain) && job.bytes() <= work.bytes());
        let launches = match launches {
            Some(launches) => launches,
            None => {
                launches.insert(launches::record(job, program, work.handle(), fault.0.handle())?)
            }
        };
        let (copies, is_timed) = (!matches!(mode, Mode::Again), matches!(mode, Mode::Timed(_)));
        let is_stepwise = is_timed || program.gpu.device.stages.is_single();
        let wait = || {
            queue
                .flush()
                .and_then(|()| progress.wait(job.is_urgent() || is_stepwise))
                .while_doing("running the kernels")
        };
        let mut run_stage = |stage, enqueue: &mut dyn FnMut() -> Result<(), Error>| {
            let outcome = mode.timed(stage, || {
                enqueue().and_then(|()| if is_stepwise { wait() } else { Ok(()) })
            });
            outcome.map_err(|error| error.in_stages(vec![stage]))
        };
        // SAFETY: the buffers stay untouched until the queue has been waited for, below or by the caller. The
        // launches are dropped with the arena that they were recorded for.
        unsafe {
            run_stage(COPY_IN, &mut || {
                mirror.begin(job, copies, |at, bytes| {
                    work.upload(at, bytes, queue).map(|copy| progress.add(COPY_IN, copy))
                })
            })?;
            for stage in launches.chunk_by(|a, b| a.stage == b.stage) {
                run_stage(stage[0].stage, &mut || {
                    stage.iter().try_for_each(|launch| {
                        launch.enqueue(queue).map(|run| progress.add(launch.stage, run))
                    })
                })?;
            }
            run_stage(COPY_OUT, &mut || {
                let bytes = if copies { job.outputs() } else { job.header() };
                progress.add(COPY_OUT, work.download(mirror.output_buffer(), bytes, queue)?);
                progress.add(COPY_OUT, fault.0.download(&mut fault.1, 0..FAULT_BYTES, queue)?);
                Ok(())
            })?;
        }
        wait()?;
        let number = fault.1.slice(Layout::new().view::<u32>(1)?)[0] as usize;
        let Some(launch) = launches.get(number.wrapping_sub(1)) else { return Ok(()) };
        Err(Error::Backend(format!("the kernel `{}` has panicked", launch.name))
            .in_stages(vec![launch.stage]))
    }
}

// SAFETY: only `reserve` replaces the arena, and `run` uploads the contents of `mirror` and the events' data
// unchanged.
unsafe impl Stream for OpenClStream {
    fn chain(&self) -> &Arc<Chain> {
        &self.program.chain
    }

    fn reserve(
        &mut self,
        output_bytes: usize,
        shared_bytes: usize,
        bytes: usize,
    ) -> Result<(), Error> {
        self.launches = None;
        self.work = Buffer::new(self.work.resource().clone(), bytes)?;
        self.mirror.reserve(output_bytes, shared_bytes)
    }

    fn input(&mut self, view: View<u8>) -> &mut [u8] {
        self.mirror.input(view)
    }

    fn device_arena(&self) -> Option<DeviceArena> {
        let (gpu, opencl_buffer) =
            (&self.program.gpu, Some(self.work.handle().expose_provenance()));
        gpu.keeps_results.then_some(DeviceArena {
            ordinal: gpu.device.ordinal,
            address: 0,
            opencl_buffer,
        })
    }

    fn outputs(&self) -> Outputs<'_> {
        self.mirror.outputs()
    }

    fn run(&mut self, job: &Job<'_>, mode: &mut Mode<'_>) -> Result<(), Error> {
        // SAFETY: `submit` has waited if it succeeds, and the wait below covers errors and panics.
        let outcome = catch_unwind(AssertUnwindSafe(|| unsafe { self.submit(job, mode) }));
        if matches!(outcome, Ok(Ok(()))) {
            return Ok(());
        }
        // If the wait fails, the device has stopped. Other streams then need this one's stages, to name them.
        let is_lost = self.queue.finish().is_err() || self.progress.wait(true).is_err();
        let stages = if is_lost { self.program.gpu.device.stages.unfinished() } else { Vec::new() };
        if !is_lost {
            // SAFETY: the bytes are static.
            _ = unsafe { self.fault.0.upload(0, &[0; FAULT_BYTES], &self.queue) };
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(|error| match error {
            error if !stages.is_empty() => error.in_stages(stages),
            Error::Gpu { .. } => error,
            error => error.in_stages(vec![COPY_OUT]),
        })
    }

    fn fetch(&mut self, bytes: &[Range<usize>]) -> Result<(), Error> {
        let Self { queue, mirror, work, .. } = self;
        if bytes.is_empty() {
            return Ok(());
        }
        let (host, mut ranges) =
            (mirror.output_buffer(), bytes.iter().filter(|bytes| !bytes.is_empty()));
        // SAFETY: the wait comes before any return, and until then `host` is borrowed.
        let queued = ranges
            .try_for_each(|bytes| unsafe { work.download(host, bytes.clone(), queue).map(drop) });
        let waited = queue.finish().while_doing("copying results");
        queued.map_err(Error::from).and(waited).map_err(|error| error.in_stages(vec![COPY_OUT]))
    }
}
