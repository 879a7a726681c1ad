//! From seeds to track candidates, by a combinatorial Kalman filter.
//!
//! A track is followed in two legs. The first goes through the seed and outwards. The second goes
//! back in to the beam line from the seed's top point, with the momentum that the first has
//! measured. It chooses every hit inside that point anew, so it finds those that the seed passed
//! over, and mends a seed whose inner points were wrong.

mod branch;
mod follow;
mod join;
mod nearest;
mod start;
mod waiting;

use algebra::{Integer, Real, Scalar};
use detray::FreeState;
pub use follow::FollowTracks;
pub(crate) use follow::Limits;
pub use join::JoinLegs;
pub(crate) use join::Selection;
pub use start::EstimateStarts;
pub(crate) use start::MAX_POSITION_ERROR;
use vecmem::View;

/// A track on a measurement's module, with uncorrelated errors.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Estimate<S: Scalar> {
    pub state: FreeState<S>,
    /// Of the curvilinear parameters.
    pub variances: [S; 5],
}

algebra::pod!(Estimate<S: Scalar> { state, variances });
algebra::wide!(Estimate<S: Scalar> { state, variances });

/// How a leg begins.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct Start<S: Scalar> {
    /// On the first guide.
    pub estimate: Estimate<S>,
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
    pub ends: View<Estimate<S>>,
    pub hits: HitLists,
}

/// Room for `stride` measurements for each seed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct HitLists {
    pub slots: View<u32>,
    pub stride: u32,
}

impl HitLists {
    #[inline(always)]
    pub fn get<I: Integer>(&self, work: vecmem::Arena<'_>, seed: I, i: I) -> I {
        self.slots.gather(work, seed * self.stride + i)
    }

    #[inline(always)]
    pub fn set(&self, work: vecmem::Arena<'_>, seed: u32, i: u32, measurement: u32) {
        self.slots.set(work, seed * self.stride + i, measurement);
    }

    #[inline(always)]
    pub fn scatter<I: Integer>(
        &self,
        work: vecmem::Arena<'_>,
        lanes: I::Mask,
        seed: I,
        i: I,
        measurement: I,
    ) {
        self.slots.scatter(work, lanes, seed * self.stride + i, measurement);
    }
}

/// What became of a seed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Candidate<I: Integer = u32> {
    /// 0 if nothing did.
    pub hits: I,
    pub holes: I,
    /// The hits that an earlier fit has dropped from it. They count towards `max_outliers`.
    pub outliers: I,
    /// Its score, as an integer in the same order.
    pub merit: I,
    pub event: I,
    /// Where the outward leg had its last hit.
    pub last_module: I,
}

algebra::pod!(Candidate<I: Integer> { hits, holes, outliers, merit, event, last_module });
algebra::wide!(Candidate<I: Integer> { hits, holes, outliers, merit, event, last_module });

impl Candidate {
    /// Greater for the better candidate, and never 0. A tie goes to the earlier seed.
    #[inline(always)]
    pub fn rank(merit: u32, seed: u32) -> u64 {
        u64::from(merit) << 32 | u64::from(!seed)
    }
}

/// The candidate of each seed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Candidates<S: Real> {
    pub(crate) candidates: View<Candidate>,
    /// From the inside out.
    pub(crate) hits: HitLists,
    /// On `last_module`.
    pub(crate) ends: View<Estimate<S>>,
}
