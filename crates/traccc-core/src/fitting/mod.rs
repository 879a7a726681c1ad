//! The track fit: a Kalman filter and a smoother. `docs/fitting.md` describes the method.
//!
//! [`FitTracks`] filters from the outermost hit to the beam line. It so ends at the perigee with
//! the information of all hits, and the covariance there needs no smoothing, which would lose
//! digits in a subtraction. [`FinishTracks`] then runs the smoother outwards, which gives each
//! hit's χ² with respect to all the others. A track with an outlier is fitted again without it.
//! [`MakeStates`] computes the smoothed states, if they are requested. The result is [`Tracks`].

mod determination;
mod finish;
mod fit;
#[cfg(feature = "std")]
pub(crate) mod host;
#[cfg(feature = "std")]
mod inputs;
mod interpolation;
mod model;
mod momentum;
mod path;
mod refit;
mod smoother;
mod states;
pub mod surfaces;
#[cfg(test)]
mod tests;

use algebra::Real;
pub use finish::FinishTracks;
pub(crate) use finish::are_valid;
pub(crate) use finish::{RefitCuts, ShortenedTrack};
pub use fit::FitTracks;
pub(crate) use fit::{FinalState, FitRound, StartInflation};
#[cfg(feature = "std")]
pub use host::{PerTrack, TrackTable};
pub(crate) use momentum::AssumedMomentum;
pub(crate) use path::{Paths, ReferenceSurface, perigee_state};
pub(crate) use refit::Refit;
pub(crate) use smoother::FilterStep;
pub use states::MakeStates;
pub(crate) use states::{SmootherInput, bound_jacobian};
use traccc_model::records::{Hit, Track};
use vecmem::View;

use crate::kernel::Memory;
use crate::scan::Offsets;

/// The fitted tracks of a batch and their hits, as kernels see them.
///
/// Each outlier that the fit drops leaves an unused slot after its track's hits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tracks<S: Real> {
    /// The index of each event's first track.
    pub(crate) track_offsets: Offsets,
    /// The index of each event's first hit.
    pub(crate) hit_offsets: Offsets,
    pub(crate) tracks: View<Track<S>>,
    /// The hits of each track, from the inside out.
    pub(crate) hits: View<Hit<S>>,
}

impl<S: Real> Tracks<S> {
    /// Returns the most tracks that the batch can have.
    pub fn capacity(&self) -> u32 {
        self.tracks.len()
    }

    /// Returns the number of tracks in the batch.
    #[inline(always)]
    pub fn count(&self, memory: Memory<'_>) -> u32 {
        self.track_offsets.total.get(memory)
    }

    /// Returns the indices in the batch of the tracks of `event`.
    #[inline(always)]
    pub fn of_event(&self, memory: Memory<'_>, event: u32) -> core::ops::Range<u32> {
        self.track_offsets.get(memory, event)..self.track_offsets.get(memory, event + 1)
    }

    /// Returns the track with this index in the batch.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, index: u32) -> Track<S> {
        self.tracks.get(memory.work, index)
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
