//! The results of one run, in one folder or in one for each shard.
//!
//! A *table* is one file of an event, and its *kind* is its name suffix, such as `tracks`. A
//! folder's *record* is its `run.json`, which has a header of settings and an entry for each event.

use std::collections::HashSet;
use std::path::Path;

use traccc_io::run::{Digest, Entry, Header, RECORD, Record, ResultsFolder, TrackLayout};
use traccc_io::{Error, Source};

use super::hit_lists::{check_measurements, count_measurements};
use super::{Events, Truth};

const MEASUREMENTS: &str = "measurements";
/// Largest relative difference in the number of measurements between two clusterings of the same
/// cells.
const CLUSTERING_TOLERANCE: f64 = 0.2;

/// The result folders of one run, checked to have the same settings and no event in common.
pub struct StoredResults(Vec<ResultsFolder>);

impl StoredResults {
    /// Lists the tables of these `kinds` in `first` and in the other `shards`.
    pub fn open(first: &Path, shards: &[&Path], kinds: &[&str]) -> Result<Self, Error> {
        let kinds = [kinds, &[MEASUREMENTS]].concat();
        let paths = [&first].into_iter().chain(shards);
        let results = paths.map(|path| ResultsFolder::open(path, &kinds));
        let (results, mut seen) = (Self(results.collect::<Result<_, _>>()?), HashSet::new());
        for (folder, record) in
            results.0.iter().filter_map(|folder| Some((folder, folder.record()?)))
        {
            let wrong = |cause| Err(Error::in_file(folder.path().join(RECORD).display(), cause));
            if let Some(repeat) = record.events.iter().find(|entry| seen.contains(&entry.event)) {
                return wrong(format!("another shard has event {} too", repeat.event));
            }
            seen.extend(record.events.iter().map(|entry| entry.event));
            if let Some(key) = results.header().and_then(|first| first.difference(&record.header)) {
                return wrong(format!(
                    "the shard was run with other settings than the first: `{key}`"
                ));
            }
        }
        Ok(results)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.0.iter().filter_map(ResultsFolder::record)
    }

    /// Returns the run's recorded settings, if `traccc reco` made the results.
    pub fn header(&self) -> Option<&Header> {
        self.0.iter().find_map(ResultsFolder::header)
    }

    /// Returns the field at the beam spot in tesla, if the run recorded one.
    pub fn field(&self) -> Result<Option<f64>, Error> {
        let first =
            self.0.iter().find_map(|folder| Some((folder.header()?, folder.path().join(RECORD))));
        first.map_or(Ok(None), |(header, path)| header.field(&path))
    }

    /// Returns how the run found its tracks. Results with no `run.json` are taken for a collider's.
    pub fn layout(&self) -> TrackLayout {
        self.header().map(|header| header.tracks.clone()).unwrap_or_default()
    }

    /// Returns whether the run wrote tables for all events, not only for those that a trigger
    /// accepted.
    pub fn keeps_all(&self) -> bool {
        self.header().is_none_or(Header::keeps_all)
    }

    pub fn has(&self, kind: &str) -> bool {
        self.0.iter().any(|folder| folder.has(kind))
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.0[0].path().display(), cause)
    }

    /// Returns the folder that holds `event`, or the first folder if none does. Fails if several
    /// do.
    fn folder(&self, event: u64) -> Result<&ResultsFolder, Error> {
        let mut holders = self.0.iter().filter(|folder| folder.covers(event));
        match (holders.next(), holders.next()) {
            (Some(one), Some(other)) => {
                let cause = format!("{} holds event {event} too", one.path().display());
                Err(Error::in_file(other.path().display(), cause))
            }
            (one, _) => Ok(one.unwrap_or(&self.0[0])),
        }
    }

    fn entry(&self, event: u64) -> Option<&Entry> {
        self.0.iter().find_map(|folder| folder.entry(event))
    }

    /// Returns the table of `kind` for `event`, after checking it against the run's record.
    pub fn table(&self, event: u64, kind: &str) -> Result<&Source, Error> {
        self.folder(event)?.table(event, kind)
    }

    /// Returns the number of reconstructed measurements that correspond to each simulated one, if
    /// `traccc reco` made the results and their measurements have been kept.
    pub fn measurement_counts(&self, truth: &Truth<'_>) -> Result<Option<Vec<usize>>, Error> {
        let folder = self.folder(truth.event)?;
        if folder.header().is_none() || folder.source(truth.event, MEASUREMENTS).is_err() {
            return Ok(None);
        }
        count_measurements(folder.table(truth.event, MEASUREMENTS)?, truth).map(Some)
    }

    /// Fails unless each of `events` was reconstructed and has the tables of `kinds`. No table is
    /// read.
    ///
    /// A run that kept tables only for accepted events may lack some of `events`, provided that all
    /// its shards are given. Its trigger rates are then fractions of the events that it lists.
    pub fn check_complete(&self, events: &Events, kinds: &[&str]) -> Result<(), Error> {
        let numbers = events.numbers();
        let is_listed = |event: &u64| self.entry(*event).is_some();
        let listed = numbers.iter().filter(|event| is_listed(event)).count();
        let shards = Vec::from_iter(self.records().filter_map(|record| record.shards.as_ref()));
        let found = HashSet::<_>::from_iter(shards.iter().flat_map(|shards| &shards.listed)).len();
        let wanted = shards.first().map_or(0, |shards| shards.of);
        if self.0.iter().all(|folder| folder.header().is_some()) && listed < numbers.len() {
            let shortfall = format!("the results have {listed} of the {} events", numbers.len());
            let first = numbers.iter().position(is_listed).map(|first| first + events.skipped());
            match first {
                _ if found < wanted => {
                    return Err(self.error(format!(
                        "{shortfall}, and {found} of {wanted} shards. Run the others, and give the folders of all"
                    )));
                }
                None => {
                    return Err(
                        self.error(format!("{shortfall}. Give the events that were reconstructed"))
                    );
                }
                Some(first) if self.keeps_all() => {
                    return Err(self.error(format!(
                        "{shortfall}. To judge only those, give --skip {first} --max-events {listed}"
                    )));
                }
                Some(_) => {}
            }
        }
        for &event in numbers.iter().filter(|event| self.keeps_all() || is_listed(event)) {
            let folder = self.folder(event)?;
            folder.check_done(event)?;
            kinds.iter().try_for_each(|kind| folder.source(event, kind).map(drop))?;
        }
        Ok(())
    }

    /// Fails if the results for the event number of `truth` were reconstructed from a different
    /// event. It compares `truth` with the input that `run.json` records.
    pub fn check_input(&self, truth: &Truth<'_>) -> Result<(), Error> {
        let (event, folder) = (truth.event, self.folder(truth.event)?);
        let Some((header, entry)) = folder.header().zip(folder.entry(event)) else { return Ok(()) };
        if let Some(Digest(given, _)) = entry.input.filter(|_| header.input_is_measurements()) {
            let simulated = truth.measurements.len() as f64;
            let tolerance = if truth.cells_file().is_some() { CLUSTERING_TOLERANCE } else { 0.0 };
            if (given as f64 - simulated).abs() > (tolerance * simulated).ceil() {
                return Err(self.error(format!(
                    "the results belong to other events: by {RECORD}, event {event} had {given} \
                     measurements, not {simulated}. Give the events that were reconstructed"
                )));
            }
        }
        match truth.cells_file().filter(|_| header.input_is_cells()) {
            Some(cells) => folder.check_input(event, Digest::of_cells(cells)?, cells),
            // The input measurements may come from an earlier run, and are then only close to the
            // simulated ones.
            None if header.has_tables(entry) && folder.source(event, MEASUREMENTS).is_ok() => {
                check_measurements(folder.table(event, MEASUREMENTS)?, truth)
            }
            None => Ok(()),
        }
    }
}
