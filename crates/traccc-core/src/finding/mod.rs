//! Track finding: from seeds to track candidates, by a combinatorial Kalman filter with limited
//! branching. `docs/finding.md` describes the method.
//!
//! Each seed is followed in two searches, called legs. The outward leg filters the seed's hits and
//! continues away from the beam. The inward leg goes back from the seed's top spacepoint to the
//! beam line, with the momentum that the outward leg has measured. It chooses every hit inside that
//! spacepoint anew, so it finds hits that the seed skipped, and repairs a seed whose inner hits
//! were wrong.
//!
//! For each leg, [`EstimateStarts`] computes the initial parameters and [`FollowTracks`] runs the
//! search. [`JoinLegs`] then makes the candidate and applies the cuts.

mod branch;
mod follow;
#[cfg(feature = "std")]
pub(crate) mod host;
mod join;
mod nearest;
mod stack;
mod start;
#[cfg(test)]
pub(crate) mod tests;

use algebra::{Real, Scalar};
pub use follow::FollowTracks;
pub(crate) use follow::SearchSettings;
pub(crate) use join::CandidateCuts;
pub use join::JoinLegs;
pub use start::EstimateStarts;
pub(crate) use start::StartErrors;
use vecmem::View;

use crate::candidates::{HitLists, TrackEstimate};

/// The initial state of one leg, the outward or inward search from a seed.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct LegStart<S: Scalar> {
    /// The track parameters on the module of the first seed hit.
    pub estimate: TrackEstimate<S>,
    /// The three measurements that are filtered before any is searched for, in the order of the
    /// leg. The first is `NONE` if the seed has no such leg.
    pub seed_hits: [S::Integer; 3],
    pub event: S::Integer,
}

algebra::pod!(LegStart<S: Scalar> { estimate, seed_hits, event });
algebra::wide!(LegStart<S: Scalar> { estimate, seed_hits, event });

/// The χ², score and hit counts of one branch of a leg.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct BranchQuality<S: Scalar> {
    pub chi2: S,
    /// The score. Each hit adds `hit_score` minus its χ², and each hole subtracts `hole_cost`.
    pub score: S,
    /// The number of hits, including the three seed hits.
    pub hits: S::Integer,
    /// The number of holes (modules crossed without a hit) before the last hit.
    pub holes: S::Integer,
    /// The number of holes after the last hit.
    pub trailing_holes: S::Integer,
    pub padding: S::Integer,
}

algebra::pod!(BranchQuality<S: Scalar> { chi2, score, hits, holes, trailing_holes, padding });
algebra::wide!(BranchQuality<S: Scalar> { chi2, score, hits, holes, trailing_holes, padding });

/// One branch of a leg for each seed. Once the search has ended, it is the best branch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct LegResults<S: Real> {
    pub qualities: View<BranchQuality<S>>,
    /// The filtered state at each branch's last hit.
    pub ends: View<TrackEstimate<S>>,
    pub hits: HitLists,
}
