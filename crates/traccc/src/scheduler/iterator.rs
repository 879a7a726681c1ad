//! Feeds the streams from an iterator, for the length of one call.
//!
//! The streams pull their batches straight from the iterator, under a lock that is taken once for each batch.
//! A channel would need a thread to feed it, and a hand-over for each event.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::reorder::ReorderBuffer;
use super::{BatchLimits, Cost, Failure, Job, run_stream};
use crate::Error;
use crate::threads::{in_parallel, locked};

/// Calls its closure when it is dropped, and therefore also after a panic.
struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// One stream's share of an iterator.
struct IteratorJob<'a, I, R> {
    events: &'a Mutex<I>,
    /// Set once any stream has ended, after which no batch is begun.
    has_ended: &'a AtomicBool,
    run: R,
    /// The index and the error of the event at which this stream stopped.
    error: Option<(usize, Error)>,
}

impl<E, I, R> Job for IteratorJob<'_, I, R>
where
    E: Cost,
    I: Iterator<Item = (usize, E)>,
    R: Fn(&[(usize, E)], &mut usize) -> Result<(), Error>,
{
    type Event = E;

    fn next_batch(&mut self, limits: &BatchLimits, batch: &mut Vec<(usize, E)>) {
        if !self.has_ended.load(Relaxed) {
            limits.fill(batch, &mut *locked(self.events));
        }
    }

    fn run(&mut self, batch: &[(usize, E)], delivered: &mut usize) -> Result<(), Failure> {
        Ok((self.run)(batch, delivered)?)
    }

    fn fail(&mut self, index: usize, error: Error) -> ControlFlow<()> {
        self.error = Some((index, error));
        ControlFlow::Break(())
    }
}

/// Runs all `events` in batches, and returns the error of the earliest event that failed.
///
/// Stream 0 runs on the caller's thread. `as_stream` gets a stream's number and its whole work, which it must
/// call. `run` gets a stream's number, a batch of events with their indices in `events`, and the count of
/// [`Job::run`]. A panic ends all streams, and then continues in the caller.
pub(crate) fn for_each_batch<E: Cost>(
    limits: &BatchLimits,
    events: impl Iterator<Item = E> + Send,
    as_stream: impl Fn(usize, &mut dyn FnMut()) + Sync,
    run: impl Fn(usize, &[(usize, E)], &mut usize) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let streams = limits.streams.min(events.size_hint().1.unwrap_or(usize::MAX));
    let (events, has_ended) = (&Mutex::new(events.fuse().enumerate()), &AtomicBool::new(false));
    let errors = in_parallel(streams, |stream| {
        let run = |batch: &[(usize, E)], delivered: &mut usize| run(stream, batch, delivered);
        let mut job = IteratorJob { events, has_ended, run, error: None };
        as_stream(stream, &mut || {
            let _stop_the_others = OnDrop(|| has_ended.store(true, Relaxed));
            run_stream(limits, &mut job);
        });
        job.error
    });
    errors.flatten().min_by_key(|(index, _)| *index).map_or(Ok(()), |(_, error)| Err(error))
}

/// Works like [`for_each_batch`], but `run` appends its results to a list, and `deliver` gets them in the
/// order of `events`. If an event fails, exactly the events before it are delivered.
pub(crate) fn for_each_in_order<E: Cost, T: Send>(
    limits: &BatchLimits,
    events: impl Iterator<Item = E> + Send,
    as_stream: impl Fn(usize, &mut dyn FnMut()) + Sync,
    run: impl Fn(usize, &[(usize, E)], &mut Vec<T>) -> Result<(), Error> + Sync,
    deliver: impl FnMut(T) + Send,
) -> Result<(), Error> {
    let buffer = ReorderBuffer::new(limits.streams, deliver);
    let as_stream = |stream, work: &mut dyn FnMut()| {
        // A stream that fails or panics leaves a gap, which the others must not wait for.
        let _wake_the_others = OnDrop(|| buffer.stop_blocking());
        as_stream(stream, work);
    };
    for_each_batch(limits, events, as_stream, |stream, batch, delivered| {
        let mut results = Vec::new();
        let outcome = run(stream, batch, &mut results);
        *delivered += results.len();
        buffer.push(batch[0].0, results);
        outcome
    })
}
