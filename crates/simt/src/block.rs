//! [`Block`] and [`Words`], the traits for kernels in which the threads of a block work together.

/// The number of 32-bit words of a GPU block's shared memory that [`Block::scan`] and
/// [`Block::sum`] use internally: one for each warp (32 threads) of the largest block (1024
/// threads). A launch must request these words in addition to those that its kernel uses.
pub const RESERVED_WORDS: u32 = 32;

/// Returns what takes the place of [`RESERVED_WORDS`] on OpenCL, for a block of this many `threads`.
pub const fn portable_reserved_words(threads: u32) -> u32 {
    1 + threads + threads / 32
}

/// An array of 32-bit words that the threads of one block share.
///
/// It gives out no references. The compiler would assume that no other thread changes a referenced
/// word, and would not read the word again after a barrier.
///
/// Within one phase (a parallel loop of a [`Block`]), a word that one iteration changes may be
/// accessed by other iterations only if all of them use the `fetch_` methods.
pub trait Words: Copy {
    /// Reads word `i`.
    fn get(self, i: u32) -> u32;
    /// Writes word `i`.
    fn set(self, i: u32, value: u32);
    /// Adds `value` to word `i` atomically, wrapping on overflow, and returns the previous value.
    fn fetch_add(self, i: u32, value: u32) -> u32;
    /// Sets word `i` to the minimum of itself and `value` atomically, and returns the previous
    /// value.
    fn fetch_min(self, i: u32, value: u32) -> u32;
    /// Returns the sub-array of `len` words that begins at `start`.
    fn part(self, start: u32, len: u32) -> Self;

    /// Fills `words` from the array, beginning at index `start`.
    #[inline(always)]
    fn read(self, start: u32, words: &mut [u32]) {
        for i in 0..words.len() {
            words[i] = self.get(start + i as u32);
        }
    }

    /// Copies `words` into the array, beginning at index `start`.
    #[inline(always)]
    fn write(self, start: u32, words: &[u32]) {
        for i in 0..words.len() {
            self.set(start + i as u32, words[i]);
        }
    }
}

/// A block of threads that share fast memory and synchronise at barriers.
///
/// Every method but [`shared`](Self::shared) is a *phase*: a parallel loop over `n` items that ends
/// in a barrier. All threads must reach the same phases with the same `n`, and phases do not nest.
pub trait Block {
    /// The type of the block's shared memory.
    type Shared: Words;

    /// Whether one thread processes all items, in ascending order. A kernel may then choose a
    /// cheaper loop.
    const IS_SERIAL: bool = false;

    /// Returns the block's shared memory, whose initial contents are unspecified.
    fn shared(&self) -> Self::Shared;

    /// Calls `item` once for each of `0..n`, in no defined order.
    fn for_each(&self, n: u32, item: impl FnMut(u32));

    /// Returns to every thread the sum of `value(i)` over `0..n`, wrapping on overflow.
    fn sum(&self, n: u32, value: impl FnMut(u32) -> u32) -> u32;

    /// Computes an exclusive prefix sum, and returns the total.
    ///
    /// For each `i` in `0..n`, it calls `value(i)` and later `store(i, before, value(i))`, where
    /// `before` is the sum of the values of `0..i`. One thread makes both calls for an `i`, and
    /// makes no other call of `value` between them.
    fn scan(&self, n: u32, value: impl FnMut(u32) -> u32, store: impl FnMut(u32, u32, u32)) -> u32;
}
