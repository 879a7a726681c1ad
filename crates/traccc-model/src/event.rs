//! The cells of one event.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use super::measured::Measured;
use super::{Detector, Error, Input, MeasurementsBuilder, RecordHeader};
use crate::records::GivenMeasurement;
use crate::records::{Cell, Counter, ModuleCells};
use crate::results::with_room;

/// The most cells in an event: some 600 times those of 200 collisions.
pub(crate) const MAX_CELLS: usize = 1 << 28;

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
    /// A time must be finite.
    #[error("the time {0} is not finite")]
    BadTime(f32),
    /// The event is full.
    #[error("an event may have at most {MAX_CELLS} cells")]
    TooManyCells,
    /// The host has no memory for another cell.
    #[error("out of memory")]
    OutOfMemory,
}

/// Memory that holds cells, or raw records. Either is made of 8-byte words.
pub trait EventMemory: Debug + Send + Sync {
    /// The words.
    fn words(&self) -> &[u64];

    /// The same, to fill.
    fn words_mut(&mut self) -> &mut [u64];

    /// Whether a GPU can fetch them without the host's help.
    fn is_pinned(&self) -> bool {
        false
    }
}

impl EventMemory for Vec<u64> {
    fn words(&self) -> &[u64] {
        self
    }

    fn words_mut(&mut self) -> &mut [u64] {
        self
    }
}

/// So many words of ordinary memory, to read raw events into.
#[doc(hidden)]
pub fn pageable_memory(words: usize) -> Result<Box<dyn EventMemory>, Error> {
    let mut memory =
        with_room(words).ok_or(Error::OutOfMemory { needed: 8 * words, limit: None })?;
    memory.resize(words, 0);
    Ok(Box::new(memory))
}

/// The cells or the measurements of one event, grouped by module. A clone shares them.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) memory: Arc<dyn EventMemory>,
    /// Its cells there, or the body of its raw record.
    pub(crate) words: Range<usize>,
    pub(crate) number: u64,
    /// A run's `slot` is its module.
    pub(crate) runs: Vec<ModuleCells>,
    /// One for each cell; or none, if all are 0.
    pub(crate) times: Arc<[f32]>,
    /// The header of its raw record, and the offset of that in its file.
    pub(crate) record: Option<(RecordHeader, u64)>,
    /// The fingerprint of its detector.
    pub(crate) detector: u64,
    /// The number of modules in its detector. Fingerprints can collide, and the kernels trust module indices.
    pub(crate) modules: usize,
    pub(crate) lists: Vec<Vec<usize>>,
    /// For each of those lists, the outliers that it has lost already. A list with no entry has lost none.
    pub(crate) outliers: Vec<u16>,
    pub(crate) measured: Option<Arc<Measured>>,
}

impl Event {
    /// Starts an event in `detector`.
    pub fn builder(detector: &Detector) -> EventBuilder<'_> {
        EventBuilder {
            detector,
            cells: Vec::new(),
            times: Vec::new(),
            runs: Vec::new(),
            current: None,
        }
    }

    /// The same event with this number, which prescales go by and a raw file keeps. By default 0.
    #[must_use]
    pub fn with_number(self, number: u64) -> Self {
        Self { number, ..self }
    }

    /// Its number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// What it is made of.
    pub fn input(&self) -> Input {
        match (&self.measured, &self.record) {
            (Some(_), _) => Input::Measurements,
            (_, Some(_)) => Input::Raw,
            _ => Input::Cells,
        }
    }

    /// What the global event cut goes by.
    pub(crate) fn occupancy(&self) -> u64 {
        (self.cell_count() + self.points().len()) as u64
    }

    pub(crate) fn run_count(&self) -> usize {
        self.record.map_or(self.runs.len(), |record| record.0.runs as usize)
    }

    /// Starts an event of measurements in `detector`, for a reconstructor of that [`Input`](super::Input).
    pub fn of_measurements(detector: &Detector) -> MeasurementsBuilder<'_> {
        MeasurementsBuilder::new(detector)
    }

    pub(crate) fn with_measured(self, measured: Measured) -> Self {
        Self { measured: Some(Arc::new(measured)), ..self }
    }

    pub(crate) fn points(&self) -> &[GivenMeasurement<f64>] {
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
        Self { lists, outliers: Vec::new(), ..self }
    }

    /// The same event, with the number of hits that an earlier fit has dropped as outliers from each of its
    /// [hit lists](Self::with_hit_lists). They count towards `fit.max_outliers`, so that a refit does not
    /// drop further hits. By default there are none.
    #[must_use]
    pub fn with_dropped_outliers(self, outliers: Vec<u16>) -> Self {
        Self { outliers, ..self }
    }

    /// The number of cells, with repeats.
    pub fn cell_count(&self) -> usize {
        self.record.map_or(self.words.len(), |record| record.0.cells as usize)
    }

    /// Its cells, or the body of its raw record; and whether that memory is pinned.
    #[doc(hidden)]
    pub fn words(&self) -> (&[u64], bool) {
        (&self.memory.words()[self.words.clone()], self.memory.is_pinned())
    }

    /// The same event in `memory`, which must have room for its [`words`](Self::words).
    #[doc(hidden)]
    pub fn copied_to(&self, mut memory: Box<dyn EventMemory>) -> Self {
        let words = 0..self.words.len();
        memory.words_mut()[words.clone()].copy_from_slice(self.words().0);
        Self { memory: memory.into(), words, ..self.clone() }
    }
}

/// The parts of an [`Event`] that are copied to where the kernels run.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct EventContents<'a> {
    /// The cells of each module that has any. It is empty for a raw record, whose words hold them.
    pub runs: &'a [ModuleCells],
    /// The number of modules that have cells, in a raw record too.
    pub run_count: usize,
    /// The time of each cell. It is empty if all are 0.
    pub times: &'a [f32],
    /// The measurements that were given, ordered by module.
    pub points: &'a [GivenMeasurement<f64>],
    /// The number of cells and given measurements, which the global event cut goes by.
    pub occupancy: u64,
}

/// A seed or a track that was given with an [`Event`].
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct HitList<'a> {
    event: &'a Event,
    hits: &'a [usize],
    /// The number of hits that an earlier fit has dropped from it.
    pub outliers: u16,
}

impl HitList<'_> {
    /// Returns the kernels' index of each hit within the event, or `u32::MAX` if it has no such measurement.
    pub fn hits(&self) -> impl ExactSizeIterator<Item = u32> {
        self.hits.iter().map(|&hit| match &self.event.measured {
            Some(measured) => measured.places.get(hit).copied().unwrap_or(u32::MAX),
            None => u32::try_from(hit).unwrap_or(u32::MAX),
        })
    }
}

/// What the runtime needs of an event.
#[doc(hidden)]
impl Event {
    pub fn contents(&self) -> EventContents<'_> {
        EventContents {
            runs: &self.runs,
            run_count: self.run_count(),
            times: &self.times,
            points: self.points(),
            occupancy: self.occupancy(),
        }
    }

    pub fn hit_lists(&self) -> impl ExactSizeIterator<Item = HitList<'_>> {
        self.lists.iter().enumerate().map(|(index, hits)| HitList {
            event: self,
            hits,
            outliers: self.outliers.get(index).copied().unwrap_or(0),
        })
    }

    /// Returns whether its module indices are those of `detector`.
    pub fn is_of(&self, detector: &Detector) -> bool {
        (self.detector, self.modules)
            == (detector.fingerprint(), detector.geometry().modules().len())
    }

    /// Returns the fault that the kernels have found in it, going by its `counters`.
    pub fn fault(&self, counters: &[u32]) -> Option<Error> {
        let [checksum, flaw, unknown_hits] =
            [Counter::Checksum, Counter::Flaw, Counter::UnknownHits]
                .map(|counter| counters[counter as usize]);
        let unknown = || Error::HitList("a hit is beyond its event's last measurement".into());
        self.damage(checksum, (flaw != 0).then_some(!flaw))
            .or_else(|| (unknown_hits > 0).then(unknown))
    }
}

/// Collects cells, in any order.
#[derive(Debug)]
pub struct EventBuilder<'a> {
    detector: &'a Detector,
    /// Each a [`Cell`].
    cells: Vec<u64>,
    /// Up to the last that is not 0.
    times: Vec<f32>,
    runs: Vec<ModuleCells>,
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
        self.cells.try_reserve(1).or(Err(CellError::OutOfMemory))?;
        if known.is_none() {
            self.runs.try_reserve(1).or(Err(CellError::OutOfMemory))?;
            self.runs.push(ModuleCells { start: self.cells.len() as u32, slot: index });
            self.current = Some((module, index));
        }
        self.cells.push(bytemuck::cast(Cell { channels: channels[1] << 16 | channels[0], value }));
        Ok(())
    }

    /// The same with a `time` in any unit, for [`time_window`](super::config::Clustering::time_window).
    /// Other cells are at 0.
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

    /// The event. Panics if memory is short; see [`try_build`](Self::try_build).
    pub fn build(self) -> Event {
        self.try_build().expect("there is memory to group the cells by module")
    }

    /// The event, unless memory is short for grouping its cells by module.
    pub fn try_build(self) -> Result<Event, CellError> {
        let Self { mut cells, mut times, mut runs, .. } = self;
        if !times.is_empty() {
            times.try_reserve_exact(cells.len() - times.len()).or(Err(CellError::OutOfMemory))?;
            times.resize(cells.len(), 0.0);
        }
        if !runs.is_sorted_by(|a, b| a.slot < b.slot) {
            let ends = runs.iter().skip(1).map(|run| run.start as usize).chain([cells.len()]);
            let room =
                with_room(runs.len()).zip(with_room(cells.len())).zip(with_room(times.len()));
            let ((mut pieces, new_cells), new_times) = room.ok_or(CellError::OutOfMemory)?;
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
        Ok(Event {
            words: 0..cells.len(),
            memory: Arc::new(cells),
            number: 0,
            times: times.into(),
            record: None,
            runs,
            detector: self.detector.fingerprint(),
            modules: self.detector.geometry().modules().len(),
            lists: Vec::new(),
            outliers: Vec::new(),
            measured: None,
        })
    }
}
