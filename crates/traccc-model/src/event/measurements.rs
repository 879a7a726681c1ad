//! Building an event from measurements.

use std::sync::Arc;

use super::{Event, Payload};
use crate::allocation::try_with_capacity;
use crate::records::{GivenMeasurement, LocalMeasurement, Time, UNMEASURED};
use crate::{Detector, coordinate_ranges};

/// The most measurements in an event.
const MAX_MEASUREMENTS: usize = 1 << 26;
/// The allowed range of a variance, in mm². Products of several variances must fit single
/// precision.
const VARIANCE_RANGE: std::ops::RangeInclusive<f64> = 1e-14..=1e8;
/// The greatest magnitude of a time, as c·t in mm.
const MAX_TIME: f64 = 1e9;
/// A measurement may lie beyond its module's edge by this margin in mm, plus half the module's
/// width, plus ten standard deviations.
const EDGE_MARGIN: f64 = 100.0;

/// The reason why a measurement cannot be added to an event.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum MeasurementError {
    /// The detector has no module with this identifier.
    #[error("the detector has no module {0}")]
    UnknownModule(u64),
    /// Both variances are infinite, so nothing is measured.
    #[error("neither coordinate is measured")]
    Empty,
    /// A measured coordinate is not finite, or lies far outside its module.
    #[error("{0} is not a position on its module, nor near it")]
    BadPosition(f64),
    /// A variance is neither infinite nor between 10⁻¹⁴ and 10⁸ mm².
    #[error("the variance {0} is not between 1e-14 and 1e8")]
    BadVariance(f64),
    /// A time is not finite, or is beyond 10⁹ mm.
    #[error("the time {0} is not c·t within 1e9 mm")]
    BadTime(f64),
    /// The event already has the most measurements that it can hold, 2²⁶.
    #[error("an event may have at most {MAX_MEASUREMENTS} measurements")]
    TooMany,
    /// The host has no memory for another measurement.
    #[error("out of memory")]
    OutOfMemory,
}

/// The measurements that the user gave, in the kernels' order, with the maps between that order and
/// the user's.
#[derive(Debug)]
pub(crate) struct SortedMeasurements {
    /// The measurements, sorted by module.
    pub points: Vec<GivenMeasurement<f64>>,
    /// The time of each of `points`. It is empty if none has one.
    pub times: Vec<Time<f64>>,
    /// For each of `points`, its index in the order that the user gave.
    pub given_index: Vec<u32>,
    /// For each measurement in the order that the user gave, its index in `points`.
    pub sorted_index: Vec<u32>,
}

/// Builds an [`Event`] from measurements, which may be added in any order. Results and hit lists
/// number them in the order that they were added. [`Event::of_measurements`] starts one.
#[derive(Debug)]
pub struct MeasurementsBuilder<'a> {
    detector: &'a Detector,
    points: Vec<GivenMeasurement<f64>>,
    /// The times of the `points`, up to the last that has one.
    times: Vec<Time<f64>>,
}

impl<'a> MeasurementsBuilder<'a> {
    pub(super) fn new(detector: &'a Detector) -> Self {
        Self { detector, points: Vec::new(), times: Vec::new() }
    }

    /// Adds a measurement at the coordinates `local` of `module`, in mm, with `variance` in mm².
    ///
    /// A coordinate whose variance is infinite is not measured, and its value is ignored. A wire's
    /// drift distance must be signed. The position is used as it is given: no Lorentz shift is
    /// applied.
    ///
    /// # Errors
    ///
    /// Fails if the module is unknown, if a coordinate or a variance is out of range, if neither
    /// coordinate is measured, or if the event is full or memory runs out.
    pub fn measurement(
        &mut self,
        module: u64,
        local: [f64; 2],
        variance: [f64; 2],
    ) -> Result<(), MeasurementError> {
        let geometry = self.detector.geometry();
        let module =
            geometry.module_index(module).ok_or(MeasurementError::UnknownModule(module))?;
        if variance == [f64::INFINITY; 2] {
            return Err(MeasurementError::Empty);
        } else if self.points.len() == MAX_MEASUREMENTS {
            return Err(MeasurementError::TooMany);
        }
        let mut point = LocalMeasurement { local, variance };
        // Computed only when needed, since it walks the module's outline.
        let ranges = || coordinate_ranges(&geometry.modules()[module as usize]);
        let is_near = |axis: usize| {
            let (middle, half) = ranges();
            let reach = 2.0 * half[axis] + EDGE_MARGIN + 10.0 * variance[axis].sqrt();
            (local[axis] - middle[axis]).abs() <= reach
        };
        for axis in 0..2 {
            if variance[axis] == f64::INFINITY {
                point.local[axis] = ranges().0[axis];
                point.variance[axis] = UNMEASURED;
            } else if !VARIANCE_RANGE.contains(&variance[axis]) {
                return Err(MeasurementError::BadVariance(variance[axis]));
            } else if !(local[axis].abs() <= EDGE_MARGIN || is_near(axis)) {
                return Err(MeasurementError::BadPosition(local[axis]));
            }
        }
        self.points.try_reserve(1).or(Err(MeasurementError::OutOfMemory))?;
        self.points.push(GivenMeasurement { point, event: 0, module, to_sorted: 0, padding: 0 });
        Ok(())
    }

    /// Adds a measurement with a `time` and its variance, as c·t in mm and in mm². It counts only on a module
    /// with a [`time_resolution`](crate::Segmentation::time_resolution). An infinite variance stands for no time.
    ///
    /// # Errors
    ///
    /// Fails as [`measurement`](Self::measurement) does, and if the time or its variance is out of range.
    pub fn timed_measurement(
        &mut self,
        module: u64,
        local: [f64; 2],
        variance: [f64; 2],
        [time, time_variance]: [f64; 2],
    ) -> Result<(), MeasurementError> {
        if time_variance == f64::INFINITY {
            return self.measurement(module, local, variance);
        } else if !(-MAX_TIME..=MAX_TIME).contains(&time) {
            return Err(MeasurementError::BadTime(time));
        } else if !VARIANCE_RANGE.contains(&time_variance) {
            return Err(MeasurementError::BadVariance(time_variance));
        }
        let missing = self.points.len() + 1 - self.times.len();
        self.times.try_reserve(missing).or(Err(MeasurementError::OutOfMemory))?;
        self.measurement(module, local, variance)?;
        self.times.resize(self.points.len() - 1, Time::UNMEASURED);
        self.times.push(Time { value: time, variance: time_variance });
        Ok(())
    }

    /// Groups the measurements by module, and returns the event.
    ///
    /// # Panics
    ///
    /// Panics if memory runs out. [`try_build`](Self::try_build) returns an error instead.
    pub fn build(self) -> Event {
        self.try_build().expect("there is memory to group the measurements by module")
    }

    /// Groups the measurements by module, and returns the event.
    ///
    /// # Errors
    ///
    /// [`MeasurementError::OutOfMemory`], if there is not enough memory to group them.
    pub fn try_build(self) -> Result<Event, MeasurementError> {
        let len = self.points.len();
        let vectors =
            try_with_capacity(len).zip(try_with_capacity(len)).zip(try_with_capacity(len));
        let ((mut given_index, mut sorted_index), mut points) =
            vectors.ok_or(MeasurementError::OutOfMemory)?;
        given_index.extend(0..len as u32);
        given_index.sort_unstable_by_key(|&index| (self.points[index as usize].module, index));
        sorted_index.resize(len, 0);
        (0..)
            .zip(&given_index)
            .for_each(|(position, &index)| sorted_index[index as usize] = position);
        points.extend(given_index.iter().map(|&index| self.points[index as usize]));
        points.chunk_by_mut(|a, b| a.module == b.module).try_for_each(order_by_position)?;
        let timed = &given_index[..if self.times.is_empty() { 0 } else { len }];
        let mut times = try_with_capacity(timed.len()).ok_or(MeasurementError::OutOfMemory)?;
        times.extend(
            timed.iter().map(|&index| self.times.get(index as usize).unwrap_or(&Time::UNMEASURED)),
        );
        let sorted = SortedMeasurements { points, times, given_index, sorted_index };
        Ok(Event::new(self.detector, Payload::Measurements(Arc::new(sorted))))
    }
}

/// Sets `to_sorted` in one module's measurements, so that `points[k + points[k].to_sorted]` is the
/// k-th in the order of the first measured coordinate.
fn order_by_position(points: &mut [GivenMeasurement<f64>]) -> Result<(), MeasurementError> {
    let position = |index: i32| {
        let point = &points[index as usize].point;
        point.local[usize::from(!point.is_measured(0))]
    };
    let mut order = try_with_capacity(points.len()).ok_or(MeasurementError::OutOfMemory)?;
    order.extend(0..points.len() as i32);
    order.sort_unstable_by(|&a, &b| position(a).total_cmp(&position(b)).then(a.cmp(&b)));
    for ((rank, point), index) in (0..).zip(points).zip(order) {
        point.to_sorted = index - rank;
    }
    Ok(())
}
