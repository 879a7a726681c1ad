//! From seeds to track candidates, by a combinatorial Kalman filter.
//!
//! A track is followed in two legs. The first goes through the seed and outwards. The second goes
//! back in to the beam line from the seed's top point, with the momentum that the first has
//! measured. It chooses every hit inside that point anew, so it finds those that the seed passed
//! over, and mends a seed whose inner points were wrong.

mod branch;
mod follow;
#[cfg(feature = "std")]
pub(crate) mod host;
mod join;
mod nearest;
mod start;
mod waiting;

use algebra::{Real, Scalar};
pub use follow::FollowTracks;
pub(crate) use follow::Limits;
pub use join::JoinLegs;
pub(crate) use join::Selection;
pub use start::EstimateStarts;
pub(crate) use start::MAX_POSITION_ERROR;
use vecmem::View;

use crate::candidates::{HitLists, TrackEstimate};

/// How a leg begins.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Start<S: Scalar> {
    /// On the first guide.
    pub estimate: TrackEstimate<S>,
    /// The measurements to take before any is searched for. The first is `NONE` if there is no leg.
    pub guides: [S::Integer; 3],
    pub event: S::Integer,
}

algebra::pod!(Start<S: Scalar> { estimate, guides, event });
algebra::wide!(Start<S: Scalar> { estimate, guides, event });

/// The account of a leg, or of one branch of it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Tally<S: Scalar> {
    pub chi2: S,
    /// Rises with each hit, and falls with its χ² and with each hole.
    pub score: S,
    /// With the three guides.
    pub hits: S::Integer,
    /// Modules crossed without a hit, before the last hit.
    pub holes: S::Integer,
    /// The same, after it.
    pub open_holes: S::Integer,
    pub padding: S::Integer,
}

algebra::pod!(Tally<S: Scalar> { chi2, score, hits, holes, open_holes, padding });
algebra::wide!(Tally<S: Scalar> { chi2, score, hits, holes, open_holes, padding });

/// The best branch of a leg.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Legs<S: Real> {
    pub tallies: View<Tally<S>>,
    /// At the last hit.
    pub ends: View<TrackEstimate<S>>,
    pub hits: HitLists,
}
