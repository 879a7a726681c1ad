//! The Kalman fit and smoother.
//!
//! The filter runs from the outermost hit to the beam line, so it ends on the perigee with all hits
//! in it, and no covariance there comes of a subtraction. The smoother then runs back out. It tells
//! how well each hit agrees with all the others; a track with an outlier is fitted again without.

mod determination;
mod finish;
mod fit;
#[cfg(feature = "std")]
pub(crate) mod host;
mod smoother;
mod states;

use algebra::Real;
pub use finish::FinishTracks;
pub(crate) use finish::Outliers;
pub use fit::FitTracks;
pub(crate) use fit::{Ending, LEAST_START_INFLATION, Round};
#[cfg(feature = "std")]
pub use host::{PerTrack, TrackTable};
pub(crate) use smoother::Step;
pub(crate) use states::Halves;
pub use states::MakeStates;
use traccc_model::records::{Hit, Track};
use vecmem::View;

use crate::kernel::Memory;
use crate::scan::Offsets;

/// The tracks of a batch. An outlier leaves an unused slot after its track's hits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tracks<S: Real> {
    /// By event.
    pub(crate) track_offsets: Offsets,
    pub(crate) hit_offsets: Offsets,
    pub(crate) tracks: View<Track<S>>,
    /// From the inside out.
    pub(crate) hits: View<Hit<S>>,
}

impl<S: Real> Tracks<S> {
    /// The most that there can be.
    pub fn capacity(&self) -> u32 {
        self.tracks.len()
    }

    /// How many the batch has.
    #[inline(always)]
    pub fn count(&self, memory: Memory<'_>) -> u32 {
        self.track_offsets.total.get(memory)
    }

    /// The places of those of `event`.
    #[inline(always)]
    pub fn of_event(&self, memory: Memory<'_>, event: u32) -> core::ops::Range<u32> {
        self.track_offsets.get(memory, event)..self.track_offsets.get(memory, event + 1)
    }

    /// The one at a place.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, place: u32) -> Track<S> {
        self.tracks.get(memory.work, place)
    }

    /// Returns hit `i` of a `track` of `event`, counted from the inside.
    #[inline(always)]
    pub fn hit(&self, memory: Memory<'_>, event: u32, track: &Track<S>, i: u32) -> Hit<S> {
        self.hits.get(memory.work, self.hit_offsets.get(memory, event) + track.first_hit + i)
    }

    /// Sets the track with this index in the batch. A fitter must set every one.
    #[inline(always)]
    pub fn set(&self, memory: Memory<'_>, index: u32, track: Track<S>) {
        self.tracks.set(memory.work, index, track);
    }

    /// Sets hit `i` of a `track` of `event`. A fitter must set one for each hit of the track's candidate.
    #[inline(always)]
    pub fn set_hit(&self, memory: Memory<'_>, event: u32, track: &Track<S>, i: u32, hit: Hit<S>) {
        self.hits.set(memory.work, self.hit_offsets.get(memory, event) + track.first_hit + i, hit);
    }
}
