//! Finds the events in the tables of a whole run, from the sizes that its record lists.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use super::{Digest, Entry, JournalReader, Layout, RECORD, Record};
use crate::event_tables::{files_of_parts, parse_run_table_name, run_table_paths, sorted};
use crate::table::EventPart;
use crate::{Error, EventFile, Source};

/// An upper bound on the length of a table's header, in bytes.
const MAX_HEADER_BYTES: u64 = 1 << 16;

/// Returns the cause of the error for a table that differs from its record.
pub(super) fn changed_table_message() -> String {
    format!(
        "the table is cut short or changed since the run wrote it. `traccc reco --resume` writes it \
         again; to use edited tables, remove {RECORD}"
    )
}

/// Returns whether `line` has the form of the header that a CSV table of a whole run is written with.
pub(crate) fn is_run_table_header(line: &[u8]) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_,".contains(byte);
    let names = line.strip_prefix(b"event,").and_then(|rest| rest.strip_suffix(b"\n"));
    names.is_some_and(|names| names.iter().all(is_plain))
}

/// The place of one event's rows in a CSV table of a whole run.
#[derive(Clone, Debug)]
pub(crate) struct RecordedRows {
    pub path: Arc<Path>,
    pub event: u64,
    header: Arc<[u8]>,
    /// The offset of the first row in the file.
    start: u64,
    digest: Digest,
}

impl RecordedRows {
    /// Returns the table's header, followed by the event's rows. Fails unless they have their digest.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(&self.path)?, self.header.to_vec());
        file.seek(SeekFrom::Start(self.start))?;
        file.take(self.digest.0).read_to_end(&mut bytes)?;
        let is_intact = Digest::of_bytes(&bytes[self.header.len()..]) == self.digest;
        if is_intact { Ok(bytes) } else { Err(io::Error::other(changed_table_message())) }
    }
}

/// Divides the table at `path` into its `events`, each a number and a digest, in the order of the file.
fn divide(path: &Path, format: &str, events: &[(u64, Digest)]) -> Result<Vec<EventFile>, Error> {
    let failed = |cause| Error::in_file(path.display(), cause);
    let changed = || Error::in_file(path.display(), changed_table_message());
    let (file, mut header) = (File::open(path).map_err(failed)?, Vec::new());
    let len = file.metadata().map_err(failed)?.len();
    BufReader::new((&file).take(MAX_HEADER_BYTES))
        .read_until(b'\n', &mut header)
        .map_err(failed)?;
    #[cfg(feature = "parquet")]
    if format == "parquet"
        && header.starts_with(crate::source::PARQUET_MAGIC)
        && crate::parquet::is_ours(file)
    {
        let counts = events.iter().map(|(event, digest)| (*event, digest.0));
        return EventPart::split_by_counts(path, counts)?.map(files_of_parts).ok_or_else(changed);
    }
    if format != "csv" || !is_run_table_header(&header) {
        // The table has been compressed, or saved again by another program.
        let numbers = Vec::from_iter(events.iter().map(|event| event.0));
        return Ok(files_of_parts(EventPart::split(path, &numbers)?));
    }
    let (mut end, header, path) = (header.len() as u64, Arc::from(header), Arc::from(path));
    let files = Vec::from_iter(events.iter().map(|&(event, digest)| {
        let (path, header, start) = (Arc::clone(&path), Arc::clone(&header), end);
        end = end.saturating_add(digest.0);
        EventFile::new(
            event,
            Source::of_recorded(RecordedRows { path, event, header, start, digest }),
        )
    }));
    if end == len { Ok(files) } else { Err(changed()) }
}

/// Lists the events in the tables of this `kind` that the run of `record` has written into `folder`, by
/// rising number. The list is empty unless its layout is [`Layout::Run`]. Fails if a table has another size
/// than the record says.
pub(crate) fn recorded_tables(
    folder: &Path,
    kind: &str,
    record: &Record,
) -> Result<Vec<EventFile>, Error> {
    let (header, mut files) = (&record.header, Vec::new());
    let index = header.files.iter().position(|listed| listed == kind);
    let Some(index) = index.filter(|_| header.layout == Layout::Run) else { return Ok(files) };
    let digest = |entry: &Entry| Some((entry.event, *entry.tables.get(index)?));
    // A copy in another format counts only if the table that the run wrote is gone.
    let mut paths = run_table_paths(folder, kind)?;
    let shard_of = |path: &Path| Some(parse_run_table_name(path)?.0?.to_owned());
    paths.sort_by_key(|path| (shard_of(path), path.extension() != Some(header.format.as_ref())));
    paths.dedup_by_key(|path| shard_of(path));
    for path in paths {
        let events: Vec<_> = match parse_run_table_name(&path).and_then(|name| name.0) {
            Some(shard) => {
                let journal = folder.join(shard).with_extension("jsonl");
                let entries: io::Result<Vec<_>> = JournalReader::open(&journal)?.collect();
                let entries = entries.map_err(|cause| Error::in_file(journal.display(), cause))?;
                entries.iter().filter_map(digest).collect()
            }
            None => record.events.iter().filter_map(digest).collect(),
        };
        files.extend(divide(&path, &header.format, &events)?);
    }
    sorted(files)
}
