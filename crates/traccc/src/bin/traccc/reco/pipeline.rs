//! The work of `reco`: threads read ahead, the streams reconstruct, and threads write behind.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use indicatif::ProgressBar;
use traccc::io::{self, Format, ResultTable};
use traccc::{Keep, Reconstruction, Reconstructor};

use super::given::Lists;
use super::interrupt::Interrupts;
use super::journal::{Entry, Journal};
use super::summary::{Hardest, Summary};
use crate::flags::Prepared;

/// A result, and its event's place in the run.
type Placed = (usize, Reconstruction);

/// The events that are done. Each is entered once its files and those of all before it are written.
pub struct Ledger {
    pub summary: Summary,
    pub journal: Option<Journal>,
    waiting: BTreeMap<usize, Entry>,
    /// The first error in writing, which ends the run.
    failure: Option<anyhow::Error>,
}

impl Ledger {
    pub fn new(summary: Summary, journal: Option<Journal>) -> Self {
        Self { summary, journal, waiting: BTreeMap::new(), failure: None }
    }

    fn enter(&mut self, place: usize, entry: Entry) -> Result<()> {
        self.waiting.insert(place, entry);
        while let Some(due) = self.waiting.remove(&self.summary.entries()) {
            self.journal.as_mut().map_or(Ok(()), |journal| journal.add(&due))?;
            self.summary.add(&due);
        }
        Ok(())
    }
}

/// What all threads of a run report to.
struct Desk(Mutex<Ledger>, ProgressBar);

impl Desk {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn done(&self, place: usize, entry: Result<Entry>) {
        let mut ledger = self.ledger();
        if let Err(error) = entry.and_then(|entry| ledger.enter(place, entry)) {
            ledger.failure.get_or_insert(error);
        }
        self.1.inc(1);
    }
}

pub struct Pipeline<'a> {
    pub prepared: &'a Prepared,
    pub reconstructor: &'a Reconstructor,
    pub lists: Option<&'a Lists>,
    /// The folder, and the tables that each event gets there.
    pub files: Option<(&'a Path, &'a [ResultTable], Format)>,
    pub keeps_going: bool,
    pub interrupts: Interrupts,
}

impl Pipeline<'_> {
    /// Does the events that `ledger` lacks. The error is what has ended that early.
    pub fn run(&self, ledger: Ledger) -> (Ledger, Result<()>) {
        let (events, first) = (self.prepared.events.len(), ledger.summary.entries());
        let desk = match crate::progress(events) {
            Ok(progress) => Desk(Mutex::new(ledger), progress.with_position(first as u64)),
            Err(error) => return (ledger, Err(error)),
        };
        let outcome = std::thread::scope(|scope| {
            let (sender, results) = sync_channel(0);
            // Only the writers hold it, so that no result waits for ever if they are gone.
            for results in std::iter::repeat_n(
                Arc::new(Mutex::new(results)),
                rayon::current_num_threads().min(events),
            ) {
                let desk = &desk;
                scope.spawn(move || self.write(&results, desk));
            }
            self.reconstruct(first, &sender, &desk)
        });
        desk.1.finish_and_clear();
        let mut ledger = desk.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let outcome = ledger.failure.take().map_or(outcome, Err);
        (ledger, outcome)
    }

    fn write(&self, results: &Mutex<Receiver<Placed>>, desk: &Desk) {
        let mut hardest = Hardest::default();
        while let Some((place, result)) =
            results.lock().ok().and_then(|results| results.recv().ok())
        {
            hardest.add(&result);
            let written = self.files.map_or(Ok(()), |(folder, tables, format)| {
                tables.iter().try_for_each(|table| {
                    let path = folder.join(table.file_name(result.number(), format));
                    io::write_whole(&path, |out| table.write(out, &result, format))
                })
            });
            desk.done(
                place,
                written
                    .map(|()| Entry::of(&result, &self.prepared.config.selections))
                    .map_err(Into::into),
            );
        }
        desk.ledger().summary.hardest.merge(hardest);
    }

    /// From the place `next` on. After a bad event, the reading and the streams start anew.
    fn reconstruct(
        &self,
        mut next: usize,
        writers: &SyncSender<Placed>,
        desk: &Desk,
    ) -> Result<()> {
        let (Prepared { events, keep, config, .. }, Self { reconstructor, lists, .. }) =
            (self.prepared, self);
        let goes_on = || self.interrupts.get().is_none() && desk.ledger().failure.is_none();
        loop {
            let first = next;
            let deliver = |result: Reconstruction| {
                let is_accepted = result.decision().is_some_and(|decision| decision.is_accepted());
                let result = if let Some(lists) = lists { lists.named(result) } else { result };
                if *keep == Keep::All || (*keep == Keep::Accepted && is_accepted) {
                    _ = writers.send((next, result));
                } else {
                    desk.done(next, Ok(Entry::of(&result, &config.selections)));
                }
                next += 1;
            };
            let (computing, reading) = events.stream(
                first,
                &|words| reconstructor.memory(words),
                &|event| {
                    if let Some(lists) = lists {
                        lists.attach(event, config.finding.max_hits)
                    } else {
                        Ok(event)
                    }
                },
                |events| reconstructor.for_each_in_order(events.take_while(|_| goes_on()), deliver),
            );
            if let Some(signal) = self.interrupts.get().filter(|_| next < events.len()) {
                return Err(signal.into());
            }
            // Reading is ahead of computing, so its error is of a later event.
            let Err(error) = computing.map_err(Into::into).and(reading) else { return Ok(()) };
            let is_too_large = error.downcast_ref().is_some_and(traccc::Error::is_of_size);
            let is_of_the_event = is_too_large
                || matches!(error.downcast_ref(), None | Some(traccc::Error::Damaged { .. }));
            let mut error =
                error.downcast().map_or_else(|other| other, |error| events.blame(error));
            if let Some(number) = events.number(next).filter(|_| is_too_large) {
                error = error.context(format!("event {number}"));
            }
            match events.number(next) {
                Some(number) if self.keeps_going && is_of_the_event && goes_on() => {
                    desk.1.suspend(|| note!("error: {error:#}"));
                    desk.done(next, Ok(Entry::failed(number, &error)));
                    next += 1;
                }
                _ => return Err(error),
            }
        }
    }
}
