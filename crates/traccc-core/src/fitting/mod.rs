//! The Kalman fit and smoother.
//!
//! The filter runs from the outermost hit to the beam line, so it ends on the perigee with all hits
//! in it, and no covariance there comes of a subtraction. The smoother then runs back out. It tells
//! how well each hit agrees with all the others; a track with an outlier is fitted again without.

mod finish;
mod fit;
mod smoother;
mod states;

use algebra::{Real, Symmetric5};
use bytemuck::AnyBitPattern;
pub use finish::FinishTracks;
pub(crate) use finish::Outliers;
pub use fit::FitTracks;
pub(crate) use fit::{Ending, Round, START_INFLATION};
pub(crate) use smoother::Step;
pub use states::MakeStates;
pub(crate) use states::{Halves, State};
use vecmem::View;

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
}

/// A fitted track. If the fit failed, its numbers are 0.
#[derive(Clone, Copy, Debug, PartialEq, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Track<S: Real> {
    /// d0, z0, φ, θ, q/p.
    pub parameters: [S; 5],
    pub covariance: Symmetric5<S>,
    pub chi2: S,
    /// Among the hits of its event.
    pub first_hit: u32,
    pub hits: u32,
    pub holes: u32,
    pub outliers: u32,
    pub status: u32,
    /// The coordinates that its hits measure.
    pub dimensions: u32,
    pub padding: u32,
}

/// A measurement on a track.
#[derive(Clone, Copy, Debug, PartialEq, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Hit<S: Real> {
    pub local: [S; 2],
    /// Among the measurements of its event.
    pub measurement: u32,
    pub module: u32,
}

impl<S: Real> Track<S> {
    #[inline(always)]
    pub fn has_states(&self) -> bool {
        self.status == FitStatus::Fitted as u32 || self.status == FitStatus::NoPerigee as u32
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
