//! Events in page-locked memory.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use traccc_core::host::{Error, EventMemory};
use vecmem::cuda::Pinned;
use vecmem::{Buffer, Layout, View};

use crate::Gpu;

/// Buffers that are kept for later events: pinning memory takes milliseconds, and stalls the card.
const MAX_SPARES: usize = 128;
/// Large buffers are multiples of this many bytes, so that each suits many events.
const GRAIN: usize = 1 << 20;
/// About what all streams and the readers of a file hold at full speed.
const FIRST_SPARES: usize = 80;
const SPARE_WORDS: usize = 1 << 19;

/// The largest first.
pub(crate) type SparePins = Mutex<Vec<Buffer<Pinned>>>;

#[derive(Debug)]
struct PinnedWords {
    /// `None` only in `drop`.
    buffer: Option<Buffer<Pinned>>,
    view: View<u64>,
    home: Weak<SparePins>,
}

impl EventMemory for PinnedWords {
    fn words(&self) -> &[u64] {
        self.buffer.as_ref().map_or(&[], |buffer| buffer.slice(self.view))
    }

    fn words_mut(&mut self) -> &mut [u64] {
        self.buffer.as_mut().map_or(&mut [], |buffer| buffer.slice_mut(self.view))
    }

    fn is_pinned(&self) -> bool {
        true
    }
}

impl Drop for PinnedWords {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade()
            && let Ok(mut spares) = home.lock()
        {
            spares.extend(self.buffer.take());
            spares.sort_unstable_by_key(|spare| Reverse(spare.bytes()));
            spares.truncate(MAX_SPARES);
        }
    }
}

impl Gpu {
    /// Does `work`, and meanwhile pins memory on another thread for the raw events that will be read.
    pub fn pin_spares_during<R>(&self, work: impl FnOnce() -> R) -> R {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            // All are held to the end, so that each is a new one.
            _ = std::thread::Builder::new().spawn_scoped(scope, || {
                let wanted = (0..FIRST_SPARES).take_while(|_| !is_done.load(Relaxed));
                drop(Vec::from_iter(wanted.map_while(|_| self.pinned(SPARE_WORDS).ok())));
            });
            let outcome = work();
            is_done.store(true, Relaxed);
            outcome
        })
    }

    /// Memory of so many `words`, with any contents, that the card can fetch from by itself.
    pub fn pinned(&self, words: usize) -> Result<Box<dyn EventMemory>, Error> {
        let view = Layout::new().view(words)?;
        let bytes = view.byte_range().end;
        let spare = self.spare_pins.lock().ok().and_then(|mut spares| {
            let fitting = spares.iter().rposition(|spare| spare.bytes() >= bytes)?;
            Some(spares.remove(fitting))
        });
        let size =
            if bytes < GRAIN { bytes.next_power_of_two() } else { bytes.next_multiple_of(GRAIN) };
        let buffer =
            spare.map_or_else(|| Buffer::new(Pinned(Arc::clone(&self.context)), size), Ok)?;
        Ok(Box::new(PinnedWords {
            buffer: Some(buffer),
            view,
            home: Arc::downgrade(&self.spare_pins),
        }))
    }
}
