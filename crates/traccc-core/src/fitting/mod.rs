//! The Kalman fit and smoother.
//!
//! The filter runs from the outermost hit to the beam line, so it ends on the perigee with all hits
//! in it, and no covariance there comes of a subtraction. The smoother then runs back out. It tells
//! how well each hit agrees with all the others; a track with an outlier is fitted again without.

mod determination;
mod finish;
mod fit;
mod smoother;
mod states;

use algebra::{Gap, Real, Symmetric5};
pub use finish::FinishTracks;
pub(crate) use finish::Outliers;
pub use fit::FitTracks;
pub(crate) use fit::{Ending, LEAST_START_INFLATION, Round};
pub(crate) use smoother::Step;
pub use states::MakeStates;
pub(crate) use states::{Halves, State};
use vecmem::View;

use crate::kernel::Memory;
use crate::scan::Offsets;

/// How a fit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FitStatus {
    /// The parameters are good.
    Fitted = 0,
    /// The track could not be carried to one of its hits.
    PropagationFailed = 1,
    /// A result was not finite, or a variance not positive.
    NumericalFailure = 2,
    /// All hits are fitted, but the track comes nearest to the z axis outside the detector, as one
    /// along that axis may. Its χ² and its states are good, and it has no parameters.
    NoPerigee = 3,
    /// The hits do not determine all parameters, as with parallel strips or fewer than five measured
    /// coordinates. The track's χ² is good. The parameters that its hits leave free keep the guess and
    /// the broad error that the fit started with.
    Undetermined = 4,
}

/// A fitted track. If the fit failed, its numbers are 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
#[non_exhaustive]
pub struct Track<S: Real> {
    /// d0, z0, φ, θ, q/p.
    pub parameters: [S; 5],
    /// Of those.
    pub covariance: Symmetric5<S>,
    /// Of the fit.
    pub chi2: S,
    /// Among the hits of its event.
    pub first_hit: u32,
    /// How many it has.
    pub hits: u32,
    /// Modules crossed without a hit.
    pub holes: u32,
    /// Hits that the fit dropped.
    pub outliers: u32,
    /// A [`FitStatus`].
    pub status: u32,
    /// The coordinates that its hits measure.
    pub dimensions: u32,
    /// The degrees of freedom: those coordinates, less the parameters that they determine.
    pub ndf: u32,
    pub(crate) gap: Gap<S, 3>,
}

algebra::pod!(Track<S: Real> {
    parameters, covariance, chi2, first_hit, hits, holes, outliers, status, dimensions, ndf, gap
});

/// A measurement on a track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
#[non_exhaustive]
pub struct Hit<S: Real> {
    /// mm.
    pub local: [S; 2],
    /// Among the measurements of its event, by module.
    pub measurement: u32,
    /// Among the modules of the geometry.
    pub module: u32,
    pub(crate) gap: Gap<S, 2>,
}

algebra::pod!(Hit<S: Real> { local, measurement, module, gap });

impl<S: Real> Track<S> {
    /// Whether its parameters are good.
    #[inline(always)]
    pub fn is_fitted(&self) -> bool {
        self.status == FitStatus::Fitted as u32
    }

    /// Of a fitted track of unit charge, in GeV.
    #[inline(always)]
    pub fn pt(&self) -> S {
        self.parameters[3].sin_cos().0 / self.parameters[4].abs()
    }

    #[inline(always)]
    pub(crate) fn has_states(&self) -> bool {
        self.status != FitStatus::PropagationFailed as u32
            && self.status != FitStatus::NumericalFailure as u32
    }
}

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
}
