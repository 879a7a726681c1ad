//! The kernel that imports the user's measurements, in place of clustering.

use algebra::Real;
use traccc_model::records::Cluster;
use traccc_model::records::GivenMeasurement;
use vecmem::View;

use crate::clustering::Measurements;
use crate::kernel::{DeviceCount, ItemKernel, Memory};

/// Copies the user's measurements into the arrays that clustering would fill, and counts those of
/// each module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StoreMeasurements<S: Real> {
    /// The number of modules in the detector.
    pub(crate) modules: u32,
    /// The user's measurements, sorted by event and then by module.
    pub(crate) given: View<GivenMeasurement<S>>,
    pub(crate) len: DeviceCount,
    pub(crate) measurements: Measurements<S>,
}

impl<S: Real> ItemKernel for StoreMeasurements<S> {
    type Item = u32;
    const NAME: &'static str = "store_measurements";

    fn capacity(&self) -> u32 {
        self.given.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        let (len, room) = (self.len.get(memory), self.measurements.points.len());
        if memory.fits(self.measurements.capacity, len.into(), room) { len } else { 0 }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, measurements) = (memory.work, &self.measurements);
        let GivenMeasurement { point, event, module, to_sorted, .. } = self.given.get(work, index);
        measurements.points.set(work, index, point);
        measurements.clusters.set(work, index, Cluster::new(module, [0; 2], [0; 2], [S::ZERO; 2]));
        measurements.by_position.set(work, index, index.wrapping_add_signed(to_sorted));
        measurements.events.set(work, index, event);
        if !measurements.sizes.is_empty() {
            measurements.sizes.set(work, index, 0);
        }
        measurements.offsets.values.fetch_add(work, event * self.modules + module, 1);
    }
}
