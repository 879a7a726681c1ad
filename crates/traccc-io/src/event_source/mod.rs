//! One type for the events of a folder, a single table, a raw file or a ColliderML file.
//!
//! ColliderML is a public data set of simulated events, with many events in each Parquet file.

mod read_ahead;
mod smeared;

use std::ops::Range;
use std::path::Path;

use traccc_model::{Conditions, Detector, Event, EventMemory, Input, pageable_memory};

#[cfg(feature = "parquet")]
use crate::ColliderMlHits;
use crate::{Error, EventFile, RawFile, RegionTable, find_event_tables, is_raw_file};

/// What the tables of the events hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// Cells, as [`read_cells`](crate::read_cells) reads them. Raw files hold cells too.
    Cells,
    /// Measurements, as [`read_measurements`](crate::read_measurements) reads them.
    Measurements,
    /// Global positions, as [`read_hits`](crate::read_hits) reads them. ColliderML files hold these
    /// too.
    Hits {
        /// The conditions whose alignment places the modules that the hits are projected on.
        conditions: Conditions,
        /// The standard deviation of a hit's position on a module with no segmentation, in mm.
        error: f64,
    },
}

impl EventKind {
    /// Returns the word for this kind in a file's name: `cells`, `measurements` or `hits`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cells => "cells",
            Self::Measurements => "measurements",
            Self::Hits { .. } => "hits",
        }
    }

    /// Returns the [`Input`] that a reconstructor needs for the events of this kind at `path`.
    ///
    /// Fails if `path` is a raw file, and this kind is not cells.
    pub fn input_at(&self, path: &Path) -> Result<Input, Error> {
        match (self, is_raw_file(path)) {
            (Self::Cells, true) => Ok(Input::Raw),
            (Self::Cells, false) => Ok(Input::Cells),
            (_, false) => Ok(Input::Measurements),
            (_, true) => {
                let cause = format!("a raw file holds cells, and has no {}", self.name());
                Err(Error::in_file(path.display(), cause))
            }
        }
    }

    fn read(&self, file: &EventFile, detector: &Detector) -> Result<Event, Error> {
        let event = match self {
            Self::Cells => crate::read_cells(&file.source, detector),
            Self::Measurements => crate::read_measurements(&file.source, detector),
            Self::Hits { conditions, error } => {
                crate::read_hits(&file.source, detector, conditions, *error)
            }
        };
        Ok(event?.with_number(file.number))
    }
}

/// Where the events are stored. The fields of `ColliderMl` beside `file` are those of
/// [`EventKind::Hits`].
#[derive(Debug)]
enum Storage {
    Tables(Vec<EventFile>, EventKind),
    Raw(RawFile),
    #[cfg(feature = "parquet")]
    ColliderMl {
        file: ColliderMlHits,
        conditions: Conditions,
        error: f64,
    },
}

/// A function that returns memory of a given number of 64-bit words, to read raw events into.
pub type EventAllocator<'a> =
    dyn Fn(usize) -> Result<Box<dyn EventMemory>, traccc_model::Error> + Sync + 'a;

/// The events of a folder of tables, a single table, a raw file or a ColliderML file.
///
/// A table with a column `event` holds many events. Opening a source lists its events, and each is read
/// when it is asked for. An *index* counts the selected events from 0, whereas an event's *number* is the
/// one in its file.
///
/// ```
/// use traccc_io::{DetectorFiles, EventKind, EventSource};
///
/// let detector = DetectorFiles::trackml().read()?;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path();
/// # std::fs::write(path.join("event7-cells.csv"), "geometry_id,channel0,channel1,value\n")?;
/// let events = EventSource::open(path, &EventKind::Cells, &detector)?;
/// assert_eq!(events.len(), 1);
/// assert_eq!(events.read(0)?.number(), 7);
/// events.check_end()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct EventSource {
    /// The name of the file or folder, for error messages.
    name: String,
    storage: Storage,
    detector: Detector,
    /// The positions of the selected events. A *position* counts all events in `storage` from 0.
    selected: Range<usize>,
    /// The positions that were selected before they were divided into shards.
    unsharded: Range<usize>,
    /// The error for a raw file that is damaged after its last readable event. It is `None` if the
    /// selected events end before the damage.
    damage: Option<Error>,
    regions: Option<RegionTable>,
}

impl EventSource {
    /// Lists the events of this `kind` at `path`, and selects them all.
    ///
    /// # Errors
    ///
    /// Fails if `path` cannot be read, holds no events of this kind, or is a raw file of another
    /// detector. It also fails if all tables of cells are empty and there are measurements beside
    /// them.
    pub fn open(path: &Path, kind: &EventKind, detector: &Detector) -> Result<Self, Error> {
        let name = path.display().to_string();
        #[cfg(feature = "parquet")]
        if ColliderMlHits::is_meant(path) {
            let EventKind::Hits { conditions, error } = kind.clone() else {
                let cause = format!("ColliderML has no {}; give --from hits", kind.name());
                return Err(Error::in_file(name, cause));
            };
            let file = ColliderMlHits::open(path)?;
            let count = file.numbers().len();
            return Ok(Self::new(
                name,
                Storage::ColliderMl { file, conditions, error },
                count,
                detector,
            ));
        }
        if kind.input_at(path)? == Input::Raw {
            let raw = RawFile::open(path, detector)?;
            let (count, damage) = (raw.numbers().len(), raw.damage());
            return Ok(Self { damage, ..Self::new(name, Storage::Raw(raw), count, detector) });
        }
        let files = find_event_tables(path, kind.name())?;
        if matches!(kind, EventKind::Cells) {
            smeared::refuse_smeared_hits(&files, detector)?;
        }
        let count = files.len();
        Ok(Self::new(name, Storage::Tables(files, kind.clone()), count, detector))
    }

    /// Returns a source that holds the [built-in event](crate::sample), with the number 0.
    pub fn sample(detector: &Detector) -> Self {
        let file = EventFile::new(0, crate::sample());
        Self::new(
            file.source.to_string(),
            Storage::Tables(vec![file], EventKind::Cells),
            1,
            detector,
        )
    }

    fn new(name: String, storage: Storage, count: usize, detector: &Detector) -> Self {
        let detector = detector.clone();
        Self {
            name,
            storage,
            detector,
            selected: 0..count,
            unsharded: 0..count,
            damage: None,
            regions: None,
        }
    }

    /// Gives each event its regions of interest when it is read. One that has none then fails.
    pub fn set_regions(&mut self, regions: RegionTable) {
        self.regions = Some(regions);
    }

    /// Returns `event` with its regions of interest, if there is a table of them.
    fn with_regions(&self, event: Event) -> Result<Event, Error> {
        match &self.regions {
            Some(regions) => regions.attach(event),
            None => Ok(event),
        }
    }

    /// Keeps only the events at `indices`, which may reach beyond the last event.
    pub fn narrow(&mut self, indices: Range<usize>) {
        self.damage.take_if(|_| indices.end <= self.selected.len());
        self.selected = self.positions(indices);
        self.unsharded = self.selected.clone();
    }

    /// Keeps only the events at `indices`, as one shard of a job that several processes share.
    ///
    /// Unlike after [`narrow`](Self::narrow), [`peek`](Self::peek) can still read the other events.
    /// If a raw file is damaged after its last readable event, only the shard with that event
    /// reports the damage.
    pub fn keep_shard(&mut self, indices: Range<usize>) {
        self.damage.take_if(|_| indices.end < self.selected.len());
        self.selected = self.positions(indices);
    }

    /// Converts `indices` to positions in the storage, and cuts them off at the last selected
    /// event.
    fn positions(&self, indices: Range<usize>) -> Range<usize> {
        let position = |index: usize| self.selected.start + index.min(self.len());
        position(indices.start)..position(indices.end)
    }

    /// Returns the number of selected events.
    pub fn len(&self) -> usize {
        self.selected.len()
    }

    /// Returns whether no event is selected.
    pub fn is_empty(&self) -> bool {
        self.selected.is_empty()
    }

    /// Returns the number of the event at `index`, or `None` beyond the last event.
    pub fn number(&self, index: usize) -> Option<u64> {
        self.number_at(self.selected.clone().nth(index)?)
    }

    /// Returns the numbers of the events of all shards, in order.
    pub fn numbers_of_all_shards(&self) -> Vec<u64> {
        self.unsharded.clone().filter_map(|position| self.number_at(position)).collect()
    }

    fn number_at(&self, position: usize) -> Option<u64> {
        match &self.storage {
            Storage::Tables(files, _) => Some(files[position].number),
            Storage::Raw(raw) => raw.numbers().nth(position),
            #[cfg(feature = "parquet")]
            Storage::ColliderMl { file, .. } => Some(file.numbers()[position]),
        }
    }

    /// Returns the file that holds the event at `index`. The built-in event has none.
    pub fn path(&self, index: usize) -> Option<&Path> {
        let position = self.selected.clone().nth(index)?;
        match &self.storage {
            Storage::Tables(files, _) => files[position].source.path(),
            Storage::Raw(raw) => Some(raw.path()),
            #[cfg(feature = "parquet")]
            Storage::ColliderMl { file, .. } => Some(file.path()),
        }
    }

    /// Reads the event at `index`. An event of a raw file stays encoded, and needs [`Input::Raw`].
    ///
    /// Fails if `index` is beyond the last event, or if the event is malformed.
    pub fn read(&self, index: usize) -> Result<Event, Error> {
        let position = self.selected.clone().nth(index);
        self.read_at(position.ok_or_else(|| self.lacks(format!("event at index {index}")))?)
    }

    /// Does what [`read`](Self::read) does, but decodes an event of a raw file for
    /// [`Input::Cells`].
    pub fn read_decoded(&self, index: usize) -> Result<Event, Error> {
        let event = self.read(index)?;
        if event.input() != Input::Raw {
            return Ok(event);
        }
        let invalid =
            |cause| Error::in_file(&self.name, format!("event {}: {cause}", event.number()));
        let mut decoded = Event::builder(&self.detector);
        for cell in
            event.cells(&self.detector).map_err(|cause| Error::in_file(&self.name, cause))?
        {
            decoded
                .timed_cell(cell.module, cell.channels, cell.value, cell.time)
                .map_err(invalid)?;
        }
        self.with_regions(decoded.try_build().map_err(invalid)?.with_number(event.number()))
    }

    /// Reads the event with this `number`, or the first event if that is `None`.
    ///
    /// Fails if no such event is selected, or if the event is malformed.
    pub fn pick(&self, number: Option<u64>) -> Result<Event, Error> {
        let index = (0..self.len()).find(|&index| number.is_none() || self.number(index) == number);
        let wanted = || number.map_or("events".into(), |number| format!("event {number}"));
        self.read(index.ok_or_else(|| self.lacks(wanted()))?)
    }

    /// Reads the event with this `number` from any shard. Returns `None` if it is missing or
    /// malformed, or if it comes through a pipe, which could not be read again.
    pub fn peek(&self, number: u64) -> Option<Event> {
        let position = self.unsharded.clone().find(|&at| self.number_at(at) == Some(number))?;
        if let Storage::Tables(files, _) = &self.storage
            && files[position].source.path().is_some_and(|path| !path.is_file())
        {
            return None;
        }
        self.read_at(position).ok()
    }

    /// Returns the error that the input does not have what is `wanted`.
    fn lacks(&self, wanted: String) -> Error {
        Error::in_file(&self.name, format!("the input has no {wanted}"))
    }

    fn read_at(&self, position: usize) -> Result<Event, Error> {
        let events = self.read_range(position..position + 1, &pageable_memory);
        events.map_err(|cause| Error::in_file(&self.name, cause))?.remove(0)
    }

    /// Reads the events at `positions` in the storage. The outer error is that of `allocator`.
    fn read_range(
        &self,
        positions: Range<usize>,
        allocator: &EventAllocator<'_>,
    ) -> Result<Vec<Result<Event, Error>>, traccc_model::Error> {
        let detector = &self.detector;
        let events: Vec<_> = match &self.storage {
            Storage::Tables(files, kind) => {
                files[positions].iter().map(|file| kind.read(file, detector)).collect()
            }
            Storage::Raw(raw) => raw.events(positions.clone(), allocator(raw.words(positions))?),
            #[cfg(feature = "parquet")]
            Storage::ColliderMl { file, conditions, error } => {
                positions.map(|at| file.event(at, detector, conditions, *error)).collect()
            }
        };
        Ok(events.into_iter().map(|event| self.with_regions(event?)).collect())
    }

    /// Fails if the selection reaches beyond the last readable event of a damaged raw file. Call it
    /// after the events have been read.
    pub fn check_end(&self) -> Result<(), Error> {
        self.damage.clone().map_or(Ok(()), Err)
    }

    /// Converts an `error` from reconstructing these events. If the kernels have found a damaged
    /// raw record, the result names the raw file.
    pub fn blame<E: From<Error> + From<traccc_model::Error>>(
        &self,
        error: traccc_model::Error,
    ) -> E {
        let named = if let Storage::Raw(raw) = &self.storage { raw.blame(&error) } else { None };
        named.map_or_else(|| error.into(), Into::into)
    }
}
