//! Keeping freed blocks for the next request of their size.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Mutex;

use super::{Block, lock};
use crate::{DeviceAccessible, Error, HostAccessible, MemoryResource, Space};

const SMALLEST_CLASS: usize = 256;

/// The size of the block that serves `bytes`. Four classes to a doubling waste at most a fifth.
fn class_of(bytes: usize) -> usize {
    let bytes = bytes.max(SMALLEST_CLASS);
    // A size that cannot be rounded is left for the upstream to refuse.
    bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 2)).unwrap_or(bytes)
}

#[derive(Debug, Default)]
struct Cache {
    by_class: BTreeMap<usize, Vec<Block>>,
    bytes: usize,
}

/// Keeps freed blocks, and serves later requests of about the same size from them.
///
/// A block is zeroed when it is reused, which is all that a hit costs. If the upstream fails, the
/// pool gives back what it has cached and tries once more.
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
    limit: usize,
    cache: Mutex<Cache>,
}

impl<R: MemoryResource> CachingPool<R> {
    /// A pool that keeps every freed block.
    pub fn new(upstream: R) -> Self {
        Self::with_limit(upstream, usize::MAX)
    }

    /// A pool that keeps at most `limit` bytes of freed blocks, and passes the rest upstream.
    pub fn with_limit(upstream: R, limit: usize) -> Self {
        Self { upstream, limit, cache: Mutex::default() }
    }

    /// Where the blocks come from.
    pub fn upstream(&self) -> &R {
        &self.upstream
    }

    /// The size of the blocks that wait for reuse.
    pub fn cached_bytes(&self) -> usize {
        lock(&self.cache).bytes
    }

    /// Gives the cached blocks back to the upstream, and returns their size.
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

    fn take(&self, class: usize) -> Option<Block> {
        let mut cache = lock(&self.cache);
        let block = cache.by_class.get_mut(&class)?.pop()?;
        cache.bytes -= class;
        Some(block)
    }

    /// Caches `block`, unless that would pass the limit.
    fn keep(&self, block: Block, class: usize) -> bool {
        let mut cache = lock(&self.cache);
        let fits = class <= self.limit - cache.bytes;
        if fits {
            cache.by_class.entry(class).or_default().push(block);
            cache.bytes += class;
        }
        fits
    }
}

// SAFETY: a block is the upstream's, has one user at a time, and is zeroed again for each.
unsafe impl<R: MemoryResource> MemoryResource for CachingPool<R> {
    fn allocate(&self, bytes: usize) -> Result<NonNull<u8>, Error> {
        let class = class_of(bytes);
        let Some(Block(base)) = self.take(class) else {
            return match self.upstream.allocate(class) {
                Err(_) if self.release() > 0 => self.upstream.allocate(class),
                first_try => first_try,
            };
        };
        // SAFETY: the block has `class` bytes, and is this call's alone.
        unsafe {
            self.space()
                .zero(base.as_ptr(), bytes)
                .inspect_err(|_| self.deallocate(base, bytes))?;
        }
        Ok(base)
    }

    unsafe fn deallocate(&self, base: NonNull<u8>, bytes: usize) {
        let class = class_of(bytes);
        if !self.keep(Block(base), class) {
            // SAFETY: the upstream made the block with this size, and the caller is done with it.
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
