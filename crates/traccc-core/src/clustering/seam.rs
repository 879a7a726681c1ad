//! Handles clusters across the *seam* at φ = ±π, on a cylinder or a ring whose cells go all the way
//! round. Such a module is called *closed*.

use algebra::Real;
use simt::Words;
use traccc_model::records::unpack;
use vecmem::{ConstArena, View};

use super::ClusterCells;
use crate::kernel::{BlockKernel, Memory};
use crate::readout::Readout;
use crate::scan::partition_point;

/// For each module and axis, the number of cells if the last one touches the first, and 0
/// otherwise. Only the φ axis can be closed: the first of a cylinder, or the second of a ring. The
/// view is empty if no module is closed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Seams(pub View<[u32; 2]>);

impl Seams {
    /// If cell `i` is in the first φ channel of a closed module, calls `visit` for each cell in the
    /// last φ channel that touches cell `i`, with that cell's index and whether it touches only at
    /// a corner. `slot` is `event * modules + module`. The module's cells are `start..end` of
    /// `channels`, in sorted order, each packed as `row << 16 | column`.
    #[inline(always)]
    pub fn for_each_neighbour(
        &self,
        constants: ConstArena<'_>,
        slot: u32,
        channels: impl Words,
        [start, end]: [u32; 2],
        i: u32,
        mut visit: impl FnMut(u32, bool),
    ) {
        let (bins, [column, row]) =
            (self.0.get(constants, slot % self.0.len()), unpack(channels.get(i)));
        let is_cylinder = bins[0] != 0;
        let (phi_channel, other_channel) = if is_cylinder { (column, row) } else { (row, column) };
        if phi_channel != 0 || bins[0] + bins[1] == 0 {
            return;
        }
        for other in other_channel.saturating_sub(1)..(other_channel + 2).min(1 << 16) {
            let wanted =
                if is_cylinder { other << 16 | (bins[0] - 1) } else { (bins[1] - 1) << 16 | other };
            let mut j = start
                + partition_point(
                    end - start,
                    #[inline(always)]
                    |j| channels.get(start + j) < wanted,
                );
            while j < end && channels.get(j) == wanted {
                visit(j, other != other_channel);
                j += 1;
            }
        }
    }
}

/// Corrects the position of each cluster that lies across a seam. The plain mean of its channels is
/// on the opposite side of the module, so the mean is taken again with the upper half of the φ
/// channels numbered −1, −2, … backwards from the seam.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PlaceSeamClusters<S: Real> {
    pub(crate) seams: Seams,
    pub(crate) readout: Readout<S>,
    pub(crate) cells: ClusterCells,
    pub(crate) measurements: super::Measurements<S>,
}

impl<S: Real> BlockKernel for PlaceSeamClusters<S> {
    type Item = u32;
    const NAME: &'static str = "place_seam_clusters";

    fn capacity(&self) -> u32 {
        self.cells.partitions.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.cells.partitions.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl simt::Block, index: u32) {
        let partition = self.cells.partitions.get(memory, index);
        let own = self.cells.measurements_of(memory, &partition);
        block.for_each(
            own.end - own.start,
            #[inline(always)]
            |i| self.correct(memory, partition.first_cell + i, own.start + i),
        );
    }
}

impl<S: Real> PlaceSeamClusters<S> {
    /// Corrects one cluster, if it lies across a seam. `range_index` is the cluster's index in
    /// [`ClusterCells::ranges`], and `index` is the index of its measurement.
    #[inline(always)]
    fn correct(&self, memory: Memory<'_>, range_index: u32, index: u32) {
        let Memory { constants, work, .. } = memory;
        let cluster = self.measurements.clusters.get(work, index);
        let closed = self.seams.0.get(constants, cluster.module);
        let (is_cylinder, bins) = (closed[0] != 0, closed[0] + closed[1]);
        let phi_channel =
            |channels: u32| if is_cylinder { channels & 0xffff } else { channels >> 16 };
        if phi_channel(cluster.low) != 0 || phi_channel(cluster.high) + 1 != bins {
            return;
        }
        let range = self.cells.ranges.get(work, range_index);
        let (mut charge, mut moment, mut low, mut high) = (S::ZERO, S::ZERO, 0, 0);
        for i in range.first..range.last + 1 {
            if self.cells.labels.get(work, i) == range.first {
                let cell = self.cells.sorted.get(work, i);
                let channel = phi_channel(cell.channels);
                let from_seam = channel as i32 - if 2 * channel < bins { 0 } else { bins as i32 };
                charge += S::of_f32(cell.value);
                moment = S::of_i32(from_seam).mul_add(S::of_f32(cell.value), moment);
                (low, high) = (from_seam.min(low), from_seam.max(high));
            }
        }
        let mut centre = moment / charge;
        if !(centre.is_finite() && charge.is_finite()) {
            // If the charges give no finite mean, as when all are 0, take the middle of the
            // cluster.
            centre = S::of_i32(low + high) * S::HALF;
        }
        if centre < -S::HALF {
            centre += S::of_integer(bins);
        }
        let design = self.readout.design::<S>(constants, cluster.module);
        let mut point = self.measurements.points.get(work, index);
        for axis in 0..2 {
            if closed[axis] != 0 {
                point.local[axis] = centre.mul_add(design.pitch[axis], design.origin[axis]);
            }
        }
        self.measurements.points.set(work, index, point);
    }
}
