//! Inspects the output folder before a run writes into it, and decides whether its files belong to
//! the same job: the same input, apparatus and settings.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::io::run::{
    Digest, Entry, FORMAT_VERSION, Header, JournalReader, Layout, RECORD, Record,
};
use crate::io::{self, Format, ResultTable};
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::de::IgnoredAny;

use super::inputs::Inputs;
use crate::cli::flags::Shard;
use crate::cli::outputs::{is_input_table, is_record};

/// The extension of the journal of a run that is in progress.
pub const JOURNAL: &str = "journal";
/// The extension that a shard's journal gets when the shard has finished.
pub const DONE: &str = "jsonl";

/// The description of a run that writes into a folder: its input, its settings and its tables.
pub struct Job<'a> {
    pub folder: &'a Path,
    pub header: Header,
    pub shard: Option<Shard>,
    /// The tables that each kept event gets.
    pub tables: &'a [ResultTable],
    pub format: Format,
    pub inputs: Inputs<'a>,
    /// The index of each event number in the list of the events of all shards.
    pub indices: HashMap<u64, usize>,
}

impl Job<'_> {
    /// Returns the path of this run's journal, with the `extension` [`JOURNAL`] or [`DONE`].
    pub fn path(&self, extension: &str) -> PathBuf {
        let stem = self.shard.map(Shard::name);
        self.folder.join(stem.as_deref().unwrap_or("run")).with_extension(extension)
    }

    /// Returns whether the events share one file for each kind of table.
    pub fn has_run_tables(&self) -> bool {
        self.header.layout == Layout::Run
    }

    /// Returns the path of the file that holds `table` for all events of this run or shard.
    pub fn run_table(&self, table: ResultTable) -> PathBuf {
        self.run_table_of(self.shard, table)
    }

    fn run_table_of(&self, shard: Option<Shard>, table: ResultTable) -> PathBuf {
        let prefix = shard.map(|shard| shard.name() + "-").unwrap_or_default();
        self.folder.join(format!("{prefix}{}.{}", table.kind(), self.format.extension()))
    }

    /// Returns whether `path` is a table that `shard` of this job writes for all its events.
    pub fn writes_run_table(&self, shard: Option<Shard>, path: &Path) -> bool {
        self.has_run_tables()
            && self.tables.iter().any(|&table| self.run_table_of(shard, table) == path)
    }

    /// Returns whether `event` belongs to `shard`, or to the whole run if `shard` is `None`.
    pub fn is_in_shard(&self, shard: Option<Shard>, event: u64) -> bool {
        let all = 0..self.indices.len();
        let range = shard.map_or(all.clone(), |shard| shard.of(&all));
        self.indices.get(&event).is_some_and(|index| range.contains(index))
    }

    /// Returns whether `path` has the name of a table that this job writes for `event`.
    pub fn writes(&self, path: &Path, event: u64) -> bool {
        !self.has_run_tables()
            && self.tables.iter().any(|table| path.ends_with(table.file_name(event, self.format)))
    }

    /// Returns whether the event of `entry` was completed, and its tables still match their digests.
    fn is_intact(&self, entry: &Entry) -> bool {
        let tables = if self.header.has_tables(entry) { self.tables } else { &[] };
        let found = tables.iter().map(|table| {
            let path = self.folder.join(table.file_name(entry.event, self.format));
            Digest::of_file(&path.into()).ok()
        });
        entry.input.is_some() && found.eq(entry.tables.iter().copied().map(Some))
    }

    /// Returns the numbers of the events in `entries` that need not be reconstructed again.
    pub fn intact(&self, entries: &HashMap<u64, Entry>) -> HashSet<u64> {
        if self.has_run_tables() {
            return super::run_tables::intact(self, entries).into_iter().collect();
        }
        entries
            .par_iter()
            .filter(|(_, entry)| self.is_intact(entry))
            .map(|(event, _)| *event)
            .collect()
    }

    /// Fails unless `other` is the header of the same job. With `may_grow`, that run may have had
    /// fewer events.
    pub fn check_same(&self, other: &Header, may_grow: bool) -> Result<()> {
        ensure!(other.format_version > 0, "it holds a {RECORD} that this program did not write");
        if let Some(key) = other.difference(&self.header) {
            bail!("it holds results of other settings: that run had another `{key}`");
        }
        if let Some(pipe) = self.inputs.prepared.apparatus.piped_file() {
            bail!(
                "it holds results, and {pipe} is a pipe, which cannot be compared with that run's"
            );
        }
        ensure!(
            may_grow || other.format_version == FORMAT_VERSION,
            "it holds results of an earlier release, which recorded neither their input nor the \
             contents of the apparatus files"
        );
        let count = |header: &Header| header.event_numbers.map_or(0, |numbers| numbers.0);
        ensure!(
            may_grow || other.event_numbers == self.header.event_numbers,
            "it holds results of another list of events: that run had {}, and this one has {}",
            count(other),
            count(&self.header)
        );
        Ok(())
    }

    /// Returns whether `file` is named as the record of another shard, with the same number of shards.
    pub fn is_sibling(&self, file: &RecordFile) -> bool {
        let pair = self.shard.zip(file.shard);
        pair.is_some_and(|(own, other)| own.count == other.count && own.index != other.index)
    }

    /// Returns the records of the other shards of this job.
    pub fn siblings<'c>(&self, contents: &'c FolderContents) -> Vec<&'c RecordFile> {
        let is_same = |file: &RecordFile| {
            file.header.as_ref().is_ok_and(|header| self.check_same(header, false).is_ok())
        };
        contents.records.iter().filter(|file| self.is_sibling(file) && is_same(file)).collect()
    }

    /// Fails if a sample of their events shows that the `siblings` have read a different input.
    pub fn check_input_of(&self, siblings: &[&RecordFile]) -> Result<()> {
        let entries = siblings.iter().map(|file| file.entries()).collect::<Result<Vec<_>>>()?;
        Ok(self.inputs.sample(&entries.concat())?)
    }

    /// Returns the entries of this shard's events that an earlier run of the same job has
    /// completed. Fails if the folder holds any file of another job.
    pub fn earlier(&self, contents: &FolderContents, resumes: bool) -> Result<HashMap<u64, Entry>> {
        let (may_grow, mut earlier) = (resumes && self.shard.is_none(), HashMap::new());
        let mut has_record = false;
        for file in &contents.records {
            let header = match &file.header {
                Ok(header) => header,
                // A power failure can leave such a file. The events that it listed are redone.
                Err(_) if file.is_damaged() && (resumes || !file.has_name(RECORD)) => {
                    has_record |= resumes;
                    continue;
                }
                Err(error) => bail!("its record cannot be read ({error})"),
            };
            self.check_same(header, may_grow)?;
            has_record = true;
            let count = |shard: Option<Shard>| shard.map_or(1, |shard| shard.count);
            ensure!(
                self.shard.is_none()
                    || file.has_name(RECORD)
                    || count(file.shard) == count(self.shard),
                "it holds a run in {} shards, not {}",
                count(file.shard),
                count(self.shard)
            );
            if self.is_sibling(file) {
                continue;
            }
            for entry in file.entries()?.into_iter().filter(|entry| entry.error.is_none()) {
                let event = entry.event;
                ensure!(
                    self.is_in_shard(None, event),
                    "it holds results of event {event}, which this input lacks"
                );
                earlier.extend(self.is_in_shard(self.shard, event).then_some((event, entry)));
            }
        }
        let is_own = |(path, event): &(PathBuf, u64)| {
            self.is_in_shard(None, *event) && self.writes(path, *event)
        };
        let tables = contents.tables.iter().map(|table| (&table.0, is_own(table)));
        let run_tables = contents.run_tables.iter().map(|(path, shard)| {
            let has_count = shard.map(|shard| shard.count) == self.shard.map(|own| own.count);
            (path, has_count && self.writes_run_table(*shard, path))
        });
        for (path, is_own) in tables.chain(run_tables) {
            ensure!(
                has_record && is_own,
                "it holds {}, which is not of this run",
                path.file_name().unwrap_or_default().display()
            );
        }
        self.check_input_of(&self.siblings(contents))?;
        Ok(earlier)
    }
}

/// A file that records a run: a `run.json`, a journal, or the record of a finished shard.
pub struct RecordFile {
    pub path: PathBuf,
    pub shard: Option<Shard>,
    pub header: Result<Header, io::Error>,
    /// Whether the recorded run has finished. For a `run.json`, all of its shards must have.
    pub is_finished: bool,
}

impl RecordFile {
    fn open(path: PathBuf) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let shard = Shard::from_name(&name);
        let (header, is_finished) = if path.ends_with(RECORD) {
            let record = Record::read(&path);
            let is_finished =
                record.as_ref().is_ok_and(|run| run.error.is_none() && run.shards.is_none());
            (record.map(|record| record.header), is_finished)
        } else {
            let header = JournalReader::open(&path).map(|journal| journal.header);
            (header, path.extension() == Some(DONE.as_ref()))
        };
        Self { path, shard, header, is_finished }
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.path.ends_with(name)
    }

    pub fn is_journal(&self) -> bool {
        self.path.extension() == Some(JOURNAL.as_ref())
    }

    /// Returns whether the file does not begin with valid JSON. A file of another program or
    /// release does not count as damaged.
    fn is_damaged(&self) -> bool {
        fs::read(&self.path).is_ok_and(|bytes| {
            let first =
                serde_json::Deserializer::from_slice(&bytes).into_iter::<IgnoredAny>().next();
            first.is_none_or(|first| first.is_err())
        })
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        if self.has_name(RECORD) {
            return Ok(Record::read(&self.path)?.events);
        }
        let entries: std::io::Result<_> = JournalReader::open(&self.path)?.collect();
        entries.with_context(|| self.path.display().to_string())
    }
}

/// The files of a folder that are named like the output of a run. All other files are left alone.
pub struct FolderContents {
    /// The records of runs, oldest kind first: `run.json`, then finished shards, then journals.
    pub records: Vec<RecordFile>,
    /// The result tables, each with the number of its event.
    pub tables: Vec<(PathBuf, u64)>,
    /// The tables of a whole run, each with its shard. Names such as `tracks.csv` are common, so these are
    /// only the files that a record lists, or that the present job would write.
    pub run_tables: Vec<(PathBuf, Option<Shard>)>,
}

impl FolderContents {
    /// Lists the folder of `job`. Fails if it holds input events, whose `-measurements.csv` a result would
    /// replace.
    pub fn of(job: &Job<'_>) -> Result<Self> {
        let (folder, mut records, mut tables, mut others) =
            (job.folder, Vec::new(), Vec::new(), Vec::new());
        for entry in folder.read_dir().with_context(|| folder.display().to_string())? {
            let path = entry?.path();
            ensure!(
                !is_input_table(&path),
                "{}: the folder holds input, which could be overwritten; give another for the output",
                folder.display()
            );
            let is_result =
                |name: &(u64, &str)| ResultTable::ALL.iter().any(|table| table.kind() == name.1);
            if let Some((event, _)) = io::parse_name(&path).filter(is_result) {
                tables.push((path, event));
            } else if is_record(&path) {
                records.push(RecordFile::open(path));
            } else {
                others.push(path);
            }
        }
        records.sort_by_key(|file| {
            (!file.has_name(RECORD), file.is_journal(), file.shard.map(|shard| shard.index))
        });
        tables.sort();
        others.sort();
        let headers = records.iter().filter_map(|file| file.header.as_ref().ok());
        let headers = Vec::from_iter(headers.filter(|header| header.layout == Layout::Run));
        let run_tables = Vec::from_iter(others.into_iter().filter_map(|path| {
            let (shard, kind) = io::parse_run_table_name(&path)?;
            let shard = shard.map_or(Some(None), |name| Shard::from_name(name).map(Some))?;
            // The format is the first extension. A second one is that of a compression.
            let format = path.file_name()?.to_str()?.split('.').nth(1)?;
            let is_listed = |header: &&Header| {
                header.format == format && header.files.iter().any(|listed| listed == kind)
            };
            let is_table = job.writes_run_table(shard, &path) || headers.iter().any(is_listed);
            is_table.then_some((path, shard))
        }));
        Ok(Self { records, tables, run_tables })
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let tables = self.tables.iter().map(|table| &table.0);
        let run_tables = self.run_tables.iter().map(|table| &table.0);
        self.records.iter().map(|file| &file.path).chain(tables).chain(run_tables)
    }
}
