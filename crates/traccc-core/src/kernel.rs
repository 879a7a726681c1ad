//! The three kinds of kernel ([`ItemKernel`], [`StepKernel`] and [`BlockKernel`]), and the [`Memory`] that
//! they work in.

use algebra::{Integer, Lanewise, Mask};
use simt::Block;
use traccc_model::records::NONE;
use vecmem::{AppendView, Arena, ConstArena, Plain, View};

/// The index in [`Memory::flags`] of the word that halts a batch.
pub(crate) const HALT_FLAG: u32 = 0;
/// The index in [`Memory::flags`] of the word that marks a batch as urgent.
pub(crate) const URGENT_FLAG: u32 = 1;
/// The number of flags.
pub(crate) const FLAGS: usize = 2;

/// The word in which kernels report an overflow to the host: the number of elements that a buffer needs.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Capacity {
    pub needed: View<u64>,
}

/// All the memory that a kernel can access.
#[derive(Clone, Copy, Debug)]
pub struct Memory<'a> {
    /// The read-only data: the detector, the magnetic field, and tables derived from them.
    pub constants: ConstArena<'a>,
    /// The arena that holds the input, the working arrays and the results of one batch.
    pub work: Arena<'a>,
    /// Two words in `work`, which tell whether the batch has halted and whether it is urgent.
    pub flags: View<u64>,
}

impl Memory<'_> {
    /// Returns whether an earlier kernel overflowed a buffer. The batch is then run again in a larger arena.
    #[inline(always)]
    pub fn halted(&self) -> bool {
        self.flags.get(self.work, HALT_FLAG) != 0
    }

    /// Returns whether the batch is run for low latency rather than for throughput. No result depends on it.
    #[inline(always)]
    pub fn is_urgent(&self) -> bool {
        self.flags.get(self.work, URGENT_FLAG) != 0
    }

    /// Halts the batch, so that no later kernel runs.
    #[inline(always)]
    pub(crate) fn halt(&self) {
        self.flags.fetch_max(self.work, HALT_FLAG, 1);
    }

    /// Returns whether `needed` elements fit in a buffer of `room` elements. If not, records the need in
    /// `capacity` and halts the batch.
    ///
    /// Call it in the `items` or `blocks` of the first kernel that relies on the buffer, so that all its
    /// threads get the same answer.
    #[inline(always)]
    pub(crate) fn fits(&self, capacity: Capacity, needed: u64, room: u32) -> bool {
        if needed > u64::from(room) {
            capacity.needed.fetch_max(self.work, 0, needed);
            self.halt();
        }
        needed <= u64::from(room)
    }

    /// Returns the length of `list`. If the list has overflowed, halts the batch and returns 0.
    #[inline(always)]
    pub(crate) fn filled<T: Plain>(&self, list: AppendView<T>) -> u32 {
        let len = list.len(self.work);
        if len.is_none() {
            self.halt();
        }
        len.unwrap_or(0)
    }
}

/// Returns the mask of the SIMD lanes that hold an item. Lanes past the last item hold `NONE`.
#[inline(always)]
pub(crate) fn in_use<I: Integer>(item: I) -> I::Mask {
    if I::Mask::LANES == 1 { I::Mask::ALL } else { !item.equals(NONE) }
}

/// A kernel that processes independent items, one in each thread or SIMD lane.
///
/// The implementing struct is the kernel's argument, and must be `#[repr(C)]`.
pub trait ItemKernel: Copy + Sync {
    /// The index of an item: `u32`, or one index in each SIMD lane, with `u32::MAX` in the lanes past the
    /// last item.
    type Item: Integer;
    /// The name of the kernel's entry point in device code.
    const NAME: &'static str;
    /// The number of threads in a block on a GPU.
    const THREADS: u32 = 256;
    /// The smallest number of items that is worth a parallel task on a CPU.
    const GRAIN: u32 = 2048;
    /// The number of subgroups on each multiprocessor over which an urgent batch spreads its items, or 0 for
    /// no spreading.
    ///
    /// Set it for long items whose control flow diverges. The threads of a subgroup run in lockstep, so a
    /// subgroup takes as long as all their branches together, and finishes sooner with fewer items.
    const SPREAD: u32 = 0;

    /// Returns an upper bound on the number of items, from which the host sizes the launch.
    fn capacity(&self) -> u32;
    /// Returns the actual number of items. It is evaluated on the device.
    fn items(&self, memory: Memory<'_>) -> u32;
    /// Processes one item, or one in each SIMD lane.
    fn run(&self, memory: Memory<'_>, item: Self::Item);
}

/// A kernel that processes independent items in a varying number of long steps, such as tracks from one
/// surface to the next.
///
/// The implementing struct is the kernel's argument, and must be `#[repr(C)]`.
///
/// A step has more code than a multiprocessor's instruction cache holds, so subgroups that each fetched it
/// separately would spend most of their time waiting for instructions. On a GPU, one block therefore fills a
/// multiprocessor, and all its threads begin each step together.
pub trait StepKernel: Copy + Sync {
    /// The index of an item, as in [`ItemKernel::Item`].
    type Item: Integer;
    /// The name of the kernel's entry point in device code.
    const NAME: &'static str;
    /// The state of an item between two steps. It is kept in registers.
    type State;
    /// Further state of an item, in memory that can be indexed at run time. It is not cleared between items.
    type Stack: Default;

    /// Returns the name of the entry point for this launch, and how many of the struct's bytes it takes. A kernel may
    /// have a leaner one that gives the same result without its last fields.
    #[doc(hidden)]
    fn entry(&self) -> (&'static str, usize) {
        (Self::NAME, size_of::<Self>())
    }
    /// Returns an upper bound on the number of items, from which the host sizes the launch.
    fn capacity(&self) -> u32;
    /// Returns the actual number of items. It is evaluated on the device.
    fn items(&self, memory: Memory<'_>) -> u32;
    /// Starts an item in each lane. Returns the lanes that need a step and their state, or `None` if no lane
    /// does.
    fn begin(&self, memory: Memory<'_>, item: Self::Item) -> Option<(LanesOf<Self>, Self::State)>;
    /// Takes one step in `lanes`, which is never empty, and returns the lanes that need another.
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

/// A kernel whose threads cooperate in blocks, through shared memory and barriers.
///
/// The implementing struct is the kernel's argument, and must be `#[repr(C)]`.
pub trait BlockKernel: Copy + Sync {
    /// The integer type that each thread works with: `u32`, or a vector of SIMD lanes.
    type Item: Integer;
    /// The name of the kernel's entry point in device code.
    const NAME: &'static str;
    /// The number of threads in a block on a GPU.
    const THREADS: u32 = 256;
    /// The number of 32-bit words of shared memory that a block uses.
    const SHARED_WORDS: u32 = 0;

    /// Returns the number of threads in each block of this launch: a multiple of 32, and at most 1,024.
    fn threads(&self) -> u32 {
        Self::THREADS
    }
    /// Returns an upper bound on the number of blocks, from which the host sizes the launch.
    fn capacity(&self) -> u32;
    /// Returns the actual number of blocks. It is evaluated on the device.
    fn blocks(&self, memory: Memory<'_>) -> u32;
    /// Does the work of block `index`.
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32);
}

/// A count that is stored on the device, multiplied by a constant factor. Kernels read it, so the host need
/// not wait for it.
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
