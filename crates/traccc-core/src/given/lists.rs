//! Seeds or tracks that come as lists of hits.

use crate::candidates::Candidates;
use algebra::Real;
use bytemuck::{Pod, Zeroable};
use traccc_model::records::{Candidate, Counter, Seed};
use vecmem::View;

use crate::batch::Batch;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::{Seeds, StripGeometry};

/// A list runs along z, not outwards, if its ends differ in r by less than this share of that in z.
const FORWARD_SLOPE: f64 = 0.03;

/// One list of hits: a range of [`CandidatesFromLists::hits`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct List {
    pub first: u32,
    /// At least 3, and no more than a candidate holds.
    pub len: u32,
    pub event: u32,
    /// The hits that an earlier fit has dropped from it as outliers.
    pub outliers: u32,
}

/// Makes a seed of each list's first, middle and last hit, and a candidate of all.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CandidatesFromLists<S: Real> {
    pub(crate) batch: Batch,
    pub(crate) lists: View<List>,
    /// Among the measurements of their events.
    pub(crate) hits: View<u32>,
    pub(crate) strips: StripGeometry<S>,
    /// The host has written their offsets.
    pub(crate) seeds: Seeds,
    pub(crate) candidates: Candidates<S>,
}

impl<S: Real> ItemKernel for CandidatesFromLists<S> {
    type Item = u32;
    const NAME: &'static str = "candidates_from_lists";
    const GRAIN: u32 = 256;

    fn capacity(&self) -> u32 {
        self.lists.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.offsets.len(memory, 0)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, seed: u32) {
        let (work, kept) = (memory.work, &self.candidates.hits);
        let List { first, len, event, outliers } = self.lists.get(work, seed);
        let (measurements, modules) = (&self.strips.measurements, self.strips.surfaces.modules());
        let start = measurements.offsets.get(memory, event * modules);
        let count = measurements.offsets.get(memory, (event + 1) * modules) - start;
        for i in 0..len {
            let hit = self.hits.get(work, first + i);
            if hit >= count {
                self.batch.count(memory, event, Counter::UnknownHits);
                return memory.halt();
            }
            kept.set(work, seed, i, start + hit);
        }
        let (head, tail) = (
            self.strips.get(memory, kept.get(work, seed, 0)).middle,
            self.strips.get(memory, kept.get(work, seed, len - 1)).middle,
        );
        let (dr, dz) = (tail.perp() - head.perp(), tail.z.abs() - head.z.abs());
        if (if dr.abs() < S::of(FORWARD_SLOPE) * dz.abs() { dz } else { dr }) < S::ZERO {
            // It was given from the outside in.
            for i in 0..len / 2 {
                let (low, high) = (kept.get(work, seed, i), kept.get(work, seed, len - 1 - i));
                kept.set(work, seed, i, high);
                kept.set(work, seed, len - 1 - i, low);
            }
        }
        let three =
            [kept.get(work, seed, 0), kept.get(work, seed, len / 2), kept.get(work, seed, len - 1)];
        self.seeds.seeds.set(work, seed, Seed { measurements: three, event });
        let last_module = measurements.clusters.get(work, three[2]).module;
        self.candidates.candidates.set(
            work,
            seed,
            Candidate { hits: len, holes: 0, outliers, merit: 1, event, last_module },
        );
    }
}
