//! Measurements that come ready made.

use algebra::Real;
use vecmem::View;

use crate::clustering::{Cluster, Measurements, Point};
use crate::kernel::{Capacity, Count, ItemKernel, Memory};

/// A measurement, and where it is from.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct GivenPoint<S: Real> {
    pub point: Point<S>,
    pub event: u32,
    pub module: u32,
    /// If this is the k-th measurement of its module, the distance from it to the k-th by position.
    pub to_sorted: i32,
    pub padding: u32,
}

algebra::pod!(GivenPoint<S: Real> { point, event, module, to_sorted, padding });

/// Puts measurements where clustering would have, and counts those of each module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AdoptMeasurements<S: Real> {
    pub(crate) modules: u32,
    /// By event and module.
    pub(crate) given: View<GivenPoint<S>>,
    pub(crate) len: Count,
    pub(crate) measurements: Measurements<S>,
}

impl<S: Real> ItemKernel for AdoptMeasurements<S> {
    type Item = u32;
    const NAME: &'static str = "adopt_measurements";

    fn capacity(&self) -> u32 {
        self.given.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        let (len, room) = (self.len.get(memory), self.measurements.points.len());
        if memory.fits(Capacity::Measurements, len.into(), room) { len } else { 0 }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, measurements) = (memory.work, &self.measurements);
        let GivenPoint { point, event, module, to_sorted, .. } = self.given.get(work, index);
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
