//! The kernel that measures the specific energy loss dE/dx of each track.

use algebra::Real;
use traccc_model::records::{ClusterCharge, EnergyLossRecord};
use vecmem::View;

use crate::fitting::Paths;
use crate::kernel::{ItemKernel, Memory};

/// The most hits of a track whose charges are used, from the inside.
const MAX_HITS: usize = 64;

/// Computes the mean charge per path length of each track's hits, without the greatest ones. Those are the tail of
/// the Landau distribution, or clusters of two particles.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MeasureEnergyLoss<S: Real> {
    pub(crate) paths: Paths<S>,
    /// The fraction of the hits that is left out. Their number is rounded down.
    pub(crate) truncation: S,
    /// The thickness of each module's sensor in mm, or 0 if its charge does not count.
    pub(crate) thicknesses: View<S>,
    pub(crate) charges: View<ClusterCharge>,
    pub(crate) losses: View<EnergyLossRecord>,
}

impl<S: Real> ItemKernel for MeasureEnergyLoss<S> {
    type Item = u32;
    const NAME: &'static str = "measure_energy_loss";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 256;

    fn capacity(&self) -> u32 {
        self.losses.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.paths.tracks.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (mut sorted, mut len) = ([S::ZERO; MAX_HITS], 0);
        self.paths.follow(
            memory,
            index,
            #[inline(always)]
            |module| self.thicknesses.get(memory.constants, module) > S::ZERO,
            #[inline(always)]
            |passage| {
                let charge = S::of_f32(self.charges.get(memory.work, passage.measurement).0);
                let loss = charge * passage.cosine.abs()
                    / self.thicknesses.get(memory.constants, passage.module);
                if len < MAX_HITS && loss.is_finite() {
                    let mut place = len;
                    while place > 0 && loss < sorted[place - 1] {
                        (sorted[place], place) = (sorted[place - 1], place - 1);
                    }
                    (sorted[place], len) = (loss, len + 1);
                }
            },
        );
        let hits = len as u32;
        // The small addition keeps a product such as 5 × 0.4 from being rounded down to 1.
        let (kept, mut sum) =
            (hits - S::of_integer(hits).mul_add(self.truncation, S::of(1e-4)).truncated(), S::ZERO);
        for i in 0..kept as usize {
            sum += sorted[i];
        }
        self.losses.set(
            memory.work,
            index,
            EnergyLossRecord { dedx: (sum / S::of_integer(kept.max(1))).to_f32(), hits },
        );
    }
}
