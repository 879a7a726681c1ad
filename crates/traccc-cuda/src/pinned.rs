//! Events in pinned (page-locked) host memory, which the GPU can fetch without the host's help.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use traccc_model::{Error, EventMemory};
use vecmem::cuda::Pinned;
use vecmem::{Buffer, CachingPool, Layout, View};

use crate::Gpu;

/// Maximum number of *spares*: freed buffers that are kept for later events. Pinning memory takes
/// milliseconds, and stalls the GPU.
const MAX_SPARES: usize = 128;
/// Number of buffers that are pinned in advance: about as many as are in use at once when all
/// streams and all threads that read a file are busy.
const INITIAL_SPARES: usize = 80;
/// Size of each buffer that is pinned in advance, in 64-bit words (4 MiB).
const SPARE_WORDS: usize = 1 << 19;

type Pool = Arc<CachingPool<Pinned>>;

/// A GPU's pool of pinned buffers, created on first use.
#[derive(Debug, Default)]
pub(crate) struct PinnedPool(OnceLock<Pool>);

impl Drop for PinnedPool {
    fn drop(&mut self) {
        // An event that outlives the `Gpu` keeps the pool alive, and should not keep the spares
        // too.
        if let Some(pool) = self.0.get() {
            pool.release();
        }
    }
}

/// The memory of one event. Dropping it returns the buffer to the pool.
#[derive(Debug)]
struct PinnedWords {
    buffer: Buffer<Pool>,
    /// The part of the buffer that the event uses.
    view: View<u64>,
}

impl EventMemory for PinnedWords {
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

impl Gpu {
    /// Runs `work`, while another thread pins spare buffers for the raw events that will be read.
    pub fn pin_spares_during<R>(&self, work: impl FnOnce() -> R) -> R {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            // All buffers are held until the end, so that each request pins a new one.
            _ = std::thread::Builder::new().spawn_scoped(scope, || {
                let wanted = (0..INITIAL_SPARES).take_while(|_| !is_done.load(Relaxed));
                drop(Vec::from_iter(wanted.map_while(|_| self.pinned(SPARE_WORDS).ok())));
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
    pub fn pinned(&self, words: usize) -> Result<Box<dyn EventMemory>, Error> {
        let view = Layout::new().view(words)?;
        let pool = self.pinned_pool.0.get_or_init(|| {
            Arc::new(CachingPool::with_max_blocks(Pinned(Arc::clone(&self.context)), MAX_SPARES))
        });
        // SAFETY: the pool's memory is written only through `PinnedWords`, as whole `u64`s.
        let buffer = unsafe { pool.unzeroed_buffer(view.byte_range().end) }?;
        Ok(Box::new(PinnedWords { buffer, view }))
    }
}
