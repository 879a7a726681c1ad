//! Events in page-locked memory.

use std::sync::{Arc, Mutex, Weak};

use traccc_core::batch::Cell;
use traccc_core::host::{CellMemory, Error, Event};
use vecmem::cuda::Pinned;
use vecmem::{Buffer, Layout, View};

use crate::Gpu;

/// Buffers that are kept for later events: pinning memory takes milliseconds, and stalls the card.
const MAX_SPARES: usize = 64;

pub(crate) type SparePins = Mutex<Vec<Buffer<Pinned>>>;

#[derive(Debug)]
struct PinnedCells {
    /// `None` only in `drop`.
    buffer: Option<Buffer<Pinned>>,
    view: View<Cell>,
    home: Weak<SparePins>,
}

impl CellMemory for PinnedCells {
    fn cells(&self) -> &[Cell] {
        self.buffer.as_ref().map_or(&[], |buffer| buffer.slice(self.view))
    }

    fn is_pinned(&self) -> bool {
        true
    }
}

impl Drop for PinnedCells {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade()
            && let Ok(mut spares) = home.lock()
            && spares.len() < MAX_SPARES
        {
            spares.extend(self.buffer.take());
        }
    }
}

impl Gpu {
    /// A copy of `event` that the card can fetch by itself.
    pub fn pin(&self, event: &Event) -> Result<Event, Error> {
        let view = Layout::new().view(event.cell_count())?;
        let bytes = view.byte_range().end;
        let spare = self.spare_pins.lock().ok().and_then(|mut spares| {
            let fitting = spares.iter().position(|spare| spare.bytes() >= bytes)?;
            Some(spares.swap_remove(fitting))
        });
        let mut buffer = spare.map_or_else(
            || Buffer::new(Pinned(Arc::clone(&self.context)), bytes + bytes / 8),
            Ok,
        )?;
        buffer.slice_mut(view).copy_from_slice(event.memory().cells());
        Ok(event.moved_to(Arc::new(PinnedCells {
            buffer: Some(buffer),
            view,
            home: Arc::downgrade(&self.spare_pins),
        })))
    }
}
