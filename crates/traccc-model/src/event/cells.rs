//! Building an event from cells.

use std::sync::Arc;

use super::memory::SharedWords;
use super::{Event, MAX_CELLS, Payload};
use crate::Detector;
use crate::allocation::try_with_capacity;
use crate::records::{Cell, ModuleCells};

/// The reason why a cell cannot be added to an event.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CellError {
    /// The detector has no module with this identifier.
    #[error("the detector has no module {0}")]
    UnknownModule(u64),
    /// The detector was made [without cells](Detector::without_cells).
    #[error("the detector's cells are not known: it needs a digitization")]
    NoSegmentation,
    /// The module has no such channel.
    #[error("channel{axis} is {channel}, but module {module} has only the channels 0 to {last}")]
    ChannelOffModule {
        /// The module's identifier.
        module: u64,
        /// The axis on which the channel is out of range: 0 or 1.
        axis: usize,
        /// The channel that was given.
        channel: u32,
        /// The module's last channel on that axis.
        last: u32,
    },
    /// The cell's charge is negative or not finite.
    #[error("the value {0} is not a charge: it must be finite and not negative")]
    BadValue(f32),
    /// The cell's time is not finite.
    #[error("the time {0} is not finite")]
    BadTime(f32),
    /// The event already has the most cells that it can hold, 2²⁸.
    #[error("an event may have at most {MAX_CELLS} cells")]
    TooManyCells,
    /// The host has no memory for another cell.
    #[error("out of memory")]
    OutOfMemory,
}

/// Builds an [`Event`] from cells, which may be added in any order. [`Event::builder`] starts one.
#[derive(Debug)]
pub struct EventBuilder<'a> {
    detector: &'a Detector,
    /// The cells in the order that they were added. Each word is a [`Cell`].
    cells: Vec<u64>,
    /// The cells' times, up to the last one that is not 0.
    times: Vec<f32>,
    /// The *runs*: stretches of consecutive cells on one module. A run's `slot` is the module's
    /// index.
    runs: Vec<ModuleCells>,
    /// The identifier and the index of the last run's module.
    current: Option<(u64, u32)>,
}

impl<'a> EventBuilder<'a> {
    pub(super) fn new(detector: &'a Detector) -> Self {
        Self { detector, cells: Vec::new(), times: Vec::new(), runs: Vec::new(), current: None }
    }

    /// Adds the cell at `channels` of `module`, with the charge `value` in any unit. A cell that is
    /// given twice counts once, with the sum of its charges.
    ///
    /// # Errors
    ///
    /// Fails if the detector has no such cell, if the charge is negative or not finite, or if the
    /// event is full or memory runs out.
    pub fn cell(&mut self, module: u64, channels: [u32; 2], value: f32) -> Result<(), CellError> {
        let known = self.current.filter(|&(id, _)| id == module).map(|(_, index)| index);
        let index = known.or_else(|| self.detector.geometry().module_index(module));
        let index = index.ok_or(CellError::UnknownModule(module))?;
        let bins = self.detector.segmentation_at(index).ok_or(CellError::NoSegmentation)?.bins;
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
        self.cells.try_reserve(1).or(Err(CellError::OutOfMemory))?;
        if known.is_none() {
            self.runs.try_reserve(1).or(Err(CellError::OutOfMemory))?;
            self.runs.push(ModuleCells { start: self.cells.len() as u32, slot: index });
            self.current = Some((module, index));
        }
        self.cells.push(bytemuck::cast(Cell { channels: channels[1] << 16 | channels[0], value }));
        Ok(())
    }

    /// Adds a cell with a `time`. On a module with a [`time_resolution`](crate::Segmentation::time_resolution)
    /// it is c·t in mm, and exactly 0 stands for no time. For
    /// [`time_window`](crate::config::Clustering::time_window) alone, any unit will do. Cells that are added
    /// without a time are at time 0.
    ///
    /// # Errors
    ///
    /// Fails as [`cell`](Self::cell) does, and if the time is not finite.
    pub fn timed_cell(
        &mut self,
        module: u64,
        channels: [u32; 2],
        value: f32,
        time: f32,
    ) -> Result<(), CellError> {
        if !time.is_finite() {
            return Err(CellError::BadTime(time));
        }
        if time != 0.0 {
            let missing = self.cells.len() + 1 - self.times.len();
            self.times.try_reserve(missing).or(Err(CellError::OutOfMemory))?;
        }
        self.cell(module, channels, value)?;
        if time != 0.0 {
            self.times.resize(self.cells.len() - 1, 0.0);
            self.times.push(time);
        }
        Ok(())
    }

    /// Groups the cells by module, and returns the event.
    ///
    /// # Panics
    ///
    /// Panics if memory runs out. [`try_build`](Self::try_build) returns an error instead.
    pub fn build(self) -> Event {
        self.try_build().expect("there is memory to group the cells by module")
    }

    /// Groups the cells by module, and returns the event.
    ///
    /// # Errors
    ///
    /// [`CellError::OutOfMemory`], if there is not enough memory to group them.
    pub fn try_build(self) -> Result<Event, CellError> {
        let Self { mut cells, mut times, mut runs, .. } = self;
        if !times.is_empty() {
            times.try_reserve_exact(cells.len() - times.len()).or(Err(CellError::OutOfMemory))?;
            times.resize(cells.len(), 0.0);
        }
        // If the modules were not added in ascending order, the runs are sorted and the cells
        // copied, so that each module has one run. `scattered` holds the cells and the times in
        // their old order.
        if !runs.is_sorted_by(|a, b| a.slot < b.slot) {
            let ends = runs.iter().skip(1).map(|run| run.start as usize).chain([cells.len()]);
            let vectors = try_with_capacity(runs.len())
                .zip(try_with_capacity(cells.len()))
                .zip(try_with_capacity(times.len()));
            let ((mut pieces, new_cells), new_times) = vectors.ok_or(CellError::OutOfMemory)?;
            pieces.extend(
                runs.iter().zip(ends).map(|(run, end)| (run.slot, run.start as usize..end)),
            );
            pieces.sort_unstable_by_key(|piece| (piece.0, piece.1.start));
            let scattered = (
                std::mem::replace(&mut cells, new_cells),
                std::mem::replace(&mut times, new_times),
            );
            runs.clear();
            for (slot, range) in pieces {
                if runs.last().is_none_or(|run| run.slot != slot) {
                    runs.push(ModuleCells { start: cells.len() as u32, slot });
                }
                times.extend_from_slice(scattered.1.get(range.clone()).unwrap_or_default());
                cells.extend_from_slice(&scattered.0[range]);
            }
        }
        cells.shrink_to_fit();
        let cells = SharedWords { range: 0..cells.len(), memory: Arc::new(cells) };
        Ok(Event::new(self.detector, Payload::Cells { cells, runs, times: times.into() }))
    }
}
