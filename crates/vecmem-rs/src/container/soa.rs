//! [`SoaVector`], the container that owns the memory of a [`SoaView`].

use crate::{Container, Error, HostAccessible, MemoryResource, Record, SoaView};

/// A structure of arrays: records stored with one array for each field, all in one allocation.
/// [`soa!`](crate::soa!) declares the record type, and has an example.
pub type SoaVector<T, R> = Container<SoaView<T>, R>;

impl<T: Record, R: MemoryResource> SoaVector<T, R> {
    /// Creates `len` zeroed records.
    ///
    /// # Errors
    ///
    /// Fails if the records are too large for an arena, or cannot be allocated.
    pub fn zeroed(resource: R, len: usize) -> Result<Self, Error> {
        Self::with_layout(resource, |layout| layout.soa_view(len))
    }

    /// Returns the number of records.
    pub fn len(&self) -> usize {
        self.view.len() as usize
    }

    /// Returns whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }
}

impl<T: Record, R: HostAccessible> SoaVector<T, R> {
    /// Creates a copy of `records`, split into their fields.
    ///
    /// # Errors
    ///
    /// Fails if the records are too large for an arena, or cannot be allocated.
    pub fn from_slice(resource: R, records: &[T]) -> Result<Self, Error>
    where
        T: Clone,
    {
        let mut soa = Self::zeroed(resource, records.len())?;
        let (view, arena) = (soa.view, soa.arena());
        for (i, record) in (0..view.len()).zip(records) {
            view.set(arena, i, record.clone());
        }
        Ok(soa)
    }

    /// Returns record `i`, or `None` if `i` is out of range.
    pub fn get(&self, i: usize) -> Option<T> {
        (i < self.len()).then(|| self.view.get(self.const_arena(), i as u32))
    }

    /// Returns an iterator over copies of the records.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = T> {
        (0..self.view.len()).map(|i| self.view.get(self.const_arena(), i))
    }
}
