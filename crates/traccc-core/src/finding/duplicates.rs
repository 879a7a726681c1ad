//! Finds the seeds whose outward legs have followed the same track, so that only one gets an inward leg.
//!
//! Each outward leg claims its last hit. A leg is a duplicate if a leg of greater log odds has claimed that
//! hit, and also has the middle and the top hit of its seed.

use algebra::Real;
use vecmem::{Arena, View};

use super::LegResults;
use crate::candidates::merit_of;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::Seeds;

/// For each measurement, the greatest (log odds, seed) of the outward legs that end on it. Only the elements
/// that the legs of the pass end on are initialised.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct LastHitClaims(pub View<u64>);

impl LastHitClaims {
    /// Returns whether the `outward` leg of `seed`, which must have a hit, is a duplicate.
    #[inline(always)]
    pub fn is_duplicate<S: Real>(
        &self,
        work: Arena<'_>,
        outward: &LegResults<S>,
        seed: u32,
    ) -> bool {
        let owner = self.0.get(work, outward.last_hit(work, seed)) as u32;
        if owner == seed {
            return false;
        }
        let (middle, top) = (outward.hits.get(work, seed, 1), outward.hits.get(work, seed, 2));
        let mut shared = 0;
        for i in 0..outward.qualities.get(work, owner).hits {
            let hit = outward.hits.get(work, owner, i);
            shared += u32::from(hit == middle || hit == top);
        }
        shared >= 2
    }
}

/// Lets each outward leg claim its last hit. It is launched twice: first to initialise the claims.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ClaimLastHits<S: Real> {
    /// 1 in the launch that initialises the claims, and 0 in the other.
    pub(crate) initialises: u32,
    pub(crate) pass: u32,
    pub(crate) seeds: Seeds,
    pub(crate) outward: LegResults<S>,
    pub(crate) claims: LastHitClaims,
}

impl<S: Real> ItemKernel for ClaimLastHits<S> {
    type Item = u32;
    const NAME: &'static str = "claim_last_hits";

    fn capacity(&self) -> u32 {
        self.outward.qualities.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.offsets.len(memory, self.pass)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, seed) = (memory.work, self.seeds.offsets.first(memory, self.pass, 0) + item);
        let quality = self.outward.qualities.get(work, seed);
        if quality.hits == 0 {
            return;
        }
        let hit = self.outward.last_hit(work, seed);
        if self.initialises == 1 {
            self.claims.0.fetch_min(work, hit, 0);
        } else {
            self.claims.0.fetch_max(
                work,
                hit,
                u64::from(merit_of(quality.log_odds)) << 32 | u64::from(seed),
            );
        }
    }
}
