//! Symmetric matrices, packed.

use core::ops::{Add, Index, IndexMut, Sub};

use bytemuck::{Pod, Zeroable};

use crate::matrix::dot;
use crate::{Matrix, Scalar};

/// A symmetric `N` × `N` matrix, stored as the `LEN = N (N + 1)/2` elements of its lower triangle,
/// row by row. `matrix[(i, j)]` and `matrix[(j, i)]` are one element.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Symmetric<S: Scalar, const N: usize, const LEN: usize>(pub [S; LEN]);

/// The covariance of a measurement.
pub type Symmetric2<S> = Symmetric<S, 2, 3>;
/// The covariance of a track.
pub type Symmetric5<S> = Symmetric<S, 5, 15>;

impl<S: Scalar, const N: usize, const LEN: usize> Symmetric<S, N, LEN> {
    /// All zeros.
    pub const ZERO: Self = {
        assert!(2 * LEN == N * (N + 1));
        Self([S::ZERO; LEN])
    };

    /// Zeros but for the diagonal.
    #[inline(always)]
    pub fn from_diagonal(diagonal: [S; N]) -> Self {
        let mut result = Self::ZERO;
        for i in 0..N {
            result[(i, i)] = diagonal[i];
        }
        result
    }

    /// The diagonal.
    #[inline(always)]
    pub fn diagonal(&self) -> [S; N] {
        let mut result = [S::ZERO; N];
        for i in 0..N {
            result[i] = self[(i, i)];
        }
        result
    }

    /// The top left `R` × `C` elements, unpacked.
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

    /// `vᵀ self v`.
    #[inline(always)]
    pub fn quadratic_form(&self, v: [S; N]) -> S {
        dot(&(self.corner::<N, N>() * v), &v)
    }

    /// `a self aᵀ`.
    #[inline(always)]
    pub fn similarity<const M: usize, const OUT: usize>(
        &self,
        a: &Matrix<S, M, N>,
    ) -> Symmetric<S, M, OUT> {
        let left = *a * self.corner::<N, N>();
        let mut result = Symmetric::ZERO;
        for i in 0..M {
            // A constant bound unrolls where `0..=i` does not.
            for j in 0..M {
                if j <= i {
                    result[(i, j)] = dot(&left[i], &a[j]);
                }
            }
        }
        result
    }

    /// `a self aᵀ` for the square `a` that has `rows` on top and is the identity below them.
    #[inline(always)]
    pub fn similarity_of_rows<const R: usize>(&self, rows: &Matrix<S, R, N>) -> Self {
        let left = *rows * self.corner::<N, N>();
        let mut result = *self;
        for i in 0..R {
            for j in 0..N {
                if j <= i {
                    result[(i, j)] = dot(&left[i], &rows[j]);
                } else if j >= R {
                    result[(i, j)] = left[i][j];
                }
            }
        }
        result
    }
}

impl<S: Scalar> Symmetric2<S> {
    /// The determinant.
    #[inline(always)]
    pub fn determinant(&self) -> S {
        self.0[0].mul_add(self.0[2], -self.0[1].squared())
    }

    /// The inverse. It is not finite if the determinant is 0.
    #[inline(always)]
    pub fn inverse(&self) -> Self {
        let scale = S::ONE / self.determinant();
        Self([self.0[2] * scale, -self.0[1] * scale, self.0[0] * scale])
    }
}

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
