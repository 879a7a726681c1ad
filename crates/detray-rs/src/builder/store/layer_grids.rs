//! Construction of the surface grid of a layer.

use algebra::{Real, Scalar};

use crate::builder::extent::phi_range;
use crate::builder::{Extent, Geometry, Layer};
use crate::navigator::layers::{Axis, Grid};

/// The number of bins across a typical module. With finer bins a lookup returns fewer modules that
/// the track misses, but reads more bins.
const BINS_PER_MODULE: f64 = 3.0;
/// The maximum number of bins on each axis.
const MAX_BINS: f64 = 1024.0;
/// The maximum ratio of a grid's total number of bins to its number of modules. It limits the grid
/// of a layer whose few modules are small and far apart.
const MAX_BINS_PER_MODULE: usize = 4096;
/// The margin in mm that is added to ranges to cover rounding in single precision.
const ROUNDING: f64 = 0.01;

/// Returns the surface grid of `layer`, and appends its bins to `bins`.
pub(super) fn grid<S: Real>(
    geometry: &Geometry,
    layer: &Layer,
    bins: &mut Vec<Vec<u32>>,
) -> Grid<S> {
    let widened = |[low, high]: [f64; 2]| {
        [low - geometry.alignment_envelope, high + geometry.alignment_envelope]
    };
    // A module's footprint is its index, its range along the layer (z for a barrel, r for a disc),
    // and the centre and half width of its range in φ. Both ranges allow for alignment.
    let footprints: Vec<_> = (layer.modules.iter())
        .map(|&index| {
            let surface = geometry.modules()[index as usize].surface();
            let (extent, (phi, half)) = (Extent::of(surface), phi_range(&surface.outline()));
            let half = half
                + geometry.alignment_envelope
                    / (extent.r[0] - geometry.alignment_envelope).greater(1e-9);
            (index, widened(if layer.is_barrel { extent.z } else { extent.r }), (phi, half))
        })
        .collect();
    // The number of bins on an axis of length `whole`, if the footprints' lengths sum to `covered`.
    let count = |whole: f64, covered: f64| {
        let typical = covered / footprints.len() as f64;
        1f64.greater(BINS_PER_MODULE * whole / typical).lesser(MAX_BINS) as u32
    };
    let ([min, max], [low, high]) = (widened(layer.range_along()), widened(layer.range_across()));
    let rows = count(max - min, footprints.iter().map(|(_, along, _)| along[1] - along[0]).sum());
    let columns =
        count(f64::PI, footprints.iter().map(|(_, _, phi)| phi.1).sum()).next_power_of_two();
    let max_bins = MAX_BINS_PER_MODULE * footprints.len();
    let rows = (rows as usize).min(max_bins / columns as usize) as u32;
    let grid = Grid {
        depth: [S::of(low - ROUNDING), S::of(high + ROUNDING)],
        along: Axis {
            min: S::of(min),
            max: S::of(max),
            bins_per_unit: S::of(f64::from(rows) / (max - min)),
        },
        columns_per_radian: S::of(f64::from(columns) / (2.0 * f64::PI)),
        padding: [S::ZERO; 2],
        is_barrel: layer.is_barrel.into(),
        rows,
        columns,
        first_bin: bins.len() as u32,
    };

    bins.resize(bins.len() + (rows * columns) as usize, Vec::new());
    for (module, along, (phi, half_width)) in footprints {
        let first_row = grid.row(S::of(along[0] - ROUNDING));
        let (first_column, columns) = grid.columns_around(S::of(phi), S::of(half_width));
        for row in first_row..=grid.row(S::of(along[1] + ROUNDING)) {
            for column in first_column..first_column + columns {
                let row_flag = if row > first_row { Grid::<S>::IN_PREVIOUS_ROW } else { 0 };
                let column_flag =
                    if column > first_column { Grid::<S>::IN_PREVIOUS_COLUMN } else { 0 };
                bins[grid.bin(row, column) as usize].push(module | row_flag | column_flag);
            }
        }
    }
    grid
}
