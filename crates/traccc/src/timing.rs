//! What a benchmark asks of a [`Reconstructor`].

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use traccc_core::runtime::Mode;

use crate::threads::locked;
use crate::{Error, Event, Reconstructor, StageTimes};

impl Reconstructor {
    /// The time that each stage takes for all of `events`, with one batch in flight.
    pub fn stage_times<'a>(
        &self,
        events: impl IntoIterator<Item = &'a Event>,
    ) -> Result<StageTimes, Error> {
        let mut events = events.into_iter().fuse().enumerate();
        let (mut batch, mut times, engines) = (Vec::new(), StageTimes::default(), self.engines()?);
        while self.pace.refill(&mut batch, &mut events) {
            engines[0].process(&batch, &mut Mode::Timed(&mut times), &mut |_, _| {})?;
        }
        Ok(times)
    }

    /// The events a second if no cells and no results were copied. Each stream takes a batch from
    /// the cycle of `events`, and runs the kernels on it again and again for `length`.
    #[doc(hidden)]
    pub fn rate_without_copies(&self, events: &[Event], length: Duration) -> Result<f64, Error> {
        let (events, done) = (Mutex::new(events.iter().cycle().enumerate()), AtomicUsize::new(0));
        let start = Instant::now();
        let outcomes = self.on_streams(self.pace.streams, |engine| {
            let mut batch = Vec::new();
            self.pace.refill(&mut batch, &mut *locked(&events));
            let goes_on = || {
                done.fetch_add(batch.len(), Relaxed);
                start.elapsed() < length
            };
            engine.repeat(&&batch[..], &goes_on)
        })?;
        outcomes.into_iter().collect::<Result<(), _>>()?;
        Ok(done.into_inner() as f64 / start.elapsed().as_secs_f64())
    }
}
