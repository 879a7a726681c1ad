//! Charge sharing among cells, in proportion to the path length in each.

use algebra::Scalar;
use traccc_model::Segmentation;

use super::Sensor;
use crate::Hit;
use crate::random::Random;

/// Lower limit on the cosine of the incidence angle, which keeps the path of a grazing particle
/// finite.
const MIN_COSINE: f64 = 1e-4;

/// The charge that one hit, or noise, deposits in one cell.
pub(super) struct Deposit {
    pub channels: [u32; 2],
    /// The charge, as a path length in mm.
    pub path: f64,
    /// Index of the hit among the module's hits, or `None` for noise.
    pub hit: Option<usize>,
}

/// A cell above its threshold.
pub(super) struct FiredCell<'a> {
    pub channels: [u32; 2],
    /// The reported charge, as a path length in mm, or 1 for a binary readout.
    pub value: f32,
    /// The deposits that make up the charge.
    pub deposits: &'a [Deposit],
}

/// Returns the path length at normal incidence, in mm. An unknown thickness counts as 1 mm.
fn thickness(segmentation: &Segmentation) -> f64 {
    if segmentation.thickness > 0.0 { segmentation.thickness } else { 1.0 }
}

/// Returns the channels of the cell that contains `local`, if any. A strip spans the whole length
/// of its module.
fn channels_at(sensor: &Sensor, segmentation: &Segmentation, local: [f64; 2]) -> Option<[u32; 2]> {
    let channel = |axis: usize| {
        let place = (local[axis] - segmentation.min[axis]) / segmentation.pitch()[axis];
        let is_inside = (0.0..f64::from(segmentation.bins[axis])).contains(&place);
        let channel = sensor
            .unequal_cells(axis)
            .map_or(place as u32, |cells| cells.nearest_channel(local[axis]));
        if segmentation.is_measured()[axis] { is_inside.then_some(channel) } else { Some(0) }
    };
    Some([channel(0)?, channel(1)?])
}

/// Returns the points where the line from `entry` to `entry + span` crosses cell boundaries, as
/// ascending fractions of its length. The list includes 0 and 1.
fn cell_crossings(
    sensor: &Sensor,
    segmentation: &Segmentation,
    entry: [f64; 2],
    span: [f64; 2],
) -> Vec<f64> {
    let mut cell_crossings = vec![0.0, 1.0];
    for axis in (0..2).filter(|&axis| span[axis] != 0.0) {
        if let Some(cells) = sensor.unequal_cells(axis) {
            let [a, b] =
                [entry[axis], entry[axis] + span[axis]].map(|end| cells.nearest_channel(end));
            let fractions =
                (a.min(b)..=a.max(b) + 1).map(|edge| (cells.edge(edge) - entry[axis]) / span[axis]);
            cell_crossings.extend(fractions.filter(|fraction| (0.0..1.0).contains(fraction)));
            continue;
        }
        let pitch = segmentation.pitch()[axis];
        let (from, by) = ((entry[axis] - segmentation.min[axis]) / pitch, span[axis] / pitch);
        let first = from.lesser(from + by).ceil().greater(0.0) as i64;
        let last =
            from.greater(from + by).floor().lesser(f64::from(segmentation.bins[axis])) as i64;
        cell_crossings.extend((first..=last).map(|edge| (edge as f64 - from) / by));
    }
    cell_crossings.sort_unstable_by(f64::total_cmp);
    cell_crossings
}

/// Returns the path length of each of `hits` in each cell that it crosses.
pub(super) fn from_hits(
    sensor: &Sensor,
    segmentation: &Segmentation,
    hits: &[Hit],
) -> Vec<Deposit> {
    let drifted = |point: [f64; 2]| [0, 1].map(|axis| point[axis] + sensor.lorentz_shift[axis]);
    let mut deposits = Vec::new();
    for (index, &Hit { local, local_direction: direction, .. }) in hits.iter().enumerate() {
        let mut add = |point, path| {
            let channels = channels_at(sensor, segmentation, drifted(point));
            deposits.extend(channels.map(|channels| Deposit { channels, path, hit: Some(index) }));
        };
        if !sensor.is_cartesian() || segmentation.thickness == 0.0 {
            add(local, thickness(segmentation));
            continue;
        }
        let length = segmentation.thickness / direction[2].abs().greater(MIN_COSINE);
        let span = [direction[0] * length, direction[1] * length];
        let at = |fraction: f64| [0, 1].map(|axis| local[axis] + (fraction - 0.5) * span[axis]);
        for piece in cell_crossings(sensor, segmentation, drifted(at(0.0)), span).windows(2) {
            let middle = at(piece[0].midpoint(piece[1]));
            if piece[1] > piece[0] && sensor.contains(middle) {
                add(middle, (piece[1] - piece[0]) * length);
            }
        }
    }
    deposits
}

/// Draws a noise deposit in a random cell. Its charge, as a path length, is the threshold plus a
/// random fraction of the sensor's thickness. Returns `None` if the drawn point is in no cell.
pub(super) fn from_noise(
    sensor: &Sensor,
    segmentation: &Segmentation,
    random: &mut Random,
) -> Option<Deposit> {
    let channels = channels_at(sensor, segmentation, sensor.random_point(random))?;
    let path =
        segmentation.threshold + thickness(segmentation) * (1.0 - random.uniform(&(0.0..=1.0)));
    Some(Deposit { channels, path, hit: None })
}

/// Sums the charge in each cell, smears the sum by a Gaussian of standard deviation `spread` unless
/// the cell has only noise, and applies the threshold. The cells are sorted by second channel, then
/// by first.
pub(super) fn collect<'a>(
    deposits: &'a mut [Deposit],
    segmentation: &Segmentation,
    spread: f64,
    random: &mut Random,
) -> Vec<FiredCell<'a>> {
    deposits.sort_by_key(|deposit| [deposit.channels[1], deposit.channels[0]]);
    let fired = deposits.chunk_by(|a, b| a.channels == b.channels).filter_map(|deposits| {
        let mut charge: f64 = deposits.iter().map(|deposit| deposit.path).sum();
        if deposits.iter().any(|deposit| deposit.hit.is_some()) {
            charge += random.gaussian(spread);
        }
        let value = if segmentation.is_digital { 1.0 } else { charge as f32 };
        let channels = deposits[0].channels;
        (charge > segmentation.threshold && value > 0.0).then_some(FiredCell {
            channels,
            value,
            deposits,
        })
    });
    fired.collect()
}
