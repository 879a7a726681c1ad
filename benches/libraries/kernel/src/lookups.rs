//! The task that looks up a field map at a sequence of points.

use bytemuck::{Pod, Zeroable};
use covfie::Field;
use vecmem::ConstArena;

use crate::Task;

/// Half the side of the cube that walks stay in, in mm.
pub const HALF_SIDE: f32 = 1000.0;

/// A sequence of points that are one `step` apart. A step out of the upper side of the cube wraps
/// around to the lower, so long steps scatter the points. The points are computed, since reading
/// them would cost as much as a look-up.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Walk {
    pub start: [f32; 3],
    pub step: [f32; 3],
}

/// The task that sums `field` over the first `points` points of a walk.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Lookups<F> {
    pub field: F,
    pub points: u32,
}

impl<F: Field<[f32; 3], Value = [f32; 3]> + Sync> Task for Lookups<F> {
    type Input = Walk;
    type Output = [f32; 3];

    #[inline(always)]
    fn run(&self, constants: ConstArena<'_>, walk: Walk) -> [f32; 3] {
        let (mut point, mut sum) = (walk.start, [0.0; 3]);
        for _ in 0..self.points {
            let value = self.field.at(constants, point);
            for axis in 0..3 {
                sum[axis] += value[axis];
                let next = point[axis] + walk.step[axis];
                point[axis] = if next > HALF_SIDE { next - 2.0 * HALF_SIDE } else { next };
            }
        }
        sum
    }
}
