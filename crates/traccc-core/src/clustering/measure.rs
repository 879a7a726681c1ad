//! Computes the position, the variance and the shape of each cluster.

use core::ops::Range;
use traccc_model::records::{
    CellGrid, Cluster, Counter, LocalMeasurement, UNMEASURED, measures, unpack,
};

use algebra::{Integer, Lanewise, Mask, Real, Scalar, Wide};
use simt::Block;

use super::{ClusterCells, ClusterRange, Measurements};
use crate::batch::Batch;
use crate::kernel::{BlockKernel, ItemKernel, Memory};
use crate::readout::Readout;
use crate::scan::Offsets;

/// Makes each cluster's measurement, with one block for each partition (a group of whole modules).
///
/// On each axis, the position in mm is x₀ + p Σ qᵢ cᵢ / Σ qᵢ, where x₀ is the centre of channel 0,
/// p is the pitch, and cell i has the channel cᵢ and the charge qᵢ. The variance is p²/12. The
/// asymmetry is (q_high − q_low)/(q_high + q_low), where q_high and q_low are the total charges in
/// the cluster's highest and lowest channel on that axis. If the cells are unequal, the position is the
/// charge-weighted mean of their centres, and p in the variance is their mean width.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MakeMeasurements<S: Scalar> {
    pub(crate) readout: Readout<S::Number>,
    pub(crate) cells: ClusterCells,
    pub(crate) measurements: Measurements<S::Number>,
}

impl<S: Scalar> BlockKernel for MakeMeasurements<S> {
    type Item = S::Integer;
    const NAME: &'static str = "make_measurements";
    const THREADS: u32 = 64;

    fn capacity(&self) -> u32 {
        self.cells.partitions.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        let needed = self.measurements.offsets.total.get(memory).into();
        let fits = memory.fits(self.measurements.capacity, needed, self.measurements.points.len());
        if fits { self.cells.partitions.count(memory) } else { 0 }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, index: u32) {
        let partition = self.cells.partitions.get(memory, index);
        let Range { start: first, end } = self.cells.measurements_of(memory, &partition);
        let (clusters, lanes) = (end - first, S::LANES as u32);
        block.for_each(
            clusters.div_ceil(lanes),
            #[inline(always)]
            |group| {
                let i = S::Integer::lane_numbers() + group * lanes;
                let lanes = i.is_below(clusters) | S::Mask::of(lanes == 1);
                let range =
                    self.cells.ranges.gather(memory.work, i.masked(lanes) + partition.first_cell);
                self.measure(memory, lanes, range, i + first);
            },
        );
    }
}

impl<S: Scalar> MakeMeasurements<S> {
    /// Returns the packed channels and the charge of sorted cell `i`.
    #[inline(always)]
    fn cell(&self, memory: Memory<'_>, i: S::Integer) -> (S::Integer, S) {
        (
            Wide::from_lanes(
                #[inline(always)]
                |lane| self.cells.sorted.get(memory.work, i.lane(lane)).channels,
            ),
            S::from_lanes(
                #[inline(always)]
                |lane| Real::of_f32(self.cells.sorted.get(memory.work, i.lane(lane)).value),
            ),
        )
    }

    /// Sets the position and the variance of `point` on `axis`, in the lanes whose module has unequal cells there.
    /// The cluster runs from the channel `low` to `high`.
    #[inline(always)]
    fn measure_unequal(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        (range, module): (ClusterRange<S::Integer>, S::Integer),
        (origin, axis): (S, usize),
        [low, high]: [S::Integer; 2],
        point: &mut LocalMeasurement<S>,
    ) {
        let (readout, constants) = (&self.readout, memory.constants);
        let edges = readout.edges(constants, lanes, module, axis);
        let (start, end) = (
            readout.cell::<S>(constants, edges, low)[0],
            readout.cell::<S>(constants, edges, high)[1],
        );
        let (mut i, mut summing, mut charge, mut moment) =
            (range.first, edges.are_known, S::ZERO, S::ZERO);
        while summing.any() {
            let (label, (channels, value)) =
                (self.cells.labels.gather::<S::Integer>(memory.work, i), self.cell(memory, i));
            let [from, to] = readout.cell::<S>(constants, edges, unpack(channels)[axis]);
            let is_member = summing & label.equals(range.first);
            charge.set_if(is_member, charge + value);
            moment.set_if(is_member, (from + to).mul_add(S::HALF, -start).mul_add(value, moment));
            summing &= i.is_below(range.last);
            i = range.last.lesser(i + 1);
        }
        let mut offset = moment / charge;
        offset.set_if(!(offset.is_finite() & charge.is_finite()), (end - start) * S::HALF);
        let width = (end - start) / S::of_integer(high - low + 1);
        point.local[axis].set_if(edges.are_known, origin + start + offset);
        point.variance[axis].set_if(edges.are_known, width.squared() * S::of(1.0 / 12.0));
    }

    /// Measures one cluster in each of the active `lanes`, and stores it at `index`.
    #[inline(always)]
    fn measure(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        range: ClusterRange<S::Integer>,
        index: S::Integer,
    ) {
        let work = memory.work;
        // Each cell is loaded one iteration early, so that a GPU sums while it waits for memory.
        let (mut i, mut ahead) = (range.first, (range.first, self.cell(memory, range.first)));
        // Channels are taken relative to the first cell, which keeps the sums small.
        let origin = unpack(ahead.1.0);
        let (mut low, mut high, mut previous, mut cells) =
            (origin, origin, ahead.1.0, S::Integer::from(1));
        let (mut charge, mut moment) = (S::ZERO, [S::ZERO; 2]);
        let (mut at_low, mut at_high) = ([S::ZERO; 2], [S::ZERO; 2]);
        let mut summing = lanes;
        while summing.any() {
            let ((label, (channels, value)), next) = (ahead, range.last.lesser(i + 1));
            ahead = (self.cells.labels.gather(work, next), self.cell(memory, next));
            let (is_member, channel) = (summing & label.equals(range.first), unpack(channels));
            // A cell that the input lists several times counts once in the cluster's size.
            cells = cells + S::Integer::count(is_member & !channels.equals(previous));
            previous.set_if(is_member, channels);
            charge.set_if(is_member, charge + value);
            for axis in 0..2 {
                let offset = S::of_integer(channel[axis]) - S::of_integer(origin[axis]);
                moment[axis].set_if(is_member, offset.mul_add(value, moment[axis]));
                let at_end = [
                    is_member & channel[axis].is_at_most(low[axis]),
                    is_member & high[axis].is_at_most(channel[axis]),
                ];
                at_low[axis].set_if(
                    at_end[0],
                    S::select(channel[axis].equals(low[axis]), at_low[axis] + value, value),
                );
                at_high[axis].set_if(
                    at_end[1],
                    S::select(channel[axis].equals(high[axis]), at_high[axis] + value, value),
                );
                low[axis].set_if(at_end[0], channel[axis]);
                high[axis].set_if(at_end[1], channel[axis]);
            }
            summing &= i.is_below(range.last);
            i = next;
        }

        let event = S::Integer::from_lanes(
            #[inline(always)]
            |lane| range.slot.lane(lane) / self.readout.modules(),
        );
        let module = range.slot - event * self.readout.modules();
        let design: CellGrid<S> = self.readout.design(memory.constants, module);
        let mut point = LocalMeasurement { local: [S::ZERO; 2], variance: [S::ZERO; 2] };
        let mut asymmetry = [S::ZERO; 2];
        for axis in 0..2 {
            let mut centre = S::of_integer(origin[axis]) + moment[axis] / charge;
            // If the charges give no finite mean, as when all are 0, take the cluster's middle.
            centre.set_if(
                !(centre.is_finite() & charge.is_finite()),
                S::of_integer(low[axis] + high[axis]) * S::HALF,
            );
            let ratio = (at_high[axis] - at_low[axis]) / (at_high[axis] + at_low[axis]);
            asymmetry[axis].set_if(ratio.is_finite(), ratio);
            point.local[axis] = centre.mul_add(design.pitch[axis], design.origin[axis]);
            let variance = design.pitch[axis].squared() * S::of(1.0 / 12.0);
            point.variance[axis] =
                S::select(measures(design.bins, axis), variance, S::of(UNMEASURED));
        }
        if self.readout.has_unequal_cells() {
            for axis in 0..2 {
                self.measure_unequal(
                    memory,
                    lanes,
                    (range, module),
                    (design.origin[axis], axis),
                    [low[axis], high[axis]],
                    &mut point,
                );
            }
        }
        let cluster = Cluster::new(module, low, high, asymmetry);
        if !self.measurements.sizes.is_empty() {
            self.measurements.sizes.scatter(work, lanes, index, cells);
        }
        self.measurements.points.scatter(work, lanes, index, point);
        self.measurements.clusters.scatter(work, lanes, index, cluster);
        self.measurements.events.scatter(work, lanes, index, event);
    }
}

/// Adds the number of each event's measurements to its counters.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CountMeasurements {
    pub(crate) modules: u32,
    pub(crate) batch: Batch,
    pub(crate) offsets: Offsets,
}

impl ItemKernel for CountMeasurements {
    type Item = u32;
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
