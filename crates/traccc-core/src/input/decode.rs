//! Decodes and checks raw records, whose contents the host has not checked.
//!
//! A *raw record* is one event as a raw file stores it; `docs/formats.md` has the layout. After its
//! header come 64-bit words: one for each run, one for each cell, and optionally one for the times
//! of each two cells. A *run* is the consecutive cells of one module in one event.

use crate::input::Cells;
use algebra::Real;
use bytemuck::{Pod, Zeroable};
use simt::Block;
use traccc_model::records::checksum_term;
use traccc_model::records::{Cell, Counter, ModuleCells, unpack};
use vecmem::View;

use crate::batch::Batch;
use crate::kernel::{BlockKernel, DeviceCount, ItemKernel, Memory};
use crate::readout::Readout;
use crate::scan::partition_point;

/// The number of 64-bit words in a tile, which is the part of a record that one block decodes. It
/// affects only speed.
pub(crate) const TILE_WORDS: u32 = 2048;

/// Where one event's raw record lies among the batch's words, and where its runs and cells go. Each
/// `first_` field is an index in the batch, and `words`, `runs` and `cells` are the record's
/// counts.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub(crate) struct RecordLayout {
    pub first_word: u32,
    pub words: u32,
    pub first_tile: u32,
    pub first_run: u32,
    pub runs: u32,
    pub first_cell: u32,
    pub cells: u32,
    pub padding: u32,
}

/// The raw records of a batch, without their headers.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RawRecords {
    pub(crate) words: View<u64>,
    pub(crate) records: View<RecordLayout>,
    /// The number of tiles in all records.
    pub(crate) tiles: DeviceCount,
    /// Becomes non-zero once an invalid word has been found.
    pub(crate) has_invalid_word: DeviceCount,
}

/// Computes each record's checksum, checks its modules, charges and times, and unpacks the record
/// into the batch's cells.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DecodeRecords {
    pub(crate) modules: u32,
    pub(crate) batch: Batch,
    pub(crate) records: RawRecords,
    pub(crate) cells: Cells,
}

impl BlockKernel for DecodeRecords {
    type Item = u32;
    const NAME: &'static str = "decode_records";

    fn capacity(&self) -> u32 {
        self.records.words.len() / TILE_WORDS + self.batch.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.records.tiles.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, tile: u32) {
        let (work, RawRecords { words, records, has_invalid_word, .. }) =
            (memory.work, self.records);
        let event = partition_point(
            self.batch.events(memory),
            #[inline(always)]
            |event| records.get(work, event).first_tile <= tile,
        ) - 1;
        let record = records.get(work, event);
        let first = (tile - record.first_tile) * TILE_WORDS;
        let sum = block.sum(
            TILE_WORDS.min(record.words - first),
            #[inline(always)]
            |i| {
                let word = words.get(work, record.first_word + first + i);
                if !self.decode(memory, event, &record, first + i, word) {
                    // Do not halt the batch yet: only the complete checksum shows whether the file
                    // was damaged or was written wrongly. The counter keeps a maximum, so storing
                    // the complement of the index records the first invalid word.
                    self.batch.raise(memory, event, Counter::Flaw, !(first + i));
                    has_invalid_word.word.fetch_max(work, 0, 1);
                }
                checksum_term(first + i, word)
            },
        );
        block.for_each(1, |_| self.batch.add(memory, event, Counter::Checksum, sum));
    }
}

impl DecodeRecords {
    /// Decodes word `i` of `record` into the batch's runs, cells or times, and returns whether it
    /// is valid. The low and high halves of a word are a run's first cell and module, a cell's
    /// packed channels and charge, or the times of two cells.
    #[inline(always)]
    fn decode(
        &self,
        memory: Memory<'_>,
        event: u32,
        record: &RecordLayout,
        i: u32,
        word: u64,
    ) -> bool {
        let (work, Cells { cells, times, runs, .. }) = (memory.work, self.cells);
        let (low, high) = (word as u32, (word >> 32) as u32);
        let (first_time, first_cell) = (record.runs + record.cells, record.first_cell);
        if i < record.runs {
            let slot = (event * self.modules).wrapping_add(high);
            runs.set(
                work,
                record.first_run + i,
                ModuleCells { start: first_cell.wrapping_add(low), slot },
            );
            let is_in_order = if i == 0 {
                low == 0
            } else {
                let before = self.records.words.get(work, record.first_word + i - 1);
                (before as u32) < low && ((before >> 32) as u32) < high
            };
            is_in_order && low < record.cells && high < self.modules
        } else if i < first_time {
            let (index, value) = (first_cell + i - record.runs, f32::from_bits(high));
            cells.set(work, index, Cell { channels: low, value });
            if !times.is_empty() && record.words == first_time {
                times.set(work, index, 0.0);
            }
            value.is_finite() && value >= 0.0
        } else {
            let (cell, pair) = (2 * (i - first_time), [f32::from_bits(low), f32::from_bits(high)]);
            for half in 0..2 {
                if !times.is_empty() && cell + half < record.cells {
                    times.set(work, first_cell + cell + half, pair[half as usize]);
                }
            }
            pair[0].is_finite() && pair[1].is_finite()
        }
    }
}

/// Halts the batch if a cell lies outside its module, or if decoding found an invalid word. It also
/// writes the extra entry of `Cells::runs` that marks the end of the last run.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CheckChannels<S: Real> {
    pub(crate) readout: Readout<S>,
    pub(crate) batch: Batch,
    pub(crate) records: RawRecords,
    pub(crate) cells: Cells,
}

impl<S: Real> ItemKernel for CheckChannels<S> {
    type Item = u32;
    const NAME: &'static str = "check_channels";
    const THREADS: u32 = 128;

    fn capacity(&self) -> u32 {
        self.cells.runs.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        if self.records.has_invalid_word.get(memory) != 0 {
            memory.halt();
            return 0;
        }
        self.cells.run_count.get(memory) + 1
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, Cells { cells, runs, cell_count, run_count, .. }) = (memory.work, self.cells);
        let (modules, last) = (self.readout.modules(), run_count.get(memory));
        if index == last {
            let slot = self.batch.events(memory) * modules;
            return runs.set(work, index, ModuleCells { start: cell_count.get(memory), slot });
        }
        let ModuleCells { start, slot } = runs.get(work, index);
        let end = if index + 1 == last {
            cell_count.get(memory)
        } else {
            runs.get(work, index + 1).start
        };
        let bins = self.readout.design::<S>(memory.constants, slot % modules).bins;
        // No early exit, so that the loads do not wait for each other.
        let mut first_outside = end;
        for i in start..end {
            let [column, row] = unpack(cells.get(work, i).channels);
            first_outside =
                first_outside.min(if column < bins[0] && row < bins[1] { end } else { i });
        }
        if first_outside < end {
            let record = self.records.records.get(work, slot / modules);
            let word = record.runs + first_outside - record.first_cell;
            self.batch.raise(memory, slot / modules, Counter::Flaw, !word);
            memory.halt();
        }
    }
}
