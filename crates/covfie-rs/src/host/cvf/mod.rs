//! covfie's binary `.cvf` files.
//!
//! ```
//! use covfie::Grid;
//! use covfie::cvf::{Cvf, Order, Precision};
//!
//! let grid = Grid::from_fn([-8.0; 3], [8.0; 3], [2, 3, 5], |[x, y, z]| [y, z, x])?;
//! let mut bytes = Vec::new();
//! Cvf::from(grid.clone()).write(&mut bytes, Precision::F32, Order::Strided)?;
//!
//! let file = Cvf::<3, 3>::read(&bytes)?;
//! assert_eq!(file.at([1.0, 2.0, 3.0]), [2.0, 3.0, 1.0]);
//! assert_eq!(file.into_grid()?, grid);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A file is a nest of layers, each between a header and a footer with its tag. It records neither
//! its dimensions, which the reader gives as `N` and `M`, nor its units. Those of traccc have
//! `N = M = 3`, [`Precision::F32`] and [`Order::Strided`], in mm and GeV/(e mm).
//!
//! | layer | on reading |
//! | --- | --- |
//! | array, in a strided or Morton layout | `f32` or `f64`, also without the width that files have had since 2023 |
//! | constant | `f32` or `f64` |
//! | affine, clamp, backup | any number of them, in any order, in `f32` or `f64` |
//! | clamp or backup of node indices | becomes the same box above the interpolation; so a backup begins at the box, where covfie's fades in over one cell |
//! | linear, nearest neighbour | skipped: only files from before 2024 name their interpolation |
//! | any other | refused, with its offset and its tag |

mod cursor;
mod read;
mod tag;
mod write;

use super::{Error, Grid};
use crate::bounds::{clamped, is_inside};
use crate::coordinates::transformed;

/// How far a box may end short of a grid's edge and still count as holding it, in steps. Users of
/// covfie keep just inside the last node, since its interpolation reads the one after.
const EDGE_TOLERANCE: f64 = 1e-2;

/// Whether `bytes` begin as a `.cvf` file does.
pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&tag::HEADER.to_le_bytes())
}

/// The field in a `.cvf` file, with `N` dimensions in and `M` out.
#[derive(Clone, Debug, PartialEq)]
pub struct Cvf<const N: usize, const M: usize> {
    /// What a point passes through, from the outside in.
    pub layers: Vec<Layer<N, M>>,
    /// What it then finds.
    pub content: Content<N, M>,
}

/// A layer around the content of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the arguments of that layer's `new`")]
pub enum Layer<const N: usize, const M: usize> {
    /// See [`AffineMatrix`](crate::AffineMatrix).
    Affine { matrix: [[f64; N]; N], translation: [f64; N] },
    /// See [`Clamp`](crate::Clamp).
    Clamp { min: [f64; N], max: [f64; N] },
    /// See [`Backup`](crate::Backup).
    Backup { min: [f64; N], max: [f64; N], outside: [f64; M] },
}

/// The values in a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Content<const N: usize, const M: usize> {
    /// One for everywhere.
    Constant([f64; M]),
    /// One for each node. A grid that was read has them at 0, 1, 2 and so on, and the layers say
    /// where that is in space. Any other is written with one more affine layer.
    Grid(Grid<N, M>),
}

/// The width of the numbers to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Four bytes.
    F32,
    /// Eight bytes.
    F64,
}

/// The order in which to write nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// See [`Strided`](crate::Strided).
    Strided,
    /// See [`Morton`](crate::Morton). As in covfie, the file holds the whole cube.
    Morton,
}

impl<const N: usize, const M: usize> From<Grid<N, M>> for Cvf<N, M> {
    fn from(grid: Grid<N, M>) -> Self {
        Self { layers: Vec::new(), content: Content::Grid(grid) }
    }
}

impl<const N: usize, const M: usize> Cvf<N, M> {
    /// The same `value` everywhere.
    pub fn constant(value: [f64; M]) -> Self {
        Self { layers: Vec::new(), content: Content::Constant(value) }
    }

    /// The value at `point`, through every layer and with linear interpolation.
    ///
    /// This chooses its way at run time. For many look-ups, or for a kernel, compose a field from
    /// [`into_grid`](Self::into_grid) or from the layers.
    pub fn at(&self, mut point: [f64; N]) -> [f64; M] {
        for layer in &self.layers {
            match *layer {
                Layer::Affine { matrix, translation } => {
                    point = transformed(point, &matrix, translation);
                }
                Layer::Clamp { min, max } => point = clamped(point, min, max),
                Layer::Backup { min, max, .. } if is_inside(point, min, max) => {}
                Layer::Backup { outside, .. } => return outside,
            }
        }
        match &self.content {
            Content::Constant(value) => *value,
            Content::Grid(grid) => grid.at(point),
        }
    }

    /// The grid, at the place in space that the layers give it.
    ///
    /// A clamp or a backup around the whole grid is dropped, so that the
    /// [edge rule](crate#the-edge-of-a-map) holds outside. One that cuts into the grid is an error, as
    /// are a constant, and an affine layer that does more than stretch and shift each axis.
    pub fn into_grid(self) -> Result<Grid<N, M>, Error> {
        let Content::Grid(grid) = self.content else {
            return Err(Error::invalid("the field is a constant, not a grid"));
        };
        let (mut first, mut last, sizes) = (grid.min(), grid.max(), grid.sizes());
        for layer in self.layers.iter().rev() {
            for axis in 0..N {
                let ends = [first[axis], last[axis]];
                [first[axis], last[axis]] = layer.ends_outside(axis, ends, sizes[axis])?;
            }
        }
        Grid::new(first, last, sizes, grid.into_values())
    }
}

impl<const N: usize, const M: usize> Layer<N, M> {
    /// Where the ends of a grid's axis are outside this layer, from where they are inside it.
    fn ends_outside(&self, axis: usize, ends: [f64; 2], size: u32) -> Result<[f64; 2], Error> {
        match *self {
            Self::Affine { matrix, translation } => {
                let scale = matrix[axis][axis];
                if (0..N).any(|k| k != axis && matrix[axis][k] != 0.0) || scale < 0.0 {
                    Err(Error::invalid("an affine layer turns, shears or mirrors the grid"))
                } else if scale == 0.0 && size == 1 {
                    Ok(ends)
                } else {
                    Ok(ends.map(|end| (end - translation[axis]) / scale))
                }
            }
            Self::Clamp { min, max } | Self::Backup { min, max, .. } => {
                let slack = EDGE_TOLERANCE * (ends[1] - ends[0]) / f64::from(size.max(2) - 1);
                if min[axis] <= ends[0] + slack && ends[1] - slack <= max[axis] {
                    Ok(ends)
                } else {
                    let cause =
                        format!("a clamp or backup layer cuts into axis {axis} of the grid");
                    Err(Error::invalid(cause))
                }
            }
        }
    }
}
