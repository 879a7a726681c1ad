//! Lends workers to the streams, and shrinks batches and then the pool when memory is short.
//!
//! A worker owns an arena. Normally every stream gets one at once. When a batch does not fit, the pool drops
//! all workers and halves the cost that a batch may have. When a single event does not fit, it halves the
//! number of workers. Only an event that has had all memory to itself fails.

#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::threads::locked;

/// The number of batches after which a shrunken pool first lifts its limits again, since the cause may have
/// been one large event or another program. It doubles each time, and affects only speed.
const INITIAL_BACK_OFF: u64 = 1024;

thread_local! {
    /// The number of [`UsingWorker`] guards on this thread's stack.
    static WORKERS_IN_USE: Cell<usize> = const { Cell::new(0) };
}

/// Marks the current thread as using a worker, until it is dropped.
///
/// Such a thread may ask for another worker, from a user's callback for example. It must not wait then, since
/// it could be waiting for itself.
pub(crate) struct UsingWorker;

impl UsingWorker {
    pub fn begin() -> Self {
        WORKERS_IN_USE.set(WORKERS_IN_USE.get() + 1);
        Self
    }
}

impl Drop for UsingWorker {
    fn drop(&mut self) {
        WORKERS_IN_USE.set(WORKERS_IN_USE.get() - 1);
    }
}

/// The limits that a shortage of memory has put on a pool.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Limits {
    /// The number of workers that may be leased at one time.
    workers: usize,
    /// The highest cost of a batch of more than one event.
    batch_cost: usize,
}

const UNLIMITED: Limits = Limits { workers: usize::MAX, batch_cost: usize::MAX };

struct State<W> {
    idle: Vec<W>,
    /// The number of leases that have not ended.
    leased: usize,
    /// The number of those leases that began in an earlier generation. Their workers are dropped on return.
    outdated: usize,
    limits: Limits,
    /// The number of times that the pool has dropped its workers and set new limits.
    generation: u64,
    /// The number of leases that have begun in this generation.
    batches: u64,
    /// The value of `batches` at which the limits are lifted.
    back_off: u64,
}

impl<W> State<W> {
    fn start_generation(&mut self, limits: Limits) {
        self.idle.clear();
        (self.limits, self.outdated, self.batches) = (limits, self.leased, 0);
        self.generation += 1;
    }
}

/// The workers of one device.
pub(crate) struct WorkerPool<W> {
    state: Mutex<State<W>>,
    lease_ended: Condvar,
}

/// The right to use one worker for one batch. Dropping it returns the worker to the pool.
pub(crate) struct Lease<'a, W> {
    pool: &'a WorkerPool<W>,
    /// The worker. If none was idle this is `None`, and the holder of the lease puts a new one here.
    pub worker: Option<W>,
    limits: Limits,
    generation: u64,
    /// Whether this is the first lease of its generation, so that its worker starts with no arena.
    is_first: bool,
    /// Whether this thread was already using a worker when the lease began.
    is_nested: bool,
    _using_worker: UsingWorker,
}

impl<W> WorkerPool<W> {
    pub fn new() -> Self {
        let state = State {
            idle: Vec::new(),
            leased: 0,
            outdated: 0,
            limits: UNLIMITED,
            generation: 0,
            batches: 0,
            back_off: INITIAL_BACK_OFF,
        };
        Self { state: Mutex::new(state), lease_ended: Condvar::new() }
    }

    /// Calls `inspect` with the workers that are not leased.
    pub fn with_idle<R>(&self, inspect: impl FnOnce(&[W]) -> R) -> R {
        inspect(&locked(&self.state).idle)
    }

    /// Begins a lease. It has to wait only if memory has been short.
    pub fn lease(&self) -> Lease<'_, W> {
        let is_nested = WORKERS_IN_USE.get() > 0;
        let must_wait = |state: &mut State<W>| {
            !is_nested && (state.outdated > 0 || state.leased >= state.limits.workers)
        };
        let waited = self.lease_ended.wait_while(locked(&self.state), must_wait);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.limits != UNLIMITED && state.batches >= state.back_off && !is_nested {
            // Arenas grow to fit larger batches, so no worker needs to be dropped.
            (state.limits, state.back_off) = (UNLIMITED, 2 * state.back_off);
            self.lease_ended.notify_all();
        }
        state.leased += 1;
        state.batches += 1;
        Lease {
            pool: self,
            worker: state.idle.pop(),
            limits: state.limits,
            generation: state.generation,
            is_first: state.batches == 1,
            is_nested,
            _using_worker: UsingWorker::begin(),
        }
    }
}

impl<W> Lease<'_, W> {
    /// Returns the highest cost that a batch of more than one event may have.
    pub fn max_batch_cost(&self) -> usize {
        self.limits.batch_cost
    }

    /// Shrinks the pool, because a batch of this many `events` and this `cost` did not fit.
    ///
    /// Returns whether another attempt may succeed. It cannot once a single event has had a new arena and all
    /// the memory.
    pub fn shrink(self, events: usize, cost: usize) -> bool {
        let mut state = locked(&self.pool.state);
        if self.is_nested && events == 1 {
            return false;
        } else if self.generation != state.generation && !self.is_nested {
            // Another stream has shrunk the pool meanwhile, which may be enough.
            return true;
        }
        let was_alone = events == 1 && self.limits.workers == 1 && self.is_first;
        let limits = if was_alone {
            UNLIMITED
        } else if events > 1 {
            Limits { batch_cost: cost / 2, ..self.limits }
        } else {
            let workers = self.limits.workers.min(state.leased + state.idle.len());
            Limits { workers: (workers / 2).max(1), ..self.limits }
        };
        state.start_generation(limits);
        !was_alone
    }
}

impl<W> Drop for Lease<'_, W> {
    fn drop(&mut self) {
        let mut state = locked(&self.pool.state);
        let worker = self.worker.take().filter(|_| !std::thread::panicking());
        if self.generation == state.generation {
            state.idle.extend(worker);
        } else {
            // Its memory must be free before another stream is woken.
            drop(worker);
            state.outdated -= 1;
        }
        state.leased -= 1;
        self.pool.lease_ended.notify_all();
    }
}
