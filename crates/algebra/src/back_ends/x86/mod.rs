//! Macros that implement [`Scalar`](crate::Scalar), [`Integer`](crate::Integer) and
//! [`Mask`](crate::Mask) on the SIMD registers of x86-64. The modules `avx2` and `avx512` call
//! them.
//!
//! No other crate can name the resulting types. Only [`Simd::run`](crate::Simd::run) hands them
//! out, after it has checked that the processor has their instructions, and that is why each
//! intrinsic here is safe to call. The compiler inlines the intrinsics only into a function that
//! has their target features, which
//! [`Integer::with_instructions`](crate::Integer::with_instructions) provides.
#![allow(unsafe_code)]

/// Evaluates an expression that calls SIMD intrinsics.
macro_rules! simd {
    ($value:expr) => {{
        #[allow(unused_unsafe)]
        // SAFETY: see the module's documentation. None of these intrinsics touches memory.
        unsafe {
            $value
        }
    }};
}

/// Declares a struct that wraps a SIMD register. With `@wide`, it instead defines the items of the
/// trait `Wide` that read and write the lanes of that struct.
macro_rules! register {
    ($name:ident($register:ty)) => {
        #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(transparent)]
        pub(crate) struct $name($register);
    };
    (@wide [$lane:ty; $lanes:literal], $splat:path) => {
        type Lane = $lane;

        #[inline(always)]
        fn splat(value: $lane) -> Self {
            Self(simd!($splat(value as _)))
        }

        #[inline(always)]
        fn lane(&self, index: usize) -> $lane {
            bytemuck::must_cast_ref::<_, [$lane; $lanes]>(self)[index]
        }

        #[inline(always)]
        fn set_lane(&mut self, index: usize, value: $lane) {
            bytemuck::must_cast_mut::<_, [$lane; $lanes]>(self)[index] = value;
        }

        #[inline(always)]
        fn from_lanes(mut value: impl FnMut(usize) -> $lane) -> Self {
            let mut lanes = [0 as $lane; $lanes];
            for i in 0..$lanes {
                lanes[i] = value(i);
            }
            bytemuck::must_cast(lanes)
        }
    };
}

/// Declares a [`Mask`](crate::Mask) type that wraps an `$inner`. The constants and operations that
/// are passed in are those of `$inner`.
macro_rules! mask {
    (
        $name:ident($inner:ty), $lanes:literal, $all:expr, $none:expr;
        $and:path, $or:path, $xor:path;
        bits |$m:ident| $to_bits:expr; from_bits |$bits:ident| $from_bits:expr;
    ) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct $name($inner);

        operator!([] $name: BitAnd bitand, BitAndAssign bitand_assign; |a, b: Self| Self(simd!($and(a.0, b.0))));
        operator!([] $name: BitOr bitor, BitOrAssign bitor_assign; |a, b: Self| Self(simd!($or(a.0, b.0))));
        operator!([] $name: BitXor bitxor; |a, b: Self| Self(simd!($xor(a.0, b.0))));

        impl core::ops::Not for $name {
            type Output = Self;

            #[inline(always)]
            fn not(self) -> Self {
                self ^ Self::ALL
            }
        }

        impl Lanewise for $name {
            type Mask = Self;

            #[inline(always)]
            fn select(mask: Self, yes: Self, no: Self) -> Self {
                mask & yes | !mask & no
            }
        }

        impl Mask for $name {
            const LANES: usize = $lanes;
            const ALL: Self = Self($all);
            const NONE: Self = Self($none);

            #[inline(always)]
            fn bits(self) -> u32 {
                let $m = self.0;
                simd!($to_bits) as u32
            }

            #[inline(always)]
            fn from_bits($bits: u32) -> Self {
                Self(simd!($from_bits))
            }
        }
    };
}

/// Declares a module that gives the integer intrinsics of one register width uniform names. The
/// modules are named after the registers: `xmm` has 128 bits, `ymm` 256 and `zmm` 512.
macro_rules! integer_intrinsics {
    ($module:ident: $($intrinsic:ident)+) => {
        integer_intrinsics!(@ $module: [$($intrinsic)+]
            [splat add sub mul and or min max shl shr low32 high32 low64 high64]);
    };
    (@ $module:ident: [$($intrinsic:ident)+] [$($name:ident)+]) => {
        mod $module {
            pub(super) use core::arch::x86_64::{$($intrinsic as $name),+};
        }
    };
}

integer_intrinsics!(xmm:
    _mm_set1_epi32 _mm_add_epi32 _mm_sub_epi32 _mm_mullo_epi32 _mm_and_si128 _mm_or_si128
    _mm_min_epu32 _mm_max_epu32 _mm_sllv_epi32 _mm_srlv_epi32
    _mm_unpacklo_epi32 _mm_unpackhi_epi32 _mm_unpacklo_epi64 _mm_unpackhi_epi64);
integer_intrinsics!(ymm:
    _mm256_set1_epi32 _mm256_add_epi32 _mm256_sub_epi32 _mm256_mullo_epi32 _mm256_and_si256 _mm256_or_si256
    _mm256_min_epu32 _mm256_max_epu32 _mm256_sllv_epi32 _mm256_srlv_epi32
    _mm256_unpacklo_epi32 _mm256_unpackhi_epi32 _mm256_unpacklo_epi64 _mm256_unpackhi_epi64);
integer_intrinsics!(zmm:
    _mm512_set1_epi32 _mm512_add_epi32 _mm512_sub_epi32 _mm512_mullo_epi32 _mm512_and_si512 _mm512_or_si512
    _mm512_min_epu32 _mm512_max_epu32 _mm512_sllv_epi32 _mm512_srlv_epi32
    _mm512_unpacklo_epi32 _mm512_unpackhi_epi32 _mm512_unpacklo_epi64 _mm512_unpackhi_epi64);

/// Declares an [`Integer`](crate::Integer) type.
///
/// `$width` is the module of intrinsics for the register, and `$enter` runs a closure with the
/// target features enabled. `$select` takes `$a` where the mask `$m` is true, and `$b` elsewhere.
/// `$join` builds a register from the 128-bit pieces `$piece.get(0)`, `$piece.get(1)`, and so on.
macro_rules! integer {
    (
        $name:ident($register:ty), $lanes:literal, $mask:ident, $width:ident, $enter:path;
        is_below |$a:ident, $b:ident| $is_below:expr; equals $equals:expr;
        select |$m:ident| $select:expr; join |$piece:ident| $join:expr;
    ) => {
        register!($name($register));

        operator!([] $name: Add add; |a, b: Self| Self(simd!(super::$width::add(a.0, b.0))));
        operator!([] $name: Sub sub; |a, b: Self| Self(simd!(super::$width::sub(a.0, b.0))));
        operator!([] $name: Mul mul; |a, b: Self| Self(simd!(super::$width::mul(a.0, b.0))));
        operator!([] $name: BitAnd bitand; |a, b: Self| Self(simd!(super::$width::and(a.0, b.0))));
        operator!([] $name: BitOr bitor; |a, b: Self| Self(simd!(super::$width::or(a.0, b.0))));
        operator!([] $name: Shl shl; |a, b: u32| Self(simd!(super::$width::shl(a.0, Self::from(b).0))));
        operator!([] $name: Shr shr; |a, b: u32| Self(simd!(super::$width::shr(a.0, Self::from(b).0))));
        operators_with_u32!([] $name);

        impl From<u32> for $name {
            #[inline(always)]
            fn from(value: u32) -> Self {
                Self(simd!(super::$width::splat(value as i32)))
            }
        }

        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.equals(*other).all()
            }
        }

        impl Lanewise for $name {
            type Mask = $mask;

            #[inline(always)]
            fn select($mask($m): $mask, Self($a): Self, Self($b): Self) -> Self {
                Self(simd!($select))
            }
        }

        impl Wide for $name {
            type Integer = Self;
            register!(@wide [u32; $lanes], super::$width::splat);

            #[inline(always)]
            fn from_words(words: &[Self]) -> Self {
                words[0]
            }

            #[inline(always)]
            fn to_words(&self, words: &mut [Self]) {
                words[0] = *self;
            }
        }

        impl crate::integer::Sealed for $name {}

        impl Integer for $name {
            #[inline(always)]
            fn is_below(self, other: impl Into<Self>) -> $mask {
                let ($a, $b) = (self.0, other.into().0);
                simd!($mask::compared($is_below))
            }

            #[inline(always)]
            fn equals(self, other: impl Into<Self>) -> $mask {
                let ($a, $b) = (self.0, other.into().0);
                simd!($mask::compared($equals))
            }

            #[inline(always)]
            fn lesser(self, other: impl Into<Self>) -> Self {
                Self(simd!(super::$width::min(self.0, other.into().0)))
            }

            #[inline(always)]
            fn greater(self, other: impl Into<Self>) -> Self {
                Self(simd!(super::$width::max(self.0, other.into().0)))
            }

            #[inline(always)]
            fn from_rows(row: impl Fn(usize) -> [u32; 4]) -> [Self; 4] {
                #[inline(always)]
                fn every_fourth(row: &impl Fn(usize) -> [u32; 4], first: usize) -> $name {
                    let $piece = Pieces { row, first };
                    $name(simd!($join))
                }
                let row = &row;
                Self::to_rows([
                    every_fourth(row, 0),
                    every_fourth(row, 1),
                    every_fourth(row, 2),
                    every_fourth(row, 3),
                ])
            }

            /// Transposes each 4 × 4 block of 32-bit words, a block being the same 128 bits of all
            /// four registers. The operation is its own inverse.
            #[inline(always)]
            fn to_rows([Self(a), Self(b), Self(c), Self(d)]: [Self; 4]) -> [Self; 4] {
                use super::$width::{high32, high64, low32, low64};
                simd!({
                    let (low, high) = ((low32(a, b), low32(c, d)), (high32(a, b), high32(c, d)));
                    [
                        Self(low64(low.0, low.1)),
                        Self(high64(low.0, low.1)),
                        Self(low64(high.0, high.1)),
                        Self(high64(high.0, high.1)),
                    ]
                })
            }

            #[inline(always)]
            fn row(rows: &[Self; 4], lane: usize) -> [u32; 4] {
                bytemuck::must_cast_ref::<_, [[u32; 4]; $lanes / 4]>(&rows[lane % 4])[lane / 4]
            }

            #[inline(always)]
            fn with_instructions<T>(work: impl FnOnce() -> T) -> T {
                simd!($enter(work))
            }
        }
    };
}

/// The 128-bit pieces from which `Integer::from_rows` builds one register. Piece `k` is the four
/// 32-bit words `row(first + 4 k)`.
struct Pieces<'a, F> {
    row: &'a F,
    first: usize,
}

impl<F: Fn(usize) -> [u32; 4]> Pieces<'_, F> {
    #[inline(always)]
    fn get(&self, k: usize) -> core::arch::x86_64::__m128i {
        bytemuck::must_cast((self.row)(self.first + 4 * k))
    }
}

/// Declares a [`Scalar`](crate::Scalar) type on a register of floats.
///
/// `$exponent` extracts the biased exponent of a positive number from its 32-bit words `$x`. It
/// shifts out the fraction, which takes 23 bits of an `f32`, and 20 bits of an `f64`'s high word.
macro_rules! float {
    (
        $name:ident($register:ty), [$lane:ty; $lanes:literal], $integer:ident, $mask:ident;
        $splat:ident $add:ident $sub:ident $mul:ident $div:ident $fma:ident $sqrt:ident
        $min:ident $max:ident $and:ident $or:ident $xor:ident $compare:ident $to_float:ident $to_integer:ident;
        select |$m:ident, $yes:ident, $no:ident| $select:expr;
        exponent |$x:ident| $exponent:expr;
        from_words |$words:ident| $from_words:expr;
        to_words |$value:ident| $to_words:expr;
    ) => {
        register!($name($register));

        operator!([] $name: Add add, AddAssign add_assign; |a, b: Self| Self(simd!($add(a.0, b.0))));
        operator!([] $name: Sub sub, SubAssign sub_assign; |a, b: Self| Self(simd!($sub(a.0, b.0))));
        operator!([] $name: Mul mul, MulAssign mul_assign; |a, b: Self| Self(simd!($mul(a.0, b.0))));
        operator!([] $name: Div div; |a, b: Self| Self(simd!($div(a.0, b.0))));

        impl core::ops::Neg for $name {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self(simd!($xor(self.0, $splat(-0.0))))
            }
        }

        impl Lanewise for $name {
            type Mask = $mask;

            #[inline(always)]
            fn select($mask($m): $mask, Self($yes): Self, Self($no): Self) -> Self {
                Self(simd!($select))
            }
        }

        impl Wide for $name {
            type Integer = $integer;
            register!(@wide [$lane; $lanes], $splat);

            #[inline(always)]
            fn from_words($words: &[$integer]) -> Self {
                Self(simd!($from_words))
            }

            #[inline(always)]
            fn to_words(&self, words: &mut [$integer]) {
                let $value = self.0;
                let own = simd!($to_words);
                for k in 0..own.len() {
                    words[k] = $integer(own[k]);
                }
            }
        }

        impl Scalar for $name {
            type Number = $lane;
            constants!($lane, x => bytemuck::must_cast([x; $lanes]));

            #[inline(always)]
            fn of(value: f64) -> Self {
                Self::splat(value as $lane)
            }

            #[inline(always)]
            fn of_integer(value: $integer) -> Self {
                Self(simd!($to_float(value.0)))
            }

            #[inline(always)]
            fn truncated(self) -> $integer {
                // The instruction gives `i32::MIN` for NaN and for any value that is out of range.
                let mut result = $integer(simd!($to_integer(self.0)));
                result.set_if(Self::of(-f64::from(i32::MIN)).is_at_most(self), (i32::MAX as u32).into());
                $integer::select(self.equals(self), result, 0.into())
            }

            #[inline(always)]
            fn bin(self, bins: $integer) -> $integer {
                // A value that is too large converts to 2³¹, which is then clamped to the last bin.
                $integer(simd!($to_integer(Self::ZERO.greater(self).0))).lesser(bins.greater(1) - 1)
            }

            #[inline(always)]
            fn split_exponent(self) -> (Self, Self) {
                let fraction = Self::splat(<$lane>::from_bits((1 << (Self::DIGITS - 1)) - 1));
                let significand = Self(simd!($or($and(self.0, fraction.0), Self::ONE.0)));
                let mut $x = [0.into(); 2];
                self.to_words(&mut $x);
                (significand, Self::of_integer($exponent - (<$lane>::MAX_EXP as u32 - 1)))
            }

            #[inline(always)]
            fn mul_add(self, a: Self, b: Self) -> Self {
                Self(simd!($fma(self.0, a.0, b.0)))
            }

            #[inline(always)]
            fn sqrt(self) -> Self {
                Self(simd!($sqrt(self.0)))
            }

            #[inline(always)]
            fn abs(self) -> Self {
                Self(simd!($and(self.0, $splat(<$lane>::from_bits(!0 >> 1)))))
            }

            #[inline(always)]
            fn is_below(self, other: Self) -> $mask {
                simd!($mask::compared($compare::<_CMP_LT_OQ>(self.0, other.0)))
            }

            #[inline(always)]
            fn is_at_most(self, other: Self) -> $mask {
                simd!($mask::compared($compare::<_CMP_LE_OQ>(self.0, other.0)))
            }

            #[inline(always)]
            fn equals(self, other: Self) -> $mask {
                simd!($mask::compared($compare::<_CMP_EQ_OQ>(self.0, other.0)))
            }

            // x86's min and max return their second operand on a tie or a NaN, so `self` is second.
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                Self(simd!($min(other.0, self.0)))
            }

            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                Self(simd!($max(other.0, self.0)))
            }
        }
    };
}

pub(crate) mod avx2;
pub(crate) mod avx512;
