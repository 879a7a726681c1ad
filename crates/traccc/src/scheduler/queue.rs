//! Feeds the streams from a queue, to which any thread can submit events.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender};

use super::{BatchLimits, Cost, Failure, Job, run_stream};
use crate::Error;
use crate::threads::locked;

/// An event together with all that is needed to run it.
pub(crate) trait Task: Cost + Sized + Send + Sync + 'static {
    type Output: Send;

    /// Runs `batch` on the stream with this number, and delivers its results in order.
    fn run(
        stream: usize,
        batch: &[(usize, Self)],
        deliver: &mut (dyn FnMut(Self::Output) + Send),
    ) -> Result<(), Error>;
}

type Outcome<T> = Result<<T as Task>::Output, Error>;

/// A number of events and their summed cost.
#[derive(Clone, Copy, Debug, Default)]
struct Load {
    events: usize,
    cost: usize,
}

/// Counts the events that were submitted and have no result yet.
///
/// A bounded channel cannot do this: it neither weighs its messages nor counts those that are being run.
#[derive(Default)]
struct Backlog {
    load: Mutex<Load>,
    has_room: Condvar,
}

/// The way back to the submitter of one event.
struct Reply<T: Task> {
    sender: oneshot::Sender<Outcome<T>>,
    /// The event's share of the backlog.
    cost: usize,
}

/// A bounded queue of events, with the threads that run them. Dropping it waits for all their results.
pub(crate) struct Queue<T: Task> {
    // Fields are dropped in this order: closing the channel is what ends the threads.
    sender: Sender<(T, Reply<T>)>,
    threads: Threads,
    receiver: Receiver<(T, Reply<T>)>,
    backlog: Arc<Backlog>,
    limits: BatchLimits,
    /// The queue is full once the backlog has reached both of these figures.
    capacity: Load,
}

/// Threads that are joined when this is dropped.
#[derive(Default)]
struct Threads(Mutex<Vec<JoinHandle<()>>>);

impl Drop for Threads {
    fn drop(&mut self) {
        locked(&self.0).drain(..).for_each(|thread| _ = thread.join());
    }
}

impl<T: Task> Queue<T> {
    /// Returns a queue that holds `max_events`, or by default two batches for each stream.
    pub fn new(limits: BatchLimits, max_events: Option<usize>) -> Self {
        let batches = limits.streams.saturating_mul(2);
        let capacity = match (max_events, limits.events) {
            (Some(events), _) => Load { events, cost: 0 },
            (_, usize::MAX) => Load { events: batches, cost: batches.saturating_mul(limits.cost) },
            (_, events) => Load { events: batches.saturating_mul(events), cost: 0 },
        };
        let (sender, receiver) = crossbeam_channel::unbounded();
        let (threads, backlog) = Default::default();
        Self { sender, threads, receiver, backlog, limits, capacity }
    }

    fn is_full(&self, load: &Load) -> bool {
        load.events >= self.capacity.events && load.cost >= self.capacity.cost
    }

    /// Adds `task` without waiting, or returns it if the queue is full.
    pub fn try_submit(&self, task: T) -> Result<oneshot::Receiver<Outcome<T>>, T> {
        let load = locked(&self.backlog.load);
        if self.is_full(&load) { Err(task) } else { Ok(self.add(load, task)) }
    }

    /// Adds `task` as soon as the queue has room.
    pub fn submit(&self, task: T) -> oneshot::Receiver<Outcome<T>> {
        let load = locked(&self.backlog.load);
        let load = self.backlog.has_room.wait_while(load, |load| self.is_full(load));
        self.add(load.unwrap_or_else(PoisonError::into_inner), task)
    }

    fn add(&self, mut load: MutexGuard<'_, Load>, task: T) -> oneshot::Receiver<Outcome<T>> {
        let (sender, receiver) = oneshot::channel();
        if let Err(error) = self.start_threads() {
            _ = sender.send(Err(Error::Backend(format!("a thread cannot be started: {error}"))));
            return receiver;
        }
        let cost = task.cost();
        load.events += 1;
        load.cost += cost;
        drop(load);
        // It cannot fail, since the queue holds a receiver.
        _ = self.sender.send((task, Reply { sender, cost }));
        receiver
    }

    /// Starts any thread that is missing, so that a queue that is never used has none. It fails only if not
    /// even one can be started.
    fn start_threads(&self) -> std::io::Result<()> {
        let mut threads = locked(&self.threads.0);
        for stream in threads.len()..self.limits.streams {
            let (tasks, backlog) = (self.receiver.clone(), Arc::clone(&self.backlog));
            let mut job = QueueJob { stream, tasks, backlog, replies: Vec::new() };
            let limits = self.limits;
            let thread = std::thread::Builder::new().name(format!("traccc-{stream}"));
            match thread.spawn(move || run_stream(&limits, &mut job)) {
                Ok(thread) => threads.push(thread),
                Err(_) if stream > 0 => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// One stream's share of a queue.
struct QueueJob<T: Task> {
    stream: usize,
    tasks: Receiver<(T, Reply<T>)>,
    backlog: Arc<Backlog>,
    /// The replies that the current batch still owes, by the indices of its events.
    replies: Vec<Option<Reply<T>>>,
}

impl<T: Task> QueueJob<T> {
    fn reply(&mut self, index: usize, outcome: Outcome<T>) {
        let Some(Reply { sender, cost }) = self.replies[index].take() else { return };
        // Room is made first, so that a caller who has seen the result can submit another event.
        let mut load = locked(&self.backlog.load);
        load.events -= 1;
        load.cost -= cost;
        drop(load);
        self.backlog.has_room.notify_all();
        _ = sender.send(outcome);
    }
}

impl<T: Task> Job for QueueJob<T> {
    type Event = T;

    /// Waits for one event, and adds only those that have already arrived.
    fn next_batch(&mut self, limits: &BatchLimits, batch: &mut Vec<(usize, T)>) {
        self.replies.clear();
        let Ok(first) = self.tasks.recv() else { return };
        let arrived = std::iter::once(first).chain(self.tasks.try_iter()).map(|(task, reply)| {
            self.replies.push(Some(reply));
            task
        });
        limits.fill(batch, &mut arrived.enumerate());
    }

    fn run(&mut self, batch: &[(usize, T)], delivered: &mut usize) -> Result<(), Failure> {
        let stream = self.stream;
        let mut deliver = |result| {
            self.reply(batch[*delivered].0, Ok(result));
            *delivered += 1;
        };
        // There is no caller on this thread to pass a panic on to.
        match catch_unwind(AssertUnwindSafe(|| T::run(stream, batch, &mut deliver))) {
            Ok(outcome) => Ok(outcome?),
            Err(_) => Err(Failure::OfAnyEvent(Error::Backend("a stage has panicked".into()))),
        }
    }

    fn fail(&mut self, index: usize, error: Error) -> ControlFlow<()> {
        self.reply(index, Err(error));
        ControlFlow::Continue(())
    }
}
