//! What submitting an event returns: a [`Ticket`] for its result, or [`Full`].

use std::future::{Future, IntoFuture};
use std::pin::Pin;

use crate::fork::ProcessLocal;
use crate::{Error, Event, Reconstruction};

type Outcome = Result<Reconstruction, Error>;

/// A handle to the future result of one [submitted](crate::Reconstructor::submit) event.
///
/// It can be polled, waited for, or awaited on any async runtime. Dropping it discards the result.
#[derive(Debug)]
#[must_use]
pub struct Ticket {
    number: u64,
    receiver: ProcessLocal<oneshot::Receiver<Outcome>>,
}

fn stream_ended(_: oneshot::RecvError) -> Outcome {
    Err(Error::Backend("the stream has ended without a result".into()))
}

impl Ticket {
    pub(crate) fn new(number: u64, receiver: oneshot::Receiver<Outcome>) -> Self {
        Self { number, receiver: ProcessLocal::new(receiver) }
    }

    /// Returns a ticket that already holds `error`.
    pub(crate) fn failed(number: u64, error: Error) -> Self {
        let (sender, receiver) = oneshot::channel();
        _ = sender.send(Err(error));
        Self::new(number, receiver)
    }

    /// Returns the event's number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Returns whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        self.receiver
            .get()
            .ok()
            .is_none_or(|receiver| receiver.has_message() || receiver.is_closed())
    }

    /// Blocks until the event has been reconstructed, and returns its result.
    ///
    /// # Errors
    ///
    /// The errors of [`reconstruct`](crate::Reconstructor::reconstruct). Each is caused by this event or by
    /// the device, never by another event of the batch. A panic in a stage gives [`Error::Backend`].
    pub fn wait(self) -> Result<Reconstruction, Error> {
        self.receiver.into_inner()?.recv().unwrap_or_else(stream_ended)
    }
}

impl IntoFuture for Ticket {
    type Output = Result<Reconstruction, Error>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.receiver.into_inner()?.await.unwrap_or_else(stream_ended) })
    }
}

/// The error of [`try_submit`](crate::Reconstructor::try_submit) when the
/// [queue](crate::ReconstructorBuilder::queue) is full. It holds the event that was refused.
#[derive(Debug, thiserror::Error)]
#[error("the reconstructor's queue is full")]
pub struct Full(Box<Event>);

impl Full {
    pub(crate) fn new(event: Event) -> Self {
        Self(Box::new(event))
    }

    /// Returns the event, so that it can be submitted later.
    pub fn into_event(self) -> Event {
        *self.0
    }
}
