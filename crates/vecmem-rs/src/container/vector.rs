//! [`Vector`], the container that owns the memory of a [`View`].

use std::ops::{Deref, DerefMut};

use crate::{Container, Error, HostAccessible, MemoryResource, Plain, View};

/// An array in the memory of the resource `R`. If the host can access that memory, the vector
/// dereferences to a slice, and can grow.
///
/// ```
/// use vecmem::{Host, Vector};
///
/// let mut primes = Vector::from_slice(Host, &[5u32, 2])?;
/// primes.push(3)?;
/// primes.sort();
/// assert_eq!(*primes, [2, 3, 5]);
/// # Ok::<(), vecmem::Error>(())
/// ```
pub type Vector<T, R> = Container<View<T>, R>;

impl<T: Plain, R: MemoryResource> Vector<T, R> {
    /// Creates `len` zeroed elements.
    ///
    /// # Errors
    ///
    /// Fails if the vector is too large for an arena, or cannot be allocated.
    pub fn zeroed(resource: R, len: usize) -> Result<Self, Error> {
        Self::with_layout(resource, |layout| layout.view(len))
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.view.len() as usize
    }

    /// Returns whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// Keeps the first `len` elements, or all if there are fewer. It frees no memory.
    pub fn truncate(&mut self, len: usize) {
        self.view = self.view.first(len.min(self.len()) as u32);
        self.bytes = self.view.byte_range().end;
    }
}

impl<T: Plain, R: HostAccessible> Vector<T, R> {
    /// Creates a copy of `items`.
    ///
    /// # Errors
    ///
    /// Fails if the vector is too large for an arena, or cannot be allocated.
    pub fn from_slice(resource: R, items: &[T]) -> Result<Self, Error> {
        let mut vector = Self::zeroed(resource, items.len())?;
        vector.copy_from_slice(items);
        Ok(vector)
    }

    /// Appends `item`.
    ///
    /// # Errors
    ///
    /// Fails, and changes nothing, if the vector cannot grow.
    pub fn push(&mut self, item: T) -> Result<(), Error> {
        self.extend_from_slice(&[item])
    }

    /// Appends `items`.
    ///
    /// # Errors
    ///
    /// Fails, and changes nothing, if the vector cannot grow.
    pub fn extend_from_slice(&mut self, items: &[T]) -> Result<(), Error> {
        self.lengthen(items.len())?.copy_from_slice(items);
        Ok(())
    }

    /// Sets the length to `len`, by truncating or by appending copies of `item`.
    ///
    /// # Errors
    ///
    /// Fails, and changes nothing, if the vector cannot grow.
    pub fn resize(&mut self, len: usize, item: T) -> Result<(), Error> {
        self.truncate(len);
        self.lengthen(len - self.len())?.fill(item);
        Ok(())
    }

    /// Appends `count` elements with unspecified values, and returns them. An error changes
    /// nothing.
    fn lengthen(&mut self, count: usize) -> Result<&mut [T], Error> {
        let old = self.len();
        let elements = old.saturating_add(count);
        let len = u32::try_from(elements).map_err(|_| Error::TooLarge { elements })?;
        let view = self.view.with_len(len);
        let bytes = view.byte_range().end;
        if bytes > self.buffer.bytes() {
            self.buffer.grow(bytes.max(2 * self.buffer.bytes()), self.bytes)?;
        }
        (self.view, self.bytes) = (view, bytes);
        Ok(&mut self[old..])
    }
}

impl<T: Plain, R: HostAccessible> Deref for Vector<T, R> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.slice(self.view)
    }
}

impl<T: Plain, R: HostAccessible> DerefMut for Vector<T, R> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.slice_mut(self.view)
    }
}
