//! Grids as text or CSV: a row for each node, with its position and then its value.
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
//! - Rows may come in any order. Each node of a regular grid must be there once, within a thousandth
//!   of a step of its place. A map of one octant is not mirrored.
//! - Semicolons, bars, commas or white space part the numbers: the first of these that a row has.
//!   Numbers may be quoted. Between semicolons, bars or tabs they may have decimal commas, if none has
//!   a point, and one at least cannot be grouping thousands, as `0,25` cannot and `1,250` can.
//! - `#` and `%` start comments, and lines above the first row that begin with a word are a header.

mod commas;
mod header;
mod place;
mod rows;
mod write;

use commas::with_points;
use rows::Rows;
pub use write::{Style, write, write_map};

use super::{Error, Grid, MagneticMap};

const RZ: [&str; 4] = ["r", "z", "Br", "Bz"];
const XYZ: [&str; 6] = ["x", "y", "z", "Bx", "By", "Bz"];
const FORMS: &str = "`r z Br Bz` or `x y z Bx By Bz`";

/// Reads rows of `r z Br Bz` or of `x y z Bx By Bz`, in mm and tesla.
///
/// If a line of the header has those names, the columns may be in any order, and others are ignored.
/// If it gives them other units in brackets, the text is refused.
pub fn read_map(text: &str) -> Result<MagneticMap, Error> {
    let text = with_points(text);
    let rows = Rows::find(&text)?;
    if let Some(columns) = header::columns(&rows, XYZ)? {
        return place::on_grid(&rows, &columns).map(MagneticMap::Xyz);
    }
    if let Some(columns) = header::columns(&rows, RZ)? {
        return place::on_grid(&rows, &columns).map(MagneticMap::Rz);
    }
    header::refuse_other_columns(&rows)?;
    match rows.width {
        4 => place::on_grid(&rows, &[0, 1, 2, 3]).map(MagneticMap::Rz),
        6 => place::on_grid(&rows, &[0, 1, 2, 3, 4, 5]).map(MagneticMap::Xyz),
        _ => Err(rows.wrong_width(FORMS)),
    }
}

/// Reads rows of `N` coordinates and `M` components, in that order whatever the header says.
///
/// ```
/// let grid = covfie::text::read::<1, 2>("t,u,v\n0,1,2\n4,3,4")?;
/// assert_eq!(grid.at([2.0]), [2.0, 3.0]);
/// # Ok::<(), covfie::Error>(())
/// ```
pub fn read<const N: usize, const M: usize>(text: &str) -> Result<Grid<N, M>, Error> {
    let text = with_points(text);
    let rows = Rows::find(&text)?;
    if rows.width != N + M {
        return Err(rows.wrong_width(&format!("{N} coordinates and {M} components")));
    }
    place::on_grid(&rows, &Vec::from_iter(0..N + M))
}
