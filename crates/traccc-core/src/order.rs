//! Sorting tracks so that those with similar paths through the detector are adjacent.
//!
//! Neighbouring GPU threads and SIMD lanes then cross the same layers at the same steps. The order
//! of tracks with equal sort keys depends on the timing of the threads. No result depends on the
//! order, so the constants here affect only speed.

use algebra::Real;
use detray::FreeState;
use simt::{Block, Words};
use vecmem::View;

use crate::kernel::{BlockKernel, DeviceCount, Memory};

/// The number of bins in |η|. The last bin also holds everything beyond `MAX_ETA`.
const ETA_BINS: u32 = 64;
/// The upper end of the range of |η| that is divided into bins.
const MAX_ETA: f64 = 3.2;
/// The number of bins in the longitudinal impact parameter z0.
const Z0_BINS: u32 = 4;
/// The width of a bin in z0, in mm.
const Z0_BIN_WIDTH: f64 = 45.0;
/// The number of bins in the radius at which a track starts. Each is 1.8 times as far out as the one before.
const RADIUS_BINS: u32 = 4;
/// The end of the first bin in radius, in mm.
const FIRST_RADIUS: f64 = 50.0;
/// The sort key of an item that needs no work. Such items come last.
pub(crate) const IDLE_KEY: u32 = RADIUS_BINS * ETA_BINS * Z0_BINS;
/// The number of distinct sort keys.
const KEYS: u32 = IDLE_KEY + 1;
/// The number of tracks that one block sorts.
const CHUNK: u32 = 1 << 15;

/// Returns a key below [`IDLE_KEY`] from a track's |η| and z0, which together determine the layers that
/// it crosses. Mirror images in z get the same key.
#[inline(always)]
pub(crate) fn sort_key<S: Real>(state: &FreeState<S>) -> u32 {
    // sin θ is kept above 10⁻³, so that a track along the beam has a finite η.
    let inverse_sin = S::ONE / state.direction.perp().greater(S::of(1e-3));
    let cot = state.direction.z.abs() * inverse_sin;
    let z0 = (-cot)
        .mul_add(state.position.perp(), state.position.z * S::ONE.times_sign_of(state.direction.z));
    let eta = ((cot + inverse_sin).ln() * S::of(f64::from(ETA_BINS) / MAX_ETA)).bin(ETA_BINS);
    let z0 = z0.mul_add(S::of(1.0 / Z0_BIN_WIDTH), S::of_i32(Z0_BINS as i32 / 2)).bin(Z0_BINS);
    // Tracks at high |η| are the longest, so they get the lowest keys and start first. The order of
    // the z0 bins reverses from one η bin to the next, so that adjacent keys always belong to
    // similar tracks.
    (ETA_BINS - 1 - eta) * Z0_BINS + if eta.is_multiple_of(2) { z0 } else { Z0_BINS - 1 - z0 }
}

/// Returns the key of a seed, which also tells the layers that it starts on apart. Seeds that start further
/// out are shorter, and more often fake.
#[inline(always)]
pub(crate) fn seed_sort_key<S: Real>(state: &FreeState<S>) -> u32 {
    let ratio = (state.position.perp() * S::of(1.0 / FIRST_RADIUS)).greater(S::HALF);
    let radius = ratio.ln().mul_add(S::of(1.7), S::ONE).bin(RADIUS_BINS);
    radius * ETA_BINS * Z0_BINS + sort_key(state)
}

/// The kernel that sorts tracks by their keys, separately within each chunk of 32,768 tracks.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SortTracks {
    /// Each track's [`sort_key`].
    pub(crate) sort_keys: View<u32>,
    /// The output: the indices of the tracks, in sorted order.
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
        let (work, offsets, first) = (memory.work, block.shared(), chunk * CHUNK);
        let len = CHUNK.min(self.len.get(memory) - first);
        block.for_each(KEYS, |key| offsets.set(key, 0));
        block.for_each(len, |i| _ = offsets.fetch_add(self.sort_keys.get(work, first + i), 1));
        block.scan(KEYS, |key| offsets.get(key), |key, offset, _| offsets.set(key, offset));
        block.for_each(len, |i| {
            self.items.set(
                work,
                first + offsets.fetch_add(self.sort_keys.get(work, first + i), 1),
                first + i,
            );
        });
    }
}
