//! A buffer that many threads append to.

use crate::{Arena, Plain, View};

/// A view of a buffer that the threads of a kernel append to, in no defined order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AppendView<T> {
    /// A single counter of the items that threads tried to append. It keeps counting past the
    /// capacity, which shows how much capacity was needed.
    pub requested: View<u64>,
    /// The storage for the items. Its length is the capacity.
    pub items: View<T>,
}

impl<T: Plain> AppendView<T> {
    /// Reserves `count` consecutive slots, and returns the index of the first, or `None` if they do
    /// not fit.
    #[cfg(target_has_atomic = "64")]
    #[inline(always)]
    pub fn reserve(self, arena: Arena<'_>, count: u32) -> Option<u32> {
        let first = self.requested.fetch_add(arena, 0, u64::from(count));
        (first + u64::from(count) <= u64::from(self.items.len())).then_some(first as u32)
    }

    /// Appends `item` if it fits. [`len`](Self::len) tells afterwards whether all items have
    /// fitted.
    #[cfg(target_has_atomic = "64")]
    #[inline(always)]
    pub fn push(self, arena: Arena<'_>, item: T) {
        if let Some(slot) = self.reserve(arena, 1) {
            self.items.set(arena, slot, item);
        }
    }

    /// Returns the number of items, or `None` if some did not fit. Do not call it in a kernel
    /// launch that also appends to this buffer.
    #[inline(always)]
    pub fn len(self, arena: Arena<'_>) -> Option<u32> {
        let requested = self.requested.get(arena, 0);
        (requested <= u64::from(self.items.len())).then_some(requested as u32)
    }

    /// Empties the buffer.
    #[inline(always)]
    pub fn clear(self, arena: Arena<'_>) {
        self.requested.set(arena, 0, 0);
    }
}
