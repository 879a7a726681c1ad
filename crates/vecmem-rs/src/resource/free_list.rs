//! The list of free ranges in one chunk of an [`ArenaResource`](super::ArenaResource).

use std::collections::BTreeMap;
use std::ops::Range;

/// The free ranges of a chunk, with adjacent ones merged. The list is stored outside the chunk,
/// which the host may be unable to access.
#[derive(Debug)]
pub(super) struct FreeList {
    /// Maps the start of each free range to its end, both as byte offsets in the chunk.
    free: BTreeMap<usize, usize>,
    /// The size of the chunk.
    bytes: usize,
    /// No byte at or after this offset has ever been handed out, so those bytes are still zero.
    untouched: usize,
}

impl FreeList {
    pub fn new(bytes: usize) -> Self {
        Self { free: BTreeMap::from([(0, bytes)]), bytes, untouched: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn is_all_free(&self) -> bool {
        self.free.get(&0) == Some(&self.bytes)
    }

    /// Takes `bytes` from the first free range that is large enough. Returns the offset of the
    /// piece taken, and how many bytes at its start have been used before.
    pub fn take(&mut self, bytes: usize) -> Option<(usize, usize)> {
        let (&start, &end) = self.free.iter().find(|&(start, end)| end - start >= bytes)?;
        self.free.remove(&start);
        if start + bytes < end {
            self.free.insert(start + bytes, end);
        }
        let dirty = self.untouched.saturating_sub(start).min(bytes);
        self.untouched = self.untouched.max(start + bytes);
        Some((start, dirty))
    }

    /// Marks `range` as free, and merges it with the free ranges that it touches.
    pub fn give_back(&mut self, range: Range<usize>) {
        let end = self.free.remove(&range.end).unwrap_or(range.end);
        match self.free.range_mut(..range.start).next_back() {
            Some((_, before)) if *before == range.start => *before = end,
            _ => _ = self.free.insert(range.start, end),
        }
    }
}
