//! Keeps the results in a folder to one run: claims the folder at the start, and writes `run.json`
//! at the end.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::io;
use crate::io::output::{check_writable, lock_folder, remove_unfinished};
use crate::io::run::{Entry, JournalReader, RECORD, Record, Shards};
use anyhow::{Context, Result, anyhow, ensure};

use super::folder::{DONE, FolderContents, JOURNAL, Job, RecordFile};
use super::inputs::{InputMismatch, ranges};
use super::journal::{IS_BUSY, Journal, is_live};
use super::summary::Summary;
use crate::cli::outputs::Outputs;

/// The events that an earlier run of the same job has completed in the folder.
#[derive(Default)]
pub struct EarlierRun {
    /// The entries of the completed events, by event number. The input must still match each.
    pub entries: HashMap<u64, Entry>,
    /// The numbers of the events that `--resume` need not reconstruct again.
    pub kept: HashSet<u64>,
}

enum State {
    /// This run has no result yet. Until it has, another job's files stay and the folder is locked.
    Waiting { stale: Vec<PathBuf>, failed: Vec<Entry>, _lock: Option<File> },
    /// This run owns the folder, and appends to its journal.
    Writing(Journal),
}

/// Records a run in its folder.
pub struct Recorder<'a> {
    job: &'a Job<'a>,
    state: State,
    /// Whether the folder already held this run's complete results. A failure then leaves them intact.
    was_finished: bool,
    /// Whether the folder already held any result or record.
    was_used: bool,
}

/// Adds the folder and the remedy to the reason why a run cannot write there.
fn refusal(folder: &Path, cause: anyhow::Error) -> anyhow::Error {
    anyhow!("{}: {cause:#}. Give --overwrite to replace that, or another folder", folder.display())
}

fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| path.display().to_string())
}

/// Returns the events that `job` has completed before. Fails if the folder holds files of another job.
fn find_earlier(job: &Job<'_>, contents: &FolderContents, resumes: bool) -> Result<EarlierRun> {
    let mut entries = job.earlier(contents, resumes)?;
    // Rewriting the tables of a whole run would lose them if it failed, so such a run always resumes.
    let kept = if resumes || job.has_run_tables() { job.intact(&entries) } else { HashSet::new() };
    // Other events are checked when they are reconstructed, but by then such tables have been cut.
    let is_checked_now = |event| {
        if job.has_run_tables() { entries.contains_key(&event) } else { kept.contains(&event) }
    };
    let events = &job.inputs.prepared.events;
    for indices in ranges(events.len(), |index| events.number(index).is_some_and(is_checked_now)) {
        job.inputs.verify(indices, |event| entries.get(&event))?;
    }
    if job.has_run_tables() {
        entries.retain(|event, _| kept.contains(event));
    }
    Ok(EarlierRun { entries, kept })
}

/// Returns the files that `--overwrite` removes at the start. Other shards of the same job stay. So
/// do the files that this run will replace, which pass on their links and permissions.
fn find_stale(job: &Job<'_>, contents: &FolderContents) -> Result<Vec<PathBuf>> {
    let mut siblings = job.siblings(contents);
    if job.check_input_of(&siblings).is_err() {
        siblings.clear();
    }
    let is_kept = |file: &RecordFile| {
        file.has_name(RECORD)
            || file.path == job.path(JOURNAL)
            || siblings.iter().any(|sibling| sibling.path == file.path)
    };
    let records = contents.records.iter().filter(|file| !is_kept(file)).map(|file| &file.path);
    ensure!(!records.clone().any(|path| is_live(path)), "{}: {IS_BUSY}", job.folder.display());
    let shards = Vec::from_iter(siblings.iter().map(|file| file.shard).chain([job.shard]));
    let tables = contents.tables.iter().filter(|(path, event)| {
        !(job.writes(path, *event) && shards.iter().any(|&shard| job.is_in_shard(shard, *event)))
    });
    let run_tables = contents.run_tables.iter().map(|table| &table.0);
    let run_tables =
        run_tables.filter(|path| !shards.iter().any(|&shard| job.writes_run_table(shard, path)));
    Ok(records.chain(tables.map(|table| &table.0)).chain(run_tables).cloned().collect())
}

impl<'a> Recorder<'a> {
    /// Claims the folder for `job`. Fails if another run is writing there, or if the folder holds
    /// the input, or files of another job that may not be overwritten.
    pub fn begin(job: &'a Job<'a>, outputs: &Outputs, resumes: bool) -> Result<(Self, EarlierRun)> {
        // Shards wait for each other's lock. An unsharded run shares the folder with no other.
        let lock = lock_folder(job.folder, job.shard.is_some())?;
        let contents = FolderContents::of(job)?;
        let mut other_journals =
            contents.records.iter().filter(|file| file.is_journal() && !job.is_sibling(file));
        ensure!(
            !other_journals.any(|file| is_live(&file.path)),
            "{}: {IS_BUSY}",
            job.folder.display()
        );
        for path in contents.paths() {
            let holds_input = || format!("{}: the folder holds input", job.folder.display());
            outputs.check_not_input(path).with_context(holds_input)?;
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
                return Ok((recorder, EarlierRun::default()));
            }
        };
        let own_records = || contents.records.iter().filter(|file| !job.is_sibling(file));
        let is_same = |file: &RecordFile| {
            file.header.as_ref().is_ok_and(|header| job.check_same(header, false).is_ok())
        };
        let is_cut = job.has_run_tables() && earlier.kept.len() < job.inputs.prepared.events.len();
        let was_finished = !is_cut && own_records().any(|file| file.is_finished && is_same(file));
        let mut journal = Journal::claim(job.path(JOURNAL))?;
        if let Err(error) = journal.restart(&job.header, earlier.entries.values()) {
            _ = journal.restore();
            return Err(error);
        }
        let recorder = Self { job, state: State::Writing(journal), was_finished, was_used };
        recorder.remove_temporary_files()?;
        Ok((recorder, earlier))
    }

    /// Starts the journal and, with `--overwrite`, removes the other job's files. It must be called
    /// before a table is written, and does nothing the second time.
    pub fn start(&mut self) -> Result<()> {
        let State::Waiting { stale, failed, .. } = &self.state else { return Ok(()) };
        let mut journal = Journal::claim(self.job.path(JOURNAL))?;
        journal.restart(&self.job.header, failed.iter())?;
        if self.job.folder.join(RECORD).exists() {
            self.write_record(&[], Some("it has not ended".into()), None)?;
        }
        stale.iter().try_for_each(|path| remove(path))?;
        self.state = State::Writing(journal);
        Ok(())
    }

    /// Records an event whose tables, if it has any, have been written.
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

    /// Makes the events that have been recorded so far outlast a kill.
    pub fn flush(&mut self) -> Result<()> {
        if let State::Writing(journal) = &mut self.state { journal.flush() } else { Ok(()) }
    }

    /// Finishes the record of a run with this `outcome`. Returns the outcome, or else any error in
    /// writing the record.
    pub fn end(
        mut self,
        earlier: &EarlierRun,
        summary: &Summary,
        outcome: Result<()>,
    ) -> Result<()> {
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
        let contents = FolderContents::of(job)?;
        // Check again: a shard that started at the same time had no events to compare with then.
        let outcome = outcome.and_then(|()| job.check_input_of(&job.siblings(&contents)));
        let is_other_input = outcome.as_ref().is_err_and(|error| error.is::<InputMismatch>());
        let has_nothing = summary.entries() == 0 && !self.was_used;
        let has_nothing_new = self.was_used && summary.entries() == earlier.kept.len();
        if job.has_run_tables() && has_nothing_new && outcome.is_err() && !is_other_input {
            // The tables may hold later events of an earlier run, which its record still lists.
            return self.remove_temporary_files().and(journal.restore()).and(outcome);
        }
        if is_other_input || outcome.is_err() && (self.was_finished || has_nothing) {
            let kept = earlier.entries.values().filter(|entry| job.header.has_tables(entry));
            self.remove_unlisted(&contents, &kept.map(|entry| entry.event).collect())?;
            journal.restore()?;
            return outcome.map_err(|e| if is_other_input { refusal(job.folder, e) } else { e });
        }
        let error = outcome.as_ref().err().map(|error| format!("{error:#}"));
        let closed = self.close(&mut journal, &contents, !earlier.entries.is_empty(), error);
        let is_done = closed.is_ok() && outcome.is_ok() && job.shard.is_none();
        outcome.and(closed).and(if is_done { journal.remove() } else { Ok(()) })
    }

    /// Removes this shard's temporary files, and its tables that hold none of the `kept` events.
    fn remove_unlisted(&self, contents: &FolderContents, kept: &HashSet<u64>) -> Result<()> {
        let job = self.job;
        for (path, event) in &contents.tables {
            if job.is_in_shard(job.shard, *event)
                && job.writes(path, *event)
                && !kept.contains(event)
            {
                remove(path)?;
            }
        }
        for (path, _) in &contents.run_tables {
            if kept.is_empty() && job.writes_run_table(job.shard, path) {
                remove(path)?;
            }
        }
        self.remove_temporary_files()
    }

    /// Removes the temporary files that a killed run of this shard has left.
    fn remove_temporary_files(&self) -> Result<()> {
        let job = self.job;
        let number = |name: &str| name.strip_prefix("event")?.split_once('-')?.0.parse().ok();
        let is_own = |name: &str| {
            job.shard.is_none_or(|shard| name.starts_with(&(shard.name() + "-")))
                || number(name).is_some_and(|event| job.is_in_shard(job.shard, event))
        };
        Ok(remove_unfinished(job.folder, is_own)?)
    }

    /// Sorts the journal, removes the tables that it does not list, and writes `run.json`.
    fn close(
        &self,
        journal: &mut Journal,
        contents: &FolderContents,
        has_repeats: bool,
        error: Option<String>,
    ) -> Result<()> {
        let job = self.job;
        journal.sync()?;
        if has_repeats {
            let indexed = JournalReader::open(&journal.path)?
                .map(|entry| entry.map(|entry| (job.indices.get(&entry.event).copied(), entry)));
            let mut latest = std::collections::BTreeMap::new();
            latest.extend(indexed.collect::<std::io::Result<Vec<_>>>()?);
            journal.restart(&job.header, latest.values())?;
        }
        if self.was_used || error.is_some() {
            let mut kept = HashSet::new();
            for entry in JournalReader::open(&journal.path)? {
                kept.extend(Some(entry?).filter(|e| job.header.has_tables(e)).map(|e| e.event));
            }
            self.remove_unlisted(contents, &kept)?;
        }
        let Some(shard) = job.shard else {
            self.write_record(std::slice::from_ref(&journal.path), error, None)?;
            let mut shards = contents.records.iter().filter(|file| file.shard.is_some());
            return shards.try_for_each(|file| remove(&file.path));
        };
        let own_path = if error.is_none() { job.path(DONE) } else { journal.path.clone() };
        fs::rename(&journal.path, &own_path).with_context(|| own_path.display().to_string())?;
        // On a file system without locks, another shard may finish meanwhile. So write `run.json`
        // again until the list of finished shards stops changing.
        let mut written = None;
        loop {
            let contents = FolderContents::of(job)?;
            let done = job.siblings(&contents).into_iter().filter(|file| file.is_finished);
            let done = done.filter_map(|file| Some((file.shard?.index, file.path.clone())));
            let mut records = Vec::from_iter(done.chain([(shard.index, own_path.clone())]));
            records.sort();
            let (listed, paths): (Vec<_>, Vec<_>) = records.into_iter().unzip();
            let is_partial = listed.len() < shard.count;
            let has_whole =
                contents.records.iter().any(|file| file.has_name(RECORD) && file.is_finished);
            if written.as_ref() == Some(&listed) || is_partial && has_whole && self.was_finished {
                return Ok(());
            }
            written = Some(listed.clone());
            self.write_record(
                &paths,
                error.clone(),
                is_partial.then_some(Shards { listed, of: shard.count }),
            )?;
        }
    }

    /// Writes `run.json` from the `journals`, and waits until it is on the disk.
    fn write_record(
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
        let (mut record, mut summary) =
            (Record::default(), Summary::new(self.job.inputs.prepared, &self.job.header.tracks));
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
