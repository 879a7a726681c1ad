//! The implementation of [`Block`] on a CPU, where one thread processes every item in turn.

use core::cell::Cell;

use crate::{Block, Words};

/// A [`Block`] of one CPU thread.
#[derive(Debug)]
pub struct HostBlock<'a> {
    shared: &'a [Cell<u32>],
}

impl<'a> HostBlock<'a> {
    /// Creates a block that uses `shared` as its shared memory.
    #[inline]
    pub fn new(shared: &'a mut [u32]) -> Self {
        Self { shared: Cell::from_mut(shared).as_slice_of_cells() }
    }
}

impl Words for &[Cell<u32>] {
    #[inline(always)]
    fn get(self, i: u32) -> u32 {
        self[i as usize].get()
    }

    #[inline(always)]
    fn set(self, i: u32, value: u32) {
        self[i as usize].set(value);
    }

    #[inline(always)]
    fn fetch_add(self, i: u32, value: u32) -> u32 {
        let word = &self[i as usize];
        word.replace(word.get().wrapping_add(value))
    }

    #[inline(always)]
    fn fetch_min(self, i: u32, value: u32) -> u32 {
        let word = &self[i as usize];
        word.replace(word.get().min(value))
    }

    #[inline(always)]
    fn part(self, start: u32, len: u32) -> Self {
        &self[start as usize..][..len as usize]
    }

    #[inline(always)]
    fn read(self, start: u32, words: &mut [u32]) {
        let cells = self.part(start, words.len() as u32);
        for i in 0..words.len() {
            words[i] = cells[i].get();
        }
    }

    #[inline(always)]
    fn write(self, start: u32, words: &[u32]) {
        let cells = self.part(start, words.len() as u32);
        for i in 0..words.len() {
            cells[i].set(words[i]);
        }
    }
}

impl<'a> Block for HostBlock<'a> {
    type Shared = &'a [Cell<u32>];

    const IS_SERIAL: bool = true;

    #[inline(always)]
    fn shared(&self) -> Self::Shared {
        self.shared
    }

    #[inline(always)]
    fn for_each(&self, n: u32, mut item: impl FnMut(u32)) {
        for i in 0..n {
            item(i);
        }
    }

    #[inline(always)]
    fn sum(&self, n: u32, value: impl FnMut(u32) -> u32) -> u32 {
        self.scan(n, value, |_, _, _| {})
    }

    #[inline(always)]
    fn scan(
        &self,
        n: u32,
        mut value: impl FnMut(u32) -> u32,
        mut store: impl FnMut(u32, u32, u32),
    ) -> u32 {
        let mut total = 0u32;
        for i in 0..n {
            let own = value(i);
            store(i, total, own);
            total = total.wrapping_add(own);
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scan_in_place_gives_offsets() {
        let mut words = [3, 0, 4, 1];
        let block = HostBlock::new(&mut words);
        let shared = block.shared();
        let total = block.scan(4, |i| Words::get(shared, i), |i, before, _| shared.set(i, before));
        assert_eq!((total, words), (8, [0, 3, 3, 7]));
    }

    #[test]
    fn atomics_return_the_old_value() {
        let mut words = [9, 5, 5];
        let part = HostBlock::new(&mut words).shared().part(1, 2);
        assert_eq!((part.fetch_add(0, 2), part.fetch_min(1, 3), part.fetch_min(1, 4)), (5, 5, 3));
        assert_eq!(words, [9, 7, 3]);
    }
}
