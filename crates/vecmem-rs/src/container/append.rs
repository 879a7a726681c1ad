//! The owner of an [`AppendView`].

use crate::{AppendView, Container, Error, HostAccessible, MemoryResource, Plain, Vector};

/// A buffer that kernels append to. If it overflows, it tells what capacity would have been enough.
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
    /// An empty buffer with room for `capacity` items.
    pub fn with_capacity(resource: R, capacity: usize) -> Result<Self, Error> {
        Self::with_layout(resource, |layout| layout.append_view(capacity))
    }

    /// How many items fit.
    pub fn capacity(&self) -> usize {
        self.view.items.len() as usize
    }

    /// The number of items, or [`Error::Overflow`]. In device memory that takes a small transfer.
    pub fn count(&self) -> Result<usize, Error> {
        let (requested, capacity) =
            (self.buffer.fetch_first(self.view.requested)?, self.capacity());
        if requested > capacity as u64 {
            return Err(Error::Overflow { requested, capacity });
        }
        Ok(requested as usize)
    }

    /// Empties the buffer.
    pub fn clear(&mut self) -> Result<(), Error> {
        self.buffer.clear(self.view.requested.byte_range())
    }

    /// The items in the memory of `resource`, or [`Error::Overflow`]. It takes two transfers, the
    /// count and the items, where [`to`](Self::to) moves the whole capacity in one.
    pub fn to_vector<Q: MemoryResource>(&self, resource: Q) -> Result<Vector<T, Q>, Error> {
        let view = self.view.items.first(self.count()? as u32);
        let mut vector = Vector::<T, Q>::zeroed(resource, view.len() as usize)?;
        vector.buffer.copy_from(&self.buffer, view.byte_range())?;
        Ok(vector)
    }
}

impl<T: Plain, R: HostAccessible> AppendBuffer<T, R> {
    /// The items, or [`Error::Overflow`].
    pub fn items(&self) -> Result<&[T], Error> {
        Ok(&self.slice(self.view.items)[..self.count()?])
    }
}
