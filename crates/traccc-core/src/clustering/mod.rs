//! From cells to measurements.
//!
//! The cells of a batch are cut into partitions of whole modules and about equal size. One block
//! sorts and labels a partition in shared memory; where a crowded module makes it too large for
//! that, the same code runs on scratch words in the arena.

mod algorithms;
mod family;
mod label;
mod measure;
mod partition;
mod regroup;
mod seam;
mod sort;

use algebra::{Integer, Real, Scalar};
pub(crate) use family::Rule;
pub use family::{Algorithm, LabelByRule};
pub use label::LabelClusters;
pub(crate) use label::{Labelling, Members};
pub use measure::{CountMeasurements, MakeMeasurements};
pub use partition::PartitionCells;
pub(crate) use partition::{PARTITION_CELLS, Partitions, SCRATCH_ARRAYS};
pub(crate) use regroup::ClusterCells;
pub use regroup::RegroupCells;
pub use seam::PlaceSeamClusters;
pub(crate) use seam::Seams;
pub use sort::SortCells;
use vecmem::View;

use crate::readout::UNMEASURED;
use crate::scan::Offsets;

/// A position on a module, with its errors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Point<S: Scalar> {
    /// mm.
    pub local: [S; 2],
    /// mm².
    pub variance: [S; 2],
}

algebra::pod!(Point<S: Scalar> { local, variance });
algebra::wide!(Point<S: Scalar> { local, variance });

impl<S: Scalar> Point<S> {
    /// The same point, with each periodic coordinate within half a period of that of `local`. A period
    /// of 0 marks a coordinate that has none.
    #[inline(always)]
    pub(crate) fn wrapped_towards(mut self, local: [S; 2], periods: Option<[S; 2]>) -> Self {
        let Some(periods) = periods else { return self };
        for axis in 0..2 {
            let distance = local[axis] - self.local[axis];
            let is_across_seam = (S::HALF * periods[axis]).is_below(distance.abs());
            let wrapped = self.local[axis] + periods[axis].times_sign_of(distance);
            self.local[axis].set_if(is_across_seam, wrapped);
        }
        self
    }
}

impl<S: Real> Point<S> {
    #[inline(always)]
    pub(crate) fn is_measured(&self, axis: usize) -> bool {
        self.variance[axis] < S::of(0.5 * UNMEASURED)
    }

    /// Whether it is of a strip or a wire, with only one coordinate measured.
    #[inline(always)]
    pub(crate) fn is_strip(&self) -> bool {
        !(self.is_measured(0) && self.is_measured(1))
    }
}

/// Where a measurement is from, and the shape of its cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub(crate) struct Cluster<I: Integer = u32> {
    pub module: I,
    /// For each axis, in 16 bits; see [`Cluster::asymmetry`].
    pub asymmetries: I,
    /// The least channel on each axis, packed as a cell's.
    pub low: I,
    /// The greatest.
    pub high: I,
}

algebra::pod!(Cluster<I: Integer> { module, asymmetries, low, high });
algebra::wide!(Cluster<I: Integer> { module, asymmetries, low, high });

impl<I: Integer> Cluster<I> {
    const ASYMMETRY_UNIT: f64 = 16384.0;

    #[inline(always)]
    pub fn new<S: Scalar<Integer = I>>(
        module: I,
        low: [I; 2],
        high: [I; 2],
        asymmetry: [S; 2],
    ) -> Self {
        let mut asymmetries = I::from(0);
        for axis in 0..2 {
            let unit = S::of(Self::ASYMMETRY_UNIT);
            asymmetries = asymmetries
                | asymmetry[axis].mul_add(unit, unit + S::HALF).bin((1 << 16).into())
                    << (16 * axis as u32);
        }
        Self { module, asymmetries, low: low[1] << 16 | low[0], high: high[1] << 16 | high[0] }
    }

    /// The charge at the greatest channel less that at the least, over their sum.
    #[inline(always)]
    pub fn asymmetry<S: Scalar<Integer = I>>(&self, axis: usize) -> S {
        S::of_integer(unpack(self.asymmetries)[axis])
            .mul_add(S::of(1.0 / Self::ASYMMETRY_UNIT), -S::ONE)
    }
}

/// `[channel0, channel1]` of packed channels.
#[inline(always)]
pub(crate) fn unpack<I: Integer>(channels: I) -> [I; 2] {
    [channels & 0xffff, channels >> 16]
}

/// The measurements of a batch, ordered by event, module and first cell.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Measurements<S: Real> {
    /// The first measurement of each `event * modules + module`.
    pub(crate) offsets: Offsets,
    pub(crate) points: View<Point<S>>,
    pub(crate) clusters: View<Cluster>,
    pub(crate) events: View<u32>,
    /// The cells of each cluster. Empty unless the host wants them.
    pub(crate) sizes: View<u32>,
    /// Each module's measurements in the order of their first measured coordinate. It is empty for
    /// clusters, since those of strips come in that order.
    pub(crate) by_position: View<u32>,
}

impl<S: Real> Measurements<S> {
    #[inline(always)]
    pub(crate) fn module<I: Integer>(&self, work: vecmem::Arena<'_>, measurement: I) -> I {
        self.clusters.gather::<Cluster<I>>(work, measurement).module
    }
}
