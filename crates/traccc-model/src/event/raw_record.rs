//! The record in which a raw file stores one event. `docs/formats.md` describes the layout.
//!
//! A record is a header and a body of 8-byte words. The body has one *run* for each module with
//! cells, then one word for each cell, and then any times, two to a word. A run holds the index of
//! the module's first cell (`start`), and the index of the module (`slot`).

use std::sync::Arc;

use super::memory::SharedWords;
use super::{Event, EventMemory, MAX_CELLS, Payload};
use crate::records::{Cell, ModuleCells, checksum_term, unpack};
use crate::{Detector, Error};

/// The header's flag for a record whose cells have times. It is the only flag.
const HAS_TIMES: u32 = 1;

/// Returns the checksum of `words`. Any change within one aligned 32-bit half of a word changes it.
pub fn checksum(words: &[u64]) -> u32 {
    (0..).zip(words).fold(0, |sum, (index, &word)| sum.wrapping_add(checksum_term(index, word)))
}

/// Returns the low and the high 32 bits of `word`.
fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

fn from_halves([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The header of a raw record, which gives the size and the checksum of the body that follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordHeader {
    /// The event's number.
    pub number: u64,
    /// The number of modules that have cells.
    pub(super) runs: u32,
    /// The number of cells.
    pub(super) cells: u32,
    has_times: bool,
    /// The checksum of the body.
    pub(super) checksum: u32,
}

impl RecordHeader {
    /// The length of a header in a file, in 8-byte words.
    pub const WORDS: usize = 4;
    /// The length of the longest record, in 8-byte words. Each cell takes one word, up to one more
    /// for its module's run, and half a word for its time.
    pub const MAX_RECORD_WORDS: usize = Self::WORDS + MAX_CELLS / 2 * 5;

    /// Reads a header from its words in a file.
    ///
    /// # Errors
    ///
    /// Returns a message if the header's own checksum is wrong, or if its flags or sizes are
    /// impossible.
    pub fn parse(words: [u64; Self::WORDS]) -> Result<Self, &'static str> {
        let ([runs, cells], [flags, body_checksum]) = (halves(words[1]), halves(words[2]));
        if words[3] != u64::from(checksum(&words[..3])) {
            Err("the record's header is damaged: its checksum differs")
        } else if flags > HAS_TIMES
            || runs > cells
            || (runs == 0) != (cells == 0)
            || cells as usize > MAX_CELLS
        {
            Err("the record's header has flags or sizes that are not possible")
        } else {
            Ok(Self {
                number: words[0],
                runs,
                cells,
                has_times: flags == HAS_TIMES,
                checksum: body_checksum,
            })
        }
    }

    /// Returns the words that store the header in a file.
    pub fn to_words(self) -> [u64; Self::WORDS] {
        let words = [
            self.number,
            from_halves([self.runs, self.cells]),
            from_halves([self.has_times.into(), self.checksum]),
        ];
        [words[0], words[1], words[2], checksum(&words).into()]
    }

    /// Returns the length of the record's body, in 8-byte words.
    pub fn body_words(&self) -> usize {
        (self.runs + self.cells + if self.has_times { self.cells.div_ceil(2) } else { 0 }) as usize
    }
}

/// A cell as [`EventBuilder::timed_cell`](crate::EventBuilder::timed_cell) takes it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GivenCell {
    /// The identifier of the cell's module.
    pub module: u64,
    /// The cell's channel on each axis.
    pub channels: [u32; 2],
    /// The cell's charge, in any unit.
    pub value: f32,
    /// The cell's time in any unit, or 0 if it has none.
    pub time: f32,
}

impl Event {
    /// Returns the event whose body starts at word `first` of `memory`, and whose record starts at
    /// byte `offset` of its file. The body is not checked until the event is reconstructed.
    ///
    /// # Panics
    ///
    /// Panics if the body does not lie within `memory`.
    #[doc(hidden)]
    pub fn of_record(
        detector: &Detector,
        header: RecordHeader,
        memory: Arc<dyn EventMemory>,
        first: usize,
        offset: u64,
    ) -> Self {
        let range = first..first + header.body_words();
        assert!(range.end <= memory.words().len());
        let payload =
            Payload::Raw { header, body: SharedWords { memory, range }, file_offset: offset };
        Self::new(detector, payload).with_number(header.number)
    }

    /// Returns the header and the body of the raw record that stores the event.
    ///
    /// # Errors
    ///
    /// Fails if the event is of another detector, holds measurements, or is a raw record with a
    /// wrong checksum.
    #[doc(hidden)]
    pub fn to_record(
        &self,
        detector: &Detector,
    ) -> Result<(RecordHeader, std::borrow::Cow<'_, [u64]>), Error> {
        let (words, number) = (self.words().0, self.number);
        if self.detector_fingerprint != detector.fingerprint() {
            return Err(Error::ForeignEvent);
        }
        let (runs, times) = match &self.payload {
            Payload::Cells { runs, times, .. } => (runs, times),
            Payload::Measurements(_) => {
                return Err(Error::Input(
                    "a raw file holds cells, and the event is of measurements",
                ));
            }
            Payload::Raw { header, .. } => {
                let error = self.raw_record_error(checksum(words), None);
                return error.map_or(Ok((RecordHeader { number, ..*header }, words.into())), Err);
            }
        };
        let run_words = runs.iter().map(|run| from_halves([run.start, run.slot]));
        let time_words = times
            .chunks(2)
            .map(|pair| from_halves([0, 1].map(|i| pair.get(i).map_or(0, |time| time.to_bits()))));
        let body: Vec<_> = run_words.chain(words.iter().copied()).chain(time_words).collect();
        let (runs, cells, has_times) = (runs.len() as u32, words.len() as u32, !times.is_empty());
        Ok((
            RecordHeader { number, runs, cells, has_times, checksum: checksum(&body) },
            body.into(),
        ))
    }

    /// Returns the error of a raw event, given the computed `checksum` of its body and the index of
    /// the body's first invalid word. It is `None` if the record is intact, or if the event is not
    /// raw.
    pub(super) fn raw_record_error(
        &self,
        checksum: u32,
        invalid_word: Option<u32>,
    ) -> Option<Error> {
        let Payload::Raw { header, file_offset: offset, .. } = self.payload else { return None };
        let (words, cause) = if checksum == header.checksum {
            let cause = match invalid_word? {
                word if word < header.runs => "a module's entry is out of order or out of range",
                word if word < header.runs + header.cells => {
                    "a cell is off its module, or its value is not a charge"
                }
                _ => "a cell's time is not finite",
            };
            (RecordHeader::WORDS as u64 + u64::from(invalid_word?), cause)
        } else {
            (0, "the record is damaged: its checksum differs")
        };
        Some(Error::Damaged { event: header.number, offset: offset + 8 * words, cause })
    }

    /// Returns the event's cells, grouped by module, and within a module in the order that they
    /// were given.
    ///
    /// # Errors
    ///
    /// [`Error::ForeignEvent`] if the event is of another detector, [`Error::Input`] if it holds
    /// measurements, and [`Error::Damaged`] if it is a raw record that is damaged or invalid.
    pub fn cells(&self, detector: &Detector) -> Result<Vec<GivenCell>, Error> {
        let (header, body) = self.to_record(detector)?;
        let error_at = |word: usize| {
            self.raw_record_error(header.checksum, Some(word as u32)).unwrap_or(Error::ForeignEvent)
        };
        let (runs, rest) = body.split_at(header.runs as usize);
        let (cells, times) = rest.split_at(header.cells as usize);
        let run = |index: usize| {
            runs.get(index).map(|&run| halves(run)).map(|[start, slot]| ModuleCells { start, slot })
        };
        let is_in_order = |index: usize, this: ModuleCells| match index.checked_sub(1).and_then(run)
        {
            Some(before) => before.start < this.start && before.slot < this.slot,
            None => this.start == 0,
        };
        let modules = detector.geometry().modules().len() as u32;
        let all_runs = || (0..).map_while(run).enumerate();
        if let Some((index, _)) = all_runs().find(|&(i, this)| {
            !is_in_order(i, this) || this.start >= header.cells || this.slot >= modules
        }) {
            return Err(error_at(index));
        }
        let mut given = Vec::with_capacity(cells.len());
        for (index, ModuleCells { start, slot }) in all_runs() {
            let bins = detector.segmentation_at(slot).map_or([0; 2], |cells| cells.bins);
            for i in start as usize..run(index + 1).map_or(cells.len(), |next| next.start as usize)
            {
                let Cell { channels, value } = bytemuck::cast(cells[i]);
                let channels = unpack(channels);
                let time =
                    times.get(i / 2).map_or(0.0, |&pair| f32::from_bits(halves(pair)[i % 2]));
                if !(channels[0] < bins[0]
                    && channels[1] < bins[1]
                    && value.is_finite()
                    && value >= 0.0)
                {
                    return Err(error_at(runs.len() + i));
                } else if !time.is_finite() {
                    return Err(error_at(runs.len() + cells.len() + i / 2));
                }
                given.push(GivenCell { module: detector.module_id(slot), channels, value, time });
            }
        }
        Ok(given)
    }
}
