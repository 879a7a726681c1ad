//! Values on a regular grid, owned by the host.

use std::sync::LazyLock;

use vecmem::{ConstArena, Image};

use super::error::{Error, with_room};
use crate::{Field, Linear, Strided};

/// `M` finite numbers at each node of a regular grid of `N` dimensions.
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
    /// `sizes` evenly spaced nodes from `min` to `max`, with the last axis varying fastest in
    /// `values`. An axis of one node ends where it begins.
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

    /// As [`new`](Self::new), with what `value` gives for the position of each node.
    pub fn from_fn(
        min: [f64; N],
        max: [f64; N],
        sizes: [u32; N],
        mut value: impl FnMut([f64; N]) -> [f64; M],
    ) -> Result<Self, Error> {
        let count = node_count(sizes)?;
        let mut values = with_room(count)?;
        values.extend((0..count).map(|i| value(position(node_of(i, sizes), min, max, sizes))));
        Self::new(min, max, sizes, values)
    }

    /// The position of the first node.
    pub fn min(&self) -> [f64; N] {
        self.min
    }

    /// The position of the last node.
    pub fn max(&self) -> [f64; N] {
        self.max
    }

    /// The number of nodes along each axis.
    pub fn sizes(&self) -> [u32; N] {
        self.sizes
    }

    /// The value at each node, with the last axis varying fastest.
    pub fn values(&self) -> &[[f64; M]] {
        &self.values
    }

    /// Gives up the [`values`](Self::values).
    pub fn into_values(self) -> Vec<[f64; M]> {
        self.values
    }

    /// Where `node` is.
    pub fn position(&self, node: [u32; N]) -> [f64; N] {
        position(node, self.min, self.max, self.sizes)
    }

    /// With each value multiplied by `factor`, as for another unit.
    pub fn scaled(mut self, factor: f64) -> Result<Self, Error> {
        self.values.as_flattened_mut().iter_mut().for_each(|value| *value *= factor);
        Self::new(self.min, self.max, self.sizes, self.values)
    }

    /// What [`linear`](Self::linear) gives at `point` in `f64`, with no image to make. It sets the
    /// field up anew for each call.
    pub fn at(&self, point: [f64; N]) -> [f64; M] {
        self.borrowed().at(no_arena(), point)
    }

    pub(super) fn borrowed(&self) -> impl Field<[f64; N], Value = [f64; M]> {
        self.placed::<f64, _>(Linear(Strided::new(Slice(&self.values), self.sizes)))
    }
}

/// Storage that is in no arena.
#[derive(Clone, Copy)]
struct Slice<'a, V>(&'a [V]);

impl<V: Copy> Field<u32> for Slice<'_, V> {
    type Value = V;

    fn at(&self, _: ConstArena<'_>, index: u32) -> V {
        self.0[index as usize]
    }
}

/// For fields that have no views.
pub(super) fn no_arena() -> ConstArena<'static> {
    static EMPTY: LazyLock<Image> = LazyLock::new(|| Image::new().expect("it takes one byte"));
    EMPTY.arena()
}

/// The product of `sizes`, if the layers can count so far.
pub(super) fn node_count<const N: usize>(sizes: [u32; N]) -> Result<usize, Error> {
    let count =
        sizes.iter().try_fold(1i32, |count, &size| count.checked_mul(size.try_into().ok()?));
    count.filter(|&count| count > 0).map(|count| count as usize).ok_or_else(|| {
        Error::invalid(format!("a grid has from 1 to 2^31 - 1 nodes, so not {sizes:?}"))
    })
}

/// The node at `index` when the last axis varies fastest.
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
        // The sum below may miss the end by a rounding.
        last if node[axis] == last => max[axis],
        last => min[axis] + (max[axis] - min[axis]) * f64::from(node[axis]) / f64::from(last),
    })
}
