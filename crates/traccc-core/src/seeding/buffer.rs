//! A short list in a thread's own memory.
#![allow(unsafe_code)]

use core::mem::MaybeUninit;

use vecmem::{AppendView, Arena, Plain};

/// Up to `N` items. Their storage is not initialised, since every thread of a GPU would have to write it, and
/// it is apart from the length, so that the length can stay in a register.
pub(super) struct Buffer<'a, T, const N: usize> {
    items: &'a mut [MaybeUninit<T>; N],
    len: usize,
}

impl<'a, T: Plain, const N: usize> Buffer<'a, T, N> {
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

    /// Returns the item at `index`, which must be below the length.
    #[inline(always)]
    fn get(&self, index: usize) -> T {
        debug_assert!(index < self.len);
        // SAFETY: `push` has written every item below the length, which is at most `N`.
        unsafe { self.items.get_unchecked(index).assume_init() }
    }

    /// Removes the items that `keeps` rejects.
    #[inline(always)]
    pub fn retain(&mut self, mut keeps: impl FnMut(&T) -> bool) {
        let mut kept = 0;
        for index in 0..self.len {
            let item = self.get(index);
            if keeps(&item)
                && let Some(slot) = self.items.get_mut(kept)
            {
                slot.write(item);
                kept += 1;
            }
        }
        self.len = kept;
    }

    /// Moves all items to consecutive places of `list`.
    #[inline(always)]
    pub fn append_to(&mut self, work: Arena<'_>, list: AppendView<T>) {
        if let Some(first) = list.reserve(work, self.len as u32) {
            for index in 0..self.len {
                list.items.set(work, first + index as u32, self.get(index));
            }
        }
        self.len = 0;
    }
}
