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

use algebra::Real;
use bytemuck::AnyBitPattern;
use detray::FreeState;
pub use follow::FollowTracks;
pub(crate) use follow::Limits;
pub use join::JoinLegs;
pub(crate) use join::Selection;
pub use start::EstimateStarts;
use vecmem::View;

/// A track on a measurement's module, with uncorrelated errors.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Estimate<S: Real> {
    pub state: FreeState<S>,
    /// Of the curvilinear parameters.
    pub variances: [S; 5],
}

/// How a leg begins.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C, align(16))]
pub(crate) struct Start<S: Real> {
    /// On the first guide.
    pub estimate: Estimate<S>,
    /// The measurements to take before any is searched for. The first is `NONE` if there is no leg.
    pub guides: [u32; 3],
    pub event: u32,
}

/// The account of a leg, or of one branch of it.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct Tally<S: Real> {
    pub chi2: S,
    /// Rises with each hit, and falls with its χ² and with each hole.
    pub score: S,
    /// With the three guides.
    pub hits: u32,
    /// Modules crossed without a hit, before the last hit.
    pub holes: u32,
    /// The same, after it.
    pub open_holes: u32,
    pub padding: u32,
}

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
    pub fn get(&self, work: vecmem::Arena<'_>, seed: u32, i: u32) -> u32 {
        self.slots.get(work, seed * self.stride + i)
    }

    #[inline(always)]
    pub fn set(&self, work: vecmem::Arena<'_>, seed: u32, i: u32, measurement: u32) {
        self.slots.set(work, seed * self.stride + i, measurement);
    }
}

/// What became of a seed.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct Candidate {
    /// 0 if nothing did.
    pub hits: u32,
    pub holes: u32,
    /// Its score, as an integer in the same order.
    pub merit: u32,
    pub event: u32,
    /// Where the outward leg had its last hit.
    pub last_module: u32,
}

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
