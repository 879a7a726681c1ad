//! A short list in a thread's own memory.
#![allow(unsafe_code)]

use core::mem::MaybeUninit;

/// Up to `N` items. Their storage is not initialised, since every thread of a GPU would have to write it, and
/// it is apart from the length, so that the length can stay in a register.
pub(super) struct Buffer<'a, T, const N: usize> {
    items: &'a mut [MaybeUninit<T>; N],
    len: usize,
}

impl<'a, T: Copy, const N: usize> Buffer<'a, T, N> {
    #[inline(always)]
    pub fn new(storage: &'a mut [MaybeUninit<T>; N]) -> Self {
        Self { items: storage, len: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Appends `item`, unless the buffer is full.
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if let Some(slot) = self.items.get_mut(self.len) {
            slot.write(item);
            self.len += 1;
        }
    }

    /// Empties the buffer, and calls `visit` with the index and the value of each item.
    #[inline(always)]
    pub fn drain(&mut self, mut visit: impl FnMut(u32, T)) {
        for i in 0..core::mem::take(&mut self.len).min(N) {
            // SAFETY: `push` has written every item below the length.
            visit(i as u32, unsafe { self.items[i].assume_init() });
        }
    }
}
