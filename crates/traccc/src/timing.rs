//! The methods of a [`Reconstructor`] that benchmarks use.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use traccc_core::runtime::Mode;

use crate::engine::engine_of;
use crate::threads::{in_parallel, locked};
use crate::{Error, Event, Reconstructor, StageTimes};

impl Reconstructor {
    /// Measures the total time that each stage takes for `events`, with one batch in flight on the first
    /// device.
    ///
    /// # Errors
    ///
    /// As for [`reconstruct`](Self::reconstruct).
    pub fn stage_times<'a>(
        &self,
        events: impl IntoIterator<Item = &'a Event>,
    ) -> Result<StageTimes, Error> {
        let mut events = events.into_iter().fuse().enumerate();
        let (mut batch, mut times, engines) = (Vec::new(), StageTimes::default(), self.engines()?);
        while self.limits.fill(&mut batch, &mut events) {
            engines[0].process(&batch, &mut Mode::Timed(&mut times), &mut |_, _| {})?;
        }
        Ok(times)
    }

    /// Measures the throughput in events per second without the copies of cells and results. Each stream
    /// takes one batch from `events`, cycling through them, and runs the kernels on it repeatedly for
    /// `duration`.
    ///
    /// # Errors
    ///
    /// As for [`reconstruct`](Self::reconstruct).
    #[doc(hidden)]
    pub fn rate_without_copies(&self, events: &[Event], duration: Duration) -> Result<f64, Error> {
        let (events, done) = (Mutex::new(events.iter().cycle().enumerate()), AtomicUsize::new(0));
        let (engines, start) = (self.engines()?, Instant::now());
        let outcomes = in_parallel(self.limits.streams, |stream| {
            let (engine, mut batch) = (engine_of(&engines, stream), Vec::new());
            self.limits.fill(&mut batch, &mut *locked(&events));
            let should_continue = || {
                done.fetch_add(batch.len(), Relaxed);
                start.elapsed() < duration
            };
            engine.as_stream(|| engine.repeat(&&batch[..], &should_continue))
        });
        outcomes.collect::<Result<(), _>>()?;
        Ok(done.into_inner() as f64 / start.elapsed().as_secs_f64())
    }
}
