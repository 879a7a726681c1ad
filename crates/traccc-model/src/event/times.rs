//! Recognises times in a wrong unit, and times too far from 0 for single precision.

use super::Event;
use crate::Detector;

/// The number of times, from the start of an event, that are checked.
const CHECKED_TIMES: usize = 500;
/// The least interquartile range of those times, in units of their resolution. Their errors alone give 1.35.
const MIN_SPREAD: f64 = 0.3;
/// The greatest median of the times, in units of their resolution. Single precision rounds that by half a resolution.
const MAX_MEDIAN: f64 = 8e6;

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
        of_cells.chain(of_measurements).filter(|&(_, time)| time != 0.0 && time.is_finite())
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
        let mut times = Vec::from_iter(in_resolutions.take(CHECKED_TIMES));
        times.sort_unstable_by(f64::total_cmp);
        let quartile = |number: usize| times.get(number * times.len() / 4).copied().unwrap_or(0.0);
        let spread = quartile(3) - quartile(1);
        if quartile(2).abs() > MAX_MEDIAN {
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
            Ok(())
        }
    }
}
