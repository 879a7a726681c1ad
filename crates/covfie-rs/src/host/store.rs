//! Storing a grid in an image, and building the layers that look it up there.

use algebra::Real;
use vecmem::Image;

use super::error::{Error, try_with_capacity};
use super::grid::{Grid, node_of};
use crate::{Affine, Array, Linear, LinearMap, Morton, Strided, morton_index, morton_len};

impl<const N: usize, const M: usize> Grid<N, M> {
    /// Writes the values into `image`, rounded to `S`, and returns the field that interpolates them
    /// linearly.
    ///
    /// # Errors
    ///
    /// Fails if the image cannot grow.
    pub fn linear<S: Real>(&self, image: &mut Image) -> Result<LinearMap<S, N, M>, Error> {
        Ok(self.placed(Linear(self.strided(image)?)))
    }

    /// Writes the values into `image` in row-major order, rounded to `S`, and returns a field that
    /// is looked up by node indices, without interpolation.
    ///
    /// # Errors
    ///
    /// Fails if the image cannot grow.
    pub fn strided<S: Real>(&self, image: &mut Image) -> Result<Strided<Array<[S; M]>, N>, Error> {
        let values: Vec<_> = self.values().iter().map(|value| value.map(S::of)).collect();
        Ok(Strided::new(Array(image.push(&values)?), self.sizes()))
    }

    /// Writes the values into `image` in Morton order, rounded to `S`, and returns a field that is
    /// looked up by node indices, without interpolation.
    ///
    /// # Errors
    ///
    /// Fails if the Morton indices need more than 32 bits, or if memory runs out.
    pub fn morton<S: Real>(&self, image: &mut Image) -> Result<Morton<Array<[S; M]>, N>, Error> {
        Ok(Morton::new(Array(image.push(&self.in_morton_order()?)?), self.sizes()))
    }

    /// Wraps `inner`, a field in [grid coordinates](crate#layers), so that it takes positions in
    /// space.
    ///
    /// ```
    /// use covfie::{Field, Grid, Image, Nearest};
    ///
    /// let grid = Grid::from_fn([0.0; 2], [30.0; 2], [4, 4], |point| point)?;
    /// let mut image = Image::new()?;
    /// let field = grid.placed(Nearest(grid.morton::<f32>(&mut image)?));
    /// assert_eq!(field.at(image.arena(), [12.0, 28.0]), [10.0, 30.0]);
    /// # Ok::<(), covfie::Error>(())
    /// ```
    pub fn placed<S: Real, F>(&self, inner: F) -> Affine<F, S, N> {
        Affine::spanning(inner, self.min().map(S::of), self.max().map(S::of), self.sizes())
    }

    /// Returns the values in Morton order, with zeros in the gaps.
    pub(super) fn in_morton_order<S: Real>(&self) -> Result<Vec<[S; M]>, Error> {
        let sizes = self.sizes();
        let len = morton_len(sizes).ok_or_else(|| {
            Error::invalid(format!("{sizes:?} nodes in Morton order need more than 32-bit indices"))
        })? as usize;
        let mut values = try_with_capacity(len)?;
        values.resize(len, [S::ZERO; M]);
        for (index, value) in self.values().iter().enumerate() {
            values[morton_index(node_of(index, sizes)) as usize] = value.map(S::of);
        }
        Ok(values)
    }
}
