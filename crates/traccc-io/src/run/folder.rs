//! Reads a folder of results, and checks it against its `run.json`.
//!
//! While a run is under way, it lists its finished events in a *journal*, `run.journal`. A shard
//! has `shard-I-of-N.journal` instead, which becomes `shard-I-of-N.jsonl` when the shard ends.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use traccc_model::results::Counts;

use super::tables::changed_table_message;
use super::{Digest, Entry, Header, Layout, RECORD, Record, recorded_tables};
use crate::event_tables::split_run_tables;
use crate::source::PARQUET_MAGIC;
use crate::table::Table;
use crate::{Error, EventFile, Source, event_file_name, list_events};

/// The results in a folder.
///
/// If the folder has a `run.json`, the results are the tables that it lists, and no others.
/// Otherwise they are all tables in the folder, which may come from another tracker.
#[derive(Debug)]
pub struct ResultsFolder {
    path: PathBuf,
    record: Option<Record>,
    /// The index in [`Record::events`] of each event number.
    indices: HashMap<u64, usize>,
    /// The tables of each kind, sorted by event number.
    files: HashMap<String, Vec<EventFile>>,
}

impl ResultsFolder {
    /// Lists the tables of these `kinds` in the folder at `path`.
    ///
    /// Fails if the folder or its `run.json` cannot be read, or if the run is under way or has
    /// ended early.
    pub fn open(path: &Path, kinds: &[&str]) -> Result<Self, Error> {
        let unfinished = |why: &str| {
            let cause = format!(
                "the results are incomplete: {why}. Finish the run with `traccc reco --resume`"
            );
            Error::in_file(path.display(), cause)
        };
        let file = path.join(RECORD);
        let record = file.exists().then(|| Record::read(&file)).transpose();
        let record = record.map_err(|mut error| {
            error.cause += ". If a crash has damaged it, run `traccc reco` with --resume";
            error
        })?;
        if let Some(error) = record.as_ref().and_then(|record| record.error.as_ref()) {
            return Err(unfinished(&format!("the run ended early ({error})")));
        }
        for entry in path.read_dir().map_err(|cause| Error::in_file(path.display(), cause))? {
            let name = entry.map_err(|cause| Error::in_file(path.display(), cause))?.file_name();
            let name = name.to_string_lossy();
            if name == "run.journal" || name.starts_with("shard-") && name.ends_with(".journal") {
                return Err(unfinished(&format!("{name} belongs to a run that has not ended")));
            } else if record.is_none() && name.starts_with("shard-") && name.ends_with(".jsonl") {
                return Err(unfinished(&format!("{name} has no {RECORD} beside it")));
            }
        }
        let entries = record.iter().flat_map(|record| &record.events);
        let indices = entries.enumerate().map(|(index, entry)| (entry.event, index)).collect();
        let mut folder = Self { path: path.to_owned(), record, indices, files: HashMap::new() };
        for &kind in kinds {
            let is_listed =
                folder.header().map(|run| run.files.iter().any(|listed| listed == kind));
            let files = match &folder.record {
                _ if is_listed == Some(false) => Vec::new(),
                Some(record) if folder.has_run_tables() => recorded_tables(path, kind, record)?,
                _ => list_events(path, kind)?,
            };
            if is_listed.unwrap_or(!files.is_empty()) {
                folder.files.insert(kind.to_owned(), files);
            }
        }
        if folder.files.is_empty() && folder.header().is_none() {
            folder.list_unrecorded_run_tables(kinds)?;
        }
        Ok(folder)
    }

    fn has_run_tables(&self) -> bool {
        self.header().is_some_and(|header| header.layout == Layout::Run)
    }

    /// Lists the events in tables with a column `event`. An event that is in one kind of table counts as
    /// having no rows in the others.
    fn list_unrecorded_run_tables(&mut self, kinds: &[&str]) -> Result<(), Error> {
        for &kind in kinds {
            let files = split_run_tables(&self.path, kind)?;
            self.files.extend((!files.is_empty()).then(|| (kind.to_owned(), files)));
        }
        let numbers =
            |files: &[EventFile]| BTreeSet::from_iter(files.iter().map(|file| file.number));
        let all = BTreeSet::from_iter(self.files.values().flat_map(|files| numbers(files)));
        for files in self.files.values_mut() {
            let Some(part) = files[0].source.event_part().cloned() else { continue };
            let empty = |&event: &u64| EventFile::new(event, Source::of_part(part.empty(event)));
            files.extend(Vec::from_iter(all.difference(&numbers(files)).map(empty)));
            files.sort_by_key(|file| file.number);
        }
        Ok(())
    }

    /// Returns the folder's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the folder's `run.json`, if it has one.
    pub fn record(&self) -> Option<&Record> {
        self.record.as_ref()
    }

    /// Returns what the run was asked to do, if `traccc reco` wrote the folder.
    pub fn header(&self) -> Option<&Header> {
        self.record().map(|record| &record.header).filter(|header| header.format_version > 0)
    }

    /// Returns whether the results have tables of this `kind`, which must have been given to
    /// [`open`](Self::open).
    pub fn has(&self, kind: &str) -> bool {
        self.files.contains_key(kind)
    }

    /// Returns the entry of `event` in `run.json`, if it has one.
    pub fn entry(&self, event: u64) -> Option<&Entry> {
        Some(&self.record()?.events[*self.indices.get(&event)?])
    }

    /// Returns whether `run.json` lists `event` or, if there is no such file, whether the event has
    /// any table.
    pub fn covers(&self, event: u64) -> bool {
        match self.header() {
            Some(_) => self.indices.contains_key(&event),
            None => self.files.keys().any(|kind| self.find(event, kind).is_some()),
        }
    }

    fn find(&self, event: u64, kind: &str) -> Option<&Source> {
        let files = self.files.get(kind)?;
        files.binary_search_by_key(&event, |file| file.number).ok().map(|i| &files[i].source)
    }

    /// Fails unless the run has reconstructed `event`. It never fails for results without a
    /// `run.json`.
    pub fn check_done(&self, event: u64) -> Result<(), Error> {
        let shards = self.record().and_then(|record| record.shards.as_ref());
        let cause = match (self.entry(event).map(|entry| &entry.error), shards) {
            (Some(Some(error)), _) => format!(
                "event {event} failed ({error}). Repair it, and run `traccc reco` with --resume"
            ),
            (None, _) if self.header().is_none() => return Ok(()),
            (None, Some(shards)) => format!(
                "they lack event {event}, and have {} of {} shards. Run the others",
                shards.listed.len(),
                shards.of
            ),
            (None, None) => format!("the run did not take event {event}"),
            (Some(None), _) => return Ok(()),
        };
        Err(Error::in_file(self.path.display(), format!("the results are incomplete: {cause}")))
    }

    /// Fails if `run.json` records another digest for `event` than `input`, which was computed from
    /// `source`.
    pub fn check_input(
        &self,
        event: u64,
        input: Digest,
        source: impl std::fmt::Display,
    ) -> Result<(), Error> {
        if self.entry(event).is_none_or(|entry| entry.matches_input(input)) {
            return Ok(());
        }
        let cause = format!(
            "the results belong to other events: by {RECORD}, event {event} had other contents than \
             in {source}. Give the events that were reconstructed"
        );
        Err(Error::in_file(self.path.display(), cause))
    }

    /// Returns the table of this `kind` for `event`, without reading it. Fails if the event was not
    /// reconstructed, or if the table is missing.
    pub fn source(&self, event: u64, kind: &str) -> Result<&Source, Error> {
        self.check_done(event)?;
        let is_kept =
            self.header().zip(self.entry(event)).map(|(run, entry)| run.has_tables(entry));
        let cause = match self.find(event, kind).filter(|_| is_kept != Some(false)) {
            Some(source) => return Ok(source),
            None if is_kept.is_none() => "the file is missing, and every event needs one",
            None if is_kept == Some(false) => "the run kept no tables of this event; see --keep",
            None if !self.has(kind) => "the run wrote no such tables; see --until and --tables",
            None => "the file is missing; `traccc reco --resume` writes it again",
        };
        let name = match self.header().filter(|_| self.has_run_tables()) {
            Some(header) => format!("{kind}.{}, event {event}", header.format),
            None => event_file_name(event, kind),
        };
        Err(Error::in_file(self.path.join(name).display(), cause))
    }

    /// Returns the table that [`source`](Self::source) returns, and also fails if it is incomplete.
    ///
    /// A table in the form that `traccc reco` writes must have the recorded checksum. If another
    /// program has saved the table again, or `run.json` has format version 1, the table must
    /// instead have the recorded number of tracks or vertices.
    pub fn table(&self, event: u64, kind: &str) -> Result<&Source, Error> {
        let source = self.source(event, kind)?;
        let Some((header, entry)) = self.header().zip(self.entry(event)) else { return Ok(source) };
        let index = header.files.iter().position(|listed| listed == kind);
        // The rows of one event of many are checked against their checksums as they are read.
        let bytes = (!self.has_run_tables()).then(|| source.bytes()).transpose()?;
        let recorded = index.and_then(|index| entry.tables.get(index));
        let is_complete = match recorded.zip(bytes.filter(|bytes| is_as_written(bytes))) {
            Some((&recorded, bytes)) => recorded == Digest::of_bytes(&bytes),
            None => entry.counts.map_or(Ok(true), |counts| has_count(source, kind, &counts))?,
        };
        if is_complete { Ok(source) } else { Err(Error::in_file(source, changed_table_message())) }
    }
}

/// Returns whether a table begins as those of `traccc reco` do: as Parquet, or with a plain
/// comma-separated header. A header that a crash has cut short or zeroed counts too.
fn is_as_written(bytes: &[u8]) -> bool {
    let is_plain = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b',');
    let header = Vec::from_iter(bytes.iter().take_while(is_plain));
    let end = bytes.get(header.len());
    bytes.starts_with(PARQUET_MAGIC)
        || end.is_none_or(|&end| end == 0 || end == b'\n' && header.contains(&&b','))
}

/// Returns whether a table has as many seeds, tracks, measurements or vertices as `counts` says.
fn has_count(source: &Source, kind: &str, counts: &Counts) -> Result<bool, Error> {
    let (column, expected) = match kind {
        "seeds" => ("track_id", counts.seeds),
        "tracks" | "track_params" => ("track_id", counts.tracks),
        "measurements" => ("measurement_id", counts.measurements),
        "vertices" => ("vertex_id", counts.primary_vertices),
        _ => return Ok(true),
    };
    let (table, mut ids) = (Table::read(source, &[column])?, HashSet::<u64>::new());
    let column = table.column(column)?;
    table.for_each_row(|row| row.get(column).map(|id| _ = ids.insert(id)))?;
    Ok(ids.len() == expected)
}
