//! Finding the files of events.

use std::collections::BTreeMap;
use std::path::Path;

use crate::{Error, Format, Source};

/// One file of an event.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EventFile {
    /// The event's number.
    pub number: u64,
    /// The file.
    pub source: Source,
}

impl EventFile {
    /// The file `source` of event `number`.
    pub fn new(number: u64, source: Source) -> Self {
        Self { number, source }
    }
}

/// `eventNNNNNNNNN-<kind>.csv`.
pub fn event_file_name(number: u64, kind: &str) -> String {
    file_name(number, kind, Format::Csv)
}

pub(crate) fn file_name(number: u64, kind: &str, format: Format) -> String {
    format!("event{number:09}-{kind}.{}", format.extension())
}

/// The endings of a table's name. What a file holds is told from its content.
const TABLE_ENDINGS: [&str; 6] = [".csv", ".parquet", ".tsv", ".txt", ".pq", ".parq"];
/// The endings that may follow those.
const COMPRESSION_ENDINGS: [&str; 9] =
    ["", ".zst", ".gz", ".xz", ".zstd", ".gzip", ".bz2", ".lz4", ".zip"];

fn endings() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE_ENDINGS.into_iter().flat_map(|table| COMPRESSION_ENDINGS.map(|packed| (table, packed)))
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

/// The number and the kind in a file's name, which may begin with a word like `test_`. The name may be
/// in any letter case, and the kind is returned as it is written.
#[doc(hidden)]
pub fn parse_name(path: &Path) -> Option<(u64, &str)> {
    let (prefix, digits, rest) = split_name(path.file_name()?.to_str()?)?;
    let (kind, ending) =
        rest.strip_prefix('-').and_then(|own| own.split_at_checked(own.find('.')?))?;
    let ending = ending.to_ascii_lowercase();
    let is_table = endings().any(|(table, packed)| ending.strip_prefix(table) == Some(packed));
    (is_table && (prefix.is_empty() || prefix.ends_with('_')))
        .then_some((digits.parse().ok()?, kind))
}

/// Returns the event's number if the name nearly is that of a table of this `kind`, as are
/// `event1-cells.csv.7z`, `event1_cells.csv` and `event1-cells (2).csv`.
fn resembles(path: &Path, kind: &str) -> Option<u64> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let (_, digits, rest) = split_name(&name)?;
    let after = rest.trim_start_matches(['-', '_', '.', ' ']).strip_prefix(kind)?;
    // `particles_initial` is another kind than `particles`.
    let is_other_kind = after.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
    (!is_other_kind).then(|| digits.parse().unwrap_or(u64::MAX))
}

/// The file of another `kind` of the same event, in the same folder.
pub(crate) fn sibling_table(source: &Source, kind: &str) -> Result<Source, Error> {
    let missing = || Error::in_file(source, format!("it needs its event's -{kind}.csv beside it"));
    let path = source.path().ok_or_else(missing)?;
    let (number, own) = parse_name(path).ok_or_else(missing)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, ending) = name.rsplit_once(&format!("-{own}")).ok_or_else(missing)?;
    // Listing the folder for every event would take time in the square of their number.
    let usual = endings().map(|(table, packed)| format!("{table}{packed}"));
    let mut likely = (std::iter::once(ending.to_owned()).chain(usual))
        .map(|ending| path.with_file_name(format!("{stem}-{kind}{ending}")));
    if let Some(path) = likely.find(|path| path.is_file()) {
        return Ok(path.into());
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let files = list_events(folder.unwrap_or(".".as_ref()), kind)?;
    files.into_iter().find(|file| file.number == number).map(|file| file.source).ok_or_else(missing)
}

/// The files of one `kind`, such as `cells`, in the folder `input`, by number.
///
/// If `input` is a file, it is the only one; its number is 0 unless its name has another.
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

/// The files of one `kind` in `folder`, by number. There may be none.
///
/// Hidden files are ignored. A file whose name only resembles such a table's, as `event1-cells.xlsx`
/// does, is an error unless its event also has a table that is read.
pub fn list_events(folder: &Path, kind: &str) -> Result<Vec<EventFile>, Error> {
    let failed = |cause| Error::in_file(folder.display(), cause);
    let (mut found, mut doubtful) = (BTreeMap::new(), BTreeMap::new());
    for entry in folder.read_dir().map_err(failed)? {
        let path = entry.map_err(failed)?.path();
        if let Some((number, _)) = parse_name(&path).filter(|own| own.1.eq_ignore_ascii_case(kind))
        {
            if let Some(other) = found.insert(number, path.clone()) {
                let cause = format!("{} holds event {number} too", other.display());
                return Err(Error::in_file(path.display(), cause));
            }
        } else if let Some(number) = resembles(&path, kind) {
            doubtful.insert(number, path);
        }
    }
    if let Some((&number, path)) = doubtful.iter().find(|(number, _)| !found.contains_key(number)) {
        let cause = format!(
            "it looks like a table of event {number}, but such a name is not read: make it {} \
             (or .tsv or .parquet, compressed or not), or move it out of the folder",
            event_file_name(number, kind)
        );
        return Err(Error::in_file(path.display(), cause));
    }
    Ok(found.into_iter().map(|(number, path)| EventFile::new(number, path.into())).collect())
}
