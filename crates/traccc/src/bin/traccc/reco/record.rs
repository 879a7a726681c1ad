//! What a run leaves beside its results: the journal, a shard's record, and the `run.json` made of them.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use traccc::io;

use super::journal::{Entry, Journal};
use super::rates::Rates;
use super::summary::Summary;
use crate::flags::{Prepared, Shard};
use crate::input::Events;

/// Of a run that is under way.
const JOURNAL: &str = "journal";
/// The same file, once its shard is done.
const DONE: &str = "jsonl";

pub struct Record<'a> {
    pub folder: &'a Path,
    /// The members that `run.json` begins with.
    pub header: Map<String, Value>,
    pub shard: Option<Shard>,
    pub prepared: &'a Prepared,
}

fn lines(path: &Path) -> std::io::Result<std::io::Lines<BufReader<File>>> {
    Ok(BufReader::new(File::open(path)?).lines())
}

impl Record<'_> {
    fn path(&self, shard: Option<Shard>, extension: &str) -> PathBuf {
        let stem = shard.map(|Shard { index, count }| format!("shard-{index}-of-{count}"));
        self.folder.join(stem.as_deref().unwrap_or("run")).with_extension(extension)
    }

    /// The journal of an interrupted run, whose events `summary` then has; or else a new one.
    pub fn begin(&self, resumes: bool, summary: &mut Summary) -> Result<Journal> {
        let (path, events) = (self.path(self.shard, JOURNAL), &self.prepared.events);
        if resumes {
            let resumed = Journal::resume(path.clone(), &self.header, |entry| {
                ensure!(
                    events.number(summary.entries()) == Some(entry.event),
                    "the interrupted run had event {} here, and this input has not",
                    entry.event
                );
                summary.add(&entry);
                Ok(())
            })?;
            // Other shards may be writing here.
            io::remove_unfinished(self.folder, |name| self.shard.is_none() || is_of(name, events))?;
            if let Some(journal) = resumed {
                note!("resuming after {} of {} events", summary.entries(), events.len());
                return Ok(journal);
            }
            let folder = self.folder.display();
            note!("{folder} has no interrupted run: starting from the first event");
        }
        Journal::begin(path, &self.header)
    }

    /// Writes `run.json`. The journal stays if `error` has left something to resume.
    pub fn end(&self, journal: Journal, summary: &Summary, error: Option<String>) -> Result<()> {
        journal.close()?;
        let journal = self.path(self.shard, JOURNAL);
        let name = || journal.display().to_string();
        if error.is_some() && summary.entries() == 0 {
            // A run that has done nothing leaves an earlier one's record alone.
            return fs::remove_file(&journal).with_context(name);
        }
        let Some(own) = self.shard else {
            self.report(std::slice::from_ref(&journal), summary.rates(), &error, None)?;
            return error.map_or_else(|| fs::remove_file(&journal).with_context(name), |_| Ok(()));
        };
        if error.is_none() {
            fs::rename(&journal, self.path(self.shard, DONE)).with_context(name)?;
        }
        // A shard that ends meanwhile may write first, so the list is made again until it stands.
        let mut reported = None;
        loop {
            let mut parts = self.done_shards(own.count)?;
            if error.is_some() {
                parts.retain(|part| part.0 != own.index);
                parts.push((own.index, journal.clone()));
                parts.sort();
            }
            let (indices, paths): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            if reported.as_ref() == Some(&indices) {
                return Ok(());
            }
            let shards =
                (indices.len() < own.count).then(|| json!({ "listed": indices, "of": own.count }));
            self.report(&paths, self.summary(&paths)?.rates(), &error, shards)?;
            reported = Some(indices);
        }
    }

    /// The records in the folder that are of the same settings, by their indices.
    fn done_shards(&self, count: usize) -> Result<Vec<(usize, PathBuf)>> {
        let (header, ending) = (json!(self.header).to_string(), format!("-of-{count}.{DONE}"));
        let mut parts = Vec::new();
        for entry in self.folder.read_dir().with_context(|| self.folder.display().to_string())? {
            let path = entry?.path();
            let name = path.file_name().and_then(|name| name.to_str()?.strip_prefix("shard-"));
            if let Some(index) = name.and_then(|name| name.strip_suffix(&ending)?.parse().ok())
                && index < count
                && lines(&path)?
                    .next()
                    .is_some_and(|first| first.is_ok_and(|first| first == header))
            {
                parts.push((index, path));
            }
        }
        parts.sort();
        Ok(parts)
    }

    fn summary(&self, parts: &[PathBuf]) -> Result<Summary> {
        let mut summary = Summary::new(self.prepared);
        for path in parts {
            for (number, line) in (1..).zip(lines(path)?).skip(1) {
                let entry = serde_json::from_str::<Entry>(&line?);
                summary.add(&entry.with_context(|| format!("{}, line {number}", path.display()))?);
            }
        }
        Ok(summary)
    }

    fn report(
        &self,
        parts: &[PathBuf],
        rates: Option<&Rates>,
        error: &Option<String>,
        shards: Option<Value>,
    ) -> Result<()> {
        let member = |key: &str, value: &Value| {
            format!("\n  \"{key}\": {}", format!("{value:#}").replace('\n', "\n  "))
        };
        let last =
            [("selections", rates.map_or(Value::Null, Rates::json)), ("error", json!(error))];
        let mut last = last.into_iter().chain(shards.map(|shards| ("shards", shards)));
        let written = io::write_whole(&self.folder.join("run.json"), |out| {
            write!(out, "{{")?;
            self.header
                .iter()
                .try_for_each(|(key, value)| write!(out, "{},", member(key, value)))?;
            write!(out, "\n  \"events\": [")?;
            let mut comma = "";
            for path in parts {
                for line in lines(path)?.skip(1) {
                    write!(out, "{}\n    {}", std::mem::replace(&mut comma, ","), line?)?;
                }
            }
            write!(out, "\n  ]")?;
            last.try_for_each(|(key, value)| write!(out, ",{}", member(key, &value)))?;
            writeln!(out, "\n}}")
        });
        Ok(written?)
    }
}

/// Whether a file's name is that of a table of one of `events`.
fn is_of(name: &str, events: &Events) -> bool {
    let number = name.strip_prefix("event").and_then(|rest| rest.split_once('-')?.0.parse().ok());
    number.is_some() && (0..events.len()).any(|index| events.number(index) == number)
}
