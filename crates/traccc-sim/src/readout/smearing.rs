//! Gaussian smearing of hits into measurements, without cells.

use super::{ModuleOutput, Sensor};
use crate::Hit;
use crate::random::Random;

/// Makes one measurement for each hit, followed by one at each point of `noise`.
pub(super) fn read(
    sensor: &Sensor,
    hits: &[Hit],
    noise: impl Iterator<Item = [f64; 2]>,
    sigmas: [f64; 2],
    random: &mut Random,
) -> ModuleOutput {
    let variance = sigmas.map(|sigma| sigma * sigma);
    let smeared = hits.iter().enumerate().map(|(index, hit)| {
        let local = [0, 1].map(|axis| hit.local[axis] + random.gaussian(sigmas[axis]));
        sensor.measurement(local, variance, hits, vec![index])
    });
    let noise = noise.map(|local| sensor.measurement(local, variance, hits, Vec::new()));
    ModuleOutput {
        measurements: smeared.chain(noise).collect(),
        links: (0..hits.len()).map(Some).collect(),
        ..ModuleOutput::default()
    }
}
