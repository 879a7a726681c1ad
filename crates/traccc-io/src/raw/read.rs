//! Reading a raw file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use traccc_core::host::{self, Detector, Event, EventMemory, RecordHeader, checksum};

use super::{FOOTER_WORDS, HEADER_WORDS, INDEX_MAGIC, MAGIC, VERSION};
use crate::Error;

const HEADER_BYTES: u64 = 8 * HEADER_WORDS as u64;
const RECORD_HEADER_BYTES: u64 = 8 * RecordHeader::WORDS as u64;
const MAX_RECORD_BYTES: u64 = 8 * RecordHeader::MAX_RECORD_WORDS as u64;

/// A raw file, with its index read. Threads may read its events at the same time.
#[derive(Debug)]
pub struct RawFile {
    path: PathBuf,
    detector: Detector,
    numbers: Vec<u64>,
    /// Of each record, and of the end of the last.
    offsets: Vec<u64>,
    /// Why there is no index.
    damage: Option<String>,
}

fn read_at(file: &mut File, offset: u64, words: &mut [u64]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytemuck::cast_slice_mut(words))
}

impl RawFile {
    /// Opens a file of events in `detector`. If it is cut short, or its index is damaged, it has the
    /// events before that place, and [`damage`](Self::damage) tells the rest.
    pub fn open(path: impl AsRef<Path>, detector: &Detector) -> Result<Self, Error> {
        let path = path.as_ref();
        let wrong = |cause: &dyn std::fmt::Display| Error::in_file(path.display(), cause);
        let mut file = File::open(path).map_err(|cause| wrong(&cause))?;
        let size = file.metadata().map_err(|cause| wrong(&cause))?.len();
        let mut start = Vec::new();
        (&file).take(HEADER_BYTES).read_to_end(&mut start).map_err(|cause| wrong(&cause))?;
        if let Some(name) = crate::compression::compression_name(&start) {
            return Err(wrong(&format!("it is compressed with {name}: unpack the raw file first")));
        } else if !start.iter().zip(MAGIC.to_le_bytes()).all(|(&own, magic)| own == magic) {
            return Err(wrong(&"it is not a raw file: it does not begin with TRACCRAW"));
        }
        let header: [u64; HEADER_WORDS] =
            bytemuck::try_pod_read_unaligned(&start).map_err(|_| {
                wrong(&format!("at byte {size}: the file is cut short within its header"))
            })?;
        if header[3] != u64::from(checksum(&header[..3])) {
            return Err(wrong(&"at byte 0: the file's header is damaged: its checksum differs"));
        } else if header[1] != VERSION {
            return Err(wrong(&format!(
                "its format has version {}, and this release reads {VERSION}",
                header[1]
            )));
        } else if header[2] != detector.fingerprint() {
            return Err(wrong(
                &"it was written for another detector, or other cells: give the --detector and --digitization that it was made with",
            ));
        }
        let (path, detector, offsets) = (path.to_owned(), detector.clone(), vec![HEADER_BYTES]);
        let mut raw = Self { path, detector, numbers: Vec::new(), offsets, damage: None };
        match read_index(&mut file, size).map_err(|cause| wrong(&cause))? {
            Some(index) => (raw.numbers, raw.offsets) = index,
            None => raw.damage = Some(raw.walk(&mut file, size).map_err(|cause| wrong(&cause))?),
        }
        Ok(raw)
    }

    /// Lists the records by going from one to the next, and returns why that ended.
    fn walk(&mut self, file: &mut File, size: u64) -> io::Result<String> {
        let mut offset = HEADER_BYTES;
        loop {
            let place = match self.numbers.last() {
                Some(last) => format!("after event {last}, at byte {offset}"),
                None => format!("before the first event, at byte {offset}"),
            };
            let mut words = [0; RecordHeader::WORDS];
            let whole = words.len().min((size - offset) as usize / 8);
            read_at(file, offset, &mut words[..whole])?;
            let header = match RecordHeader::parse(words) {
                Ok(header) if whole == words.len() => header,
                _ if words[0] == INDEX_MAGIC => {
                    return Ok(format!("{place}: the index is damaged or cut short"));
                }
                Err(cause) if whole == words.len() => return Ok(format!("{place}: {cause}")),
                _ => return Ok(format!("{place}: the file is cut short")),
            };
            let end = offset + RECORD_HEADER_BYTES + 8 * header.body_words() as u64;
            if end > size {
                let lacking = end - size;
                return Ok(format!(
                    "event {}, at byte {offset}: the file is cut short, {lacking} bytes before the event's end",
                    header.number
                ));
            } else if self.numbers.last().is_some_and(|&last| last >= header.number) {
                return Ok(format!("{place}: the numbers of the events do not rise"));
            }
            self.numbers.push(header.number);
            self.offsets.push(end);
            offset = end;
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Those of its events, which rise.
    pub fn numbers(&self) -> impl ExactSizeIterator<Item = u64> {
        self.numbers.iter().copied()
    }

    /// What is wrong after its last event, if anything.
    pub fn damage(&self) -> Option<Error> {
        self.damage.as_ref().map(|cause| Error::in_file(self.path.display(), cause))
    }

    /// The size in words of the events at these `places`. Panics beyond the last.
    pub fn words(&self, places: Range<usize>) -> usize {
        ((self.offsets[places.end] - self.offsets[places.start]) / 8) as usize
    }

    /// The event at `place`, for a reconstructor of [`Input::Raw`](host::Input::Raw). The kernels check its body.
    pub fn event(&self, place: usize) -> Result<Event, Error> {
        let memory = Box::new(vec![0; self.words(place..place + 1)]);
        self.events(place..place + 1, memory).swap_remove(0)
    }

    /// Those at `places`, by one read into `memory`, which must have their [`words`](Self::words). The
    /// list ends with the first error.
    pub fn events(
        &self,
        places: Range<usize>,
        mut memory: Box<dyn EventMemory>,
    ) -> Vec<Result<Event, Error>> {
        let wrong = |place: usize, cause: &dyn std::fmt::Display| {
            let (event, offset) = (self.numbers[place], self.offsets[place]);
            Err(Error::in_file(
                self.path.display(),
                format!("event {event}, at byte {offset}: {cause}"),
            ))
        };
        let words = &mut memory.words_mut()[..self.words(places.clone())];
        if !places.is_empty()
            && let Err(cause) = File::open(&self.path)
                .and_then(|mut file| read_at(&mut file, self.offsets[places.start], words))
        {
            return vec![wrong(places.start, &cause)];
        }
        let (memory, mut events) = (Arc::<dyn EventMemory>::from(memory), Vec::new());
        for place in places.clone() {
            let first = self.words(places.start..place);
            let header = RecordHeader::parse(std::array::from_fn(|i| memory.words()[first + i]));
            let is_listed = |header: &RecordHeader| {
                header.number == self.numbers[place]
                    && RecordHeader::WORDS + header.body_words() == self.words(place..place + 1)
            };
            events.push(match header {
                Ok(header) if is_listed(&header) => Ok(Event::of_record(
                    &self.detector,
                    header,
                    Arc::clone(&memory),
                    first + RecordHeader::WORDS,
                    self.offsets[place],
                )),
                Ok(_) => wrong(place, &"the record is not the one that the index lists"),
                Err(cause) => wrong(place, &cause),
            });
            if events.last().is_some_and(Result::is_err) {
                break;
            }
        }
        events
    }

    /// Names this file in an `error` that its events have led to.
    pub fn blame(&self, error: &host::Error) -> Option<Error> {
        matches!(error, host::Error::Damaged { .. })
            .then(|| Error::in_file(self.path.display(), error))
    }
}

/// The numbers and the offsets, unless the index is missing or makes no sense.
fn read_index(file: &mut File, size: u64) -> io::Result<Option<(Vec<u64>, Vec<u64>)>> {
    let (mut footer, ends) = ([0; FOOTER_WORDS], 8 * (1 + FOOTER_WORDS as u64));
    if size < HEADER_BYTES + ends || !size.is_multiple_of(8) {
        return Ok(None);
    }
    read_at(file, size - 8 * FOOTER_WORDS as u64, &mut footer)?;
    let [events, expected, magic] = footer;
    if magic != INDEX_MAGIC || events > (size - HEADER_BYTES - ends) / (16 + RECORD_HEADER_BYTES) {
        return Ok(None);
    }
    let (start, mut index) = (size - ends - 16 * events, vec![0; 1 + 2 * events as usize]);
    read_at(file, start, &mut index)?;
    let (numbers, mut offsets): (Vec<_>, Vec<_>) =
        index[1..].chunks(2).map(|entry| (entry[0], entry[1])).unzip();
    offsets.push(start);
    let is_sound = u64::from(checksum(&index)) == expected
        && offsets[0] == HEADER_BYTES
        && offsets.is_sorted_by(|a, b| {
            a.is_multiple_of(8)
                && (RECORD_HEADER_BYTES..=MAX_RECORD_BYTES).contains(&b.saturating_sub(*a))
        })
        && numbers.is_sorted_by(|a, b| a < b);
    Ok(is_sound.then_some((numbers, offsets)))
}
