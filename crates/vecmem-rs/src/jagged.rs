//! Rows of different lengths.

use core::ops::Range;

use crate::{ConstArena, Plain, View};

/// Rows of different lengths, stored end to end.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct JaggedView<T> {
    /// Where each row starts in `items`, and then where the last one ends.
    pub offsets: View<u32>,
    /// The items of all rows.
    pub items: View<T>,
}

impl<T: Plain> JaggedView<T> {
    /// The number of rows.
    #[inline(always)]
    pub const fn row_count(self) -> u32 {
        self.offsets.len().saturating_sub(1)
    }

    /// The indices into `items` of one row.
    #[inline(always)]
    pub fn row<'a>(self, arena: impl Into<ConstArena<'a>>, row: u32) -> Range<u32> {
        self.rows(arena, row..row + 1)
    }

    /// The indices into `items` of neighbouring rows.
    #[inline(always)]
    pub fn rows<'a>(self, arena: impl Into<ConstArena<'a>>, rows: Range<u32>) -> Range<u32> {
        let arena = arena.into();
        self.offsets.get(arena, rows.start)..self.offsets.get(arena, rows.end)
    }
}
