//! [`Buffer`], which owns the memory of an arena: one allocation that holds many arrays.
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::NonNull;

use crate::{Arena, ConstArena, Error, HostAccessible, Image, MemoryResource, Plain, Space, View};

/// The memory of one arena, allocated from the resource `R` and freed on drop.
#[derive(Debug)]
pub struct Buffer<R: MemoryResource> {
    base: NonNull<u8>,
    bytes: usize,
    resource: R,
}

// SAFETY: the buffer owns its memory alone.
unsafe impl<R: MemoryResource + Send> Send for Buffer<R> {}
// SAFETY: nothing is written through `&Buffer`.
unsafe impl<R: MemoryResource + Sync> Sync for Buffer<R> {}

impl<R: MemoryResource> Buffer<R> {
    /// Allocates `bytes` of zeroed memory from `resource`.
    ///
    /// # Errors
    ///
    /// Fails if the resource cannot allocate the memory.
    pub fn new(resource: R, bytes: usize) -> Result<Self, Error> {
        Ok(Self { base: resource.allocate(bytes.max(1))?, bytes, resource })
    }

    /// Copies `image`, a set of constant arrays on the host, to a new buffer from `resource`, and waits for
    /// the copy.
    ///
    /// # Errors
    ///
    /// Fails if the resource cannot allocate the memory, or its driver cannot do the copy.
    pub fn from_image(resource: R, image: &Image) -> Result<Self, Error> {
        let bytes = image.as_bytes();
        let buffer = Self::new(resource, bytes.len())?;
        // SAFETY: `bytes` and `buffer` have the same size, and nobody else has the buffer yet.
        unsafe {
            Space::Host.copy(bytes.as_ptr(), buffer.resource.space(), buffer.as_ptr(), bytes.len())
        }?;
        Ok(buffer)
    }

    /// Takes over an allocation.
    ///
    /// # Safety
    ///
    /// `base` must point to `bytes` initialised bytes that nothing else uses, and that
    /// `resource.deallocate(base, bytes)` frees. `bytes` must not be 0.
    pub(crate) unsafe fn from_raw(resource: R, base: NonNull<u8>, bytes: usize) -> Self {
        Self { base, bytes, resource }
    }

    /// Returns the size in bytes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Returns the address of the first byte, in the resource's own address space.
    pub fn as_ptr(&self) -> *mut u8 {
        self.base.as_ptr()
    }

    /// Returns the resource that the memory came from.
    pub fn resource(&self) -> &R {
        &self.resource
    }

    /// Returns references to the base address and the size, since CUDA takes a pointer to each
    /// argument of a kernel launch.
    #[cfg(feature = "cuda")]
    pub(crate) fn raw_parts(&self) -> (&NonNull<u8>, &usize) {
        (&self.base, &self.bytes)
    }

    /// Grows the buffer to at least `bytes`, and keeps its first `kept` bytes. An error changes
    /// nothing.
    pub(crate) fn grow(&mut self, bytes: usize, kept: usize) -> Result<(), Error> {
        if bytes > self.bytes {
            let mut larger = Buffer::new(&self.resource, bytes)?;
            larger.copy_from(self, 0..kept)?;
            // Dropping `larger` then frees the old memory.
            std::mem::swap(&mut self.base, &mut larger.base);
            std::mem::swap(&mut self.bytes, &mut larger.bytes);
        }
        Ok(())
    }

    /// Copies the range `bytes` of `from` to the start of this buffer. Either buffer may be on a
    /// device.
    pub(crate) fn copy_from(
        &mut self,
        from: &Buffer<impl MemoryResource>,
        bytes: Range<usize>,
    ) -> Result<(), Error> {
        let to = self.at(&(0..bytes.len()));
        // SAFETY: `at` checks both ranges. The borrows ensure that the buffers are distinct, and
        // that nothing else writes `from` or uses `self`.
        unsafe {
            from.resource.space().copy(from.at(&bytes), self.resource.space(), to, bytes.len())
        }
    }

    /// Zeroes the range `bytes`, on the host or on a device.
    pub(crate) fn clear(&mut self, bytes: Range<usize>) -> Result<(), Error> {
        // SAFETY: `at` checks the range, and the buffer is borrowed exclusively.
        unsafe { self.resource.space().zero(self.at(&bytes), bytes.len()) }
    }

    /// Returns a copy of the first element of `view`, from the host or from a device.
    pub(crate) fn fetch_first<T: Plain>(&self, view: View<T>) -> Result<T, Error> {
        let mut value = T::zeroed();
        assert!(!view.is_empty(), "an index reaches past its view");
        let (from, to) = (self.at(&view.byte_range()), (&raw mut value).cast());
        // SAFETY: `at` checks the range, which holds at least one `T`, and any bit pattern is a
        // valid `T`.
        unsafe { self.resource.space().copy(from, Space::Host, to, size_of::<T>()) }?;
        Ok(value)
    }

    /// Returns the address at which the range `bytes` starts. Panics if it reaches past the buffer.
    pub(crate) fn at(&self, bytes: &Range<usize>) -> *mut u8 {
        assert!(
            bytes.start <= bytes.end && bytes.end <= self.bytes,
            "a range reaches past its buffer"
        );
        self.as_ptr().wrapping_add(bytes.start)
    }
}

impl<R: HostAccessible> Buffer<R> {
    /// Returns a handle for reading and writing through views.
    pub fn arena(&mut self) -> Arena<'_> {
        // SAFETY: the buffer stays borrowed exclusively, and the handle stays on this thread.
        unsafe { Arena::from_raw(self.as_ptr(), self.bytes) }
    }

    /// Returns a handle for reading through views.
    #[inline(always)]
    pub fn const_arena(&self) -> ConstArena<'_> {
        // SAFETY: writing needs `&mut self`, which this borrow rules out.
        unsafe { ConstArena::from_raw(self.as_ptr(), self.bytes) }
    }

    /// Borrows the contents for reading as slices. The result's type does not depend on `R`.
    pub fn frozen(&self) -> Frozen<'_> {
        Frozen(self.const_arena())
    }

    /// Zeroes the range `bytes`. Panics if it reaches past the buffer.
    pub fn zero(&mut self, bytes: Range<usize>) {
        // SAFETY: `at` checks the range, and the buffer is borrowed exclusively.
        unsafe { self.at(&bytes).write_bytes(0, bytes.len()) }
    }

    /// Returns the elements of `view`. Panics if it reaches past the buffer.
    pub fn slice<T: Plain>(&self, view: View<T>) -> &[T] {
        self.frozen().slice(view)
    }

    /// Returns the elements of `view` for writing. Panics if it reaches past the buffer.
    pub fn slice_mut<T: Plain>(&mut self, view: View<T>) -> &mut [T] {
        let start = self.const_arena().start(view);
        // SAFETY: as in `Frozen::slice`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(start, view.len() as usize) }
    }
}

/// A read-only borrow of a [`Buffer`] that the host can access, without the buffer's resource type.
/// The buffer is "frozen": nothing writes to it during the borrow, so its arrays can be read as
/// slices.
#[derive(Clone, Copy, Debug)]
pub struct Frozen<'a>(ConstArena<'a>);

impl<'a> Frozen<'a> {
    /// Returns the elements of `view`. Panics if it reaches past the buffer.
    pub fn slice<T: Plain>(self, view: View<T>) -> &'a [T] {
        // SAFETY: `start` checks the bounds, any bit pattern is a valid `T`, and the buffer stays
        // borrowed.
        unsafe { std::slice::from_raw_parts(self.0.start(view), view.len() as usize) }
    }
}

impl<R: MemoryResource> Drop for Buffer<R> {
    fn drop(&mut self) {
        // SAFETY: this is the allocation that the buffer owns, and no borrow of it is left.
        unsafe { self.resource.deallocate(self.base, self.bytes.max(1)) }
    }
}
