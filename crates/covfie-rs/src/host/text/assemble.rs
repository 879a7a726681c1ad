//! Assembles a regular grid from rows in any order.

use super::rows::{Column, Rows};
use crate::{Error, Grid};

/// How far a node may be from its position on an evenly spaced grid, as a fraction of the grid
/// spacing.
const NODE_TOLERANCE: f64 = 1e-3;

/// Builds the grid of `rows`. The `columns` are those of the `N` coordinates, then those of the `M`
/// components.
pub fn grid<const N: usize, const M: usize>(
    rows: &Rows<'_>,
    columns: &[Column],
) -> Result<Grid<N, M>, Error> {
    let (lines, numbers) = rows.numbers(columns)?;
    let rows = numbers.chunks_exact(N + M);
    let axes: [Vec<f64>; N] = std::array::from_fn(|axis| {
        let mut values: Vec<_> = rows.clone().map(|row| row[axis]).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values.shrink_to_fit();
        values
    });
    let sizes = axes.each_ref().map(|values| values.len() as u32);
    let nodes: f64 = sizes.iter().map(|&size| f64::from(size)).product();
    if nodes > lines.len() as f64 {
        let cause = format!("{} rows do not fill a grid of {sizes:?} nodes", lines.len());
        return Err(Error::invalid(cause));
    }
    let (min, max) = (axes.each_ref().map(|v| v[0]), axes.each_ref().map(|v| v[v.len() - 1]));
    let mut values = vec![None; nodes as usize];
    for (&line, row) in lines.iter().zip(rows) {
        let mut index = 0;
        for axis in 0..N {
            let rank = axes[axis].partition_point(|&value| value < row[axis]);
            let steps =
                (row[axis] - min[axis]) / (max[axis] - min[axis]) * f64::from(sizes[axis] - 1);
            if (steps - rank as f64).abs() > NODE_TOLERANCE {
                return Err(Error::on_line(line, "the nodes are not evenly spaced"));
            }
            index = index * sizes[axis] as usize + rank;
        }
        if values[index].replace(std::array::from_fn(|k| row[N + k])).is_some() {
            return Err(Error::on_line(line, "this node is given twice"));
        }
    }
    Grid::new(min, max, sizes, values.into_iter().flatten().collect())
}
