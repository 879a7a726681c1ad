//! The kernel that adds the error of the modules' alignment to the measurements.

use algebra::Real;
use vecmem::View;

use super::Measurements;
use crate::kernel::{ItemKernel, Memory};

/// Adds its module's `variances` to those of each measurement.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct WidenMeasurements<S: Real> {
    pub(crate) variances: View<[S; 2]>,
    pub(crate) measurements: Measurements<S>,
}

impl<S: Real> ItemKernel for WidenMeasurements<S> {
    type Item = u32;
    const NAME: &'static str = "widen_measurements";

    fn capacity(&self) -> u32 {
        self.measurements.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let added =
            self.variances.get(memory.constants, self.measurements.module(memory.work, index));
        let mut point = self.measurements.get(memory, index);
        for axis in 0..2 {
            point.variance[axis] += added[axis];
        }
        self.measurements.points.set(memory.work, index, point);
    }
}
