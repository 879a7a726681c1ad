//! Finds the table of each event, be it a file of its own or a part of a table with a column `event`.

use std::path::{Path, PathBuf};

use crate::event_files::is_table_extension;
use crate::run::{RECORD, Record, recorded_tables};
use crate::table::EventPart;
use crate::{Error, EventFile, Source, find_events, list_events, parse_name};

/// Splits the name of a table of a whole run, such as `tracks.csv` or `shard-0-of-4-tracks.parquet`, into
/// the name of its shard, if it has one, and its kind.
pub fn parse_run_table_name(path: &Path) -> Option<(Option<&str>, &str)> {
    let name = path.file_name()?.to_str()?;
    let (stem, extension) = name.split_at(name.find('.')?);
    let (shard, kind) = match stem.rsplit_once('-') {
        Some((shard, kind)) if shard.starts_with("shard-") => (Some(shard), kind),
        Some(_) => return None,
        None => (None, stem),
    };
    is_table_extension(extension).then_some((shard, kind))
}

/// Returns the files in `folder` that are named as tables of this `kind` of a whole run or shard.
pub(crate) fn run_table_paths(folder: &Path, kind: &str) -> Result<Vec<PathBuf>, Error> {
    let list = || folder.read_dir()?.map(|entry| Ok(entry?.path())).collect();
    let paths: std::io::Result<Vec<_>> = list();
    let mut paths = paths.map_err(|cause| Error::in_file(folder.display(), cause))?;
    paths.retain(|path| parse_run_table_name(path).is_some_and(|name| name.1 == kind));
    paths.sort();
    Ok(paths)
}

/// Returns whether `path` is a regular file that holds a table with a column of event numbers.
pub fn has_event_column(path: &Path) -> bool {
    EventPart::has_events(path)
}

pub(crate) fn files_of_parts(parts: Vec<EventPart>) -> Vec<EventFile> {
    parts.into_iter().map(|part| EventFile::new(part.event, Source::of_part(part))).collect()
}

/// Sorts `files` by event number. Fails if two have the same.
pub(crate) fn sorted(mut files: Vec<EventFile>) -> Result<Vec<EventFile>, Error> {
    files.sort_by_key(|file| file.number);
    match files.array_windows().find(|[a, b]| a.number == b.number) {
        Some([a, b]) => Err(Error::in_file(&b.source, format!("it is also in {}", a.source))),
        None => Ok(files),
    }
}

/// Lists the events in the tables of a whole run in `folder`, by their column `event` alone.
pub(crate) fn split_run_tables(folder: &Path, kind: &str) -> Result<Vec<EventFile>, Error> {
    let mut files = Vec::new();
    for path in run_table_paths(folder, kind)? {
        files.extend(files_of_parts(EventPart::split(&path, &[])?));
    }
    sorted(files)
}

/// Does what [`list_events`] does. If `folder` has no table of this `kind` for a single event, it lists the
/// events of its table of a whole run, such as `cells.csv`, or of those of its shards.
pub fn list_event_tables(folder: &Path, kind: &str) -> Result<Vec<EventFile>, Error> {
    let files = list_events(folder, kind)?;
    if !files.is_empty() {
        return Ok(files);
    }
    // The record of our own run also knows the events that have no rows.
    let record = Record::read(&folder.join(RECORD)).ok();
    let recorded = record.and_then(|record| recorded_tables(folder, kind, &record).ok());
    recorded.filter(|files| !files.is_empty()).map_or_else(|| split_run_tables(folder, kind), Ok)
}

/// Does what [`find_events`] does, but also divides a table with a column `event` into its events. That
/// table is `input` itself, or one that [`list_event_tables`] finds.
pub fn find_event_tables(input: &Path, kind: &str) -> Result<Vec<EventFile>, Error> {
    let files = if input.is_dir() {
        list_event_tables(input, kind)?
    } else {
        files_of_parts(EventPart::split_if_it_has_events(input)?)
    };
    // A file that is named after its one event keeps that number.
    let is_one_event = files.len() == 1 && input.is_file() && parse_name(input).is_some();
    if files.is_empty() || is_one_event { find_events(input, kind) } else { Ok(files) }
}
