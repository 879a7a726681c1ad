//! The implementation of [`Block`] on a GPU.
#![allow(unsafe_code)]

use super::target::{self, SharedWords, thread};
use crate::{Block, Words};

/// The [`Block`] that this GPU thread belongs to.
#[derive(Debug)]
pub struct DeviceBlock {
    /// The start of shared memory. Scans and sums use the first words, and the rest belongs to the kernel.
    reserved: SharedWords,
}

impl DeviceBlock {
    /// Returns the block of the calling thread.
    ///
    /// # Safety
    ///
    /// The block must be one-dimensional (in x), and its size a multiple of 32. The launch must request
    /// dynamic shared memory for all the words that the kernel indexes, plus
    /// [`RESERVED_WORDS`](crate::RESERVED_WORDS) on CUDA, or
    /// [`portable_reserved_words`](crate::portable_reserved_words) on OpenCL.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self { reserved: SharedWords::start() }
    }

    /// Waits for every thread of the block, and returns whether `condition` is true in any of them.
    #[inline(always)]
    pub fn any(&self, condition: bool) -> bool {
        target::any_thread(self.reserved, condition)
    }
}

/// Calls `item` for this thread's share of `0..n`, in steps of the block's size.
#[inline(always)]
fn strided(n: u32, mut item: impl FnMut(u32)) {
    let mut i = thread::thread_idx_x();
    while i < n {
        item(i);
        i += thread::block_dim_x();
    }
}

impl Block for DeviceBlock {
    type Shared = SharedWords;

    #[inline(always)]
    fn shared(&self) -> SharedWords {
        self.reserved.part(target::reserved_words(), u32::MAX)
    }

    #[inline(always)]
    fn for_each(&self, n: u32, item: impl FnMut(u32)) {
        strided(n, item);
        thread::sync_threads();
    }

    #[inline(always)]
    fn sum(&self, n: u32, mut value: impl FnMut(u32) -> u32) -> u32 {
        let mut own = 0u32;
        strided(
            n,
            #[inline(always)]
            |i| own = own.wrapping_add(value(i)),
        );
        target::sum_threads(self.reserved, own)
    }

    #[inline(always)]
    fn scan(
        &self,
        n: u32,
        mut value: impl FnMut(u32) -> u32,
        mut store: impl FnMut(u32, u32, u32),
    ) -> u32 {
        let (mut first, mut total) = (0, 0u32);
        while first < n {
            let i = first + thread::thread_idx_x();
            let own = if i < n { value(i) } else { 0 };
            let (before, all) = target::scan_threads(self.reserved, own);
            if i < n {
                store(i, total.wrapping_add(before), own);
            }
            total = total.wrapping_add(all);
            first += thread::block_dim_x();
        }
        thread::sync_threads();
        total
    }
}
