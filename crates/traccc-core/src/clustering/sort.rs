//! Sorting the cells of each module row by row.

use algebra::Real;
use simt::{Block, Words};
use vecmem::View;

use super::partition::{Partition, SHARED_CELLS};
use super::{Partitions, SCRATCH_ARRAYS, unpack};
use crate::batch::Cell;
use crate::kernel::{BlockKernel, Memory};

/// A bucket sort. A module has as many buckets as cells, spread evenly over its rows, so a bucket
/// holds few cells, and each finds its place by counting those before it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SortCells {
    pub(crate) partitions: Partitions,
    pub(crate) cells_per_row: View<f32>,
    pub(crate) sorted: View<Cell>,
}

impl BlockKernel for SortCells {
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
        if partition.len <= SHARED_CELLS {
            self.sort(memory, block, &partition, block.shared());
        } else {
            self.sort(memory, block, &partition, self.partitions.scratch(memory, &partition));
        }
    }
}

impl SortCells {
    #[inline(always)]
    fn sort(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        partition: &Partition,
        scratch: impl Words,
    ) {
        let (work, first, n) = (memory.work, partition.first_cell, partition.len);
        let cells = self.partitions.cells.cells;
        let [bucket_of, ends, channels, origins] = partition.arrays(scratch);

        block.for_each(n, |i| ends.set(i, 0));
        block.for_each(n, |i| {
            let run = self.partitions.run_of(memory, partition, i);
            let (start, end) =
                (self.partitions.start(memory, run), self.partitions.start(memory, run + 1));
            let row = unpack(cells.get(work, first + i).channels)[1];
            let bucket =
                start - first + (row as f32 * self.cells_per_row.get(work, run)).bin(end - start);
            bucket_of.set(i, bucket);
            ends.fetch_add(bucket, 1);
        });
        block.scan(n, |i| ends.get(i), |i, start, _| ends.set(i, start));
        block.for_each(n, |i| {
            let place = ends.fetch_add(bucket_of.get(i), 1);
            channels.set(place, cells.get(work, first + i).channels);
            origins.set(place, i);
        });
        block.for_each(n, |i| {
            let (cell, bucket) = (cells.get(work, first + i), bucket_of.get(i));
            let start = if bucket == 0 { 0 } else { ends.get(bucket - 1) };
            let mut place = start;
            for other in start..ends.get(bucket) {
                let theirs = channels.get(other);
                place += u32::from(theirs < cell.channels);
                if theirs == cell.channels && origins.get(other) != i {
                    // Repeats go by their value, so that the order in the file changes no sum.
                    let j = origins.get(other);
                    let value = cells.get(work, first + j).value;
                    place += u32::from((value.to_bits(), j) < (cell.value.to_bits(), i));
                }
            }
            self.sorted.set(work, first + place, cell);
        });
    }
}
