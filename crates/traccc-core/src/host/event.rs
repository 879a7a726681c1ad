//! The cells of one event.

use std::borrow::Borrow;
use std::fmt::Debug;
use std::sync::Arc;

use super::measured::Measured;
use super::{Detector, MeasurementsBuilder};
use crate::batch::{Cell, Run};
use crate::given::GivenPoint;

/// The most cells in an event: some 600 times those of 200 collisions.
const MAX_CELLS: usize = 1 << 28;

/// A cell that cannot be part of an event.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CellError {
    /// The detector has no such module.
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

/// Memory that holds the cells of an event.
pub trait CellMemory: Debug + Send + Sync {
    /// The cells.
    fn cells(&self) -> &[Cell];

    /// Whether a GPU can fetch them without the host's help.
    fn is_pinned(&self) -> bool {
        false
    }
}

impl CellMemory for Vec<Cell> {
    fn cells(&self) -> &[Cell] {
        self
    }
}

/// The events of a batch, wherever the caller keeps them.
pub trait EventList: Sync {
    /// The one at `index`, or `None` past the last.
    fn event(&self, index: usize) -> Option<&Event>;
}

impl EventList for &[Event] {
    fn event(&self, index: usize) -> Option<&Event> {
        self.get(index)
    }
}

/// Events with their numbers.
impl<E: Borrow<Event> + Sync> EventList for &[(usize, E)] {
    fn event(&self, index: usize) -> Option<&Event> {
        self.get(index).map(|(_, event)| event.borrow())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Events<'a> {
    pub len: usize,
    list: &'a dyn EventList,
}

impl<'a> Events<'a> {
    pub fn new(list: &'a dyn EventList) -> Self {
        Self { len: (0..).map_while(|index| list.event(index)).count(), list }
    }

    pub fn iter(self) -> impl Iterator<Item = &'a Event> {
        (0..self.len).map_while(|index| self.list.event(index))
    }
}

/// The cells or the measurements of one event, grouped by module. A clone shares them.
#[derive(Clone, Debug)]
pub struct Event {
    memory: Arc<dyn CellMemory>,
    /// A run's `slot` is its module.
    pub(super) runs: Vec<Run>,
    pub(super) detector: u64,
    pub(super) lists: Vec<Vec<usize>>,
    pub(super) measured: Option<Arc<Measured>>,
}

impl Event {
    /// Starts an event in `detector`.
    pub fn builder(detector: &Detector) -> EventBuilder<'_> {
        EventBuilder { detector, cells: Vec::new(), runs: Vec::new(), current: None }
    }

    /// Starts an event of measurements in `detector`, for a reconstructor of that [`Input`](super::Input).
    pub fn of_measurements(detector: &Detector) -> MeasurementsBuilder<'_> {
        MeasurementsBuilder::new(detector)
    }

    pub(super) fn with_measured(self, measured: Measured) -> Self {
        Self { measured: Some(Arc::new(measured)), ..self }
    }

    pub(super) fn points(&self) -> &[GivenPoint<f64>] {
        self.measured.as_ref().map_or(&[], |measured| &measured.points)
    }

    /// Its cells; or about as many as its measurements would have.
    #[doc(hidden)]
    pub fn weight(&self) -> usize {
        self.cell_count() + self.points().len() * 7 / 2
    }

    /// The same event with seeds or tracks, for a reconstructor that is told that they are
    /// [`Given`](super::Given). A hit is its place among the event's measurements, and each list runs
    /// along its track, either way.
    #[must_use]
    pub fn with_hit_lists(self, lists: Vec<Vec<usize>>) -> Self {
        Self { lists, ..self }
    }

    /// The number of cells, with repeats.
    pub fn cell_count(&self) -> usize {
        self.memory.cells().len()
    }

    #[doc(hidden)]
    pub fn memory(&self) -> &dyn CellMemory {
        &*self.memory
    }

    /// `memory` must hold a copy of the cells: the kernels rely on the builder's checks.
    #[doc(hidden)]
    pub fn moved_to(&self, memory: Arc<dyn CellMemory>) -> Self {
        assert!(memory.cells() == self.memory.cells());
        Self { memory, ..self.clone() }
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
        Event {
            memory: Arc::new(cells),
            runs,
            detector: self.detector.fingerprint(),
            lists: Vec::new(),
            measured: None,
        }
    }
}
