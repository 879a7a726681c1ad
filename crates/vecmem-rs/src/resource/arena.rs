//! A memory resource that cuts many small allocations (*pieces*) out of a few large ones
//! (*chunks*). It is an *adaptor*: it gets the chunks from another resource, its *upstream*.
//!
//! "Arena" is meant here as in "arena allocator". It is unrelated to [`Arena`](crate::Arena), the
//! handle through which views are read.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Mutex;

use super::free_list::FreeList;
use super::{Block, lock};
use crate::{DeviceAccessible, Error, HostAccessible, MemoryResource, Space};

/// Allocations are multiples of this many bytes, so that they keep the alignment that the CUDA
/// driver gives.
const GRANULARITY: usize = 256;

/// Rounds `bytes` up to a multiple of [`GRANULARITY`] that is not 0.
fn rounded(bytes: usize) -> usize {
    // A size that cannot be rounded is left for the upstream to refuse.
    bytes.max(1).checked_next_multiple_of(GRANULARITY).unwrap_or(bytes)
}

/// One allocation from the upstream resource, with the list of its free ranges.
#[derive(Debug)]
struct Chunk {
    base: Block,
    free: FreeList,
}

impl Chunk {
    /// Takes a piece of `bytes`. Returns its address, and how many bytes at its start were used
    /// before and so need zeroing.
    fn take(&mut self, bytes: usize) -> Option<(NonNull<u8>, usize)> {
        let (start, dirty) = self.free.take(bytes)?;
        Some((NonNull::new(self.base.0.as_ptr().wrapping_add(start))?, dirty))
    }
}

/// An adaptor that takes large chunks from its upstream resource, and serves allocations of any
/// size from the first free range that fits.
///
/// Freed pieces merge with their free neighbours, so memory can be reused for another size, unlike
/// in a [`CachingPool`](crate::CachingPool). Only bytes that were used before are zeroed again. If
/// the upstream fails, the adaptor frees its unused chunks and tries once more.
///
/// ```
/// use vecmem::{ArenaResource, Buffer, Host};
///
/// let arena = ArenaResource::new(Host, 1 << 20);
/// let small = [Buffer::new(&arena, 300_000)?, Buffer::new(&arena, 700_000)?];
/// drop(small);
/// let _large = Buffer::new(&arena, 1 << 20)?;
/// assert_eq!(arena.reserved_bytes(), 1 << 20);
/// # Ok::<(), vecmem::Error>(())
/// ```
#[derive(Debug)]
pub struct ArenaResource<R: MemoryResource> {
    upstream: R,
    chunk_bytes: usize,
    /// The chunks, by their address.
    chunks: Mutex<BTreeMap<usize, Chunk>>,
}

impl<R: MemoryResource> ArenaResource<R> {
    /// Creates an adaptor that grows by `chunk_bytes` when it is full, or by the size of a larger
    /// request.
    pub fn new(upstream: R, chunk_bytes: usize) -> Self {
        Self { upstream, chunk_bytes: rounded(chunk_bytes), chunks: Mutex::default() }
    }

    /// Returns the resource that the chunks come from.
    pub fn upstream(&self) -> &R {
        &self.upstream
    }

    /// Returns the total size of all chunks in bytes, used or not.
    pub fn reserved_bytes(&self) -> usize {
        lock(&self.chunks).values().map(|chunk| chunk.free.bytes()).sum()
    }

    /// Frees the chunks that hold no allocation, and returns their total size in bytes.
    pub fn release(&self) -> usize {
        let idle: Vec<_> =
            lock(&self.chunks).extract_if(.., |_, chunk| chunk.free.is_all_free()).collect();
        for (_, chunk) in &idle {
            // SAFETY: the upstream made the chunk with this size, and no piece of it is in use.
            unsafe { self.upstream.deallocate(chunk.base.0, chunk.free.bytes()) };
        }
        idle.iter().map(|(_, chunk)| chunk.free.bytes()).sum()
    }

    /// Adds a chunk, and returns a piece of `bytes` at its start.
    fn grow(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let chunk_bytes = bytes.max(self.chunk_bytes);
        let base = match self.upstream.allocate(chunk_bytes) {
            Err(_) if self.release() > 0 => self.upstream.allocate(chunk_bytes),
            first_try => first_try,
        }?;
        let mut free = FreeList::new(chunk_bytes);
        free.take(bytes);
        lock(&self.chunks).insert(base.addr().get(), Chunk { base: Block(base), free });
        Ok(base)
    }
}

// SAFETY: pieces are disjoint parts of the upstream's chunks, and start at multiples of
// `GRANULARITY`. `allocate` zeroes the bytes of a piece that were used before.
unsafe impl<R: MemoryResource> MemoryResource for ArenaResource<R> {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let size = rounded(bytes);
        let piece = lock(&self.chunks).values_mut().find_map(|chunk| chunk.take(size));
        let Some((base, dirty)) = piece else { return self.grow(size) };
        if dirty > 0 {
            // SAFETY: the piece has `size` bytes, and is this call's alone.
            unsafe {
                let zeroed = self.space().zero(base.as_ptr(), dirty.min(bytes));
                zeroed.inspect_err(|_| self.deallocate(base, bytes))?;
            }
        }
        Ok(base)
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize) {
        let address = base.addr().get();
        if let Some((chunk_address, chunk)) = lock(&self.chunks).range_mut(..=address).next_back() {
            let start = address - chunk_address;
            chunk.free.give_back(start..start + rounded(bytes));
        }
    }

    fn space(&self) -> Space {
        self.upstream.space()
    }
}

// SAFETY: the memory is `R`'s.
unsafe impl<R: HostAccessible> HostAccessible for ArenaResource<R> {}
// SAFETY: the memory is `R`'s.
unsafe impl<R: DeviceAccessible> DeviceAccessible for ArenaResource<R> {}

impl<R: MemoryResource> Drop for ArenaResource<R> {
    fn drop(&mut self) {
        // A chunk leaks if one of its pieces was never freed, as that piece would have leaked
        // without this adaptor.
        self.release();
    }
}
