//! The device side of the CUDA back end. `entries!` declares a PTX entry point for a kernel, which makes the
//! handles on memory and loops over the grid. On any other target the crate is empty.
#![no_std]
#![cfg(target_arch = "nvptx64")]
#![allow(unsafe_code)]
#![allow(missing_docs, reason = "only `entries!` calls these")]

use simt::thread::{WARP_SIZE, block_dim_x, block_idx_x, grid_dim_x, index_1d, thread_idx_x};
pub use vecmem::{Arena, ConstArena, View};

pub use traccc_core::kernel::Memory;
use traccc_core::kernel::{BlockKernel, ItemKernel, StepKernel};

/// The number of warps in each block over which an urgent batch spreads the items of a `StepKernel`: one for
/// each warp scheduler. So few warps need not take their steps together.
const URGENT_WARPS: u32 = 4;

/// Runs an [`ItemKernel`] in a grid-stride loop over its items.
#[inline(always)]
pub fn items<K: ItemKernel<Item = u32>>(kernel: &K, memory: Memory<'_>, multiprocessors: u32) {
    let (items, thread, threads) = (kernel.items(memory), index_1d(), grid_dim_x() * block_dim_x());
    let (mut item, mut stride) = (thread, threads);
    if K::SPREAD > 0 && memory.is_urgent() {
        let (warps, lane) = (threads / WARP_SIZE, thread % WARP_SIZE);
        let lanes = items.div_ceil(warps.min(K::SPREAD * multiprocessors)).min(WARP_SIZE);
        item = if lane < lanes { thread / WARP_SIZE * lanes + lane } else { items };
        stride = warps * lanes;
    }
    while item < items {
        kernel.run(memory, item);
        item = item.saturating_add(stride);
    }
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
    let block = unsafe { simt::DeviceBlock::new() };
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
/// The launch must have the shared memory that a block reserves.
#[inline(always)]
pub unsafe fn steps<K: StepKernel<Item = u32>>(
    kernel: &K,
    memory: Memory<'_>,
    _multiprocessors: u32,
) {
    // SAFETY: that is what the caller promises.
    let (block, items) = (unsafe { simt::DeviceBlock::new() }, kernel.items(memory));
    let (mut warps, mut lanes) = (block_dim_x() / WARP_SIZE, WARP_SIZE);
    let is_spread = memory.is_urgent() && items <= grid_dim_x() * URGENT_WARPS * WARP_SIZE;
    if is_spread {
        warps = warps.min(URGENT_WARPS);
        lanes = items.div_ceil(grid_dim_x() * warps).clamp(1, WARP_SIZE);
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
        while if is_spread { state.is_some() } else { block.any(state.is_some()) } {
            if let Some(live) = &mut state
                && !kernel.step(memory, true, live, &mut stack)
            {
                state = None;
            }
        }
        first = first.saturating_add(grid_dim_x() * warps * lanes);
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
                let memory = $crate::Memory { constants, work, flags };
                if !memory.halted() {
                    $crate::$loop(&kernel, memory, multiprocessors);
                }
            }
        }
    )+};
}
