//! Searching a module for the measurements that a track could have left.

use algebra::Real;

use crate::NONE;
use crate::clustering::Measurements;
use crate::kalman::Prediction;
use crate::kernel::Memory;

/// As a choice of measurement: to take none.
pub(super) const SKIP: u32 = NONE - 1;
/// Measurements that are loaded together, so that a GPU waits for memory once for all of them.
const GROUP: u32 = 8;

/// The two measurements of `slot` with the least plain χ² below `limit`; or `SKIP`.
#[inline(always)]
pub(super) fn nearest_two<S: Real>(
    memory: Memory<'_>,
    prediction: &Prediction<S>,
    measurements: &Measurements<S>,
    slot: u32,
    limit: S,
) -> [u32; 2] {
    let (mut first, end) =
        (measurements.offsets.get(memory, slot), measurements.offsets.get(memory, slot + 1));
    let (mut best, mut second) = ((SKIP, limit), (SKIP, limit));
    while first < end {
        let mut near = 0u32;
        for i in 0..GROUP {
            let point = measurements.points.get(memory.work, (first + i).min(end - 1));
            near |= u32::from(prediction.is_near(&point, limit) & (first + i < end)) << i;
        }
        while near != 0 {
            let index = first + near.trailing_zeros();
            let chi2 = prediction.chi2(&measurements.points.get(memory.work, index));
            if chi2 < second.1 {
                (best, second) =
                    if chi2 < best.1 { ((index, chi2), best) } else { (best, (index, chi2)) };
            }
            near &= near - 1;
        }
        first += GROUP;
    }
    [best.0, second.0]
}
