//! The surface grids that are written to files, for the navigator of the C++ detray library.

use std::f64::consts::{PI, TAU};

use algebra::Scalar;

use super::payload::{Axis, Bin, Grid, TypedLink};
use crate::builder::{Extent, Surface, phi_range};

// detray's numbers for the types of grid: in r and φ for a disc, and in φ and z for a barrel.
const POLAR: u64 = 3;
const CONCENTRIC_CYLINDER: u64 = 4;
/// The maximum number of bins on each axis.
const MAX_BINS: f64 = 256.0;

/// Builds the grid of `modules`, which are the first surfaces of `volume`. A bin is about as large
/// as a module and lists every module that overlaps it, so detray need not look in neighbouring
/// bins.
pub fn grid(volume: u64, modules: &[&Surface]) -> Grid<u32> {
    let extents: Vec<_> = modules.iter().map(|module| Extent::of(module)).collect();
    let whole = extents.iter().copied().fold(Extent::EMPTY, Extent::union);
    let is_barrel = whole.z[1] - whole.z[0] > whole.r[1] - whole.r[0];
    let along = |extent: &Extent| if is_barrel { extent.z } else { extent.r };
    let footprints: Vec<_> = (modules.iter().zip(&extents))
        .map(|(module, extent)| {
            let (phi, half) = phi_range(&module.outline());
            [along(extent), [phi - half, phi + half]]
        })
        .collect();

    let ranges = [along(&whole), [-PI, PI]];
    let counts = [0, 1].map(|axis| {
        let covered: f64 = footprints.iter().map(|module| module[axis][1] - module[axis][0]).sum();
        let count = (ranges[axis][1] - ranges[axis][0]) * modules.len() as f64 / covered;
        1f64.greater(count.ceil()).lesser(MAX_BINS) as u32
    });
    let mut contents = vec![Vec::new(); (counts[0] * counts[1]) as usize];
    for (module, [along, phi]) in (0..).zip(footprints) {
        let fraction = |x: f64| (x - ranges[0][0]) / (ranges[0][1] - ranges[0][0]);
        let rows = along.map(|x| (fraction(x) * f64::from(counts[0])).bin(counts[0]));
        let columns = phi.map(|phi| ((phi + 3.0 * PI) / TAU * f64::from(counts[1])) as u32);
        for column in (columns[0]..=columns[1]).take(counts[1] as usize) {
            for row in rows[0]..=rows[1] {
                contents[(column % counts[1] * counts[0] + row) as usize].push(module);
            }
        }
    }

    // In detray the first axis is φ for a barrel, and r for a disc.
    let order = if is_barrel { [1, 0] } else { [0, 1] };
    let axis = |label: usize| {
        Axis::regular(label, order[label] == 1, counts[order[label]], ranges[order[label]])
    };
    let bins = (0..).zip(contents).map(|(bin, content)| Bin {
        loc_index: order.map(|i| [bin % counts[0], bin / counts[0]][i]).into(),
        content,
    });
    Grid {
        owner_link: volume,
        grid_link: TypedLink {
            kind: if is_barrel { CONCENTRIC_CYLINDER } else { POLAR },
            index: 0,
        },
        axes: vec![axis(0), axis(1)],
        bins: bins.collect(),
    }
}
