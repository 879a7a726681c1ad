//! The search of one module for the measurements nearest to a track's predicted position.

use algebra::{Integer, Lanewise, Mask, Scalar, Wide};
use traccc_model::records::{Cluster, LocalMeasurement, NONE};
use vecmem::View;

use crate::clustering::Measurements;
use crate::kalman::PredictedPosition;
use crate::kernel::Memory;
use crate::readout::SensorPath;

/// The measurement index that stands for taking no hit on a module.
pub(super) const NO_HIT: u32 = NONE - 1;
/// The least number of measurements that are loaded together, so that a GPU waits for memory once
/// for all of them. It affects only speed.
const GROUP: usize = 8;
/// The number of cells by which a cluster may be longer than the track's path in the sensor, and still be
/// found among those [`around`] the track. δ rays and merged clusters need it.
const EXTRA_LENGTH: f64 = 24.0;
/// A bisection stops when this many measurements are left.
const BISECTED: u32 = 2;

/// The measurements of one module that a search considers.
#[derive(Clone, Copy)]
pub(super) struct Choices<I> {
    /// The index of the module's first measurement, and that after its last.
    pub range: [I; 2],
    /// A measurement that has been tried, or `NONE`. Only those with a greater χ² are considered.
    pub after: I,
    /// The flags of the measurements to leave out. It is empty if all are considered.
    pub is_excluded: View<u32>,
}

/// Narrows the `range` of a module's measurements to those that can be within the χ² `limit` of the track.
///
/// Clusters are in the order of their first row, or of their first column if the module has a single row, so
/// a bisection finds both ends. Given measurements have no such order, and their range stays whole.
#[inline(always)]
pub(super) fn around<S: Scalar>(
    memory: Memory<'_>,
    lanes: S::Mask,
    predicted: &PredictedPosition<S>,
    SensorPath { design, path, .. }: &SensorPath<S>,
    measurements: &Measurements<S::Number>,
    range: [S::Integer; 2],
    limit: S::Number,
) -> [S::Integer; 2] {
    let lanes = lanes & !(range[1] - range[0]).is_at_most(GROUP as u32);
    if !lanes.any() || !measurements.by_position.is_empty() {
        return range;
    }
    let (has_rows, variances) = (!design.bins[1].is_at_most(1u32), predicted.variances());
    let mut on_axis = [[S::ZERO; 4]; 2];
    for axis in 0..2 {
        let position = predicted.local[axis] - design.origin[axis];
        on_axis[axis] = [position, variances[axis], design.pitch[axis], path[axis]];
    }
    let [position, variance, pitch, path] = Lanewise::select(has_rows, on_axis[1], on_axis[0]);
    let per_mm = S::ONE / pitch;
    let reach = (variance.mul_add(per_mm.squared(), S::of(1.0 / 12.0)) * S::splat(limit)).sqrt();
    let channels = [
        position.mul_add(per_mm, -reach - path - S::of(EXTRA_LENGTH)),
        position.mul_add(per_mm, reach + S::TWO),
    ];
    let (mut keys, mut brackets) = ([S::Integer::from(0); 2], [range; 2]);
    for end in 0..2 {
        let channel = channels[end].bin((1 << 16).into());
        keys[end] = S::Integer::select(has_rows, channel << 16 | (end as u32 * 0xffff), channel);
    }
    loop {
        let mut is_open = S::Mask::NONE;
        for end in 0..2 {
            let [low, high] = brackets[end];
            let (bisects, middle) = (lanes & !(high - low).is_at_most(BISECTED), (low + high) >> 1);
            let cluster: Cluster<S::Integer> =
                measurements.clusters.gather(memory.work, middle.masked(bisects));
            let is_before = if end == 0 {
                cluster.low.is_below(keys[0])
            } else {
                cluster.low.is_at_most(keys[1])
            };
            brackets[end][0].set_if(bisects & is_before, middle + 1);
            brackets[end][1].set_if(bisects & !is_before, middle);
            is_open |= bisects;
        }
        if !is_open.any() {
            return [brackets[0][0], brackets[1][1]];
        }
    }
}

/// Returns the two measurements with the smallest χ² below `limit`, the better first, or `NO_HIT`
/// in their place. They are not yet corrected for the angle of incidence.
///
/// `periods` are those of the module's periodic coordinates.
///
/// The tracks are handled one after another, with a measurement in each SIMD lane, since modules
/// differ too much in their number of measurements.
#[inline(always)]
pub(super) fn nearest_two<S: Scalar>(
    memory: Memory<'_>,
    lanes: S::Mask,
    predicted: &PredictedPosition<S>,
    periods: Option<[S; 2]>,
    measurements: &Measurements<S::Number>,
    Choices { range: [first, end], after, is_excluded }: Choices<S::Integer>,
    limit: S::Number,
) -> [S::Integer; 2] {
    // On most modules, the first and the last measurement cover all the cache lines.
    for index in [first, end.greater(1u32) - 1] {
        measurements.points.prefetch(memory.work, index);
    }
    let mut found = [S::Integer::from(NO_HIT); 2];
    (lanes & first.is_below(end)).for_each(
        #[inline(always)]
        |lane| {
            let (range, predicted) = ([first.lane(lane), end.lane(lane)], predicted.lane(lane));
            let choices = Choices { range, after: after.lane(lane), is_excluded };
            let periods = periods.map(
                #[inline(always)]
                |periods| periods.lane(lane),
            );
            let nearest =
                for_one_track::<S>(memory, &predicted, periods, measurements, choices, limit);
            measurements.clusters.prefetch(memory.work, S::Integer::from(nearest[0]));
            found.set_if(S::Mask::only(lane), Wide::splat(nearest));
        },
    );
    found
}

/// Does the work of [`nearest_two`] for one track.
#[inline(always)]
fn for_one_track<S: Scalar>(
    memory: Memory<'_>,
    predicted: &PredictedPosition<S::Number>,
    periods: Option<[S::Number; 2]>,
    measurements: &Measurements<S::Number>,
    Choices { range: [mut first, end], after, is_excluded }: Choices<u32>,
    limit: S::Number,
) -> [u32; 2] {
    let (on_all_lanes, group) =
        (PredictedPosition::<S>::splat(*predicted), GROUP.next_multiple_of(S::LANES));
    let (mut best, mut second) = ((NO_HIT, limit), (NO_HIT, limit));
    let mut floor = -S::Number::ONE;
    if after != NONE {
        let point = measurements.points.get(memory.work, after);
        floor = predicted.chi2(&point.wrapped_towards(predicted.local, periods));
    }
    while first < end {
        let mut near = 0u32;
        for i in 0..group / S::LANES {
            let offset = (i * S::LANES) as u32;
            let index = S::Integer::lane_numbers() + (first + offset);
            let point: LocalMeasurement<S> =
                measurements.points.gather(memory.work, index.lesser(end - 1));
            let point = point.wrapped_towards(on_all_lanes.local, periods.map(Wide::splat));
            near |= (on_all_lanes.is_near(&point, S::splat(limit)) & index.is_below(end)).bits()
                << offset;
        }
        while near != 0 {
            let index = first + near.trailing_zeros();
            let point = measurements.points.get(memory.work, index);
            let chi2 = predicted.chi2(&point.wrapped_towards(predicted.local, periods));
            if floor < chi2
                && chi2 < second.1
                && (is_excluded.is_empty() || is_excluded.get(memory.work, index) == 0)
            {
                (best, second) =
                    if chi2 < best.1 { ((index, chi2), best) } else { (best, (index, chi2)) };
            }
            near &= near - 1;
        }
        first += group as u32;
    }
    [best.0, second.0]
}
