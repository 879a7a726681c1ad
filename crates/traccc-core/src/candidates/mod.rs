//! Track candidates: what any track finder makes, and what ambiguity resolution and any fitter take.
//!
//! A candidate is a list of measurements, a score, and a state to start the fit from. It refers to no seed
//! and no spacepoint.

#[cfg(feature = "std")]
pub(crate) mod host;
mod reserve;

use core::ops::Range;

use algebra::{Integer, Real, Scalar};
use detray::FreeState;
pub use reserve::ReserveCandidates;
use traccc_model::records::Candidate;
use vecmem::View;

use crate::clustering::Measurements;
use crate::kernel::{Capacity, DeviceCount, Memory};

/// An estimate of a track's state on a measurement's module, with a diagonal covariance.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct TrackEstimate<S: Scalar> {
    pub state: FreeState<S>,
    /// The variances of the curvilinear parameters.
    pub variances: [S; 5],
}

algebra::pod!(TrackEstimate<S: Scalar> { state, variances });
algebra::wide!(TrackEstimate<S: Scalar> { state, variances });

/// The measurement indices of all candidates, in `stride` slots for each candidate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct HitLists {
    pub slots: View<u32>,
    pub stride: u32,
}

impl HitLists {
    #[inline(always)]
    pub fn get<I: Integer>(&self, work: vecmem::Arena<'_>, candidate: I, i: I) -> I {
        self.slots.gather(work, candidate * self.stride + i)
    }

    #[inline(always)]
    pub fn set(&self, work: vecmem::Arena<'_>, candidate: u32, i: u32, measurement: u32) {
        self.slots.set(work, candidate * self.stride + i, measurement);
    }

    #[inline(always)]
    pub fn scatter<I: Integer>(
        &self,
        work: vecmem::Arena<'_>,
        lanes: I::Mask,
        candidate: I,
        i: I,
        measurement: I,
    ) {
        self.slots.scatter(work, lanes, candidate * self.stride + i, measurement);
    }
}

/// Tells which candidates, or seeds, belong to which pass and event. They are ordered by pass, and then
/// by event.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct PassOffsets {
    /// For each pass, the first index of each event, and then the end of the last event.
    pub values: View<u32>,
    /// The distance between two passes in `values`.
    pub stride: u32,
    pub events: DeviceCount,
    pub capacity: Capacity,
}

impl PassOffsets {
    #[inline(always)]
    pub fn passes(&self) -> u32 {
        self.values.len() / self.stride
    }

    /// Returns the first index of `event` in `pass`.
    #[inline(always)]
    pub fn first(&self, memory: Memory<'_>, pass: u32, event: u32) -> u32 {
        self.values.get(memory.work, pass * self.stride + event)
    }

    /// Returns the index just past the end of `pass`.
    #[inline(always)]
    pub fn end(&self, memory: Memory<'_>, pass: u32) -> u32 {
        self.first(memory, pass, self.events.get(memory))
    }

    /// Returns the number of indices in `pass`.
    #[inline(always)]
    pub fn len(&self, memory: Memory<'_>, pass: u32) -> u32 {
        self.end(memory, pass) - self.first(memory, pass, 0)
    }
}

/// Returns an integer that orders candidates as their scores do, in steps of 1/256.
#[inline(always)]
pub(crate) fn merit_of<S: Real>(score: S) -> u32 {
    ((score * S::of(256.0)).to_i32() as u32) ^ (1 << 31)
}

/// The track candidates of a batch.
///
/// A finder of your own gives each event a range of indices with [`set_first`](Self::set_first), checks the
/// total with [`fit`](Self::fit), and then calls [`set`](Self::set) for every index.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Candidates<S: Real> {
    pub(crate) offsets: PassOffsets,
    pub(crate) candidates: View<Candidate>,
    /// Each candidate's measurements, from the inside out.
    pub(crate) hits: HitLists,
    /// Each candidate's state on its `last_module`, where the fit starts.
    pub(crate) ends: View<TrackEstimate<S>>,
}

impl<S: Real> Candidates<S> {
    /// Returns the maximum number of candidates in the batch.
    pub fn capacity(&self) -> u32 {
        self.candidates.len()
    }

    /// Returns the maximum number of hits on a candidate, which is the setting `finding.max_hits`.
    #[inline(always)]
    pub fn max_hits(&self) -> u32 {
        self.hits.stride
    }

    /// Returns the number of indices in use. Some may hold a candidate with no hits.
    #[inline(always)]
    pub fn count(&self, memory: Memory<'_>) -> u32 {
        self.offsets.end(memory, self.offsets.passes() - 1)
    }

    /// Returns the candidate with this index in the batch.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, index: u32) -> Candidate {
        self.candidates.get(memory.work, index)
    }

    /// Returns hit `i` of a candidate, as the index of a measurement in the batch.
    #[inline(always)]
    pub fn hit(&self, memory: Memory<'_>, index: u32, i: u32) -> u32 {
        self.hits.get(memory.work, index, i)
    }

    /// Sets the index of the first candidate of `event`. For the event after the last, that is their total.
    #[inline(always)]
    pub fn set_first(&self, memory: Memory<'_>, event: u32, first: u32) {
        self.offsets.values.set(memory.work, event, first);
    }

    /// Returns the indices that [`set_first`](Self::set_first) has given to `event`.
    #[inline(always)]
    pub fn of_event(&self, memory: Memory<'_>, event: u32) -> Range<u32> {
        self.offsets.first(memory, 0, event)..self.offsets.first(memory, 0, event + 1)
    }

    /// Returns whether all candidates fit the arena. If not, the batch halts and is run again in a larger one.
    ///
    /// Call it in the `items` or `blocks` of the first kernel that sets candidates, and do nothing if it fails.
    #[inline(always)]
    pub fn fit(&self, memory: Memory<'_>) -> bool {
        memory.fits(self.offsets.capacity, self.count(memory).into(), self.candidates.len())
    }

    /// Makes the candidate with this index, which belongs to `event`, one with no hits.
    #[inline(always)]
    pub(crate) fn clear(&self, memory: Memory<'_>, index: u32, event: u32) {
        let empty =
            Candidate { hits: 0, holes: 0, outliers: 0, kinks: 0, merit: 0, event, last_module: 0 };
        self.candidates.set(memory.work, index, empty);
    }

    /// Sets the candidate with this index. `hits` are measurements of `event`, from the inside out, and those
    /// beyond [`max_hits`](Self::max_hits) are dropped. With fewer than three, there is no candidate.
    /// Ambiguity resolution prefers the greater `score`.
    #[inline(always)]
    pub fn set(
        &self,
        memory: Memory<'_>,
        measurements: &Measurements<S>,
        index: u32,
        event: u32,
        hits: impl Iterator<Item = u32>,
        score: S,
    ) {
        let (mut len, mut last_module) = (0, 0);
        for hit in hits.take(self.hits.stride as usize) {
            self.hits.set(memory.work, index, len, hit);
            (len, last_module) = (len + 1, measurements.module(memory.work, hit));
        }
        let hits = if len < 3 { 0 } else { len };
        let candidate = Candidate {
            hits,
            holes: 0,
            outliers: 0,
            kinks: 0,
            merit: merit_of(score),
            event,
            last_module,
        };
        self.candidates.set(memory.work, index, candidate);
    }
}
