//! Waits for the stages of a batch, and tracks which one each stream is in, so that an error can name it.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};
use traccc_model::Error;

use crate::Describe;

/// The time between two looks at a running batch. Some drivers would keep a core busy while waiting.
const POLL_INTERVAL: Duration = Duration::from_micros(100);

/// Sleeps until `event` has ended, and fails if its command has.
fn sleep_until(event: &Event) -> Result<(), ClError> {
    loop {
        match event.command_execution_status()?.0 {
            CL_COMPLETE => return event.wait(),
            status @ ..0 => return Err(ClError(status)),
            _ => std::thread::sleep(POLL_INTERVAL),
        }
    }
}

/// The stages that the streams of one device are waiting for, or have failed in.
#[derive(Debug, Default)]
pub(crate) struct ActiveStages(Mutex<Vec<&'static str>>);

impl ActiveStages {
    fn stages(&self) -> MutexGuard<'_, Vec<&'static str>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for `end`, the last command of `stage`. An urgent batch does not sleep, which would delay it.
    ///
    /// A fault may stop all streams at once, so an error names all stages that were under way.
    pub fn wait(&self, stage: &'static str, end: &Event, is_urgent: bool) -> Result<(), Error> {
        self.stages().push(stage);
        let waited = if is_urgent { end.wait() } else { sleep_until(end) };
        let mut stages = self.stages();
        if let Err(error) = waited.while_doing("running the kernels") {
            let mut all = stages.clone();
            all.sort_unstable();
            all.dedup();
            return Err(error.in_stages(all));
        }
        let own = stages.iter().position(|other| *other == stage).expect("it was added above");
        stages.swap_remove(own);
        Ok(())
    }
}
