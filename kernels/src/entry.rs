//! What every entry point does: make the handles on memory, and loop over the grid.

use simt::thread::{WARP_SIZE, block_dim_x, block_idx_x, grid_dim_x, index_1d, sync_threads, thread_idx_x};
use simt::{Block, Words};
use traccc_core::kernel::{BlockKernel, ItemKernel, Memory, StepKernel};

#[inline(always)]
pub fn items<K: ItemKernel>(kernel: &K, memory: Memory<'_>, multiprocessors: u32) {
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

/// # Safety
///
/// The launch must have the kernel's threads and shared memory.
#[inline(always)]
#[cfg_attr(not(feature = "common"), expect(dead_code))]
pub unsafe fn blocks<K: BlockKernel>(kernel: &K, memory: Memory<'_>, _multiprocessors: u32) {
    // SAFETY: that is what the caller promises.
    let block = unsafe { simt::DeviceBlock::new() };
    let (mut index, blocks) = (block_idx_x(), kernel.blocks(memory));
    while index < blocks {
        kernel.run(memory, &block, index);
        index += grid_dim_x();
    }
}

/// # Safety
///
/// The launch must have two words of shared memory for the kernel.
#[inline(always)]
#[cfg_attr(not(any(feature = "helix", feature = "rkn")), expect(dead_code))]
pub unsafe fn steps<K: StepKernel>(kernel: &K, memory: Memory<'_>, tune: u32) {
    const NEXT: u32 = 0;
    const DONE: u32 = 1;
    let (items, thread, threads) = (kernel.items(memory), thread_idx_x(), block_dim_x());
    let least = if memory.is_urgent() { 1 } else { (tune >> 8 & 255) * threads / 4 };
    let share = items.div_ceil(grid_dim_x()).max(items.div_ceil(items.div_ceil(least).max(1)));
    let first = items.min(block_idx_x() * share);
    let count = share.min(items - first);
    if count == 0 {
        return;
    }
    let lanes = count.div_ceil(if memory.is_urgent() { (threads / WARP_SIZE).min(tune >> 16 & 255) } else { 1 }).min(WARP_SIZE);
    let lockstep = tune >> (24 + u32::from(memory.is_urgent())) & 1 == 1;
    // SAFETY: that is what the caller promises.
    let block = unsafe { simt::DeviceBlock::new() };
    let counts = block.shared();
    block.for_each(1, |_| {
        counts.set(NEXT, count.min(threads / WARP_SIZE * lanes));
        counts.set(DONE, 0);
    });

    let mut item = if thread % WARP_SIZE < lanes { thread / WARP_SIZE * lanes + thread % WARP_SIZE } else { count };
    let (mut state, mut stack) = (None, K::Stack::default());
    loop {
        if item < count {
            if state.is_none() {
                state = kernel.begin(memory, first + item);
            }
            let goes_on = if let Some(state) = &mut state { kernel.step(memory, state, &mut stack) } else { false };
            if !goes_on {
                counts.fetch_add(DONE, 1);
                (state, item) = (None, counts.fetch_add(NEXT, 1));
            }
        }
        if lockstep {
        sync_threads();
        let done = counts.get(DONE);
        sync_threads();
        if done == count {
            break;
        }
        } else if item >= count { break; }
    }
}

/// Declares entry points that run a kernel by `$loop`.
macro_rules! entries {
    ($loop:ident: $($name:ident = $kernel:ty;)+) => {$(
        /// # Safety
        ///
        /// The arguments must be those of a `Job`, and the launch of the shape that the kernel names.
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn $name(
            constants: *const u8,
            work: *mut u8,
            shortage: vecmem::View<u64>,
            multiprocessors: u32,
            kernel: $kernel,
        ) {
            // SAFETY: by the caller's promise. On a GPU an arena's size is not looked at.
            unsafe {
                let constants = vecmem::ConstArena::from_raw(constants, 0);
                let work = vecmem::Arena::from_raw(work, 0);
                let memory = traccc_core::kernel::Memory { constants, work, shortage };
                if !memory.halted() {
                    crate::entry::$loop(&kernel, memory, multiprocessors);
                }
            }
        }
    )+};
}
