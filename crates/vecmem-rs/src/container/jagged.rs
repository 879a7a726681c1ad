//! [`JaggedVector`], the container that owns the memory of a [`JaggedView`].

use std::ops::{Index, IndexMut, Range};

use crate::{Container, Error, HostAccessible, JaggedView, MemoryResource, Plain};

/// An array of rows of different lengths. Offsets and items share one allocation, so a copy is one
/// transfer however many rows there are.
///
/// ```
/// use vecmem::{Host, JaggedVector};
///
/// let mut tracks = JaggedVector::from_rows(Host, &[vec![1u32, 2], vec![], vec![3]])?;
/// tracks[2][0] = 7;
/// assert_eq!(tracks.rows().collect::<Vec<_>>(), [&[1, 2][..], &[], &[7]]);
/// # Ok::<(), vecmem::Error>(())
/// ```
pub type JaggedVector<T, R> = Container<JaggedView<T>, R>;

impl<T: Plain, R: MemoryResource> JaggedVector<T, R> {
    /// Returns the number of rows.
    pub fn row_count(&self) -> usize {
        self.view.row_count() as usize
    }

    /// Returns the total number of items in all rows.
    pub fn item_count(&self) -> usize {
        self.view.items.len() as usize
    }
}

impl<T: Plain, R: HostAccessible> JaggedVector<T, R> {
    /// Creates zeroed rows with the lengths `lens`.
    ///
    /// # Errors
    ///
    /// Fails if the rows are too large for an arena, or cannot be allocated.
    pub fn with_row_lens(resource: R, lens: &[usize]) -> Result<Self, Error> {
        let items = lens.iter().fold(0, |sum, &len| len.saturating_add(sum));
        let mut jagged =
            Self::with_layout(resource, |layout| layout.jagged_view(lens.len(), items))?;
        let mut end = 0;
        for (offset, &len) in jagged.slice_mut(jagged.view.offsets)[1..].iter_mut().zip(lens) {
            // `jagged_view` has checked that the sum of the lengths fits in a `u32`.
            end += len as u32;
            *offset = end;
        }
        Ok(jagged)
    }

    /// Creates a copy of `rows`.
    ///
    /// # Errors
    ///
    /// Fails if the rows are too large for an arena, or cannot be allocated.
    pub fn from_rows(resource: R, rows: &[impl AsRef<[T]>]) -> Result<Self, Error> {
        let lens: Vec<_> = rows.iter().map(|row| row.as_ref().len()).collect();
        let mut jagged = Self::with_row_lens(resource, &lens)?;
        for (i, row) in rows.iter().enumerate() {
            jagged[i].copy_from_slice(row.as_ref());
        }
        Ok(jagged)
    }

    /// Returns an iterator over the rows.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[T]> {
        (0..self.row_count()).map(|row| &self[row])
    }

    /// Returns the range of the array of all items that `row` covers.
    fn span(&self, row: usize) -> Range<usize> {
        let offsets = self.slice(self.view.offsets);
        offsets[row] as usize..offsets[row + 1] as usize
    }
}

impl<T: Plain, R: HostAccessible> Index<usize> for JaggedVector<T, R> {
    type Output = [T];

    fn index(&self, row: usize) -> &[T] {
        &self.slice(self.view.items)[self.span(row)]
    }
}

impl<T: Plain, R: HostAccessible> IndexMut<usize> for JaggedVector<T, R> {
    fn index_mut(&mut self, row: usize) -> &mut [T] {
        let span = self.span(row);
        &mut self.slice_mut(self.view.items)[span]
    }
}
