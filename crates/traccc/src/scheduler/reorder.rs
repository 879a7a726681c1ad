//! Puts the results of several streams back in the order of their events.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::threads::locked;

struct State<T, F> {
    /// The index of the next result to deliver.
    next: usize,
    /// The results of batches that finished ahead of an earlier one, by the index of their first event.
    early: BTreeMap<usize, Vec<T>>,
    /// Whether a stream that is too far ahead has to wait.
    blocks: bool,
    deliver: F,
}

/// Takes batches of results in any order, and delivers them one at a time in the order of their indices.
pub(super) struct ReorderBuffer<T, F> {
    state: Mutex<State<T, F>>,
    progress: Condvar,
    /// The number of batches that may wait for an earlier one before their streams have to wait too.
    capacity: usize,
}

impl<T, F: FnMut(T)> ReorderBuffer<T, F> {
    pub fn new(capacity: usize, deliver: F) -> Self {
        let state = State { next: 0, early: BTreeMap::new(), blocks: true, deliver };
        Self { state: Mutex::new(state), progress: Condvar::new(), capacity }
    }

    /// Adds `results`, whose indices start at `first`, and delivers all results that are then due.
    ///
    /// If these are not due and the buffer is over its capacity, it waits until either has changed.
    pub fn push(&self, first: usize, results: Vec<T>) {
        // The caller may still run the event at `first`, so it must not wait for that result.
        if results.is_empty() {
            return;
        }
        let mut guard = locked(&self.state);
        let state = &mut *guard;
        state.early.insert(first, results);
        while let Some(due) = state.early.remove(&state.next) {
            let len = due.len();
            due.into_iter().for_each(&mut state.deliver);
            state.next += len;
        }
        self.progress.notify_all();
        let must_wait = |state: &mut State<T, F>| {
            state.blocks && state.next <= first && state.early.len() > self.capacity
        };
        drop(self.progress.wait_while(guard, must_wait).unwrap_or_else(PoisonError::into_inner));
    }

    /// Wakes all streams that wait in [`push`](Self::push), and lets none wait from now on.
    pub fn stop_blocking(&self) {
        locked(&self.state).blocks = false;
        self.progress.notify_all();
    }
}
