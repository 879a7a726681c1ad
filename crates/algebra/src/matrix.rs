//! Small dense matrices.

use core::ops::{Add, Index, IndexMut, Mul, Neg, Sub};

use bytemuck::{Pod, Zeroable};

use crate::Scalar;

/// A matrix of `R` rows and `C` columns. `matrix[i]` is a row.
///
/// ```
/// use algebra::Matrix;
///
/// let a = Matrix([[0.0, 2.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 4.0f64]]);
/// assert_eq!(a * [1.0, 2.0, 3.0], [4.0, 1.0, 14.0]);
/// assert_eq!(a.determinant(), -8.0);
/// assert_eq!(a * a.inverse(), Matrix::IDENTITY);
/// assert_eq!(a + a, a * 2.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Matrix<S: Scalar, const R: usize, const C: usize>(pub [[S; C]; R]);

// Implements `Lanewise` and `Wide`, so that each SIMD lane can hold a matrix of its own. The braces
// list the struct's fields: `0` is the only field of this tuple struct.
crate::wide!(Matrix<S: Scalar; R, C> { 0 });

impl<S: Scalar, const R: usize, const C: usize> Matrix<S, R, C> {
    /// The zero matrix.
    pub const ZERO: Self = Self([[S::ZERO; C]; R]);

    /// The identity matrix: ones on the diagonal, and zeros elsewhere.
    pub const IDENTITY: Self = {
        let (mut matrix, mut i) = (Self::ZERO, 0);
        while i < R && i < C {
            matrix.0[i][i] = S::ONE;
            i += 1;
        }
        matrix
    };

    /// Returns the transpose.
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

impl<S: Scalar, const N: usize> Matrix<S, N, N> {
    /// Returns the determinant.
    #[inline(always)]
    pub fn determinant(&self) -> S {
        S::determinant(self)
    }

    /// Returns the inverse, which is not finite if the determinant is 0.
    #[inline(always)]
    pub fn inverse(&self) -> Self {
        S::inverse(self)
    }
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
        S::matrix_vector(&self, &vector)
    }
}

impl<S: Scalar, const R: usize, const K: usize, const C: usize> Mul<Matrix<S, K, C>>
    for Matrix<S, R, K>
{
    type Output = Matrix<S, R, C>;

    #[inline(always)]
    fn mul(self, other: Matrix<S, K, C>) -> Self::Output {
        S::matrix_matrix(&self, &other)
    }
}

impl<S: Scalar, const R: usize, const C: usize> Mul<S> for Matrix<S, R, C> {
    type Output = Self;

    #[inline(always)]
    fn mul(mut self, factor: S) -> Self {
        for i in 0..R {
            for j in 0..C {
                self[i][j] *= factor;
            }
        }
        self
    }
}

impl<S: Scalar, const R: usize, const C: usize> Add for Matrix<S, R, C> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        for i in 0..R {
            for j in 0..C {
                self[i][j] += other[i][j];
            }
        }
        self
    }
}

impl<S: Scalar, const R: usize, const C: usize> Sub for Matrix<S, R, C> {
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        for i in 0..R {
            for j in 0..C {
                self[i][j] -= other[i][j];
            }
        }
        self
    }
}

impl<S: Scalar, const R: usize, const C: usize> Neg for Matrix<S, R, C> {
    type Output = Self;

    #[inline(always)]
    fn neg(mut self) -> Self {
        for i in 0..R {
            for j in 0..C {
                self[i][j] = -self[i][j];
            }
        }
        self
    }
}
