//! Lending workers, and making do with smaller batches and fewer workers when memory is short.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::threads::locked;

/// The batches after which a crew that was cut back first tries its full size again. What cut it
/// back may have been one large event, or another program.
const FIRST_PATIENCE: u64 = 1024;

thread_local! {
    /// The workers in use further up this thread's stack.
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// Marks this thread as one that a worker is waiting for, and which therefore may not wait for one.
pub(crate) struct Holding;

impl Holding {
    pub fn begin() -> Self {
        HELD.set(HELD.get() + 1);
        Self
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        HELD.set(HELD.get() - 1);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Size {
    workers: usize,
    batch_weight: usize,
}

const FULL: Size = Size { workers: usize::MAX, batch_weight: usize::MAX };

struct State<W> {
    idle: Vec<W>,
    busy: usize,
    /// Those of the busy ones that were lent under an earlier size. They are dropped on their return.
    outdated: usize,
    size: Size,
    /// Counts the changes of size.
    epoch: u64,
    /// Batches since the last change.
    batches: u64,
    patience: u64,
}

impl<W> State<W> {
    fn resize(&mut self, size: Size) {
        self.idle.clear();
        (self.size, self.outdated, self.batches) = (size, self.busy, 0);
        self.epoch += 1;
    }
}

pub(crate) struct Crew<W> {
    state: Mutex<State<W>>,
    returned: Condvar,
}

/// The right to have a worker, until it is dropped.
pub(crate) struct Turn<'a, W> {
    crew: &'a Crew<W>,
    /// None, if one must be made.
    pub worker: Option<W>,
    size: Size,
    epoch: u64,
    is_first: bool,
    is_nested: bool,
    _holding: Holding,
}

impl<W> Crew<W> {
    pub fn new() -> Self {
        let state = State {
            idle: Vec::new(),
            busy: 0,
            outdated: 0,
            size: FULL,
            epoch: 0,
            batches: 0,
            patience: FIRST_PATIENCE,
        };
        Self { state: Mutex::new(state), returned: Condvar::new() }
    }

    pub fn with_idle<R>(&self, look: impl FnOnce(&[W]) -> R) -> R {
        look(&locked(&self.state).idle)
    }

    /// Waits only after memory has been short.
    pub fn turn(&self) -> Turn<'_, W> {
        let is_nested = HELD.get() > 0;
        let must_wait = |state: &mut State<W>| {
            !is_nested && (state.outdated > 0 || state.busy >= state.size.workers)
        };
        let waited = self.returned.wait_while(locked(&self.state), must_wait);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.size != FULL && state.batches >= state.patience && !is_nested {
            // Larger batches make their arenas grow, so none needs to be dropped.
            (state.size, state.patience) = (FULL, 2 * state.patience);
            self.returned.notify_all();
        }
        state.busy += 1;
        state.batches += 1;
        Turn {
            crew: self,
            worker: state.idle.pop(),
            size: state.size,
            epoch: state.epoch,
            is_first: state.batches == 1,
            is_nested,
            _holding: Holding::begin(),
        }
    }
}

impl<W> Turn<'_, W> {
    /// What a batch of more than one event may weigh.
    pub fn batch_weight(&self) -> usize {
        self.size.batch_weight
    }

    /// Tells that a batch of so many `events` and this `weight` did not fit. Returns whether another
    /// try may do better: it cannot once one event has had a new arena and all the memory.
    pub fn cut_back(self, events: usize, weight: usize) -> bool {
        let mut state = locked(&self.crew.state);
        if self.is_nested && events == 1 {
            return false;
        } else if self.epoch != state.epoch && !self.is_nested {
            return true;
        }
        let was_alone = events == 1 && self.size.workers == 1 && self.is_first;
        let size = if was_alone {
            FULL
        } else if events > 1 {
            Size { batch_weight: weight / 2, ..self.size }
        } else {
            let workers = self.size.workers.min(state.busy + state.idle.len());
            Size { workers: (workers / 2).max(1), ..self.size }
        };
        state.resize(size);
        !was_alone
    }
}

impl<W> Drop for Turn<'_, W> {
    fn drop(&mut self) {
        let mut state = locked(&self.crew.state);
        let worker = self.worker.take().filter(|_| !std::thread::panicking());
        if self.epoch == state.epoch {
            state.idle.extend(worker);
        } else {
            // Its memory is free before anyone is woken.
            drop(worker);
            state.outdated -= 1;
        }
        state.busy -= 1;
        self.crew.returned.notify_all();
    }
}

#[test]
fn batches_shrink_first_then_the_crew_and_both_recover() {
    let crew = Crew::<()>::new();
    assert!(crew.turn().cut_back(8, 800));
    assert_eq!(crew.turn().size, Size { workers: usize::MAX, batch_weight: 400 });
    assert!(crew.turn().cut_back(1, 100));
    for _ in 0..FIRST_PATIENCE {
        assert_eq!(crew.turn().size, Size { workers: 1, batch_weight: 400 });
    }
    assert_eq!(crew.turn().size, FULL);
    assert!(crew.turn().cut_back(1, 100));
    assert!(!crew.turn().cut_back(1, 100));
    assert_eq!(crew.turn().size, FULL);
}

#[test]
fn a_thread_that_holds_the_only_worker_does_not_wait_for_it() {
    let crew = Crew::<()>::new();
    assert!(crew.turn().cut_back(1, 100));
    let _outer = crew.turn();
    assert!(!crew.turn().cut_back(1, 100));
}
