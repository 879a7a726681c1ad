//! Waits for the stages of a batch, and tracks which are unfinished, so that an error can name them.
//!
//! A fault may stop all streams of a device at once, and NVIDIA's driver then reports all their commands as failed,
//! even those that had completed. So a stream notes each stage's end as soon as it sees it. A device's only stream
//! also waits for each stage before it queues the next, so that a fault has one name. Marks that the device copies
//! to the host, as with CUDA, would cost several streams a quarter of their speed.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};

use crate::locked;

/// The time between two looks at a running batch. Some drivers would keep a core busy while waiting.
const POLL_INTERVAL: Duration = Duration::from_micros(100);

/// The stages of one stream's batch that have not been seen to end, each with its last command so far.
#[derive(Debug, Default)]
pub(crate) struct Progress(Mutex<VecDeque<(&'static str, Event)>>);

impl Progress {
    pub fn add(&self, stage: &'static str, command: Event) {
        let mut stages = locked(&self.0);
        stages.pop_back_if(|last| last.0 == stage);
        stages.push_back((stage, command));
    }

    /// Waits for each stage in turn, and fails if one has. An urgent batch does not sleep, which would delay it.
    pub fn wait(&self, is_urgent: bool) -> Result<(), ClError> {
        loop {
            let mut stages = locked(&self.0);
            let Some((_, end)) = stages.front() else { return Ok(()) };
            match end.command_execution_status()?.0 {
                status @ ..0 => return Err(ClError(status)),
                status if is_urgent || status == CL_COMPLETE => {
                    end.wait()?;
                    stages.pop_front();
                }
                _ => {
                    drop(stages);
                    std::thread::sleep(POLL_INTERVAL);
                }
            }
        }
    }
}

/// The progress of all streams of one device.
#[derive(Debug, Default)]
pub(crate) struct ActiveStages(Mutex<Vec<Weak<Progress>>>);

impl ActiveStages {
    pub fn new_stream(&self) -> Arc<Progress> {
        let (progress, mut streams) = (Arc::default(), locked(&self.0));
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(&progress));
        progress
    }

    /// Returns whether the device has at most one stream.
    pub fn is_single(&self) -> bool {
        locked(&self.0).iter().filter(|stream| stream.strong_count() > 0).count() <= 1
    }

    /// Returns the stages that any stream has queued and not seen to end, once each.
    pub fn unfinished(&self) -> Vec<&'static str> {
        let mut stages = Vec::new();
        for stream in locked(&self.0).iter().filter_map(Weak::upgrade) {
            for &(stage, _) in locked(&stream.0).iter() {
                if !stages.contains(&stage) {
                    stages.push(stage);
                }
            }
        }
        stages
    }
}
