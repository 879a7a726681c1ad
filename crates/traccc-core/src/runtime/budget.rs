//! The memory limit that the workers of one chain share.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use traccc_model::Error;

/// Counts the bytes of a chain's constants and arenas, and keeps them within a limit.
#[derive(Debug)]
pub struct Budget {
    /// The size of the chain's constants, in bytes.
    constants: usize,
    /// The total size of all workers' arenas, in bytes.
    arenas: AtomicUsize,
    /// The most bytes that the constants and the arenas may take together.
    limit: usize,
}

impl Budget {
    /// Returns a budget of `limit` bytes, in which only the `constants` bytes are in use.
    pub fn new(constants: usize, limit: usize) -> Self {
        Self { constants, arenas: AtomicUsize::new(0), limit }
    }

    /// Returns the number of bytes in use.
    pub fn used(&self) -> usize {
        self.constants + self.arenas.load(Relaxed)
    }

    /// Reserves `bytes` for an arena, or fails if that would exceed the limit.
    pub(super) fn take(&self, bytes: usize) -> Result<(), Error> {
        let room = self.limit.saturating_sub(self.constants);
        let add = |used: usize| Some(used + bytes).filter(|&sum| sum <= room);
        let taken = self.arenas.try_update(Relaxed, Relaxed, add);
        taken.map(drop).map_err(|_| self.shortage(bytes, Some(self.limit)))
    }

    /// Releases `bytes` that `take` has reserved.
    pub(super) fn give_back(&self, bytes: usize) {
        self.arenas.fetch_sub(bytes, Relaxed);
    }

    /// Returns the error for an arena of `bytes` that could not be allocated.
    pub(super) fn shortage(&self, bytes: usize, limit: Option<usize>) -> Error {
        Error::out_of_memory(self.constants + bytes, limit)
    }
}
