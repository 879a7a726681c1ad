//! Putting the results of several streams back in the order of their events.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, PoisonError};

use crate::threads::locked;

struct State<T, F> {
    /// The place of the next result to deliver.
    next: usize,
    /// By their first place. A batch that failed has the results before its fault, and so leaves a gap.
    waiting: BTreeMap<usize, Vec<T>>,
    has_failed: bool,
    deliver: F,
}

pub(crate) struct InOrder<T, F> {
    state: Mutex<State<T, F>>,
    progress: Condvar,
    /// The batches that may wait for an earlier one before their streams wait too.
    slack: usize,
}

impl<T, F: FnMut(T)> InOrder<T, F> {
    pub fn new(slack: usize, deliver: F) -> Self {
        let state = State { next: 0, waiting: BTreeMap::new(), has_failed: false, deliver };
        Self { state: Mutex::new(state), progress: Condvar::new(), slack }
    }

    /// Lets `work` list the results from the place `first` on, and delivers all that are then due.
    pub fn batch<E>(
        &self,
        first: usize,
        work: impl FnOnce(&mut Vec<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        // After a panic too, no stream may be left waiting.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut results = Vec::new();
            let outcome = work(&mut results);
            let state = &mut *locked(&self.state);
            state.waiting.insert(first, results);
            while let Some(due) = state.waiting.remove(&state.next) {
                let len = due.len();
                due.into_iter().for_each(&mut state.deliver);
                state.next += len;
            }
            outcome
        }));
        let mut state = locked(&self.state);
        state.has_failed |= !matches!(outcome, Ok(Ok(())));
        self.progress.notify_all();
        let must_wait = |state: &mut State<T, F>| {
            !state.has_failed && state.next <= first && state.waiting.len() > self.slack
        };
        drop(self.progress.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner));
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

#[test]
fn results_come_in_order_up_to_the_first_fault() {
    let mut delivered = Vec::new();
    let in_order = InOrder::new(8, |result| delivered.push(result));
    for (places, outcome) in [(6..8, Ok(())), (4..5, Err(())), (2..4, Ok(())), (0..2, Ok(()))] {
        let returned = in_order.batch(places.start, |results| {
            results.extend(places);
            outcome
        });
        assert_eq!(returned, outcome);
    }
    assert_eq!(delivered, [0, 1, 2, 3, 4]);
}
