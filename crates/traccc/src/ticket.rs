//! The result of an event that was handed in, once it comes.

use std::future::{Future, IntoFuture};
use std::pin::Pin;

use crate::fork::ProcessLocal;
use crate::{Error, Event, Reconstruction};

pub(crate) type Outcome = Result<Reconstruction, Error>;

/// Stands for the result of one [submitted](crate::Reconstructor::submit) event. It can be awaited, on any
/// runtime. Dropping it drops the result.
#[derive(Debug)]
#[must_use]
pub struct Ticket {
    number: u64,
    receiver: ProcessLocal<oneshot::Receiver<Outcome>>,
}

fn lost(_: oneshot::RecvError) -> Outcome {
    Err(Error::Backend("the stream has ended without a result".into()))
}

impl Ticket {
    pub(crate) fn new(number: u64, receiver: oneshot::Receiver<Outcome>) -> Self {
        Self { number, receiver: ProcessLocal::new(receiver) }
    }

    /// A ticket that is ready with `error`.
    pub(crate) fn failed(number: u64, error: Error) -> Self {
        let (sender, receiver) = oneshot::channel();
        _ = sender.send(Err(error));
        Self::new(number, receiver)
    }

    /// The event's number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        self.receiver
            .get()
            .ok()
            .is_none_or(|receiver| receiver.has_message() || receiver.is_closed())
    }

    /// Sleeps until the result is there. An error is this event's own, or the GPU's.
    pub fn wait(self) -> Result<Reconstruction, Error> {
        self.receiver.into_inner()?.recv().unwrap_or_else(lost)
    }
}

impl IntoFuture for Ticket {
    type Output = Result<Reconstruction, Error>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.receiver.into_inner()?.await.unwrap_or_else(lost) })
    }
}

/// An event was not taken, since the reconstructor has [all that it may hold](crate::ReconstructorBuilder::queue).
#[derive(Debug, thiserror::Error)]
#[error("the reconstructor's queue is full")]
pub struct Full(Box<Event>);

impl Full {
    pub(crate) fn new(event: Event) -> Self {
        Self(Box::new(event))
    }

    /// The event, to hand in later.
    pub fn into_event(self) -> Event {
        *self.0
    }
}
