//! What a folder holds before a run writes into it, and whether that is of the same job.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::de::IgnoredAny;
use traccc::io::run::{Digest, Entry, FORMAT_VERSION, Header, JournalReader, RECORD, Record};
use traccc::io::{self, Format, ResultTable};

use super::inputs::Inputs;
use crate::flags::Shard;
use crate::outputs::{is_of_events, is_record};

/// The extension of the journal of a run that is under way.
pub const JOURNAL: &str = "journal";
/// That of the same file, once its shard is done.
pub const DONE: &str = "jsonl";

/// What a run is to write into a folder.
pub struct Job<'a> {
    pub folder: &'a Path,
    pub header: Header,
    pub shard: Option<Shard>,
    /// The tables that each kept event gets.
    pub tables: &'a [ResultTable],
    pub format: Format,
    pub inputs: Inputs<'a>,
    /// The place of each event number among those of all shards.
    pub places: HashMap<u64, usize>,
}

impl Job<'_> {
    /// The path of its own journal, or of its record as a shard.
    pub fn path(&self, extension: &str) -> PathBuf {
        let stem = self.shard.map(|Shard { index, count }| format!("shard-{index}-of-{count}"));
        self.folder.join(stem.as_deref().unwrap_or("run")).with_extension(extension)
    }

    /// Whether `event` is one of `shard`'s; with no shard, whether it is one of the run's.
    pub fn is_in(&self, shard: Option<Shard>, event: u64) -> bool {
        let all = 0..self.places.len();
        let own = shard.map_or(all.clone(), |shard| shard.of(&all));
        self.places.get(&event).is_some_and(|place| own.contains(place))
    }

    /// Whether `path` has the name of one of the tables of `event`.
    pub fn writes(&self, path: &Path, event: u64) -> bool {
        self.tables.iter().any(|table| path.ends_with(table.file_name(event, self.format)))
    }

    /// Whether `entry` is done, and its tables are as they were written.
    fn is_intact(&self, entry: &Entry) -> bool {
        let tables = if self.header.has_tables(entry) { self.tables } else { &[] };
        let found = tables.iter().map(|table| {
            let path = self.folder.join(table.file_name(entry.event, self.format));
            Digest::of_file(&path.into()).ok()
        });
        entry.input.is_some() && found.eq(entry.tables.iter().copied().map(Some))
    }

    /// The numbers of those `entries` that need not be done again.
    pub fn intact(&self, entries: &HashMap<u64, Entry>) -> HashSet<u64> {
        entries.par_iter().filter(|(_, entry)| self.is_intact(entry)).map(|own| *own.0).collect()
    }

    /// Fails unless `other` is the header of the same job. If it `may_grow`, it may have had fewer events.
    pub fn check_same(&self, other: &Header, may_grow: bool) -> Result<()> {
        ensure!(other.format_version > 0, "it holds a {RECORD} that is not of this program");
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

    /// Whether `part` is named as that of another shard of as many as this run has.
    pub fn is_sibling(&self, part: &Part) -> bool {
        let pair = self.shard.zip(part.shard);
        pair.is_some_and(|(own, other)| own.count == other.count && own.index != other.index)
    }

    /// The records of the other shards of this very job.
    pub fn siblings<'c>(&self, contents: &'c Contents) -> Vec<&'c Part> {
        let is_same =
            |part: &Part| part.header.as_ref().is_ok_and(|own| self.check_same(own, false).is_ok());
        contents.parts.iter().filter(|part| self.is_sibling(part) && is_same(part)).collect()
    }

    /// Fails if a sample shows that the `siblings` have another input.
    pub fn check_input_of(&self, siblings: &[&Part]) -> Result<()> {
        let entries = siblings.iter().map(|part| part.entries()).collect::<Result<Vec<_>>>()?;
        Ok(self.inputs.sample(&entries.concat())?)
    }

    /// The events of this shard that the same job has done before. It is an error if the folder holds
    /// anything of another job.
    pub fn earlier(&self, contents: &Contents, resumes: bool) -> Result<HashMap<u64, Entry>> {
        let (may_grow, mut earlier) = (resumes && self.shard.is_none(), HashMap::new());
        let mut is_claimed = false;
        for part in &contents.parts {
            let header = match &part.header {
                Ok(header) => header,
                // After a loss of power. The events that it listed are done again.
                Err(_) if part.is_damaged() && (resumes || !part.is(RECORD)) => {
                    is_claimed |= resumes;
                    continue;
                }
                Err(error) => bail!("its record cannot be read ({error})"),
            };
            self.check_same(header, may_grow)?;
            is_claimed = true;
            let count = |shard: Option<Shard>| shard.map_or(1, |shard| shard.count);
            ensure!(
                self.shard.is_none() || part.is(RECORD) || count(part.shard) == count(self.shard),
                "it holds a run in {} shards, not {}",
                count(part.shard),
                count(self.shard)
            );
            if self.is_sibling(part) {
                continue;
            }
            for entry in part.entries()?.into_iter().filter(|entry| entry.error.is_none()) {
                let event = entry.event;
                ensure!(
                    self.is_in(None, event),
                    "it holds results of event {event}, which this input lacks"
                );
                earlier.extend(self.is_in(self.shard, event).then_some((event, entry)));
            }
        }
        for (path, event) in &contents.tables {
            ensure!(
                is_claimed && self.is_in(None, *event) && self.writes(path, *event),
                "it holds {}, which is not of this run",
                path.file_name().unwrap_or_default().display()
            );
        }
        self.check_input_of(&self.siblings(contents))?;
        Ok(earlier)
    }
}

/// A `run.json`, a journal, or a finished shard's record.
pub struct Part {
    pub path: PathBuf,
    pub shard: Option<Shard>,
    pub header: Result<Header, io::Error>,
    /// Whether it is of a run that came to its end: of all its shards, if it is a `run.json`.
    pub is_finished: bool,
}

impl Part {
    fn open(path: PathBuf) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let shard =
            name.strip_prefix("shard-").and_then(|own| own.replace("-of-", "/").parse().ok());
        let (header, is_finished) = if path.ends_with(RECORD) {
            let record = Record::read(&path);
            let is_finished =
                record.as_ref().is_ok_and(|own| own.error.is_none() && own.shards.is_none());
            (record.map(|record| record.header), is_finished)
        } else {
            let header = JournalReader::open(&path).map(|journal| journal.header);
            (header, path.extension() == Some(DONE.as_ref()))
        };
        Self { path, shard, header, is_finished }
    }

    pub fn is(&self, name: &str) -> bool {
        self.path.ends_with(name)
    }

    pub fn is_journal(&self) -> bool {
        self.path.extension() == Some(JOURNAL.as_ref())
    }

    /// Whether it does not even begin with JSON, as opposed to being of another program or release.
    fn is_damaged(&self) -> bool {
        fs::read(&self.path).is_ok_and(|bytes| {
            let first =
                serde_json::Deserializer::from_slice(&bytes).into_iter::<IgnoredAny>().next();
            first.is_none_or(|first| first.is_err())
        })
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        if self.is(RECORD) {
            return Ok(Record::read(&self.path)?.events);
        }
        let entries: std::io::Result<_> = JournalReader::open(&self.path)?.collect();
        entries.with_context(|| self.path.display().to_string())
    }
}

/// The files of a folder that have the names of a run's. Any others are left alone.
pub struct Contents {
    /// From the oldest kind to the newest: `run.json`, records of shards, journals.
    pub parts: Vec<Part>,
    /// Each with its event's number.
    pub tables: Vec<(PathBuf, u64)>,
}

impl Contents {
    /// Lists `folder`, which must hold no events: their `-measurements.csv` have the name of a result.
    pub fn of(folder: &Path) -> Result<Self> {
        let (mut parts, mut tables) = (Vec::new(), Vec::new());
        for entry in folder.read_dir().with_context(|| folder.display().to_string())? {
            let path = entry?.path();
            ensure!(
                !is_of_events(&path),
                "{}: the folder holds input, which could be overwritten; give another for the output",
                folder.display()
            );
            let is_result =
                |name: &(u64, &str)| ResultTable::ALL.iter().any(|own| own.kind() == name.1);
            if let Some((event, _)) = io::parse_name(&path).filter(is_result) {
                tables.push((path, event));
            } else if is_record(&path) {
                parts.push(Part::open(path));
            }
        }
        parts.sort_by_key(|part| {
            (!part.is(RECORD), part.is_journal(), part.shard.map(|own| own.index))
        });
        tables.sort();
        Ok(Self { parts, tables })
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.parts.iter().map(|part| &part.path).chain(self.tables.iter().map(|table| &table.0))
    }
}
