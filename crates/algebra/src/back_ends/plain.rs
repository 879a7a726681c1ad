//! The plain implementation of [`Scalar`]: `f32` and `f64` themselves, with the trait's default
//! vector and matrix routines.

use crate::{Lanewise, Real, Scalar, Wide, ieee};

/// Implements [`Real`] and its supertraits for `$float`. `$bits` is the unsigned integer of the
/// same size, and `$fma` and `$sqrt` name the functions in `ieee` for that precision.
macro_rules! real {
    ($float:ident, $bits:ident, $fma:ident, $sqrt:ident) => {
        impl Lanewise for $float {
            one_lane!(@lanewise);
        }

        impl Wide for $float {
            one_lane!(@wide);
        }

        impl Scalar for $float {
            one_lane!(@scalar);

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const HALF: Self = 0.5;
            const TWO: Self = 2.0;
            const EPSILON: Self = $float::EPSILON;
            const INFINITY: Self = $float::INFINITY;
            const PI: Self = core::$float::consts::PI;
            const DIGITS: u32 = $float::MANTISSA_DIGITS;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn mul_add(self, a: Self, b: Self) -> Self {
                ieee::$fma(self, a, b)
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                ieee::$sqrt(self)
            }

            #[inline(always)]
            fn abs(self) -> Self {
                $float::abs(self)
            }

            #[inline(always)]
            fn split_exponent(self) -> (Self, Self) {
                const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
                const FRACTION: $bits = (1 << FRACTION_BITS) - 1;
                let bits = self.to_bits();
                (
                    $float::from_bits(bits & FRACTION | Self::ONE.to_bits()),
                    Self::of_i32((bits >> FRACTION_BITS) as i32 - ($float::MAX_EXP - 1)),
                )
            }
        }

        impl Real for $float {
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
        }
    };
}

real!(f32, u32, fmaf, sqrtf);
real!(f64, u64, fma, sqrt);
