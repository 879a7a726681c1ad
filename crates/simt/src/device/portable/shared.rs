//! Shared memory, which OpenCL calls local, and the sums over a block's threads that go through it.
//!
//! The reserved words are an accumulator, and then a row for each 32 threads. A row has a word for each of
//! its threads, and one for their total. That odd length also puts the rows in different banks of the memory.
#![allow(unsafe_code)]

use super::thread::{WARP_SIZE, block_dim_x, sync_threads, thread_idx_x};
use crate::Words;
use crate::atomic::Atomic;

const ACCUMULATOR: u32 = 0;
const ROW_WORDS: u32 = WARP_SIZE + 1;

unsafe extern "C" {
    safe fn simt_shared() -> *mut u32;
}

/// An array of 32-bit words in a GPU block's shared memory. Indices are not checked.
#[derive(Clone, Copy, Debug)]
pub struct SharedWords(*mut u32);

impl SharedWords {
    /// Returns all of the block's shared memory.
    #[inline(always)]
    pub(crate) fn start() -> Self {
        Self(simt_shared())
    }

    #[inline(always)]
    fn at(self, i: u32) -> *mut u32 {
        self.0.wrapping_add(i as usize)
    }
}

impl Words for SharedWords {
    #[inline(always)]
    fn get(self, i: u32) -> u32 {
        // SAFETY: in bounds by the promise made to `DeviceBlock::new`.
        unsafe { self.at(i).read() }
    }

    #[inline(always)]
    fn set(self, i: u32, value: u32) {
        // SAFETY: as in `get`.
        unsafe { self.at(i).write(value) }
    }

    #[inline(always)]
    fn fetch_add(self, i: u32, value: u32) -> u32 {
        // SAFETY: as in `get`.
        unsafe { u32::fetch_add(self.at(i), value) }
    }

    #[inline(always)]
    fn fetch_min(self, i: u32, value: u32) -> u32 {
        // SAFETY: as in `get`.
        unsafe { u32::fetch_min(self.at(i), value) }
    }

    #[inline(always)]
    fn part(self, start: u32, _len: u32) -> Self {
        Self(self.at(start))
    }
}

/// Returns the number of words at the start of shared memory that the functions below use.
#[inline(always)]
pub(crate) fn reserved_words() -> u32 {
    crate::portable_reserved_words(block_dim_x())
}

/// Returns the accumulator, after it has been set to `initial` and every thread has called `update`.
#[inline(always)]
fn accumulate(reserved: SharedWords, initial: u32, update: impl FnOnce()) -> u32 {
    // All threads store the same value, since any one of them may have ended in a panic.
    reserved.set(ACCUMULATOR, initial);
    sync_threads();
    update();
    sync_threads();
    let result = reserved.get(ACCUMULATOR);
    sync_threads();
    result
}

/// Returns whether `condition` is true in any thread of the block.
#[inline(always)]
pub(crate) fn any_thread(reserved: SharedWords, condition: bool) -> bool {
    let vote = || {
        if condition {
            reserved.fetch_min(ACCUMULATOR, 0);
        }
    };
    accumulate(reserved, 1, vote) == 0
}

/// Returns the sum of `value` over all threads of the block.
#[inline(always)]
pub(crate) fn sum_threads(reserved: SharedWords, value: u32) -> u32 {
    accumulate(reserved, 0, || {
        if value != 0 {
            reserved.fetch_add(ACCUMULATOR, value);
        }
    })
}

/// Returns the sum of `value` over the threads before this one, and its sum over all threads.
///
/// One thread computes the prefix sums of each row, and every thread then adds the totals of the rows. No
/// barrier is needed at the end: before its first, the next scan writes only each thread's own word.
#[inline(always)]
pub(crate) fn scan_threads(reserved: SharedWords, value: u32) -> (u32, u32) {
    let (thread, rows) = (thread_idx_x(), block_dim_x() / WARP_SIZE);
    let row = |index: u32| reserved.part(ACCUMULATOR + 1 + index * ROW_WORDS, ROW_WORDS);
    let (own_row, lane) = (thread / WARP_SIZE, thread % WARP_SIZE);
    row(own_row).set(lane, value);
    sync_threads();
    if thread < rows {
        let (words, mut sum) = (row(thread), 0u32);
        for i in 0..WARP_SIZE {
            let own = words.get(i);
            words.set(i, sum);
            sum = sum.wrapping_add(own);
        }
        words.set(WARP_SIZE, sum);
    }
    sync_threads();
    let (mut before, mut all) = (row(own_row).get(lane), 0u32);
    for index in 0..rows {
        let total = row(index).get(WARP_SIZE);
        before = before.wrapping_add(if index < own_row { total } else { 0 });
        all = all.wrapping_add(total);
    }
    (before, all)
}
