//! [`AppendBuffer`], the container that owns the memory of an [`AppendView`].

use crate::{AppendView, Container, Error, HostAccessible, MemoryResource, Plain, Vector};

/// A buffer that kernels append to. If it overflows, it reports the capacity that would have been
/// enough.
///
/// ```
/// use vecmem::{AppendBuffer, Error, Host};
///
/// let mut found = AppendBuffer::<u32, _>::with_capacity(Host, 2)?;
/// let view = found.view();
/// view.push(found.arena(), 7);
/// assert_eq!(found.items()?, [7]);
/// view.push(found.arena(), 8);
/// view.push(found.arena(), 9);
/// assert!(matches!(found.items(), Err(Error::Overflow { requested: 3, capacity: 2 })));
/// # Ok::<(), Error>(())
/// ```
pub type AppendBuffer<T, R> = Container<AppendView<T>, R>;

impl<T: Plain, R: MemoryResource> AppendBuffer<T, R> {
    /// Creates an empty buffer for at most `capacity` items.
    ///
    /// # Errors
    ///
    /// Fails if the buffer is too large for an arena, or cannot be allocated.
    pub fn with_capacity(resource: R, capacity: usize) -> Result<Self, Error> {
        Self::with_layout(resource, |layout| layout.append_view(capacity))
    }

    /// Returns the maximum number of items.
    pub fn capacity(&self) -> usize {
        self.view.items.len() as usize
    }

    /// Returns the number of items. If the buffer is on a device, the count is copied to the host.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Overflow`] if more items were appended than fit, or the error of the
    /// transfer.
    pub fn count(&self) -> Result<usize, Error> {
        let (requested, capacity) =
            (self.buffer.fetch_first(self.view.requested)?, self.capacity());
        if requested > capacity as u64 {
            return Err(Error::Overflow { requested, capacity });
        }
        Ok(requested as usize)
    }

    /// Empties the buffer.
    ///
    /// # Errors
    ///
    /// Fails if the buffer is in device memory and the driver reports an error.
    pub fn clear(&mut self) -> Result<(), Error> {
        self.buffer.clear(self.view.requested.byte_range())
    }

    /// Copies the items to a vector in the memory of `resource`. This takes two transfers, for the
    /// count and for the items, whereas [`to`](Self::to) moves the whole capacity in one.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Overflow`] if more items were appended than fit, or the error of the
    /// allocation or of a transfer.
    pub fn to_vector<Q: MemoryResource>(&self, resource: Q) -> Result<Vector<T, Q>, Error> {
        let view = self.view.items.first(self.count()? as u32);
        let mut vector = Vector::<T, Q>::zeroed(resource, view.len() as usize)?;
        vector.buffer.copy_from(&self.buffer, view.byte_range())?;
        Ok(vector)
    }
}

impl<T: Plain, R: HostAccessible> AppendBuffer<T, R> {
    /// Returns the items.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Overflow`] if more items were appended than fit.
    pub fn items(&self) -> Result<&[T], Error> {
        Ok(&self.slice(self.view.items)[..self.count()?])
    }
}
