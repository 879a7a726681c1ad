//! One event as a raw file has it. `docs/formats.md` has the layout.

use std::sync::Arc;

use super::event::MAX_CELLS;
use super::{Detector, Error, Event, EventMemory};
use crate::records::checksum_term;
use crate::records::unpack;
use crate::records::{Cell, ModuleCells};

const HAS_TIMES: u32 = 1;

/// The checksum of `words`. No change within 32 aligned bits leaves it the same.
pub fn checksum(words: &[u64]) -> u32 {
    (0..).zip(words).fold(0, |sum, (index, &word)| sum.wrapping_add(checksum_term(index, word)))
}

fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

fn word([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// What stands before the body of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordHeader {
    /// The event's.
    pub number: u64,
    pub(crate) runs: u32,
    pub(crate) cells: u32,
    has_times: bool,
    /// Of the body.
    pub(crate) checksum: u32,
}

impl RecordHeader {
    /// Its length in a file.
    pub const WORDS: usize = 4;
    /// That of the longest record: a module, a cell and half a word of time for each cell.
    pub const MAX_RECORD_WORDS: usize = Self::WORDS + MAX_CELLS / 2 * 5;

    /// Reads one, or tells what is wrong with it.
    pub fn parse(words: [u64; Self::WORDS]) -> Result<Self, &'static str> {
        let ([runs, cells], [flags, of_body]) = (halves(words[1]), halves(words[2]));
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
                checksum: of_body,
            })
        }
    }

    /// As a file has it.
    pub fn to_words(self) -> [u64; Self::WORDS] {
        let words = [
            self.number,
            word([self.runs, self.cells]),
            word([self.has_times.into(), self.checksum]),
        ];
        [words[0], words[1], words[2], checksum(&words).into()]
    }

    /// The length of the body.
    pub fn body_words(&self) -> usize {
        (self.runs + self.cells + if self.has_times { self.cells.div_ceil(2) } else { 0 }) as usize
    }
}

/// A cell as [`EventBuilder::timed_cell`](super::EventBuilder::timed_cell) takes it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GivenCell {
    /// Its module's identifier.
    pub module: u64,
    /// On each axis.
    pub channels: [u32; 2],
    /// Its charge.
    pub value: f32,
    /// 0 if it has none.
    pub time: f32,
}

impl Event {
    /// The event whose body is in `memory` from word `first` on, and whose record is at the byte
    /// `offset` of its file. The body is not looked at until the event is reconstructed.
    #[doc(hidden)]
    pub fn of_record(
        detector: &Detector,
        header: RecordHeader,
        memory: Arc<dyn EventMemory>,
        first: usize,
        offset: u64,
    ) -> Self {
        let words = first..first + header.body_words();
        assert!(words.end <= memory.words().len());
        let empty = Self::builder(detector).build();
        Self { memory, words, number: header.number, record: Some((header, offset)), ..empty }
    }

    /// Its record's header and body.
    #[doc(hidden)]
    pub fn to_record(
        &self,
        detector: &Detector,
    ) -> Result<(RecordHeader, std::borrow::Cow<'_, [u64]>), Error> {
        let (words, number) = (self.words().0, self.number);
        if self.detector != detector.fingerprint() {
            return Err(Error::ForeignEvent);
        } else if self.measured.is_some() {
            return Err(Error::Input("a raw file holds cells, and the event is of measurements"));
        } else if let Some((header, _)) = self.record {
            return self
                .damage(checksum(words), None)
                .map_or(Ok((RecordHeader { number, ..header }, words.into())), Err);
        }
        let runs = self.runs.iter().map(|run| word([run.start, run.slot]));
        let times = self
            .times
            .chunks(2)
            .map(|pair| word([0, 1].map(|i| pair.get(i).map_or(0, |time| time.to_bits()))));
        let body: Vec<_> = runs.chain(words.iter().copied()).chain(times).collect();
        let (runs, cells, has_times) =
            (self.runs.len() as u32, words.len() as u32, !self.times.is_empty());
        Ok((
            RecordHeader { number, runs, cells, has_times, checksum: checksum(&body) },
            body.into(),
        ))
    }

    /// The error of a raw event whose body has this checksum, and this first invalid word.
    pub(crate) fn damage(&self, checksum: u32, flaw: Option<u32>) -> Option<Error> {
        let (header, offset) = self.record?;
        let (words, cause) = if checksum == header.checksum {
            let cause = match flaw? {
                word if word < header.runs => "a module's entry is out of order or out of range",
                word if word < header.runs + header.cells => {
                    "a cell is off its module, or its value is not a charge"
                }
                _ => "a cell's time is not finite",
            };
            (RecordHeader::WORDS as u64 + u64::from(flaw?), cause)
        } else {
            (0, "the record is damaged: its checksum differs")
        };
        Some(Error::Damaged { event: header.number, offset: offset + 8 * words, cause })
    }

    /// Its cells by module, in the order that they were given. Those of a raw event are checked first.
    pub fn cells(&self, detector: &Detector) -> Result<Vec<GivenCell>, Error> {
        let (header, body) = self.to_record(detector)?;
        let flaw = |word: usize| {
            self.damage(header.checksum, Some(word as u32)).unwrap_or(Error::ForeignEvent)
        };
        let (runs, rest) = body.split_at(header.runs as usize);
        let (cells, times) = rest.split_at(header.cells as usize);
        let run = |index: usize| {
            runs.get(index).map(|&run| halves(run)).map(|[start, slot]| ModuleCells { start, slot })
        };
        let is_in_order = |index: usize, own: ModuleCells| match index.checked_sub(1).and_then(run)
        {
            Some(before) => before.start < own.start && before.slot < own.slot,
            None => own.start == 0,
        };
        let modules = detector.geometry().modules().len() as u32;
        let runs_of = || (0..).map_while(run).enumerate();
        if let Some((index, _)) = runs_of().find(|&(i, own)| {
            !is_in_order(i, own) || own.start >= header.cells || own.slot >= modules
        }) {
            return Err(flaw(index));
        }
        let mut given = Vec::with_capacity(cells.len());
        for (index, ModuleCells { start, slot }) in runs_of() {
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
                    return Err(flaw(runs.len() + i));
                } else if !time.is_finite() {
                    return Err(flaw(runs.len() + cells.len() + i / 2));
                }
                given.push(GivenCell { module: detector.module_id(slot), channels, value, time });
            }
        }
        Ok(given)
    }
}
