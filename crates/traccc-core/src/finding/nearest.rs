//! Searching a module for the measurements that a track could have left.

use algebra::{Integer, Lanewise, Mask, Scalar, Wide};
use traccc_model::records::{LocalMeasurement, NONE};

use crate::clustering::Measurements;
use crate::kalman::Expectation;
use crate::kernel::Memory;

/// As a choice of measurement: to take none.
pub(super) const SKIP: u32 = NONE - 1;
/// The fewest measurements that are loaded together, so that a GPU waits for memory once for all.
const GROUP: usize = 8;

/// The two measurements of `slot` with the least plain χ² below `limit`; or `SKIP`.
///
/// The tracks take turns, and the lanes go to the measurements: modules differ too much in their number.
#[inline(always)]
pub(super) fn nearest_two<S: Scalar>(
    memory: Memory<'_>,
    lanes: S::Mask,
    expectation: &Expectation<S>,
    periods: Option<[S; 2]>,
    measurements: &Measurements<S::Number>,
    slot: S::Integer,
    limit: S::Number,
) -> [S::Integer; 2] {
    let (first, end) =
        (measurements.offsets.get(memory, slot), measurements.offsets.get(memory, slot + 1));
    // The first and the last, which for most modules is all.
    for index in [first, end.greater(1u32) - 1] {
        measurements.points.prefetch(memory.work, index);
        measurements.clusters.prefetch(memory.work, index);
    }
    let mut found = [S::Integer::from(SKIP); 2];
    (lanes & first.is_below(end)).for_each(
        #[inline(always)]
        |lane| {
            let (range, expectation) = ([first.lane(lane), end.lane(lane)], expectation.lane(lane));
            let periods = periods.map(
                #[inline(always)]
                |periods| periods.lane(lane),
            );
            let own = for_one_track::<S>(memory, &expectation, periods, measurements, range, limit);
            measurements.clusters.prefetch(memory.work, S::Integer::from(own[0]));
            found.set_if(S::Mask::only(lane), Wide::splat(own));
        },
    );
    found
}

#[inline(always)]
fn for_one_track<S: Scalar>(
    memory: Memory<'_>,
    expectation: &Expectation<S::Number>,
    periods: Option<[S::Number; 2]>,
    measurements: &Measurements<S::Number>,
    [mut first, end]: [u32; 2],
    limit: S::Number,
) -> [u32; 2] {
    let (in_all, group) = (Expectation::<S>::splat(*expectation), GROUP.next_multiple_of(S::LANES));
    let (mut best, mut second) = ((SKIP, limit), (SKIP, limit));
    while first < end {
        let mut near = 0u32;
        for i in 0..group / S::LANES {
            let offset = (i * S::LANES) as u32;
            let index = S::Integer::lane_numbers() + (first + offset);
            let point: LocalMeasurement<S> =
                measurements.points.gather(memory.work, index.lesser(end - 1));
            let point = point.wrapped_towards(in_all.local, periods.map(Wide::splat));
            near |=
                (in_all.is_near(&point, S::splat(limit)) & index.is_below(end)).bits() << offset;
        }
        while near != 0 {
            let index = first + near.trailing_zeros();
            let point = measurements.points.get(memory.work, index);
            let chi2 = expectation.chi2(&point.wrapped_towards(expectation.local, periods));
            if chi2 < second.1 {
                (best, second) =
                    if chi2 < best.1 { ((index, chi2), best) } else { (best, (index, chi2)) };
            }
            near &= near - 1;
        }
        first += group as u32;
    }
    [best.0, second.0]
}
