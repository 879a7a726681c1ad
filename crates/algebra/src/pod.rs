//! Support for structs that are generic over the precision and may still be read as bytes (`Pod`).
#![allow(unsafe_code)]

use core::fmt::Debug;

use bytemuck::{Pod, Zeroable};

use crate::{Lanewise, Scalar, Wide};

/// A number with the memory layout of `f32` or `f64`. Every [`Real`](crate::Real) is one, so a
/// struct that has no padding with `f32` or `f64` has none with any `Real`.
///
/// # Safety
///
/// The type must have the size, the alignment and the `Padding` of `f32`, or all three of `f64`.
pub unsafe trait FloatLayout: Pod {
    /// An array of the 32-bit words by which the type is wider than `f32`.
    type Padding: Pod + Debug + Default + PartialEq + Send + Sync;
}

// SAFETY: a type has its own layout.
unsafe impl FloatLayout for f32 {
    type Padding = [u32; 0];
}

// SAFETY: a type has its own layout.
unsafe impl FloatLayout for f64 {
    type Padding = [u32; 1];
}

// SAFETY: the wrapper is `repr(transparent)`.
#[cfg(feature = "nalgebra")]
unsafe impl<T: FloatLayout> FloatLayout for crate::Nalgebra<T> {
    type Padding = T::Padding;
}

/// Explicit padding for a struct that needs it only in double precision. It is `N` 32-bit words if
/// `S` is made of `f64`, and empty if it is made of `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Gap<S: Scalar, const N: usize>([<S::Number as FloatLayout>::Padding; N]);

impl<S: Scalar, const N: usize> Default for Gap<S, N> {
    #[inline(always)]
    fn default() -> Self {
        Self([Default::default(); N])
    }
}

impl<S: Scalar, const N: usize> Lanewise for Gap<S, N> {
    type Mask = S::Mask;

    #[inline(always)]
    fn select(_: S::Mask, _: Self, no: Self) -> Self {
        no
    }
}

/// A gap holds no data, so a gather or a scatter need not move its words.
impl<S: Scalar, const N: usize> Wide for Gap<S, N> {
    type Lane = Gap<S::Number, N>;
    type Integer = S::Integer;
    const WORDS: u128 = 0;

    #[inline(always)]
    fn splat(_: Self::Lane) -> Self {
        Self::default()
    }

    #[inline(always)]
    fn lane(&self, _: usize) -> Self::Lane {
        Gap::default()
    }

    #[inline(always)]
    fn set_lane(&mut self, _: usize, _: Self::Lane) {}

    #[inline(always)]
    fn from_words(_: &[S::Integer]) -> Self {
        Self::default()
    }

    #[inline(always)]
    fn to_words(&self, _: &mut [S::Integer]) {}
}

/// Implements bytemuck's `Pod` and `Zeroable` for a struct that is generic over a number, which bytemuck
/// cannot derive. It does not compile if the struct has padding in either precision.
///
/// A struct of `S: Scalar` is `Pod` where `S` is a single number, and one of `I: Integer` where `I` is `u32`.
///
/// ```
/// use algebra::Real;
///
/// #[derive(Clone, Copy)]
/// #[repr(C)]
/// struct Hit<S: Real> {
///     position: S,
///     channels: [u32; 2],
/// }
///
/// algebra::pod!(Hit<S: Real> { position, channels });
///
/// assert_eq!(bytemuck::bytes_of(&Hit { position: 0.0f64, channels: [0; 2] }), [0; 16]);
/// ```
///
/// With one channel, four bytes of a `Hit<f64>` would be padding:
///
/// ```compile_fail,E0080
/// # use algebra::Real;
/// #[derive(Clone, Copy)]
/// #[repr(C)]
/// struct Hit<S: Real> {
///     position: S,
///     channel: u32,
/// }
///
/// algebra::pod!(Hit<S: Real> { position, channel });
/// ```
#[macro_export]
macro_rules! pod {
    ($name:ident<$I:ident: Integer> $fields:tt) => {
        $crate::pod!(@implement $name [$I: $crate::Integer] [] [u32] $fields);
        $crate::pod!(@check $name<u32> $fields);
    };
    ($name:ident<$S:ident: $bound:path> $fields:tt) => {
        $crate::pod!(@implement $name [$S: $bound] [$S: $crate::Real] [$S] $fields);
        $crate::pod!(@check $name<f32> $fields);
        $crate::pod!(@check $name<f64> $fields);
    };
    (
        @implement $name:ident [$any:ident: $bound:path] [$($generics:tt)*] [$single:ty]
        { $($field:ident),+ $(,)? }
    ) => {
        #[allow(unsafe_code)]
        const _: () = {
            use $crate::bytemuck::{Pod, Zeroable};

            // SAFETY: `zeroed` compiles only if every field is `Zeroable`.
            unsafe impl<$any: $bound> Zeroable for $name<$any> {
                #[inline(always)]
                fn zeroed() -> Self {
                    Self { $($field: Zeroable::zeroed()),+ }
                }
            }

            // SAFETY: `has_pod_fields` compiles only if every field is `Pod`. The check of sizes rules
            // out padding with `f32` and `f64`, whose layouts are those of every `Real`.
            unsafe impl<$($generics)*> Pod for $name<$single> {}

            #[allow(dead_code)]
            fn has_pod_fields<$($generics)*>($name { $($field),+ }: $name<$single>) {
                fn is_pod(_: impl Pod) {}
                $(is_pod($field);)+
            }
        };
    };
    (@check $type:ty { $($field:ident),+ $(,)? }) => {
        const _: () = {
            const fn size<F>(_: fn(&$type) -> &F) -> usize {
                size_of::<F>()
            }
            let fields = 0 $(+ size(|record| &record.$field))+;
            assert!(fields == size_of::<$type>(), concat!(stringify!($type), " has padding"));
        };
    };
}
