//! Exclusive prefix sums, or *scans*, which turn counts into offsets. The counts are split into
//! *tiles* of equal length, and one block scans each tile.

use algebra::Integer;
use simt::Block;
use vecmem::View;

use crate::kernel::{BlockKernel, DeviceCount, ItemKernel, Memory};

/// The number of counts in a tile.
pub(crate) const TILE: u32 = 2048;

/// An array of counts that becomes offsets in place, with the total stored after the last offset.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Offsets {
    /// The counts or offsets. Its length is the maximum number of counts, plus one for the total.
    pub(crate) values: View<u32>,
    /// The number of counts in use.
    pub(crate) len: DeviceCount,
    /// The sum of all counts, which the scan writes.
    pub(crate) total: DeviceCount,
    /// The sum of each tile. Empty if the counts always fit in one tile.
    pub(crate) tiles: View<u32>,
}

impl Offsets {
    #[inline(always)]
    pub(crate) fn get<I: Integer>(&self, memory: Memory<'_>, i: I) -> I {
        self.values.gather(memory.work, i)
    }

    /// Returns the number of tiles in use. The last tile is never full, and may be empty, so it has
    /// room for the total.
    #[inline(always)]
    fn tile_count(&self, memory: Memory<'_>) -> u32 {
        self.len.get(memory) / TILE + 1
    }

    #[inline(always)]
    fn tile_len(&self, memory: Memory<'_>, tile: u32) -> u32 {
        (self.len.get(memory) - tile * TILE).min(TILE)
    }
}

/// Returns how many indices in `0..len` satisfy `is_before`, by binary search. The indices that
/// satisfy it must precede all those that do not.
#[inline(always)]
pub(crate) fn partition_point(mut len: u32, is_before: impl Fn(u32) -> bool) -> u32 {
    let mut low = 0;
    while len > 0 {
        let half = len / 2;
        (low, len) =
            if is_before(low + half) { (low + half + 1, len - half - 1) } else { (low, half) };
    }
    low
}

/// Sets the counts to zero.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ClearCounts(pub(crate) Offsets);

impl ItemKernel for ClearCounts {
    type Item = u32;
    const NAME: &'static str = "clear_counts";
    const GRAIN: u32 = 1 << 15;

    fn capacity(&self) -> u32 {
        self.0.values.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.0.len.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        self.0.values.set(memory.work, item, 0);
    }
}

/// Sums the counts of each tile: the first step of a scan.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SumTiles(pub(crate) Offsets);

impl BlockKernel for SumTiles {
    type Item = u32;
    const NAME: &'static str = "sum_tiles";

    fn capacity(&self) -> u32 {
        self.0.tiles.len()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.0.tile_count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, tile: u32) {
        let sum = block.sum(self.0.tile_len(memory, tile), |i| self.0.get(memory, tile * TILE + i));
        block.for_each(1, |_| self.0.tiles.set(memory.work, tile, sum));
    }
}

/// Turns the tiles' sums into their offsets: the second step of a scan.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ScanTileSums(pub(crate) Offsets);

impl BlockKernel for ScanTileSums {
    type Item = u32;
    const NAME: &'static str = "scan_tile_sums";
    const THREADS: u32 = 1024;

    fn capacity(&self) -> u32 {
        1
    }

    #[inline(always)]
    fn blocks(&self, _: Memory<'_>) -> u32 {
        1
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, _: u32) {
        let (tiles, work) = (self.0.tiles, memory.work);
        block.scan(
            self.0.tile_count(memory),
            |i| tiles.get(work, i),
            |i, sum, _| tiles.set(work, i, sum),
        );
    }
}

/// Turns each tile's counts into offsets, and writes the total: the last step of a scan.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ScanTiles(pub(crate) Offsets);

impl BlockKernel for ScanTiles {
    type Item = u32;
    const NAME: &'static str = "scan_tiles";

    fn capacity(&self) -> u32 {
        self.0.tiles.len().max(1)
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.0.tile_count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, tile: u32) {
        let (Offsets { values, total, tiles, .. }, work) = (self.0, memory.work);
        let (first, len) = (tile * TILE, self.0.tile_len(memory, tile));
        let before = if tiles.is_empty() { 0 } else { tiles.get(work, tile) };
        let sum = block.scan(
            len,
            |i| values.get(work, first + i),
            |i, sum, _| values.set(work, first + i, before + sum),
        );
        if len < TILE {
            block.for_each(1, |_| {
                values.set(work, first + len, before + sum);
                total.word.set(work, 0, before + sum);
            });
        }
    }
}

/// Returns the length of [`Offsets::tiles`] for up to `capacity` counts.
#[cfg(feature = "std")]
pub(crate) fn tiles_for(capacity: usize) -> usize {
    let tiles = capacity / TILE as usize + 1;
    if tiles > 1 { tiles } else { 0 }
}

#[cfg(feature = "std")]
impl<S: algebra::Real> crate::runtime::Placer<'_, S> {
    /// Allocates an array in `region` for `len` counts, where `len` is at most `capacity`.
    pub(crate) fn offsets(
        &mut self,
        region: crate::runtime::Region,
        len: DeviceCount,
        capacity: usize,
    ) -> Offsets {
        Offsets {
            values: self.view(region, capacity + 1),
            len,
            total: self.count(),
            tiles: self.array(tiles_for(capacity)),
        }
    }
}

#[cfg(feature = "std")]
impl crate::runtime::Launcher<'_> {
    /// Turns `counts` into offsets, by an exclusive prefix sum.
    pub(crate) fn scan(&mut self, counts: Offsets) {
        if !counts.tiles.is_empty() {
            self.blocks(SumTiles(counts));
            self.blocks(ScanTileSums(counts));
        }
        self.blocks(ScanTiles(counts));
    }
}
