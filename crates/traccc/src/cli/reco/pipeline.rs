//! The threads of `reco`: readers run ahead of the reconstructor's streams, and writers follow them.
//!
//! The reconstructor delivers results in the order of their events. One more thread takes the events in that
//! order, waits until the writers are done with each, and records it in the journal.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::config::Selections;
use crate::io::EventRows;
use crate::io::run::{Decision, Digest, Entry};
use crate::{Event, Keep, Reconstruction, Reconstructor, io};
use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender};
use indicatif::ProgressBar;

use super::folder::Job;
use super::inputs::{EventDigests, InputMismatch, Inputs, ranges};
use super::record::{EarlierRun, Recorder};
use super::run_tables::RunTables;
use super::summary::{HighestPtTracks, Summary};
use crate::cli::flags::PreparedRun;
use crate::cli::interrupt;

/// The number of events that may wait to be recorded, for each writer. They hold their encoded rows.
const PENDING_EVENTS_PER_WRITER: usize = 16;

/// What a writer has made of a result.
#[derive(Default)]
struct WrittenTables {
    digests: Vec<Digest>,
    /// The rows for the tables of the whole run. There are none if the event has files of its own.
    rows: Vec<EventRows>,
}

/// A result for a writer thread, and the channel for what that makes of it.
type WriteRequest = (Reconstruction, oneshot::Sender<WrittenTables>);
/// An event that is not in the journal yet, and the channel for its tables if it has any.
type PendingEvent = (Entry, Option<oneshot::Receiver<WrittenTables>>);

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

/// The state that all threads of a run share.
struct RunState<'r, 'a> {
    recorder: Mutex<Option<&'r mut Recorder<'a>>>,
    /// The first error in writing tables or the journal. It ends the run.
    failure: Mutex<Option<anyhow::Error>>,
    hardest: Mutex<HighestPtTracks>,
    progress: ProgressBar,
}

impl RunState<'_, '_> {
    fn fail(&self, error: anyhow::Error) {
        locked(&self.failure).get_or_insert(error);
    }

    /// Makes the folder this run's, as must happen before a table is written.
    fn start(&self) -> Result<()> {
        locked(&self.recorder).as_mut().map_or(Ok(()), |recorder| recorder.start())
    }
}

/// The channels through which each reconstructed event is passed on.
struct Outlets {
    writers: Sender<WriteRequest>,
    journal: Sender<PendingEvent>,
}

impl Outlets {
    /// Passes on the next event, with its `result` if it has tables. It waits until a writer is free.
    fn send(&self, entry: Entry, result: Option<Reconstruction>) {
        let tables = result.map(|result| {
            let (sender, receiver) = oneshot::channel();
            _ = self.writers.send((result, sender));
            receiver
        });
        _ = self.journal.send((entry, tables));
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
    /// Processes the events that are not kept from an earlier run, and adds them to `summary` and `recorder`.
    pub fn run(&self, summary: &mut Summary, recorder: Option<&mut Recorder<'_>>) -> Result<()> {
        let (events, kept) = (&self.inputs.prepared.events, &self.earlier.kept);
        let state = RunState {
            recorder: Mutex::new(recorder),
            failure: Mutex::default(),
            hardest: Mutex::default(),
            progress: crate::cli::progress(events.len())?.with_position(kept.len() as u64),
        };
        let is_missing = |index| events.number(index).is_some_and(|n| !kept.contains(&n));
        let outcome = std::thread::scope(|scope| {
            let (state, summary) = (&state, &mut *summary);
            let count = rayon::current_num_threads().min(events.len());
            let (writers, requests) = crossbeam_channel::bounded(0);
            let (journal, pending) = crossbeam_channel::bounded(PENDING_EVENTS_PER_WRITER * count);
            let no_thread = "a thread cannot be started; try fewer --threads";
            // Only these threads hold receivers, so that sending cannot block for ever if they have ended.
            for requests in std::iter::repeat_n(requests, count) {
                let write = move || self.run_writer(&requests, state);
                std::thread::Builder::new().spawn_scoped(scope, write).context(no_thread)?;
            }
            let record = move || {
                self.record(&pending, summary, state).unwrap_or_else(|error| state.fail(error));
            };
            std::thread::Builder::new().spawn_scoped(scope, record).context(no_thread)?;
            let outlets = Outlets { writers, journal };
            for indices in ranges(events.len(), is_missing) {
                self.reconstruct(indices, &outlets, state)?;
            }
            Ok(events.check_end()?)
        });
        state.progress.finish_and_clear();
        summary.hardest.merge(std::mem::take(&mut locked(&state.hardest)));
        locked(&state.failure).take().map_or(outcome, Err)
    }

    /// Writes the tables of `result` to its own files, or encodes them for those of the whole run.
    fn write_tables(
        &self,
        result: &Reconstruction,
        state: &RunState<'_, '_>,
    ) -> Result<WrittenTables> {
        let mut written = WrittenTables::default();
        let Some(job @ &Job { folder, tables, format, .. }) = self.job else { return Ok(written) };
        state.start()?;
        for &table in tables {
            if job.has_run_tables() {
                let rows = EventRows::new(table, result, format)?;
                written.digests.push(rows.digest());
                written.rows.push(rows);
                continue;
            }
            io::write_whole(&folder.join(table.file_name(result.number(), format)), |out| {
                written
                    .digests
                    .push(Digest::of_written(out, |out| table.write(out, result, format))?);
                Ok(())
            })?;
        }
        Ok(written)
    }

    /// Writes the tables of the results that this thread takes from `requests`, until the channel closes.
    fn run_writer(&self, requests: &Receiver<WriteRequest>, state: &RunState<'_, '_>) {
        let mut hardest = HighestPtTracks::default();
        for (result, reply) in requests {
            hardest.add(&result);
            match self.write_tables(&result, state) {
                Ok(tables) => _ = reply.send(tables),
                Err(error) => state.fail(error),
            }
        }
        locked(&state.hardest).merge(hardest);
    }

    /// Adds each `pending` event to the journal and to `summary` once its tables are in their files, until the
    /// channel closes or a writer fails.
    fn record(
        &self,
        pending: &Receiver<PendingEvent>,
        summary: &mut Summary,
        state: &RunState<'_, '_>,
    ) -> Result<()> {
        let mut add = |entries: &[Entry], flushes: bool| {
            if let Some(recorder) = locked(&state.recorder).as_mut() {
                entries.iter().try_for_each(|entry| recorder.add(entry))?;
                if flushes {
                    recorder.flush()?;
                }
            }
            entries.iter().for_each(|entry| summary.add(entry));
            anyhow::Ok(())
        };
        let job = self.job.filter(|job| job.has_run_tables());
        let mut run_tables = job.map(|job| RunTables::new(job, &self.earlier.entries));
        for (mut entry, tables) in pending {
            let Ok(tables) = tables.map(oneshot::Receiver::recv).transpose() else { break };
            let WrittenTables { digests, rows } = tables.unwrap_or_default();
            entry.tables = digests;
            state.progress.inc(1);
            let Some(run_tables) = &mut run_tables else {
                add(&[entry], false)?;
                continue;
            };
            if run_tables.add(entry, rows) {
                add(&run_tables.append_group()?, true)?;
            }
        }
        run_tables.map_or(Ok(()), |mut tables| add(&tables.append_group()?, true))
    }

    /// Processes the input events with these `indices`.
    ///
    /// The reconstructor stops at a bad event, having delivered exactly those before it. With `--keep-going`
    /// that event is listed, and reading and reconstruction start again at the next one.
    fn reconstruct(
        &self,
        mut indices: Range<usize>,
        outlets: &Outlets,
        state: &RunState<'_, '_>,
    ) -> Result<()> {
        let (PreparedRun { events, keep, config, .. }, reconstructor) =
            (self.inputs.prepared, self.reconstructor);
        let should_continue =
            || interrupt::received().is_none() && locked(&state.failure).is_none();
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
                let has_tables = *keep == Keep::All || (*keep == Keep::Accepted && is_accepted);
                outlets.send(entry, has_tables.then(|| result.with_track_ids(digests.track_ids)));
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
            let is_too_large = error.downcast_ref().is_some_and(crate::Error::is_of_size);
            let is_event_at_fault = is_too_large
                || matches!(error.downcast_ref(), None | Some(crate::Error::Damaged { .. }));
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
            outlets.send(entry, None);
            indices.start += 1;
        }
    }
}
