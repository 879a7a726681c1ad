//! The algebra back ends, which are the implementations of [`Scalar`](crate::Scalar), and the
//! macros that they share.

/// Defines the trait items that are the same for every type with a single SIMD lane. The argument
/// names the trait: `Lanewise`, `Wide` or `Scalar`.
macro_rules! one_lane {
    (@lanewise) => {
        type Mask = bool;

        #[inline(always)]
        fn select(mask: bool, yes: Self, no: Self) -> Self {
            if mask { yes } else { no }
        }
    };
    (@wide) => {
        type Lane = Self;
        type Integer = u32;

        #[inline(always)]
        fn splat(value: Self) -> Self {
            value
        }

        #[inline(always)]
        fn lane(&self, _: usize) -> Self {
            *self
        }

        #[inline(always)]
        fn set_lane(&mut self, _: usize, value: Self) {
            *self = value;
        }

        #[inline(always)]
        fn from_words(words: &[u32]) -> Self {
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..size_of::<Self>() / 4]))
        }

        #[inline(always)]
        fn to_words(&self, words: &mut [u32]) {
            bytemuck::cast_slice_mut(&mut words[..size_of::<Self>() / 4])
                .copy_from_slice(bytemuck::bytes_of(self));
        }
    };
    (@scalar) => {
        type Number = Self;

        #[inline(always)]
        fn is_below(self, other: Self) -> bool {
            self < other
        }

        #[inline(always)]
        fn is_at_most(self, other: Self) -> bool {
            self <= other
        }

        #[inline(always)]
        fn equals(self, other: Self) -> bool {
            self == other
        }

        #[inline(always)]
        fn of_integer(value: u32) -> Self {
            Self::of_i32(value as i32)
        }

        #[inline(always)]
        fn truncated(self) -> u32 {
            self.to_i32() as u32
        }

        #[inline(always)]
        fn bin(self, bins: u32) -> u32 {
            self.to_i32().min(bins as i32 - 1).max(0) as u32
        }
    };
}

/// Defines the constants of `Scalar` for a type that wraps numbers of the type `$lane`. The
/// expression `$splat` builds each constant from `$x`, the same constant of `$lane`.
macro_rules! constants {
    ($lane:ty, $x:ident => $splat:expr) => {
        constants!(@each $lane, $x => $splat, ZERO ONE HALF TWO EPSILON INFINITY PI);
        const DIGITS: u32 = <$lane as Scalar>::DIGITS;
    };
    (@each $lane:ty, $x:ident => $splat:expr, $($name:ident)+) => {$(
        const $name: Self = {
            let $x = <$lane as Scalar>::$name;
            $splat
        };
    )+};
}

/// Implements a binary operator, and its compound assignment if the caller names one.
macro_rules! operator {
    (
        [$($generics:tt)*] $type:ty: $trait:ident $method:ident $(, $assigning:ident $assign:ident)?;
        |$a:ident, $b:ident: $right:ty| $value:expr
    ) => {
        impl<$($generics)*> core::ops::$trait<$right> for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: $right) -> Self {
                let $a = self;
                $value
            }
        }

        operator!(@assign [$($generics)*] $type: $trait $method $($assigning $assign)?);
    };
    (@assign $generics:tt $type:ty: $trait:ident $method:ident) => {};
    (@assign [$($generics:tt)*] $type:ty: $trait:ident $method:ident $assigning:ident $assign:ident) => {
        impl<$($generics)*> core::ops::$assigning for $type {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = core::ops::$trait::$method(*self, other);
            }
        }
    };
}

/// Implements the operators between an `Integer` type and one `u32` that applies to all its lanes.
macro_rules! operators_with_u32 {
    ($generics:tt $type:ty) => {
        operator!($generics $type: Add add; |a, b: u32| a + Self::from(b));
        operator!($generics $type: Sub sub; |a, b: u32| a - Self::from(b));
        operator!($generics $type: Mul mul; |a, b: u32| a * Self::from(b));
        operator!($generics $type: BitAnd bitand; |a, b: u32| a & Self::from(b));
        operator!($generics $type: BitOr bitor; |a, b: u32| a | Self::from(b));
    };
}

mod lanes;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod plain;
#[cfg(all(target_arch = "x86_64", feature = "std"))]
pub(crate) mod x86;

pub use self::lanes::{LaneIntegers, LaneMask, Lanes};
#[cfg(feature = "nalgebra")]
pub use self::nalgebra::Nalgebra;
