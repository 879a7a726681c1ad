//! Joining the two legs of a seed into a candidate.

use algebra::Real;
use traccc_model::records::{Counter, NONE};

use super::Legs;
use crate::batch::Batch;
use crate::candidates::{Candidates, merit_of};
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::{Seeds, Spacepoints};
use traccc_model::records::Candidate;

/// An update can move a track back behind a module that it has crossed, so a leg may take a hit
/// again. That is within this many.
const RECENT: usize = 6;

/// What a candidate must have.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Selection<S: Real> {
    pub max_chi2_per_ndf: S,
    /// The score of a hit with no χ².
    pub hit_score: S,
    pub min_score: S,
    pub min_hits: u32,
    pub max_holes: u32,
    /// Between the innermost hit and the beam line.
    pub max_inner_holes: u32,
}

/// Makes each seed's candidate, and takes the hits of a good one away from later passes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct JoinLegs<S: Real> {
    pub(crate) selection: Selection<S>,
    pub(crate) pass: u32,
    /// 0 if every measurement has two coordinates, and else 1.
    pub(crate) may_have_strips: u32,
    pub(crate) batch: Batch,
    pub(crate) seeds: Seeds,
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
    pub(crate) outward: Legs<S>,
    pub(crate) inward: Legs<S>,
    pub(crate) candidates: Candidates<S>,
}

impl<S: Real> ItemKernel for JoinLegs<S> {
    type Item = u32;
    const NAME: &'static str = "join_legs";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 128;
    const SPREAD: u32 = 8;

    fn capacity(&self) -> u32 {
        self.candidates.candidates.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.offsets.len(memory, self.pass)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let seed = self.seeds.offsets.first(memory, self.pass, 0) + item;
        let event = self.seeds.seeds.get(memory.work, seed).event;
        let candidate = self.join(memory, seed, event).unwrap_or(bytemuck::Zeroable::zeroed());
        self.candidates.candidates.set(memory.work, seed, candidate);
    }
}

impl<S: Real> JoinLegs<S> {
    /// How many of a leg's `hits`, after its three guides, measure only one coordinate.
    #[inline(always)]
    fn strips_found(&self, memory: Memory<'_>, legs: &Legs<S>, seed: u32, hits: u32) -> u32 {
        let mut strips = 0;
        for i in 3..hits * self.may_have_strips {
            let hit = legs.hits.get(memory.work, seed, i);
            strips += u32::from(self.measurements.points.get(memory.work, hit).is_strip());
        }
        strips
    }

    #[inline(always)]
    fn join(&self, memory: Memory<'_>, seed: u32, event: u32) -> Option<Candidate> {
        let (work, selection) = (memory.work, &self.selection);
        let (outer, inner) =
            (self.outward.tallies.get(work, seed), self.inward.tallies.get(work, seed));
        if inner.hits < 3 {
            return None;
        }
        // The inward leg's last guide is where the outward leg's hits start to count.
        let anchor = if self.inward.hits.get(work, seed, 2) == self.outward.hits.get(work, seed, 1)
        {
            1
        } else {
            2
        };
        let (inside, found) = (inner.hits - 3, inner.hits - 3 + outer.hits - anchor);
        let (list, mut hits, mut recent) = (&self.candidates.hits, 0, [NONE; RECENT]);
        for i in 0..found {
            let measurement = if i < inside {
                self.inward.hits.get(work, seed, inner.hits - 1 - i)
            } else {
                self.outward.hits.get(work, seed, i - inside + anchor)
            };
            let mut is_new = true;
            for k in 0..RECENT {
                is_new &= recent[k] != measurement;
                recent[k] = if k + 1 < RECENT { recent[k + 1] } else { measurement };
            }
            if is_new && hits < list.stride {
                list.set(work, seed, hits, measurement);
            }
            hits += u32::from(is_new);
        }
        let (holes, counted_twice) = (inner.holes + outer.holes, 3 + anchor + found - hits);
        let score = (-S::of_i32(counted_twice as i32))
            .mul_add(selection.hit_score, inner.score + outer.score);
        // Each leg's three guides are points in space, and bring one degree of freedom. Every other
        // hit brings one for each coordinate that it measures.
        let strips = self.strips_found(memory, &self.inward, seed, inner.hits)
            + self.strips_found(memory, &self.outward, seed, outer.hits);
        let ndf = S::of_integer(2 * (inner.hits + outer.hits) - 10 - strips);
        let good = hits >= selection.min_hits
            && holes <= selection.max_holes
            && inner.open_holes <= selection.max_inner_holes
            && score >= selection.min_score
            && inner.chi2 + outer.chi2 <= selection.max_chi2_per_ndf * ndf;
        if !good {
            return None;
        }

        let kept = hits.min(self.candidates.hits.stride);
        if kept < hits {
            self.batch.count(memory, event, Counter::HitLimited);
        }
        for i in 0..kept {
            self.spacepoints.is_taken.fetch_max(work, list.get(work, seed, i), 1);
        }
        self.batch.count(memory, event, Counter::Candidates);
        let last = self.outward.hits.get(work, seed, outer.hits - 1);
        let last_module = self.measurements.clusters.get(work, last).module;
        Some(Candidate {
            hits: kept,
            holes,
            outliers: 0,
            merit: merit_of(score),
            event,
            last_module,
        })
    }
}
