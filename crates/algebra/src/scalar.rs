//! The number types.

use core::fmt::Debug;
use core::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use bytemuck::Pod;

use crate::elementary;

/// Arithmetic without branches: all that vectors and matrices need.
pub trait Scalar:
    Pod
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
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// One half.
    const HALF: Self;
    /// 2.
    const TWO: Self;

    /// The nearest value to `value`. Free for a constant.
    fn of(value: f64) -> Self;
    /// `self * a + b`, rounded once.
    fn mul_add(self, a: Self, b: Self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The magnitude.
    fn abs(self) -> Self;

    /// `self * self`.
    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }
}

/// One floating-point number, which code can branch on.
pub trait Real: Scalar + PartialOrd {
    /// The gap between 1 and the next number.
    const EPSILON: Self;
    /// Positive infinity.
    const INFINITY: Self;
    /// π.
    const PI: Self;
    /// Bits in the significand.
    const DIGITS: u32;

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
    /// `(m, e)` with `self = m 2^e` and `m` in [1, 2), for a positive normal number.
    fn split_exponent(self) -> (Self, i32);

    /// The lesser of two, and `self` if they tie or either is NaN. Unlike `min`, it gives the same
    /// sign of zero on every machine.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    /// The greater of two; see [`lesser`](Self::lesser).
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    /// Neither infinite nor NaN.
    #[inline(always)]
    fn is_finite(self) -> bool {
        self.abs() < Self::INFINITY
    }

    /// `self`, negated if `other` is below zero.
    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        if other < Self::ZERO { -self } else { self }
    }

    /// The bin of `self` among `bins` of unit width from 0; beyond either end, the bin at that end.
    #[inline(always)]
    fn bin(self, bins: u32) -> u32 {
        self.to_i32().min(bins as i32 - 1).max(0) as u32
    }

    /// An angle within 3π of zero, brought into [−π, π].
    #[inline(always)]
    fn wrapped(self) -> Self {
        if self.abs() > Self::PI { self - (Self::TWO * Self::PI).times_sign_of(self) } else { self }
    }

    /// The sine and the cosine, for angles up to about 10⁴.
    #[inline(always)]
    fn sin_cos(self) -> (Self, Self) {
        elementary::sin_cos(self)
    }

    /// `((1 − cos x)/x², (x − sin x)/x³)`, with no loss of digits near zero.
    #[inline(always)]
    fn sin_cos_remainders(self) -> (Self, Self) {
        elementary::sin_cos_remainders(self)
    }

    /// The angle of the point `(x, self)`, in [−π, π]; 0 at the origin.
    #[inline(always)]
    fn atan2(self, x: Self) -> Self {
        elementary::atan2(self, x)
    }

    /// `atan(x)/x`, which is 1 at zero.
    #[inline(always)]
    fn atan_ratio(self) -> Self {
        elementary::atan_ratio(self)
    }

    /// The natural logarithm of a positive normal number.
    #[inline(always)]
    fn ln(self) -> Self {
        elementary::ln(self)
    }
}

macro_rules! real {
    ($float:ident, $bits:ident, $fma:ident, $sqrt:ident) => {
        impl Scalar for $float {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const HALF: Self = 0.5;
            const TWO: Self = 2.0;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn mul_add(self, a: Self, b: Self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return core::intrinsics::$fma(self, a, b);
                #[cfg(not(target_arch = "nvptx64"))]
                $float::mul_add(self, a, b)
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return core::intrinsics::$sqrt(self);
                #[cfg(not(target_arch = "nvptx64"))]
                $float::sqrt(self)
            }

            #[inline(always)]
            fn abs(self) -> Self {
                $float::abs(self)
            }
        }

        impl Real for $float {
            const EPSILON: Self = $float::EPSILON;
            const INFINITY: Self = $float::INFINITY;
            const PI: Self = core::$float::consts::PI;
            const DIGITS: u32 = $float::MANTISSA_DIGITS;

            #[inline(always)]
            fn of_i32(value: i32) -> Self {
                value as $float
            }

            #[inline(always)]
            fn of_f32(value: f32) -> Self {
                value.into()
            }

            #[inline(always)]
            fn to_i32(self) -> i32 {
                self as i32
            }

            #[inline(always)]
            fn to_f32(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn split_exponent(self) -> (Self, i32) {
                const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
                const FRACTION: $bits = (1 << FRACTION_BITS) - 1;
                let bits = self.to_bits();
                (
                    $float::from_bits(bits & FRACTION | Self::ONE.to_bits()),
                    (bits >> FRACTION_BITS) as i32 - ($float::MAX_EXP - 1),
                )
            }
        }
    };
}

real!(f32, u32, fmaf32, sqrtf32);
real!(f64, u64, fmaf64, sqrtf64);
