//! The threads of `reco`: readers run ahead of the reconstructor's streams, and writers follow them.
//!
//! The reconstructor delivers results in the order of their events. Each event joins the queue of
//! [`CompletedEvents`] at that moment, and leaves it for the journal once its tables are written.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender};
use indicatif::ProgressBar;
use traccc::config::Selections;
use traccc::io::run::{Decision, Digest, Entry};
use traccc::{Event, Keep, Reconstruction, Reconstructor, io};

use super::folder::Job;
use super::inputs::{EventDigests, InputMismatch, Inputs, ranges};
use super::record::{EarlierRun, Recorder};
use super::summary::{HighestPtTracks, Summary};
use crate::flags::PreparedRun;
use crate::interrupt;

/// A result for a writer thread, and the channel for the digests of the tables that it writes.
type WriteRequest = (Reconstruction, oneshot::Sender<Vec<Digest>>);

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the journal entry of `result`, without the digests of its tables.
fn entry_of(result: &Reconstruction, digests: &EventDigests, selections: &Selections) -> Entry {
    let (name, mut entry) = (|line: usize| selections.lines[line].name.clone(), Entry::default());
    (entry.event, entry.counts) = (result.number(), Some(*result.counts()));
    (entry.input, entry.given) = (digests.input, digests.given);
    entry.decision = result.decision().map(|trigger| {
        let mut decision = Decision::default();
        decision.accepted = trigger.is_accepted();
        decision.passes_global_cut = trigger.passes_global_cut();
        decision.fired = trigger.fired().map(name).collect();
        decision.accepted_by = trigger.accepted_by().map(name).collect();
        decision
    });
    entry
}

/// An event that is not in the journal yet.
struct PendingEvent {
    entry: Entry,
    /// Receives the digests of the event's tables once they are written. It is `None` if it has no tables.
    digests: Option<oneshot::Receiver<Vec<Digest>>>,
}

impl PendingEvent {
    fn is_written(&self) -> bool {
        self.digests.as_ref().is_none_or(oneshot::Receiver::has_message)
    }
}

/// Adds each event to the journal and the summary, once its tables and those of all earlier events are written.
pub struct CompletedEvents<'a> {
    pub summary: Summary,
    pub recorder: Option<Recorder<'a>>,
    /// The events that wait for their own tables or for an earlier event's, in their order.
    pending: VecDeque<PendingEvent>,
    /// The first error in writing tables or the journal. It ends the run.
    failure: Option<anyhow::Error>,
    /// Whether the journal has lost an entry, so that no later one may follow.
    has_journal_failed: bool,
}

impl<'a> CompletedEvents<'a> {
    pub fn new(summary: Summary, recorder: Option<Recorder<'a>>) -> Self {
        Self {
            summary,
            recorder,
            pending: VecDeque::new(),
            failure: None,
            has_journal_failed: false,
        }
    }

    /// Records the events at the front of the queue whose tables are written.
    fn record_written(&mut self) {
        while !self.has_journal_failed
            && let Some(PendingEvent { mut entry, digests }) =
                self.pending.pop_front_if(|event| event.is_written())
        {
            entry.tables = digests.and_then(|digests| digests.try_recv().ok()).unwrap_or_default();
            match self.recorder.as_mut().map_or(Ok(()), |recorder| recorder.add(&entry)) {
                Ok(()) => self.summary.add(&entry),
                Err(error) => {
                    self.failure.get_or_insert(error);
                    self.has_journal_failed = true;
                }
            }
        }
    }
}

/// The state that all threads of a run share.
struct RunState<'a> {
    completed: Mutex<CompletedEvents<'a>>,
    progress: ProgressBar,
}

impl<'a> RunState<'a> {
    fn completed(&self) -> MutexGuard<'_, CompletedEvents<'a>> {
        locked(&self.completed)
    }

    /// Adds the next event, for which there are no tables to write.
    fn add_without_tables(&self, entry: Entry) {
        let mut completed = self.completed();
        completed.pending.push_back(PendingEvent { entry, digests: None });
        completed.record_written();
        self.progress.inc(1);
    }

    /// Adds the next event, and waits until one of the `writers` has taken its `result`.
    fn add_with_tables(
        &self,
        entry: Entry,
        result: Reconstruction,
        writers: &Sender<WriteRequest>,
    ) {
        let (sender, receiver) = oneshot::channel();
        self.completed().pending.push_back(PendingEvent { entry, digests: Some(receiver) });
        _ = writers.send((result, sender));
    }
}

/// Reads, reconstructs and writes the events of one run.
pub struct Pipeline<'a> {
    pub inputs: Inputs<'a>,
    pub reconstructor: &'a Reconstructor,
    /// The output folder and its tables, or `None` if nothing is written.
    pub job: Option<&'a Job<'a>>,
    /// What an interrupted run has left in the output folder.
    pub earlier: &'a EarlierRun,
    /// Whether a bad event is listed and skipped, instead of ending the run.
    pub keeps_going: bool,
}

impl Pipeline<'_> {
    /// Processes the events that are not kept from an earlier run. Returns `completed` with those added, and
    /// the error that ended the run early, if any.
    pub fn run<'c>(&self, completed: CompletedEvents<'c>) -> (CompletedEvents<'c>, Result<()>) {
        let (events, kept) = (&self.inputs.prepared.events, &self.earlier.kept);
        let state = match crate::progress(events.len()) {
            Ok(progress) => RunState {
                completed: Mutex::new(completed),
                progress: progress.with_position(kept.len() as u64),
            },
            Err(error) => return (completed, Err(error)),
        };
        let is_missing = |index| events.number(index).is_some_and(|n| !kept.contains(&n));
        let outcome = std::thread::scope(|scope| {
            let (writers, requests) = crossbeam_channel::bounded(0);
            // Only the writers hold receivers, so that sending cannot block for ever if they have all panicked.
            let count = rayon::current_num_threads().min(events.len());
            for requests in std::iter::repeat_n(requests, count) {
                let state = &state;
                let writer = std::thread::Builder::new();
                let writer = writer.spawn_scoped(scope, move || self.run_writer(&requests, state));
                writer.context("a thread cannot be started; try fewer --threads")?;
            }
            for indices in ranges(events.len(), is_missing) {
                self.reconstruct(indices, &writers, &state)?;
            }
            Ok(events.check_end()?)
        });
        state.progress.finish_and_clear();
        let mut completed = state.completed.into_inner().unwrap_or_else(PoisonError::into_inner);
        let outcome = completed.failure.take().map_or(outcome, Err);
        (completed, outcome)
    }

    /// Writes the tables of `result`, and returns their digests.
    fn write_tables(&self, result: &Reconstruction, state: &RunState<'_>) -> Result<Vec<Digest>> {
        let Some(Job { folder, tables, format, .. }) = self.job else { return Ok(Vec::new()) };
        state.completed().recorder.as_mut().map_or(Ok(()), Recorder::start)?;
        let mut digests = Vec::new();
        for table in *tables {
            io::write_whole(&folder.join(table.file_name(result.number(), *format)), |out| {
                digests.push(Digest::of_written(out, |out| table.write(out, result, *format))?);
                Ok(())
            })?;
        }
        Ok(digests)
    }

    /// Writes the tables of the results that this thread takes from `requests`, until the channel closes.
    fn run_writer(&self, requests: &Receiver<WriteRequest>, state: &RunState<'_>) {
        let mut hardest = HighestPtTracks::default();
        for (result, digests) in requests {
            hardest.add(&result);
            let written = self.write_tables(&result, state);
            let mut completed = state.completed();
            match written {
                Ok(tables) => _ = digests.send(tables),
                // The event stays pending, and so keeps all later ones out of the journal.
                Err(error) => _ = completed.failure.get_or_insert(error),
            }
            completed.record_written();
            state.progress.inc(1);
        }
        state.completed().summary.hardest.merge(hardest);
    }

    /// Processes the input events with these `indices`.
    ///
    /// The reconstructor stops at a bad event, having delivered exactly those before it. With `--keep-going`
    /// that event is listed, and reading and reconstruction start again at the next one.
    fn reconstruct(
        &self,
        mut indices: Range<usize>,
        writers: &Sender<WriteRequest>,
        state: &RunState<'_>,
    ) -> Result<()> {
        let (PreparedRun { events, keep, config, .. }, reconstructor) =
            (self.inputs.prepared, self.reconstructor);
        let should_continue =
            || interrupt::received().is_none() && state.completed().failure.is_none();
        loop {
            let (remaining, in_flight) = (indices.clone(), Mutex::new(HashMap::new()));
            let prepare = |event: Event| {
                let (event, digests) = self.inputs.complete(event)?;
                self.earlier
                    .entries
                    .get(&event.number())
                    .map_or(Ok(()), |entry| digests.check(entry))?;
                locked(&in_flight).insert(event.number(), digests);
                Ok(event)
            };
            let deliver = |result: Reconstruction| {
                let digests = locked(&in_flight).remove(&result.number()).unwrap_or_default();
                let entry = entry_of(&result, &digests, &config.selections);
                let is_accepted = result.decision().is_some_and(|decision| decision.is_accepted());
                if *keep == Keep::All || (*keep == Keep::Accepted && is_accepted) {
                    state.add_with_tables(entry, result.with_track_ids(digests.track_ids), writers);
                } else {
                    state.add_without_tables(entry);
                }
                indices.start += 1;
            };
            let (computing, reading) = events.stream(
                remaining,
                &|words| reconstructor.memory(words),
                &prepare,
                |events| {
                    reconstructor
                        .for_each_in_order(events.take_while(|_| should_continue()), deliver)
                },
            );
            if let Some(signal) = interrupt::received().filter(|_| !indices.is_empty()) {
                return Err(signal.into());
            }
            // Reading runs ahead, so if both have failed, the reconstructor's error is the earlier event's.
            let Err(error) = computing.map_err(anyhow::Error::from).and(reading) else {
                return Ok(());
            };
            let is_too_large = error.downcast_ref().is_some_and(traccc::Error::is_of_size);
            let is_event_at_fault = is_too_large
                || matches!(error.downcast_ref(), None | Some(traccc::Error::Damaged { .. }));
            let mut error =
                error.downcast().map_or_else(|other| other, |error| events.blame(error));
            let Some(number) = events.number(indices.start) else { return Err(error) };
            if is_too_large {
                error = error.context(format!("event {number}"));
            }
            // Skipping an event that an earlier run completed would discard its results.
            let is_new =
                !self.earlier.entries.contains_key(&number) && !error.is::<InputMismatch>();
            if !(self.keeps_going && is_event_at_fault && is_new && should_continue()) {
                return Err(error);
            }
            state.progress.suspend(|| note!("error: {error:#}"));
            let mut entry = Entry::default();
            (entry.event, entry.error) = (number, Some(format!("{error:#}")));
            state.add_without_tables(entry);
            indices.start += 1;
        }
    }
}
