//! Assigning offsets in an arena to arrays.

use crate::arena::UNIT;
use crate::{AppendView, Error, JaggedView, Placer, Record, SoaView, View};

/// The size of a GPU cache line, in bytes. Arrays start at multiples of it, so that the loads of
/// neighbouring threads touch as few cache lines as possible.
const ALIGNMENT: usize = 128;

/// Assigns offsets in an arena to arrays and returns their views, before any memory is allocated.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    bytes: usize,
}

impl Layout {
    /// Creates an empty layout.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates a layout whose first array starts at `byte`, rounded up to a cache line of 128
    /// bytes.
    pub fn starting_at(byte: usize) -> Self {
        Self { bytes: byte.next_multiple_of(ALIGNMENT) }
    }

    /// Places an array of `len` elements.
    ///
    /// # Errors
    ///
    /// Returns [`Error::TooLarge`] if the array does not fit in an arena.
    pub fn view<T>(&mut self, len: usize) -> Result<View<T>, Error> {
        let too_large = |_| Error::TooLarge { elements: len };
        let offset = u32::try_from(self.bytes / UNIT).map_err(too_large)?;
        let view = View::new(offset, u32::try_from(len).map_err(too_large)?);
        let next = view.byte_range().end.next_multiple_of(ALIGNMENT);
        u32::try_from(next / UNIT).map_err(too_large)?;
        self.bytes = next;
        Ok(view)
    }

    /// Places a buffer to which kernels can append up to `capacity` elements.
    ///
    /// # Errors
    ///
    /// Returns [`Error::TooLarge`] if the buffer does not fit in an arena.
    pub fn append_view<T>(&mut self, capacity: usize) -> Result<AppendView<T>, Error> {
        Ok(AppendView { requested: self.view(1)?, items: self.view(capacity)? })
    }

    /// Places `rows` rows that have `items` elements in all. In zeroed memory every row is empty.
    ///
    /// # Errors
    ///
    /// Returns [`Error::TooLarge`] if the rows do not fit in an arena.
    pub fn jagged_view<T>(&mut self, rows: usize, items: usize) -> Result<JaggedView<T>, Error> {
        Ok(JaggedView { offsets: self.view(rows.saturating_add(1))?, items: self.view(items)? })
    }

    /// Places `len` records, with an array for each field.
    ///
    /// # Errors
    ///
    /// Returns [`Error::TooLarge`] if the records do not fit in an arena.
    pub fn soa_view<T: Record>(&mut self, len: usize) -> Result<SoaView<T>, Error> {
        SoaView::place(self, len)
    }

    /// Returns the size in bytes of an arena that holds everything placed so far.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Placer for Layout {
    type Error = Error;

    fn place<T>(&mut self, len: usize) -> Result<View<T>, Error> {
        self.view(len)
    }
}
