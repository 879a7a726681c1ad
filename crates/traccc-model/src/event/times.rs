//! Recognises times in a wrong unit, times without the flight, and times too far from 0 for single precision.

use super::Event;
use crate::Detector;

/// The number of times, from the start of an event, that are checked.
const CHECKED_TIMES: usize = 500;
/// The least interquartile range of those times, in units of their resolution. Their errors alone give 1.35.
const MIN_SPREAD: f64 = 0.3;
/// The greatest median of the times, in units of their resolution. Single precision rounds that by half a resolution.
const MAX_MEDIAN: f64 = 8e6;
/// The fewest modules with a time by which the flight is judged. Of very many, it takes a sample.
const MIN_MODULES: usize = 300;
/// The least difference between the near and the far modules' distances from the origin, in mm and in resolutions.
/// It must be well above the length of a beam spot.
const MIN_LEVER_ARM: [f64; 2] = [200.0, 10.0];
/// The growth of the earliest times with distance is 1 at the speed of light, and 3.3 if they are in ps. Beyond these
/// bounds it shows that the flight is missing, or that unit.
const SLOPES: [f64; 2] = [0.3, 2.9];

/// Returns the quantile of the sorted `values` for this `fraction`, or 0 if there are none.
fn quantile(values: &[f64], fraction: f64) -> f64 {
    values.get((fraction * values.len() as f64) as usize).copied().unwrap_or(0.0)
}

/// Returns `values` in rising order.
fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values
}

fn is_time(time: f64) -> bool {
    time != 0.0 && time.is_finite()
}

impl Event {
    /// Returns the module and the time of each cell or measurement that has one. It is safe on a damaged raw record.
    fn times(&self) -> impl Iterator<Item = (u32, f64)> {
        let (contents, (runs, _, times)) = (self.contents(), self.runs_cells_and_times());
        let (mut runs, mut module) = (runs.peekable(), 0);
        let of_cells = (0..).zip(times).map(move |(cell, &time)| {
            module = runs.next_if(|run| run.0 <= cell).map_or(module, |run| run.1);
            (module, f64::from(time))
        });
        let of_measurements = contents.points.iter().zip(contents.point_times);
        let of_measurements = of_measurements.map(|(point, time)| (point.module, time.value));
        of_cells.chain(of_measurements).filter(|&(_, time)| is_time(time))
    }

    /// Returns the distance from the origin, the first time and the resolution of some modules all over the detector.
    fn sample_of_modules(&self, detector: &Detector) -> Vec<[f64; 3]> {
        let (contents, (runs, _, times)) = (self.contents(), self.runs_cells_and_times());
        let of_cells =
            runs.filter_map(|(cell, module)| Some((module, f64::from(*times.get(cell as usize)?))));
        let of_measurements = contents.points.iter().zip(contents.point_times);
        let all = of_cells.chain(of_measurements.map(|(point, time)| (point.module, time.value)));
        let mut modules = Vec::from_iter(all.filter(|&(_, time)| is_time(time)));
        modules.dedup_by_key(|&mut (module, _)| module);
        let sample = modules.iter().step_by((modules.len() / (2 * MIN_MODULES)).max(1));
        Vec::from_iter(sample.filter_map(|&(module, time)| {
            let resolution = detector.segmentation_at(module)?.time_resolution;
            let distance =
                detector.geometry().modules()[module as usize].transform().translation.norm();
            (resolution > 0.0).then_some([distance, time, resolution])
        }))
    }

    /// Returns the cause if the times do not grow with the distance from the origin as those of collisions do. It
    /// compares the nearest third of the modules with the farthest, by their early hits, which are of fast particles.
    fn check_flight(&self, detector: &Detector) -> Result<(), &'static str> {
        let mut sample = self.sample_of_modules(detector);
        if sample.len() < MIN_MODULES {
            return Ok(());
        }
        sample.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
        let third = sample.len() / 3;
        let (near, far) = (&sample[..third], &sample[sample.len() - third..]);
        let lever_arm = far[third / 2][0] - near[third / 2][0];
        let times = |modules: &[[f64; 3]], slope: f64| {
            sorted(modules.iter().map(|&[distance, time, _]| time - slope * distance))
        };
        // The difference between the far and the near modules' early times, less a flight of this slope.
        let excess =
            |slope: f64| quantile(&times(far, slope), 0.1) - quantile(&times(near, slope), 0.1);
        let far_times = times(far, 0.0);
        if lever_arm < MIN_LEVER_ARM[0] || lever_arm < MIN_LEVER_ARM[1] * far[third / 2][2] {
            Ok(())
        } else if excess(SLOPES[1]) > 0.0 {
            Err(
                "the times grow with distance about three times too fast. They must be c·t in mm, which is 0.29979 \
                 times a time in ps",
            )
        // The times of noise do not grow either, but they are spread widely.
        } else if excess(0.0).abs() < SLOPES[0] * lever_arm
            && quantile(&far_times, 0.5) - quantile(&far_times, 0.1) < SLOPES[0] * lever_arm
        {
            Err(
                "the times do not grow with the distance from the collisions. They must include the time of flight",
            )
        } else {
            Ok(())
        }
    }

    /// Returns the cause if the event's times cannot be right for the resolutions of `detector`.
    #[doc(hidden)]
    pub fn check_times(&self, detector: &Detector) -> Result<(), &'static str> {
        if !detector.has_time() {
            return Ok(());
        }
        let in_resolutions = self.times().filter_map(|(module, time)| {
            let resolution = detector.segmentation_at(module)?.time_resolution;
            (resolution > 0.0).then(|| time / resolution)
        });
        let times = sorted(in_resolutions.take(CHECKED_TIMES));
        let spread = quantile(&times, 0.75) - quantile(&times, 0.25);
        if quantile(&times, 0.5).abs() > MAX_MEDIAN {
            Err(
                "the times are too far from 0 to keep their `time_resolution` in single precision. Count them from \
                 the event's own start",
            )
        // Coarse times may all be equal.
        } else if times.len() == CHECKED_TIMES && spread > 0.0 && spread < MIN_SPREAD {
            Err(
                "the times differ by far less than the modules' `time_resolution`. Both must be c·t in mm, which is \
                 299.79 times a time in ns",
            )
        } else {
            self.check_flight(detector)
        }
    }
}
