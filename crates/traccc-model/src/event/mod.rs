//! The input of reconstruction: one event of cells, of measurements, or of a raw record.
//!
//! A *raw record* is an event's cells as a raw file stores them, not yet checked or decoded.

mod cells;
mod digest;
mod measurements;
mod memory;
mod raw_record;
mod region;
#[cfg(test)]
mod tests;
mod times;
mod upload;

use std::sync::Arc;

pub use self::cells::{CellError, EventBuilder};
pub use self::digest::EventChecksum;
pub(crate) use self::measurements::SortedMeasurements;
pub use self::measurements::{MeasurementError, MeasurementsBuilder};
use self::memory::SharedWords;
pub use self::memory::{EventMemory, pageable_memory};
pub use self::raw_record::{GivenCell, RecordHeader, checksum};
pub use self::region::RegionOfInterest;
pub use self::upload::{EventContents, HitList};
use crate::records::ModuleCells;
use crate::{Detector, Input};

/// The most cells in an event, which is about 600 times as many as at pile-up 200.
pub(crate) const MAX_CELLS: usize = 1 << 28;

/// The cells or the measurements of one event, grouped by module. A clone shares them.
///
/// Start one with [`Event::builder`] or [`Event::of_measurements`], or read it from a file.
#[derive(Clone, Debug)]
pub struct Event {
    payload: Payload,
    number: u64,
    /// The fingerprint of the detector that the event was made for.
    detector_fingerprint: u64,
    /// The number of modules in that detector. Fingerprints can collide, and the kernels trust
    /// module indices.
    module_count: usize,
    /// The seeds or tracks that were given, each as indices of measurements.
    hit_lists: Vec<Vec<usize>>,
    /// The findings of an earlier fit of each hit list. If this vector is shorter than `hit_lists`,
    /// the remaining lists have had no such fit.
    earlier_fits: Vec<EarlierFit>,
    /// The regions of interest, or `None` if the whole event is wanted.
    regions: Option<Vec<RegionOfInterest>>,
}

/// What an earlier fit has found on a track, which a refit needs in order to agree with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EarlierFit {
    /// The number of hits that it dropped as outliers. They count towards `fit.max_outliers`, so
    /// that a refit does not drop further hits.
    pub outliers: u32,
    /// The hits at which the track has a kink, as in [`Track::kinks`](crate::results::Track::kinks).
    pub kinks: u32,
}

/// The detector data of an event, in one of the forms of [`Input`].
#[derive(Clone, Debug)]
enum Payload {
    Cells {
        /// The cells, grouped by module. Each word is a [`Cell`](crate::records::Cell).
        cells: SharedWords,
        /// One *run* for each module that has cells, which says where those cells start. Here a
        /// run's `slot` is just the module's index.
        runs: Vec<ModuleCells>,
        /// The time of each cell. It is empty if all are 0.
        times: Arc<[f32]>,
    },
    Measurements(Arc<SortedMeasurements>),
    Raw {
        header: RecordHeader,
        /// The body of the record, which has not been checked.
        body: SharedWords,
        /// The position of the record in its file, in bytes.
        file_offset: u64,
    },
}

impl Event {
    /// The most [regions of interest](Self::with_regions) that an event may have.
    pub const MAX_REGIONS: usize = 1024;

    fn new(detector: &Detector, payload: Payload) -> Self {
        Self {
            payload,
            number: 0,
            detector_fingerprint: detector.fingerprint(),
            module_count: detector.geometry().modules().len(),
            hit_lists: Vec::new(),
            earlier_fits: Vec::new(),
            regions: None,
        }
    }

    /// Starts an event of cells in `detector`.
    pub fn builder(detector: &Detector) -> EventBuilder<'_> {
        EventBuilder::new(detector)
    }

    /// Starts an event of measurements in `detector`. It needs a reconstructor whose input is
    /// [`Input::Measurements`].
    pub fn of_measurements(detector: &Detector) -> MeasurementsBuilder<'_> {
        MeasurementsBuilder::new(detector)
    }

    /// Sets the event's number, which is 0 by default. Prescales depend on it, and a raw file
    /// stores it.
    #[must_use]
    pub fn with_number(self, number: u64) -> Self {
        Self { number, ..self }
    }

    /// Attaches seeds or tracks, each as a list of hits. The reconstructor's setting
    /// [`Given`](crate::Given) says which of the two they are.
    ///
    /// Each hit is an index among the event's measurements. Each list is ordered along its track,
    /// in either direction. This resets the [earlier fits](Self::with_earlier_fits).
    #[must_use]
    pub fn with_hit_lists(self, lists: Vec<Vec<usize>>) -> Self {
        Self { hit_lists: lists, earlier_fits: Vec::new(), ..self }
    }

    /// Sets what an earlier fit has found on each of the event's [hit lists](Self::with_hit_lists).
    /// By default they have had no outliers and have no kinks.
    #[must_use]
    pub fn with_earlier_fits(self, earlier_fits: Vec<EarlierFit>) -> Self {
        Self { earlier_fits, ..self }
    }

    /// Confines the search for tracks to `regions`, of which there must be from 1 to 1,024. It needs a
    /// reconstructor that was built for regions.
    #[must_use]
    pub fn with_regions(self, regions: Vec<RegionOfInterest>) -> Self {
        Self { regions: Some(regions), ..self }
    }

    /// Returns the event's [regions of interest](Self::with_regions), or `None` if all of it is wanted.
    pub fn regions(&self) -> Option<&[RegionOfInterest]> {
        self.regions.as_deref()
    }

    /// Returns the event's number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Returns whether the event holds cells, measurements or a raw record.
    pub fn input(&self) -> Input {
        match self.payload {
            Payload::Cells { .. } => Input::Cells,
            Payload::Measurements(_) => Input::Measurements,
            Payload::Raw { .. } => Input::Raw,
        }
    }

    /// Returns the number of cells, counting a repeated cell each time. It is 0 for an event of
    /// measurements.
    pub fn cell_count(&self) -> usize {
        match &self.payload {
            Payload::Cells { cells, .. } => cells.range.len(),
            Payload::Measurements(_) => 0,
            Payload::Raw { header, .. } => header.cells as usize,
        }
    }

    /// Returns the measurements, if the event was given as measurements.
    pub(crate) fn given_measurements(&self) -> Option<&Arc<SortedMeasurements>> {
        if let Payload::Measurements(given) = &self.payload { Some(given) } else { None }
    }

    fn given_measurement_count(&self) -> usize {
        self.given_measurements().map_or(0, |given| given.points.len())
    }

    /// Returns the number of cells or given measurements, to which the trigger's global event cut,
    /// `selections.max_cells`, applies.
    fn occupancy(&self) -> u64 {
        (self.cell_count() + self.given_measurement_count()) as u64
    }
}
