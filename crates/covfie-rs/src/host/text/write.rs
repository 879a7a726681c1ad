//! Writes a grid as rows of text.

use std::io::{self, Write};

use super::{RZ, XYZ};
use crate::host::grid::node_of;
use crate::{Grid, MagneticMap};

/// The delimiter and the header of a written grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// Numbers are separated by spaces. Four comment lines come first, because the C++ covfie
    /// library's converter of text files skips exactly four lines.
    Plain,
    /// Numbers are separated by commas, under a line of column names.
    Csv,
}

/// Writes `map` in the order that ACTS assumes: z varies fastest in an xyz map, and r in an r-z
/// map.
///
/// Each number has the fewest digits that read back to the same bits. `out` should be buffered.
/// Fails if writing to `out` fails.
pub fn write_map(map: &MagneticMap, out: impl Write, style: Style) -> io::Result<()> {
    match map {
        MagneticMap::Xyz(grid) => write(grid, &XYZ, out, style),
        MagneticMap::Rz(grid) => {
            let [radii, planes] = grid.sizes().map(|size| size as usize);
            let order = (0..planes).flat_map(|z| (0..radii).map(move |r| r * planes + z));
            write_rows(grid, &RZ, order, out, style)
        }
    }
}

/// Writes any grid as [`write_map`] writes a map, with the last axis varying fastest.
///
/// Fails with `InvalidInput` unless there are `N + M` column `names`, or if writing to `out` fails.
pub fn write<const N: usize, const M: usize>(
    grid: &Grid<N, M>,
    names: &[&str],
    out: impl Write,
    style: Style,
) -> io::Result<()> {
    if names.len() != N + M {
        let cause = format!("{} names, for {} columns", names.len(), N + M);
        return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
    }
    write_rows(grid, names, 0..grid.values().len(), out, style)
}

/// Writes the header, and one row for each node. `order` gives the nodes as indices into the grid's
/// values.
fn write_rows<const N: usize, const M: usize>(
    grid: &Grid<N, M>,
    names: &[&str],
    order: impl Iterator<Item = usize>,
    mut out: impl Write,
    style: Style,
) -> io::Result<()> {
    let separator = if style == Style::Csv { "," } else { " " };
    if style == Style::Plain {
        let (sizes, min, max) = (grid.sizes(), grid.min(), grid.max());
        write!(out, "# nodes: {sizes:?}\n# from: {min:?}\n# to: {max:?}\n# ")?;
    }
    writeln!(out, "{}", names.join(separator))?;
    for index in order {
        let position = grid.position(node_of(index, grid.sizes()));
        for (column, number) in position.iter().chain(&grid.values()[index]).enumerate() {
            let before = if column == 0 { "" } else { separator };
            if *number == 0.0 || (1e-5..1e16).contains(&number.abs()) {
                write!(out, "{before}{number}")?;
            } else {
                write!(out, "{before}{number:e}")?;
            }
        }
        writeln!(out)?;
    }
    out.flush()
}
