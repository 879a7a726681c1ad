//! The labelling kernel for settings other than the defaults: any algorithm, connectivity, charge
//! threshold or time window, and for masked channels.
//!
//! `docs/clustering.md` describes each algorithm and its accuracy. A *partition* is a group of
//! whole modules that one block labels. Cells are sorted by row and column, and *earlier* refers to
//! that order. A *repeat* is a further cell with the same module and channels.

use simt::{Block, Words};
use traccc_model::records::Algorithm;
use traccc_model::records::{Cell, Counter, NONE, unpack};
use vecmem::{ConstArena, View};

use super::label::flatten;
use super::partition::{Partition, SHARED_CELLS};
use super::{Labelling, SCRATCH_ARRAYS};
use crate::batch::Batch;
use crate::kernel::{BlockKernel, Memory};
use crate::scan::partition_point;

/// The bit of [`Neighbours::starts`] that marks a cell as left out of clustering.
const DROPPED: u32 = 1 << 31;

/// The clustering settings as the kernel uses them: which cells are kept, and which are neighbours.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct LabelSettings {
    pub algorithm: Algorithm,
    /// The greatest Manhattan distance between neighbours, in cells: 1 for 4-connectivity, and 2
    /// for 8-connectivity.
    pub max_distance: u32,
    /// A cell is left out if its charge, summed over its repeats, is below this.
    pub min_charge: f32,
    /// The greatest time difference between neighbours. It applies only if the batch has times.
    pub time_window: f32,
    /// Non-zero to give every cell the same weight in the centroid.
    pub is_digital: u32,
    /// A module with more cells than this in one event is left out. This bounds the work, which
    /// grows with the square of the number of a cell's repeats.
    pub max_module_cells: u32,
}

/// The masked channels of all modules.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct ChannelMasks {
    /// The index in `channels` at which each module begins, and then their number. It is empty if there are none.
    pub starts: View<u32>,
    /// The channels, packed as in a [`Cell`], and sorted within each module.
    pub channels: View<u32>,
}

impl ChannelMasks {
    /// Returns whether the packed `channels` of `module` are masked.
    #[inline(always)]
    fn contain(&self, constants: ConstArena<'_>, module: u32, channels: u32) -> bool {
        let (start, end) =
            (self.starts.get(constants, module), self.starts.get(constants, module + 1));
        let place = start
            + partition_point(
                end - start,
                #[inline(always)]
                |i| self.channels.get(constants, start + i) < channels,
            );
        place < end && self.channels.get(constants, place) == channels
    }
}

/// Labels each cell with the first cell of its cluster under any clustering settings, and counts
/// each module's clusters. One block takes each partition.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LabelWithSettings {
    pub(crate) settings: LabelSettings,
    pub(crate) labelling: Labelling,
    pub(crate) masks: ChannelMasks,
    pub(crate) times: View<f32>,
    pub(crate) batch: Batch,
    pub(crate) modules: u32,
}

impl BlockKernel for LabelWithSettings {
    type Item = u32;
    const NAME: &'static str = "label_with_settings";
    const SHARED_WORDS: u32 = SCRATCH_ARRAYS * SHARED_CELLS;

    fn threads(&self) -> u32 {
        self.labelling.threads
    }

    fn capacity(&self) -> u32 {
        self.labelling.partitions.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.labelling.partitions.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        let partitions = &self.labelling.partitions;
        let partition = partitions.get(memory, index);
        if partition.fits_shared_memory::<u32>() {
            self.label(memory, block, partition, block.shared());
        } else {
            self.label(memory, block, partition, partitions.scratch(memory, &partition));
        }
    }
}

impl LabelWithSettings {
    /// Labels one partition. `scratch` is in shared memory or, for a large partition, in the arena.
    #[inline(always)]
    fn label<W: Words>(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        partition: Partition,
        scratch: W,
    ) {
        let (work, first, n) = (memory.work, partition.first_cell, partition.len);
        let Labelling { partitions, sorted, .. } = self.labelling;
        let [starts, channels, parents, spare] = partition.arrays::<u32, _>(scratch);
        let cells = Neighbours { kernel: self, memory, partition, starts, channels };
        partitions.for_each_cell(
            memory,
            block,
            &partition,
            #[inline(always)]
            |i, run, [start, end]| {
                channels.set(i, sorted.get(work, first + i).channels);
                let is_crowded = end - start > self.settings.max_module_cells;
                if is_crowded && i == start {
                    let event = partitions.cells.runs.get(work, run).slot / self.modules;
                    self.batch.add(memory, event, Counter::CellsLeftOut, end - start);
                }
                let is_masked = !self.masks.starts.is_empty() && {
                    let module = partitions.cells.runs.get(work, run).slot % self.modules;
                    self.masks.contain(memory.constants, module, channels.get(i))
                };
                let is_dropped = is_crowded
                    || is_masked
                    || (self.settings.min_charge > 0.0
                        && cells.charge(i, start, end) < self.settings.min_charge);
                starts.set(i, if is_dropped { start | DROPPED } else { start });
            },
        );
        let (mut labels, mut spare) = match self.settings.algorithm {
            Algorithm::SparseCcl => (cells.sparse_ccl(block, parents), spare),
            Algorithm::HoshenKopelman => (cells.hoshen_kopelman(block, parents), spare),
            Algorithm::IterativeHoshenKopelman => {
                cells.iterative_hoshen_kopelman(block, parents, spare)
            }
            Algorithm::Fconn => (cells.fconn(block, parents, spare), parents),
            _ => cells.forest(block, parents, spare),
        };
        if !self.labelling.seams.0.is_empty() {
            self.labelling.join_across_seams(
                memory,
                block,
                &partition,
                channels,
                labels,
                #[inline(always)]
                |i, j, is_diagonal| {
                    (!is_diagonal || self.settings.max_distance == 2) && cells.may_join(j, i)
                },
            );
            (labels, spare) = flatten(block, n, labels, spare);
        }
        let runs = starts;
        partitions.for_each_cell(
            memory,
            block,
            &partition,
            #[inline(always)]
            |i, run, _| {
                if !cells.is_kept(i) {
                    labels.set(i, NONE);
                }
                runs.set(i, run);
            },
        );
        // For equal weights, each cell gets the charge 1, and its repeats in the same cluster 0.
        if self.settings.is_digital != 0 {
            block.for_each(
                n,
                #[inline(always)]
                |i| {
                    let (mut j, mut is_repeat) = (i, false);
                    while !is_repeat && j > 0 && channels.get(j - 1) == channels.get(i) {
                        j -= 1;
                        is_repeat = labels.get(j) == labels.get(i);
                    }
                    let value = if is_repeat { 0.0 } else { 1.0 };
                    sorted.set(work, first + i, Cell { channels: channels.get(i), value });
                },
            );
        }
        self.labelling.finish::<true, _, _>(
            memory,
            block,
            &partition,
            [runs, labels, spare, channels],
        );
    }
}

/// The sorted cells of one partition, with the tests of which are neighbours.
pub(super) struct Neighbours<'a, W> {
    kernel: &'a LabelWithSettings,
    memory: Memory<'a>,
    partition: Partition,
    /// The first cell of each cell's module, with the bit [`DROPPED`] set for a cell that is left
    /// out.
    starts: W,
    /// The channels of each cell, packed as `row << 16 | column`.
    channels: W,
}

impl<W: Words> Neighbours<'_, W> {
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.partition.len
    }

    /// Returns whether cell `i` takes part in clustering.
    #[inline(always)]
    pub fn is_kept(&self, i: u32) -> bool {
        self.starts.get(i) & DROPPED == 0
    }

    /// Returns whether cells `i` and `j` are within the time window, or the batch has no times.
    #[inline(always)]
    fn are_in_time(&self, i: u32, j: u32) -> bool {
        let (times, work, first) = (self.kernel.times, self.memory.work, self.partition.first_cell);
        times.is_empty()
            || (times.get(work, first + i) - times.get(work, first + j)).abs()
                <= self.kernel.settings.time_window
    }

    /// Returns the total charge of cell `i` and its repeats within the time window. The module's
    /// cells are `start..end`.
    #[inline(always)]
    fn charge(&self, i: u32, start: u32, end: u32) -> f32 {
        let cell =
            |j| self.kernel.labelling.sorted.get(self.memory.work, self.partition.first_cell + j);
        let (own, mut j, mut charge) = (cell(i).channels, i, 0.0);
        while j > start && cell(j - 1).channels == own {
            j -= 1;
        }
        while j < end && cell(j).channels == own {
            charge += if self.are_in_time(i, j) { cell(j).value } else { 0.0 };
            j += 1;
        }
        charge
    }

    /// Returns the difference in rows between cell `j` and the later cell `i`.
    #[inline(always)]
    pub fn rows_between(&self, j: u32, i: u32) -> u32 {
        unpack(self.channels.get(i))[1] - unpack(self.channels.get(j))[1]
    }

    /// Returns whether cell `i` touches the earlier cell `j` of its module.
    #[inline(always)]
    pub fn touch(&self, j: u32, i: u32) -> bool {
        let columns = unpack(self.channels.get(i))[0].abs_diff(unpack(self.channels.get(j))[0]);
        let rows = self.rows_between(j, i);
        (columns | rows) <= 1
            && columns + rows <= self.kernel.settings.max_distance
            && self.may_join(j, i)
    }

    /// Returns whether two cells would be in one cluster if they were neighbours.
    #[inline(always)]
    fn may_join(&self, j: u32, i: u32) -> bool {
        self.is_kept(i) && self.is_kept(j) && self.are_in_time(i, j)
    }

    /// Calls `visit` with each earlier cell that touches cell `i`, going backwards in the sorted
    /// order, until `visit` returns false.
    #[inline(always)]
    pub fn for_each_earlier(&self, i: u32, mut visit: impl FnMut(u32) -> bool) {
        // Cells before the one above and to the left cannot touch.
        let least = self.channels.get(i).saturating_sub(1 << 16 | 1);
        // For a cell that is left out, `DROPPED` puts the start beyond all cells, so the loop does
        // not run.
        let (start, mut j) = (self.starts.get(i), i);
        // The cells after the upper right neighbour and before the left one cannot touch either. In
        // a large partition they are skipped by bisection.
        let between = least + 3..self.channels.get(i).saturating_sub(1);
        while j > start && self.channels.get(j - 1) >= least {
            j -= 1;
            if self.len() > SHARED_CELLS && between.contains(&self.channels.get(j)) {
                j = start
                    + partition_point(
                        j - start,
                        #[inline(always)]
                        |k| self.channels.get(start + k) < between.start,
                    );
                continue;
            }
            if self.touch(j, i) && !visit(j) {
                return;
            }
        }
    }

    /// Calls `visit` with the first cell and the end of each module, with one thread for each
    /// module. All threads of the block must call it.
    #[inline(always)]
    pub fn for_each_module(&self, block: &impl Block, mut visit: impl FnMut(u32, u32)) {
        let (Partition { first_run, end_run, .. }, partitions) =
            (self.partition, &self.kernel.labelling.partitions);
        block.for_each(
            end_run - first_run,
            #[inline(always)]
            |run| {
                let [start, end] =
                    partitions.cells_of(self.memory, &self.partition, first_run + run);
                visit(start, end);
            },
        );
    }
}
