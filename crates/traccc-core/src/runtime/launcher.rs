//! Hands a stage's kernels to a back end, in a form that hides their types.

use std::ops::Range;

use algebra::{Integer, Mask};
use simt::HostBlock;
use traccc_model::config::Config;

use super::{Chain, DeviceCode, Setup};
use crate::kernel::{BlockKernel, ItemKernel, Memory, StepKernel};

/// The number of items of a [`StepKernel`] that is enough work for one task of a CPU thread pool.
const STEPPED_GRAIN: u32 = 32;
/// The number of blocks of a [`BlockKernel`] that is enough work for one task of a CPU thread pool.
const BLOCK_GRAIN: u32 = 4;

/// The kind of a kernel, with what a GPU needs to size its launch.
#[derive(Clone, Copy, Debug)]
pub enum KernelShape {
    /// An [`ItemKernel`].
    Items {
        /// The threads of a block.
        threads: u32,
        /// The kernel's [`SPREAD`](ItemKernel::SPREAD).
        spread: u32,
    },
    /// A [`StepKernel`], whose blocks are as large as the GPU allows.
    Steps,
    /// A [`BlockKernel`].
    Blocks {
        /// The threads of a block.
        threads: u32,
        /// The 32-bit words of shared memory that a block uses.
        shared_words: u32,
    },
}

/// A kernel that a back end can run without knowing its type.
pub struct AnyKernel<'a> {
    /// The name of its entry point.
    pub name: &'static str,
    /// The compiled modules of its stage. They are empty for a built-in stage.
    pub device_code: &'static [DeviceCode],
    /// The bytes of the kernel's struct, which lives for `'a`.
    pub argument: *const [u8],
    /// Whether the kernel is made of items, steps or blocks, and the size of its blocks.
    pub shape: KernelShape,
    /// The most items or blocks that the kernel can have in this arena.
    pub capacity: u32,
    /// The number of items or blocks that is enough work for one task of a CPU thread pool.
    pub grain: u32,
    /// Returns the number of items or blocks that it has in this batch.
    pub len: &'a dyn Fn(Memory<'_>) -> u32,
    /// Runs some of the items or blocks on the calling thread.
    pub run: &'a (dyn Fn(Memory<'_>, Range<u32>) + Sync),
}

/// The part of a back end that launches kernels, each after the one before has ended.
pub trait Executor {
    /// Attributes the launches from here on to the stage called `name`.
    fn begin_stage(&mut self, name: &'static str);

    /// Runs `kernel`, unless the batch has [halted](Memory::halted) by the time that it would start.
    fn launch(&mut self, kernel: &AnyKernel<'_>);
}

/// Runs a [`Stage`](super::Stage)'s kernels on the back end, each after the one before has ended.
pub struct Launcher<'a> {
    /// The chain that the stage belongs to. It is `None` only in the unit test of a kernel.
    pub(super) chain: Option<&'a Chain>,
    pub(super) device_code: &'static [DeviceCode],
    pub(super) executor: &'a mut dyn Executor,
}

fn bytes_of<K>(kernel: &K) -> *const [u8] {
    std::ptr::slice_from_raw_parts(std::ptr::from_ref(kernel).cast(), size_of::<K>())
}

impl<'a> Launcher<'a> {
    /// Returns the settings of the chain.
    pub fn config(&self) -> &'a Config {
        &self.setup().config
    }

    pub(crate) fn setup(&self) -> &'a Setup {
        self.chain().setup()
    }

    pub(super) fn chain(&self) -> &'a Chain {
        self.chain.expect("a stage is launched by its chain")
    }

    /// Times the launches from here on under `name`, in place of the stage's own name.
    pub(crate) fn time_as(&mut self, name: &'static str) {
        self.executor.begin_stage(name);
    }

    /// Runs every item of `kernel`.
    pub fn items<K: ItemKernel>(&mut self, kernel: K) {
        self.executor.launch(&AnyKernel {
            name: K::NAME,
            device_code: self.device_code,
            argument: bytes_of(&kernel),
            shape: KernelShape::Items { threads: K::THREADS, spread: K::SPREAD },
            capacity: kernel.capacity(),
            grain: K::GRAIN,
            len: &|memory| kernel.items(memory),
            run: &|memory, items| run_items(kernel, memory, items),
        });
    }

    /// Runs every item of `kernel` to its last step.
    pub fn steps<K: StepKernel>(&mut self, kernel: K) {
        let (name, size) = kernel.entry();
        self.executor.launch(&AnyKernel {
            name,
            device_code: self.device_code,
            argument: std::ptr::slice_from_raw_parts(
                bytes_of(&kernel).cast(),
                size.min(size_of::<K>()),
            ),
            shape: KernelShape::Steps,
            capacity: kernel.capacity(),
            grain: STEPPED_GRAIN,
            len: &|memory| kernel.items(memory),
            run: &|memory, items| run_steps(kernel, memory, items),
        });
    }

    /// Runs every block of `kernel`.
    pub fn blocks<K: BlockKernel>(&mut self, kernel: K) {
        self.executor.launch(&AnyKernel {
            name: K::NAME,
            device_code: self.device_code,
            argument: bytes_of(&kernel),
            shape: KernelShape::Blocks { threads: kernel.threads(), shared_words: K::SHARED_WORDS },
            capacity: kernel.capacity(),
            grain: BLOCK_GRAIN,
            len: &|memory| kernel.blocks(memory),
            run: &|memory, blocks| run_blocks(kernel, memory, blocks),
        });
    }
}

/// Calls `run` with the indices of the range, one in each SIMD lane. Lanes past the end get `u32::MAX`.
#[inline(always)]
fn in_lanes<I: Integer>(Range { start: mut first, end }: Range<u32>, mut run: impl FnMut(I)) {
    while first < end {
        let is_in_use = I::lane_numbers().is_below(end - first);
        run(I::select(is_in_use, I::lane_numbers() + first, u32::MAX.into()));
        first = first.saturating_add(I::Mask::LANES as u32);
    }
}

/// Runs `items` of `kernel` on the calling thread.
fn run_items<K: ItemKernel>(kernel: K, memory: Memory<'_>, items: Range<u32>) {
    K::Item::with_instructions(
        #[inline(always)]
        || {
            // The kernel's stores cannot alias these copies, so they stay in registers.
            let (kernel, memory) = (kernel, memory);
            in_lanes(
                items,
                #[inline(always)]
                |item| kernel.run(memory, item),
            );
        },
    );
}

/// Runs `items` of `kernel` on the calling thread.
///
/// A lane that is done waits for its neighbours. Giving it a new item at once is slower, since lanes that
/// began together cross the same layers, and so take the same branches.
fn run_steps<K: StepKernel>(kernel: K, memory: Memory<'_>, items: Range<u32>) {
    K::Item::with_instructions(
        #[inline(always)]
        || {
            let (kernel, memory, mut stack) = (kernel, memory, K::Stack::default());
            in_lanes(
                items,
                #[inline(always)]
                |item| {
                    let Some((mut lanes, mut state)) = kernel.begin(memory, item) else { return };
                    while lanes.any() {
                        lanes = kernel.step(memory, lanes, &mut state, &mut stack);
                    }
                },
            );
        },
    );
}

/// Runs `blocks` of `kernel` on the calling thread.
pub fn run_blocks<K: BlockKernel>(kernel: K, memory: Memory<'_>, blocks: Range<u32>) {
    let mut shared_words = vec![0; K::SHARED_WORDS as usize];
    K::Item::with_instructions(
        #[inline(always)]
        || {
            let (kernel, memory) = (kernel, memory);
            for index in blocks {
                kernel.run(memory, &HostBlock::new(&mut shared_words), index);
            }
        },
    );
}
