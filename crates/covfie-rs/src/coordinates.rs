//! From positions in space to a field's own coordinates.

use algebra::Real;
use vecmem::ConstArena;

use crate::Field;

/// Scales and shifts each coordinate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Affine<F, S, const N: usize> {
    origin: [S; N],
    scale: [S; N],
    inner: F,
}

impl<F, S: Real, const N: usize> Affine<F, S, N> {
    /// Takes `min` to the first of `sizes` nodes and `max` to the last.
    pub fn spanning(inner: F, min: [S; N], max: [S; N], sizes: [u32; N]) -> Self {
        let scale = core::array::from_fn(|axis| match sizes[axis] {
            0 | 1 => S::ZERO,
            nodes => S::of(f64::from(nodes - 1)) / (max[axis] - min[axis]),
        });
        Self { origin: min, scale, inner }
    }
}

impl<F: Field<[S; N]>, S: Real, const N: usize> Field<[S; N]> for Affine<F, S, N> {
    type Value = F::Value;

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, mut point: [S; N]) -> F::Value {
        for axis in 0..N {
            point[axis] = (point[axis] - self.origin[axis]) * self.scale[axis];
        }
        self.inner.at(arena, point)
    }
}

/// A field in x, y, z that is symmetric about the z axis, from its r and z components over r and z.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Cylindrical<F>(pub F);

impl<F: Field<[S; 2], Value = [S; 2]>, S: Real> Field<[S; 3]> for Cylindrical<F> {
    type Value = [S; 3];

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, [x, y, z]: [S; 3]) -> [S; 3] {
        let r = x.mul_add(x, y * y).sqrt();
        let [radial, axial] = self.0.at(arena, [r, z]);
        let scale = if r > S::ZERO { radial / r } else { S::ZERO };
        [x * scale, y * scale, axial]
    }
}
