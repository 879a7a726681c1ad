//! Sorts cells by cluster where many large clusters are interleaved, so that the work of measuring
//! them stays proportional to the number of cells.
//!
//! A cluster is measured by going through all sorted cells from its first to its last, including
//! those of other clusters in between. If many clusters are stripes that span the same rows, that
//! work grows with the square of the number of cells. The partition (the group of whole modules
//! that one block handles) is then sorted by cluster first. The thresholds affect only speed.

use core::ops::Range;
use traccc_model::records::{Cell, NONE};

use simt::{Block, Words};
use vecmem::View;

use super::partition::Partition;
use super::{ClusterRange, Partitions};
use crate::kernel::{BlockKernel, Memory};
use crate::scan::Offsets;

/// A cluster is widely spread if more than this many cells lie between its first and its last.
const WIDE_SPAN: u32 = 1024;
/// A partition with more widely spread clusters than this is sorted by cluster.
const MAX_WIDE_CLUSTERS: u32 = 16;

/// The labelled cells of a batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct ClusterCells {
    pub partitions: Partitions,
    pub sorted: View<Cell>,
    /// The first cell of each cell's cluster, or `NONE` for a cell in no cluster.
    pub labels: View<u32>,
    /// The range of each cluster. Cluster `k` of a partition is at the index `first_cell + k`.
    pub ranges: View<ClusterRange>,
    /// The index of the first measurement of each slot, `event * modules + module`.
    pub offsets: Offsets,
}

impl ClusterCells {
    /// Returns the indices of the measurements that the clusters of `partition` become.
    #[inline(always)]
    pub(super) fn measurements_of(&self, memory: Memory<'_>, partition: &Partition) -> Range<u32> {
        let runs = self.partitions.cells.runs;
        self.offsets.get(memory, runs.get(memory.work, partition.first_run).slot)
            ..self.offsets.get(memory, runs.get(memory.work, partition.end_run).slot)
    }
}

/// Sorts the cells of a partition by cluster, if it has many widely spread clusters. The cells of
/// one cluster keep their order, so no measurement changes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RegroupCells(pub(crate) ClusterCells);

impl BlockKernel for RegroupCells {
    type Item = u32;
    const NAME: &'static str = "regroup_cells";
    const THREADS: u32 = 32;

    fn capacity(&self) -> u32 {
        self.0.partitions.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.0.partitions.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        let ClusterCells { partitions, sorted, labels, ranges, .. } = self.0;
        let (work, partition) = (memory.work, partitions.get(memory, index));
        if partition.fits_shared_memory::<u32>() {
            return;
        }
        let (first, n) = (partition.first_cell, partition.len);
        let own = self.0.measurements_of(memory, &partition);
        let clusters = own.end - own.start;
        let wide = block.sum(clusters, |cluster| {
            let ClusterRange { first, last, .. } = ranges.get(work, first + cluster);
            u32::from(last - first > WIDE_SPAN)
        });
        if wide <= MAX_WIDE_CLUSTERS {
            return;
        }

        // A counting sort. `sizes` and `starts` are indexed by a cluster's first cell.
        let [sizes, starts, channels, values] =
            partition.arrays::<u32, _>(partitions.scratch(memory, &partition));
        block.for_each(n, |i| sizes.set(i, 0));
        block.for_each(n, |i| {
            if labels.get(work, first + i) != NONE {
                sizes.fetch_add(labels.get(work, first + i) - first, 1);
            }
        });
        block.scan(n, |i| sizes.get(i), |i, start, _| starts.set(i, start));
        // One thread moves all cells, to keep their order. Afterwards `starts` holds the end of
        // each cluster.
        block.for_each(1, |_| {
            for i in first..first + n {
                let (label, cell) = (labels.get(work, i), sorted.get(work, i));
                if label != NONE {
                    let target = starts.get(label - first);
                    starts.set(label - first, target + 1);
                    channels.set(target, cell.channels);
                    values.set(target, cell.value.to_bits());
                }
            }
        });
        block.for_each(clusters, |cluster| {
            let old = ranges.get(work, first + cluster);
            let end = starts.get(old.first - first);
            let start = end - sizes.get(old.first - first);
            for i in start..end {
                let value = f32::from_bits(values.get(i));
                sorted.set(work, first + i, Cell { channels: channels.get(i), value });
                labels.set(work, first + i, first + start);
            }
            let new = ClusterRange { first: first + start, last: first + end - 1, ..old };
            ranges.set(work, first + cluster, new);
        });
    }
}
