//! Events that any thread hands in, and the streams that make batches of them.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use traccc_core::runtime::Mode;

use crate::engine::{Engine, Engines};
use crate::pace::{Pace, weight};
use crate::threads::locked;
use crate::ticket::{Full, Outcome, Ticket};
use crate::{Error, Event};

/// Of the events that were handed in and have no result yet.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Backlog {
    pub events: usize,
    pub weight: usize,
}

/// An event's place in the backlog, and the way to its ticket.
struct Promise {
    shared: Arc<Shared>,
    weight: usize,
    sender: Option<oneshot::Sender<Outcome>>,
}

impl Promise {
    /// The place is free before the ticket is ready.
    fn keep(&mut self, outcome: Outcome) {
        let Some(sender) = self.sender.take() else { return };
        let mut state = locked(&self.shared.state);
        state.backlog.events -= 1;
        state.backlog.weight -= self.weight;
        drop(state);
        self.shared.has_room.notify_all();
        _ = sender.send(outcome);
    }
}

struct Waiting {
    event: Event,
    /// Those of the conditions that it was handed in under.
    engines: Engines,
    promise: Promise,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Waiting>,
    backlog: Backlog,
    streams: Vec<JoinHandle<()>>,
    is_closed: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    has_work: Condvar,
    has_room: Condvar,
}

pub(crate) struct Queue {
    shared: Arc<Shared>,
    pace: Pace,
    /// It is full once both are reached.
    capacity: Backlog,
}

impl Queue {
    /// With no number of `events`, it holds two batches for each stream.
    pub fn new(pace: Pace, events: Option<usize>) -> Self {
        let batches = pace.streams.saturating_mul(2);
        let capacity = match (events, pace.batch_events) {
            (Some(events), _) => Backlog { events, weight: 0 },
            (_, usize::MAX) => {
                Backlog { events: batches, weight: batches.saturating_mul(pace.batch_weight) }
            }
            (_, events) => Backlog { events: batches.saturating_mul(events), weight: 0 },
        };
        Self { shared: Arc::default(), pace, capacity }
    }

    fn is_full(&self, state: &State) -> bool {
        state.backlog.events >= self.capacity.events && state.backlog.weight >= self.capacity.weight
    }

    pub fn try_submit(&self, event: Event, engines: Engines) -> Result<Ticket, Full> {
        let state = locked(&self.shared.state);
        if self.is_full(&state) {
            Err(Full::new(event))
        } else {
            Ok(self.add(state, event, engines))
        }
    }

    pub fn submit(&self, event: Event, engines: Engines) -> Ticket {
        let state = locked(&self.shared.state);
        let state = self.shared.has_room.wait_while(state, |state| self.is_full(state));
        self.add(state.unwrap_or_else(PoisonError::into_inner), event, engines)
    }

    fn add(&self, mut state: MutexGuard<'_, State>, event: Event, engines: Engines) -> Ticket {
        let (sender, receiver) = oneshot::channel();
        let (ticket, weight) = (Ticket::new(event.number(), receiver), weight(&event));
        // Only those who use the queue pay for its threads.
        for stream in state.streams.len()..self.pace.streams {
            let (shared, pace) = (Arc::clone(&self.shared), self.pace);
            let thread = std::thread::Builder::new().name(format!("traccc-{stream}"));
            match thread.spawn(move || shared.serve(stream, pace)) {
                Ok(thread) => state.streams.push(thread),
                Err(_) if stream > 0 => break,
                Err(error) => {
                    _ = sender.send(Err(Error::Backend(format!("no threads: {error}"))));
                    return ticket;
                }
            }
        }
        state.backlog.events += 1;
        state.backlog.weight += weight;
        let promise = Promise { shared: Arc::clone(&self.shared), weight, sender: Some(sender) };
        state.waiting.push_back(Waiting { event, engines, promise });
        self.shared.has_work.notify_one();
        ticket
    }
}

impl Drop for Queue {
    /// Every ticket still gets its result.
    fn drop(&mut self) {
        let mut state = locked(&self.shared.state);
        state.is_closed = true;
        let streams = std::mem::take(&mut state.streams);
        drop(state);
        self.shared.has_work.notify_all();
        streams.into_iter().for_each(|stream| _ = stream.join());
    }
}

impl Shared {
    /// No event waits for others to join it: a batch is what has arrived while all streams were busy.
    fn serve(&self, stream: usize, pace: Pace) {
        let (mut batch, mut promises) = (Vec::new(), Vec::new());
        loop {
            let is_idle = |state: &mut State| state.waiting.is_empty() && !state.is_closed;
            let waited = self.has_work.wait_while(locked(&self.state), is_idle);
            let mut state = waited.unwrap_or_else(PoisonError::into_inner);
            let Some(first) = state.waiting.front() else { return };
            let engines = Arc::clone(&first.engines);
            let alike = std::iter::from_fn(|| {
                let next =
                    state.waiting.pop_front_if(|next| Arc::ptr_eq(&next.engines, &engines))?;
                promises.push(next.promise);
                Some(next.event)
            });
            pace.refill(&mut batch, &mut alike.enumerate());
            drop(state);
            let engine = &engines[stream % engines.len()];
            engine.as_stream(|| reconstruct(engine, &batch, &mut promises));
            batch.clear();
            promises.clear();
        }
    }
}

/// Keeps all `promises`. An event at fault takes no other with it.
fn reconstruct(engine: &Engine, batch: &[(usize, Event)], promises: &mut [Promise]) {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        engine.process(batch, &mut Mode::Normal, &mut |i, result| promises[i].keep(Ok(result)))
    }));
    let panicked = || Err(Error::Backend("a stage has panicked".into()));
    match (outcome.unwrap_or_else(|_| panicked()), promises) {
        (Ok(()), _) => {}
        (Err(error), [only]) => only.keep(Err(error)),
        (Err(_), promises) => {
            for (event, promise) in batch.chunks(1).zip(promises.chunks_mut(1)) {
                if promise[0].sender.is_some() {
                    reconstruct(engine, event, promise);
                }
            }
        }
    }
}
