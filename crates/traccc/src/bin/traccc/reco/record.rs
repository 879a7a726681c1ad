//! Keeping a folder to one run: taking it over at the start, and writing `run.json` at the end.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use traccc::io;
use traccc::io::output::{check_writable, lock_folder, remove_unfinished};
use traccc::io::run::{Entry, JournalReader, RECORD, Record, Shards};

use super::folder::{Contents, DONE, JOURNAL, Job, Part};
use super::inputs::{OtherInput, ranges};
use super::journal::{IS_BUSY, Journal, is_live};
use super::summary::Summary;
use crate::outputs::Outputs;

/// What the same job has done in the folder before.
#[derive(Default)]
pub struct Earlier {
    /// The input must still have each of these events as it was.
    pub entries: HashMap<u64, Entry>,
    /// Those that `--resume` need not do again.
    pub kept: HashSet<u64>,
}

enum State {
    /// Another job's files stay, and the folder stays locked, until this run has a result.
    Waiting {
        stale: Vec<PathBuf>,
        failed: Vec<Entry>,
        _lock: Option<File>,
    },
    Writing(Journal),
}

/// Records a run in its folder.
pub struct Recorder<'a> {
    job: &'a Job<'a>,
    state: State,
    /// Whether the folder had this run's part complete, which a failure then leaves as it is.
    was_finished: bool,
    /// Whether it had anything at all.
    was_used: bool,
}

fn refusal(folder: &Path, cause: anyhow::Error) -> anyhow::Error {
    anyhow!("{}: {cause:#}. Give --overwrite to replace that, or another folder", folder.display())
}

fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| path.display().to_string())
}

/// What `job` goes on from, if the folder holds nothing of another.
fn find_earlier(job: &Job<'_>, contents: &Contents, resumes: bool) -> Result<Earlier> {
    let entries = job.earlier(contents, resumes)?;
    let kept = if resumes { job.intact(&entries) } else { HashSet::new() };
    let events = &job.inputs.prepared.events;
    for places in
        ranges(events.len(), |place| events.number(place).is_some_and(|n| kept.contains(&n)))
    {
        job.inputs.verify(places, |event| entries.get(&event))?;
    }
    Ok(Earlier { entries, kept })
}

/// The files that `--overwrite` removes at the start. Other shards of the same job stay; and so do
/// files that this run will write, since those pass on their links and permissions.
fn find_stale(job: &Job<'_>, contents: &Contents) -> Result<Vec<PathBuf>> {
    let mut siblings = job.siblings(contents);
    if job.check_input_of(&siblings).is_err() {
        siblings.clear();
    }
    let is_kept = |part: &Part| {
        part.is(RECORD)
            || part.path == job.path(JOURNAL)
            || siblings.iter().any(|own| own.path == part.path)
    };
    let parts = contents.parts.iter().filter(|part| !is_kept(part)).map(|part| &part.path);
    ensure!(!parts.clone().any(|path| is_live(path)), "{}: {IS_BUSY}", job.folder.display());
    let shards = Vec::from_iter(siblings.iter().map(|part| part.shard).chain([job.shard]));
    let tables = contents.tables.iter().filter(|(path, event)| {
        !(job.writes(path, *event) && shards.iter().any(|&shard| job.is_in(shard, *event)))
    });
    Ok(parts.chain(tables.map(|table| &table.0)).cloned().collect())
}

impl<'a> Recorder<'a> {
    /// Takes the folder for `job`, or says why it cannot.
    pub fn begin(job: &'a Job<'a>, outputs: &Outputs, resumes: bool) -> Result<(Self, Earlier)> {
        // Shards take turns here. A whole run shares the folder with nobody.
        let lock = lock_folder(job.folder, job.shard.is_some())?;
        let contents = Contents::of(job.folder)?;
        let mut rivals =
            contents.parts.iter().filter(|part| part.is_journal() && !job.is_sibling(part));
        ensure!(!rivals.any(|part| is_live(&part.path)), "{}: {IS_BUSY}", job.folder.display());
        for path in contents.paths() {
            let holds_input = || format!("{}: the folder holds input", job.folder.display());
            outputs.spare_inputs(path).with_context(holds_input)?;
            check_writable(path)?;
        }
        let was_used = contents.paths().next().is_some();
        let earlier =
            (resumes || !outputs.overwrite).then(|| find_earlier(job, &contents, resumes));
        let earlier = match earlier {
            Some(Ok(earlier)) => earlier,
            Some(Err(cause)) if !outputs.overwrite => return Err(refusal(job.folder, cause)),
            _ => {
                let stale = find_stale(job, &contents)?;
                let state = State::Waiting { stale, failed: Vec::new(), _lock: lock };
                let mut recorder = Self { job, state, was_finished: false, was_used };
                if !was_used {
                    recorder.start()?;
                }
                return Ok((recorder, Earlier::default()));
            }
        };
        let own = || contents.parts.iter().filter(|part| !job.is_sibling(part));
        let is_same =
            |part: &Part| part.header.as_ref().is_ok_and(|own| job.check_same(own, false).is_ok());
        let was_finished = own().any(|part| part.is_finished && is_same(part));
        let mut journal = Journal::claim(job.path(JOURNAL))?;
        if let Err(error) = journal.restart(&job.header, earlier.entries.values()) {
            _ = journal.restore();
            return Err(error);
        }
        Ok((Self { job, state: State::Writing(journal), was_finished, was_used }, earlier))
    }

    /// Must be called before a table is written. With `--overwrite`, this is when the other job's files go.
    pub fn start(&mut self) -> Result<()> {
        let State::Waiting { stale, failed, .. } = &self.state else { return Ok(()) };
        let mut journal = Journal::claim(self.job.path(JOURNAL))?;
        journal.restart(&self.job.header, failed.iter())?;
        if self.job.folder.join(RECORD).exists() {
            self.report(&[], Some("it has not ended".into()), None)?;
        }
        stale.iter().try_for_each(|path| remove(path))?;
        self.state = State::Writing(journal);
        Ok(())
    }

    /// Notes an event whose tables, if it has any, are written.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        if entry.error.is_none() {
            self.start()?;
        }
        match &mut self.state {
            State::Writing(journal) => return journal.add(entry),
            State::Waiting { failed, .. } => failed.push(entry.clone()),
        }
        Ok(())
    }

    /// Ends the record of a run that has had this `outcome`, and returns that with any error of its own.
    pub fn end(mut self, earlier: &Earlier, summary: &Summary, outcome: Result<()>) -> Result<()> {
        if outcome.is_ok() && summary.entries() == 0 {
            self.start()?;
        }
        let job = self.job;
        let idle = State::Waiting { stale: Vec::new(), failed: Vec::new(), _lock: None };
        let State::Writing(mut journal) = std::mem::replace(&mut self.state, idle) else {
            note!("no event was reconstructed, so {} is as it was", job.folder.display());
            return outcome;
        };
        let _lock = lock_folder(job.folder, true)?;
        let contents = Contents::of(job.folder)?;
        // A shard that began at the same time had nothing to compare with then.
        let outcome = outcome.and_then(|()| job.check_input_of(&job.siblings(&contents)));
        let is_other_input = outcome.as_ref().is_err_and(|error| error.is::<OtherInput>());
        let has_nothing = summary.entries() == 0 && !self.was_used;
        if is_other_input || outcome.is_err() && (self.was_finished || has_nothing) {
            let is_kept =
                |event| earlier.entries.get(&event).is_some_and(|e| job.header.has_tables(e));
            self.sweep(&contents, is_kept)?;
            journal.restore()?;
            return outcome.map_err(|e| if is_other_input { refusal(job.folder, e) } else { e });
        }
        let error = outcome.as_ref().err().map(|error| format!("{error:#}"));
        let closed = self.close(&mut journal, &contents, !earlier.entries.is_empty(), error);
        let is_done = closed.is_ok() && outcome.is_ok() && job.shard.is_none();
        outcome.and(closed).and(if is_done { journal.remove() } else { Ok(()) })
    }

    /// Removes this shard's tables but those of the events for which `is_kept` holds, and its temporary files.
    fn sweep(&self, contents: &Contents, is_kept: impl Fn(u64) -> bool) -> Result<()> {
        let job = self.job;
        for (path, event) in &contents.tables {
            if job.is_in(job.shard, *event) && job.writes(path, *event) && !is_kept(*event) {
                remove(path)?;
            }
        }
        let number = |name: &str| name.strip_prefix("event")?.split_once('-')?.0.parse().ok();
        let is_own = |name: &str| number(name).is_some_and(|event| job.is_in(job.shard, event));
        Ok(remove_unfinished(job.folder, |name| job.shard.is_none() || is_own(name))?)
    }

    /// Puts the journal in order, removes what it does not list, and writes `run.json`.
    fn close(
        &self,
        journal: &mut Journal,
        contents: &Contents,
        has_repeats: bool,
        error: Option<String>,
    ) -> Result<()> {
        let job = self.job;
        journal.sync()?;
        if has_repeats {
            let placed = JournalReader::open(&journal.path)?
                .map(|entry| entry.map(|entry| (job.places.get(&entry.event).copied(), entry)));
            let mut latest = std::collections::BTreeMap::new();
            latest.extend(placed.collect::<std::io::Result<Vec<_>>>()?);
            journal.restart(&job.header, latest.values())?;
        }
        if self.was_used || error.is_some() {
            let mut kept = HashSet::new();
            for entry in JournalReader::open(&journal.path)? {
                kept.extend(
                    Some(entry?).filter(|own| job.header.has_tables(own)).map(|own| own.event),
                );
            }
            self.sweep(contents, |event| kept.contains(&event))?;
        }
        let Some(own) = job.shard else {
            self.report(std::slice::from_ref(&journal.path), error, None)?;
            let mut shards = contents.parts.iter().filter(|part| part.shard.is_some());
            return shards.try_for_each(|part| remove(&part.path));
        };
        let own_path = if error.is_none() { job.path(DONE) } else { journal.path.clone() };
        fs::rename(&journal.path, &own_path).with_context(|| own_path.display().to_string())?;
        // Where the lock does not reach, a shard that ends meanwhile may write first. So the list is
        // made again until it stands.
        let mut reported = None;
        loop {
            let contents = Contents::of(job.folder)?;
            let done = job.siblings(&contents).into_iter().filter(|part| part.is_finished);
            let done = done.filter_map(|part| Some((part.shard?.index, part.path.clone())));
            let mut parts = Vec::from_iter(done.chain([(own.index, own_path.clone())]));
            parts.sort();
            let (listed, paths): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            let is_partial = listed.len() < own.count;
            let has_whole = contents.parts.iter().any(|part| part.is(RECORD) && part.is_finished);
            if reported.as_ref() == Some(&listed) || is_partial && has_whole && self.was_finished {
                return Ok(());
            }
            reported = Some(listed.clone());
            self.report(
                &paths,
                error.clone(),
                is_partial.then_some(Shards { listed, of: own.count }),
            )?;
        }
    }

    /// Writes `run.json` from `journals`, and waits until it is on the disk.
    fn report(
        &self,
        journals: &[PathBuf],
        error: Option<String>,
        shards: Option<Shards>,
    ) -> Result<()> {
        let entries = || {
            journals.iter().flat_map(|path| -> Box<dyn Iterator<Item = _>> {
                match JournalReader::open(path) {
                    Ok(journal) => Box::new(journal),
                    Err(error) => Box::new([Err(std::io::Error::other(error))].into_iter()),
                }
            })
        };
        let (mut record, mut summary) = (Record::default(), Summary::new(self.job.inputs.prepared));
        entries().try_for_each(|entry| entry.map(|entry| summary.add(&entry)))?;
        (record.header, record.selections) = (self.job.header.clone(), summary.rates().cloned());
        (record.error, record.shards) = (error, shards);
        let path = self.job.folder.join(RECORD);
        io::write_whole(&path, |out| record.write(out, entries()))?;
        File::open(&path)
            .and_then(|file| file.sync_data())
            .with_context(|| path.display().to_string())
    }
}
