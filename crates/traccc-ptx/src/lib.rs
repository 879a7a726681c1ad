//! The device side of the CUDA back end. `entries!` declares a PTX entry point for a kernel, which makes the
//! handles on memory and loops over the grid. On any other target the crate is empty.
#![no_std]
#![cfg(target_arch = "nvptx64")]
#![allow(unsafe_code)]
#![allow(missing_docs, reason = "only `entries!` calls these")]

use simt::thread::{WARP_SIZE, block_dim_x, block_idx_x, grid_dim_x, index_1d, sync_threads_or, thread_idx_x};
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
    let items = kernel.items(memory);
    let (mut blocks, mut warps, mut lanes) = (grid_dim_x(), block_dim_x() / WARP_SIZE, WARP_SIZE);
    let is_spread = memory.is_urgent() && items <= blocks * URGENT_WARPS * WARP_SIZE;
    if is_spread {
        warps = warps.min(URGENT_WARPS);
        lanes = items.div_ceil(blocks * warps).clamp(1, WARP_SIZE);
    } else if !memory.is_urgent() {
        blocks = blocks.min(items.div_ceil(ITEMS_PER_THREAD * block_dim_x()));
    }
    let (warp, lane) = (thread_idx_x() / WARP_SIZE, thread_idx_x() % WARP_SIZE);
    let has_items = block_idx_x() < blocks && warp < warps && lane < lanes;
    let mut item = if has_items { (block_idx_x() * warps + warp) * lanes + lane } else { items };
    let (mut state, mut stack) = (None, K::Stack::default());
    loop {
        if state.is_none() && item < items {
            state = kernel.begin(memory, item).map(|(_, state)| state);
            item = item.saturating_add(blocks * warps * lanes);
        }
        let has_work = state.is_some() || item < items;
        if !(if is_spread || option_env!("NB").is_some() { has_work } else { sync_threads_or(has_work) }) {
            return;
        }
        if let Some(live) = &mut state
            && !kernel.step(memory, true, live, &mut stack)
        {
            state = None;
        }
    }
}
const ITEMS_PER_THREAD: u32 = match option_env!("IPT") { Some(s) => (s.as_bytes()[0] - b'0') as u32, None => 1 };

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
