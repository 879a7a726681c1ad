//! [`Image`], which collects arrays of constant data in one allocation (an arena) on the host.

use crate::{Buffer, ConstArena, Error, Host, JaggedView, Layout, Plain, View};

/// An arena of constant data, such as a detector's geometry, that is filled on the host one array
/// at a time.
///
/// It is an image in the sense of a disk image: the bytes are copied to a device unchanged. Views
/// hold offsets and not addresses, so they are valid in the copy too.
#[derive(Debug)]
pub struct Image {
    layout: Layout,
    buffer: Buffer<Host>,
}

impl Image {
    /// Creates an empty image.
    ///
    /// # Errors
    ///
    /// Fails if the host is out of memory.
    pub fn new() -> Result<Self, Error> {
        Ok(Self { layout: Layout::new(), buffer: Buffer::new(Host, 0)? })
    }

    /// Appends a copy of `items`, and returns its view.
    ///
    /// # Errors
    ///
    /// Fails if the image would be too large for an arena, or if the host is out of memory.
    pub fn push<T: Plain>(&mut self, items: &[T]) -> Result<View<T>, Error> {
        let used = self.units();
        let view = self.layout.view(items.len())?;
        if self.layout.bytes() > self.buffer.bytes() {
            let mut larger = Buffer::new(Host, self.layout.bytes().next_power_of_two())?;
            larger.slice_mut(used).copy_from_slice(self.buffer.slice(used));
            self.buffer = larger;
        }
        self.buffer.slice_mut(view).copy_from_slice(items);
        Ok(view)
    }

    /// Appends a copy of `rows`, which may differ in length, and returns its view.
    ///
    /// # Errors
    ///
    /// Fails if the image would be too large for an arena, or if the host is out of memory.
    pub fn push_jagged<T: Plain>(&mut self, rows: &[Vec<T>]) -> Result<JaggedView<T>, Error> {
        let items = self.push(&rows.concat())?;
        let mut offsets = vec![0];
        offsets.extend(rows.iter().scan(0, |end, row| {
            *end += row.len() as u32;
            Some(*end)
        }));
        Ok(JaggedView { offsets: self.push(&offsets)?, items })
    }

    /// Returns the elements of `view` for writing. Panics if it reaches past the image.
    pub fn slice_mut<T: Plain>(&mut self, view: View<T>) -> &mut [T] {
        assert!(view.byte_range().end <= self.layout.bytes(), "a view reaches past its arena");
        self.buffer.slice_mut(view)
    }

    /// Returns a handle for reading the image on the host.
    #[inline(always)]
    pub fn arena(&self) -> ConstArena<'_> {
        self.buffer.const_arena()
    }

    /// Returns the bytes to copy to a device.
    pub fn as_bytes(&self) -> &[u8] {
        self.buffer.slice(self.units()).as_flattened()
    }

    /// Returns a view of all the bytes that are in use, as elements of `UNIT` bytes.
    fn units(&self) -> View<[u8; crate::arena::UNIT]> {
        View::new(0, (self.layout.bytes() / crate::arena::UNIT) as u32)
    }
}
