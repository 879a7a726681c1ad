//! Clustering for the truth. It is separate from the tracker's, so that the truth does not come
//! from the code under test.

use traccc_model::Segmentation;

use super::charge::FiredCell;
use super::{ModuleOutput, Sensor};
use crate::{Cell, Hit};

/// Returns the cluster label of each cell, and the members of each cluster. Cells that share an
/// edge or a corner are connected. Clusters are ordered by their first cell, and a label is an
/// index in that order. `fired` must be sorted by row (second channel) and then by column.
fn connect(fired: &[FiredCell<'_>]) -> (Vec<usize>, Vec<Vec<usize>>) {
    const NONE: usize = usize::MAX;
    let (mut labels, mut clusters) = (vec![NONE; fired.len()], Vec::new());
    let key = |cell: &FiredCell<'_>| [cell.channels[1], cell.channels[0]];
    for first in 0..fired.len() {
        if labels[first] != NONE {
            continue;
        }
        labels[first] = clusters.len();
        let (mut members, mut visited) = (vec![first], 0);
        while let Some(&member) = members.get(visited) {
            let [column, row] = fired[member].channels;
            for row in row.saturating_sub(1)..=row + 1 {
                let from =
                    fired.partition_point(|cell| key(cell) < [row, column.saturating_sub(1)]);
                for other in
                    (from..fired.len()).take_while(|&i| key(&fired[i]) <= [row, column + 1])
                {
                    if labels[other] == NONE {
                        labels[other] = clusters.len();
                        members.push(other);
                    }
                }
            }
            visited += 1;
        }
        clusters.push(members);
    }
    (labels, clusters)
}

/// Returns the charge-weighted centroid of a cluster on one axis, and its variance as ACTS computes
/// it. Each cell has the variance pitch²/12, which gives pitch²/12 · Σw²/(Σw)² for the cell charges
/// w.
fn centroid(
    sensor: &Sensor,
    cells: &Segmentation,
    members: &[&FiredCell<'_>],
    axis: usize,
) -> (f64, f64) {
    if let Some(cells) = sensor.unequal_cells(axis) {
        let sum: f64 = members.iter().map(|cell| f64::from(cell.value)).sum();
        return members.iter().fold((0.0, 0.0), |(mean, variance), cell| {
            let (weight, channel) = (f64::from(cell.value) / sum, cell.channels[axis]);
            let width = cells.width(channel);
            (
                mean + weight * (cells.edge(channel) + 0.5 * width),
                variance + (weight * width).powi(2) / 12.0,
            )
        });
    }
    let (mut sum, mut squares, mut moment) = (0.0, 0.0, 0.0);
    for cell in members {
        let weight = f64::from(cell.value);
        sum += weight;
        squares += weight * weight;
        moment += weight * (f64::from(cell.channels[axis]) + 0.5);
    }
    let pitch = cells.pitch()[axis];
    let variance = pitch * pitch / 12.0 * squares / (sum * sum);
    let variance = if cells.is_measured()[axis] { variance } else { f64::INFINITY };
    (cells.min[axis] + pitch * moment / sum, variance)
}

/// Makes one measurement for each cluster of `fired`, and links it to the contributing `hits`.
pub(super) fn read(
    sensor: &Sensor,
    cells: &Segmentation,
    hits: &[Hit],
    fired: &[FiredCell<'_>],
) -> ModuleOutput {
    let (labels, clusters) = connect(fired);
    let mut output = ModuleOutput { links: vec![None; hits.len()], ..ModuleOutput::default() };
    // A cell below threshold can split a hit into two clusters. The hit is linked to the cluster in
    // whose cells its path is longest.
    let mut longest = vec![0.0; hits.len()];
    for (label, members) in clusters.iter().enumerate() {
        let members: Vec<_> = members.iter().map(|&member| &fired[member]).collect();
        let deposits = members.iter().flat_map(|cell| cell.deposits);
        let mut paths: Vec<_> = deposits.filter_map(|d| Some((d.hit?, d.path))).collect();
        paths.sort_by_key(|&(hit, _)| hit);
        let mut contributors = Vec::new();
        for hit_paths in paths.chunk_by(|a, b| a.0 == b.0) {
            let (hit, path) = (hit_paths[0].0, hit_paths.iter().map(|&(_, path)| path).sum());
            if path > longest[hit] {
                (longest[hit], output.links[hit]) = (path, Some(label));
            }
            contributors.push(hit);
        }
        let centroids = [0, 1].map(|axis| centroid(sensor, cells, &members, axis));
        let local = [0, 1].map(|axis| centroids[axis].0 - sensor.lorentz_shift[axis]);
        let variance = centroids.map(|(_, variance)| variance);
        output.measurements.push(sensor.measurement(local, variance, hits, contributors));
    }
    let cell = |(&FiredCell { channels, value, .. }, measurement)| Cell {
        module: sensor.id,
        channels,
        value,
        time: 0.0,
        measurement,
    };
    output.cells = fired.iter().zip(labels).map(cell).collect();
    output
}
