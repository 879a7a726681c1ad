//! Owning an arena's memory.
#![allow(unsafe_code)]

use std::alloc;
use std::ptr::NonNull;

use crate::arena::UNIT;
use crate::{Arena, ConstArena, Error, Plain, View};

/// A source of memory.
///
/// # Safety
///
/// `allocate` must return zeroed memory of the size asked for, aligned to 16 bytes at least, that
/// stays valid and unshared until it is passed to `deallocate`.
pub unsafe trait MemoryResource {
    /// Allocates `bytes`, which is not 0.
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error>;

    /// Frees an allocation.
    ///
    /// # Safety
    ///
    /// `base` and `bytes` must be those of one call of `allocate`, and not be used again.
    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize);
}

/// A [`MemoryResource`] whose memory the host can read and write.
///
/// # Safety
///
/// Its pointers must be valid on the host.
pub unsafe trait HostAccessible: MemoryResource {}

/// The host's heap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Host;

// SAFETY: the global allocator keeps these promises.
unsafe impl MemoryResource for Host {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let layout = alloc::Layout::from_size_align(bytes.max(1), UNIT).ok();
        // SAFETY: the size is not 0.
        let base = layout.and_then(|layout| NonNull::new(unsafe { alloc::alloc_zeroed(layout) }));
        base.ok_or(Error::OutOfHostMemory { bytes })
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize) {
        // SAFETY: `allocate` made this pointer with this layout.
        unsafe {
            alloc::dealloc(
                base.as_ptr(),
                alloc::Layout::from_size_align_unchecked(bytes.max(1), UNIT),
            );
        }
    }
}

// SAFETY: it is the host's own memory.
unsafe impl HostAccessible for Host {}

/// Owns the memory of one arena, zeroed at first.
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
    /// Allocates `bytes` from `resource`.
    pub fn new(resource: R, bytes: usize) -> Result<Self, Error> {
        Ok(Self { base: resource.allocate(bytes.max(1))?, bytes, resource })
    }

    /// The size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The first byte's address, in the resource's own address space.
    pub fn as_ptr(&self) -> *mut u8 {
        self.base.as_ptr()
    }

    /// Where the memory came from.
    pub fn resource(&self) -> &R {
        &self.resource
    }
}

impl<R: HostAccessible> Buffer<R> {
    /// A handle for code that reads and writes through views.
    pub fn arena(&mut self) -> Arena<'_> {
        // SAFETY: the buffer stays borrowed exclusively, and the handle stays on this thread.
        unsafe { Arena::from_raw(self.as_ptr(), self.bytes) }
    }

    /// A handle for code that reads through views.
    #[inline(always)]
    pub fn const_arena(&self) -> ConstArena<'_> {
        // SAFETY: writing needs `&mut self`, which this borrow rules out.
        unsafe { ConstArena::from_raw(self.as_ptr(), self.bytes) }
    }

    /// Its contents as slices, with no word of where they came from.
    pub fn frozen(&self) -> Frozen<'_> {
        Frozen(self.const_arena())
    }

    /// Sets `bytes` to zero. Panics if they reach past the buffer.
    pub fn zero(&mut self, bytes: std::ops::Range<usize>) {
        assert!(bytes.start <= bytes.end && bytes.end <= self.bytes);
        // SAFETY: the range is in the buffer, which is borrowed exclusively.
        unsafe { self.as_ptr().add(bytes.start).write_bytes(0, bytes.len()) }
    }

    /// The elements of `view`. Panics if it reaches past the buffer.
    pub fn slice<T: Plain>(&self, view: View<T>) -> &[T] {
        self.frozen().slice(view)
    }

    /// The elements of `view`, to be written. Panics if it reaches past the buffer.
    pub fn slice_mut<T: Plain>(&mut self, view: View<T>) -> &mut [T] {
        let start = self.const_arena().start(view);
        // SAFETY: as in `Frozen::slice`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(start, view.len() as usize) }
    }
}

/// A buffer in host memory that nobody writes while this lives.
#[derive(Clone, Copy, Debug)]
pub struct Frozen<'a>(ConstArena<'a>);

impl<'a> Frozen<'a> {
    /// The elements of `view`. Panics if it reaches past the buffer.
    pub fn slice<T: Plain>(self, view: View<T>) -> &'a [T] {
        // SAFETY: `start` checks the bounds, any bits are a `T`, and the buffer stays borrowed.
        unsafe { std::slice::from_raw_parts(self.0.start(view), view.len() as usize) }
    }
}

impl<R: MemoryResource> Drop for Buffer<R> {
    fn drop(&mut self) {
        // SAFETY: this is the allocation made in `new`, and no borrow of it is left.
        unsafe { self.resource.deallocate(self.base, self.bytes.max(1)) }
    }
}
