//! Sharing charge among cells, by the length of the path in each.

use algebra::Scalar;
use traccc_core::host::Segmentation;

use super::Sensor;
use crate::Hit;
use crate::random::Random;

/// Keeps the path of a particle that runs along a sensor finite.
const MIN_COSINE: f64 = 1e-4;

/// Charge in one cell, from one cause.
pub(super) struct Deposit {
    pub channels: [u32; 2],
    /// In mm.
    pub path: f64,
    /// The place of the hit on the module, or `None` for noise.
    pub hit: Option<usize>,
}

/// A cell above its threshold.
pub(super) struct Fired<'a> {
    pub channels: [u32; 2],
    pub value: f32,
    pub deposits: &'a [Deposit],
}

/// The path through a sensor at right angles, in mm. One of unknown thickness counts as 1.
fn depth(cells: &Segmentation) -> f64 {
    if cells.thickness > 0.0 { cells.thickness } else { 1.0 }
}

/// The cell that has `local` in it, if any does. A strip runs the whole length of its module.
fn channels_at(cells: &Segmentation, local: [f64; 2]) -> Option<[u32; 2]> {
    let channel = |axis: usize| {
        let place = (local[axis] - cells.min[axis]) / cells.pitch()[axis];
        let is_inside = (0.0..f64::from(cells.bins[axis])).contains(&place);
        if cells.is_measured()[axis] { is_inside.then_some(place as u32) } else { Some(0) }
    };
    Some([channel(0)?, channel(1)?])
}

/// Where a straight line from `entry` to `entry + span` passes from one cell to the next, as shares of
/// its length: in rising order, from 0 to 1.
fn cuts(cells: &Segmentation, entry: [f64; 2], span: [f64; 2]) -> Vec<f64> {
    let mut cuts = vec![0.0, 1.0];
    for axis in (0..2).filter(|&axis| span[axis] != 0.0) {
        let pitch = cells.pitch()[axis];
        let (from, by) = ((entry[axis] - cells.min[axis]) / pitch, span[axis] / pitch);
        let first = from.lesser(from + by).ceil().greater(0.0) as i64;
        let last = from.greater(from + by).floor().lesser(f64::from(cells.bins[axis])) as i64;
        cuts.extend((first..=last).map(|edge| (edge as f64 - from) / by));
    }
    cuts.sort_unstable_by(f64::total_cmp);
    cuts
}

/// The path of each of `hits` in each cell.
pub(super) fn of_hits(sensor: &Sensor, cells: &Segmentation, hits: &[Hit]) -> Vec<Deposit> {
    let drifted = |point: [f64; 2]| [0, 1].map(|axis| point[axis] + sensor.lorentz_shift[axis]);
    let mut deposits = Vec::new();
    for (index, &Hit { local, local_direction: direction, .. }) in hits.iter().enumerate() {
        let mut add = |point, path| {
            let channels = channels_at(cells, drifted(point));
            deposits.extend(channels.map(|channels| Deposit { channels, path, hit: Some(index) }));
        };
        if !sensor.is_cartesian() || cells.thickness == 0.0 {
            add(local, depth(cells));
            continue;
        }
        let length = cells.thickness / direction[2].abs().greater(MIN_COSINE);
        let span = [direction[0] * length, direction[1] * length];
        let at = |share: f64| [0, 1].map(|axis| local[axis] + (share - 0.5) * span[axis]);
        for piece in cuts(cells, drifted(at(0.0)), span).windows(2) {
            let middle = at(piece[0].midpoint(piece[1]));
            if piece[1] > piece[0] && sensor.contains(middle) {
                add(middle, (piece[1] - piece[0]) * length);
            }
        }
    }
    deposits
}

/// A random cell, with up to one sensor's depth of charge above the threshold.
pub(super) fn of_noise(
    sensor: &Sensor,
    cells: &Segmentation,
    random: &mut Random,
) -> Option<Deposit> {
    let channels = channels_at(cells, sensor.random_point(random))?;
    let path = cells.threshold + depth(cells) * (1.0 - random.uniform(&(0.0..=1.0)));
    Some(Deposit { channels, path, hit: None })
}

/// Sums the charge in each cell, lets that of particles fluctuate by `spread`, and applies the
/// threshold. Cells come by their second channel, then by their first.
pub(super) fn collect<'a>(
    deposits: &'a mut [Deposit],
    cells: &Segmentation,
    spread: f64,
    random: &mut Random,
) -> Vec<Fired<'a>> {
    deposits.sort_by_key(|deposit| [deposit.channels[1], deposit.channels[0]]);
    let fired = deposits.chunk_by(|a, b| a.channels == b.channels).filter_map(|deposits| {
        let mut charge: f64 = deposits.iter().map(|deposit| deposit.path).sum();
        if deposits.iter().any(|deposit| deposit.hit.is_some()) {
            charge += random.gaussian(spread);
        }
        let value = if cells.is_digital { 1.0 } else { charge as f32 };
        let channels = deposits[0].channels;
        (charge > cells.threshold && value > 0.0).then_some(Fired { channels, value, deposits })
    });
    fired.collect()
}
