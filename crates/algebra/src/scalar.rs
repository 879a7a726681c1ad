//! The trait that a back end implements, and its narrowing to single numbers.

use core::fmt::Debug;
use core::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use bytemuck::Pod;

use crate::{Mask, Matrix, Symmetric, Vector3, Wide, elementary, factorisation, products};

/// A back end: a number, or one number in each of several lanes, with its vector and matrix kernels.
///
/// Code that is generic over this trait cannot branch on a value. It compares into a [`Mask`] and
/// [`select`](crate::Lanewise::select)s. [`Real`] lifts that limit, and leaves out the lanes.
///
/// The functions from [`dot`](Self::dot) on are the kernels. [`Vector3`], [`Matrix`] and
/// [`Symmetric`] call them, and a back end may replace them.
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
    /// What one lane holds.
    type Number: Real;

    /// The number of lanes.
    const LANES: usize = Self::Mask::LANES;
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// One half.
    const HALF: Self;
    /// 2.
    const TWO: Self;
    /// The gap between 1 and the next number.
    const EPSILON: Self;
    /// Positive infinity.
    const INFINITY: Self;
    /// π.
    const PI: Self;
    /// Bits in the significand.
    const DIGITS: u32;

    /// The nearest value to `value`, in every lane. Free for a constant.
    fn of(value: f64) -> Self;
    /// The nearest value to each lane's integer, which is taken as an `i32`.
    fn of_integer(value: Self::Integer) -> Self;
    /// The bits of the `i32` that it gives when rounded towards zero. That saturates, and NaN gives 0.
    fn truncated(self) -> Self::Integer;
    /// The bin of `self` among `bins` of unit width from 0; beyond either end, the bin at that end.
    /// `bins` must be below 2³¹.
    fn bin(self, bins: Self::Integer) -> Self::Integer;
    /// `(m, e)` with `self = m 2^e` and `m` in [1, 2), for a positive normal number.
    fn split_exponent(self) -> (Self, Self);

    /// `self * a + b`, rounded once.
    fn mul_add(self, a: Self, b: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The magnitude.
    fn abs(self) -> Self;

    /// `self < other`.
    fn is_below(self, other: Self) -> Self::Mask;
    /// `self <= other`.
    fn is_at_most(self, other: Self) -> Self::Mask;
    /// `self == other`.
    fn equals(self, other: Self) -> Self::Mask;

    /// Neither infinite nor NaN.
    #[inline(always)]
    fn is_finite(self) -> Self::Mask {
        self.abs().is_below(Self::INFINITY)
    }

    /// The sine and the cosine, for angles up to about 10⁴.
    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        elementary::sin_cos(self)
    }

    /// The angle of the point `(x, self)`, in [−π, π]; 0 at the origin.
    #[inline(always)]
    fn atan2(self, x: Self) -> Self {
        elementary::atan2(self, x)
    }

    /// The natural logarithm of a positive normal number.
    #[inline(always)]
    fn ln(self) -> Self {
        elementary::ln(self)
    }

    /// `self * self`.
    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    /// The lesser of two, and `self` if they tie or either is NaN. Unlike `min`, it gives the same
    /// sign of zero on every machine.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        Self::select(other.is_below(self), other, self)
    }

    /// The greater of two; see [`lesser`](Self::lesser).
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        Self::select(self.is_below(other), other, self)
    }

    /// `self`, negated if `other` is below zero.
    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        Self::select(other.is_below(Self::ZERO), -self, self)
    }

    /// `((1 − cos x)/x², (x − sin x)/x³)`, with no loss of digits near zero.
    #[inline(always)]
    fn sin_cos_remainders(self) -> (Self, Self) {
        elementary::sin_cos_remainders(self)
    }

    /// `atan(x)/x`, which is 1 at zero.
    #[inline(always)]
    fn atan_ratio(self) -> Self {
        elementary::atan_ratio(self)
    }

    /// The scalar product.
    #[inline(always)]
    fn dot<const N: usize>(a: &[Self; N], b: &[Self; N]) -> Self {
        products::dot(a, b)
    }

    /// The kernel of [`Vector3::dot`].
    #[inline(always)]
    fn dot3(a: Vector3<Self>, b: Vector3<Self>) -> Self {
        products::dot3(a, b)
    }

    /// The kernel of [`Vector3::cross`].
    #[inline(always)]
    fn cross(a: Vector3<Self>, b: Vector3<Self>) -> Vector3<Self> {
        products::cross(a, b)
    }

    /// The kernel of a matrix times a vector.
    #[inline(always)]
    fn matrix_vector<const R: usize, const C: usize>(
        a: &Matrix<Self, R, C>,
        v: &[Self; C],
    ) -> [Self; R] {
        products::matrix_vector(a, v)
    }

    /// The kernel of a matrix times a matrix.
    #[inline(always)]
    fn matrix_matrix<const R: usize, const K: usize, const C: usize>(
        a: &Matrix<Self, R, K>,
        b: &Matrix<Self, K, C>,
    ) -> Matrix<Self, R, C> {
        products::matrix_matrix(a, b)
    }

    /// The kernel of [`Matrix::determinant`].
    #[inline(always)]
    fn determinant<const N: usize>(a: &Matrix<Self, N, N>) -> Self {
        factorisation::determinant(a)
    }

    /// The kernel of [`Matrix::inverse`].
    #[inline(always)]
    fn inverse<const N: usize>(a: &Matrix<Self, N, N>) -> Matrix<Self, N, N> {
        factorisation::inverse(a)
    }

    /// The kernel of [`Symmetric::cholesky`].
    #[inline(always)]
    fn cholesky<const N: usize, const LEN: usize>(
        a: &Symmetric<Self, N, LEN>,
    ) -> Matrix<Self, N, N> {
        factorisation::cholesky(a)
    }

    /// The kernel of [`Symmetric::inverse`].
    #[inline(always)]
    fn symmetric_inverse<const N: usize, const LEN: usize>(
        a: &Symmetric<Self, N, LEN>,
    ) -> Symmetric<Self, N, LEN> {
        factorisation::symmetric_inverse(a)
    }
}

/// A [`Scalar`] of one lane, which code can branch on.
pub trait Real:
    Scalar<Number = Self, Mask = bool, Integer = u32> + PartialOrd + crate::FloatLayout
{
    /// The nearest value to an integer.
    fn of_i32(value: i32) -> Self;
    /// The nearest value to an `f32`.
    fn of_f32(value: f32) -> Self;
    /// Rounds towards zero and saturates; NaN gives 0.
    fn to_i32(self) -> i32;
    /// The nearest `f32`.
    fn to_f32(self) -> f32;
    /// The same value as an `f64`.
    fn to_f64(self) -> f64;

    /// An angle within 3π of zero, brought into [−π, π].
    #[inline(always)]
    fn wrapped(self) -> Self {
        if self.abs() > Self::PI { self - (Self::TWO * Self::PI).times_sign_of(self) } else { self }
    }
}
