//! The view of a jagged array.

use core::ops::Range;

use crate::{ConstArena, Plain, View};

/// A view of a jagged array: rows of different lengths, stored end to end.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct JaggedView<T> {
    /// The index in `items` at which each row starts, followed by the end of the last row.
    pub offsets: View<u32>,
    /// The items of all rows.
    pub items: View<T>,
}

impl<T: Plain> JaggedView<T> {
    /// Returns the number of rows.
    #[inline(always)]
    pub const fn row_count(self) -> u32 {
        self.offsets.len().saturating_sub(1)
    }

    /// Returns the range of `items` that one row covers.
    #[inline(always)]
    pub fn row<'a>(self, arena: impl Into<ConstArena<'a>>, row: u32) -> Range<u32> {
        self.rows(arena, row..row + 1)
    }

    /// Returns the range of `items` that consecutive rows cover.
    #[inline(always)]
    pub fn rows<'a>(self, arena: impl Into<ConstArena<'a>>, rows: Range<u32>) -> Range<u32> {
        let arena = arena.into();
        self.offsets.get(arena, rows.start)..self.offsets.get(arena, rows.end)
    }
}
