//! What a back end offers to the `traccc` crate.

use std::fmt::Display;
use std::sync::Arc;

use traccc_model::{Error, EventMemory};

use super::{Chain, Setup, Stream};

/// The default size and number of batches for a device.
#[derive(Clone, Copy, Debug)]
pub struct BatchDefaults {
    /// The number of batches to keep in flight.
    pub streams: usize,
    /// The number of cells at which a batch is full.
    pub cells: usize,
}

/// A processor that runs kernels: a GPU, or a pool of CPU threads. It displays as its name.
pub trait Device: Display + Send + Sync {
    /// Builds the chain of `setup`, loads its kernels, and copies its constants to the device.
    ///
    /// `holds_events` is true if events will be kept in this device's [`event_memory`](Self::event_memory).
    ///
    /// # Errors
    ///
    /// The setup is not valid, or the device cannot run it.
    fn load(&self, setup: &Setup, holds_events: bool) -> Result<Arc<dyn Program>, Error>;

    /// Returns the size and the number of batches that suit the device.
    fn batch_defaults(&self) -> BatchDefaults;

    /// Returns whether the device fetches events faster from its own [`event_memory`](Self::event_memory).
    fn has_pinned_memory(&self) -> bool {
        false
    }

    /// Allocates host memory for an event's cells or raw bytes. `words` is its size in units of 8 bytes.
    ///
    /// # Errors
    ///
    /// The host has no such memory left.
    fn event_memory(&self, words: usize) -> Result<Box<dyn EventMemory>, Error> {
        traccc_model::pageable_memory(words)
    }

    /// Calls `work`, and counts one more stream as busy meanwhile. The CPU back end uses that count to
    /// decide whether to split a launch among threads.
    fn while_busy(&self, work: &mut dyn FnMut()) {
        work();
    }

    /// Calls `work` on a thread that may use the device's streams, and waits for it.
    fn on_own_thread(&self, work: &mut (dyn FnMut() + Send)) {
        work();
    }
}

/// A chain that is ready to run on a [`Device`].
pub trait Program: Send + Sync {
    /// Returns the chain.
    fn chain(&self) -> &Arc<Chain>;

    /// Creates a stream for the chain, which has no arena yet.
    ///
    /// # Errors
    ///
    /// The device cannot make one.
    fn new_stream(self: Arc<Self>) -> Result<Box<dyn Stream>, Error>;
}
