//! Ambiguity resolution: selects the track candidates that share few hits with better ones.
//!
//! The rule is the greedy one: in order of falling score, a candidate is accepted unless it shares more
//! hits with better, accepted candidates than `Bidding::allowance` permits. It is computed in parallel,
//! in rounds. In each round the undecided candidates bid for their hits with their rank. A candidate is
//! accepted if it would pass even if all higher bidders were accepted, and rejected if it has already
//! lost too many hits. This gives exactly the sequential result.
//!
//! The first round decides nearly all candidates, and runs over the whole batch. One block for each event
//! runs the remaining rounds.

mod collect;
#[cfg(feature = "std")]
pub(crate) mod host;
mod rounds;
#[cfg(test)]
mod tests;

use algebra::Real;
pub(crate) use collect::ResolvedTrack;
pub use collect::{CollectTracks, ResolvedTracks};
pub(crate) use rounds::Entry;
pub use rounds::ResolveAmbiguities;
use vecmem::View;

use traccc_model::records::Candidate;

use crate::candidates::Candidates;
use crate::kernel::{DeviceCount, ItemKernel, Memory};

/// The unshared hits that every candidate needs, unless it has only three.
const MIN_OWN_HITS: u32 = 3;

const UNDECIDED: u32 = 0;
/// The verdict on a candidate that was accepted in this round, and has not yet claimed its hits.
const JUST_ACCEPTED: u32 = 1;
const ACCEPTED: u32 = 2;
const REJECTED: u32 = 3;

/// The candidates of a batch, and their claims on hits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Bidding<S: Real> {
    pub max_shared: u32,
    pub min_own: u32,
    pub candidates: Candidates<S>,
    /// The verdict on each candidate after the first round.
    pub verdicts: View<u32>,
    /// For each measurement, the rank of the best undecided candidate that contains it, or 0.
    pub bids: View<u64>,
    /// For each measurement, the rank of the best accepted candidate that contains it, or 0.
    pub owners: View<u64>,
}

impl<S: Real> Bidding<S> {
    /// Calls `visit` with each hit of the candidate at `index`, and with the candidate's rank.
    #[inline(always)]
    fn hits(&self, memory: Memory<'_>, index: u32, mut visit: impl FnMut(u32, u64)) {
        let candidate = self.candidates.candidates.get(memory.work, index);
        for i in 0..candidate.hits {
            visit(
                self.candidates.hits.get(memory.work, index, i),
                Candidate::rank(candidate.merit, index),
            );
        }
    }

    /// Returns whether `claims` gives more than its allowance of hits of the candidate at `index` to better
    /// candidates.
    #[inline(always)]
    fn is_outranked(&self, memory: Memory<'_>, index: u32, claims: View<u64>) -> bool {
        let mut lost = 0;
        self.hits(memory, index, |hit, rank| {
            lost += u32::from(claims.get(memory.work, hit) > rank)
        });
        lost > self.allowance(memory, index)
    }

    /// Returns the most hits that the candidate at `index` may share with better ones.
    #[inline(always)]
    fn allowance(&self, memory: Memory<'_>, index: u32) -> u32 {
        let hits = self.candidates.candidates.get(memory.work, index).hits;
        self.max_shared
            .max(hits.saturating_sub(self.min_own).min(hits / 2))
            .min(hits.saturating_sub(MIN_OWN_HITS).max(hits / 3))
    }

    /// Raises `claims` to the rank of the candidate at `index`, on each of its hits.
    #[inline(always)]
    fn claim(&self, memory: Memory<'_>, index: u32, claims: View<u64>) {
        self.hits(memory, index, |hit, rank| _ = claims.fetch_max(memory.work, hit, rank));
    }
}

/// Clears the bid and the owner of every measurement.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ClearClaims {
    pub(crate) measurements: DeviceCount,
    pub(crate) bids: View<u64>,
    pub(crate) owners: View<u64>,
}

impl ItemKernel for ClearClaims {
    type Item = u32;
    const NAME: &'static str = "clear_claims";
    const GRAIN: u32 = 1 << 15;

    fn capacity(&self) -> u32 {
        self.bids.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, measurement: u32) {
        self.bids.set(memory.work, measurement, 0);
        self.owners.set(memory.work, measurement, 0);
    }
}

/// Declares the kernels of the first round, which have a thread for each candidate.
macro_rules! first_round {
    ($(#[$doc:meta] $kernel:ident, $name:literal, $body:ident;)+) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        pub struct $kernel<S: Real>(pub(crate) Bidding<S>);

        impl<S: Real> ItemKernel for $kernel<S> {
            type Item = u32;
            const NAME: &'static str = $name;
            const THREADS: u32 = 64;
            const GRAIN: u32 = 256;

            fn capacity(&self) -> u32 {
                self.0.verdicts.len()
            }

            #[inline(always)]
            fn items(&self, memory: Memory<'_>) -> u32 {
                self.0.candidates.count(memory)
            }

            #[inline(always)]
            fn run(&self, memory: Memory<'_>, index: u32) {
                self.0.verdicts.set(memory.work, index, $body(&self.0, memory, index));
            }
        }
    )+};
}

first_round! {
    /// Lets every candidate bid for its hits.
    BidForHits, "bid_for_hits", bid;
    /// Accepts the candidates that pass even if all higher bidders are accepted.
    AcceptCandidates, "accept_candidates", accept;
    /// Rejects the candidates that have lost too many hits to better, accepted ones.
    RejectCandidates, "reject_candidates", reject;
}

#[inline(always)]
fn bid<S: Real>(bidding: &Bidding<S>, memory: Memory<'_>, index: u32) -> u32 {
    bidding.claim(memory, index, bidding.bids);
    UNDECIDED
}

#[inline(always)]
fn accept<S: Real>(bidding: &Bidding<S>, memory: Memory<'_>, index: u32) -> u32 {
    if bidding.candidates.candidates.get(memory.work, index).hits == 0 {
        REJECTED
    } else if bidding.is_outranked(memory, index, bidding.bids) {
        UNDECIDED
    } else {
        bidding.claim(memory, index, bidding.owners);
        ACCEPTED
    }
}

#[inline(always)]
fn reject<S: Real>(bidding: &Bidding<S>, memory: Memory<'_>, index: u32) -> u32 {
    let verdict = bidding.verdicts.get(memory.work, index);
    if verdict == UNDECIDED && bidding.is_outranked(memory, index, bidding.owners) {
        REJECTED
    } else {
        verdict
    }
}
