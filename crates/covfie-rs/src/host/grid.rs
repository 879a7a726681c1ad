//! Values on a regular grid, owned by the host.

use std::sync::LazyLock;

use vecmem::{ConstArena, Image};

use super::error::{Error, try_with_capacity};
use crate::{Field, Linear, Strided};

/// A regular grid with `N` axes, which holds `M` finite numbers at each node.
///
/// ```
/// let grid = covfie::Grid::from_fn([0.0, 0.0], [1.0, 4.0], [2, 3], |[x, y]| [x + y])?;
/// assert_eq!(grid.values(), [[0.0], [2.0], [4.0], [1.0], [3.0], [5.0]]);
/// assert_eq!(grid.at([0.5, 3.0]), [3.5]);
/// # Ok::<(), covfie::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Grid<const N: usize, const M: usize> {
    min: [f64; N],
    max: [f64; N],
    sizes: [u32; N],
    values: Vec<[f64; M]>,
}

impl<const N: usize, const M: usize> Grid<N, M> {
    /// Creates a grid with `sizes` evenly spaced nodes from `min` to `max`. The last axis varies
    /// fastest in `values`.
    ///
    /// # Errors
    ///
    /// Fails unless there are 1 to 2³¹ − 1 nodes with one finite value each, and `min` is less than
    /// `max` on every axis. On an axis with one node, they must be equal.
    pub fn new(
        min: [f64; N],
        max: [f64; N],
        sizes: [u32; N],
        values: Vec<[f64; M]>,
    ) -> Result<Self, Error> {
        const { assert!(N > 0 && M > 0, "a grid needs an axis and a component") };
        if node_count(sizes)? != values.len() {
            let cause = format!("{} values, for a grid of {sizes:?} nodes", values.len());
            return Err(Error::invalid(cause));
        }
        for axis in 0..N {
            let (min, max, size) = (min[axis], max[axis], sizes[axis]);
            let step = (max - min) / f64::from(size - 1);
            if !(if size == 1 { max - min == 0.0 } else { step > 0.0 && step.is_normal() }) {
                let cause = format!("axis {axis} cannot have {size} nodes from {min:?} to {max:?}");
                return Err(Error::invalid(cause));
            }
        }
        if let Some(at) = values.as_flattened().iter().position(|value| !value.is_finite()) {
            let node = node_of(at / M, sizes);
            return Err(Error::invalid(format!("the value at node {node:?} is not finite")));
        }
        Ok(Self { min, max, sizes, values })
    }

    /// Creates a grid by calling `value` with the position of each node.
    ///
    /// # Errors
    ///
    /// Fails as [`new`](Self::new) does, or if memory runs out.
    pub fn from_fn(
        min: [f64; N],
        max: [f64; N],
        sizes: [u32; N],
        mut value: impl FnMut([f64; N]) -> [f64; M],
    ) -> Result<Self, Error> {
        let count = node_count(sizes)?;
        let mut values = try_with_capacity(count)?;
        values.extend((0..count).map(|i| value(position(node_of(i, sizes), min, max, sizes))));
        Self::new(min, max, sizes, values)
    }

    /// Returns the position of the first node.
    pub fn min(&self) -> [f64; N] {
        self.min
    }

    /// Returns the position of the last node.
    pub fn max(&self) -> [f64; N] {
        self.max
    }

    /// Returns the number of nodes along each axis.
    pub fn sizes(&self) -> [u32; N] {
        self.sizes
    }

    /// Returns the value at each node, with the last axis varying fastest.
    pub fn values(&self) -> &[[f64; M]] {
        &self.values
    }

    /// Consumes the grid, and returns its [`values`](Self::values).
    pub fn into_values(self) -> Vec<[f64; M]> {
        self.values
    }

    /// Returns the position of the node with the indices `node`.
    pub fn position(&self, node: [u32; N]) -> [f64; N] {
        position(node, self.min, self.max, self.sizes)
    }

    /// Returns the grid with each value multiplied by `factor`, for example to change its unit.
    ///
    /// # Errors
    ///
    /// Fails if a product is not finite.
    pub fn scaled(mut self, factor: f64) -> Result<Self, Error> {
        self.values.as_flattened_mut().iter_mut().for_each(|value| *value *= factor);
        Self::new(self.min, self.max, self.sizes, self.values)
    }

    /// Interpolates linearly at `point`, as the field of [`linear`](Self::linear) does in `f64`.
    /// This needs no [`Image`], but is slower, since it builds the field's layers again for each
    /// call.
    pub fn at(&self, point: [f64; N]) -> [f64; M] {
        self.borrowed().at(no_arena(), point)
    }

    /// Returns the linearly interpolated field that reads this grid's own values, not an arena.
    pub(super) fn borrowed(&self) -> impl Field<[f64; N], Value = [f64; M]> {
        self.placed::<f64, _>(Linear(Strided::new(Slice(&self.values), self.sizes)))
    }
}

/// A storage layer that reads a slice, not an arena.
#[derive(Clone, Copy)]
struct Slice<'a, V>(&'a [V]);

impl<V: Copy> Field<u32> for Slice<'_, V> {
    type Value = V;

    fn at(&self, _: ConstArena<'_>, index: u32) -> V {
        self.0[index as usize]
    }
}

/// Returns an empty arena, for looking up fields that read nothing from an arena.
pub(super) fn no_arena() -> ConstArena<'static> {
    static EMPTY: LazyLock<Image> = LazyLock::new(|| Image::new().expect("it takes one byte"));
    EMPTY.arena()
}

/// Returns the product of `sizes`, or an error unless it is from 1 to 2³¹ − 1.
pub(super) fn node_count<const N: usize>(sizes: [u32; N]) -> Result<usize, Error> {
    let count =
        sizes.iter().try_fold(1i32, |count, &size| count.checked_mul(size.try_into().ok()?));
    count.filter(|&count| count > 0).map(|count| count as usize).ok_or_else(|| {
        Error::invalid(format!("a grid has from 1 to 2^31 - 1 nodes, so not {sizes:?}"))
    })
}

/// Returns the indices of the node at `index` in row-major order.
pub(super) fn node_of<const N: usize>(mut index: usize, sizes: [u32; N]) -> [u32; N] {
    let mut node = [0; N];
    for axis in (0..N).rev() {
        node[axis] = (index % sizes[axis] as usize) as u32;
        index /= sizes[axis] as usize;
    }
    node
}

fn position<const N: usize>(
    node: [u32; N],
    min: [f64; N],
    max: [f64; N],
    sizes: [u32; N],
) -> [f64; N] {
    std::array::from_fn(|axis| match sizes[axis] - 1 {
        // The sum below may miss the end by a rounding error.
        last if node[axis] == last => max[axis],
        last => min[axis] + (max[axis] - min[axis]) * f64::from(node[axis]) / f64::from(last),
    })
}
