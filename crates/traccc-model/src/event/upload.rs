//! What the runtime needs of an event in order to copy it to where the kernels run, and to check it
//! there.

use super::{Event, EventMemory, Payload};
use crate::records::{Counter, GivenMeasurement, ModuleCells, Time};
use crate::{Detector, Error};

/// The parts of an [`Event`] that are copied to where the kernels run.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct EventContents<'a> {
    /// For each module that has cells, its *run*, which says where those cells start. The slice is
    /// empty for a raw record, whose words hold the runs.
    pub runs: &'a [ModuleCells],
    /// The number of modules that have cells, in a raw record too.
    pub run_count: usize,
    /// The time of each cell. It is empty if all are 0.
    pub times: &'a [f32],
    /// The measurements that were given, ordered by module.
    pub points: &'a [GivenMeasurement<f64>],
    /// The time of each of `points`. It is empty if none has one.
    pub point_times: &'a [Time<f64>],
    /// The number of cells or given measurements, to which the trigger's global event cut,
    /// `selections.max_cells`, applies.
    pub occupancy: u64,
}

/// A seed or a track that was given with an [`Event`].
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct HitList<'a> {
    event: &'a Event,
    hits: &'a [usize],
    /// What an earlier fit has found on this list.
    pub earlier_fit: super::EarlierFit,
}

impl HitList<'_> {
    /// Returns the kernels' index of each hit within the event, or `u32::MAX` for a hit that is
    /// known to be beyond the event's last measurement.
    pub fn hits(&self) -> impl ExactSizeIterator<Item = u32> {
        self.hits.iter().map(|&hit| match self.event.given_measurements() {
            Some(given) => given.sorted_index.get(hit).copied().unwrap_or(u32::MAX),
            None => u32::try_from(hit).unwrap_or(u32::MAX),
        })
    }
}

/// What the runtime needs of an event.
#[doc(hidden)]
impl Event {
    /// Returns the arrays of the event besides its [`words`](Self::words), and their sizes.
    pub fn contents(&self) -> EventContents<'_> {
        let (runs, run_count, times, points): (&[_], _, &[_], &[_]) = match &self.payload {
            Payload::Cells { runs, times, .. } => (runs, runs.len(), times, &[]),
            Payload::Measurements(given) => (&[], 0, &[], &given.points),
            Payload::Raw { header, .. } => (&[], header.runs as usize, &[], &[]),
        };
        let point_times = self.given_measurements().map_or(&[][..], |given| &given.times);
        EventContents { runs, run_count, times, points, point_times, occupancy: self.occupancy() }
    }

    /// Returns the event's size for the purpose of batching: its number of cells. A given
    /// measurement counts as 3.5 cells, about the size of a cluster.
    pub fn weight(&self) -> usize {
        self.cell_count() + self.given_measurement_count() * 7 / 2
    }

    /// Returns the event's cells or the body of its raw record, and whether that memory is pinned.
    /// An event of measurements has no words.
    pub fn words(&self) -> (&[u64], bool) {
        match &self.payload {
            Payload::Cells { cells: words, .. } | Payload::Raw { body: words, .. } => {
                (words.as_slice(), words.memory.is_pinned())
            }
            Payload::Measurements(_) => (&[], false),
        }
    }

    /// Returns a copy of the event whose [`words`](Self::words) are in `memory`, which must have
    /// room for them.
    pub fn copied_to(&self, memory: Box<dyn EventMemory>) -> Self {
        let mut copy = self.clone();
        if let Payload::Cells { cells: words, .. } | Payload::Raw { body: words, .. } =
            &mut copy.payload
        {
            words.move_to(memory);
        }
        copy
    }

    /// Returns the seeds or tracks that were given with the event.
    pub fn hit_lists(&self) -> impl ExactSizeIterator<Item = HitList<'_>> {
        self.hit_lists.iter().enumerate().map(|(index, hits)| HitList {
            event: self,
            hits,
            earlier_fit: self.earlier_fits.get(index).copied().unwrap_or_default(),
        })
    }

    /// Returns whether the event's module indices are those of `detector`.
    pub fn is_of(&self, detector: &Detector) -> bool {
        (self.detector_fingerprint, self.module_count)
            == (detector.fingerprint(), detector.geometry().modules().len())
    }

    /// Returns the error that the kernels have found in the event's input, if its `counters` show
    /// one.
    pub fn fault(&self, counters: &[u32]) -> Option<Error> {
        let [checksum, flaw, unknown_hits] =
            [Counter::Checksum, Counter::Flaw, Counter::UnknownHits]
                .map(|counter| counters[counter as usize]);
        let unknown = || Error::HitList("a hit is beyond its event's last measurement".into());
        self.raw_record_error(checksum, (flaw != 0).then_some(!flaw))
            .or_else(|| (unknown_hits > 0).then(unknown))
    }
}
