//! Thread indices, barriers and warp shuffles, under the names that rust-cuda's `cuda_std` gives
//! them.
//!
//! The *grid* is all the blocks of one launch. A *warp* is a group of 32 threads that execute in
//! lockstep, and a thread's *lane* is its index in the warp. A *shuffle* passes values between the
//! threads of a warp without going through memory.
//!
//! Barriers and shuffles are LLVM intrinsics, not `asm!`: the optimiser duplicates `asm!` across
//! branches, and the threads of a block then wait at different barriers.
#![allow(unsafe_code)]

use core::arch::nvptx;

/// The number of threads in a warp, the group that executes in lockstep.
pub const WARP_SIZE: u32 = 32;

// `mask` has a bit for each lane that takes part. `clamp` bounds the lanes that can be read: it is
// the lowest lane for `shfl_up`, and the highest for `shfl_idx`.
unsafe extern "C" {
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    fn shfl_up(mask: u32, value: u32, delta: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn shfl_idx(mask: u32, value: u32, lane: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.barrier0.or"]
    fn barrier_or(condition: u32) -> u32;
    #[link_name = "llvm.nvvm.activemask"]
    fn activemask() -> u32;
    #[link_name = "llvm.nvvm.vote.any.sync"]
    fn vote_any(mask: u32, condition: bool) -> bool;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    fn bar_warp(mask: u32);
}

/// Defines functions that each read one of the GPU's special registers.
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
    /// Returns this thread's index in its block.
    thread_idx_x = _thread_idx_x;
    /// Returns this block's index in the grid.
    block_idx_x = _block_idx_x;
    /// Returns the number of threads in a block.
    block_dim_x = _block_dim_x;
    /// Returns the number of blocks in the grid.
    grid_dim_x = _grid_dim_x;
}

/// Returns this thread's index in the whole grid.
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

/// Waits for every thread of the block, and returns whether `condition` is true in any of them.
#[inline(always)]
pub fn sync_threads_or(condition: bool) -> bool {
    // SAFETY: a barrier touches no memory.
    unsafe { barrier_or(condition.into()) != 0 }
}

/// Returns the `value` of the thread whose lane is `delta` less than the caller's, or the caller's
/// own `value` if there is no such lane. Every thread of the warp must call this function.
#[inline(always)]
pub fn warp_shuffle_up(value: u32, delta: u32) -> u32 {
    // SAFETY: a shuffle touches no memory.
    unsafe { shfl_up(u32::MAX, value, delta, 0) }
}

/// Returns the `value` of lane `lane` of this warp. Every thread of the warp must call it.
#[inline(always)]
pub fn warp_shuffle(value: u32, lane: u32) -> u32 {
    // SAFETY: a shuffle touches no memory.
    unsafe { shfl_idx(u32::MAX, value, lane, WARP_SIZE - 1) }
}

/// Returns a bit for each lane of this warp that is executing the call together with the caller.
#[inline(always)]
pub fn active_mask() -> u32 {
    // SAFETY: reads a special register.
    unsafe { activemask() }
}

/// Waits for the lanes of `mask`, which must all call it with that mask.
#[inline(always)]
pub fn sync_warp(mask: u32) {
    // SAFETY: a barrier touches no memory.
    unsafe { bar_warp(mask) }
}

/// Returns whether `condition` is true in any lane of `mask`. They must all call it with that mask.
#[inline(always)]
pub fn warp_vote_any(mask: u32, condition: bool) -> bool {
    // SAFETY: a vote touches no memory.
    unsafe { vote_any(mask, condition) }
}
