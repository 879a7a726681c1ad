//! Exact 8-connected components of sorted cells, a thread a cell.

use bytemuck::AnyBitPattern;
use simt::{Block, Words};
use vecmem::View;

use super::partition::{Partition, SHARED_CELLS};
use super::{Partitions, SCRATCH_ARRAYS, unpack};
use crate::NONE;
use crate::batch::Cell;
use crate::kernel::{BlockKernel, Memory};
use crate::scan::Offsets;

/// Links that a cell follows in one round of flattening. Depth falls by this factor each round.
const HOPS: u32 = 8;

/// Where the cells of a cluster are: among `first..=last`, those labelled `first`.
#[derive(Clone, Copy, Debug, AnyBitPattern)]
#[repr(C)]
pub(crate) struct Members {
    pub first: u32,
    pub last: u32,
    pub slot: u32,
}

/// Labels each cell with the first cell of its cluster, and counts each module's clusters.
///
/// A cell links to one earlier neighbour, which makes a forest with no race. Only a cell that joins
/// two trees needs a union, and a union keeps the lower root, so arrival order does not matter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LabelClusters {
    pub(crate) partitions: Partitions,
    pub(crate) sorted: View<Cell>,
    pub(crate) labels: View<u32>,
    /// A partition's clusters, from the index of its first cell on.
    pub(crate) members: View<Members>,
    pub(crate) counts: Offsets,
}

impl BlockKernel for LabelClusters {
    const NAME: &'static str = "label_clusters";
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
            self.label(memory, block, &partition, block.shared());
        } else {
            self.label(memory, block, &partition, self.partitions.scratch(memory, &partition));
        }
    }
}

impl LabelClusters {
    #[inline(always)]
    fn label(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        partition: &Partition,
        scratch: impl Words,
    ) {
        let (work, first, n) = (memory.work, partition.first_cell, partition.len);
        let [channels, runs, mut parents, mut spare] = partition.arrays(scratch);

        block.for_each(n, |i| channels.set(i, self.sorted.get(work, first + i).channels));
        block.for_each(n, |i| {
            let run = self.partitions.run_of(memory, partition, i);
            let (parent, other) =
                earlier_neighbours(channels, self.partitions.start(memory, run) - first, i);
            runs.set(i, run);
            parents.set(i, parent);
            spare.set(i, other);
        });
        block.for_each(n, |i| {
            if spare.get(i) != NONE {
                unite(parents, i, spare.get(i));
            }
        });
        loop {
            let unfinished = block.sum(n, |i| {
                let (mut root, mut hops) = (parents.get(i), 1);
                while hops < HOPS && parents.get(root) != root {
                    (root, hops) = (parents.get(root), hops + 1);
                }
                spare.set(i, root);
                u32::from(hops == HOPS)
            });
            (parents, spare) = (spare, parents);
            if unfinished == 0 {
                break;
            }
        }

        // Kept as a complement, since shared words offer a minimum.
        let (last, ranks) = (spare, channels);
        block.for_each(n, |i| last.set(i, NONE));
        block.for_each(n, |i| {
            self.labels.set(work, first + i, first + parents.get(i));
            if i + 1 == n || parents.get(i + 1) != parents.get(i) {
                last.fetch_min(parents.get(i), !i);
            }
        });
        let clusters = block.scan(
            n,
            |i| u32::from(parents.get(i) == i),
            |i, rank, is_root| {
                ranks.set(i, rank);
                if is_root == 1 {
                    let slot = self.partitions.cells.runs.get(work, runs.get(i)).slot;
                    let members = Members { first: first + i, last: first + !last.get(i), slot };
                    self.members.set(work, first + rank, members);
                }
            },
        );
        block.for_each(partition.end_run - partition.first_run, |i| {
            let run = self.partitions.cells.runs.get(work, partition.first_run + i);
            let end = self.partitions.start(memory, partition.first_run + i + 1) - first;
            let after = if end == n { clusters } else { ranks.get(end) };
            self.counts.values.set(work, run.slot, after - ranks.get(run.start - first));
        });
    }
}

/// The neighbours of cell `i` among `start..i` that it must be joined to: the first is `i` itself
/// if there is none, and the second is `NONE` unless it may be in another tree than the first.
#[inline(always)]
fn earlier_neighbours(channels: impl Words, start: u32, i: u32) -> (u32, u32) {
    let [column, row] = unpack(channels.get(i));
    let (mut left, mut right) = (NONE, NONE);
    let mut j = i;
    while j > start {
        j -= 1;
        let [other_column, other_row] = unpack(channels.get(j));
        if other_row + 1 < row || (other_row < row && other_column + 1 < column) {
            break;
        } else if other_column == column {
            // A repeat, or the cell above: it touches every other earlier neighbour already.
            return (j, NONE);
        } else if other_column + 1 == column {
            left = j;
        } else if other_column == column + 1 {
            right = j;
        }
    }
    if left == NONE { (right.min(i), NONE) } else { (left, right) }
}

/// Joins the trees of `a` and `b` while other threads do the same. Every link leads to a lower
/// index, so each turn of the loop lowers `a + b`.
#[inline(always)]
fn unite(parents: impl Words, mut a: u32, mut b: u32) {
    while a != b {
        let (high, low) = (a.max(b), a.min(b));
        let before = parents.fetch_min(high, low);
        if before == high {
            break;
        }
        // `high` keeps the lower of its two parents, which are now to be joined in their turn.
        (a, b) = (before, low);
    }
}
