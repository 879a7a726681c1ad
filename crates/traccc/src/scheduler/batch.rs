//! Decides how many events go into a batch.

use std::borrow::Borrow;

use crate::Event;

/// The memory that even an empty event needs for its bins, as a number of cells. It affects only speed.
const FIXED_EVENT_COST: usize = 8000;

/// An estimate of the memory and the time that an event needs.
pub(crate) trait Cost {
    /// Returns the estimate, as a number of cells.
    fn cost(&self) -> usize;
}

impl<E: Borrow<Event>> Cost for E {
    fn cost(&self) -> usize {
        self.borrow().weight() + FIXED_EVENT_COST
    }
}

/// The number and the size of the batches in flight. A batch ends with the event that takes it to either limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BatchLimits {
    /// The number of batches in flight, on all devices together.
    pub streams: usize,
    /// The number of events at which a batch is full.
    pub events: usize,
    /// The summed [`Cost`] at which a batch is full.
    pub cost: usize,
}

impl BatchLimits {
    /// Replaces the contents of `batch` with the next of `events`, and returns whether there were any.
    pub fn fill<E: Cost>(
        &self,
        batch: &mut Vec<(usize, E)>,
        events: &mut impl Iterator<Item = (usize, E)>,
    ) -> bool {
        let mut cost = 0;
        batch.clear();
        while batch.len() < self.events
            && cost < self.cost
            && let Some(next) = events.next()
        {
            cost += next.1.cost();
            batch.push(next);
        }
        !batch.is_empty()
    }
}

/// Returns the longest prefix of `events` that costs at most `max_cost`, and its cost. The first event is
/// always included.
pub(crate) fn prefix_within<E: Cost>(
    events: &[(usize, E)],
    max_cost: usize,
) -> (&[(usize, E)], usize) {
    let (mut len, mut sum) = (0, 0);
    for cost in events.iter().map(|(_, event)| event.cost()) {
        if len > 0 && sum + cost > max_cost {
            break;
        }
        (len, sum) = (len + 1, sum + cost);
    }
    (&events[..len], sum)
}
