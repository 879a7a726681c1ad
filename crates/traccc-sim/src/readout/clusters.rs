//! The true clusters of a module's cells.

use traccc_core::host::Segmentation;

use super::charge::Fired;
use super::{Reading, Sensor};
use crate::{Cell, Hit};

/// The cluster of each of `fired`, and the members of each cluster. Cells that share an edge or a
/// corner belong together, and clusters come in the order of their first cells.
fn connect(fired: &[Fired<'_>]) -> (Vec<usize>, Vec<Vec<usize>>) {
    const NONE: usize = usize::MAX;
    let (mut labels, mut clusters) = (vec![NONE; fired.len()], Vec::new());
    let key = |cell: &Fired<'_>| [cell.channels[1], cell.channels[0]];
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

/// The centre of charge of a cluster on one axis, and its variance as ACTS has it: each cell is
/// uncertain by pitch²/12, which makes pitch²/12 · Σw²/(Σw)² for the weights w.
fn centre(cells: &Segmentation, members: &[&Fired<'_>], axis: usize) -> (f64, f64) {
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

/// One measurement for each cluster of `fired`, whichever of `hits` made it.
pub(super) fn read(
    sensor: &Sensor,
    cells: &Segmentation,
    hits: &[Hit],
    fired: &[Fired<'_>],
) -> Reading {
    let (labels, clusters) = connect(fired);
    let mut reading = Reading { links: vec![None; hits.len()], ..Reading::default() };
    // A cell below the threshold can cut a hit in two.
    let mut longest = vec![0.0; hits.len()];
    for (label, members) in clusters.iter().enumerate() {
        let members: Vec<_> = members.iter().map(|&member| &fired[member]).collect();
        let deposits = members.iter().flat_map(|cell| cell.deposits);
        let mut paths: Vec<_> = deposits.filter_map(|d| Some((d.hit?, d.path))).collect();
        paths.sort_by_key(|&(hit, _)| hit);
        let mut makers = Vec::new();
        for own in paths.chunk_by(|a, b| a.0 == b.0) {
            let (hit, path) = (own[0].0, own.iter().map(|&(_, path)| path).sum());
            if path > longest[hit] {
                (longest[hit], reading.links[hit]) = (path, Some(label));
            }
            makers.push(hit);
        }
        let centres = [0, 1].map(|axis| centre(cells, &members, axis));
        let local = [0, 1].map(|axis| centres[axis].0 - sensor.lorentz_shift[axis]);
        let variance = centres.map(|(_, variance)| variance);
        reading.measurements.push(sensor.measurement(local, variance, hits, makers));
    }
    let cell = |(&Fired { channels, value, .. }, measurement)| Cell {
        module: sensor.id,
        channels,
        value,
        measurement,
    };
    reading.cells = fired.iter().zip(labels).map(cell).collect();
    reading
}
