//! Reads and writes grids as text or CSV: one row for each node, with its position and then its
//! value.
//!
//! ```
//! use covfie::text::{self, Style};
//!
//! let map = text::read_map("# mm, tesla\n0 0 0 2\n0 9 0 2\n5 9 0.1 1.9\n5 0 0 2")?;
//! let mut csv = Vec::new();
//! text::write_map(&map, &mut csv, Style::Csv)?;
//! assert_eq!(csv, b"r,z,Br,Bz\n0,0,0,2\n5,0,0,2\n0,9,0,2\n5,9,0.1,1.9\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - Rows may come in any order. Each node of a regular grid must occur once, and may be off its
//!   exact position by a thousandth of the grid spacing. A map that covers only one octant is not
//!   mirrored into the other octants.
//! - Numbers are separated by semicolons, vertical bars, commas or white space: the first in this
//!   list that a row contains. Numbers may be quoted.
//! - Between semicolons, bars or tabs, numbers may have decimal commas. No number may then have a
//!   point, and at least one comma must clearly be decimal, as in `0,25`. The comma in `1,250` is
//!   not, since that may mean 1250.
//! - `#` and `%` start comments. Lines above the first row that begin with a word are a header.

mod assemble;
mod header;
mod rows;
mod title;
mod units;
mod write;

use lenient_text::with_decimal_points;
use rows::{Column, Rows};
pub use write::{Style, write, write_map};

use super::{Error, Grid, MagneticMap};

/// The names of the columns of an r-z map.
const RZ: [&str; 4] = ["r", "z", "Br", "Bz"];
/// The names of the columns of a map over x, y and z.
const XYZ: [&str; 6] = ["x", "y", "z", "Bx", "By", "Bz"];
/// Both sets of column names, for error messages.
const LAYOUTS: &str = "`r z Br Bz` or `x y z Bx By Bz`";

/// Reads a magnetic field map from rows of `r z Br Bz` or of `x y z Bx By Bz`, by default in mm and
/// tesla.
///
/// If a line of the header has those names, the columns may be in any order, and other columns are
/// ignored. Usual spellings such as `rho`, `B_z` and `mf.Br` are understood, and so are the headers
/// of COMSOL, Opera and Poisson Superfish. A unit may follow a name (`r[cm]`, `r (cm)`, `r/cm`,
/// `r_cm`), stand in a row below the names, or be stated in a comment (`# units: cm, kG`); the map
/// is converted to mm and tesla.
///
/// Fails if the header is not understood, if an entry is not a finite number, if the rows do not
/// form a regular grid, or if r is negative.
pub fn read_map(text: &str) -> Result<MagneticMap, Error> {
    let text = with_decimal_points(text);
    let rows = Rows::find(&text)?;
    let columns = header::columns(&rows)?;
    if columns.len() == XYZ.len() {
        return assemble::grid(&rows, &columns).map(MagneticMap::Xyz);
    }
    let grid: Grid<2, 2> = assemble::grid(&rows, &columns)?;
    if grid.min()[0] < 0.0 {
        let (lines, radii) = rows.numbers(&columns[..1])?;
        let line = lines[radii.iter().position(|&r| r < 0.0).unwrap_or(0)];
        let cause = "r is negative. If z comes first, name the columns in a header: `z r Bz Br`";
        return Err(Error::on_line(line, cause));
    }
    Ok(MagneticMap::Rz(grid))
}

/// Reads a grid from rows of `N` coordinates and `M` components, in that order whatever the header
/// says.
///
/// Fails if a row is not `N + M` finite numbers, or if the rows do not form a regular grid.
///
/// ```
/// let grid = covfie::text::read::<1, 2>("t,u,v\n0,1,2\n4,3,4")?;
/// assert_eq!(grid.at([2.0]), [2.0, 3.0]);
/// # Ok::<(), covfie::Error>(())
/// ```
pub fn read<const N: usize, const M: usize>(text: &str) -> Result<Grid<N, M>, Error> {
    let text = with_decimal_points(text);
    let rows = Rows::find(&text)?;
    if rows.width != N + M {
        return Err(rows.wrong_width(&format!("{N} coordinates and {M} components")));
    }
    assemble::grid(&rows, &Vec::from_iter((0..N + M).map(|index| Column { index, exponent: 0 })))
}
