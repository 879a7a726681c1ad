//! Sorts the cells of each module row by row.
//!
//! A cell's column and row are its first and second channel. A *partition* is a group of whole
//! modules that one block handles. A *repeat* is a further cell with the same module and channels.

use crate::input::Cells;
use core::marker::PhantomData;
use traccc_model::records::{Cell, unpack};

use algebra::{Integer, Mask, Scalar};
use simt::{Block, Words};
use vecmem::View;

use super::partition::{Partition, SHARED_CELLS, read};
use super::{Partitions, SCRATCH_ARRAYS};
use crate::kernel::{BlockKernel, Memory};
use crate::scan::partition_point;

/// If a bucket has more cells than this, its partition is merge-sorted instead, since the work of
/// ordering a bucket grows with the square of its size. It affects only speed.
const MAX_BUCKET: u32 = 1024;

/// Sorts each module's cells by row and column, with one block for each partition.
///
/// It is a bucket sort. A module has as many buckets as cells, spread evenly over its rows. A
/// bucket thus holds few cells, and each cell finds its rank by counting the cells of its bucket
/// that precede it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SortCells<I> {
    pub(crate) partitions: Partitions,
    /// For each module with cells in each event, the mean number of cells in a row.
    pub(crate) cells_per_row: View<f32>,
    pub(crate) sorted: View<Cell>,
    /// The times of the sorted cells. It is empty if the batch has no times.
    pub(crate) sorted_times: View<f32>,
    pub(crate) lanes: PhantomData<I>,
}

impl<I: Integer> BlockKernel for SortCells<I> {
    type Item = I;
    const NAME: &'static str = "sort_cells";
    const SHARED_WORDS: u32 = SCRATCH_ARRAYS * SHARED_CELLS;

    fn capacity(&self) -> u32 {
        self.partitions.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.partitions.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        let partition = self.partitions.get(memory, index);
        if partition.fits_shared_memory::<I>() {
            self.sort::<I, false>(memory, block, &partition, block.shared());
        } else {
            self.sort::<u32, true>(
                memory,
                block,
                &partition,
                self.partitions.scratch(memory, &partition),
            );
        }
    }
}

impl<I> SortCells<I> {
    /// Sorts one partition, using the SIMD type `L`. `IS_LARGE` says that the partition does not
    /// fit in shared memory, so that `scratch` is in the arena.
    #[inline(always)]
    fn sort<L: Integer, const IS_LARGE: bool>(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        partition: &Partition,
        scratch: impl Words,
    ) {
        let (work, first, n) = (memory.work, partition.first_cell, partition.len);
        let Cells { cells, times, .. } = self.partitions.cells;
        // `ends` holds each bucket's size, then its start, and finally its end. `channels` and
        // `origins` hold the cells' packed channels and input indices, grouped by bucket.
        let [bucket_of, ends, channels, origins] = partition.arrays::<L, _>(scratch);

        block.for_each(n, |i| ends.set(i, 0));
        self.partitions.for_each_cell(
            memory,
            block,
            partition,
            #[inline(always)]
            |i, run, [start, end]| {
                let row = unpack(cells.get(work, first + i).channels)[1];
                let bucket =
                    start + (row as f32 * self.cells_per_row.get(work, run)).bin(end - start);
                bucket_of.set(i, bucket);
                ends.fetch_add(bucket, 1);
            },
        );
        if IS_LARGE
            && block.sum(
                n,
                #[inline(always)]
                |i| u32::from(ends.get(i) > MAX_BUCKET),
            ) > 0
        {
            return self.merge(memory, block, partition, [bucket_of, channels, origins]);
        }
        block.scan(n, |i| ends.get(i), |i, start, _| ends.set(i, start));
        block.for_each(n, |i| {
            let rank = ends.fetch_add(bucket_of.get(i), 1);
            channels.set(rank, cells.get(work, first + i).channels);
            origins.set(rank, i);
        });
        block.for_each(
            n,
            #[inline(always)]
            |i| {
                let (cell, bucket) = (cells.get(work, first + i), bucket_of.get(i));
                let (start, end) =
                    (if bucket == 0 { 0 } else { ends.get(bucket - 1) }, ends.get(bucket));
                // The SIMD lanes compare this cell with several of the bucket's at once.
                let (mut rank, mut copies, mut other) = (start, 0, start);
                while other < end {
                    let (theirs, inside) =
                        (read::<L>(channels, other), L::lane_numbers().is_below(end - other));
                    rank += (inside & theirs.is_below(cell.channels)).bits().count_ones();
                    copies += (inside & theirs.equals(cell.channels)).bits().count_ones();
                    other += L::Mask::LANES as u32;
                }
                if copies > 1 {
                    // Repeats of a cell are ordered by charge and time, so that their order in the
                    // file changes no sum.
                    let time =
                        |j| if times.is_empty() { 0 } else { times.get(work, first + j).to_bits() };
                    for other in start..end {
                        if channels.get(other) == cell.channels {
                            let j = origins.get(other);
                            let value = cells.get(work, first + j).value;
                            rank += u32::from(
                                (value.to_bits(), time(j), j) < (cell.value.to_bits(), time(i), i),
                            );
                        }
                    }
                }
                self.store(memory, first + rank, first + i, cell);
            },
        );
    }

    /// Merge-sorts a partition into the order that the bucket sort would give. In each round, a
    /// cell finds its rank by bisecting the sorted sequence that its own sequence is merged with.
    #[inline(always)]
    fn merge<W: Words>(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        &Partition { first_cell: first, len: n, .. }: &Partition,
        [bucket_of, mut from, mut to]: [W; 3],
    ) {
        block.for_each(
            n,
            #[inline(always)]
            |i| from.set(i, i),
        );
        let mut width = 1;
        while width < n {
            block.for_each(
                n,
                #[inline(always)]
                |i| {
                    let (own, sibling) = (from.get(i), (i ^ width) & !(width - 1));
                    let key = self.key(memory, first, bucket_of, own);
                    let before = partition_point(
                        width.min(n.saturating_sub(sibling)),
                        #[inline(always)]
                        |j| self.key(memory, first, bucket_of, from.get(sibling + j)) < key,
                    );
                    to.set((i & !width) + before, own);
                },
            );
            (from, to, width) = (to, from, 2 * width);
        }
        block.for_each(
            n,
            #[inline(always)]
            |rank| {
                let i = first + from.get(rank);
                self.store(
                    memory,
                    first + rank,
                    i,
                    self.partitions.cells.cells.get(memory.work, i),
                );
            },
        );
    }

    /// Returns the sort key of cell `i` of the partition that begins at cell `first`. The key
    /// orders by bucket, row, column, charge, time and input index.
    #[inline(always)]
    fn key(
        &self,
        memory: Memory<'_>,
        first: u32,
        bucket_of: impl Words,
        i: u32,
    ) -> (u64, u64, u32) {
        let Cells { cells, times, .. } = self.partitions.cells;
        let cell = cells.get(memory.work, first + i);
        let time = if times.is_empty() { 0 } else { times.get(memory.work, first + i).to_bits() };
        let position = u64::from(bucket_of.get(i)) << 32 | u64::from(cell.channels);
        (position, u64::from(cell.value.to_bits()) << 32 | u64::from(time), i)
    }

    /// Stores `cell`, which is input cell `i` of the batch, at the index `rank` of the sorted
    /// cells.
    #[inline(always)]
    fn store(&self, memory: Memory<'_>, rank: u32, i: u32, cell: Cell) {
        let (work, times) = (memory.work, self.partitions.cells.times);
        self.sorted.set(work, rank, cell);
        if !times.is_empty() {
            self.sorted_times.set(work, rank, times.get(work, i));
        }
    }
}
