//! Lets structs that are generic over the precision implement bytemuck's `Pod` ("plain old data"),
//! so that they can be copied and read as bytes.
//!
//! A `Pod` struct must have no *implicit padding*, the unused bytes that the compiler inserts to
//! align fields. A struct that would have some with `f64` fills those bytes with a [`Gap`] field.
#![allow(unsafe_code)]

use core::fmt::Debug;

use bytemuck::{Pod, Zeroable};

use crate::{Lanewise, Scalar, Wide};

/// A number with the memory layout of `f32` or `f64`. Every [`Real`](crate::Real) implements this
/// trait. So if a struct is free of implicit padding both with `f32` and with `f64`, it is free of
/// it with any `Real`.
///
/// # Safety
///
/// The type must have the same size, alignment and [`Padding`](Self::Padding) as `f32`, or the same
/// size, alignment and `Padding` as `f64`.
pub unsafe trait FloatLayout: Pod {
    /// One element of a [`Gap`]: an array of 32-bit words that is empty for `f32`, and has one word
    /// for `f64`.
    type Padding: Pod + Debug + Default + PartialEq + Send + Sync;
}

// SAFETY: this is `f32` itself.
unsafe impl FloatLayout for f32 {
    type Padding = [u32; 0];
}

// SAFETY: this is `f64` itself.
unsafe impl FloatLayout for f64 {
    type Padding = [u32; 1];
}

// SAFETY: `Nalgebra<T>` is `repr(transparent)`, so it has the layout of `T`.
#[cfg(feature = "nalgebra")]
unsafe impl<T: FloatLayout> FloatLayout for crate::Nalgebra<T> {
    type Padding = T::Padding;
}

/// A filler field that occupies the bytes which the compiler would otherwise leave as implicit
/// padding in double precision. Its size is `4 N` bytes if the numbers in `S` are `f64`, and 0 if
/// they are `f32`.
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

/// A gap holds no data, so it is skipped when a struct is moved between memory and SIMD lanes.
impl<S: Scalar, const N: usize> Wide for Gap<S, N> {
    type Lane = Gap<S::Number, N>;
    type Integer = S::Integer;
    // `WORDS` is a bit mask of the 32-bit words that hold data, and a gap has none.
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

/// Implements bytemuck's `Pod` and `Zeroable` for a struct that is generic over a number type, for
/// which bytemuck cannot derive them. The call fails to compile if the struct has implicit padding
/// with `f32` or with `f64`.
///
/// The struct is `Zeroable` for any type parameter, but `Pod` only if the parameter has a single
/// SIMD lane. That is, a parameter `S: Scalar` must be a [`Real`](crate::Real), and a parameter
/// `I: Integer` must be `u32`.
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
/// With only one channel, a `Hit<f64>` would end in four bytes of implicit padding:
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

            // SAFETY: `has_pod_fields` compiles only if every field is `Pod`. The `@check` rule
            // rejects padding with `f32` and `f64`, and every `Real` has one of their layouts.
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
