//! Shared memory in PTX, and the sums over a block's threads, which use warp shuffles.
#![allow(unsafe_code)]

use core::arch::{asm, global_asm};

use super::thread::{self, WARP_SIZE};
use crate::{RESERVED_WORDS, Words};

// Declares the block's dynamic shared memory. It is accessed in assembly, because a Rust pointer
// would give PTX's generic loads and stores, which are slower than those for shared memory.
global_asm!(".extern .shared .align 16 .b8 simt_shared[];");

/// An array of 32-bit words in a GPU block's shared memory. Indices are not checked.
#[derive(Clone, Copy, Debug)]
pub struct SharedWords {
    /// The byte address of word 0 within the block's shared memory.
    address: u32,
}

impl Words for SharedWords {
    #[inline(always)]
    fn get(self, i: u32) -> u32 {
        let value: u32;
        // SAFETY: in bounds by the promise made to `DeviceBlock::new`.
        unsafe {
            asm!("ld.shared.u32 {}, [{}];", out(reg32) value, in(reg32) self.address + 4 * i,
                options(nostack, readonly));
        }
        value
    }

    #[inline(always)]
    fn set(self, i: u32, value: u32) {
        // SAFETY: as in `get`.
        unsafe {
            asm!("st.shared.u32 [{}], {};", in(reg32) self.address + 4 * i, in(reg32) value,
                options(nostack));
        }
    }

    #[inline(always)]
    fn fetch_add(self, i: u32, value: u32) -> u32 {
        let old: u32;
        // SAFETY: as in `get`.
        unsafe {
            asm!("atom.shared.add.u32 {}, [{}], {};", out(reg32) old,
                in(reg32) self.address + 4 * i, in(reg32) value, options(nostack));
        }
        old
    }

    #[inline(always)]
    fn fetch_min(self, i: u32, value: u32) -> u32 {
        let old: u32;
        // SAFETY: as in `get`.
        unsafe {
            asm!("atom.shared.min.u32 {}, [{}], {};", out(reg32) old,
                in(reg32) self.address + 4 * i, in(reg32) value, options(nostack));
        }
        old
    }

    #[inline(always)]
    fn part(self, start: u32, _len: u32) -> Self {
        Self { address: self.address + 4 * start }
    }
}

impl SharedWords {
    /// Returns all of the block's shared memory.
    #[inline(always)]
    pub(crate) fn start() -> Self {
        let address: u32;
        // SAFETY: takes the address of the array declared above.
        unsafe {
            asm!("mov.u32 {}, simt_shared;", out(reg32) address, options(nostack, pure, nomem))
        };
        Self { address }
    }
}

/// Returns the number of words at the start of shared memory that the functions below use.
#[inline(always)]
pub(crate) fn reserved_words() -> u32 {
    RESERVED_WORDS
}

/// Returns whether `condition` is true in any thread of the block.
#[inline(always)]
pub(crate) fn any_thread(_reserved: SharedWords, condition: bool) -> bool {
    thread::sync_threads_or(condition)
}

/// Returns the sum of `value` over all threads of the block.
#[inline(always)]
pub(crate) fn sum_threads(reserved: SharedWords, value: u32) -> u32 {
    scan_threads(reserved, value).1
}

/// Returns the sum of `value` over the threads before this one, and its sum over all threads.
///
/// Each warp computes its own prefix sums, and writes its total to shared memory. Every warp
/// then computes the prefix sums of those totals, with lane `k` holding the total of warp `k`.
#[inline(always)]
pub(crate) fn scan_threads(reserved: SharedWords, value: u32) -> (u32, u32) {
    let (warp, lane) = (thread::thread_idx_x() / WARP_SIZE, thread::thread_idx_x() % WARP_SIZE);
    let in_warp = scan_warp(value, lane);
    if lane == WARP_SIZE - 1 {
        reserved.set(warp, in_warp);
    }
    thread::sync_threads();
    let of_warp = if lane < thread::block_dim_x() / WARP_SIZE { reserved.get(lane) } else { 0 };
    thread::sync_threads();
    let warps = scan_warp(of_warp, lane);
    let before = thread::warp_shuffle(warps.wrapping_sub(of_warp), warp);
    (before.wrapping_add(in_warp).wrapping_sub(value), thread::warp_shuffle(warps, WARP_SIZE - 1))
}

/// Returns the sum of `value` over this warp's threads up to and including this one. `lane` is this
/// thread's index in the warp.
#[inline(always)]
fn scan_warp(mut value: u32, lane: u32) -> u32 {
    for step in 0..WARP_SIZE.ilog2() {
        let below = thread::warp_shuffle_up(value, 1 << step);
        if lane >= 1 << step {
            value = value.wrapping_add(below);
        }
    }
    value
}
