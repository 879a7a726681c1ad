//! The host's side of an arena that is on a GPU.
//!
//! A result can read its outputs in place from a pinned buffer that is *lent* to it, which saves a copy.

use std::sync::Arc;

use traccc_model::Error;
use traccc_model::results::Outputs;
use vecmem::{Buffer, Layout, View};

use super::{Job, PinnedResource};

/// The number of output buffers that a stream can lend to results. While all are lent, further results are
/// copied.
const LENDABLE_BUFFERS: usize = 2;

/// A pinned copy of the part of a [`Stream`](super::Stream)'s arena that the host writes or reads.
#[derive(Debug)]
pub struct ArenaMirror<R: PinnedResource> {
    /// The copy of the start of the arena.
    start: Buffer<R>,
    /// Output buffers that are lent to results. While all are lent, outputs go to `start`.
    loans: Vec<Arc<Buffer<R>>>,
    /// The index in `loans` of the buffer that holds the last job's outputs, if any does.
    last_loan: Option<usize>,
}

impl<R: PinnedResource> ArenaMirror<R> {
    /// Creates the mirror of an empty arena.
    ///
    /// # Errors
    ///
    /// Fails if `resource` cannot allocate.
    pub fn new(resource: R) -> Result<Self, Error> {
        Ok(Self { start: Buffer::new(resource, 0)?, loans: Vec::new(), last_loan: None })
    }

    /// Does the host's part of [`Stream::reserve`](super::Stream::reserve).
    ///
    /// # Errors
    ///
    /// Fails if the memory cannot be allocated.
    pub fn reserve(&mut self, output_bytes: usize, shared_bytes: usize) -> Result<(), Error> {
        let new = |bytes| Buffer::new(self.start.resource().clone(), bytes);
        let loans = (0..LENDABLE_BUFFERS).map(|_| new(output_bytes).map(Arc::new));
        (self.loans, self.last_loan) = (loans.collect::<Result<_, _>>()?, None);
        self.start = new(shared_bytes)?;
        Ok(())
    }

    /// Does the work of [`Stream::input`](super::Stream::input).
    pub fn input(&mut self, view: View<u8>) -> &mut [u8] {
        self.start.slice_mut(view)
    }

    /// Starts `job`: chooses the buffer for its outputs, and calls `upload` with each offset in the arena and
    /// the bytes that must be copied there. If `copies` is false, that is only the header. The bytes stay
    /// where they are until the job has ended.
    ///
    /// # Errors
    ///
    /// Fails if `upload` does.
    pub fn begin(
        &mut self,
        job: &Job<'_>,
        copies: bool,
        mut upload: impl FnMut(usize, &[u8]) -> Result<(), vecmem::Error>,
    ) -> Result<(), Error> {
        self.last_loan = self.loans.iter_mut().position(|loan| Arc::get_mut(loan).is_some());
        let view = job.word_view();
        // Raw records have no room here, so the driver copies those that are not pinned through a buffer of
        // its own.
        let has_room = view.byte_range().end <= self.start.bytes();
        let written = self.start.slice(Layout::new().view(job.inputs().end)?);
        upload(0, &written[job.header()])?;
        if !copies {
            return Ok(());
        }
        if !job.inputs().is_empty() {
            upload(job.inputs().start, &written[job.inputs()])?;
        }
        for (first, mut words, is_pinned) in job.words() {
            if !is_pinned && has_room {
                let staged = &mut self.start.slice_mut(view)[first..][..words.len()];
                staged.copy_from_slice(words);
                words = staged;
            }
            upload(view.first(first as u32).byte_range().end, bytemuck::cast_slice(words))?;
        }
        Ok(())
    }

    /// Returns the buffer that the outputs of the present job are copied to. Panics if a result has been made
    /// of it.
    pub fn output_buffer(&mut self) -> &mut Buffer<R> {
        match self.last_loan {
            Some(loan) => {
                Arc::get_mut(&mut self.loans[loan]).expect("no result has been made of it yet")
            }
            None => &mut self.start,
        }
    }

    /// Does the work of [`Stream::outputs`](super::Stream::outputs).
    pub fn outputs(&self) -> Outputs<'_> {
        match self.last_loan {
            Some(loan) => Outputs::Lent(self.loans[loan].clone()),
            None => Outputs::Borrowed(self.start.frozen()),
        }
    }
}
