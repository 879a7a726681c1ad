//! The work of `reco`: threads read ahead, the streams reconstruct, and threads write behind.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use traccc::config::Selections;
use traccc::io::run::{Decision, Digest, Entry};
use traccc::{Event, Keep, Reconstruction, Reconstructor, io};

use super::folder::Job;
use super::inputs::{Inputs, Noted, OtherInput, ranges};
use super::record::{Earlier, Recorder};
use super::summary::{Hardest, Summary};
use crate::flags::Prepared;
use crate::interrupt;

/// A result, with its entry and its event's turn among those that this run does.
type Placed = (usize, Entry, Reconstruction);

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn entry_of(result: &Reconstruction, noted: &Noted, selections: &Selections) -> Entry {
    let (name, mut entry) = (|line: usize| selections.lines[line].name.clone(), Entry::default());
    (entry.event, entry.counts) = (result.number(), Some(*result.counts()));
    (entry.input, entry.given) = (noted.input, noted.given);
    entry.decision = result.decision().map(|made| {
        let mut decision = Decision::default();
        decision.accepted = made.is_accepted();
        decision.passes_global_cut = made.passes_global_cut();
        decision.fired = made.fired().map(name).collect();
        decision.accepted_by = made.accepted_by().map(name).collect();
        decision
    });
    entry
}

/// The events that are done. Each is entered once its files and those of all before it are written.
pub struct Ledger<'a> {
    pub summary: Summary,
    pub recorder: Option<Recorder<'a>>,
    /// The turn of the next event to enter.
    turn: usize,
    waiting: BTreeMap<usize, Entry>,
    /// The first error in writing, which ends the run.
    failure: Option<anyhow::Error>,
}

impl<'a> Ledger<'a> {
    pub fn new(summary: Summary, recorder: Option<Recorder<'a>>) -> Self {
        Self { summary, recorder, turn: 0, waiting: BTreeMap::new(), failure: None }
    }

    fn enter(&mut self, turn: usize, entry: Entry) -> Result<()> {
        self.waiting.insert(turn, entry);
        while let Some(due) = self.waiting.remove(&self.turn) {
            self.recorder.as_mut().map_or(Ok(()), |recorder| recorder.add(&due))?;
            self.summary.add(&due);
            self.turn += 1;
        }
        Ok(())
    }
}

/// What all threads of a run report to.
struct Desk<'a>(Mutex<Ledger<'a>>, ProgressBar);

impl<'a> Desk<'a> {
    fn ledger(&self) -> MutexGuard<'_, Ledger<'a>> {
        locked(&self.0)
    }

    fn done(&self, turn: usize, entry: Result<Entry>) {
        let mut ledger = self.ledger();
        if let Err(error) = entry.and_then(|entry| ledger.enter(turn, entry)) {
            ledger.failure.get_or_insert(error);
        }
        self.1.inc(1);
    }
}

pub struct Pipeline<'a> {
    pub inputs: Inputs<'a>,
    pub reconstructor: &'a Reconstructor,
    /// What is written, if anything.
    pub job: Option<&'a Job<'a>>,
    pub earlier: &'a Earlier,
    pub keeps_going: bool,
}

impl Pipeline<'_> {
    /// Does the events that are not kept from an earlier run. The error is what has ended that early.
    pub fn run<'l>(&self, ledger: Ledger<'l>) -> (Ledger<'l>, Result<()>) {
        let (events, kept) = (&self.inputs.prepared.events, &self.earlier.kept);
        let desk = match crate::progress(events.len()) {
            Ok(progress) => Desk(Mutex::new(ledger), progress.with_position(kept.len() as u64)),
            Err(error) => return (ledger, Err(error)),
        };
        let is_missing = |place| events.number(place).is_some_and(|n| !kept.contains(&n));
        let outcome = std::thread::scope(|scope| {
            let (sender, results) = sync_channel(0);
            // Only the writers hold it, so that no result waits for ever if they are gone.
            for results in std::iter::repeat_n(
                Arc::new(Mutex::new(results)),
                rayon::current_num_threads().min(events.len()),
            ) {
                let desk = &desk;
                let writer = std::thread::Builder::new();
                let writer = writer.spawn_scoped(scope, move || self.write(&results, desk));
                writer.context("a thread cannot be started; try fewer --threads")?;
            }
            let mut turn = 0;
            for places in ranges(events.len(), is_missing) {
                self.reconstruct(places, &mut turn, &sender, &desk)?;
            }
            Ok(events.check_end()?)
        });
        desk.1.finish_and_clear();
        let mut ledger = desk.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let outcome = ledger.failure.take().map_or(outcome, Err);
        (ledger, outcome)
    }

    /// Writes the tables of `result`, and returns their digests.
    fn write_tables(&self, result: &Reconstruction, desk: &Desk<'_>) -> Result<Vec<Digest>> {
        let Some(Job { folder, tables, format, .. }) = self.job else { return Ok(Vec::new()) };
        desk.ledger().recorder.as_mut().map_or(Ok(()), Recorder::start)?;
        let mut digests = Vec::new();
        for table in *tables {
            io::write_whole(&folder.join(table.file_name(result.number(), *format)), |out| {
                digests.push(Digest::of_written(out, |out| table.write(out, result, *format))?);
                Ok(())
            })?;
        }
        Ok(digests)
    }

    fn write(&self, results: &Mutex<Receiver<Placed>>, desk: &Desk<'_>) {
        let mut hardest = Hardest::default();
        while let Some((turn, mut entry, result)) =
            results.lock().ok().and_then(|results| results.recv().ok())
        {
            hardest.add(&result);
            let written = self.write_tables(&result, desk).map(|tables| entry.tables = tables);
            desk.done(turn, written.map(|()| entry));
        }
        desk.ledger().summary.hardest.merge(hardest);
    }

    /// Does the events at `places`, of which the first has this `turn`. After a bad event, the reading
    /// and the streams start anew.
    fn reconstruct(
        &self,
        mut places: Range<usize>,
        turn: &mut usize,
        writers: &SyncSender<Placed>,
        desk: &Desk<'_>,
    ) -> Result<()> {
        let (Prepared { events, keep, config, .. }, reconstructor) =
            (self.inputs.prepared, self.reconstructor);
        let goes_on = || interrupt::received().is_none() && desk.ledger().failure.is_none();
        loop {
            let (wanted, in_flight) = (places.clone(), Mutex::new(HashMap::new()));
            let prepare = |event: Event| {
                let (event, noted) = self.inputs.complete(event)?;
                self.earlier.entries.get(&event.number()).map_or(Ok(()), |own| noted.check(own))?;
                locked(&in_flight).insert(event.number(), noted);
                Ok(event)
            };
            let deliver = |result: Reconstruction| {
                let noted = locked(&in_flight).remove(&result.number()).unwrap_or_default();
                let entry = entry_of(&result, &noted, &config.selections);
                let is_accepted = result.decision().is_some_and(|decision| decision.is_accepted());
                if *keep == Keep::All || (*keep == Keep::Accepted && is_accepted) {
                    _ = writers.send((*turn, entry, result.with_track_ids(noted.track_ids)));
                } else {
                    desk.done(*turn, Ok(entry));
                }
                (places.start, *turn) = (places.start + 1, *turn + 1);
            };
            let (computing, reading) =
                events.stream(wanted, &|words| reconstructor.memory(words), &prepare, |events| {
                    reconstructor.for_each_in_order(events.take_while(|_| goes_on()), deliver)
                });
            if let Some(signal) = interrupt::received().filter(|_| !places.is_empty()) {
                return Err(signal.into());
            }
            // Reading is ahead of computing, so its error is of a later event.
            let Err(error) = computing.map_err(anyhow::Error::from).and(reading) else {
                return Ok(());
            };
            let is_too_large = error.downcast_ref().is_some_and(traccc::Error::is_of_size);
            let is_of_the_event = is_too_large
                || matches!(error.downcast_ref(), None | Some(traccc::Error::Damaged { .. }));
            let mut error =
                error.downcast().map_or_else(|other| other, |error| events.blame(error));
            let Some(number) = events.number(places.start) else { return Err(error) };
            if is_too_large {
                error = error.context(format!("event {number}"));
            }
            // An event that was sound before must not lose its results.
            let is_new = !self.earlier.entries.contains_key(&number) && !error.is::<OtherInput>();
            if !(self.keeps_going && is_of_the_event && is_new && goes_on()) {
                return Err(error);
            }
            desk.1.suspend(|| note!("error: {error:#}"));
            let mut entry = Entry::default();
            (entry.event, entry.error) = (number, Some(format!("{error:#}")));
            desk.done(*turn, Ok(entry));
            (places.start, *turn) = (places.start + 1, *turn + 1);
        }
    }
}
