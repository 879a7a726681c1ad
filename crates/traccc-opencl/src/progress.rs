//! Tracks which stage each stream is in, so that an error can name it.
//!
//! After a fault NVIDIA's driver reports all commands as failed, even those that had completed, so it cannot be
//! asked. Instead, at the start of each stage, the device clears that stage's byte in pinned host memory.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use opencl3::command_queue::CommandQueue;
use traccc_model::Error;
use vecmem::Buffer;
use vecmem::opencl::{Device, Pinned};

use crate::locked;

/// The record of which stages of one stream's batch have started.
#[derive(Debug)]
pub(crate) struct Progress {
    stages: Vec<&'static str>,
    /// For each stage, 1 until it starts.
    is_pending: Mutex<Buffer<Pinned>>,
    zeros: Buffer<Device>,
}

impl Progress {
    /// Calls `visit` with each stage and its byte of `is_pending`, in their order.
    fn for_each(&self, mut visit: impl FnMut(&'static str, &AtomicU8)) {
        let is_pending = locked(&self.is_pending);
        for (index, stage) in self.stages.iter().enumerate() {
            // SAFETY: the buffer has a byte for each stage, and the host touches them only here.
            visit(stage, unsafe { AtomicU8::from_ptr(is_pending.as_ptr().add(index)) });
        }
    }

    /// Queues a copy that records the start of the stage with this index.
    ///
    /// # Safety
    ///
    /// `self` must live until the queue has done the copy.
    pub unsafe fn enter(&self, index: usize, queue: &CommandQueue) -> Result<(), Error> {
        // SAFETY: the caller keeps both buffers alive, and the host reads their bytes atomically.
        unsafe { self.zeros.download(&mut locked(&self.is_pending), index..index + 1, queue) }?;
        Ok(())
    }

    /// Records that no stage of this stream is running.
    pub fn set_idle(&self) {
        self.for_each(|_, is_pending| is_pending.store(1, Relaxed));
    }

    fn current_stage(&self) -> Option<&'static str> {
        let mut current = None;
        self.for_each(|stage, is_pending| {
            if is_pending.load(Relaxed) == 0 {
                current = Some(stage);
            }
        });
        current
    }
}

/// The progress of all streams of one device.
#[derive(Debug, Default)]
pub(crate) struct ActiveStages(Mutex<Vec<Weak<Progress>>>);

impl ActiveStages {
    /// Adds an idle stream on `device`, whose batches have these `stages`.
    pub fn add_stream(
        &self,
        device: &Device,
        stages: Vec<&'static str>,
    ) -> Result<Arc<Progress>, Error> {
        let is_pending = Mutex::new(Buffer::new(Pinned(Arc::clone(&device.0)), stages.len())?);
        let zeros = Buffer::new(device.clone(), stages.len())?;
        let progress = Arc::new(Progress { stages, is_pending, zeros });
        progress.set_idle();
        let mut streams = locked(&self.0);
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(&progress));
        Ok(progress)
    }

    /// Returns the last stage entered by each stream whose batch is still running or has failed, once each.
    pub fn under_way(&self) -> Vec<&'static str> {
        let streams = locked(&self.0);
        let mut stages =
            Vec::from_iter(streams.iter().filter_map(|stream| stream.upgrade()?.current_stage()));
        stages.sort_unstable();
        stages.dedup();
        stages
    }
}
