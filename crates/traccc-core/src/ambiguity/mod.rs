//! From candidates to tracks that share few hits.
//!
//! The rule is the greedy one: in order of falling score, a candidate is kept unless more than
//! `max_shared` of its hits are on better ones that were kept. Here the undecided bid for their hits,
//! in rounds, and each decides as soon as the better ones can no longer change its fate. That is the
//! sequential result exactly.
//!
//! The first round settles nearly all, and runs over the whole batch. One block for each event does
//! the rest.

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

const UNDECIDED: u32 = 0;
const JUST_ACCEPTED: u32 = 1;
const ACCEPTED: u32 = 2;
const REJECTED: u32 = 3;

/// The candidates of a batch, and their claims on hits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Bidding<S: Real> {
    pub max_shared: u32,
    pub candidates: Candidates<S>,
    /// For each seed, after the first round.
    pub verdicts: View<u32>,
    /// For each measurement, the best undecided candidate that has it.
    pub bids: View<u64>,
    /// The best accepted one.
    pub owners: View<u64>,
}

impl<S: Real> Bidding<S> {
    /// Calls `visit` with each hit of the candidate of `seed`, and the candidate's rank.
    #[inline(always)]
    fn hits(&self, memory: Memory<'_>, seed: u32, mut visit: impl FnMut(u32, u64)) {
        let candidate = self.candidates.candidates.get(memory.work, seed);
        for i in 0..candidate.hits {
            visit(
                self.candidates.hits.get(memory.work, seed, i),
                Candidate::rank(candidate.merit, seed),
            );
        }
    }

    /// Whether `claims` gives too many hits of the candidate of `seed` to better ones.
    #[inline(always)]
    fn is_outranked(&self, memory: Memory<'_>, seed: u32, claims: View<u64>) -> bool {
        let mut lost = 0;
        self.hits(memory, seed, |hit, rank| lost += u32::from(claims.get(memory.work, hit) > rank));
        lost > self.max_shared
    }

    #[inline(always)]
    fn claim(&self, memory: Memory<'_>, seed: u32, claims: View<u64>) {
        self.hits(memory, seed, |hit, rank| _ = claims.fetch_max(memory.work, hit, rank));
    }
}

/// Frees every measurement of all claims.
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

/// Declares a kernel of the first round, with a thread for each seed.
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
            fn run(&self, memory: Memory<'_>, seed: u32) {
                self.0.verdicts.set(memory.work, seed, $body(&self.0, memory, seed));
            }
        }
    )+};
}

first_round! {
    /// Lets every candidate bid for its hits.
    BidForHits, "bid_for_hits", bid;
    /// Accepts the candidates that are safe whatever becomes of the others.
    AcceptCandidates, "accept_candidates", accept;
    /// Rejects those that have lost to these.
    RejectCandidates, "reject_candidates", reject;
}

#[inline(always)]
fn bid<S: Real>(bidding: &Bidding<S>, memory: Memory<'_>, seed: u32) -> u32 {
    bidding.claim(memory, seed, bidding.bids);
    UNDECIDED
}

#[inline(always)]
fn accept<S: Real>(bidding: &Bidding<S>, memory: Memory<'_>, seed: u32) -> u32 {
    if bidding.candidates.candidates.get(memory.work, seed).hits == 0 {
        REJECTED
    } else if bidding.is_outranked(memory, seed, bidding.bids) {
        UNDECIDED
    } else {
        bidding.claim(memory, seed, bidding.owners);
        ACCEPTED
    }
}

#[inline(always)]
fn reject<S: Real>(bidding: &Bidding<S>, memory: Memory<'_>, seed: u32) -> u32 {
    let verdict = bidding.verdicts.get(memory.work, seed);
    if verdict == UNDECIDED && bidding.is_outranked(memory, seed, bidding.owners) {
        REJECTED
    } else {
        verdict
    }
}
