//! From the nodes of a grid to places in storage.

use vecmem::ConstArena;

use crate::Field;

/// A field on the nodes of an `N`-dimensional grid.
pub trait Lattice<const N: usize>: Field<[u32; N]> {
    /// The number of nodes along each axis.
    fn sizes(&self) -> [u32; N];
}

/// Row-major order: the last axis varies fastest.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Strided<F, const N: usize> {
    storage: F,
    sizes: [u32; N],
}

impl<F, const N: usize> Strided<F, N> {
    /// `storage` must hold the product of `sizes` values.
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
