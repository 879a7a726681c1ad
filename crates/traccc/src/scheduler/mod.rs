//! Forms batches of events, runs them on the streams, and finds the event at fault when a batch fails.
//!
//! A stream is a thread that has one batch in flight at a time. Every stream runs [`run_stream`]. Its [`Job`]
//! says where the events come from and what follows an error:
//!
//! | job | events | threads | after an event has failed |
//! | --- | --- | --- | --- |
//! | [`for_each_batch`], [`for_each_in_order`] | an iterator, which may borrow them | the caller's, and more for that call | the call ends with the error |
//! | [`Queue`] | a channel that any thread sends to | those of the queue | its ticket gets the error, and the others go on |
//!
//! Nothing here knows of kernels or devices, so the tests run it on mock events.

mod batch;
mod iterator;
mod queue;
mod reorder;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

pub(crate) use batch::{BatchLimits, Cost, prefix_within};
pub(crate) use iterator::{for_each_batch, for_each_in_order};
pub(crate) use queue::{Queue, Task};

use crate::Error;

/// The error of a batch, with what is known of the event that caused it.
enum Failure {
    /// The error belongs to the first event that has no result yet.
    OfNextEvent(Error),
    /// The error may belong to any event that has no result yet.
    OfAnyEvent(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        // The engine reports a lack of memory only once it has tried the event alone. A device's failure
        // is no event's fault, and another attempt would hide the stage in which it happened.
        if error.is_of_size() || matches!(error, Error::Gpu { .. } | Error::Backend(_)) {
            Self::OfNextEvent(error)
        } else {
            Self::OfAnyEvent(error)
        }
    }
}

/// The work of one stream. Each event is paired with an index, which only the job interprets.
trait Job {
    type Event: Cost;

    /// Fills the empty `batch` with the next events. If it stays empty, the stream ends.
    fn next_batch(&mut self, limits: &BatchLimits, batch: &mut Vec<(usize, Self::Event)>);

    /// Runs `batch` and delivers its results in order, adding 1 to `delivered` for each.
    fn run(&mut self, batch: &[(usize, Self::Event)], delivered: &mut usize)
    -> Result<(), Failure>;

    /// Takes the `error` of the event with this `index`, and returns whether the stream goes on.
    fn fail(&mut self, index: usize, error: Error) -> ControlFlow<()>;
}

/// Runs batches until `job` has no more events or stops at an error.
fn run_stream(limits: &BatchLimits, job: &mut impl Job) {
    let mut batch = Vec::new();
    loop {
        job.next_batch(limits, &mut batch);
        if batch.is_empty() || run_batch(job, &batch).is_break() {
            return;
        }
        // Dropping events may be slow, so it is done here, where no lock is held.
        batch.clear();
    }
}

/// Gives each event of `batch`, in order, either its result or its own error, until `job` stops.
///
/// If the batch fails, the events that have no result yet are run one at a time.
fn run_batch<J: Job>(job: &mut J, batch: &[(usize, J::Event)]) -> ControlFlow<()> {
    let mut delivered = 0;
    let Err(failure) = job.run(batch, &mut delivered) else { return ControlFlow::Continue(()) };
    let mut remaining = &batch[delivered..];
    match failure {
        Failure::OfAnyEvent(_) if remaining.len() > 1 => {}
        Failure::OfAnyEvent(error) | Failure::OfNextEvent(error) => {
            // An error that follows the last result is reported for the last event.
            job.fail(batch[delivered.min(batch.len() - 1)].0, error)?;
            remaining = remaining.get(1..).unwrap_or_default();
        }
    }
    remaining.chunks(1).try_for_each(|event| run_batch(job, event))
}
