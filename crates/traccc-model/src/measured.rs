//! An event that is given as measurements.

use super::{Detector, Event, coordinate_ranges};
use crate::records::GivenMeasurement;
use crate::records::LocalMeasurement;
use crate::records::UNMEASURED;
use crate::results::with_room;

/// The most measurements in an event.
const MAX_MEASUREMENTS: usize = 1 << 26;
/// The range of a variance. Products of several must fit single precision.
const VARIANCES: std::ops::RangeInclusive<f64> = 1e-14..=1e8;
/// mm. A measurement may lie beyond its module's edge by this, half the module, and ten standard deviations.
const MAX_OVERHANG: f64 = 100.0;

/// A measurement that cannot be part of an event.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum MeasurementError {
    /// The detector has no such module.
    #[error("the detector has no module {0}")]
    UnknownModule(u64),
    /// Both variances are infinite.
    #[error("neither coordinate is measured")]
    Empty,
    /// A coordinate makes no sense.
    #[error("{0} is not a position on its module, nor near it")]
    BadPosition(f64),
    /// A variance makes no sense.
    #[error("the variance {0} is not between 1e-14 and 1e8")]
    BadVariance(f64),
    /// The event is full.
    #[error("an event may have at most {MAX_MEASUREMENTS} measurements")]
    TooMany,
    /// The host has no memory for another measurement.
    #[error("out of memory")]
    OutOfMemory,
}

/// Measurements in the kernels' order, and the way to and from the user's.
#[derive(Debug)]
pub(crate) struct Measured {
    /// By module.
    pub points: Vec<GivenMeasurement<f64>>,
    /// When each of those was added.
    pub indices: Vec<u32>,
    /// The inverse of that.
    pub places: Vec<u32>,
}

/// Collects measurements, in any order. Results and hit lists count them in that order.
#[derive(Debug)]
pub struct MeasurementsBuilder<'a> {
    detector: &'a Detector,
    points: Vec<GivenMeasurement<f64>>,
}

impl<'a> MeasurementsBuilder<'a> {
    pub(crate) fn new(detector: &'a Detector) -> Self {
        Self { detector, points: Vec::new() }
    }

    /// Adds a measurement at the coordinates `local` of `module`. A coordinate whose `variance` is
    /// infinite is not measured, and its value is not read. A drift distance has its sign.
    ///
    /// It is taken as it is: no Lorentz shift is applied.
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
        // It walks the module's outline, and most measurements do without.
        let ranges = || coordinate_ranges(&geometry.modules()[module as usize]);
        let is_near = |axis: usize| {
            let (middle, half) = ranges();
            let reach = 2.0 * half[axis] + MAX_OVERHANG + 10.0 * variance[axis].sqrt();
            (local[axis] - middle[axis]).abs() <= reach
        };
        for axis in 0..2 {
            if variance[axis] == f64::INFINITY {
                point.local[axis] = ranges().0[axis];
                point.variance[axis] = UNMEASURED;
            } else if !VARIANCES.contains(&variance[axis]) {
                return Err(MeasurementError::BadVariance(variance[axis]));
            } else if !(local[axis].abs() <= MAX_OVERHANG || is_near(axis)) {
                return Err(MeasurementError::BadPosition(local[axis]));
            }
        }
        self.points.try_reserve(1).or(Err(MeasurementError::OutOfMemory))?;
        self.points.push(GivenMeasurement { point, event: 0, module, to_sorted: 0, padding: 0 });
        Ok(())
    }

    /// The event. Panics if memory is short; see [`try_build`](Self::try_build).
    pub fn build(self) -> Event {
        self.try_build().expect("there is memory to group the measurements by module")
    }

    /// The event, unless memory is short for grouping its measurements by module.
    pub fn try_build(self) -> Result<Event, MeasurementError> {
        let len = self.points.len();
        let room = with_room(len).zip(with_room(len)).zip(with_room(len));
        let ((mut indices, mut places), mut points) = room.ok_or(MeasurementError::OutOfMemory)?;
        indices.extend(0..len as u32);
        indices.sort_unstable_by_key(|&index| (self.points[index as usize].module, index));
        places.resize(len, 0);
        (0..).zip(&indices).for_each(|(place, &index)| places[index as usize] = place);
        points.extend(indices.iter().map(|&index| self.points[index as usize]));
        points.chunk_by_mut(|a, b| a.module == b.module).try_for_each(order_by_position)?;
        Ok(Event::builder(self.detector).build().with_measured(Measured {
            points,
            indices,
            places,
        }))
    }
}

/// Notes the order of one module's measurements by their first measured coordinate.
fn order_by_position(points: &mut [GivenMeasurement<f64>]) -> Result<(), MeasurementError> {
    let position = |index: i32| {
        let point = &points[index as usize].point;
        point.local[usize::from(!point.is_measured(0))]
    };
    let mut order = with_room(points.len()).ok_or(MeasurementError::OutOfMemory)?;
    order.extend(0..points.len() as i32);
    order.sort_unstable_by(|&a, &b| position(a).total_cmp(&position(b)).then(a.cmp(&b)));
    for ((rank, point), index) in (0..).zip(points).zip(order) {
        point.to_sorted = index - rank;
    }
    Ok(())
}
