//! The device side of the CUDA and OpenCL back ends. `entries!` declares an entry point for a kernel, which
//! makes the handles on memory and loops over the grid. When compiled for the host, the crate is empty.
#![no_std]
#![cfg(target_arch = "nvptx64")]
#![allow(unsafe_code)]
#![allow(missing_docs, reason = "only `entries!` calls these")]

use simt::DeviceBlock;
use simt::thread::{WARP_SIZE, block_dim_x, block_idx_x, grid_dim_x, index_1d, thread_idx_x};
pub use vecmem::{Arena, ConstArena, View};

pub use traccc_core::kernel::Memory;
use traccc_core::kernel::{BlockKernel, ItemKernel, StepKernel};

/// The number of warps in each block over which a `StepKernel` spreads its items, if they are few or the batch
/// is urgent: one for each warp scheduler. So few warps need not take their steps together.
const SPREAD_WARPS: u32 = 4;
/// The most items that are spread in a batch that is not urgent.
const FEW_ITEMS: u32 = 3072;
/// The fewest items of a warp in such a batch. Fewer would finish sooner, but occupy more multiprocessors.
const SPREAD_LANES: u32 = 12;

/// Runs an [`ItemKernel`] in a grid-stride loop over its items.
#[inline(always)]
pub fn items<K: ItemKernel<Item = u32>>(kernel: &K, memory: Memory<'_>, multiprocessors: u32) {
    if memory.halted() {
        return;
    }
    let (items, thread, threads) = (kernel.items(memory), index_1d(), grid_dim_x() * block_dim_x());
    let (mut item, mut stride) = (thread, threads);
    if K::SPREAD > 0 && memory.is_urgent() {
        let (warps, lane) = (threads / WARP_SIZE, thread % WARP_SIZE);
        let lanes = items.div_ceil(warps.min(K::SPREAD * multiprocessors)).min(WARP_SIZE);
        item = if lane < lanes { thread / WARP_SIZE * lanes + lane } else { items };
        stride = warps * lanes;
    }
    while item < items {
        let subgroup = simt::Subgroup::current();
        kernel.run(memory, item);
        subgroup.join();
        item = item.saturating_add(stride);
    }
}

/// Returns whether the batch has halted. Another thread of the launch may be halting it just now, and on
/// OpenCL a block hangs if only some of its threads leave, so there they vote.
#[inline(always)]
fn has_halted(block: &DeviceBlock, memory: Memory<'_>) -> bool {
    if cfg!(simt_portable) { block.any(memory.halted()) } else { memory.halted() }
}

/// Returns whether this thread must enter the next step of a [`StepKernel`].
#[inline(always)]
fn goes_on(block: &DeviceBlock, is_live: bool, is_spread: bool) -> bool {
    // On OpenCL, all threads must leave a loop together if it has a barrier, even one that they skip.
    #[cfg(not(simt_portable))]
    if is_spread {
        return simt::thread::warp_vote_any(u32::MAX, is_live);
    }
    _ = is_spread;
    block.any(is_live)
}

/// Runs a [`BlockKernel`] in a grid-stride loop over its blocks.
///
/// # Safety
///
/// The launch must have the kernel's threads and shared memory.
#[inline(always)]
pub unsafe fn blocks<K: BlockKernel<Item = u32>>(
    kernel: &K,
    memory: Memory<'_>,
    _multiprocessors: u32,
) {
    // SAFETY: that is what the caller promises.
    let block = unsafe { DeviceBlock::new() };
    if has_halted(&block, memory) {
        return;
    }
    let (mut index, blocks) = (block_idx_x(), kernel.blocks(memory));
    while index < blocks {
        kernel.run(memory, &block, index);
        index += grid_dim_x();
    }
}

/// Runs a [`StepKernel`], with all threads of a block starting each step together.
///
/// # Safety
///
/// The launch must have the shared memory that a [`DeviceBlock`] reserves.
#[inline(always)]
pub unsafe fn steps<K: StepKernel<Item = u32>>(
    kernel: &K,
    memory: Memory<'_>,
    _multiprocessors: u32,
) {
    // SAFETY: that is what the caller promises.
    let block = unsafe { DeviceBlock::new() };
    if has_halted(&block, memory) {
        return;
    }
    let (items, blocks) = (kernel.items(memory), grid_dim_x());
    let (mut warps, mut lanes) = (block_dim_x() / WARP_SIZE, WARP_SIZE);
    let few = if memory.is_urgent() { u32::MAX } else { FEW_ITEMS };
    let is_spread = items <= few.min(blocks * SPREAD_WARPS * WARP_SIZE);
    if is_spread {
        warps = warps.min(SPREAD_WARPS);
        let least = if memory.is_urgent() { 1 } else { SPREAD_LANES };
        lanes = items.div_ceil(blocks * warps).clamp(least, WARP_SIZE);
    }
    let (warp, lane) = (thread_idx_x() / WARP_SIZE, thread_idx_x() % WARP_SIZE);
    let (mut first, mut stack) = (block_idx_x() * warps * lanes, K::Stack::default());
    while first < items {
        let item = first + warp * lanes + lane;
        let mut state = if warp < warps && lane < lanes && item < items {
            kernel.begin(memory, item).map(|(_, state)| state)
        } else {
            None
        };
        while goes_on(&block, state.is_some(), is_spread) {
            if let Some(live) = &mut state
                && !kernel.step(memory, true, live, &mut stack)
            {
                state = None;
            }
        }
        first = first.saturating_add(blocks * warps * lanes);
    }
}

/// Declares entry points for kernels of one kind: `items`, `blocks` or `steps`. Each entry point must be
/// named by its kernel's `NAME`.
#[macro_export]
macro_rules! entries {
    ($loop:ident: $($name:ident = $kernel:ty;)+) => {$(
        /// # Safety
        ///
        /// The arguments must be those of a `Job`, and the launch of the shape that the kernel names.
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn $name(
            constants: *const u8,
            work: *mut u8,
            flags: $crate::View<u64>,
            multiprocessors: u32,
            kernel: $kernel,
        ) {
            // SAFETY: by the caller's promise. On a GPU an arena's size is not looked at.
            unsafe {
                let constants = $crate::ConstArena::from_raw(constants, 0);
                let work = $crate::Arena::from_raw(work, 0);
                $crate::$loop(&kernel, $crate::Memory { constants, work, flags }, multiprocessors);
            }
        }
    )+};
}
