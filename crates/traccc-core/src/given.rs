//! Seeds or tracks that the user gives, in place of those that the chain would find.

use algebra::{Real, Vector3};
use bytemuck::AnyBitPattern;
use detray::FreeState;
use detray::stepper::Stepper;
use vecmem::View;

use crate::batch::{Batch, Counter};
use crate::clustering::Measurements;
use crate::finding::{Candidate, Candidates, Estimate};
use crate::fitting::START_INFLATION;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::{Circle, Seed, Seeds, Spacepoints};

/// One list of hits: a range of [`AdoptLists::hits`].
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct List {
    pub first: u32,
    /// At least 3, and no more than a candidate holds.
    pub len: u32,
    pub event: u32,
}

/// Makes a seed of each list's first, middle and last hit, and a candidate of all.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AdoptLists<S: Real, P> {
    pub(crate) stepper: P,
    pub(crate) modules: u32,
    pub(crate) batch: Batch,
    pub(crate) lists: View<List>,
    /// Among the measurements of their events.
    pub(crate) hits: View<u32>,
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
    /// The host has written their offsets.
    pub(crate) seeds: Seeds,
    pub(crate) candidates: Candidates<S>,
}

impl<S: Real, P: Stepper<S> + Sync> ItemKernel for AdoptLists<S, P> {
    const NAME: &'static str = "adopt_lists";
    const GRAIN: u32 = 1024;

    fn capacity(&self) -> u32 {
        self.lists.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.len(memory, 0)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, seed: u32) {
        let (work, kept) = (memory.work, &self.candidates.hits);
        let List { first, len, event } = self.lists.get(work, seed);
        let start = self.measurements.offsets.get(memory, event * self.modules);
        let count = self.measurements.offsets.get(memory, (event + 1) * self.modules) - start;
        for i in 0..len {
            let hit = self.hits.get(work, first + i);
            if hit >= count {
                self.batch.count(memory, event, Counter::UnknownHits);
                return memory.halt();
            }
            kept.set(work, seed, i, start + hit);
        }
        let points = self.spacepoints.points;
        let ends = [kept.get(work, seed, 0), kept.get(work, seed, len - 1)];
        if points.get(work, ends[0]).r > points.get(work, ends[1]).r {
            // It was given from the outside in.
            for i in 0..len / 2 {
                let (low, high) = (kept.get(work, seed, i), kept.get(work, seed, len - 1 - i));
                kept.set(work, seed, i, high);
                kept.set(work, seed, len - 1 - i, low);
            }
        }
        let measurements =
            [kept.get(work, seed, 0), kept.get(work, seed, len / 2), kept.get(work, seed, len - 1)];
        self.seeds.seeds.set(work, seed, Seed { measurements, event });
        let last_module = self.measurements.clusters.get(work, measurements[2]).module;
        self.candidates.candidates.set(
            work,
            seed,
            Candidate { hits: len, holes: 0, merit: 1, event, last_module },
        );

        let [a, b, c]: [Vector3<S>; 3] = [
            self.spacepoints.points.get(work, measurements[0]).position,
            self.spacepoints.points.get(work, measurements[1]).position,
            self.spacepoints.points.get(work, measurements[2]).position,
        ];
        let curvature = Circle::curvature_through(a, b, c);
        let direction = Circle::new(b, c, curvature).direction(S::ONE);
        let qop = -curvature * direction.perp() / self.stepper.field(memory.constants, b).z;
        let state = FreeState { position: c, direction, qop };
        let mut end =
            Estimate::broad(state, self.measurements.points.get(work, measurements[2]).variance);
        for i in 0..5 {
            // They are broad enough already.
            end.variances[i] *= S::of(1.0 / START_INFLATION);
        }
        self.candidates.ends.set(work, seed, end);
    }
}
