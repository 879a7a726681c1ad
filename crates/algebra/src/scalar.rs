//! [`Scalar`], the element type of vectors and matrices, and [`Real`], a scalar with one SIMD lane.

use core::fmt::Debug;
use core::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use bytemuck::Pod;

use crate::{Mask, Matrix, Symmetric, Vector3, Wide, elementary, factorisation, products};

/// The element type of vectors and matrices: either a single number, or a SIMD register with one
/// number in each lane. Each lane usually belongs to a different track.
///
/// Code that is generic over this trait cannot branch on a value, since lanes may differ. A
/// comparison returns a [`Mask`], with which [`select`](crate::Lanewise::select) chooses a value
/// for each lane. [`Real`] allows branches, but has only one lane.
///
/// [`dot`](Self::dot) and the functions after it are the vector and matrix routines that
/// [`Vector3`], [`Matrix`] and [`Symmetric`] call. An implementation of this trait (an algebra
/// *back end*) may override them.
pub trait Scalar:
    Wide<Lane = Self::Number>
    + Pod
    + Debug
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    /// The type of the number in one lane.
    type Number: Real;

    /// The number of lanes.
    const LANES: usize = Self::Mask::LANES;
    /// The number 0, in every lane.
    const ZERO: Self;
    /// The number 1, in every lane.
    const ONE: Self;
    /// The number 0.5, in every lane.
    const HALF: Self;
    /// The number 2, in every lane.
    const TWO: Self;
    /// The machine epsilon: the difference between 1 and the next larger number.
    const EPSILON: Self;
    /// Positive infinity, in every lane.
    const INFINITY: Self;
    /// The number π, in every lane.
    const PI: Self;
    /// The number of bits in the significand: 24 for `f32`, and 53 for `f64`.
    const DIGITS: u32;

    /// Returns `value`, rounded to this precision, in every lane. It costs nothing for a constant.
    fn of(value: f64) -> Self;
    /// Converts each lane's integer, read as an `i32`, to the nearest number.
    fn of_integer(value: Self::Integer) -> Self;
    /// Rounds each lane towards zero to an `i32`, and returns its bits as a `u32`. A value out of
    /// range gives `i32::MIN` or `i32::MAX`, and NaN gives 0.
    fn truncated(self) -> Self::Integer;
    /// Returns the index of the bin that holds `self`, among `bins` bins of unit width that start
    /// at 0. A value beyond either end gives the bin at that end. `bins` must be less than 2³¹.
    fn bin(self, bins: Self::Integer) -> Self::Integer;
    /// Returns `(m, e)` such that `self = m 2^e` and `m` is in [1, 2), for a positive normal
    /// number.
    fn split_exponent(self) -> (Self, Self);

    /// Returns `self * a + b`, rounded once (a fused multiply-add).
    fn mul_add(self, a: Self, b: Self) -> Self;
    /// Returns the square root.
    fn sqrt(self) -> Self;
    /// Returns the absolute value.
    fn abs(self) -> Self;

    /// Returns the mask of the lanes where `self < other`.
    fn is_below(self, other: Self) -> Self::Mask;
    /// Returns the mask of the lanes where `self <= other`.
    fn is_at_most(self, other: Self) -> Self::Mask;
    /// Returns the mask of the lanes where `self == other`.
    fn equals(self, other: Self) -> Self::Mask;

    /// Returns the mask of the lanes that are neither infinite nor NaN.
    #[inline(always)]
    fn is_finite(self) -> Self::Mask {
        self.abs().is_below(Self::INFINITY)
    }

    /// Returns the sine and the cosine, for angles up to about 10⁴ rad.
    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        elementary::sin_cos(self)
    }

    /// Returns the angle of the point `(x, self)` to the x axis, in [−π, π]. It is 0 at the origin.
    #[inline(always)]
    fn atan2(self, x: Self) -> Self {
        elementary::atan2(self, x)
    }

    /// Returns the natural logarithm of a positive normal number.
    #[inline(always)]
    fn ln(self) -> Self {
        elementary::ln(self)
    }

    /// Returns `self * self`.
    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    /// Returns the minimum of `self` and `other`, or `self` if they are equal or either is NaN.
    /// Unlike `f32::min`, it gives the same sign of zero on every machine.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        Self::select(other.is_below(self), other, self)
    }

    /// Returns the maximum of `self` and `other`, or `self` if they are equal or either is NaN.
    /// Unlike `f32::max`, it gives the same sign of zero on every machine.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        Self::select(self.is_below(other), other, self)
    }

    /// Returns `-self` if `other` is less than zero, and `self` otherwise.
    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        Self::select(other.is_below(Self::ZERO), -self, self)
    }

    /// Returns `((1 − cos x)/x², (x − sin x)/x³)` for x = `self`, without cancellation near zero.
    #[inline(always)]
    fn sin_cos_remainders(self) -> (Self, Self) {
        elementary::sin_cos_remainders(self)
    }

    /// Returns `atan(x)/x` for x = `self`, and 1 at zero.
    #[inline(always)]
    fn atan_ratio(self) -> Self {
        elementary::atan_ratio(self)
    }

    /// Returns the scalar product of two arrays.
    #[inline(always)]
    fn dot<const N: usize>(a: &[Self; N], b: &[Self; N]) -> Self {
        products::dot(a, b)
    }

    /// Returns the scalar product of two vectors, for [`Vector3::dot`].
    #[inline(always)]
    fn dot3(a: Vector3<Self>, b: Vector3<Self>) -> Self {
        products::dot3(a, b)
    }

    /// Returns the cross product, for [`Vector3::cross`].
    #[inline(always)]
    fn cross(a: Vector3<Self>, b: Vector3<Self>) -> Vector3<Self> {
        products::cross(a, b)
    }

    /// Returns the product of a matrix and a column vector.
    #[inline(always)]
    fn matrix_vector<const R: usize, const C: usize>(
        a: &Matrix<Self, R, C>,
        v: &[Self; C],
    ) -> [Self; R] {
        products::matrix_vector(a, v)
    }

    /// Returns the product of two matrices.
    #[inline(always)]
    fn matrix_matrix<const R: usize, const K: usize, const C: usize>(
        a: &Matrix<Self, R, K>,
        b: &Matrix<Self, K, C>,
    ) -> Matrix<Self, R, C> {
        products::matrix_matrix(a, b)
    }

    /// Returns the determinant, for [`Matrix::determinant`].
    #[inline(always)]
    fn determinant<const N: usize>(a: &Matrix<Self, N, N>) -> Self {
        factorisation::determinant(a)
    }

    /// Returns the inverse, for [`Matrix::inverse`].
    #[inline(always)]
    fn inverse<const N: usize>(a: &Matrix<Self, N, N>) -> Matrix<Self, N, N> {
        factorisation::inverse(a)
    }

    /// Returns the lower triangular Cholesky factor, for [`Symmetric::cholesky`].
    #[inline(always)]
    fn cholesky<const N: usize, const LEN: usize>(
        a: &Symmetric<Self, N, LEN>,
    ) -> Matrix<Self, N, N> {
        factorisation::cholesky(a)
    }

    /// Returns the inverse of a symmetric matrix, for [`Symmetric::inverse`].
    #[inline(always)]
    fn symmetric_inverse<const N: usize, const LEN: usize>(
        a: &Symmetric<Self, N, LEN>,
    ) -> Symmetric<Self, N, LEN> {
        factorisation::symmetric_inverse(a)
    }
}

/// A [`Scalar`] with one lane, that is, a single number. It can be compared with `<` in an `if`.
pub trait Real:
    Scalar<Number = Self, Mask = bool, Integer = u32> + PartialOrd + crate::FloatLayout
{
    /// Converts an integer to the nearest number.
    fn of_i32(value: i32) -> Self;
    /// Converts an `f32` to the nearest number.
    fn of_f32(value: f32) -> Self;
    /// Converts to an integer, rounding towards zero. The result saturates, and NaN gives 0.
    fn to_i32(self) -> i32;
    /// Converts to the nearest `f32`.
    fn to_f32(self) -> f32;
    /// Converts to `f64`, which is exact.
    fn to_f64(self) -> f64;

    /// Wraps an angle in [−3π, 3π] into [−π, π].
    #[inline(always)]
    fn wrapped(self) -> Self {
        if self.abs() > Self::PI { self - (Self::TWO * Self::PI).times_sign_of(self) } else { self }
    }
}
