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
//! A file consists of nested layers, each between a header and a footer that carry its tag, a
//! number that tells the kind of layer. The file records neither its units nor its dimensions: the
//! caller gives the number of axes as `N`, and the number of components as `M`. The files of the
//! ACTS project's traccc have `N = M = 3`, [`Precision::F32`] and [`Order::Strided`], with lengths
//! in mm and the field in GeV/(e mm).
//!
//! | layer | how it is read |
//! | --- | --- |
//! | array, in a strided or Morton layout | as `f32` or `f64`, with or without the width field that files have had since 2023 |
//! | constant | as `f32` or `f64` |
//! | affine, clamp, backup | any number of them, in any order, as `f32` or `f64` |
//! | clamp or backup of node indices | as the same box applied before the interpolation, so a backup value starts abruptly at the box's edge, whereas in covfie it fades in over one node spacing |
//! | linear, nearest neighbour | ignored; only files from before 2024 name their interpolation |
//! | any other | as an error that gives its offset and its tag |

mod cursor;
mod read;
mod tag;
mod write;

use super::{Error, Grid};
use crate::bounds::{clamped, is_inside};
use crate::coordinates::transformed;

/// The distance by which a box may end short of a grid's edge and still count as containing the
/// grid, in units of the node spacing. The box is that of a clamp or backup layer. Users of the C++
/// covfie library end it just inside the last node, since that library's interpolation also reads
/// the following node.
const EDGE_TOLERANCE: f64 = 1e-2;

/// Returns whether `bytes` begin with the magic number of a `.cvf` file.
pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&tag::HEADER.to_le_bytes())
}

/// The field in a `.cvf` file, with `N` axes and `M` components.
#[derive(Clone, Debug, PartialEq)]
pub struct Cvf<const N: usize, const M: usize> {
    /// The layers that a point passes through, outermost first.
    pub layers: Vec<Layer<N, M>>,
    /// The values inside the innermost layer.
    pub content: Content<N, M>,
}

/// A layer around the content of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the arguments of that layer's `new`")]
pub enum Layer<const N: usize, const M: usize> {
    /// An affine map of the point, as in [`AffineMatrix`](crate::AffineMatrix).
    Affine { matrix: [[f64; N]; N], translation: [f64; N] },
    /// A box that the point is clamped to, as in [`Clamp`](crate::Clamp).
    Clamp { min: [f64; N], max: [f64; N] },
    /// A box with a fixed value outside it, as in [`Backup`](crate::Backup).
    Backup { min: [f64; N], max: [f64; N], outside: [f64; M] },
}

/// The values in a file.
#[derive(Clone, Debug, PartialEq)]
pub enum Content<const N: usize, const M: usize> {
    /// One value that holds everywhere.
    Constant([f64; M]),
    /// One value for each node of a grid. A grid that was read from a file has its nodes at 0, 1, 2
    /// and so on, and the layers place it in space. A grid with its nodes elsewhere is written with
    /// an extra affine layer that maps its positions to 0, 1, 2 and so on.
    Grid(Grid<N, M>),
}

/// The precision of the numbers in a file that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Single precision, with four bytes for each number.
    F32,
    /// Double precision, with eight bytes for each number.
    F64,
}

/// The order of the nodes in a file that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Row-major order, as in [`Strided`](crate::Strided).
    Strided,
    /// Morton order, as in [`Morton`](crate::Morton). As in covfie, the grid is padded to a cube
    /// whose side is a power of two.
    Morton,
}

impl<const N: usize, const M: usize> From<Grid<N, M>> for Cvf<N, M> {
    fn from(grid: Grid<N, M>) -> Self {
        Self { layers: Vec::new(), content: Content::Grid(grid) }
    }
}

impl<const N: usize, const M: usize> Cvf<N, M> {
    /// Creates a field that is `value` everywhere.
    pub fn constant(value: [f64; M]) -> Self {
        Self { layers: Vec::new(), content: Content::Constant(value) }
    }

    /// Returns the value at `point`, through every layer and with linear interpolation.
    ///
    /// This dispatches on the layers at run time. For many look-ups, or for a kernel, compose a
    /// field from [`into_grid`](Self::into_grid) or from the layer types.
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

    /// Returns the grid, placed in space as the layers say.
    ///
    /// A clamp or a backup around the whole grid is dropped, so that the [edge
    /// rule](crate#the-edge-of-a-map) holds outside.
    ///
    /// # Errors
    ///
    /// Fails if the field is a constant, if a clamp or a backup cuts into the grid, or if an affine
    /// layer does more than scale and shift each axis.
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
    /// Converts the `ends` of a grid's axis from the coordinates that this layer passes inwards to
    /// the coordinates that it receives. `size` is the number of nodes on the axis.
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
