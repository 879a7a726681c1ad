//! The times of cells and measurements, on a module that measures time.

use super::ModuleOutput;
use super::charge::FiredCell;
use crate::Hit;
use crate::random::Random;

/// The range of the times of noise, as c·t in mm: a bunch crossing of 25 ns.
const NOISE_WINDOW: std::ops::RangeInclusive<f64> = -3750.0..=3750.0;

/// Returns the time of the first of some `hits`, with a Gaussian error of this `resolution`. With no hits, it is noise.
fn measured<'a>(hits: impl Iterator<Item = &'a Hit>, resolution: f64, random: &mut Random) -> f64 {
    match hits.map(|hit| hit.time).min_by(f64::total_cmp) {
        Some(time) => time + random.gaussian(resolution),
        None => random.uniform(&NOISE_WINDOW),
    }
}

/// Gives each of the `fired` cells of `output` its time, and each measurement the mean of its cells' times. A smeared
/// measurement, which has no cells, gets a time of its own.
pub(super) fn add(
    output: &mut ModuleOutput,
    hits: &[Hit],
    fired: &[FiredCell<'_>],
    resolution: f64,
    random: &mut Random,
) {
    let mut sums = vec![(0.0, 0.0); output.measurements.len()];
    for (cell, fired) in output.cells.iter_mut().zip(fired) {
        let own = fired.deposits.iter().filter_map(|deposit| Some(&hits[deposit.hit?]));
        cell.time = measured(own, resolution, random) as f32;
        let (sum, count) = &mut sums[cell.measurement];
        (*sum, *count) = (*sum + f64::from(cell.time), *count + 1.0);
    }
    for (measurement, (mut sum, mut count)) in output.measurements.iter_mut().zip(sums) {
        if count == 0.0 {
            (sum, count) =
                (measured(measurement.hits.iter().map(|&hit| &hits[hit]), resolution, random), 1.0);
        }
        (measurement.time, measurement.time_variance) =
            (sum / count, resolution * resolution / count);
    }
}
