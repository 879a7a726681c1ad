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

/// Owns one allocation from `R`, and knows the view `V` of its contents.
///
/// [`Vector`], [`JaggedVector`], [`SoaVector`] and [`AppendBuffer`] are all this type, with the
/// methods of their kind added. Views hold no addresses, so each is copied in a single transfer. `V`
/// can also be a struct of your own, to move several arrays together:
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
    /// How much of the buffer the view's layout takes.
    bytes: usize,
}

impl<V: Copy, R: MemoryResource> Container<V, R> {
    /// Zeroed memory for the views that `place` makes.
    pub fn with_layout(
        resource: R,
        place: impl FnOnce(&mut Layout) -> Result<V, Error>,
    ) -> Result<Self, Error> {
        let mut layout = Layout::new();
        let (view, bytes) = (place(&mut layout)?, layout.bytes());
        Ok(Self { buffer: Buffer::new(resource, bytes)?, view, bytes })
    }

    /// Zeroed memory with the layout of `other`, to copy it into later.
    pub fn zeroed_like(
        resource: R,
        other: &Container<V, impl MemoryResource>,
    ) -> Result<Self, Error> {
        let (view, bytes) = (other.view, other.bytes);
        Ok(Self { buffer: Buffer::new(resource, bytes)?, view, bytes })
    }

    /// The view of the contents. It is plain data, and reads nothing without an arena.
    pub fn view(&self) -> V {
        self.view
    }

    /// The size of the contents, which is what a copy moves.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The memory, which may be larger than the contents.
    pub fn buffer(&self) -> &Buffer<R> {
        &self.buffer
    }

    /// A copy in the memory of `resource`, made by one transfer that is complete on return.
    pub fn to<Q: MemoryResource>(&self, resource: Q) -> Result<Container<V, Q>, Error> {
        let mut copy = Container::zeroed_like(resource, self)?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// Takes on the sizes and the contents of `other`, by one transfer that is complete on return.
    /// It allocates only if its memory is too small.
    pub fn copy_from(&mut self, other: &Container<V, impl MemoryResource>) -> Result<(), Error> {
        self.take_layout(other)?;
        self.buffer.copy_from(&other.buffer, 0..other.bytes)
    }

    /// Takes on the sizes of `other`, and leaves the contents for a copy to overwrite.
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
    /// A handle for host code that reads and writes through the view, as a kernel does.
    pub fn arena(&mut self) -> Arena<'_> {
        self.buffer.arena()
    }

    /// A handle for host code that reads through the view.
    pub fn const_arena(&self) -> ConstArena<'_> {
        self.buffer.const_arena()
    }

    /// The elements of a part of the view. Panics if it reaches past the memory.
    pub fn slice<T: Plain>(&self, view: View<T>) -> &[T] {
        self.buffer.slice(view)
    }

    /// The elements of a part of the view, to be written. Panics if it reaches past the memory.
    pub fn slice_mut<T: Plain>(&mut self, view: View<T>) -> &mut [T] {
        self.buffer.slice_mut(view)
    }
}
