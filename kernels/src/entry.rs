//! What every entry point does: make the handles on memory, and loop over the grid.

use simt::thread::{WARP_SIZE, block_dim_x, block_idx_x, grid_dim_x, index_1d};
use traccc_core::kernel::{BlockKernel, ItemKernel, Memory};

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
