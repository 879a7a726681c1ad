//! [`View`], which locates one array within an arena: an allocation that holds many arrays.

use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use crate::arena::UNIT;

/// An array of `T` in an arena, given by its offset and its length. The default view is empty.
#[repr(C)]
pub struct View<T> {
    /// The distance from the start of the arena, in units of [`UNIT`] bytes.
    offset: u32,
    len: u32,
    element: PhantomData<fn() -> T>,
}

impl<T> View<T> {
    /// Creates a view of `len` elements at `offset`, which is in units of [`UNIT`] bytes.
    pub(crate) const fn new(offset: u32, len: u32) -> Self {
        Self { offset, len, element: PhantomData }
    }

    /// Returns the number of elements.
    #[inline(always)]
    pub const fn len(self) -> u32 {
        self.len
    }

    /// Returns whether there are no elements.
    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Returns a view of the first `len` elements, or of all if there are fewer.
    #[inline(always)]
    pub fn first(self, len: u32) -> Self {
        Self::new(self.offset, len.min(self.len))
    }

    /// Returns a view of the same bytes as elements of type `U`. It has as many elements as fit, up
    /// to `u32::MAX`.
    pub fn cast<U>(self) -> View<U> {
        let len = self.byte_range().len().checked_div(size_of::<U>()).unwrap_or(0);
        View::new(self.offset, u32::try_from(len).unwrap_or(u32::MAX))
    }

    /// Returns a view with the same start and the length `len`, which may be longer.
    #[cfg(feature = "std")]
    pub(crate) const fn with_len(self, len: u32) -> Self {
        Self::new(self.offset, len)
    }

    /// Returns the range of the arena's bytes that the view covers.
    #[inline(always)]
    pub const fn byte_range(self) -> Range<usize> {
        let start = self.offset as usize * UNIT;
        start..start + self.len as usize * size_of::<T>()
    }
}

impl<T> Clone for View<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<T> {}

impl<T> Default for View<T> {
    fn default() -> Self {
        Self::new(0, 0)
    }
}

impl<T> fmt::Debug for View<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View({} elements in bytes {:?})", self.len, self.byte_range())
    }
}
