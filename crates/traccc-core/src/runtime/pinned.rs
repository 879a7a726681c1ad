//! Events in pinned (page-locked) host memory, which the GPU can fetch without the host's help.
#![allow(unsafe_code)]

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use traccc_model::{Error, EventMemory};
use vecmem::{Buffer, CachingPool, HostAccessible, Layout, View};

/// Maximum number of *spares*: freed buffers that are kept for later events. Pinning memory takes
/// milliseconds, and stalls the GPU.
const MAX_SPARES: usize = 128;
/// Number of buffers that are pinned in advance: about as many as are in use at once when all
/// streams and all threads that read a file are busy.
const INITIAL_SPARES: usize = 80;
/// Size of each buffer that is pinned in advance, in 64-bit words (4 MiB).
const SPARE_WORDS: usize = 1 << 19;

/// A driver's resource for pinned memory.
pub trait PinnedResource: HostAccessible + Clone + Debug + Send + Sync + 'static {}

impl<R: HostAccessible + Clone + Debug + Send + Sync + 'static> PinnedResource for R {}

/// A GPU's pool of pinned buffers for events.
#[derive(Debug)]
pub struct PinnedPool<R: PinnedResource>(Arc<CachingPool<R>>);

impl<R: PinnedResource> Drop for PinnedPool<R> {
    fn drop(&mut self) {
        // An event that outlives the GPU keeps the pool alive, and should not keep the spares too.
        self.0.release();
    }
}

/// The memory of one event. Dropping it returns the buffer to the pool.
#[derive(Debug)]
struct PinnedWords<R: PinnedResource> {
    buffer: Buffer<Arc<CachingPool<R>>>,
    /// The part of the buffer that the event uses.
    view: View<u64>,
}

impl<R: PinnedResource> EventMemory for PinnedWords<R> {
    fn words(&self) -> &[u64] {
        self.buffer.slice(self.view)
    }

    fn words_mut(&mut self) -> &mut [u64] {
        self.buffer.slice_mut(self.view)
    }

    fn is_pinned(&self) -> bool {
        true
    }
}

impl<R: PinnedResource> PinnedPool<R> {
    /// Returns an empty pool.
    pub fn new(resource: R) -> Self {
        Self(Arc::new(CachingPool::with_max_blocks(resource, MAX_SPARES)))
    }

    /// Runs `work`, while another thread pins spare buffers for the raw events that will be read.
    pub fn pin_spares_during<T>(&self, work: impl FnOnce() -> T) -> T {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            // All buffers are held until the end, so that each request pins a new one.
            _ = std::thread::Builder::new().spawn_scoped(scope, || {
                let wanted = (0..INITIAL_SPARES).take_while(|_| !is_done.load(Relaxed));
                drop(Vec::from_iter(wanted.map_while(|_| self.memory(SPARE_WORDS).ok())));
            });
            let outcome = work();
            is_done.store(true, Relaxed);
            outcome
        })
    }

    /// Returns pinned memory for `words` 64-bit words, with unspecified contents.
    ///
    /// # Errors
    ///
    /// Fails if no spare buffer is large enough and the driver cannot pin a new one.
    pub fn memory(&self, words: usize) -> Result<Box<dyn EventMemory>, Error> {
        let view = Layout::new().view(words)?;
        // SAFETY: the pool's memory is written only through `PinnedWords`, as whole `u64`s.
        let buffer = unsafe { self.0.unzeroed_buffer(view.byte_range().end) }?;
        Ok(Box::new(PinnedWords { buffer, view }))
    }
}
