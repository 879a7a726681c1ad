//! The default routines for vector and matrix products: loops with every multiply-add fused.

use crate::{Matrix, Scalar, Vector3};

/// Returns the scalar product, summed in the order of the indices.
#[inline(always)]
pub(crate) fn dot<S: Scalar, const N: usize>(a: &[S; N], b: &[S; N]) -> S {
    let mut sum = a[0] * b[0];
    for k in 1..N {
        sum = a[k].mul_add(b[k], sum);
    }
    sum
}

/// Returns the scalar product. It does not call [`dot`], because converting the vectors to arrays
/// makes the GPU's track finder spill more registers to memory.
#[inline(always)]
pub(crate) fn dot3<S: Scalar>(a: Vector3<S>, b: Vector3<S>) -> S {
    a.z.mul_add(b.z, a.dot_xy(b))
}

#[inline(always)]
pub(crate) fn cross<S: Scalar>(a: Vector3<S>, b: Vector3<S>) -> Vector3<S> {
    Vector3::new(
        a.y.mul_add(b.z, -(a.z * b.y)),
        a.z.mul_add(b.x, -(a.x * b.z)),
        a.x.mul_add(b.y, -(a.y * b.x)),
    )
}

#[inline(always)]
pub(crate) fn matrix_vector<S: Scalar, const R: usize, const C: usize>(
    a: &Matrix<S, R, C>,
    v: &[S; C],
) -> [S; R] {
    let mut result = [S::ZERO; R];
    for i in 0..R {
        result[i] = dot(&a[i], v);
    }
    result
}

#[inline(always)]
pub(crate) fn matrix_matrix<S: Scalar, const R: usize, const K: usize, const C: usize>(
    a: &Matrix<S, R, K>,
    b: &Matrix<S, K, C>,
) -> Matrix<S, R, C> {
    let columns = b.transposed();
    let mut result = Matrix::ZERO;
    for i in 0..R {
        result[i] = matrix_vector(&columns, &a[i]);
    }
    result
}
