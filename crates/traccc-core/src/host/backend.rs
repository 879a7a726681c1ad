//! What a back end supplies: memory, and a way to launch.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use algebra::Real;
use vecmem::{Buffer, HostAccessible, View};

use super::plan::Plan;
use super::{CellMemory, Chain, Error, Events, Outputs};
use crate::batch::Cell;
use crate::kernel::{BlockKernel, ItemKernel, StepKernel};

/// A part of the chain that is timed by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the stage of that name")]
pub enum Stage {
    CopyIn,
    Sort,
    Clusters,
    Measurements,
    Spacepoints,
    Binning,
    Seeds,
    StartParameters,
    Finding,
    Ambiguity,
    Fit,
    CopyOut,
}

impl Stage {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::CopyIn => "copy_in",
            Self::Sort => "sort",
            Self::Clusters => "clusters",
            Self::Measurements => "measurements",
            Self::Spacepoints => "spacepoints",
            Self::Binning => "binning",
            Self::Seeds => "seeds",
            Self::StartParameters => "start_parameters",
            Self::Finding => "finding",
            Self::Ambiguity => "ambiguity",
            Self::Fit => "fit",
            Self::CopyOut => "copy_out",
        }
    }
}

/// The time that each stage took.
pub type StageTimes = BTreeMap<Stage, Duration>;

/// Launches kernels, each after the one before has ended.
///
/// A kernel is skipped if [`Memory::halted`](crate::kernel::Memory::halted) holds at its start.
pub trait Executor {
    /// The launches from here on belong to `stage`.
    fn stage(&mut self, stage: Stage);
    /// Runs every item of `kernel`.
    fn items<K: ItemKernel>(&mut self, kernel: K);
    /// Runs every item of `kernel` to its last step.
    fn steps<K: StepKernel>(&mut self, kernel: K);
    /// Runs every block of `kernel`.
    fn blocks<K: BlockKernel>(&mut self, kernel: K);
}

/// One batch, ready to run.
///
/// Only this crate makes one, so a back end runs only these kernels. Each stays within its views,
/// and none lets two threads touch one element between barriers unless both only read it or both
/// use atomic operations. The one exception is the flag that halts a batch: a GPU thread may read it
/// while another sets it, and then does no work whichever it sees, or work that is thrown away.
pub struct Job<'a, S: Real> {
    pub(super) chain: &'a Chain<S>,
    pub(super) plan: &'a Plan<S>,
    pub(super) events: Events<'a>,
    pub(super) is_urgent: bool,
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
    pub fn timed<R>(&mut self, stage: Stage, work: impl FnOnce() -> R) -> R {
        let Self::Timed(times) = self else { return work() };
        let start = Instant::now();
        let result = work();
        *times.entry(stage).or_default() += start.elapsed();
        result
    }
}

impl<S: Real> Job<'_, S> {
    /// Whether its views of constants are those of `chain`.
    pub fn is_of(&self, chain: &Chain<S>) -> bool {
        std::ptr::eq(self.chain, chain)
    }

    /// See [`Memory::shortage`](crate::kernel::Memory::shortage).
    pub fn shortage(&self) -> View<u64> {
        self.plan.shortage
    }

    /// See [`Memory::is_urgent`](crate::kernel::Memory::is_urgent).
    pub fn is_urgent(&self) -> bool {
        self.is_urgent
    }

    /// Whether the arena has never held more than one event.
    pub fn is_for_lone_events(&self) -> bool {
        self.plan.batch.capacity() == 1
    }

    /// The size of the arena that the kernels use.
    pub fn bytes(&self) -> usize {
        self.plan.bytes
    }

    /// The bytes of counts and flags, which the host writes for each run and reads after it.
    pub fn header(&self) -> Range<usize> {
        0..self.plan.header_end
    }

    /// The other bytes that the host has written.
    pub fn inputs(&self) -> Range<usize> {
        let runs: usize = self.events.iter().map(|event| event.runs.len()).sum();
        self.plan.output_end..self.plan.cells.runs.first(runs as u32 + 1).byte_range().end
    }

    /// The array that the back end must fill with the cells.
    pub fn cell_view(&self) -> View<Cell> {
        self.plan.cells.cells
    }

    /// The cells of each event, and their first place in that array.
    pub fn cells(&self) -> impl Iterator<Item = (usize, &dyn CellMemory)> {
        self.events.iter().scan(0, |next, event| {
            let first = std::mem::replace(next, *next + event.cell_count());
            Some((first, event.memory()))
        })
    }

    /// The bytes that the host will read.
    pub fn outputs(&self) -> Range<usize> {
        0..self.plan.output_end
    }
}

/// An arena, and the means to run a chain in it.
pub trait Stream<S: Real>: Send {
    /// The kind of memory that the host shares with it.
    type Shared: HostAccessible;

    /// The chain whose constants it has.
    fn chain(&self) -> &std::sync::Arc<Chain<S>>;

    /// Makes a new arena of `bytes`, of which the host needs the first `shared_bytes`, and reads the
    /// first `output_bytes`. Until the next call, every job has the same launches.
    fn reserve(
        &mut self,
        output_bytes: usize,
        shared_bytes: usize,
        bytes: usize,
    ) -> Result<(), Error>;

    /// The host's side of the arena.
    fn shared(&mut self) -> &mut Buffer<Self::Shared>;

    /// What the last job left for the host.
    fn outputs(&self) -> Outputs<'_>;

    /// Runs `job` to its end.
    fn run(&mut self, job: &Job<'_, S>, mode: &mut Mode<'_>) -> Result<(), Error>;
}
