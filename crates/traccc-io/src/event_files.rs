//! The names of the per-event tables, such as `event000000007-cells.csv`, and how to list them in a
//! folder.

use std::collections::BTreeMap;
use std::path::Path;

use crate::{Error, Format, Source};

/// A table that belongs to one event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EventFile {
    /// The event's number.
    pub number: u64,
    /// The file that holds the table.
    pub source: Source,
}

impl EventFile {
    /// Pairs the file `source` with the `number` of its event.
    pub fn new(number: u64, source: Source) -> Self {
        Self { number, source }
    }
}

/// Returns `eventNNNNNNNNN-<kind>.csv`, the name of a table of event `number`. `kind` says what the
/// table holds, such as `cells` or `hits`.
pub fn event_file_name(number: u64, kind: &str) -> String {
    file_name(number, kind, Format::Csv)
}

pub(crate) fn file_name(number: u64, kind: &str, format: Format) -> String {
    format!("event{number:09}-{kind}.{}", format.extension())
}

/// The extensions that a table's name may have. The format itself is recognised by the file's
/// contents.
const TABLE_EXTENSIONS: [&str; 6] = [".csv", ".parquet", ".tsv", ".txt", ".pq", ".parq"];
/// The extensions that may follow one of the [`TABLE_EXTENSIONS`].
const COMPRESSION_EXTENSIONS: [&str; 9] =
    ["", ".zst", ".gz", ".xz", ".zstd", ".gzip", ".bz2", ".lz4", ".zip"];

fn extensions() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE_EXTENSIONS
        .into_iter()
        .flat_map(|table| COMPRESSION_EXTENSIONS.map(|compression| (table, compression)))
}

/// Returns whether a table's name may end in `extension`, which starts with a dot, in any letter case.
pub(crate) fn is_table_extension(extension: &str) -> bool {
    let extension = extension.to_ascii_lowercase();
    extensions().any(|(table, compression)| extension.strip_prefix(table) == Some(compression))
}

/// Splits a file name into what is before `event`, the number's digits, and the rest. Hidden files
/// give `None`, as do the lock and autosave files of editors.
fn split_name(name: &str) -> Option<(&str, &str, &str)> {
    let lower = name.to_ascii_lowercase();
    let mut parts = lower.rmatch_indices("event").map(|(at, word)| {
        let after = &name[at + word.len()..];
        let rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
        (&name[..at], &after[..after.len() - rest.len()], rest)
    });
    parts.find(|(_, digits, _)| !digits.is_empty()).filter(|_| !name.starts_with(['.', '~', '#']))
}

/// Returns the event number and the kind of table in a file's name, which may have a prefix like
/// `test_`. The name may be in any letter case, and the kind is returned as it is written.
#[doc(hidden)]
pub fn parse_name(path: &Path) -> Option<(u64, &str)> {
    let (prefix, digits, rest) = split_name(path.file_name()?.to_str()?)?;
    let (kind, extension) =
        rest.strip_prefix('-').and_then(|rest| rest.split_at_checked(rest.find('.')?))?;
    (is_table_extension(extension) && (prefix.is_empty() || prefix.ends_with('_')))
        .then_some((digits.parse().ok()?, kind))
}

/// Returns the event number if the name is nearly that of a table of this `kind`, as are
/// `event1-cells.csv.7z`, `event1_cells.csv` and `event1-cells (2).csv`.
fn misnamed_event(path: &Path, kind: &str) -> Option<u64> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let (_, digits, rest) = split_name(&name)?;
    let after = rest.trim_start_matches(['-', '_', '.', ' ']).strip_prefix(kind)?;
    // `particles_initial` is a different kind from `particles`.
    let is_other_kind = after.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
    (!is_other_kind).then(|| digits.parse().unwrap_or(u64::MAX))
}

/// Returns the table of another `kind` that belongs to the same event as `source`, in the same
/// folder.
pub(crate) fn sibling_table(source: &Source, kind: &str) -> Result<Source, Error> {
    let missing = || Error::in_file(source, format!("it needs its event's -{kind}.csv beside it"));
    let path = source.path().ok_or_else(missing)?;
    let (number, source_kind) = parse_name(path).ok_or_else(missing)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, extension) = name.rsplit_once(&format!("-{source_kind}")).ok_or_else(missing)?;
    // Likely names are tried first, since listing the folder for every event would take quadratic
    // time.
    let usual = extensions().map(|(table, compression)| format!("{table}{compression}"));
    let mut likely = (std::iter::once(extension.to_owned()).chain(usual))
        .map(|extension| path.with_file_name(format!("{stem}-{kind}{extension}")));
    if let Some(path) = likely.find(|path| path.is_file()) {
        return Ok(path.into());
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let files = list_events(folder.unwrap_or(".".as_ref()), kind)?;
    files.into_iter().find(|file| file.number == number).map(|file| file.source).ok_or_else(missing)
}

/// Lists the tables of one `kind`, such as `cells`, in the folder `input`, sorted by event number.
///
/// If `input` is a file, it is the only table, and its number is 0 unless its name has one. Fails
/// if a folder has no such table, and whenever [`list_events`] fails.
pub fn find_events(input: &Path, kind: &str) -> Result<Vec<EventFile>, Error> {
    let failed = |cause| Error::in_file(input.display(), cause);
    if !input.metadata().map_err(failed)?.is_dir() {
        let number = parse_name(input).map_or(0, |(number, _)| number);
        return Ok(vec![EventFile::new(number, input.into())]);
    }
    let found = list_events(input, kind)?;
    if found.is_empty() {
        let cause = format!("the folder has no file named like {}", event_file_name(0, kind));
        return Err(Error::in_file(input.display(), cause));
    }
    Ok(found)
}

/// Lists the tables of one `kind` in `folder`, sorted by event number. The list may be empty.
///
/// Hidden files are ignored. Fails if the folder cannot be read, or if an event has two such
/// tables. It also fails on a name that only resembles a table's, such as `event1-cells.xlsx`,
/// unless that event has a table with a valid name too.
pub fn list_events(folder: &Path, kind: &str) -> Result<Vec<EventFile>, Error> {
    let failed = |cause| Error::in_file(folder.display(), cause);
    let (mut found, mut misnamed) = (BTreeMap::new(), BTreeMap::new());
    for entry in folder.read_dir().map_err(failed)? {
        let path = entry.map_err(failed)?.path();
        if let Some((number, _)) =
            parse_name(&path).filter(|name| name.1.eq_ignore_ascii_case(kind))
        {
            if let Some(other) = found.insert(number, path.clone()) {
                let cause = format!("{} holds event {number} too", other.display());
                return Err(Error::in_file(path.display(), cause));
            }
        } else if let Some(number) = misnamed_event(&path, kind) {
            misnamed.insert(number, path);
        }
    }
    if let Some((&number, path)) = misnamed.iter().find(|(number, _)| !found.contains_key(number)) {
        let cause = format!(
            "it looks like a table of event {number}, but such a name is not read: make it {} \
             (or .tsv or .parquet, compressed or not), or move it out of the folder",
            event_file_name(number, kind)
        );
        return Err(Error::in_file(path.display(), cause));
    }
    Ok(found.into_iter().map(|(number, path)| EventFile::new(number, path.into())).collect())
}
