//! Layers that map the nodes of a grid to indices in storage.

use vecmem::ConstArena;

use crate::Field;

/// A field on the nodes of an `N`-dimensional grid.
pub trait Lattice<const N: usize>: Field<[u32; N]> {
    /// Returns the number of nodes along each axis, which is from 1 to 2³¹ − 1.
    fn sizes(&self) -> [u32; N];
}

/// A layout in row-major order: the last axis varies fastest.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Strided<F, const N: usize> {
    storage: F,
    sizes: [u32; N],
}

impl<F, const N: usize> Strided<F, N> {
    /// Creates a layout of `sizes` nodes. `storage` must hold one value for each node.
    pub fn new(storage: F, sizes: [u32; N]) -> Self {
        Self { storage, sizes }
    }
}

impl<F: Field<u32>, const N: usize> Field<[u32; N]> for Strided<F, N> {
    type Value = F::Value;

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, node: [u32; N]) -> F::Value {
        let mut index = 0;
        for axis in 0..N {
            index = index * self.sizes[axis] + node[axis];
        }
        self.storage.at(arena, index)
    }
}

impl<F: Field<u32>, const N: usize> Lattice<N> for Strided<F, N> {
    #[inline(always)]
    fn sizes(&self) -> [u32; N] {
        self.sizes
    }
}

/// A layout in Morton order: bit `b` of axis `j` is bit `b * N + j` of the index, so that nodes
/// that are close on any axis tend to be close in memory.
///
/// Unless the grid is a cube whose side is a power of two, the storage has gaps. It can be nearly
/// as large as the smallest such cube that holds the grid.
///
/// ```
/// use covfie::{morton_index, morton_len};
///
/// assert_eq!(morton_index([0b11, 0b10]), 0b1101);
/// assert_eq!(morton_len([4, 3]), Some(14));
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Morton<F, const N: usize> {
    storage: F,
    sizes: [u32; N],
}

impl<F, const N: usize> Morton<F, N> {
    /// Creates a layout of `sizes` nodes. `storage` must hold [`morton_len`] values, with each
    /// node's value at its [`morton_index`].
    pub fn new(storage: F, sizes: [u32; N]) -> Self {
        Self { storage, sizes }
    }
}

impl<F: Field<u32>, const N: usize> Field<[u32; N]> for Morton<F, N> {
    type Value = F::Value;

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, node: [u32; N]) -> F::Value {
        self.storage.at(arena, morton_index(node))
    }
}

impl<F: Field<u32>, const N: usize> Lattice<N> for Morton<F, N> {
    #[inline(always)]
    fn sizes(&self) -> [u32; N] {
        self.sizes
    }
}

/// Returns the index of `node` in [`Morton`] order. The grid must be small enough for
/// [`morton_len`] to return `Some`.
#[inline(always)]
pub fn morton_index<const N: usize>(node: [u32; N]) -> u32 {
    const { assert!(0 < N && N <= 32, "an index has a bit for 32 axes at most") };
    let mut index = 0;
    for axis in 0..N {
        // Move the coordinate's bits `N` places apart. Each call of `spread` splits every run of
        // adjacent bits into two halves, until the runs are single bits.
        let bits = spread::<N, 16>(node[axis]);
        let bits = spread::<N, 4>(spread::<N, 8>(bits));
        index |= spread::<N, 1>(spread::<N, 2>(bits)) << axis;
    }
    index
}

/// Returns the number of values that a [`Morton`] grid of `sizes` nodes stores, gaps included. It
/// is `None` if the grid is empty, or needs an index of more than 32 bits.
pub fn morton_len<const N: usize>(sizes: [u32; N]) -> Option<u32> {
    let mut last = [0; N];
    for axis in 0..N {
        last[axis] = sizes[axis].checked_sub(1)?;
        if last[axis].checked_ilog2().is_some_and(|bit| bit as usize * N + axis >= 32) {
            return None;
        }
    }
    morton_index(last).checked_add(1)
}

/// Splits runs of `2 * RUN` bits into runs of `RUN` bits that start `N * RUN` bits apart.
#[inline(always)]
fn spread<const N: usize, const RUN: usize>(bits: u32) -> u32 {
    let mask = const {
        let (mut mask, mut bit) = (0u32, 0);
        while bit < 32 {
            mask |= ((bit % (N * RUN) < RUN) as u32) << bit;
            bit += 1;
        }
        mask
    };
    if N * RUN < 32 { (bits | bits << ((N - 1) * RUN)) & mask } else { bits }
}
