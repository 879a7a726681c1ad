//! Cutting the cells into partitions of whole modules.

use crate::input::Cells;
use algebra::{Integer, Mask, Real};
use simt::{Block, Words};
use vecmem::{ArenaWords, View};

use crate::kernel::{ItemKernel, Memory};
use crate::readout::Readout;

/// Partition `p` has the modules that start among the cells `p * PARTITION_CELLS..` of this length.
pub(crate) const PARTITION_CELLS: u32 = 1024;
/// The longest array of a partition in shared memory.
pub(super) const SHARED_CELLS: u32 = 2048;
/// Scratch words for each cell.
pub(crate) const SCRATCH_ARRAYS: u32 = 4;

/// The partitions of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Partitions {
    pub cells: Cells,
    /// The first run of each partition, and then the number of runs.
    pub first_runs: View<u32>,
    /// For partitions that shared memory cannot hold.
    pub scratch: View<u32>,
}

/// One partition. It is empty where a module of an earlier one covers it.
#[derive(Clone, Copy)]
pub(super) struct Partition {
    pub first_run: u32,
    pub end_run: u32,
    pub first_cell: u32,
    pub len: u32,
}

impl Partitions {
    #[inline(always)]
    pub(super) fn capacity(&self) -> u32 {
        self.first_runs.len() - 1
    }

    #[inline(always)]
    pub(super) fn count(&self, memory: Memory<'_>) -> u32 {
        self.cells.cell_count.get(memory).div_ceil(PARTITION_CELLS)
    }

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

    /// A phase that calls `visit` with each cell of `partition`, its run, and that run's first cell and end.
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

    #[inline(always)]
    pub(super) fn cells_of(&self, memory: Memory<'_>, partition: &Partition, run: u32) -> [u32; 2] {
        [
            self.start(memory, run) - partition.first_cell,
            self.start(memory, run + 1) - partition.first_cell,
        ]
    }

    /// The run that holds cell `i` of `partition`.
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

    #[inline(always)]
    pub(super) fn scratch<'a>(&self, memory: Memory<'a>, partition: &Partition) -> ArenaWords<'a> {
        let words = memory.work.words(self.scratch);
        words.part(SCRATCH_ARRAYS * partition.first_cell, SCRATCH_ARRAYS * partition.len)
    }
}

impl Partition {
    /// Whether shared memory holds its [`arrays`](Self::arrays).
    #[inline(always)]
    pub fn is_small<I: Integer>(&self) -> bool {
        self.stride::<I>() <= SHARED_CELLS
    }

    /// With room for lanes that start at the last cell.
    #[inline(always)]
    pub fn stride<I: Integer>(&self) -> u32 {
        self.len + (I::Mask::LANES as u32 - 1)
    }

    /// `scratch` as arrays of a word a cell.
    #[inline(always)]
    pub fn arrays<I: Integer, W: Words>(&self, scratch: W) -> [W; SCRATCH_ARRAYS as usize] {
        let n = self.stride::<I>();
        [scratch.part(0, n), scratch.part(n, n), scratch.part(2 * n, n), scratch.part(3 * n, n)]
    }
}

/// The words from `first` on, one in each lane.
#[inline(always)]
pub(super) fn read<I: Integer>(words: impl Words, first: u32) -> I {
    let mut lanes = [I::from(0)];
    words.read(first, bytemuck::cast_slice_mut(&mut lanes));
    lanes[0]
}

#[inline(always)]
pub(super) fn write<I: Integer>(words: impl Words, first: u32, lanes: I) {
    words.write(first, bytemuck::cast_slice(&[lanes]));
}

/// Finds each partition's first run, and each run's cells per row.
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
        for partition in first..last + 1 {
            partitions.first_runs.set(memory.work, partition, run);
        }
    }
}
