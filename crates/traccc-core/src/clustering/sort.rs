//! Sorting the cells of each module row by row.

use core::marker::PhantomData;

use algebra::{Integer, Mask, Scalar};
use simt::{Block, Words};
use vecmem::View;

use super::partition::{Partition, SHARED_CELLS, read};
use super::{Partitions, SCRATCH_ARRAYS, unpack};
use crate::batch::{Cell, Cells};
use crate::kernel::{BlockKernel, Memory};

/// A bucket sort. A module has as many buckets as cells, spread evenly over its rows, so a bucket
/// holds few cells, and each finds its place by counting those before it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SortCells<I> {
    pub(crate) partitions: Partitions,
    pub(crate) cells_per_row: View<f32>,
    pub(crate) sorted: View<Cell>,
    /// Empty if those of the cells are.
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
        if partition.is_small::<I>() {
            self.sort::<I>(memory, block, &partition, block.shared());
        } else {
            self.sort::<u32>(
                memory,
                block,
                &partition,
                self.partitions.scratch(memory, &partition),
            );
        }
    }
}

impl<I> SortCells<I> {
    #[inline(always)]
    fn sort<L: Integer>(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        partition: &Partition,
        scratch: impl Words,
    ) {
        let (work, first, n) = (memory.work, partition.first_cell, partition.len);
        let Cells { cells, times, .. } = self.partitions.cells;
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
        block.scan(n, |i| ends.get(i), |i, start, _| ends.set(i, start));
        block.for_each(n, |i| {
            let place = ends.fetch_add(bucket_of.get(i), 1);
            channels.set(place, cells.get(work, first + i).channels);
            origins.set(place, i);
        });
        block.for_each(
            n,
            #[inline(always)]
            |i| {
                let (cell, bucket) = (cells.get(work, first + i), bucket_of.get(i));
                let (start, end) =
                    (if bucket == 0 { 0 } else { ends.get(bucket - 1) }, ends.get(bucket));
                // The lanes go to the bucket's cells.
                let (mut place, mut copies, mut other) = (start, 0, start);
                while other < end {
                    let (theirs, inside) =
                        (read::<L>(channels, other), L::lane_numbers().is_below(end - other));
                    place += (inside & theirs.is_below(cell.channels)).bits().count_ones();
                    copies += (inside & theirs.equals(cell.channels)).bits().count_ones();
                    other += L::Mask::LANES as u32;
                }
                if copies > 1 {
                    // Repeats go by value and time, so that the order in the file changes no sum.
                    let time =
                        |j| if times.is_empty() { 0 } else { times.get(work, first + j).to_bits() };
                    for other in start..end {
                        if channels.get(other) == cell.channels {
                            let j = origins.get(other);
                            let value = cells.get(work, first + j).value;
                            place += u32::from(
                                (value.to_bits(), time(j), j) < (cell.value.to_bits(), time(i), i),
                            );
                        }
                    }
                }
                self.sorted.set(work, first + place, cell);
                if !times.is_empty() {
                    self.sorted_times.set(work, first + place, times.get(work, first + i));
                }
            },
        );
    }
}
