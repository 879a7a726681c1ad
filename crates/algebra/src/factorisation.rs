//! The default routines for determinants, inverses and the Cholesky factorisation.
//!
//! The methods are Gaussian elimination with partial pivoting and the Cholesky factorisation, as in
//! chapters 3 and 4 of Golub and Van Loan, "Matrix Computations". Loops run over their whole
//! constant range and skip iterations by a condition, since a GPU keeps a matrix in registers only
//! if its loops unroll.

use crate::{Matrix, Scalar, Symmetric};

/// Makes `a` upper triangular, applies the same row operations to `b`, and returns the determinant
/// of `a`. The elements left below the diagonal are meaningless.
#[inline(always)]
fn eliminate<S: Scalar, const N: usize, const C: usize>(
    a: &mut Matrix<S, N, N>,
    b: &mut Matrix<S, N, C>,
) -> S {
    let mut determinant = S::ONE;
    for k in 0..N {
        // Each SIMD lane holds its own matrix and may need a different pivot row. So row `k` is
        // exchanged with row `i` in just those lanes where row `i` offers a larger pivot.
        for i in 0..N {
            if i > k {
                let larger = a[k][k].abs().is_below(a[i][k].abs());
                exchange_rows(larger, a, k, i);
                exchange_rows(larger, b, k, i);
                determinant = S::select(larger, -determinant, determinant);
            }
        }
        let pivot = a[k][k];
        determinant *= pivot;
        // A pivot of 0 has only zeros below it. Dividing them by 1 instead avoids 0/0, which would
        // turn the determinant from 0 into NaN.
        let divisor = S::select(pivot.equals(S::ZERO), S::ONE, pivot);
        for i in 0..N {
            if i > k {
                let factor = a[i][k] / divisor;
                subtract_row(a, i, factor, k);
                subtract_row(b, i, factor, k);
            }
        }
    }
    determinant
}

/// Exchanges rows `i` and `k` in the SIMD lanes where `mask` is true.
#[inline(always)]
fn exchange_rows<S: Scalar, const R: usize, const C: usize>(
    mask: S::Mask,
    a: &mut Matrix<S, R, C>,
    i: usize,
    k: usize,
) {
    for j in 0..C {
        (a[i][j], a[k][j]) = (S::select(mask, a[k][j], a[i][j]), S::select(mask, a[i][j], a[k][j]));
    }
}

/// Subtracts `factor` times row `k` from row `i`.
#[inline(always)]
fn subtract_row<S: Scalar, const R: usize, const C: usize>(
    a: &mut Matrix<S, R, C>,
    i: usize,
    factor: S,
    k: usize,
) {
    for j in 0..C {
        a[i][j] = (-factor).mul_add(a[k][j], a[i][j]);
    }
}

/// Returns `upper⁻¹ b`, by back substitution.
#[inline(always)]
fn solve_upper<S: Scalar, const N: usize>(
    upper: &Matrix<S, N, N>,
    mut b: Matrix<S, N, N>,
) -> Matrix<S, N, N> {
    for from_last in 0..N {
        let i = N - 1 - from_last;
        for k in 0..N {
            if k > i {
                subtract_row(&mut b, i, upper[i][k], k);
            }
        }
        let scale = S::ONE / upper[i][i];
        for j in 0..N {
            b[i][j] *= scale;
        }
    }
    b
}

#[inline(always)]
pub(crate) fn determinant<S: Scalar, const N: usize>(a: &Matrix<S, N, N>) -> S {
    if N == 2 {
        return a[0][0].mul_add(a[1][1], -(a[0][1] * a[1][0]));
    }
    // Only the determinant is wanted, so the right-hand side has no columns.
    eliminate(&mut { *a }, &mut Matrix([[]; N]))
}

#[inline(always)]
pub(crate) fn inverse<S: Scalar, const N: usize>(a: &Matrix<S, N, N>) -> Matrix<S, N, N> {
    let mut result = Matrix::IDENTITY;
    if N == 2 {
        let scale = S::ONE / determinant(a);
        (result[0][0], result[0][1]) = (a[1][1] * scale, -a[0][1] * scale);
        (result[1][0], result[1][1]) = (-a[1][0] * scale, a[0][0] * scale);
        return result;
    }
    let mut upper = *a;
    eliminate(&mut upper, &mut result);
    solve_upper(&upper, result)
}

#[inline(always)]
pub(crate) fn cholesky<S: Scalar, const N: usize, const LEN: usize>(
    a: &Symmetric<S, N, LEN>,
) -> Matrix<S, N, N> {
    let mut lower = Matrix::<S, N, N>::ZERO;
    for j in 0..N {
        for i in 0..N {
            if i >= j {
                let mut rest = a[(i, j)];
                for k in 0..N {
                    if k < j {
                        rest = (-lower[i][k]).mul_add(lower[j][k], rest);
                    }
                }
                lower[i][j] = if i == j { rest.sqrt() } else { rest / lower[j][j] };
            }
        }
    }
    lower
}

#[inline(always)]
pub(crate) fn symmetric_inverse<S: Scalar, const N: usize, const LEN: usize>(
    a: &Symmetric<S, N, LEN>,
) -> Symmetric<S, N, LEN> {
    if N == 2 {
        return Symmetric::from_lower(&inverse(&a.corner::<N, N>()));
    }
    // (L Lᵀ)⁻¹ = U Uᵀ, with U = (Lᵀ)⁻¹.
    let upper = solve_upper(&cholesky(a).transposed(), Matrix::IDENTITY);
    Symmetric::from_lower(&(upper * upper.transposed()))
}
