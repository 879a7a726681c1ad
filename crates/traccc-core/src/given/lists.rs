//! The kernel that imports seeds or tracks that the user gives as lists of hits.

use crate::candidates::Candidates;
use algebra::{Real, Vector3};
use bytemuck::{Pod, Zeroable};
use traccc_model::records::{Candidate, Counter, Seed};
use vecmem::View;

use super::estimate::LOOPER_RADIUS_FRACTION;
use crate::batch::Batch;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::{Seeds, StripGeometry};

/// The inner end of a list is normally the one at smaller r. If the ends differ in r by less than
/// this fraction of their difference in |z|, it is the one at smaller |z| instead.
const FORWARD_SLOPE: f64 = 0.03;

/// One given seed or track, as a range of [`CandidatesFromLists::hits`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct HitRange {
    pub first: u32,
    /// The number of hits: at least 3, and at most `finding.max_hits`.
    pub len: u32,
    pub event: u32,
    /// The number of hits that an earlier fit has dropped from the list as outliers.
    pub outliers: u32,
    /// The kinks that an earlier fit has found, as in [`Candidate::kinks`]: counted from the inside,
    /// whichever way the list runs.
    pub kinks: u32,
}

/// Makes a seed of each list's first, middle and last hit, and a track candidate of all its hits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CandidatesFromLists<S: Real> {
    pub(crate) batch: Batch,
    pub(crate) lists: View<HitRange>,
    /// The hits of all lists, each as an index among the measurements of its event.
    pub(crate) hits: View<u32>,
    /// The geometry that gives each measurement's position in space, for pixels as well as strips.
    pub(crate) strips: StripGeometry<S>,
    /// The seeds to fill. The host has already written their offsets.
    pub(crate) seeds: Seeds,
    pub(crate) candidates: Candidates<S>,
    /// The greatest distance of a collision from the beam spot along z, in mm.
    pub(crate) max_z0: S,
    /// The way that a track runs if it comes from outside the detector: along a telescope's beam, or downwards.
    pub(crate) from_outside: Vector3<S>,
    /// 1 if every track comes from outside, and 0 if only those do that pass through the detector.
    pub(crate) are_all_from_outside: u32,
}

impl<S: Real> CandidatesFromLists<S> {
    /// Returns whether a list with the ends `head` and `tail` runs against its track. `least_r` and
    /// `greatest_r` are the extreme radii of its hits.
    #[inline(always)]
    fn is_reversed(
        &self,
        head: Vector3<S>,
        tail: Vector3<S>,
        [least_r, greatest_r]: [S; 2],
    ) -> bool {
        let fraction = S::of(LOOPER_RADIUS_FRACTION);
        let inner_end = head.perp().lesser(tail.perp());
        let passes_through = least_r < fraction * inner_end && fraction * greatest_r < inner_end;
        if passes_through || self.are_all_from_outside == 1 {
            return (tail - head).dot(self.from_outside) < S::ZERO;
        } else if head.perp().greater(tail.perp()) < fraction * greatest_r {
            // A looper may come back to any radius, but it also moves along z. Its start is the end that is
            // clearly nearer to the luminous region. If neither is, nothing tells its direction but the list.
            let distance = |end: Vector3<S>| {
                Vector3 { z: (end.z.abs() - self.max_z0).greater(S::ZERO), ..end }.norm()
            };
            return distance(tail) < fraction * distance(head);
        }
        let (dr, dz) = (tail.perp() - head.perp(), tail.z.abs() - head.z.abs());
        (if dr.abs() < S::of(FORWARD_SLOPE) * dz.abs() { dz } else { dr }) < S::ZERO
    }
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
        let (work, candidate_hits) = (memory.work, &self.candidates.hits);
        let HitRange { first, len, event, outliers, kinks } = self.lists.get(work, seed);
        let (measurements, modules) = (&self.strips.measurements, self.strips.surfaces.modules());
        let start = measurements.offsets.get(memory, event * modules);
        let count = measurements.offsets.get(memory, (event + 1) * modules) - start;
        let mut radii = [S::INFINITY, S::ZERO];
        for i in 0..len {
            let hit = self.hits.get(work, first + i);
            if hit >= count {
                self.batch.count(memory, event, Counter::UnknownHits);
                return memory.halt();
            }
            candidate_hits.set(work, seed, i, start + hit);
            let r = self.strips.get(memory, start + hit).middle.perp();
            radii = [radii[0].lesser(r), radii[1].greater(r)];
        }
        let (head, tail) = (
            self.strips.get(memory, candidate_hits.get(work, seed, 0)).middle,
            self.strips.get(memory, candidate_hits.get(work, seed, len - 1)).middle,
        );
        if self.is_reversed(head, tail, radii) {
            for i in 0..len / 2 {
                let (low, high) = (
                    candidate_hits.get(work, seed, i),
                    candidate_hits.get(work, seed, len - 1 - i),
                );
                candidate_hits.set(work, seed, i, high);
                candidate_hits.set(work, seed, len - 1 - i, low);
            }
        }
        let seed_hits = [
            candidate_hits.get(work, seed, 0),
            candidate_hits.get(work, seed, len / 2),
            candidate_hits.get(work, seed, len - 1),
        ];
        self.seeds.seeds.set(work, seed, Seed { measurements: seed_hits, event });
        let last_module = measurements.clusters.get(work, seed_hits[2]).module;
        self.candidates.candidates.set(
            work,
            seed,
            Candidate { hits: len, holes: 0, outliers, kinks, merit: 1, event, last_module },
        );
    }
}
