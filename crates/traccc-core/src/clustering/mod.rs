//! From cells to measurements.
//!
//! The cells of a batch are cut into partitions of whole modules and about equal size. One block
//! sorts and labels a partition in shared memory; where a crowded module makes it too large for
//! that, the same code runs on scratch words in the arena.

mod algorithms;
mod family;
#[cfg(feature = "std")]
pub(crate) mod host;
mod label;
mod measure;
mod partition;
mod regroup;
mod seam;
mod sort;

use core::ops::Range;

use algebra::{Integer, Real};
pub use family::LabelByRule;
pub(crate) use family::Rule;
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
use traccc_model::records::{Cluster, LocalMeasurement};
use vecmem::View;

use crate::kernel::{Capacity, Memory};
use crate::scan::Offsets;

/// The measurements of a batch, ordered by event, module and first cell.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Measurements<S: Real> {
    /// The first measurement of each `event * modules + module`.
    pub(crate) offsets: Offsets,
    pub(crate) points: View<LocalMeasurement<S>>,
    pub(crate) clusters: View<Cluster>,
    pub(crate) events: View<u32>,
    /// The cells of each cluster. Empty unless the host wants them.
    pub(crate) sizes: View<u32>,
    /// Each module's measurements in the order of their first measured coordinate. It is empty for
    /// clusters, since those of strips come in that order.
    pub(crate) by_position: View<u32>,
    pub(crate) capacity: Capacity,
}

impl<S: Real> Measurements<S> {
    /// Returns the most measurements that the batch can have.
    pub fn capacity(&self) -> u32 {
        self.points.len()
    }

    /// Returns the indices of the measurements of `event`, in a detector of so many `modules`.
    #[inline(always)]
    pub fn of_event(&self, memory: Memory<'_>, modules: u32, event: u32) -> Range<u32> {
        self.offsets.get(memory, event * modules)..self.offsets.get(memory, (event + 1) * modules)
    }

    /// Returns the indices of the measurements that `event` has on one `module` of `modules`.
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

    /// Returns the local position of the measurement with this index in the batch.
    #[inline(always)]
    pub fn get(&self, memory: Memory<'_>, index: u32) -> LocalMeasurement<S> {
        self.points.get(memory.work, index)
    }

    /// Returns the module and the cluster shape of the measurement with this index in the batch.
    #[inline(always)]
    pub fn cluster(&self, memory: Memory<'_>, index: u32) -> Cluster {
        self.clusters.get(memory.work, index)
    }

    #[inline(always)]
    pub(crate) fn module<I: Integer>(&self, work: vecmem::Arena<'_>, measurement: I) -> I {
        self.clusters.gather::<Cluster<I>>(work, measurement).module
    }
}
