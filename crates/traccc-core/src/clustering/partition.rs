//! Cuts the cells of a batch into *partitions* of whole modules, each of which one block sorts and
//! labels.
//!
//! A *run* is the consecutive cells of one module in one event.

use crate::input::Cells;
use algebra::{Integer, Mask, Real};
use simt::{Block, Words};
use vecmem::{ArenaWords, View};

use crate::kernel::{ItemKernel, Memory};
use crate::readout::Readout;

/// The nominal number of cells in a partition. Partition `p` has the modules whose first cell is in
/// `p * PARTITION_CELLS..(p + 1) * PARTITION_CELLS`. It affects only speed.
pub(crate) const PARTITION_CELLS: u32 = 1024;
/// The most cells of a partition that shared memory holds.
pub(super) const SHARED_CELLS: u32 = 2048;
/// The number of scratch words for each cell.
pub(crate) const SCRATCH_ARRAYS: u32 = 4;

/// The partitions of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Partitions {
    pub cells: Cells,
    /// The index of each partition's first run, followed by the total number of runs.
    pub first_runs: View<u32>,
    /// Scratch words for the partitions that shared memory cannot hold.
    pub scratch: View<u32>,
}

/// The runs and the cells of one partition. A partition is empty if no module starts among its
/// [`PARTITION_CELLS`] nominal cells, because a large module of an earlier partition covers them
/// all.
#[derive(Clone, Copy)]
pub(super) struct Partition {
    pub first_run: u32,
    pub end_run: u32,
    pub first_cell: u32,
    pub len: u32,
}

impl Partitions {
    /// Returns the most partitions that the batch can have.
    #[inline(always)]
    pub(super) fn capacity(&self) -> u32 {
        self.first_runs.len() - 1
    }

    /// Returns the number of partitions.
    #[inline(always)]
    pub(super) fn count(&self, memory: Memory<'_>) -> u32 {
        self.cells.cell_count.get(memory).div_ceil(PARTITION_CELLS)
    }

    /// Returns the index in the batch of the first cell of `run`.
    #[inline(always)]
    pub(super) fn start(&self, memory: Memory<'_>, run: u32) -> u32 {
        self.cells.runs.get(memory.work, run).start
    }

    #[inline(always)]
    pub(super) fn get(&self, memory: Memory<'_>, index: u32) -> Partition {
        let first_run = self.first_runs.get(memory.work, index);
        let end_run = self.first_runs.get(memory.work, index + 1);
        let first_cell = self.start(memory, first_run);
        Partition { first_run, end_run, first_cell, len: self.start(memory, end_run) - first_cell }
    }

    /// Calls `visit` with each cell of `partition`, its run, and that run's first cell and end.
    /// Cells are counted from the partition's first. All threads of the block must call it.
    #[inline(always)]
    pub(super) fn for_each_cell<B: Block>(
        &self,
        memory: Memory<'_>,
        block: &B,
        partition: &Partition,
        mut visit: impl FnMut(u32, u32, [u32; 2]),
    ) {
        if B::IS_SERIAL {
            for run in partition.first_run..partition.end_run {
                let cells = self.cells_of(memory, partition, run);
                for i in cells[0]..cells[1] {
                    visit(i, run, cells);
                }
            }
        } else {
            block.for_each(partition.len, |i| {
                let run = self.run_of(memory, partition, i);
                visit(i, run, self.cells_of(memory, partition, run));
            });
        }
    }

    /// Returns the first cell and the end of `run`, counted from the first cell of `partition`.
    #[inline(always)]
    pub(super) fn cells_of(&self, memory: Memory<'_>, partition: &Partition, run: u32) -> [u32; 2] {
        [
            self.start(memory, run) - partition.first_cell,
            self.start(memory, run + 1) - partition.first_cell,
        ]
    }

    /// Returns the run that holds cell `i` of `partition`.
    #[inline(always)]
    fn run_of(&self, memory: Memory<'_>, partition: &Partition, i: u32) -> u32 {
        let (mut low, mut len) = (partition.first_run, partition.end_run - partition.first_run);
        while len > 1 {
            let half = len / 2;
            if self.start(memory, low + half) <= partition.first_cell + i {
                low += half;
            }
            len -= half;
        }
        low
    }

    /// Returns the arena's scratch words that belong to `partition`.
    #[inline(always)]
    pub(super) fn scratch<'a>(&self, memory: Memory<'a>, partition: &Partition) -> ArenaWords<'a> {
        let words = memory.work.words(self.scratch);
        words.part(SCRATCH_ARRAYS * partition.first_cell, SCRATCH_ARRAYS * partition.len)
    }
}

impl Partition {
    /// Returns whether shared memory holds the partition's [`arrays`](Self::arrays).
    #[inline(always)]
    pub fn fits_shared_memory<I: Integer>(&self) -> bool {
        self.stride::<I>() <= SHARED_CELLS
    }

    /// Returns the length of each scratch array, with room for a SIMD load that starts at the last
    /// cell.
    #[inline(always)]
    pub fn stride<I: Integer>(&self) -> u32 {
        self.len + (I::Mask::LANES as u32 - 1)
    }

    /// Splits `scratch` into arrays of one word for each cell.
    #[inline(always)]
    pub fn arrays<I: Integer, W: Words>(&self, scratch: W) -> [W; SCRATCH_ARRAYS as usize] {
        let n = self.stride::<I>();
        [scratch.part(0, n), scratch.part(n, n), scratch.part(2 * n, n), scratch.part(3 * n, n)]
    }
}

/// Returns the words from `first` on, one in each SIMD lane.
#[inline(always)]
pub(super) fn read<I: Integer>(words: impl Words, first: u32) -> I {
    let mut lanes = [I::from(0)];
    words.read(first, bytemuck::cast_slice_mut(&mut lanes));
    lanes[0]
}

/// Stores the SIMD `lanes` in the words from `first` on.
#[inline(always)]
pub(super) fn write<I: Integer>(words: impl Words, first: u32, lanes: I) {
    words.write(first, bytemuck::cast_slice(&[lanes]));
}

/// Finds each partition's first run, and each run's mean number of cells in a row. There is one
/// thread for each run, and one for the entry that marks the end of the last run.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PartitionCells<S: Real> {
    pub(crate) readout: Readout<S>,
    pub(crate) partitions: Partitions,
    pub(crate) cells_per_row: View<f32>,
}

impl<S: Real> ItemKernel for PartitionCells<S> {
    type Item = u32;
    const NAME: &'static str = "partition_cells";

    fn capacity(&self) -> u32 {
        self.partitions.cells.runs.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.partitions.cells.run_count.get(memory) + 1
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, run: u32) {
        let partitions = &self.partitions;
        let own = partitions.cells.runs.get(memory.work, run);
        let first =
            if run == 0 { 0 } else { partitions.start(memory, run - 1) / PARTITION_CELLS + 1 };
        let mut last = own.start / PARTITION_CELLS;
        if run == partitions.cells.run_count.get(memory) {
            last = partitions.count(memory);
        } else {
            let rows =
                self.readout.design::<S>(memory.constants, own.slot % self.readout.modules()).bins
                    [1];
            let cells = partitions.start(memory, run + 1) - own.start;
            self.cells_per_row.set(memory.work, run, cells as f32 / rows as f32);
        }
        // This is the first run of each partition whose nominal first cell comes after the previous
        // run's start, and not after this run's.
        for partition in first..last + 1 {
            partitions.first_runs.set(memory.work, partition, run);
        }
    }
}
