//! The device's intrinsics, under the names that rust-cuda's `cuda_std` gives them.
//!
//! Barriers and shuffles are LLVM intrinsics, not `asm!`: the optimiser duplicates `asm!` across
//! branches, and the threads of a block then wait at different barriers.
#![allow(unsafe_code)]

use core::arch::nvptx;

/// Threads that run in lockstep.
pub const WARP_SIZE: u32 = 32;

unsafe extern "C" {
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    fn shfl_up(mask: u32, value: u32, delta: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn shfl_idx(mask: u32, value: u32, lane: u32, clamp: u32) -> u32;
}

macro_rules! register {
    ($(#[$doc:meta] $name:ident = $intrinsic:ident;)+) => {$(
        #[$doc]
        #[inline(always)]
        pub fn $name() -> u32 {
            // SAFETY: reads a special register.
            unsafe { nvptx::$intrinsic() as u32 }
        }
    )+};
}

register! {
    /// This thread's index in its block.
    thread_idx_x = _thread_idx_x;
    /// This block's index in the grid.
    block_idx_x = _block_idx_x;
    /// Threads in a block.
    block_dim_x = _block_dim_x;
    /// Blocks in the grid.
    grid_dim_x = _grid_dim_x;
}

/// This thread's index in the grid.
#[inline(always)]
pub fn index_1d() -> u32 {
    block_idx_x() * block_dim_x() + thread_idx_x()
}

/// Waits for every thread of the block.
#[inline(always)]
pub fn sync_threads() {
    // SAFETY: a barrier touches no memory.
    unsafe { nvptx::_syncthreads() }
}

/// The `value` of the lane `delta` below this one, or its own. The whole warp must call it.
#[inline(always)]
pub fn warp_shuffle_up(value: u32, delta: u32) -> u32 {
    // SAFETY: a shuffle touches no memory.
    unsafe { shfl_up(u32::MAX, value, delta, 0) }
}

/// The `value` of `lane`. The whole warp must call it.
#[inline(always)]
pub fn warp_shuffle(value: u32, lane: u32) -> u32 {
    // SAFETY: a shuffle touches no memory.
    unsafe { shfl_idx(u32::MAX, value, lane, WARP_SIZE - 1) }
}
