//! A batch that is ready to run, and the stream of a back end that runs it.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use algebra::Simd;
use traccc_model::results::{DeviceArena, Outputs};
use traccc_model::{Error, Event};
use vecmem::View;

use super::events::Events;
use super::{Chain, Executor, Plan};

/// The name of the stage that copies a batch to the device.
pub const COPY_IN: &str = "copy_in";
/// The name of the stage that copies a batch's results back to the host.
pub const COPY_OUT: &str = "copy_out";

/// The time that each stage took, by its name.
#[derive(Clone, Debug, Default)]
pub struct StageTimes(Vec<(&'static str, Duration)>);

impl StageTimes {
    /// Returns each stage's name and time, in the order in which the stages first ran.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Duration)> + Clone {
        self.0.iter().copied()
    }

    /// Returns the time that `stage` took, which is zero if it did not run.
    pub fn of(&self, stage: &str) -> Duration {
        self.iter().find(|entry| entry.0 == stage).map_or(Duration::ZERO, |entry| entry.1)
    }

    #[doc(hidden)]
    pub fn add(&mut self, stage: &'static str, time: Duration) {
        match self.0.iter_mut().find(|entry| entry.0 == stage) {
            Some(entry) => entry.1 += time,
            None => self.0.push((stage, time)),
        }
    }
}

/// One batch, ready to run.
///
/// Only this crate can make a `Job`, so a back end runs only kernels for which a [`Stage`](super::Stage) has
/// made two promises. Each kernel stays within its views. No two threads access one element between barriers,
/// unless both only read it or both use atomic operations.
///
/// The one exception is the flag that halts a batch, which a GPU thread may read while another sets it.
/// Whichever value the thread sees, it does no work, or work that is thrown away.
pub struct Job<'a> {
    pub(super) chain: &'a Chain,
    pub(super) plan: &'a Plan,
    pub(super) events: Events<'a>,
    /// Whether the batch runs in `Mode::Urgent`, for low latency.
    pub(super) is_urgent: bool,
    /// Whether all results are copied to the host, whatever the selections decide.
    pub(super) copies_all: bool,
}

/// How a batch is run.
#[derive(Debug)]
pub enum Mode<'a> {
    /// Runs for the highest throughput.
    Normal,
    /// Runs for the lowest latency of this batch, at the expense of other batches.
    Urgent,
    /// Adds the time of each stage to the given totals.
    Timed(&'a mut StageTimes),
    /// Repeats the stream's last batch from the input that is still in its arena, for benchmarks.
    /// Only the [`header`](Job::header) is copied, and there is no result.
    Again,
}

impl Mode<'_> {
    /// Runs `work` on the host. In [`Mode::Timed`], adds its time to that of `stage`.
    pub fn timed<R>(&mut self, stage: &'static str, work: impl FnOnce() -> R) -> R {
        let Self::Timed(times) = self else { return work() };
        let start = Instant::now();
        let result = work();
        times.add(stage, start.elapsed());
        result
    }
}

impl Job<'_> {
    /// Returns whether the job was made for `chain`, so that its views refer to that chain's constants.
    pub fn is_of(&self, chain: &Chain) -> bool {
        std::ptr::eq(self.chain, chain)
    }

    /// Returns the view of [`Memory::flags`](crate::kernel::Memory::flags).
    pub fn flags(&self) -> View<u64> {
        self.plan.flags
    }

    /// Returns whether the job is run for low latency; see
    /// [`Memory::is_urgent`](crate::kernel::Memory::is_urgent).
    pub fn is_urgent(&self) -> bool {
        self.is_urgent
    }

    /// Returns whether the arena is sized for a single event.
    pub fn is_for_lone_events(&self) -> bool {
        self.plan.counters.len() as usize == super::outputs::COUNTERS
    }

    /// Hands every stage's kernels to `executor`. `simd` is the instruction set for those that can take an
    /// item in each SIMD lane.
    pub fn launch(&self, simd: Simd, executor: &mut dyn Executor) {
        self.chain.launch(self.plan, simd, executor);
    }

    /// Returns the size of the arena that the kernels use, in bytes.
    pub fn bytes(&self) -> usize {
        self.plan.ends.all
    }

    /// Returns the byte range of the counts and flags, which the host writes before each run and reads after
    /// it.
    pub fn header(&self) -> Range<usize> {
        0..self.plan.ends.header
    }

    /// Returns the byte range of the input that the host has written, apart from the header.
    pub fn inputs(&self) -> Range<usize> {
        self.plan.ends.output..self.plan.ends.input
    }

    /// Returns the array that the back end must fill with the events' [`words`](Self::words). It may lie
    /// beyond the host's side of the arena.
    pub fn word_view(&self) -> View<u64> {
        self.plan.event_words
    }

    /// Returns, for each event that has data: its first index in [`word_view`](Self::word_view), its data as
    /// 64-bit words, and whether those are in pinned memory.
    pub fn words(&self) -> impl Iterator<Item = (usize, &[u64], bool)> {
        let words = self.events.iter().map(Event::words).filter(|words| !words.0.is_empty());
        words.scan(0, |next, (words, is_pinned)| {
            Some((std::mem::replace(next, *next + words.len()), words, is_pinned))
        })
    }

    /// Returns the byte range to copy to the host after every run, whatever the trigger selections decide.
    pub fn outputs(&self) -> Range<usize> {
        if self.copies_all { 0..self.plan.ends.output } else { self.header() }
    }
}

/// An arena, and the means to run a chain in it.
///
/// # Safety
///
/// GPU kernels do not check their indices, so the arena must be as the worker laid it out. `input`
/// and `run` must use the arena that `reserve` made last. Between the worker's writes through `input`
/// and the job's first kernel, only the job's own words may be written to it.
#[allow(unsafe_code)]
pub unsafe trait Stream: Send {
    /// Returns the chain that this stream runs.
    fn chain(&self) -> &Arc<Chain>;

    /// Replaces the arena with one of `bytes`. The host accesses the first `shared_bytes`, and reads results
    /// from the first `output_bytes`. Until the next call, every job has the same launches. Sizes of 0 free
    /// the old arena.
    ///
    /// # Errors
    ///
    /// Fails if the memory cannot be allocated.
    fn reserve(
        &mut self,
        output_bytes: usize,
        shared_bytes: usize,
        bytes: usize,
    ) -> Result<(), Error>;

    /// Returns the bytes `view` of the host's side of the arena, for the worker to write a batch's input.
    fn input(&mut self, view: View<u8>) -> &mut [u8];

    /// Returns where the arena is on a GPU, or `None` if results are to be read in host memory.
    fn device_arena(&self) -> Option<DeviceArena>;

    /// Returns the results that the last job left for the host.
    fn outputs(&self) -> Outputs<'_>;

    /// Runs `job`, and waits until it has finished.
    ///
    /// # Errors
    ///
    /// Fails if the device reports an error in a copy or a kernel.
    fn run(&mut self, job: &Job<'_>, mode: &mut Mode<'_>) -> Result<(), Error>;

    /// Copies the ranges `bytes` of the last job's results to the host, adding them to its
    /// [`outputs`](Self::outputs).
    ///
    /// # Errors
    ///
    /// Fails if the device reports an error in a copy.
    fn fetch(&mut self, bytes: &[Range<usize>]) -> Result<(), Error>;
}
