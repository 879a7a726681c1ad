//! The three kinds of kernel, and the memory that they see.

use algebra::{Integer, Lanewise, Mask};
use simt::Block;
use traccc_model::records::NONE;
use vecmem::{AppendView, Arena, ConstArena, Plain, View};

/// The index in [`Memory::flags`] of the word that halts a batch.
pub(crate) const HALT_FLAG: u32 = 0;
/// The index of the word that marks a batch as urgent.
pub(crate) const URGENT_FLAG: u32 = 1;
/// The number of flags.
pub(crate) const FLAGS: usize = 2;

/// The word in which kernels tell the host how many elements a buffer has too little room for.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Capacity {
    pub needed: View<u64>,
}

/// All that a kernel can reach.
#[derive(Clone, Copy, Debug)]
pub struct Memory<'a> {
    /// The detector, the field and tables made from them.
    pub constants: ConstArena<'a>,
    /// The arena of one batch.
    pub work: Arena<'a>,
    /// Two words in `work`, which tell whether the batch has halted and whether it is urgent.
    pub flags: View<u64>,
}

impl Memory<'_> {
    /// Whether an earlier kernel ran out of room. The batch is then run again, in a larger arena.
    #[inline(always)]
    pub fn halted(&self) -> bool {
        self.flags.get(self.work, HALT_FLAG) != 0
    }

    /// Whether the batch is to be done soon, rather than cheaply. It changes no result.
    #[inline(always)]
    pub fn is_urgent(&self) -> bool {
        self.flags.get(self.work, URGENT_FLAG) != 0
    }

    /// Keeps all later kernels from running.
    #[inline(always)]
    pub(crate) fn halt(&self) {
        self.flags.fetch_max(self.work, HALT_FLAG, 1);
    }

    /// Whether `needed` items fit in `room`. If not, the batch halts.
    ///
    /// For the `items` or `blocks` of the kernel that is first to rely on it: all its threads then
    /// come to the same answer.
    #[inline(always)]
    pub(crate) fn fits(&self, capacity: Capacity, needed: u64, room: u32) -> bool {
        if needed > u64::from(room) {
            capacity.needed.fetch_max(self.work, 0, needed);
            self.halt();
        }
        needed <= u64::from(room)
    }

    /// The length of `list`; or 0 if it overflowed, and the batch halts.
    #[inline(always)]
    pub(crate) fn filled<T: Plain>(&self, list: AppendView<T>) -> u32 {
        let len = list.len(self.work);
        if len.is_none() {
            self.halt();
        }
        len.unwrap_or(0)
    }
}

/// The lanes that hold an item. Those past the last hold `NONE`.
#[inline(always)]
pub(crate) fn in_use<I: Integer>(item: I) -> I::Mask {
    if I::Mask::LANES == 1 { I::Mask::ALL } else { !item.equals(NONE) }
}

/// A kernel whose items are independent. The struct is its argument, and must be `#[repr(C)]`.
pub trait ItemKernel: Copy + Sync {
    /// `u32`; or an index for each SIMD lane, with `u32::MAX` in those past the last item.
    type Item: Integer;
    /// Its entry point.
    const NAME: &'static str;
    /// Threads in a block on a GPU.
    const THREADS: u32 = 256;
    /// The fewest items that are worth a task on a CPU.
    const GRAIN: u32 = 2048;
    /// For long items that each go their own way, or else 0. A subgroup, whose threads run in
    /// lockstep, takes as long as all their ways together. So in an urgent batch the items are spread thinly over this many subgroups
    /// of each multiprocessor.
    const SPREAD: u32 = 0;

    /// The most items that there can be, which sizes the launch.
    fn capacity(&self) -> u32;
    /// The number of items, read where the kernel runs.
    fn items(&self, memory: Memory<'_>) -> u32;
    /// Does one item.
    fn run(&self, memory: Memory<'_>, item: Self::Item);
}

/// A kernel whose items are independent, and are each done in some number of long steps. The struct
/// is its argument, and must be `#[repr(C)]`.
///
/// A step is more code than a multiprocessor's instruction cache holds, and subgroups that each fetched
/// it for themselves would spend most of their time on that. So on a GPU one block fills a
/// multiprocessor, and all its threads begin each step together.
pub trait StepKernel: Copy + Sync {
    /// As [`ItemKernel::Item`].
    type Item: Integer;
    /// Its entry point.
    const NAME: &'static str;
    /// An item between two steps. It is kept in registers.
    type State;
    /// What else an item keeps, in memory that may be indexed. Items find it as others have left it.
    type Stack: Default;

    /// The most items that there can be, which sizes the launch.
    fn capacity(&self) -> u32;
    /// The number of items, read where the kernel runs.
    fn items(&self, memory: Memory<'_>) -> u32;
    /// Begins an item in each lane, and tells which need a step. `None` if none does.
    fn begin(&self, memory: Memory<'_>, item: Self::Item) -> Option<(LanesOf<Self>, Self::State)>;
    /// Takes a step in `lanes`, of which there is one at least, and tells which have more.
    fn step(
        &self,
        memory: Memory<'_>,
        lanes: LanesOf<Self>,
        state: &mut Self::State,
        stack: &mut Self::Stack,
    ) -> LanesOf<Self>;
}

/// The mask of a [`StepKernel`]'s lanes.
pub type LanesOf<K> = <<K as StepKernel>::Item as Lanewise>::Mask;

/// A kernel whose threads work together in blocks. The struct is its argument, and must be
/// `#[repr(C)]`.
pub trait BlockKernel: Copy + Sync {
    /// `u32`, or the SIMD lanes that each thread works with.
    type Item: Integer;
    /// Its entry point.
    const NAME: &'static str;
    /// Threads in a block on a GPU.
    const THREADS: u32 = 256;
    /// Words of shared memory that a block uses.
    const SHARED_WORDS: u32 = 0;

    /// The threads of this launch's blocks: a multiple of 32, and at most 1,024.
    fn threads(&self) -> u32 {
        Self::THREADS
    }
    /// The most blocks that there can be, which sizes the launch.
    fn capacity(&self) -> u32;
    /// The number of blocks, read where the kernel runs.
    fn blocks(&self, memory: Memory<'_>) -> u32;
    /// Does the work of block `index`.
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32);
}

/// A number that stays on the device, times a constant.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DeviceCount {
    pub(crate) word: View<u32>,
    pub(crate) factor: u32,
}

impl DeviceCount {
    #[inline(always)]
    pub(crate) fn get(self, memory: Memory<'_>) -> u32 {
        self.word.get(memory.work, 0) * self.factor
    }

    #[cfg(feature = "std")]
    pub(crate) fn times(self, factor: u32) -> Self {
        Self { factor: self.factor * factor, ..self }
    }
}
