//! Symmetric matrices, stored as their lower triangle.

use core::ops::{Add, Index, IndexMut, Mul, Sub};

use bytemuck::{Pod, Zeroable};

use crate::{Matrix, Scalar};

/// A symmetric `N` × `N` matrix, stored as the `LEN = N (N + 1)/2` elements of its lower triangle,
/// row by row. `matrix[(i, j)]` and `matrix[(j, i)]` refer to the same stored element.
///
/// `LEN` is a parameter of its own because stable Rust cannot compute an array's length from `N`.
///
/// ```
/// use algebra::{Matrix, Symmetric, Symmetric2};
///
/// let covariance: Symmetric2<f32> = Symmetric([4.0, 2.0, 5.0]);
/// assert_eq!(covariance.inverse().quadratic_form([2.0, 1.0]), 1.0);
/// // The variance of x + y, where x and y are the variables that `covariance` describes.
/// assert_eq!(covariance.similarity::<1, 1>(&Matrix([[1.0, 1.0]])).0, [13.0]);
/// assert_eq!(covariance.cholesky(), Matrix([[2.0, 0.0], [1.0, 2.0]]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Symmetric<S: Scalar, const N: usize, const LEN: usize>(pub [S; LEN]);

// Implements `Lanewise` and `Wide`, so that each SIMD lane can hold a matrix of its own. The braces
// list the struct's fields: `0` is the only field of this tuple struct.
crate::wide!(Symmetric<S: Scalar; N, LEN> { 0 });

/// A symmetric 2 × 2 matrix, such as the covariance of a measurement.
pub type Symmetric2<S> = Symmetric<S, 2, 3>;
/// A symmetric 5 × 5 matrix, such as the covariance of a track's parameters.
pub type Symmetric5<S> = Symmetric<S, 5, 15>;

impl<S: Scalar, const N: usize, const LEN: usize> Symmetric<S, N, LEN> {
    /// The zero matrix.
    pub const ZERO: Self = {
        assert!(2 * LEN == N * (N + 1));
        Self([S::ZERO; LEN])
    };

    /// Returns the diagonal matrix with the elements `diagonal`.
    #[inline(always)]
    pub fn from_diagonal(diagonal: [S; N]) -> Self {
        let mut result = Self::ZERO;
        for i in 0..N {
            result[(i, i)] = diagonal[i];
        }
        result
    }

    /// Returns the symmetric matrix that has the lower triangle of `matrix`.
    #[inline(always)]
    pub fn from_lower(matrix: &Matrix<S, N, N>) -> Self {
        let mut result = Self::ZERO;
        for i in 0..N {
            for j in 0..N {
                if j <= i {
                    result[(i, j)] = matrix[i][j];
                }
            }
        }
        result
    }

    /// Returns the diagonal elements.
    #[inline(always)]
    pub fn diagonal(&self) -> [S; N] {
        let mut result = [S::ZERO; N];
        for i in 0..N {
            result[i] = self[(i, i)];
        }
        result
    }

    /// Returns the top left `R` × `C` block as a dense matrix.
    #[inline(always)]
    pub fn corner<const R: usize, const C: usize>(&self) -> Matrix<S, R, C> {
        let mut result = Matrix::ZERO;
        for i in 0..R {
            for j in 0..C {
                result[i][j] = self[(i, j)];
            }
        }
        result
    }

    /// Returns the quadratic form `vᵀ self v`.
    #[inline(always)]
    pub fn quadratic_form(&self, v: [S; N]) -> S {
        S::dot(&(self.corner::<N, N>() * v), &v)
    }

    /// Returns `a self aᵀ`, which transports a covariance with the Jacobian `a`. `OUT` is the
    /// number of stored elements of the result, and must be `M (M + 1)/2`.
    #[inline(always)]
    pub fn similarity<const M: usize, const OUT: usize>(
        &self,
        a: &Matrix<S, M, N>,
    ) -> Symmetric<S, M, OUT> {
        let left = *a * self.corner::<N, N>();
        let mut result = Symmetric::ZERO;
        for i in 0..M {
            // The compiler unrolls `0..M` but not `0..=i`, so an `if` selects the lower triangle.
            for j in 0..M {
                if j <= i {
                    result[(i, j)] = S::dot(&left[i], &a[j]);
                }
            }
        }
        result
    }

    /// Returns `a self aᵀ`, where `a` is the identity with its first `R` rows replaced by `rows`.
    #[inline(always)]
    pub fn similarity_of_rows<const R: usize>(&self, rows: &Matrix<S, R, N>) -> Self {
        let left = *rows * self.corner::<N, N>();
        let mut result = *self;
        for i in 0..R {
            for j in 0..N {
                if j <= i {
                    result[(i, j)] = S::dot(&left[i], &rows[j]);
                } else if j >= R {
                    result[(i, j)] = left[i][j];
                }
            }
        }
        result
    }

    /// Returns the determinant.
    #[inline(always)]
    pub fn determinant(&self) -> S {
        self.corner::<N, N>().determinant()
    }

    /// Returns the inverse of a positive definite matrix, or of any non-singular 2 × 2 matrix. For
    /// any other matrix the result is not finite.
    #[inline(always)]
    pub fn inverse(&self) -> Self {
        S::symmetric_inverse(self)
    }

    /// Returns the Cholesky factor of a positive definite matrix: the lower triangular `L` with
    /// `L Lᵀ = self`. The result is not finite if `self` has a negative eigenvalue.
    #[inline(always)]
    pub fn cholesky(&self) -> Matrix<S, N, N> {
        S::cholesky(self)
    }
}

/// Returns the index of element `(i, j)` in the lower triangle, stored row by row.
#[inline(always)]
const fn packed(i: usize, j: usize) -> usize {
    if j <= i { i * (i + 1) / 2 + j } else { j * (j + 1) / 2 + i }
}

impl<S: Scalar, const N: usize, const LEN: usize> Index<(usize, usize)> for Symmetric<S, N, LEN> {
    type Output = S;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &S {
        &self.0[packed(i, j)]
    }
}

impl<S: Scalar, const N: usize, const LEN: usize> IndexMut<(usize, usize)>
    for Symmetric<S, N, LEN>
{
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut S {
        &mut self.0[packed(i, j)]
    }
}

impl<S: Scalar, const N: usize, const LEN: usize> Add for Symmetric<S, N, LEN> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        for k in 0..LEN {
            self.0[k] += other.0[k];
        }
        self
    }
}

impl<S: Scalar, const N: usize, const LEN: usize> Sub for Symmetric<S, N, LEN> {
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        for k in 0..LEN {
            self.0[k] -= other.0[k];
        }
        self
    }
}

impl<S: Scalar, const N: usize, const LEN: usize> Mul<S> for Symmetric<S, N, LEN> {
    type Output = Self;

    #[inline(always)]
    fn mul(mut self, factor: S) -> Self {
        for k in 0..LEN {
            self.0[k] *= factor;
        }
        self
    }
}
