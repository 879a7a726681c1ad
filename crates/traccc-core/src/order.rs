//! Putting tracks that take like ways through the detector side by side.
//!
//! Neighbouring threads of a GPU, and SIMD lanes, then cross the same layers at the same steps. The order among
//! equals is that in which threads came by, and no result depends on it.

use algebra::Real;
use detray::FreeState;
use simt::{Block, Words};
use vecmem::View;

use crate::kernel::{BlockKernel, DeviceCount, Memory};

/// Bins in |η|, of which the last has all beyond `MAX_ETA`.
const ETA_BINS: u32 = 64;
const MAX_ETA: f64 = 3.2;
/// Bins in z0, of this many mm.
const Z0_BINS: u32 = 8;
const Z0_STEP: f64 = 30.0;
const KEYS: u32 = ETA_BINS * Z0_BINS;
/// Items that one block sorts.
const CHUNK: u32 = 1 << 15;

/// The kind of way that a track takes. The two halves of the detector count alike.
#[inline(always)]
pub(crate) fn sort_key<S: Real>(state: &FreeState<S>) -> u32 {
    let inverse_sin = S::ONE / state.direction.perp().greater(S::of(1e-3));
    let cot = state.direction.z.abs() * inverse_sin;
    let z0 = (-cot)
        .mul_add(state.position.perp(), state.position.z * S::ONE.times_sign_of(state.direction.z));
    let eta = ((cot + inverse_sin).ln() * S::of(f64::from(ETA_BINS) / MAX_ETA)).bin(ETA_BINS);
    let z0 = z0.mul_add(S::of(1.0 / Z0_STEP), S::of_i32(Z0_BINS as i32 / 2)).bin(Z0_BINS);
    // Forward tracks are the longest, and should begin first.
    (ETA_BINS - 1 - eta) * Z0_BINS + if eta.is_multiple_of(2) { z0 } else { Z0_BINS - 1 - z0 }
}

/// Items, and the order to do them in.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SortTracks {
    /// Each item's [`sort_key`].
    pub(crate) sort_keys: View<u32>,
    pub(crate) items: View<u32>,
    pub(crate) len: DeviceCount,
}

/// A counting sort.
impl BlockKernel for SortTracks {
    type Item = u32;
    const NAME: &'static str = "sort_tracks";
    const THREADS: u32 = 1024;
    const SHARED_WORDS: u32 = KEYS;

    fn capacity(&self) -> u32 {
        self.sort_keys.len().div_ceil(CHUNK)
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.len.get(memory).div_ceil(CHUNK)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, chunk: u32) {
        let (work, places, first) = (memory.work, block.shared(), chunk * CHUNK);
        let len = CHUNK.min(self.len.get(memory) - first);
        block.for_each(KEYS, |key| places.set(key, 0));
        block.for_each(len, |i| _ = places.fetch_add(self.sort_keys.get(work, first + i), 1));
        block.scan(KEYS, |key| places.get(key), |key, place, _| places.set(key, place));
        block.for_each(len, |i| {
            self.items.set(
                work,
                first + places.fetch_add(self.sort_keys.get(work, first + i), 1),
                first + i,
            );
        });
    }
}
