//! The cells of one event.

use super::Detector;
use crate::batch::{Cell, Run};

/// The most cells in an event: some 600 times those of 200 collisions.
const MAX_CELLS: usize = 1 << 28;

/// A cell that cannot be part of an event.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CellError {
    /// The detector has no such module.
    #[error("the detector has no module {0}")]
    UnknownModule(u64),
    /// The module has no such channel.
    #[error("channel{axis} is {channel}, but module {module} has only the channels 0 to {last}")]
    ChannelOffModule {
        /// The module's identifier.
        module: u64,
        /// 0 or 1.
        axis: usize,
        /// The channel given.
        channel: u32,
        /// The module's last on that axis.
        last: u32,
    },
    /// A weight must be finite and not negative.
    #[error("the value {0} is not a charge: it must be finite and not negative")]
    BadValue(f32),
    /// The event is full.
    #[error("an event may have at most {MAX_CELLS} cells")]
    TooManyCells,
}

/// The cells of one event, grouped by module.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub(super) cells: Vec<Cell>,
    /// A run's `slot` is its module.
    pub(super) runs: Vec<Run>,
    pub(super) detector: u64,
}

impl Event {
    /// Starts an event in `detector`.
    pub fn builder(detector: &Detector) -> EventBuilder<'_> {
        EventBuilder { detector, cells: Vec::new(), runs: Vec::new(), current: None }
    }

    /// The number of cells, with repeats.
    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }
}

/// Collects cells, in any order.
#[derive(Debug)]
pub struct EventBuilder<'a> {
    detector: &'a Detector,
    cells: Vec<Cell>,
    runs: Vec<Run>,
    /// The identifier and the index of the last run's module.
    current: Option<(u64, u32)>,
}

impl EventBuilder<'_> {
    /// Adds the cell at `channels` of `module`, with the charge `value` in any unit. A cell that is
    /// given twice counts once, with both charges.
    pub fn cell(&mut self, module: u64, channels: [u32; 2], value: f32) -> Result<(), CellError> {
        let known = self.current.filter(|&(id, _)| id == module).map(|(_, index)| index);
        let index = known.or_else(|| self.detector.geometry().module_index(module));
        let index = index.ok_or(CellError::UnknownModule(module))?;
        let bins = self.detector.segmentation_at(index).bins;
        if let Some(axis) = (0..2).find(|&axis| channels[axis] >= bins[axis]) {
            return Err(CellError::ChannelOffModule {
                module,
                axis,
                channel: channels[axis],
                last: bins[axis] - 1,
            });
        } else if !(value.is_finite() && value >= 0.0) {
            return Err(CellError::BadValue(value));
        } else if self.cells.len() == MAX_CELLS {
            return Err(CellError::TooManyCells);
        }
        if known.is_none() {
            self.runs.push(Run { start: self.cells.len() as u32, slot: index });
            self.current = Some((module, index));
        }
        self.cells.push(Cell { channels: channels[1] << 16 | channels[0], value });
        Ok(())
    }

    /// The event.
    pub fn build(self) -> Event {
        let Self { mut cells, mut runs, .. } = self;
        if !runs.is_sorted_by(|a, b| a.slot < b.slot) {
            let ends = runs.iter().skip(1).map(|run| run.start as usize).chain([cells.len()]);
            let mut pieces: Vec<_> = runs
                .iter()
                .zip(ends)
                .map(|(run, end)| (run.slot, run.start as usize..end))
                .collect();
            pieces.sort_by_key(|piece| piece.0);
            let scattered = std::mem::take(&mut cells);
            runs.clear();
            for (slot, range) in pieces {
                if runs.last().is_none_or(|run| run.slot != slot) {
                    runs.push(Run { start: cells.len() as u32, slot });
                }
                cells.extend_from_slice(&scattered[range]);
            }
        }
        cells.shrink_to_fit();
        Event { cells, runs, detector: self.detector.fingerprint() }
    }
}
