//! A memory resource that keeps freed blocks of memory for later requests. It is an *adaptor*: it
//! gets new blocks from another resource, its *upstream*.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use super::{Block, lock};
use crate::{Buffer, DeviceAccessible, Error, HostAccessible, MemoryResource, Space};

/// The size of the smallest block, in bytes.
const SMALLEST_CLASS: usize = 256;

/// Returns the size class of a request: the size of the block that serves `bytes`. There are four
/// classes for each power of two, so at most a fifth of a block is wasted.
fn class_of(bytes: usize) -> usize {
    let bytes = bytes.max(SMALLEST_CLASS);
    // A size that cannot be rounded is left for the upstream to refuse.
    // Round up to a multiple of a quarter of the largest power of two that is at most `bytes`.
    bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 2)).unwrap_or(bytes)
}

/// The freed blocks that a pool holds.
#[derive(Debug, Default)]
struct Cache {
    /// The blocks, by their size class, which is their size in bytes.
    by_class: BTreeMap<usize, Vec<Block>>,
    bytes: usize,
    blocks: usize,
}

impl Cache {
    /// Removes the smallest block whose class is in `classes`, and returns it with its class.
    fn take(&mut self, classes: impl RangeBounds<usize>) -> Option<(Block, usize)> {
        let mut lists = self.by_class.range_mut(classes);
        let (block, class) = lists.find_map(|(&class, blocks)| Some((blocks.pop()?, class)))?;
        self.bytes -= class;
        self.blocks -= 1;
        Some((block, class))
    }
}

/// An adaptor that keeps freed blocks, and serves later requests of about the same size from them.
///
/// Reusing a block costs only the time to zero it. If the upstream resource fails, the pool frees
/// what it has cached and tries once more.
///
/// ```
/// use vecmem::{CachingPool, Host, Instrumented, Vector};
///
/// let pool = CachingPool::new(Instrumented::new(Host));
/// for event in 0..100 {
///     let energies = Vector::<f32, _>::zeroed(&pool, 900 + event)?;
///     assert_eq!(energies.len(), 900 + event);
/// }
/// assert_eq!(pool.upstream().statistics().allocations, 1);
/// # Ok::<(), vecmem::Error>(())
/// ```
#[derive(Debug)]
pub struct CachingPool<R: MemoryResource> {
    upstream: R,
    max_bytes: usize,
    max_blocks: usize,
    cache: Mutex<Cache>,
}

impl<R: MemoryResource> CachingPool<R> {
    /// Creates a pool that keeps every freed block.
    pub fn new(upstream: R) -> Self {
        Self::with_limit(upstream, usize::MAX)
    }

    /// Creates a pool that keeps at most `limit` bytes of freed blocks, and passes the rest
    /// upstream.
    pub fn with_limit(upstream: R, limit: usize) -> Self {
        Self { upstream, max_bytes: limit, max_blocks: usize::MAX, cache: Mutex::default() }
    }

    /// Creates a pool that keeps the `max_blocks` largest freed blocks, and passes the rest
    /// upstream.
    pub fn with_max_blocks(upstream: R, max_blocks: usize) -> Self {
        Self { upstream, max_bytes: usize::MAX, max_blocks, cache: Mutex::default() }
    }

    /// Returns a buffer of at least `bytes` with unspecified contents, for a caller that overwrites
    /// it.
    ///
    /// Unlike [`Buffer::new`], this does not zero a reused block, and it takes the smallest cached
    /// block that is large enough, however much larger that is.
    ///
    /// # Errors
    ///
    /// Fails if no cached block is large enough and the upstream resource cannot allocate one.
    ///
    /// # Safety
    ///
    /// No earlier user of this pool may have written uninitialised bytes to its memory. Buffers and
    /// containers never do.
    pub unsafe fn unzeroed_buffer(
        self: &Arc<Self>,
        bytes: usize,
    ) -> Result<Buffer<Arc<Self>>, Error> {
        let class = class_of(bytes);
        let cached = lock(&self.cache).take(class..);
        let (base, class) = match cached {
            Some((Block(base), class)) => (base, class),
            None => (self.allocate_upstream(class)?, class),
        };
        // SAFETY: the upstream zeroed the whole block, and the caller promises that it is still
        // initialised. `class_of(class)` is `class`, so `deallocate` finds the block's true size.
        Ok(unsafe { Buffer::from_raw(Arc::clone(self), base, class) })
    }

    /// Returns the resource that the blocks come from.
    pub fn upstream(&self) -> &R {
        &self.upstream
    }

    /// Returns the total size in bytes of the blocks that wait for reuse.
    pub fn cached_bytes(&self) -> usize {
        lock(&self.cache).bytes
    }

    /// Frees the cached blocks, and returns their total size in bytes.
    pub fn release(&self) -> usize {
        let cache = std::mem::take(&mut *lock(&self.cache));
        for (class, blocks) in cache.by_class {
            for block in blocks {
                // SAFETY: the upstream made the block with this size, and its last user is done.
                unsafe { self.upstream.deallocate(block.0, class) };
            }
        }
        cache.bytes
    }

    /// Allocates a new block. On failure, frees the cached blocks and tries once more.
    fn allocate_upstream(&self, class: usize) -> Result<NonNull<u8>, Error> {
        match self.upstream.allocate(class) {
            Err(_) if self.release() > 0 => self.upstream.allocate(class),
            first_try => first_try,
        }
    }

    /// Caches `block` if the limits allow. If they are exceeded, returns a block for the caller to
    /// free, with its class: `block` itself for the limit on bytes, or the smallest cached block
    /// for the limit on their number.
    fn keep(&self, block: Block, class: usize) -> Option<(Block, usize)> {
        let mut cache = lock(&self.cache);
        if class > self.max_bytes - cache.bytes {
            return Some((block, class));
        }
        cache.by_class.entry(class).or_default().push(block);
        cache.bytes += class;
        cache.blocks += 1;
        if cache.blocks > self.max_blocks { cache.take(..) } else { None }
    }
}

// SAFETY: a block is the upstream's, has one user at a time, and `allocate` zeroes it again.
unsafe impl<R: MemoryResource> MemoryResource for CachingPool<R> {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let class = class_of(bytes);
        let cached = lock(&self.cache).take(class..=class);
        let Some((Block(base), _)) = cached else { return self.allocate_upstream(class) };
        // SAFETY: the block has `class` bytes, and is this call's alone.
        unsafe {
            self.space()
                .zero(base.as_ptr(), bytes)
                .inspect_err(|_| self.deallocate(base, bytes))?;
        }
        Ok(base)
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize) {
        if let Some((Block(base), class)) = self.keep(Block(base), class_of(bytes)) {
            // SAFETY: the upstream made the block with this size, and its last user is done.
            unsafe { self.upstream.deallocate(base, class) };
        }
    }

    fn space(&self) -> Space {
        self.upstream.space()
    }
}

// SAFETY: the memory is `R`'s.
unsafe impl<R: HostAccessible> HostAccessible for CachingPool<R> {}
// SAFETY: the memory is `R`'s.
unsafe impl<R: DeviceAccessible> DeviceAccessible for CachingPool<R> {}

impl<R: MemoryResource> Drop for CachingPool<R> {
    fn drop(&mut self) {
        self.release();
    }
}
