//! A batch that is ready to run, and the stream of a back end that runs it.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use algebra::Simd;
use traccc_model::results::Outputs;
use traccc_model::{Error, Event};
use vecmem::View;

use super::events::Events;
use super::{Chain, Executor, Plan};

/// The stage in which a batch is copied to where the kernels run.
pub const COPY_IN: &str = "copy_in";
/// That in which its results come back.
pub const COPY_OUT: &str = "copy_out";

/// The time that each stage took, by its name.
#[derive(Clone, Debug, Default)]
pub struct StageTimes(Vec<(&'static str, Duration)>);

impl StageTimes {
    /// In the order in which the stages first ran.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Duration)> + Clone {
        self.0.iter().copied()
    }

    /// That of one stage, which is 0 if it did not run.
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
/// Only this crate makes one, so a back end runs only kernels of which a [`Stage`](super::Stage) has made
/// these promises. Each stays within its views,
/// and none lets two threads touch one element between barriers unless both only read it or both
/// use atomic operations. The one exception is the flag that halts a batch: a GPU thread may read it
/// while another sets it, and then does no work whichever it sees, or work that is thrown away.
pub struct Job<'a> {
    pub(super) chain: &'a Chain,
    pub(super) plan: &'a Plan,
    pub(super) events: Events<'a>,
    pub(super) is_urgent: bool,
    /// Whether all results are copied to the host, whatever the decisions are.
    pub(super) copies_all: bool,
}

/// How a batch is run.
#[derive(Debug)]
pub enum Mode<'a> {
    /// For the most events a second.
    Normal,
    /// For the least time until this batch is done, at the cost of others.
    Urgent,
    /// Adding the time of each stage to these.
    Timed(&'a mut StageTimes),
    /// For benchmarks: the batch that the stream ran last, from the input that is still in its arena.
    /// Only the [`header`](Job::header) is copied, and there is no result.
    Again,
}

impl Mode<'_> {
    /// Does `work` on the host, as a part of `stage`.
    pub fn timed<R>(&mut self, stage: &'static str, work: impl FnOnce() -> R) -> R {
        let Self::Timed(times) = self else { return work() };
        let start = Instant::now();
        let result = work();
        times.add(stage, start.elapsed());
        result
    }
}

impl Job<'_> {
    /// Whether its views of constants are those of `chain`.
    pub fn is_of(&self, chain: &Chain) -> bool {
        std::ptr::eq(self.chain, chain)
    }

    /// Returns the view of [`Memory::flags`](crate::kernel::Memory::flags).
    pub fn flags(&self) -> View<u64> {
        self.plan.flags
    }

    /// See [`Memory::is_urgent`](crate::kernel::Memory::is_urgent).
    pub fn is_urgent(&self) -> bool {
        self.is_urgent
    }

    /// Whether the arena has never held more than one event.
    pub fn is_for_lone_events(&self) -> bool {
        self.plan.counters.len() as usize == super::outputs::COUNTERS
    }

    /// Launches every stage. Kernels that can take an item in each SIMD lane take those of `simd`.
    pub fn launch(&self, simd: Simd, executor: &mut dyn Executor) {
        self.chain.launch(self.plan, simd, executor);
    }

    /// The size of the arena that the kernels use.
    pub fn bytes(&self) -> usize {
        self.plan.ends.all
    }

    /// The bytes of counts and flags, which the host writes for each run and reads after it.
    pub fn header(&self) -> Range<usize> {
        0..self.plan.ends.header
    }

    /// The other bytes that the host has written.
    pub fn inputs(&self) -> Range<usize> {
        self.plan.ends.output..self.plan.ends.input
    }

    /// The array that the back end must fill with the events' words. The host's side may not have it.
    pub fn word_view(&self) -> View<u64> {
        self.plan.event_words
    }

    /// For each event that has any: its first place in that array, its words, and whether they are pinned.
    pub fn words(&self) -> impl Iterator<Item = (usize, &[u64], bool)> {
        let words = self.events.iter().map(Event::words).filter(|words| !words.0.is_empty());
        words.scan(0, |next, (words, is_pinned)| {
            Some((std::mem::replace(next, *next + words.len()), words, is_pinned))
        })
    }

    /// The bytes that the host will read whatever the decisions are.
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
    /// The chain whose constants it has.
    fn chain(&self) -> &Arc<Chain>;

    /// Makes a new arena of `bytes`, of which the host needs the first `shared_bytes`, and reads the
    /// first `output_bytes`. Until the next call, every job has the same launches. Sizes of 0 free the
    /// old arena.
    fn reserve(
        &mut self,
        output_bytes: usize,
        shared_bytes: usize,
        bytes: usize,
    ) -> Result<(), Error>;

    /// Returns the bytes `view` of the host's side of the arena, for the worker to write a batch's input.
    fn input(&mut self, view: View<u8>) -> &mut [u8];

    /// The number of the GPU that has the arena, and its address there; or `None` if the host has it.
    fn device_address(&self) -> Option<(usize, u64)>;

    /// What the last job left for the host.
    fn outputs(&self) -> Outputs<'_>;

    /// Runs `job` to its end.
    fn run(&mut self, job: &Job<'_>, mode: &mut Mode<'_>) -> Result<(), Error>;

    /// Adds these `bytes` of the last job's results to its [`outputs`](Self::outputs).
    fn fetch(&mut self, bytes: &[Range<usize>]) -> Result<(), Error>;
}
