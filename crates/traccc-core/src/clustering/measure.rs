//! From a cluster to its position.

use algebra::Real;
use simt::Block;
use vecmem::View;

use super::{Cluster, Measurements, Members, Partitions, Point, unpack};
use crate::batch::{Batch, Cell, Counter};
use crate::kernel::{BlockKernel, Capacity, ItemKernel, Memory};
use crate::readout::{Readout, UNMEASURED, measures};
use crate::scan::Offsets;

/// Makes each cluster's measurement: the mean of its cells' centres, weighted by charge.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MakeMeasurements<S: Real> {
    pub(crate) readout: Readout<S>,
    pub(crate) partitions: Partitions,
    pub(crate) sorted: View<Cell>,
    pub(crate) labels: View<u32>,
    pub(crate) members: View<Members>,
    pub(crate) measurements: Measurements<S>,
}

impl<S: Real> BlockKernel for MakeMeasurements<S> {
    const NAME: &'static str = "make_measurements";
    const THREADS: u32 = 64;

    fn capacity(&self) -> u32 {
        self.partitions.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        let needed = self.measurements.offsets.total.get(memory).into();
        let fits = memory.fits(Capacity::Measurements, needed, self.measurements.points.len());
        if fits { self.partitions.count(memory) } else { 0 }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        let partition = self.partitions.get(memory, index);
        let (runs, offsets) = (self.partitions.cells.runs, &self.measurements.offsets);
        let first = offsets.get(memory, runs.get(memory.work, partition.first_run).slot);
        let end = offsets.get(memory, runs.get(memory.work, partition.end_run).slot);
        block.for_each(
            end - first,
            #[inline(always)]
            |i| {
                self.measure(
                    memory,
                    self.members.get(memory.work, partition.first_cell + i),
                    first + i,
                )
            },
        );
    }
}

impl<S: Real> MakeMeasurements<S> {
    #[inline(always)]
    fn measure(&self, memory: Memory<'_>, members: Members, index: u32) {
        let work = memory.work;
        // Sums run from the first cell, which keeps them small.
        let origin = unpack(self.sorted.get(work, members.first).channels);
        let (mut low, mut high, mut previous, mut cells) = (origin, origin, 0, 0);
        let (mut charge, mut moment) = (S::ZERO, [S::ZERO; 2]);
        let (mut at_low, mut at_high) = ([S::ZERO; 2], [S::ZERO; 2]);
        // Each cell is loaded a turn early, so that a GPU waits for memory while it sums.
        let mut ahead = (members.first, self.sorted.get(work, members.first));
        for i in members.first..members.last + 1 {
            let ((label, cell), next) = (ahead, members.last.min(i + 1));
            ahead = (self.labels.get(work, next), self.sorted.get(work, next));
            if label == members.first {
                let (channel, value) = (unpack(cell.channels), S::of_f32(cell.value));
                cells += u32::from(i == members.first || cell.channels != previous);
                previous = cell.channels;
                charge += value;
                for axis in 0..2 {
                    let offset = S::of_i32(channel[axis] as i32 - origin[axis] as i32);
                    moment[axis] = offset.mul_add(value, moment[axis]);
                    if channel[axis] <= low[axis] {
                        at_low[axis] =
                            if channel[axis] < low[axis] { value } else { at_low[axis] + value };
                        low[axis] = channel[axis];
                    }
                    if channel[axis] >= high[axis] {
                        at_high[axis] =
                            if channel[axis] > high[axis] { value } else { at_high[axis] + value };
                        high[axis] = channel[axis];
                    }
                }
            }
        }

        let (event, module) =
            (members.slot / self.readout.modules(), members.slot % self.readout.modules());
        let design = self.readout.design(memory.constants, module);
        let mut point = Point { local: [S::ZERO; 2], variance: [S::ZERO; 2] };
        let mut asymmetry = [S::ZERO; 2];
        for axis in 0..2 {
            let mut centre = S::of_i32(origin[axis] as i32) + moment[axis] / charge;
            if !(centre.is_finite() && charge.is_finite()) {
                // No charge to weigh by, as from a binary readout.
                centre = S::of_i32((low[axis] + high[axis]) as i32) * S::HALF;
            }
            let ratio = (at_high[axis] - at_low[axis]) / (at_high[axis] + at_low[axis]);
            asymmetry[axis] = if ratio.is_finite() { ratio } else { S::ZERO };
            point.local[axis] = centre.mul_add(design.pitch[axis], design.origin[axis]);
            point.variance[axis] = if measures(design.bins, axis) {
                design.pitch[axis].squared() * S::of(1.0 / 12.0)
            } else {
                S::of(UNMEASURED)
            };
        }
        let cluster = Cluster::new(module, low, high, asymmetry);
        if !self.measurements.sizes.is_empty() {
            self.measurements.sizes.set(work, index, cells);
        }
        self.measurements.points.set(work, index, point);
        self.measurements.clusters.set(work, index, cluster);
        self.measurements.events.set(work, index, event);
    }
}

/// Tells the host how many measurements each event has.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CountMeasurements {
    pub(crate) modules: u32,
    pub(crate) batch: Batch,
    pub(crate) offsets: Offsets,
}

impl ItemKernel for CountMeasurements {
    const NAME: &'static str = "count_measurements";

    fn capacity(&self) -> u32 {
        self.batch.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.batch.events.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, event: u32) {
        let first = self.offsets.get(memory, event * self.modules);
        let end = self.offsets.get(memory, (event + 1) * self.modules);
        self.batch.add(memory, event, Counter::Measurements, end - first);
    }
}
