//! The owner of a [`SoaView`].

use crate::{Container, Error, HostAccessible, MemoryResource, Record, SoaView};

/// Records with an array for each field, all in one allocation. [`soa!`](crate::soa!) declares the
/// record, and has an example.
pub type SoaVector<T, R> = Container<SoaView<T>, R>;

impl<T: Record, R: MemoryResource> SoaVector<T, R> {
    /// `len` records of zero bits.
    pub fn zeroed(resource: R, len: usize) -> Result<Self, Error> {
        Self::with_layout(resource, |layout| layout.soa_view(len))
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.view.len() as usize
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }
}

impl<T: Record, R: HostAccessible> SoaVector<T, R> {
    /// A copy of `records`, split into their fields.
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

    /// Record `i`, if there is one.
    pub fn get(&self, i: usize) -> Option<T> {
        (i < self.len()).then(|| self.view.get(self.const_arena(), i as u32))
    }

    /// The records in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = T> {
        (0..self.view.len()).map(|i| self.view.get(self.const_arena(), i))
    }
}
