//! How events are shared out among batches.

use std::borrow::Borrow;

use crate::Event;

/// The memory that any event needs for its bins, in cells.
const EVENT_WEIGHT: usize = 8000;

/// What an event's memory and time grow with.
pub(crate) fn weight(event: &Event) -> usize {
    event.weight() + EVENT_WEIGHT
}

/// A batch ends with the event that takes it to either limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// Of all processors together.
    pub streams: usize,
    pub batch_events: usize,
    pub batch_weight: usize,
}

impl Pace {
    /// Replaces `batch` with the next of `events`, and tells whether there is one.
    pub fn refill<E: Borrow<Event>>(
        &self,
        batch: &mut Vec<(usize, E)>,
        events: &mut impl Iterator<Item = (usize, E)>,
    ) -> bool {
        let mut sum = 0;
        batch.clear();
        while batch.len() < self.batch_events
            && sum < self.batch_weight
            && let Some(next) = events.next()
        {
            sum += weight(next.1.borrow());
            batch.push(next);
        }
        !batch.is_empty()
    }
}

/// The first of `events`, with as many more as stay within `most`; and their weight.
pub(crate) fn within<E: Borrow<Event>>(
    events: &[(usize, E)],
    most: usize,
) -> (&[(usize, E)], usize) {
    let (mut len, mut sum) = (0, 0);
    for weight in events.iter().map(|event| weight(event.1.borrow())) {
        if len > 0 && sum + weight > most {
            break;
        }
        (len, sum) = (len + 1, sum + weight);
    }
    (&events[..len], sum)
}
