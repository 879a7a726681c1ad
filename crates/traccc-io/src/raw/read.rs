//! Reads raw files.
//!
//! A raw file has a header, one *record* for each event, an index of the records, and a footer. All
//! consist of 8-byte words. `docs/formats.md` describes the layout.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use traccc_model::{Detector, Event, EventMemory, RecordHeader, checksum};

use super::{FOOTER_WORDS, HEADER_WORDS, INDEX_MAGIC, MAGIC, VERSION};
use crate::Error;

const HEADER_BYTES: u64 = 8 * HEADER_WORDS as u64;
const RECORD_HEADER_BYTES: u64 = 8 * RecordHeader::WORDS as u64;
const MAX_RECORD_BYTES: u64 = 8 * RecordHeader::MAX_RECORD_WORDS as u64;

/// A raw file whose index has been read. Several threads may read its events at the same time.
///
/// An event is addressed by its *position* in the file, counted from 0, and not by its number.
#[derive(Debug)]
pub struct RawFile {
    path: PathBuf,
    detector: Detector,
    numbers: Vec<u64>,
    /// The byte offset of each record, and then that of the end of the last record.
    offsets: Vec<u64>,
    /// Why the file has no usable index, if it has none.
    damage: Option<String>,
}

fn read_at(file: &mut File, offset: u64, words: &mut [u64]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytemuck::cast_slice_mut(words))
}

impl RawFile {
    /// Opens a raw file of events in `detector`.
    ///
    /// If the file is truncated or its index is damaged, the events before the damage can still be
    /// read, and [`damage`](Self::damage) describes it. Fails if the header is unreadable or
    /// invalid, or belongs to another detector.
    pub fn open(path: impl AsRef<Path>, detector: &Detector) -> Result<Self, Error> {
        let path = path.as_ref();
        let invalid = |cause: &dyn std::fmt::Display| Error::in_file(path.display(), cause);
        let mut file = File::open(path).map_err(|cause| invalid(&cause))?;
        let size = file.metadata().map_err(|cause| invalid(&cause))?.len();
        let mut start = Vec::new();
        (&file).take(HEADER_BYTES).read_to_end(&mut start).map_err(|cause| invalid(&cause))?;
        if let Some(name) = crate::compression::compression_name(&start) {
            return Err(invalid(&format!(
                "it is compressed with {name}: unpack the raw file first"
            )));
        } else if !start.iter().zip(MAGIC.to_le_bytes()).all(|(&byte, magic)| byte == magic) {
            return Err(invalid(&"it is not a raw file: it does not begin with TRACCRAW"));
        }
        let header: [u64; HEADER_WORDS] =
            bytemuck::try_pod_read_unaligned(&start).map_err(|_| {
                invalid(&format!("at byte {size}: the file is cut short within its header"))
            })?;
        // The header's words are the magic number, the version, the detector's fingerprint, and the
        // checksum of those three.
        if header[3] != u64::from(checksum(&header[..3])) {
            return Err(invalid(&"at byte 0: the file's header is damaged: its checksum differs"));
        } else if header[1] != VERSION {
            return Err(invalid(&format!(
                "its format has version {}, and this release reads {VERSION}",
                header[1]
            )));
        } else if header[2] != detector.fingerprint() {
            return Err(invalid(
                &"it was written for another detector, or other cells: give the --detector and --digitization that it was made with",
            ));
        }
        let (path, detector, offsets) = (path.to_owned(), detector.clone(), vec![HEADER_BYTES]);
        let mut raw = Self { path, detector, numbers: Vec::new(), offsets, damage: None };
        match read_index(&mut file, size).map_err(|cause| invalid(&cause))? {
            Some(index) => (raw.numbers, raw.offsets) = index,
            None => {
                raw.damage =
                    Some(raw.scan_records(&mut file, size).map_err(|cause| invalid(&cause))?)
            }
        }
        Ok(raw)
    }

    /// Lists the records without the index, by stepping from each to the next. Returns a message
    /// that says where and why the scan ended.
    fn scan_records(&mut self, file: &mut File, size: u64) -> io::Result<String> {
        let mut offset = HEADER_BYTES;
        loop {
            let location = match self.numbers.last() {
                Some(last) => format!("after event {last}, at byte {offset}"),
                None => format!("before the first event, at byte {offset}"),
            };
            let mut words = [0; RecordHeader::WORDS];
            let whole = words.len().min((size - offset) as usize / 8);
            read_at(file, offset, &mut words[..whole])?;
            let header = match RecordHeader::parse(words) {
                Ok(header) if whole == words.len() => header,
                _ if words[0] == INDEX_MAGIC => {
                    return Ok(format!("{location}: the index is damaged or cut short"));
                }
                Err(cause) if whole == words.len() => return Ok(format!("{location}: {cause}")),
                _ => return Ok(format!("{location}: the file is cut short")),
            };
            let end = offset + RECORD_HEADER_BYTES + 8 * header.body_words() as u64;
            if end > size {
                let missing = end - size;
                return Ok(format!(
                    "event {}, at byte {offset}: the file is cut short, {missing} bytes before the event's end",
                    header.number
                ));
            } else if self.numbers.last().is_some_and(|&last| last >= header.number) {
                return Ok(format!("{location}: the numbers of the events do not rise"));
            }
            self.numbers.push(header.number);
            self.offsets.push(end);
            offset = end;
        }
    }

    /// Returns the file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the event numbers, which are in ascending order.
    pub fn numbers(&self) -> impl ExactSizeIterator<Item = u64> {
        self.numbers.iter().copied()
    }

    /// Returns an error that describes the damage after the last readable event, if there is any.
    pub fn damage(&self) -> Option<Error> {
        self.damage.as_ref().map(|cause| Error::in_file(self.path.display(), cause))
    }

    /// Returns the total size of the events at `positions`, in 64-bit words. Panics if they reach
    /// beyond the last event.
    pub fn words(&self, positions: Range<usize>) -> usize {
        ((self.offsets[positions.end] - self.offsets[positions.start]) / 8) as usize
    }

    /// Reads the event at `position`, for a reconstructor of
    /// [`Input::Raw`](traccc_model::Input::Raw).
    ///
    /// Fails if the record's header is damaged; its body is checked later, by the kernels. Panics
    /// if `position` is beyond the last event.
    pub fn event(&self, position: usize) -> Result<Event, Error> {
        let memory = Box::new(vec![0; self.words(position..position + 1)]);
        self.events(position..position + 1, memory).swap_remove(0)
    }

    /// Reads the events at `positions` into `memory` with one read. The list ends with the first
    /// error.
    ///
    /// Panics if `memory` has fewer than their [`words`](Self::words).
    pub fn events(
        &self,
        positions: Range<usize>,
        mut memory: Box<dyn EventMemory>,
    ) -> Vec<Result<Event, Error>> {
        let invalid = |position: usize, cause: &dyn std::fmt::Display| {
            let (event, offset) = (self.numbers[position], self.offsets[position]);
            Err(Error::in_file(
                self.path.display(),
                format!("event {event}, at byte {offset}: {cause}"),
            ))
        };
        let words = &mut memory.words_mut()[..self.words(positions.clone())];
        if !positions.is_empty()
            && let Err(cause) = File::open(&self.path)
                .and_then(|mut file| read_at(&mut file, self.offsets[positions.start], words))
        {
            return vec![invalid(positions.start, &cause)];
        }
        let (memory, mut events) = (Arc::<dyn EventMemory>::from(memory), Vec::new());
        for position in positions.clone() {
            let first = self.words(positions.start..position);
            let header = RecordHeader::parse(std::array::from_fn(|i| memory.words()[first + i]));
            let is_listed = |header: &RecordHeader| {
                header.number == self.numbers[position]
                    && RecordHeader::WORDS + header.body_words()
                        == self.words(position..position + 1)
            };
            events.push(match header {
                Ok(header) if is_listed(&header) => Ok(Event::of_record(
                    &self.detector,
                    header,
                    Arc::clone(&memory),
                    first + RecordHeader::WORDS,
                    self.offsets[position],
                )),
                Ok(_) => invalid(position, &"the record is not the one that the index lists"),
                Err(cause) => invalid(position, &cause),
            });
            if events.last().is_some_and(Result::is_err) {
                break;
            }
        }
        events
    }

    /// Returns `error` with this file's name, if it reports a damaged record.
    pub fn blame(&self, error: &traccc_model::Error) -> Option<Error> {
        matches!(error, traccc_model::Error::Damaged { .. })
            .then(|| Error::in_file(self.path.display(), error))
    }
}

/// Returns the event numbers and the record offsets, or `None` if the index is missing or
/// inconsistent.
fn read_index(file: &mut File, size: u64) -> io::Result<Option<(Vec<u64>, Vec<u64>)>> {
    // The index is its magic number and then 16 bytes for each event: its number and its offset.
    // `index_overhead` is the size in bytes of that magic number and the footer.
    let (mut footer, index_overhead) = ([0; FOOTER_WORDS], 8 * (1 + FOOTER_WORDS as u64));
    if size < HEADER_BYTES + index_overhead || !size.is_multiple_of(8) {
        return Ok(None);
    }
    read_at(file, size - 8 * FOOTER_WORDS as u64, &mut footer)?;
    let [events, expected, magic] = footer;
    if magic != INDEX_MAGIC
        || events > (size - HEADER_BYTES - index_overhead) / (16 + RECORD_HEADER_BYTES)
    {
        return Ok(None);
    }
    let (start, mut index) =
        (size - index_overhead - 16 * events, vec![0; 1 + 2 * events as usize]);
    read_at(file, start, &mut index)?;
    let (numbers, mut offsets): (Vec<_>, Vec<_>) =
        index[1..].chunks(2).map(|entry| (entry[0], entry[1])).unzip();
    offsets.push(start);
    let is_consistent = u64::from(checksum(&index)) == expected
        && offsets[0] == HEADER_BYTES
        && offsets.is_sorted_by(|a, b| {
            a.is_multiple_of(8)
                && (RECORD_HEADER_BYTES..=MAX_RECORD_BYTES).contains(&b.saturating_sub(*a))
        })
        && numbers.is_sorted_by(|a, b| a < b);
    Ok(is_consistent.then_some((numbers, offsets)))
}
