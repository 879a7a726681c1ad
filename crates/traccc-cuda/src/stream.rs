//! One batch at a time: upload, replay a graph, download, wait.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::CudaEvent;
use cudarc::driver::sys::CUevent_flags;
use traccc_core::runtime::{COPY_IN, COPY_OUT, Chain, Job, Mode, Stream};
use traccc_model::Error;
use traccc_model::results::Outputs;
use vecmem::cuda::{Device, Pinned, wait};
use vecmem::{Buffer, View};

use crate::driver::{Describe, Graph};
use crate::executor::{Marks, mark, queue};
use crate::program::CudaProgram;
use crate::progress::Progress;

/// Batches of one stream whose results can be held before further ones must be copied.
const LOANS: usize = 2;

/// An arena on the card, and a pinned copy of its first part.
#[derive(Debug)]
pub(crate) struct CudaStream {
    // First, so that it is dropped before the memory and the kernels that it names.
    graph: Option<Graph>,
    stream: Arc<cudarc::driver::CudaStream>,
    /// A thread that waits for this sleeps.
    done: CudaEvent,
    shared: Buffer<Pinned>,
    /// Buffers for outputs that results may keep. While all are kept, outputs go to `shared`.
    loans: Vec<Arc<Buffer<Pinned>>>,
    /// Which of those has the last job's.
    last_loan: Option<usize>,
    work: Buffer<Device>,
    progress: Progress,
    program: Arc<CudaProgram>,
}

impl CudaStream {
    /// A stream for `program`.
    pub fn new(program: Arc<CudaProgram>) -> Result<Self, Error> {
        let (context, doing) = (&program.gpu.context, "making a stream");
        Ok(Self {
            graph: None,
            stream: context.new_stream().while_doing(doing)?,
            done: context
                .new_event(Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC))
                .while_doing(doing)?,
            shared: Buffer::new(Pinned(Arc::clone(context)), 0)?,
            loans: Vec::new(),
            last_loan: None,
            work: Buffer::new(Device(Arc::clone(context)), 0)?,
            progress: Progress::new(&program.gpu)?,
            program,
        })
    }

    /// # Safety
    ///
    /// The stream must be waited for before `self` is touched again, even after an error.
    unsafe fn submit(
        &mut self,
        job: &Job<'_>,
        copies: bool,
        marks: &mut Option<Marks>,
    ) -> Result<(), Error> {
        let Self { graph, stream, shared, loans, last_loan, work, progress, program, .. } = self;
        *last_loan = loans.iter_mut().position(|loan| Arc::get_mut(loan).is_some());
        let outputs = last_loan.and_then(|loan| Arc::get_mut(&mut loans[loan]));
        assert!(job.is_of(&program.chain) && job.bytes() <= work.bytes());
        mark(marks, stream, COPY_IN)?;
        // SAFETY: the caller's wait covers the copies and the launches, and each event is staged in
        // a place of its own. The graph is dropped with the arena that it was recorded for.
        unsafe {
            work.mirror(shared, job.header(), stream)?;
            if copies {
                work.mirror(shared, job.inputs(), stream)?;
            }
            let view = job.word_view();
            for (first, mut words, is_pinned) in job.words().filter(|_| copies) {
                // Raw records have no place there, so the driver stages those that are not pinned.
                if !is_pinned && view.byte_range().end <= shared.bytes() {
                    let staged = &mut shared.slice_mut(view)[first..][..words.len()];
                    staged.copy_from_slice(words);
                    words = staged;
                }
                work.upload(view.first(first as u32).byte_range().end, words, stream)?;
            }
            if marks.is_some() {
                queue(job, program, work, progress, stream, marks)?;
            } else {
                let graph = match graph {
                    Some(graph) => graph,
                    None => graph.insert(Graph::capture(stream, || {
                        queue(job, program, work, progress, stream, &mut None)
                    })?),
                };
                graph.launch().while_doing("starting the kernels")?;
            }
            mark(marks, stream, COPY_OUT)?;
            let bytes = if copies { job.outputs() } else { job.header() };
            let queued = work.download(outputs.unwrap_or(shared), bytes, stream);
            queued.map_err(|error| Error::from(error).in_stages(vec![COPY_OUT]))?;
        }
        mark(marks, stream, COPY_OUT)?;
        // Waking a thread takes a tenth of a millisecond, which only a lone event notices.
        let waited = if job.is_urgent() {
            stream.synchronize()
        } else {
            self.done.record(stream).and_then(|()| self.done.synchronize())
        };
        waited.while_doing("running the kernels")
    }

    /// `error` with its stage, which is `otherwise` if none is known. Once the context `is_lost`, every
    /// call of every stream fails, so the fault lies in one of the stages that were under way.
    fn placed(&self, error: Error, is_lost: bool, otherwise: &'static str) -> Error {
        let stages = self.program.gpu.stages.under_way();
        if !is_lost {
            self.progress.rest();
        }
        match error {
            error if is_lost && !stages.is_empty() => error.in_stages(stages),
            Error::Gpu { .. } => error,
            error => error.in_stages(vec![otherwise]),
        }
    }
}

// SAFETY: only `reserve` replaces the arena, and `run` uploads the host's side and the job's words unchanged.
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
        let (device, pinned) = (self.work.resource().clone(), self.shared.resource().clone());
        self.graph = None;
        self.work = Buffer::new(device, bytes)?;
        let loans = (0..LOANS).map(|_| Buffer::new(pinned.clone(), output_bytes).map(Arc::new));
        (self.loans, self.last_loan) = (loans.collect::<Result<_, _>>()?, None);
        self.shared = Buffer::new(pinned, shared_bytes)?;
        Ok(())
    }

    fn input(&mut self, view: View<u8>) -> &mut [u8] {
        self.shared.slice_mut(view)
    }

    fn device_address(&self) -> Option<(usize, u64)> {
        Some((self.program.gpu.context.ordinal(), self.work.as_ptr().addr() as u64))
    }

    fn outputs(&self) -> Outputs<'_> {
        match self.last_loan {
            Some(loan) => Outputs::Lent(self.loans[loan].clone()),
            None => Outputs::Borrowed(self.shared.frozen()),
        }
    }

    fn run(&mut self, job: &Job<'_>, mode: &mut Mode<'_>) -> Result<(), Error> {
        let mut marks = matches!(mode, Mode::Timed(_)).then(Vec::new);
        let copies = !matches!(mode, Mode::Again);
        // SAFETY: it has waited if it succeeds, and the wait below covers the rest.
        let submit = || unsafe { self.submit(job, copies, &mut marks) };
        let outcome = catch_unwind(AssertUnwindSafe(submit));
        if !matches!(outcome, Ok(Ok(()))) {
            let is_lost = wait(&self.stream).is_err();
            let error = outcome.unwrap_or_else(|panic| resume_unwind(panic));
            return error.map_err(|error| self.placed(error, is_lost, COPY_IN));
        }
        self.progress.rest();
        if let (Mode::Timed(times), Some(marks)) = (mode, marks) {
            for pair in marks.windows(2) {
                let ms = pair[0].1.elapsed_ms(&pair[1].1).while_doing("timing a stage")?;
                times.add(pair[0].0, Duration::from_secs_f32(ms.abs() * 1e-3));
            }
        }
        Ok(())
    }

    fn fetch(&mut self, bytes: &[Range<usize>]) -> Result<(), Error> {
        let Self { stream, shared, loans, last_loan, work, .. } = self;
        if bytes.is_empty() {
            return Ok(());
        }
        let host = match last_loan {
            Some(loan) => {
                Arc::get_mut(&mut loans[*loan]).expect("no result has been made of it yet")
            }
            None => shared,
        };
        // SAFETY: the wait comes before any return, and until then `host` is borrowed.
        let queued = bytes
            .iter()
            .try_for_each(|bytes| unsafe { work.download(host, bytes.clone(), stream) });
        let waited = wait(stream);
        let is_lost = waited.is_err();
        waited.and(queued).map_err(|error| self.placed(error.into(), is_lost, COPY_OUT))
    }
}
