//! The implementation of [`Scalar`] that uses the vector and matrix routines of the nalgebra crate.
//!
//! nalgebra is column-major and [`Matrix`] is row-major, so nalgebra sees the same memory as the
//! transpose. The routines here work on that transpose, so that no element is moved.

use core::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use bytemuck::{Pod, Zeroable, cast};
use nalgebra::{ArrayStorage, Matrix3, Matrix6, RealField, SMatrix, SVector};

use crate::{Lanewise, Matrix, Real, Scalar, Symmetric, Vector3, Wide, factorisation};

/// An `f32` or `f64` whose vector and matrix operations are done by nalgebra.
///
/// nalgebra does not fuse multiply-adds, so results differ from those of a plain number by
/// rounding. Determinants larger than 6 × 6 use the plain routine, because nalgebra has none for a
/// generic size.
///
/// ```
/// use algebra::{Matrix, Nalgebra};
///
/// let rotation = Matrix([[0.0, -2.0], [2.0, 0.0]].map(|row| row.map(Nalgebra)));
/// assert_eq!(rotation.determinant(), Nalgebra(4.0f64));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Pod, Zeroable)]
#[repr(transparent)]
pub struct Nalgebra<T>(pub T);

/// Converts an array to a column vector of nalgebra.
#[inline(always)]
fn column<T: Real, const N: usize>(v: [Nalgebra<T>; N]) -> SVector<T, N> {
    SVector::from_array_storage(ArrayStorage(cast(v)))
}

/// Reinterprets the memory of `a` as a matrix of nalgebra, which is then the transpose of `a`.
#[inline(always)]
fn transpose_of<T: Real + RealField, const R: usize, const C: usize>(
    a: &Matrix<Nalgebra<T>, R, C>,
) -> SMatrix<T, C, R> {
    SMatrix::from_array_storage(ArrayStorage(cast(a.0)))
}

/// Undoes [`transpose_of`].
#[inline(always)]
fn from_transpose<T: Real + RealField, const R: usize, const C: usize>(
    a: SMatrix<T, C, R>,
) -> Matrix<Nalgebra<T>, R, C> {
    Matrix(cast(a.data.0))
}

/// Returns a matrix of NaN. It replaces nalgebra's `None`, because this crate reports a failed
/// inversion or factorisation by a result that is not finite.
#[inline(always)]
fn failure<T: Real, const N: usize>() -> SMatrix<T, N, N> {
    SMatrix::repeat(T::of(f64::NAN))
}

impl<T: Real> Lanewise for Nalgebra<T> {
    one_lane!(@lanewise);
}

impl<T: Real> Wide for Nalgebra<T> {
    one_lane!(@wide);
}

impl<T: Real + RealField> Scalar for Nalgebra<T> {
    one_lane!(@scalar);
    constants!(T, x => Self(x));

    #[inline(always)]
    fn split_exponent(self) -> (Self, Self) {
        let (significand, exponent) = self.0.split_exponent();
        (Self(significand), Self(exponent))
    }

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self(T::of(value))
    }

    #[inline(always)]
    fn mul_add(self, a: Self, b: Self) -> Self {
        Self(Scalar::mul_add(self.0, a.0, b.0))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(Scalar::sqrt(self.0))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(Scalar::abs(self.0))
    }

    #[inline(always)]
    fn dot<const N: usize>(a: &[Self; N], b: &[Self; N]) -> Self {
        Self(column(*a).dot(&column(*b)))
    }

    #[inline(always)]
    fn dot3(a: Vector3<Self>, b: Vector3<Self>) -> Self {
        Self::dot::<3>(&a.into(), &b.into())
    }

    #[inline(always)]
    fn cross(a: Vector3<Self>, b: Vector3<Self>) -> Vector3<Self> {
        let product = column::<T, 3>(a.into()).cross(&column::<T, 3>(b.into()));
        Vector3::new(Self(product.x), Self(product.y), Self(product.z))
    }

    #[inline(always)]
    fn matrix_vector<const R: usize, const C: usize>(
        a: &Matrix<Self, R, C>,
        v: &[Self; C],
    ) -> [Self; R] {
        cast(transpose_of(a).tr_mul(&column(*v)).data.0)
    }

    #[inline(always)]
    fn matrix_matrix<const R: usize, const K: usize, const C: usize>(
        a: &Matrix<Self, R, K>,
        b: &Matrix<Self, K, C>,
    ) -> Matrix<Self, R, C> {
        from_transpose(transpose_of(b) * transpose_of(a))
    }

    #[inline(always)]
    fn determinant<const N: usize>(a: &Matrix<Self, N, N>) -> Self {
        // Extending `a` with rows and columns of the identity gives a size that nalgebra supports,
        // and keeps the determinant.
        let padded = |i: usize, j: usize| {
            if i < N && j < N {
                a[i][j].0
            } else {
                <T as Lanewise>::select(i == j, T::ONE, T::ZERO)
            }
        };
        match N {
            0..=3 => Self(Matrix3::from_fn(padded).determinant()),
            4..=6 => Self(Matrix6::from_fn(padded).determinant()),
            _ => factorisation::determinant(a),
        }
    }

    #[inline(always)]
    fn inverse<const N: usize>(a: &Matrix<Self, N, N>) -> Matrix<Self, N, N> {
        from_transpose(transpose_of(a).try_inverse().unwrap_or_else(failure))
    }

    #[inline(always)]
    fn cholesky<const N: usize, const LEN: usize>(
        a: &Symmetric<Self, N, LEN>,
    ) -> Matrix<Self, N, N> {
        let factor = transpose_of(&a.corner::<N, N>()).cholesky();
        from_transpose(factor.map_or_else(failure, |factor| factor.unpack().transpose()))
    }

    #[inline(always)]
    fn symmetric_inverse<const N: usize, const LEN: usize>(
        a: &Symmetric<Self, N, LEN>,
    ) -> Symmetric<Self, N, LEN> {
        let full = transpose_of(&a.corner::<N, N>());
        let inverse = if N == 2 {
            full.try_inverse()
        } else {
            full.cholesky().map(|factor| factor.inverse())
        };
        Symmetric::from_lower(&from_transpose(inverse.unwrap_or_else(failure)))
    }
}

impl<T: Real + RealField> Real for Nalgebra<T> {
    #[inline(always)]
    fn of_i32(value: i32) -> Self {
        Self(T::of_i32(value))
    }

    #[inline(always)]
    fn of_f32(value: f32) -> Self {
        Self(T::of_f32(value))
    }

    #[inline(always)]
    fn to_i32(self) -> i32 {
        self.0.to_i32()
    }

    #[inline(always)]
    fn to_f32(self) -> f32 {
        self.0.to_f32()
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.0.to_f64()
    }
}

macro_rules! operator {
    ($trait:ident $method:ident $(, $assign_trait:ident $assign:ident)?) => {
        impl<T: Real> $trait for Nalgebra<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }

        $(impl<T: Real> $assign_trait for Nalgebra<T> {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                self.0.$assign(other.0);
            }
        })?
    };
}

operator!(Add add, AddAssign add_assign);
operator!(Sub sub, SubAssign sub_assign);
operator!(Mul mul, MulAssign mul_assign);
operator!(Div div);

impl<T: Real> Neg for Nalgebra<T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}
