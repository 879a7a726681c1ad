//! Small dense matrices.

use core::ops::{Index, IndexMut, Mul};

use bytemuck::{Pod, Zeroable};

use crate::Scalar;

/// A matrix of `R` rows and `C` columns. `matrix[i]` is a row.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Matrix<S: Scalar, const R: usize, const C: usize>(pub [[S; C]; R]);

impl<S: Scalar, const R: usize, const C: usize> Matrix<S, R, C> {
    /// All zeros.
    pub const ZERO: Self = Self([[S::ZERO; C]; R]);

    /// Ones on the diagonal.
    pub const IDENTITY: Self = {
        let (mut matrix, mut i) = (Self::ZERO, 0);
        while i < R && i < C {
            matrix.0[i][i] = S::ONE;
            i += 1;
        }
        matrix
    };

    /// Rows as columns.
    #[inline(always)]
    pub fn transposed(&self) -> Matrix<S, C, R> {
        let mut result = Matrix::ZERO;
        for i in 0..R {
            for j in 0..C {
                result[j][i] = self[i][j];
            }
        }
        result
    }
}

impl<S: Scalar> Matrix<S, 2, 2> {
    /// The inverse. It is not finite if the determinant is 0.
    #[inline(always)]
    pub fn inverse(&self) -> Self {
        let [[a, b], [c, d]] = self.0;
        let scale = S::ONE / a.mul_add(d, -(b * c));
        Self([[d * scale, -b * scale], [-c * scale, a * scale]])
    }
}

/// The scalar product, summed from the first term on.
#[inline(always)]
pub(crate) fn dot<S: Scalar, const N: usize>(a: &[S; N], b: &[S; N]) -> S {
    let mut sum = a[0] * b[0];
    for k in 1..N {
        sum = a[k].mul_add(b[k], sum);
    }
    sum
}

impl<S: Scalar, const R: usize, const C: usize> Index<usize> for Matrix<S, R, C> {
    type Output = [S; C];

    #[inline(always)]
    fn index(&self, row: usize) -> &[S; C] {
        &self.0[row]
    }
}

impl<S: Scalar, const R: usize, const C: usize> IndexMut<usize> for Matrix<S, R, C> {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [S; C] {
        &mut self.0[row]
    }
}

impl<S: Scalar, const R: usize, const C: usize> Mul<[S; C]> for Matrix<S, R, C> {
    type Output = [S; R];

    #[inline(always)]
    fn mul(self, vector: [S; C]) -> [S; R] {
        let mut result = [S::ZERO; R];
        for i in 0..R {
            result[i] = dot(&self[i], &vector);
        }
        result
    }
}

impl<S: Scalar, const R: usize, const K: usize, const C: usize> Mul<Matrix<S, K, C>>
    for Matrix<S, R, K>
{
    type Output = Matrix<S, R, C>;

    #[inline(always)]
    fn mul(self, other: Matrix<S, K, C>) -> Self::Output {
        let columns = other.transposed();
        let mut result = Matrix::ZERO;
        for i in 0..R {
            result[i] = columns * self[i];
        }
        result
    }
}
