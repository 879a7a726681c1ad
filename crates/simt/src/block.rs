//! The two traits that cooperative kernels are written against.

/// Words of a GPU block's shared memory that [`Block::scan`] and [`Block::sum`] keep for
/// themselves. A launch asks for these on top of what its kernel uses.
pub const RESERVED_WORDS: u32 = 32;

/// 32-bit words that the threads of one block work on together.
///
/// There is no way to a reference: the compiler would assume that nobody else writes behind it,
/// and drop the reload after a barrier. Within a phase, a word that one item changes may be touched
/// by other items only if all of them use the `fetch_` methods.
pub trait Words: Copy {
    /// Reads word `i`.
    fn get(self, i: u32) -> u32;
    /// Writes word `i`.
    fn set(self, i: u32, value: u32);
    /// Adds to word `i` atomically, wrapping, and returns what it held.
    fn fetch_add(self, i: u32, value: u32) -> u32;
    /// Lowers word `i` to `value` atomically, and returns what it held.
    fn fetch_min(self, i: u32, value: u32) -> u32;
    /// The `len` words from `start` on.
    fn part(self, start: u32, len: u32) -> Self;

    /// Reads the words from `start` on.
    #[inline(always)]
    fn read(self, start: u32, words: &mut [u32]) {
        for i in 0..words.len() {
            words[i] = self.get(start + i as u32);
        }
    }

    /// Writes the words from `start` on.
    #[inline(always)]
    fn write(self, start: u32, words: &[u32]) {
        for i in 0..words.len() {
            self.set(start + i as u32, words[i]);
        }
    }
}

/// A group of threads that share fast memory and meet at barriers.
///
/// Every method but [`shared`](Self::shared) is a phase. All threads must reach the same phases
/// with the same `n`, and phases do not nest.
pub trait Block {
    /// The block's shared memory.
    type Shared: Words;

    /// Whether one thread takes all items, in rising order. A kernel may then choose a cheaper loop.
    const IS_SERIAL: bool = false;

    /// The shared memory. What it holds at first is unspecified.
    fn shared(&self) -> Self::Shared;

    /// Calls `item` once for each of `0..n`, in no defined order.
    fn for_each(&self, n: u32, item: impl FnMut(u32));

    /// The wrapping sum of `value` over `0..n`, known to every thread.
    fn sum(&self, n: u32, value: impl FnMut(u32) -> u32) -> u32;

    /// Exclusive prefix sum: for each `i` in `0..n`, calls `value(i)` and later
    /// `store(i, sum of the values before i, value(i))`, on the same thread and before that thread's
    /// next `value`. Returns the total.
    fn scan(&self, n: u32, value: impl FnMut(u32) -> u32, store: impl FnMut(u32, u32, u32)) -> u32;
}
