//! Containers: a buffer, together with the view of what is in it.

mod append;
mod jagged;
mod soa;
mod vector;

pub use append::AppendBuffer;
pub use jagged::JaggedVector;
pub use soa::SoaVector;
pub use vector::Vector;

use crate::{
    Arena, Buffer, ConstArena, Error, HostAccessible, Layout, MemoryResource, Plain, View,
};

/// One allocation from the resource `R`, together with the view `V` of its contents.
///
/// [`Vector`], [`JaggedVector`], [`SoaVector`] and [`AppendBuffer`] are aliases of this type, each
/// with methods of its own. Views hold offsets and not addresses, so any container is copied in a
/// single transfer. `V` can also be a struct of your own, to move several arrays together:
///
/// ```
/// use vecmem::{AppendView, Container, Host, View};
///
/// #[derive(Clone, Copy)]
/// #[repr(C)]
/// struct Event {
///     charges: View<f32>,
///     kept: AppendView<u32>,
/// }
///
/// let mut event = Container::with_layout(Host, |layout| {
///     Ok(Event { charges: layout.view(3)?, kept: layout.append_view(3)? })
/// })?;
/// let charges = event.view().charges;
/// event.slice_mut(charges).fill(1.5);
/// assert_eq!(event.to(Host)?.slice(charges), [1.5; 3]);
/// # Ok::<(), vecmem::Error>(())
/// ```
#[derive(Debug)]
pub struct Container<V, R: MemoryResource> {
    pub(crate) buffer: Buffer<R>,
    pub(crate) view: V,
    /// The number of bytes of the buffer that the contents take.
    bytes: usize,
}

impl<V: Copy, R: MemoryResource> Container<V, R> {
    /// Allocates zeroed memory for the views that `place` creates in a [`Layout`].
    ///
    /// # Errors
    ///
    /// Fails if `place` does, or if the memory cannot be allocated.
    pub fn with_layout(
        resource: R,
        place: impl FnOnce(&mut Layout) -> Result<V, Error>,
    ) -> Result<Self, Error> {
        let mut layout = Layout::new();
        let (view, bytes) = (place(&mut layout)?, layout.bytes());
        Ok(Self { buffer: Buffer::new(resource, bytes)?, view, bytes })
    }

    /// Allocates zeroed memory with the layout of `other`, so that `other` can be copied into it
    /// later.
    ///
    /// # Errors
    ///
    /// Fails if the memory cannot be allocated.
    pub fn zeroed_like(
        resource: R,
        other: &Container<V, impl MemoryResource>,
    ) -> Result<Self, Error> {
        let (view, bytes) = (other.view, other.bytes);
        Ok(Self { buffer: Buffer::new(resource, bytes)?, view, bytes })
    }

    /// Returns the view of the contents. A view holds only offsets and lengths, so reading through
    /// it also needs a handle to the memory, such as [`const_arena`](Self::const_arena) returns.
    pub fn view(&self) -> V {
        self.view
    }

    /// Returns the size of the contents in bytes, which is how much a copy transfers.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Returns the underlying buffer, which may be larger than the contents.
    pub fn buffer(&self) -> &Buffer<R> {
        &self.buffer
    }

    /// Returns a copy in the memory of `resource`, made by one transfer that is complete on return.
    ///
    /// # Errors
    ///
    /// Fails if the allocation or the transfer does.
    pub fn to<Q: MemoryResource>(&self, resource: Q) -> Result<Container<V, Q>, Error> {
        let mut copy = Container::zeroed_like(resource, self)?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// Replaces the layout and the contents with those of `other`, by one transfer that is complete
    /// on return. It allocates only if the buffer is too small.
    ///
    /// # Errors
    ///
    /// Fails if the allocation or the transfer does.
    pub fn copy_from(&mut self, other: &Container<V, impl MemoryResource>) -> Result<(), Error> {
        self.take_layout(other)?;
        self.buffer.copy_from(&other.buffer, 0..other.bytes)
    }

    /// Adopts the layout of `other`, and leaves the contents for a copy to overwrite.
    pub(crate) fn take_layout(
        &mut self,
        other: &Container<V, impl MemoryResource>,
    ) -> Result<(), Error> {
        self.buffer.grow(other.bytes, 0)?;
        (self.view, self.bytes) = (other.view, other.bytes);
        Ok(())
    }
}

impl<V, R: HostAccessible> Container<V, R> {
    /// Returns a handle with which host code reads and writes through the view, as a kernel does.
    pub fn arena(&mut self) -> Arena<'_> {
        self.buffer.arena()
    }

    /// Returns a handle with which host code reads through the view.
    pub fn const_arena(&self) -> ConstArena<'_> {
        self.buffer.const_arena()
    }

    /// Returns the elements of one of the container's arrays. Panics if `view` reaches past the
    /// buffer.
    pub fn slice<T: Plain>(&self, view: View<T>) -> &[T] {
        self.buffer.slice(view)
    }

    /// Returns the elements of one of the container's arrays for writing. Panics if `view` reaches
    /// past the buffer.
    pub fn slice_mut<T: Plain>(&mut self, view: View<T>) -> &mut [T] {
        self.buffer.slice_mut(view)
    }
}
