//! The kernels that give measurements a time and a charge.

use algebra::Real;
use simt::Block;
use traccc_model::records::{ClusterCharge, Time};
use vecmem::View;

use super::{ClusterCells, ClusterRange, Measurements};
use crate::kernel::{BlockKernel, ItemKernel, Memory};

/// The most sorted cells, from a cluster's first, that are looked at for its time. It bounds the work.
const MAX_TIMED_SPAN: u32 = 1024;
/// The χ² of a cell's time against that of the cluster's greatest charge above which it is from another particle.
const MAX_CELL_CHI2: f64 = 12.0;

impl ClusterCells {
    /// Calls `visit` with the range and the index of the measurement of each cluster of the partition `index`.
    #[inline(always)]
    fn for_each_cluster(
        &self,
        memory: Memory<'_>,
        block: &impl Block,
        index: u32,
        visit: impl Fn(ClusterRange, u32),
    ) {
        let partition = self.partitions.get(memory, index);
        let own = self.measurements_of(memory, &partition);
        block.for_each(
            own.end - own.start,
            #[inline(always)]
            |i| visit(self.ranges.get(memory.work, partition.first_cell + i), own.start + i),
        );
    }
}

/// Gives each cluster the mean time of its cells, with one block for each partition.
///
/// Cells count as independent, unless their times are identical. Those at exactly 0 have no time.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TimeClusters<S: Real> {
    pub(crate) cells: ClusterCells,
    /// The time of each sorted cell.
    pub(crate) cell_times: View<f32>,
    /// The variance of a cell's time on each module, which is infinite if it measures none.
    pub(crate) variances: View<S>,
    pub(crate) times: View<Time<S>>,
}

impl<S: Real> BlockKernel for TimeClusters<S> {
    type Item = u32;
    const NAME: &'static str = "time_clusters";
    const THREADS: u32 = 64;

    fn capacity(&self) -> u32 {
        self.cells.partitions.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        // If they do not fit, the kernel that makes the measurements halts the batch.
        if self.cells.offsets.total.get(memory) <= self.times.len() {
            self.cells.partitions.count(memory)
        } else {
            0
        }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        self.cells.for_each_cluster(
            memory,
            block,
            index,
            #[inline(always)]
            |range, measurement| {
                self.times.set(memory.work, measurement, self.time_of(memory, &range))
            },
        );
    }
}

impl<S: Real> TimeClusters<S> {
    #[inline(always)]
    fn time_of(
        &self,
        memory: Memory<'_>,
        &ClusterRange { first, last, slot, .. }: &ClusterRange,
    ) -> Time<S> {
        let (work, variance) =
            (memory.work, self.variances.get(memory.constants, slot % self.variances.len()));
        let end =
            if variance < S::INFINITY { (last + 1).min(first + MAX_TIMED_SPAN) } else { first };
        let (mut leading, mut greatest) = (0.0, -1.0);
        for i in first..end {
            let (time, charge) =
                (self.cell_times.get(work, i), self.cells.sorted.get(work, i).value);
            let is_greater =
                (self.cells.labels.get(work, i) == first) & (time != 0.0) & (charge > greatest);
            (leading, greatest) = if is_greater { (time, charge) } else { (leading, greatest) };
        }
        if leading == 0.0 {
            return Time::UNMEASURED;
        }
        let (mut sum, mut count, limit) = (S::ZERO, S::ONE, S::of(2.0 * MAX_CELL_CHI2) * variance);
        for i in first..end {
            let time = self.cell_times.get(work, i);
            let difference = S::of_f32(time) - S::of_f32(leading);
            let counts =
                (self.cells.labels.get(work, i) == first) & (time != 0.0) & (time != leading);
            (sum, count) = if counts & (difference.squared() < limit) {
                (sum + difference, count + S::ONE)
            } else {
                (sum, count)
            };
        }
        Time { value: S::of_f32(leading) + sum / count, variance: variance / count }
    }
}

/// Copies the times of given measurements, on the modules that measure time.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CopyTimes<S: Real> {
    pub(crate) measurements: Measurements<S>,
    /// The variance of a cell's time on each module, which is infinite if it measures none.
    pub(crate) variances: View<S>,
    pub(crate) given: View<Time<S>>,
    pub(crate) times: View<Time<S>>,
}

impl<S: Real> ItemKernel for CopyTimes<S> {
    type Item = u32;
    const NAME: &'static str = "copy_times";

    fn capacity(&self) -> u32 {
        self.times.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let module = self.measurements.cluster(memory, index).module;
        let has_time = self.variances.get(memory.constants, module) < S::INFINITY;
        self.times.set(
            memory.work,
            index,
            if has_time { self.given.get(memory.work, index) } else { Time::UNMEASURED },
        );
    }
}

/// Sums the charge of each cluster, with one block for each partition.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SumCharges {
    pub(crate) cells: ClusterCells,
    pub(crate) charges: View<ClusterCharge>,
}

impl BlockKernel for SumCharges {
    type Item = u32;
    const NAME: &'static str = "sum_charges";
    const THREADS: u32 = 64;

    fn capacity(&self) -> u32 {
        self.cells.partitions.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.cells.partitions.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        let (work, cells) = (memory.work, &self.cells);
        cells.for_each_cluster(
            memory,
            block,
            index,
            #[inline(always)]
            |ClusterRange { first, last, .. }, measurement| {
                let mut charge = 0.0;
                for i in first..last + 1 {
                    charge += if cells.labels.get(work, i) == first {
                        cells.sorted.get(work, i).value
                    } else {
                        0.0
                    };
                }
                self.charges.set(work, measurement, ClusterCharge(charge));
            },
        );
    }
}
