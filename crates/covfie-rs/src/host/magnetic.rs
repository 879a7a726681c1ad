//! The two usual forms of a magnetic field map.

use super::grid::no_arena;
use super::{Error, Grid};
use crate::{Cylindrical, Field};

/// The maximum number of nodes that converting an r-z map to x, y and z may produce. The conversion
/// squares the number of radii, so a small file could otherwise ask for any amount of memory.
const MAX_REVOLVED_NODES: f64 = (1 << 27) as f64;

/// A magnetic field map, by convention with lengths in mm and the field in tesla.
#[derive(Clone, Debug, PartialEq)]
pub enum MagneticMap {
    /// A map of `[B_r, B_z]` over r and z, for a field that is symmetric about the z axis.
    Rz(Grid<2, 2>),
    /// A map of `[B_x, B_y, B_z]` over x, y and z.
    Xyz(Grid<3, 3>),
}

impl MagneticMap {
    /// Returns `[B_x, B_y, B_z]` at a point in x, y and z, interpolated as by [`Grid::at`].
    pub fn at(&self, point: [f64; 3]) -> [f64; 3] {
        match self {
            Self::Rz(grid) => Cylindrical(grid.borrowed()).at(no_arena(), point),
            Self::Xyz(grid) => grid.at(point),
        }
    }

    /// Returns the map with the field multiplied by `factor`.
    ///
    /// # Errors
    ///
    /// Fails if a product is not finite.
    pub fn scaled(self, factor: f64) -> Result<Self, Error> {
        match self {
            Self::Rz(grid) => grid.scaled(factor).map(Self::Rz),
            Self::Xyz(grid) => grid.scaled(factor).map(Self::Xyz),
        }
    }

    /// Converts the map to a grid over x, y and z.
    ///
    /// An r-z map keeps its nodes in z. In x and y the new grid runs from −r to r for the map's
    /// largest r, with at most the map's spacing in r. Between the new nodes, the result differs
    /// from the r-z map by the interpolation error.
    ///
    /// # Errors
    ///
    /// Fails if an r-z map has no node off the axis, or if the result would have more than 2²⁷
    /// nodes.
    pub fn into_xyz(self) -> Result<Grid<3, 3>, Error> {
        let grid = match self {
            Self::Rz(grid) => grid,
            Self::Xyz(grid) => return Ok(grid),
        };
        let ([r_min, z_min], [r, z_max], [radii, planes]) = (grid.min(), grid.max(), grid.sizes());
        if r <= 0.0 {
            return Err(Error::invalid("the r-z map has no node off the axis"));
        }
        let steps = if radii == 1 { 1.0 } else { r / (r - r_min) * f64::from(radii - 1) };
        let side = 2.0 * steps.ceil() + 1.0;
        if side * side * f64::from(planes) > MAX_REVOLVED_NODES {
            return Err(Error::invalid(format!(
                "over x, y and z the r-z map would have {side} x {side} x {planes} nodes, \
                 which is more than 2^27"
            )));
        }
        let (field, sizes) = (Cylindrical(grid.borrowed()), [side as u32, side as u32, planes]);
        Grid::from_fn([-r, -r, z_min], [r, r, z_max], sizes, |point| field.at(no_arena(), point))
    }
}
