//! From nodes to the space between them.

use algebra::Real;
use vecmem::ConstArena;

use crate::{Field, Lattice};

/// Multilinear interpolation, in coordinates that count nodes.
///
/// Beyond an edge a coordinate is taken at that edge, and NaN is taken as 0: no look-up leaves the
/// grid.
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
