//! Layers that transform a position in space to a field's own coordinates.

use algebra::Real;
use vecmem::ConstArena;

use crate::Field;

/// A layer that shifts and scales each coordinate. [`AffineMatrix`] can also rotate and shear.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Affine<F, S, const N: usize> {
    origin: [S; N],
    scale: [S; N],
    inner: F,
}

impl<F, S: Real, const N: usize> Affine<F, S, N> {
    /// Creates the layer that maps `min` to the first node of `inner`, and `max` to its last.
    /// `sizes` is the number of nodes along each axis.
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

/// A layer for any affine map: the inner field is looked up at `matrix · point + translation`.
///
/// Only the point is mapped. The components of the value stay as they are.
///
/// ```
/// use covfie::{AffineMatrix, Field, Grid, Image};
///
/// let mut image = Image::new()?;
/// let ramp = Grid::from_fn([0.0; 2], [9.0; 2], [2, 2], |[u, _]| [u])?.linear(&mut image)?;
/// let swapped = AffineMatrix::new(ramp, [[0.0, 1.0], [1.0, 0.0]], [0.5, 0.0]);
/// assert_eq!(swapped.at(image.arena(), [0.0, 4.0]), [4.5]);
/// # Ok::<(), covfie::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AffineMatrix<F, S, const N: usize> {
    matrix: [[S; N]; N],
    translation: [S; N],
    inner: F,
}

impl<F, S: Real, const N: usize> AffineMatrix<F, S, N> {
    /// Creates the layer. `matrix` is given row by row.
    pub fn new(inner: F, matrix: [[S; N]; N], translation: [S; N]) -> Self {
        Self { matrix, translation, inner }
    }
}

impl<F: Field<[S; N]>, S: Real, const N: usize> Field<[S; N]> for AffineMatrix<F, S, N> {
    type Value = F::Value;

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, point: [S; N]) -> F::Value {
        self.inner.at(arena, transformed(point, &self.matrix, self.translation))
    }
}

/// Returns `matrix · point + translation`.
#[inline(always)]
pub(crate) fn transformed<S: Real, const N: usize>(
    point: [S; N],
    matrix: &[[S; N]; N],
    translation: [S; N],
) -> [S; N] {
    let mut sum = translation;
    for row in 0..N {
        for column in 0..N {
            // Zero entries are skipped. Since 0 × ∞ is NaN, an infinite input coordinate would
            // otherwise spoil the output coordinates that do not depend on it.
            if matrix[row][column] != S::ZERO {
                sum[row] = matrix[row][column].mul_add(point[column], sum[row]);
            }
        }
    }
    sum
}

/// A layer that turns a field of (radial, axial) components over (r, z) into a field of Cartesian
/// components over (x, y, z), which is symmetric about the z axis.
///
/// On the axis the radial component is 0. Where x or y is not finite there is no radial direction,
/// and that component of the value is NaN.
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
