//! Thread indices and barriers, under the same names as for CUDA. There are no shuffles.
//!
//! The *grid* is all the blocks of one launch. OpenCL calls a block a work-group, and a thread a work-item.
#![allow(unsafe_code)]

/// The unit in which work is dealt out to threads. They need not execute in lockstep.
pub const WARP_SIZE: u32 = 32;

unsafe extern "C" {
    /// Returns this thread's index in its block.
    #[link_name = "simt_thread_index"]
    pub safe fn thread_idx_x() -> u32;
    /// Returns this block's index in the grid.
    #[link_name = "simt_block_index"]
    pub safe fn block_idx_x() -> u32;
    /// Returns the number of threads in a block.
    #[link_name = "simt_block_size"]
    pub safe fn block_dim_x() -> u32;
    /// Returns the number of blocks in the grid.
    #[link_name = "simt_grid_size"]
    pub safe fn grid_dim_x() -> u32;
    /// Waits for every thread of the block. All must reach the same call, even if they have no work left.
    #[link_name = "simt_barrier"]
    pub safe fn sync_threads();
}

/// Returns this thread's index in the whole grid.
#[inline(always)]
pub fn index_1d() -> u32 {
    block_idx_x() * block_dim_x() + thread_idx_x()
}
