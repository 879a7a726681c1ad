//! Groups neighbouring cells into clusters, and makes a measurement of each. `docs/clustering.md`
//! describes the methods.
//!
//! The cells of a batch are cut into *partitions* of whole modules and about equal size. One block
//! sorts and labels a partition in shared memory. If a module with many cells makes a partition too
//! large for shared memory, the same code runs on scratch words in the arena.
//!
//! A *run* is the consecutive cells of one module in one event, and its *slot* is
//! `event * modules + module`. A cell's *label* is the index of the first cell of its cluster. A
//! cell's *column* and *row* are its first and second channel. A *repeat* is a further cell with
//! the same module and channels.

mod algorithms;
mod configurable;
#[cfg(feature = "std")]
pub(crate) mod host;
mod label;
mod measure;
mod partition;
mod regroup;
mod seam;
mod sort;
#[cfg(test)]
mod tests;
mod time_and_charge;
mod widen;

use core::ops::Range;

use algebra::{Integer, Real};
pub use configurable::LabelWithSettings;
pub(crate) use configurable::{ChannelMasks, LabelSettings};
pub use label::LabelClusters;
pub(crate) use label::{ClusterRange, Labelling};
pub use measure::{CountMeasurements, MakeMeasurements};
pub use partition::PartitionCells;
pub(crate) use partition::{PARTITION_CELLS, Partitions, SCRATCH_ARRAYS};
pub(crate) use regroup::ClusterCells;
pub use regroup::RegroupCells;
pub use seam::PlaceSeamClusters;
pub(crate) use seam::Seams;
pub use sort::SortCells;
pub use time_and_charge::{CopyTimes, SumCharges, TimeClusters};
use traccc_model::records::{Cluster, LocalMeasurement};
use vecmem::View;
pub use widen::WidenMeasurements;

use crate::kernel::{Capacity, Memory};
use crate::scan::Offsets;

/// The measurements of a batch, ordered by event, module and first cell.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Measurements<S: Real> {
    /// The index of the first measurement of each slot, `event * modules + module`.
    pub(crate) offsets: Offsets,
    /// The local position and variance of each measurement.
    pub(crate) points: View<LocalMeasurement<S>>,
    /// The module and the cluster shape of each measurement.
    pub(crate) clusters: View<Cluster>,
    /// The event of each measurement.
    pub(crate) events: View<u32>,
    /// The number of cells in each cluster. It is empty unless the measurements are returned to the
    /// host.
    pub(crate) sizes: View<u32>,
    /// The indices of each module's measurements, ordered by their first measured coordinate. It is
    /// empty when the input is cells, since the clusters of strips already come in that order.
    pub(crate) by_position: View<u32>,
    pub(crate) capacity: Capacity,
}

impl<S: Real> Measurements<S> {
    /// Returns the most measurements that the batch can have.
    pub fn capacity(&self) -> u32 {
        self.points.len()
    }

    /// Returns the indices in the batch of the measurements of `event`. `modules` is the number of
    /// modules in the detector.
    #[inline(always)]
    pub fn of_event(&self, memory: Memory<'_>, modules: u32, event: u32) -> Range<u32> {
        self.offsets.get(memory, event * modules)..self.offsets.get(memory, (event + 1) * modules)
    }

    /// Returns the indices in the batch of the measurements of `event` on `module`. `modules` is
    /// the number of modules in the detector.
    #[inline(always)]
    pub fn of_module(
        &self,
        memory: Memory<'_>,
        modules: u32,
        event: u32,
        module: u32,
    ) -> Range<u32> {
        let slot = event * modules + module;
        self.offsets.get(memory, slot)..self.offsets.get(memory, slot + 1)
    }

    /// Returns the local position, in mm, and its variance for the measurement with this index in
    /// the batch.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, index: u32) -> LocalMeasurement<S> {
        self.points.get(memory.work, index)
    }

    /// Returns the module and the cluster shape of the measurement with this index in the batch.
    #[inline(always)]
    pub fn cluster(&self, memory: Memory<'_>, index: u32) -> Cluster {
        self.clusters.get(memory.work, index)
    }

    /// Returns the index of the module that `measurement` is on.
    #[inline(always)]
    pub(crate) fn module<I: Integer>(&self, work: vecmem::Arena<'_>, measurement: I) -> I {
        self.clusters.gather::<Cluster<I>>(work, measurement).module
    }
}
