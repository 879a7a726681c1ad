//! Writing a `.cvf` file.

use std::io::{self, Write};

use super::tag::{self, FOOTER, HEADER};
use super::{Content, Cvf, Layer, Order, Precision};
use crate::Grid;

impl<const N: usize, const M: usize> Cvf<N, M> {
    /// Writes a whole file, in the format that covfie has used since 2024. `out` should be
    /// buffered.
    ///
    /// A grid is always written inside an affine layer, since C++ readers must know the layers in
    /// advance and expect an affine layer.
    ///
    /// # Errors
    ///
    /// Returns the error of `out`, or one of the kind `InvalidInput` if a number is too large for
    /// `precision` or the grid is too large for `order`.
    pub fn write(&self, out: impl Write, precision: Precision, order: Order) -> io::Result<()> {
        let mut writer = Writer { out, precision, open: Vec::new() };
        writer.begin(tag::FIELD)?;
        self.layers.iter().try_for_each(|layer| writer.layer(layer))?;
        match &self.content {
            Content::Constant(value) => {
                writer.begin(tag::CONSTANT)?;
                writer.floats(value)?;
            }
            Content::Grid(grid) => {
                let last = grid.sizes().map(|size| f64::from(size - 1));
                let is_placed =
                    self.layers.iter().any(|layer| matches!(layer, Layer::Affine { .. }));
                if !is_placed || grid.min() != [0.0; N] || grid.max() != last {
                    writer.layer(&placement(grid))?;
                }
                writer.grid(grid, order)?;
            }
        }
        writer.finish()
    }
}

/// Returns the affine layer that maps positions to the grid coordinates of `grid`.
fn placement<const N: usize, const M: usize>(grid: &Grid<N, M>) -> Layer<N, M> {
    let (mut matrix, mut translation) = ([[0.0; N]; N], [0.0; N]);
    for axis in 0..N {
        let (min, max, steps) = (grid.min()[axis], grid.max()[axis], grid.sizes()[axis] - 1);
        // Any scale works for an axis with one node, and 1 keeps the node's position.
        matrix[axis][axis] = if steps == 0 { 1.0 } else { f64::from(steps) / (max - min) };
        translation[axis] = (0.0 - min) * matrix[axis][axis];
    }
    Layer::Affine { matrix, translation }
}

fn invalid_input(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause.to_string())
}

struct Writer<W> {
    out: W,
    precision: Precision,
    /// The tags of the layers that still need a footer, outermost first.
    open: Vec<u32>,
}

impl<W: Write> Writer<W> {
    /// Writes the header of a layer with `tag`.
    fn begin(&mut self, tag: u32) -> io::Result<()> {
        self.open.push(tag);
        self.out.write_all([HEADER, tag].map(u32::to_le_bytes).as_flattened())
    }

    /// Writes the footers of all open layers, innermost first, and flushes the output.
    fn finish(mut self) -> io::Result<()> {
        for &tag in self.open.iter().rev() {
            self.out.write_all([FOOTER, tag::closing(tag)].map(u32::to_le_bytes).as_flattened())?;
        }
        self.out.flush()
    }

    fn floats(&mut self, numbers: &[f64]) -> io::Result<()> {
        numbers.iter().try_for_each(|&number| match self.precision {
            Precision::F64 => self.out.write_all(&number.to_le_bytes()),
            Precision::F32 if number.is_finite() && (number as f32).is_infinite() => {
                Err(invalid_input(format!("{number:e} is too large for single precision")))
            }
            Precision::F32 => self.out.write_all(&(number as f32).to_le_bytes()),
        })
    }

    fn layer<const N: usize, const M: usize>(&mut self, layer: &Layer<N, M>) -> io::Result<()> {
        let (tag, numbers) = match layer {
            Layer::Affine { matrix, translation } => {
                let rows = matrix.iter().zip(translation).map(|(row, t)| row.iter().chain([t]));
                (tag::AFFINE, rows.flatten().copied().collect())
            }
            Layer::Clamp { min, max } => (tag::CLAMP, [*min, *max].concat()),
            Layer::Backup { min, max, outside } => (tag::BACKUP, [&min[..], max, outside].concat()),
        };
        self.begin(tag)?;
        self.floats(&numbers)
    }

    /// Writes the layout layer of `grid`, and the array of values inside that layer.
    fn grid<const N: usize, const M: usize>(
        &mut self,
        grid: &Grid<N, M>,
        order: Order,
    ) -> io::Result<()> {
        let reordered;
        let sizes = grid.sizes().map(u64::from);
        let (layout, values, count) = match order {
            Order::Strided => (tag::STRIDED, grid.values(), grid.values().len() as u64),
            Order::Morton => {
                let side = sizes.into_iter().fold(1, u64::max).next_power_of_two();
                let cube = side.checked_pow(N as u32).filter(|&cube| cube <= u32::MAX.into());
                let cube = cube.ok_or_else(|| {
                    invalid_input(format!(
                        "{sizes:?} nodes in Morton order take 2^32 values or more"
                    ))
                })?;
                reordered = grid.in_morton_order().map_err(invalid_input)?;
                (tag::MORTON, &reordered[..], cube)
            }
        };
        self.begin(layout)?;
        self.out.write_all(sizes.map(u64::to_le_bytes).as_flattened())?;
        self.begin(tag::ARRAY)?;
        let width: u32 = if self.precision == Precision::F32 { 4 } else { 8 };
        self.out.write_all(&width.to_le_bytes())?;
        self.out.write_all(&count.to_le_bytes())?;
        self.floats(values.as_flattened())?;
        (values.len() as u64..count).try_for_each(|_| self.floats(&[0.0; M]))
    }
}
