//! Labelling by any of a family of algorithms, with any rule for which cells touch.
//!
//! `docs/clustering.md` says how each is read from its source, and how accurate it is.

use simt::{Block, Words};
use traccc_model::records::Algorithm;
use traccc_model::records::{Cell, Counter, NONE, unpack};
use vecmem::View;

use super::label::flatten;
use super::partition::{Partition, SHARED_CELLS};
use super::{Labelling, SCRATCH_ARRAYS};
use crate::batch::Batch;
use crate::kernel::{BlockKernel, Memory};
use crate::scan::partition_point;

/// Marks a cell that is left out, in the word that has its module's first cell.
const DROPPED: u32 = 1 << 31;

/// Which cells count, and which touch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Rule {
    pub algorithm: Algorithm,
    /// The greatest sum of two neighbours' distances in rows and columns: 1, or 2 with diagonals.
    pub reach: u32,
    pub min_charge: f32,
    /// It applies if there are times.
    pub time_window: f32,
    /// Not 0 to give every cell the same weight.
    pub is_digital: u32,
    /// The work grows with the square of a cell's repeats, so a module with more cells is left out.
    pub max_module_cells: u32,
}

/// Labels each cell with the first cell of its cluster, and counts each module's clusters.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LabelByRule {
    pub(crate) rule: Rule,
    pub(crate) labelling: Labelling,
    pub(crate) times: View<f32>,
    pub(crate) batch: Batch,
    pub(crate) modules: u32,
}

impl BlockKernel for LabelByRule {
    type Item = u32;
    const NAME: &'static str = "label_by_rule";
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
        if partition.is_small::<u32>() {
            self.label(memory, block, partition, block.shared());
        } else {
            self.label(memory, block, partition, partitions.scratch(memory, &partition));
        }
    }
}

impl LabelByRule {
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
                let is_crowded = end - start > self.rule.max_module_cells;
                if is_crowded && i == start {
                    let event = partitions.cells.runs.get(work, run).slot / self.modules;
                    self.batch.add(memory, event, Counter::CellsLeftOut, end - start);
                }
                let is_dropped = is_crowded
                    || (self.rule.min_charge > 0.0
                        && cells.charge(i, start, end) < self.rule.min_charge);
                starts.set(i, if is_dropped { start | DROPPED } else { start });
            },
        );
        let (mut labels, mut spare) = match self.rule.algorithm {
            Algorithm::SparseCcl => (cells.sparse_ccl(block, parents), spare),
            Algorithm::HoshenKopelman => (cells.one_pass(block, parents), spare),
            Algorithm::IterativeHoshenKopelman => cells.in_rounds(block, parents, spare),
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
                |i, j, is_diagonal| (!is_diagonal || self.rule.reach == 2) && cells.may_join(j, i),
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
                if !cells.counts(i) {
                    labels.set(i, NONE);
                }
                runs.set(i, run);
            },
        );
        if self.rule.is_digital != 0 {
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

/// The sorted cells of one partition, and which of them touch.
pub(super) struct Neighbours<'a, W> {
    kernel: &'a LabelByRule,
    memory: Memory<'a>,
    partition: Partition,
    /// The first cell of each cell's module, and `DROPPED`.
    starts: W,
    channels: W,
}

impl<W: Words> Neighbours<'_, W> {
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.partition.len
    }

    #[inline(always)]
    pub fn counts(&self, i: u32) -> bool {
        self.starts.get(i) & DROPPED == 0
    }

    #[inline(always)]
    fn are_in_time(&self, i: u32, j: u32) -> bool {
        let (times, work, first) = (self.kernel.times, self.memory.work, self.partition.first_cell);
        times.is_empty()
            || (times.get(work, first + i) - times.get(work, first + j)).abs()
                <= self.kernel.rule.time_window
    }

    /// Of cell `i` and its repeats, which are among `start..end`.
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

    /// The rows from cell `j` on to the later cell `i`.
    #[inline(always)]
    pub fn rows_between(&self, j: u32, i: u32) -> u32 {
        unpack(self.channels.get(i))[1] - unpack(self.channels.get(j))[1]
    }

    /// Whether cell `i` touches the earlier cell `j` of its module.
    #[inline(always)]
    pub fn touch(&self, j: u32, i: u32) -> bool {
        let columns = unpack(self.channels.get(i))[0].abs_diff(unpack(self.channels.get(j))[0]);
        let rows = self.rows_between(j, i);
        (columns | rows) <= 1 && columns + rows <= self.kernel.rule.reach && self.may_join(j, i)
    }

    /// Whether two cells would be in one cluster if they were neighbours.
    #[inline(always)]
    fn may_join(&self, j: u32, i: u32) -> bool {
        self.counts(i) && self.counts(j) && self.are_in_time(i, j)
    }

    /// Calls `visit` with the earlier cells that touch `i`, from the nearest on, while it returns true.
    #[inline(always)]
    pub fn earlier(&self, i: u32, mut visit: impl FnMut(u32) -> bool) {
        // Cells before the one above and to the left cannot touch.
        let least = self.channels.get(i).saturating_sub(1 << 16 | 1);
        // The mark of a cell that is left out puts its start beyond all cells.
        let (start, mut j) = (self.starts.get(i), i);
        // Nor can those between the one above and to the right, and the one to the left.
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

    /// A phase that calls `visit` with the first cell and the end of each module.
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
