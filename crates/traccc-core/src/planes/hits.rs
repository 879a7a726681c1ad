//! Sorts each module's measurements, and finds those near a line.

use core::ops::Range;

use algebra::{Real, Symmetric2};
use traccc_model::records::{Counter, LocalMeasurement, NONE};

use super::{MARKS, Plane, PlaneSearch};
use crate::finding::log_odds_of_hit;
use crate::kalman::PredictedPosition;
use crate::kernel::{ItemKernel, Memory};
use crate::scan::partition_point;

/// A measurement in the sorted list of its module. The list is sorted by the better measured coordinate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SortedHit<S: Real> {
    /// The value of that coordinate.
    pub key: S,
    /// The greatest variance of that coordinate among the module's measurements.
    pub max_variance: S,
    /// The index of that coordinate.
    pub axis: u32,
    /// The index of the measurement in the batch, or `NONE` if the module has too many.
    pub measurement: u32,
}

algebra::pod!(SortedHit<S: Real> { key, max_variance, axis, measurement });

/// Puts each measurement into the sorted list of its module, and clears its flags and its candidate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SortHits<S: Real> {
    pub(crate) search: PlaneSearch<S>,
    pub(crate) max_module_hits: u32,
}

impl<S: Real> ItemKernel for SortHits<S> {
    type Item = u32;
    const NAME: &'static str = "sort_hits";

    fn capacity(&self) -> u32 {
        self.search.sorted.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        if self.search.candidates.fit(memory) { self.search.candidates.count(memory) } else { 0 }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, measurement: u32) {
        let (work, PlaneSearch { planes, batch, measurements, sorted, .. }) =
            (memory.work, &self.search);
        let (event, module) =
            (measurements.events.get(work, measurement), measurements.module(work, measurement));
        for mark in 0..MARKS {
            self.search.marks.set(work, MARKS * measurement + mark, 0);
        }
        self.search.claims.set(work, measurement, 0);
        self.search.candidates.clear(memory, measurement, event);

        let all = measurements.of_module(memory, planes.detector.modules(), event, module);
        if all.end - all.start > self.max_module_hits {
            if measurement == all.start {
                batch.count(memory, event, Counter::SeedingLimited);
            }
            let left_out =
                SortedHit { key: S::ZERO, max_variance: S::ZERO, axis: 0, measurement: NONE };
            return sorted.set(work, measurement, left_out);
        }
        // A measurement's place is the number of those before it, which each thread can count by itself.
        let own = measurements.get(memory, measurement).local;
        let (mut places, mut variances) = ([all.start; 2], [S::ZERO; 2]);
        for other in all {
            let LocalMeasurement { local, variance } = measurements.get(memory, other);
            for axis in 0..2 {
                let is_before =
                    local[axis] < own[axis] || (local[axis] == own[axis] && other < measurement);
                places[axis] += u32::from(is_before);
                variances[axis] = variances[axis].greater(variance[axis]);
            }
        }
        // A window in a periodic coordinate might wrap around.
        let is_periodic = planes.detector.surfaces().periods(memory.constants, module)[1] > S::ZERO;
        let (place, key, max_variance, axis) = if variances[1] < variances[0] && !is_periodic {
            (places[1], own[1], variances[1], 1)
        } else {
            (places[0], own[0], variances[0], 0)
        };
        sorted.set(work, place, SortedHit { key, max_variance, axis, measurement });
    }
}

/// The measurements of a module that a line may have made.
pub(super) struct Window<S: Real> {
    predicted: PredictedPosition<S>,
    periods: [S; 2],
    /// The density of the module's measurements, as their number and its inverse sizes.
    occupancy: (u32, [S; 2]),
    /// The places in the sorted list that are left to try. They may reach beyond the window.
    pub places: Range<u32>,
    /// The key at which the window ends.
    last_key: S,
    /// The variance of the prediction, divided by that of the measurements.
    pub breadth: S,
    max_chi2: S,
}

/// A measurement within a [`Window`].
#[derive(Clone, Copy)]
pub(super) struct Choice<S: Real> {
    /// Its index in the batch, or `NONE` for taking no hit.
    pub measurement: u32,
    /// What it adds to the log odds of the track.
    pub gain: S,
    pub chi2: S,
    pub point: LocalMeasurement<S>,
}

impl<S: Real> Choice<S> {
    /// Returns the choice of no hit, which adds `gain` to the log odds.
    #[inline(always)]
    pub fn none(gain: S) -> Self {
        Self {
            measurement: NONE,
            gain,
            chi2: S::ZERO,
            point: LocalMeasurement { local: [S::ZERO; 2], variance: [S::ZERO; 2] },
        }
    }
}

impl<S: Real> PlaneSearch<S> {
    /// Returns the places in the sorted list of the measurements on `plane`, or `None` if they are left out.
    #[inline(always)]
    pub(super) fn places(
        &self,
        memory: Memory<'_>,
        event: u32,
        plane: &Plane<S>,
    ) -> Option<Range<u32>> {
        if plane.module == NONE {
            return None;
        }
        let all = self.measurements.of_module(
            memory,
            self.planes.detector.modules(),
            event,
            plane.module,
        );
        (all.is_empty() || self.sorted.get(memory.work, all.start).measurement != NONE)
            .then_some(all)
    }

    /// Returns the window around the position `local`, of this `covariance`, among the `places` of `plane`.
    #[inline(always)]
    pub(super) fn window(
        &self,
        memory: Memory<'_>,
        plane: &Plane<S>,
        mut places: Range<u32>,
        (local, covariance): ([S; 2], Symmetric2<S>),
        max_chi2: S,
    ) -> Window<S> {
        let (count, mut last_key, mut breadth) = (places.end - places.start, S::ZERO, S::ZERO);
        if count > 0 {
            let SortedHit { max_variance, axis, .. } = self.sorted.get(memory.work, places.start);
            let (key, variance) =
                if axis == 0 { (local[0], covariance.0[0]) } else { (local[1], covariance.0[2]) };
            let (reach, first) = ((max_chi2 * (variance + max_variance)).sqrt(), places.start);
            places.start += partition_point(
                count,
                #[inline(always)]
                |i| self.sorted.get(memory.work, first + i).key < key - reach,
            );
            (last_key, breadth) = (key + reach, variance / max_variance);
        }
        Window {
            predicted: PredictedPosition { local, covariance },
            periods: self.planes.detector.surfaces().periods(memory.constants, plane.module),
            occupancy: (count, plane.inverse_size),
            places,
            last_key,
            breadth,
            max_chi2,
        }
    }

    /// Returns the next measurement within `window`, if there is one.
    #[inline(always)]
    pub(super) fn next_in(&self, memory: Memory<'_>, window: &mut Window<S>) -> Option<Choice<S>> {
        let predicted = &window.predicted;
        for place in &mut window.places {
            let SortedHit { key, measurement, .. } = self.sorted.get(memory.work, place);
            if key > window.last_key {
                break;
            }
            let point = self.measurements.get(memory, measurement);
            let point = point.wrapped_towards(predicted.local, Some(window.periods));
            if predicted.is_near(&point, window.max_chi2)
                && predicted.chi2(&point) < window.max_chi2
            {
                let gain =
                    log_odds_of_hit(predicted, &point, window.occupancy.0, window.occupancy.1);
                return Some(Choice { measurement, gain, chi2: predicted.chi2(&point), point });
            }
        }
        None
    }
}
