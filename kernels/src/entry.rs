//! What every entry point does: make the handles on memory, and loop over the grid.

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
            kernel: $kernel,
        ) {
            // SAFETY: by the caller's promise. On a GPU an arena's size is not looked at.
            let (constants, work) = unsafe {
                (vecmem::ConstArena::from_raw(constants, 0), vecmem::Arena::from_raw(work, 0))
            };
            let memory = traccc_core::kernel::Memory { constants, work, shortage };
            if !memory.halted() {
                entries!(@$loop kernel, memory);
            }
        }
    )+};
    (@items $kernel:ident, $memory:ident) => {{
        use simt::thread::{block_dim_x, grid_dim_x, index_1d};
        use traccc_core::kernel::ItemKernel;
        let (mut item, items) = (index_1d(), $kernel.items($memory));
        while item < items {
            $kernel.run($memory, item);
            item = item.saturating_add(grid_dim_x() * block_dim_x());
        }
    }};
    (@blocks $kernel:ident, $memory:ident) => {{
        use simt::thread::{block_idx_x, grid_dim_x};
        use traccc_core::kernel::BlockKernel;
        // SAFETY: the launch has the kernel's threads and shared memory.
        let block = unsafe { simt::DeviceBlock::new() };
        let (mut index, blocks) = (block_idx_x(), $kernel.blocks($memory));
        while index < blocks {
            $kernel.run($memory, &block, index);
            index += grid_dim_x();
        }
    }};
}
