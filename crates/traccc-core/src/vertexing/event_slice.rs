//! One event's part of an array that covers the whole batch.

use core::ops::Range;

use algebra::Real;
use vecmem::{Arena, Plain, View};

use crate::scan::partition_point;

/// The elements of a batch-wide array that belong to one event.
#[derive(Clone, Copy)]
pub(super) struct EventSlice<'a, T> {
    pub work: Arena<'a>,
    pub view: View<T>,
    pub first: u32,
    pub len: u32,
}

impl<T: Plain> EventSlice<'_, T> {
    #[inline(always)]
    pub fn get(&self, i: u32) -> T {
        self.view.get(self.work, self.first + i)
    }

    #[inline(always)]
    pub fn set(&self, i: u32, value: T) {
        self.view.set(self.work, self.first + i, value);
    }

    /// Returns the indices of the elements within `reach` of `z`. The elements must be sorted by `z_of`.
    #[inline(always)]
    pub fn within<S: Real>(&self, z_of: impl Fn(&T) -> S, z: S, reach: S) -> Range<u32> {
        let first = partition_point(
            self.len,
            #[inline(always)]
            |i| z_of(&self.get(i)) < z - reach,
        );
        let end = partition_point(
            self.len,
            #[inline(always)]
            |i| z_of(&self.get(i)) <= z + reach,
        );
        first..end
    }

    /// Calls `visit` with the index and the value of each element within `reach` of `z`, in order. The elements
    /// must be sorted by `z_of`.
    #[inline(always)]
    pub fn near<S: Real>(
        &self,
        z_of: impl Fn(&T) -> S,
        z: S,
        reach: S,
        mut visit: impl FnMut(u32, T),
    ) {
        // With both ends known, a GPU's loads do not wait for each other.
        for i in self.within(z_of, z, reach) {
            visit(i, self.get(i));
        }
    }
}
