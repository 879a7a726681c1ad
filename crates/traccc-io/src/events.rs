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

/// The number and the kind in a file's name, which may begin with a word like `test_`.
fn parse_name(path: &Path) -> Option<(u64, &str)> {
    let name = path.file_name()?.to_str()?;
    let plain = [".zst", ".gz", ".xz"].iter().find_map(|ending| name.strip_suffix(ending));
    let stem = plain.unwrap_or(name).strip_suffix(".csv").or(name.strip_suffix(".parquet"))?;
    let (digits, kind) = stem
        .strip_prefix("event")
        .or_else(|| Some(stem.split_once("_event")?.1))?
        .split_once('-')?;
    Some((digits.parse().ok()?, kind))
}

/// The file of another `kind` of the same event, in the same folder.
pub(crate) fn beside(source: &Source, kind: &str) -> Result<Source, Error> {
    let missing = || Error::in_file(source, format!("it needs its event's -{kind}.csv beside it"));
    let path = source.path().ok_or_else(missing)?;
    let (number, own) = parse_name(path).ok_or_else(missing)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let alike = path.with_file_name(name.replace(&format!("-{own}."), &format!("-{kind}.")));
    if alike.is_file() {
        return Ok(alike.into());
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
pub fn list_events(folder: &Path, kind: &str) -> Result<Vec<EventFile>, Error> {
    let failed = |cause| Error::in_file(folder.display(), cause);
    let mut found = BTreeMap::new();
    for entry in folder.read_dir().map_err(failed)? {
        let path = entry.map_err(failed)?.path();
        if let Some((number, _)) = parse_name(&path).filter(|name| name.1 == kind)
            && let Some(other) = found.insert(number, path.clone())
        {
            let cause = format!("{} holds event {number} too", other.display());
            return Err(Error::in_file(path.display(), cause));
        }
    }
    Ok(found.into_iter().map(|(number, path)| EventFile::new(number, path.into())).collect())
}
