//! A checksum of an event's contents, by which stored results name their input.
//!
//! It is a sum over cells or measurements. So it does not depend on the order of the cells, on the
//! file format, or on the detector's numbering of its modules. Stored results hold these values, so
//! the definition must not change.

use super::Event;
use crate::Detector;

/// Multiplies two words, and folds the halves of the product into one. The constant, the first 64
/// bits of π's fraction, keeps a `word` of 0 from giving 0.
fn mix(word: u64, factor: u64) -> u64 {
    let product = u128::from(word ^ 0x243f_6a88_85a3_08d3) * u128::from(factor);
    product as u64 ^ (product >> 64) as u64
}

/// Returns an odd factor that is derived from a module's identifier. The constant is 2⁶⁴ divided by
/// the golden ratio. Times are hashed as if they were on the module `u64::MAX`.
fn factor_of(module: u64) -> u64 {
    mix(module, 0x9e37_79b9_7f4a_7c15) | 1
}

/// Accumulates the checksum of cells that are not in an [`Event`].
#[derive(Clone, Copy, Debug, Default)]
pub struct EventChecksum(u64);

impl EventChecksum {
    /// Adds a cell. The arguments are those of [`timed_cell`](crate::EventBuilder::timed_cell).
    pub fn add_cell(&mut self, module: u64, channels: [u32; 2], value: f32, time: f32) {
        let word = u64::from(value.to_bits()) << 32 | u64::from(channels[1] << 16 | channels[0]);
        self.add_words(module, &[word]);
        self.add_time(time);
    }

    fn add_words(&mut self, module: u64, words: &[u64]) {
        let factor = factor_of(module);
        self.0 = words.iter().fold(self.0, |sum, &word| sum.wrapping_add(mix(word, factor)));
    }

    fn add_time(&mut self, time: f32) {
        if time != 0.0 {
            self.add_words(u64::MAX, &[time.to_bits().into()]);
        }
    }

    /// Returns the checksum of the cells that have been added.
    pub fn value(self) -> u32 {
        (self.0 ^ self.0 >> 32) as u32
    }
}

impl Event {
    /// Returns the first cell and the module's index of each run, the cells, and their times if they have any. It
    /// is safe to call on a raw event whose body is damaged.
    pub(super) fn runs_cells_and_times(
        &self,
    ) -> (impl DoubleEndedIterator<Item = (u32, u32)>, &[u64], &[f32]) {
        // The words of a raw record are its runs, its cells and its times. An event of cells has
        // only the cells there, and the rest in `contents`.
        let contents = self.contents();
        let (raw_runs, rest) = self.words().0.split_at(contents.run_count - contents.runs.len());
        let (cells, raw_times) = rest.split_at(self.cell_count());
        let raw_runs = raw_runs.iter().map(|&word| (word as u32, (word >> 32) as u32));
        let runs = contents.runs.iter().map(|run| (run.start, run.slot)).chain(raw_runs);
        let times =
            if raw_times.is_empty() { contents.times } else { bytemuck::cast_slice(raw_times) };
        (runs, cells, times)
    }

    /// Returns the number of the event's cells or measurements, and their checksum. It is safe to
    /// call on a raw event whose body is damaged.
    #[doc(hidden)]
    pub fn digest(&self, detector: &Detector) -> (u64, u32) {
        let modules = detector.geometry().modules();
        let id = |index: u32| modules.get(index as usize).map_or(0, |module| module.id());
        let (runs, cells, times) = self.runs_cells_and_times();
        let mut sum = EventChecksum::default();
        let mut rest = cells;
        for (start, module) in runs.rev() {
            let (before, module_cells) = rest.split_at(rest.len().min(start as usize));
            sum.add_words(id(module), module_cells);
            rest = before;
        }
        times.iter().for_each(|&time| sum.add_time(time));

        if let Some(measurements) = self.given_measurements() {
            // Results refer to measurements by their rows, so their order counts.
            for (given, &row) in measurements.points.iter().zip(&measurements.given_index) {
                let values = given.point.local.iter().chain(&given.point.variance);
                let word = values.fold(row.into(), |word, x| mix(word ^ x.to_bits(), factor_of(0)));
                sum.add_words(id(given.module), &[word]);
            }
            measurements.times.iter().for_each(|time| sum.add_time(time.value as f32));
        }
        (self.occupancy(), sum.value())
    }
}
