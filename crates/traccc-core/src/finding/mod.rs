//! Track finding: from seeds to track candidates, by a combinatorial Kalman filter with limited
//! branching. `docs/finding.md` describes the method.
//!
//! Each seed is followed in two searches, called legs. The outward leg filters the seed's hits and
//! continues away from the beam. The inward leg starts at the second spacepoint beyond the seed's top
//! one, or else at the last hit, and goes back to the beam line with the momentum that the outward leg
//! has measured. It chooses every hit inside the top spacepoint anew, so it finds hits that the seed
//! skipped, and repairs a seed whose inner hits were wrong.
//!
//! For each leg, [`EstimateStarts`] computes the initial parameters and [`FollowTracks`] runs the
//! search. A leg *ends early* if its last hit is followed by a hole, or if its search stops before the
//! leg's end. [`RestartAtKinks`] lets such a leg go on with a sudden change of direction. [`JoinLegs`]
//! then makes the candidate and applies the cuts.
//!
//! Branches and candidates are judged by their log odds, which `odds` defines.

mod branch;
mod choice;
mod duplicates;
mod extensions;
mod follow;
#[cfg(feature = "std")]
pub(crate) mod host;
mod join;
mod kink;
mod nearest;
mod odds;
mod stack;
mod start;
mod step;
#[cfg(test)]
pub(crate) mod tests;

use algebra::{Integer, Real, Scalar};
use detray::parameters::{LOC0, LOC1};
pub use duplicates::ClaimLastHits;
pub(crate) use duplicates::LastHitClaims;
pub use extensions::{Extensions, MaybeExtensions};
pub use follow::FollowTracks;
pub(crate) use follow::SearchSettings;
pub(crate) use join::CandidateCuts;
pub use join::JoinLegs;
pub use kink::RestartAtKinks;
pub(crate) use odds::{TrackPrior, log_odds_of_hit};
pub use start::EstimateStarts;
pub(crate) use start::StartErrors;
use vecmem::{Arena, View};

use crate::candidates::{HitLists, TrackEstimate};

/// The initial state of one leg, the outward or inward search from a seed.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct LegStart<S: Scalar> {
    /// The track parameters on the module of the first initial hit.
    pub estimate: TrackEstimate<S>,
    /// The measurements that are filtered before any is searched for, in the order of the leg.
    /// There are three, or one and then `NONE`. The first is `NONE` if the seed has no such leg.
    pub initial_hits: [S::Integer; 3],
    pub event: S::Integer,
    /// The initial log odds: 0 for an outward leg, the prior for an inward one, and after a kink those
    /// of the leg so far, less the kink's cost.
    pub log_odds: S,
    /// The least factor on the variance of multiple scattering, from the pass's `scattering_factor`
    /// and, for an inward leg, from the outward leg's χ².
    pub scattering_scale: S,
    /// The log odds below which a branch is dropped.
    pub min_log_odds: S,
    pub padding: S,
}

algebra::pod!(LegStart<S: Scalar> { estimate, initial_hits, event, log_odds, scattering_scale, min_log_odds, padding });
algebra::wide!(LegStart<S: Scalar> { estimate, initial_hits, event, log_odds, scattering_scale, min_log_odds, padding });

/// The χ², log odds and hit counts of one branch of a leg.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct BranchQuality<S: Scalar> {
    pub chi2: S,
    pub log_odds: S,
    /// The number of hits, including the leg's initial ones.
    pub hits: S::Integer,
    /// The number of holes (modules crossed without a hit) before the last hit.
    pub holes: S::Integer,
    /// The number of holes after the last hit. It is at least 1 for a leg that has ended early.
    pub trailing_holes: S::Integer,
    /// The number of hits before the branch's kink, or 0 if it has none.
    pub kink: S::Integer,
}

algebra::pod!(BranchQuality<S: Scalar> { chi2, log_odds, hits, holes, trailing_holes, kink });
algebra::wide!(BranchQuality<S: Scalar> { chi2, log_odds, hits, holes, trailing_holes, kink });

impl<S: Scalar> BranchQuality<S> {
    /// The weight of the assumption that the particle scatters as one of the configured mass does,
    /// in degrees of freedom.
    const PRIOR_NDF: f64 = 3.0;

    /// Returns the factor by which the particle seems to scatter more than assumed, as a slow proton
    /// does. It is (χ² + ν)/(ndf + ν), with ν = `PRIOR_NDF`.
    #[inline(always)]
    pub fn scattering_scale(&self) -> S {
        let (ndf, prior) = ((self.hits + self.hits).greater(5u32) - 5, S::of(Self::PRIOR_NDF));
        (self.chi2 + prior) / (S::of_integer(ndf) + prior)
    }
}

/// One branch of a leg for each seed. Once the search has ended, it is the best branch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct LegResults<S: Real> {
    pub qualities: View<BranchQuality<S>>,
    /// The filtered state at each branch's last hit.
    pub ends: View<TrackEstimate<S>>,
    pub hits: HitLists,
    /// What each hit has added to the log odds, at the same index as in `hits`.
    pub gains: View<S>,
}

impl<S: Real> LegResults<S> {
    /// Copies the end state and the first `hits` hits of `seed` into `to`.
    #[inline(always)]
    fn copy(&self, work: Arena<'_>, seed: u32, hits: u32, to: &Self) {
        to.ends.set(work, seed, self.ends.get(work, seed));
        let first = seed * self.hits.stride;
        let (mut slot, end) = (first, first + hits);
        while slot < end {
            // All loads of a group come before its stores, so that a GPU waits for memory once.
            let mut group = [(0, S::ZERO); 4];
            for (i, item) in (0..).zip(&mut group) {
                let slot = (end - 1).min(slot + i);
                *item = (self.hits.slots.get(work, slot), self.gains.get(work, slot));
            }
            for (i, (hit, gain)) in (0..).zip(group) {
                let slot = (end - 1).min(slot + i);
                to.hits.slots.set(work, slot, hit);
                to.gains.set(work, slot, gain);
            }
            slot += 4;
        }
    }

    /// Returns the state at the last hit of the branch of `seed`, for a search that starts there. Its
    /// correlations are lost, so both coordinates of the position get the greater of their variances.
    #[inline(always)]
    fn restart(&self, work: Arena<'_>, seed: u32) -> TrackEstimate<S> {
        let mut estimate = self.ends.get(work, seed);
        let position = estimate.variances[LOC0].greater(estimate.variances[LOC1]);
        (estimate.variances[LOC0], estimate.variances[LOC1]) = (position, position);
        estimate
    }

    /// Returns the last hit of the branch of `seed`, which must have one.
    #[inline(always)]
    fn last_hit(&self, work: Arena<'_>, seed: u32) -> u32 {
        self.hits.get(work, seed, self.qualities.get(work, seed).hits - 1)
    }
}

/// The results of both legs of each seed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Legs<S: Real> {
    pub outward: LegResults<S>,
    pub inward: LegResults<S>,
}

impl<S: Real> Legs<S> {
    /// Only this many of the outward leg's first hits are checked for being on the inward leg too.
    const MAX_SHARED: u32 = 16;

    /// Returns the log odds of both legs of `seed` together. The seed must have an inward leg. The
    /// outward leg's terms for the seed's three hits, and for any hit that the inward leg also has, are
    /// left out.
    #[inline(always)]
    fn log_odds(&self, work: Arena<'_>, seed: u32) -> S {
        let (outer, inner) =
            (self.outward.qualities.get(work, seed), self.inward.qualities.get(work, seed));
        let mut log_odds = inner.log_odds + outer.log_odds;
        for i in 1..outer.hits.min(Self::MAX_SHARED) {
            let (hit, mut is_shared) = (self.outward.hits.get(work, seed, i), i < 3);
            for j in 0..inner.hits {
                is_shared |= self.inward.hits.get(work, seed, j) == hit;
            }
            if is_shared {
                log_odds -= self.outward.gains.get(work, seed * self.outward.hits.stride + i);
            }
        }
        log_odds
    }
}
