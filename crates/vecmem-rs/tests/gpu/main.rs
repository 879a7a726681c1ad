//! Tests of the CUDA driver's memory, copies and launches. Managed memory is tried with small sizes
//! only, because too much of it can hang a GPU.
#![cfg(feature = "cuda")]

#[path = "../common/mod.rs"]
mod common;
mod copies;
mod launches;
mod resources;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use vecmem::cuda::cudarc::driver::{CudaContext, CudaStream};
use vecmem::cuda::{Device, Managed, Pinned};

/// The GPU, locked for one test at a time, because a wait for the whole context would break another
/// test's CUDA graph capture.
struct Gpu {
    stream: Arc<CudaStream>,
    device: Device,
    pinned: Pinned,
    managed: Managed,
    _turn: MutexGuard<'static, ()>,
}

impl Gpu {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let context = CudaContext::new(0).unwrap();
        Self {
            stream: context.new_stream().unwrap(),
            device: Device(context.clone()),
            pinned: Pinned(context.clone()),
            managed: Managed(context),
            _turn: turn,
        }
    }

    /// Returns the heap, and the driver's three kinds of memory.
    fn resources(&self) -> [common::Shared; 4] {
        [
            Arc::new(vecmem::Host),
            Arc::new(self.pinned.clone()),
            Arc::new(self.device.clone()),
            Arc::new(self.managed.clone()),
        ]
    }
}
