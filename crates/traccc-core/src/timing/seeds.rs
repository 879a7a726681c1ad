//! The kernel that gives each seed the time that track finding compares hits with.

use algebra::{Real, Scalar, Vector3};
use traccc_model::records::Time;
use vecmem::View;

use crate::kernel::{ItemKernel, Memory};
use crate::seeding::{Seeds, Spacepoints};

/// The weighted mean of the times of a seed's hits, and that of their global positions in mm.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SeedTime<S: Scalar> {
    pub position: Vector3<S>,
    pub time: Time<S>,
}

algebra::pod!(SeedTime<S: Scalar> { position, time });
algebra::wide!(SeedTime<S: Scalar> { position, time });

/// Computes the time of each seed of a pass.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TimeSeeds<S: Real> {
    pub(crate) pass: u32,
    /// The position that spacepoints are relative to, in mm.
    pub(crate) beam_spot: Vector3<S>,
    pub(crate) seeds: Seeds,
    pub(crate) spacepoints: Spacepoints<S>,
    pub(crate) times: View<Time<S>>,
    pub(crate) seed_times: View<SeedTime<S>>,
}

impl<S: Real> ItemKernel for TimeSeeds<S> {
    type Item = u32;
    const NAME: &'static str = "time_seeds";

    fn capacity(&self) -> u32 {
        self.seed_times.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.offsets.len(memory, self.pass)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, index) = (memory.work, self.seeds.offsets.first(memory, self.pass, 0) + item);
        let (mut sum, mut time, mut position) = (S::ZERO, S::ZERO, Vector3::ZERO);
        for hit in self.seeds.seeds.get(work, index).measurements {
            let (own, point) = (self.times.get(work, hit), self.spacepoints.points.get(work, hit));
            let weight = S::ONE / own.variance;
            (sum, time) = (sum + weight, weight.mul_add(own.value, time));
            position = point.position.mul_add(weight, position);
        }
        let (variance, mut seed) =
            (S::ONE / sum, SeedTime { position: self.beam_spot, time: Time::UNMEASURED });
        if sum > S::ZERO {
            seed = SeedTime {
                position: position.mul_add(variance, self.beam_spot),
                time: Time { value: time * variance, variance },
            };
        }
        self.seed_times.set(work, index, seed);
    }
}
