//! Layers that interpolate between the nodes of a grid.

use algebra::Real;
use vecmem::ConstArena;

use crate::{Field, Lattice};

/// A layer for multilinear interpolation. It takes grid coordinates, in which node `i` is at `i`.
///
/// A coordinate beyond an edge is clamped to that edge, and NaN is treated as 0, so no look-up
/// leaves the grid.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Linear<F>(pub F);

impl<S: Real, F: Lattice<N, Value = [S; M]>, const N: usize, const M: usize> Field<[S; N]>
    for Linear<F>
{
    type Value = [S; M];

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, point: [S; N]) -> [S; M] {
        let sizes = self.0.sizes();
        let (mut below, mut fraction) = ([0; N], [S::ZERO; N]);
        for axis in 0..N {
            let inside = S::ZERO.greater(point[axis]).lesser(S::of_i32(sizes[axis] as i32 - 1));
            below[axis] = inside.bin(sizes[axis]);
            fraction[axis] = inside - S::of_i32(below[axis] as i32);
        }
        let mut sum = [S::ZERO; M];
        for corner in 0..1u32 << N {
            let (mut node, mut weight) = (below, S::ONE);
            for axis in 0..N {
                if corner >> axis & 1 == 1 {
                    node[axis] = (below[axis] + 1).min(sizes[axis] - 1);
                    weight *= fraction[axis];
                } else {
                    weight *= S::ONE - fraction[axis];
                }
            }
            let value = self.0.at(arena, node);
            for k in 0..M {
                sum[k] = value[k].mul_add(weight, sum[k]);
            }
        }
        sum
    }
}

/// A layer that returns the value of the nearest node. It takes grid coordinates, in which node `i`
/// is at `i`. Exactly half way between two nodes, it chooses the upper one.
///
/// Edges and NaN are treated as by [`Linear`].
///
/// ```
/// use covfie::{Array, Field, Image, Nearest, Strided};
///
/// let mut image = Image::new()?;
/// let field = Nearest(Strided::new(Array(image.push(&[7u8, 8, 9])?), [3]));
/// assert_eq!([0.4, 0.5, 99.0].map(|x| field.at(image.arena(), [x])), [7, 8, 9]);
/// # Ok::<(), covfie::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Nearest<F>(pub F);

impl<S: Real, F: Lattice<N>, const N: usize> Field<[S; N]> for Nearest<F> {
    type Value = F::Value;

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, point: [S; N]) -> F::Value {
        let (sizes, mut node) = (self.0.sizes(), [0; N]);
        for axis in 0..N {
            let below = point[axis].bin(sizes[axis]);
            // Truncating `x + 0.5` would be wrong for the largest number below 0.5, since that sum
            // is rounded up to 1.
            let is_upper = point[axis] - S::of_i32(below as i32) >= S::HALF;
            node[axis] = (below + u32::from(is_upper)).min(sizes[axis] - 1);
        }
        self.0.at(arena, node)
    }
}
