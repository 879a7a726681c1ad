//! The rules for replacing files: an input is never replaced, data only with `--overwrite`, and a
//! report by any newer report.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::io::output::{FileId, check_writable, would_replace};
use crate::io::{self, ApparatusRecord, ResultTable};
use anyhow::{Context, Result, bail, ensure};
use serde::de::IgnoredAny;

/// The name of the file that records how events were simulated. Beside a raw file, it is appended
/// to that file's name.
pub const SIMULATION: &str = "simulation.json";

/// The kinds of file that mark a folder of events.
const EVENT_KINDS: [&str; 7] = [
    "cells",
    "hits",
    "truth",
    "particles",
    "particles_initial",
    "particles_simulated",
    "measurement-simhit-map",
];

#[derive(clap::Args, Clone, Copy)]
pub struct Overwrite {
    /// Replace existing output of a different job. An input file is never replaced
    #[arg(long = "overwrite", id = "overwrite")]
    pub is_allowed: bool,
}

impl Overwrite {
    /// Returns the output rules of a command whose `inputs` are these files and folders.
    pub fn protecting<P: Into<PathBuf>>(self, inputs: impl IntoIterator<Item = P>) -> Outputs {
        let inputs = inputs.into_iter().map(Into::into).collect();
        Outputs { overwrite: self.is_allowed, inputs, input_files: OnceLock::new() }
    }
}

/// Checks and writes the outputs of one command.
pub struct Outputs {
    pub overwrite: bool,
    inputs: Vec<PathBuf>,
    /// The files of the inputs by identity. They are listed only once an output is found to exist.
    input_files: OnceLock<HashMap<FileId, PathBuf>>,
}

/// Returns whether `path` is a table that only input events have, and results do not.
pub fn is_input_table(path: &Path) -> bool {
    let is_input = |kind: &str| EVENT_KINDS.iter().any(|known| known.eq_ignore_ascii_case(kind));
    io::parse_name(path).is_some_and(|name| is_input(name.1))
        || io::parse_run_table_name(path).is_some_and(|name| is_input(name.1))
            && io::has_event_column(path)
}

/// Returns whether `path` is named as a `run.json`, a journal or a shard's record.
pub fn is_record(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_shard =
        name.starts_with("shard-") && (name.ends_with(".journal") || name.ends_with(".jsonl"));
    is_shard || name == io::run::RECORD || name == "run.journal"
}

/// Returns the files that belong to `input`. A file of one event stands for its whole folder, since
/// the other files there may be read with it.
fn files_of(input: &Path) -> Vec<PathBuf> {
    let parent = input.parent().filter(|_| io::parse_name(input).is_some());
    let folder = if input.is_dir() { Some(input) } else { parent };
    let listing = folder.and_then(|folder| Path::new(".").join(folder).read_dir().ok());
    let listed = listing.into_iter().flatten().filter_map(|entry| Some(entry.ok()?.path()));
    let is_run_table = |path: &Path| {
        let kind = io::parse_run_table_name(path).map(|name| name.1);
        let results = ResultTable::ALL.iter().map(|table| table.kind());
        results.chain(EVENT_KINDS).any(|known| Some(known) == kind)
    };
    let listed = listed
        .filter(|path| io::parse_name(path).is_some() || is_record(path) || is_run_table(path));
    let record = ApparatusRecord::beside(input).ok().flatten();
    let apparatus = record.iter().flat_map(ApparatusRecord::paths);
    listed
        .chain(apparatus)
        .chain(ApparatusRecord::path_beside(input))
        .chain([input.into()])
        .collect()
}

/// Returns whether the file at `path` is a report, a page or an empty placeholder, rather than data.
fn is_report(path: &Path) -> std::io::Result<bool> {
    let mut head = Vec::new();
    File::open(path)?.take(1024).read_to_end(&mut head)?;
    let head = String::from_utf8_lossy(&head).to_lowercase();
    let head = head.trim_start_matches('\u{feff}').trim_start();
    if head.starts_with(['{', '[']) {
        let keys = serde_json::from_reader(BufReader::new(File::open(path)?));
        return Ok(keys.is_ok_and(|keys: BTreeMap<String, IgnoredAny>| {
            let has = |key: &str| keys.contains_key(key);
            keys.is_empty() || has("format_version") && (has("cuts") || has("events_per_second"))
        }));
    }
    let extension = path.canonicalize()?.extension().unwrap_or_default().to_ascii_lowercase();
    let has_report_extension =
        ["json", "html", "htm", "svg"].iter().any(|known| extension == *known);
    let is_page = ["<!doctype html", "<html", "<svg"].iter().any(|start| head.starts_with(start));
    let is_lost_table =
        head.starts_with("event,particle_id_pv,") && head.contains(",jet_dr,stage,");
    Ok(head.is_empty() || is_page || is_lost_table || has_report_extension && !head.contains('\0'))
}

/// Fails if two of the output `paths` are the same, or if the folder of one does not exist.
pub fn check_places(paths: &[&PathBuf]) -> Result<()> {
    let absolute = paths.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
    for (path, absolute) in paths.iter().zip(&absolute) {
        ensure!(
            absolute.parent().is_none_or(Path::is_dir),
            "{}: its folder does not exist",
            path.display()
        );
    }
    match (0..paths.len()).find(|&i| absolute[..i].contains(&absolute[i])) {
        Some(i) => bail!("{}: it is given for two outputs", paths[i].display()),
        None => Ok(()),
    }
}

impl Outputs {
    /// Fails if `path` is an input, under any name or link.
    pub fn check_not_input(&self, path: &Path) -> Result<()> {
        let Some(id) = FileId::of(path).filter(|_| path.is_file()) else { return Ok(()) };
        let files = self.input_files.get_or_init(|| {
            let all = self.inputs.iter().flat_map(|input| files_of(input));
            all.filter_map(|file| Some((FileId::of(&file)?, file))).collect()
        });
        let Some(input) = files.get(&id) else { return Ok(()) };
        let has_same_name = input.strip_prefix(".").unwrap_or(input) == path;
        let alias = if has_same_name { String::new() } else { format!(", as {}", input.display()) };
        bail!(
            "{}: it is an input too{alias}, and is never replaced; give another output",
            path.display()
        )
    }

    /// Fails if it is clear in advance that [`write_data`](Self::write_data) cannot write to `path`.
    pub fn check_data(&self, path: &Path) -> Result<()> {
        self.check_not_input(path)?;
        Ok(if self.overwrite { check_writable(path) } else { Ok(()) }?)
    }

    /// Fails unless `path` can be written and is new, or may be replaced. It is for data that take long to make.
    pub fn check_new_data(&self, path: &Path) -> Result<()> {
        self.check_not_input(path)?;
        ensure!(
            self.overwrite || !would_replace(path),
            "{}: the file exists; give --overwrite to replace it, or another output",
            path.display()
        );
        Ok(check_writable(path)?)
    }

    /// Applies [`check_data`](Self::check_data) to a raw file, and checks the `simulation.json`
    /// beside it.
    pub fn check_raw(&self, path: &Path) -> Result<()> {
        self.check_data(path)?;
        let record = path.with_added_extension(SIMULATION);
        self.check_not_input(&record)?;
        Ok(check_writable(&record)?)
    }

    /// Writes data, such as events or a field map. A file with different contents at `path` is
    /// replaced only with `--overwrite`.
    pub fn write_data(
        &self,
        path: &Path,
        contents: impl FnOnce(&mut (dyn Write + Send)) -> std::io::Result<()>,
    ) -> Result<()> {
        self.check_data(path)?;
        let write = if self.overwrite { io::write_whole } else { io::write_new };
        Ok(write(path, contents)?)
    }

    /// Fails unless [`write_report`](Self::write_report) may write to `path`.
    pub fn check_report(&self, path: &Path) -> Result<()> {
        self.check_not_input(path)?;
        let name = path.display();
        ensure!(
            self.overwrite || !would_replace(path) || is_report(path).context(name.to_string())?,
            "{name}: the file exists, and is no earlier report or page; give --overwrite to replace \
             it, or another output"
        );
        Ok(check_writable(path)?)
    }

    /// Writes a report or a page, which may replace an older one.
    pub fn write_report(&self, path: &Path, text: &str) -> Result<()> {
        self.check_report(path)?;
        Ok(io::write_whole(path, |out| out.write_all(text.as_bytes()))?)
    }

    /// Writes drawings, each a name and a text, into `folder`. All are checked before any is written.
    pub fn write_reports(&self, folder: &Path, files: &[(String, String)]) -> Result<()> {
        fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        files.iter().try_for_each(|(name, _)| self.check_report(&folder.join(name)))?;
        files.iter().try_for_each(|(name, text)| self.write_report(&folder.join(name), text))
    }

    /// Fails if any file in `folder` for which `is_replaced` holds is an input.
    pub fn check_no_input_in(
        &self,
        folder: &Path,
        is_replaced: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        let files =
            folder.read_dir().into_iter().flatten().filter_map(|file| Some(file.ok()?.path()));
        let checked =
            files.filter(|file| is_replaced(file)).try_for_each(|file| self.check_not_input(&file));
        checked.with_context(|| format!("{}: the folder holds the input", folder.display()))
    }
}
