//! Traits for values that have SIMD lanes: numbers, masks, and arrays and structs of them.

use crate::{Integer, Mask};

/// A value that has a separate part in each SIMD lane, so that a [`Mask`] can choose between two
/// values lane by lane.
///
/// [`lanewise!`](crate::lanewise) implements it for a struct.
pub trait Lanewise: Copy {
    /// The outcome of a comparison: a `bool` for each lane.
    type Mask: Mask;

    /// Returns `yes` in the lanes where `mask` is true, and `no` in the others.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    /// Assigns `value` in the lanes where `mask` is true.
    #[inline(always)]
    fn set_if(&mut self, mask: Self::Mask, value: Self) {
        if Self::Mask::LANES > 1 {
            *self = Self::select(mask, value, *self);
        } else if mask.any() {
            *self = value;
        }
    }
}

/// A type that holds one value of the type [`Lane`](Self::Lane) in each SIMD lane.
///
/// It is the "wide" form of `Lane`: `Vector3<Lanes<f32, 8>>` holds eight `Vector3<f32>`, with one
/// SIMD register for each of x, y and z. A type with a single lane is its own `Lane`.
///
/// [`wide!`](crate::wide) implements it for a struct.
pub trait Wide: Lanewise {
    /// The type of the value in one lane.
    type Lane: Copy;
    /// The type that holds a `u32` for each lane.
    type Integer: Integer<Mask = Self::Mask>;

    /// A bit mask (not a count) of the 32-bit words of a [`Lane`](Self::Lane) that hold data. Bit
    /// `k` is set if word `k` holds data, and clear if it is padding, such as a
    /// [`Gap`](crate::Gap). Only the first 128 words are described. By default, every word holds
    /// data.
    const WORDS: u128 = !u128::MAX.unbounded_shl(size_of::<Self::Lane>() as u32 / 4);

    /// Returns `value` in every lane.
    fn splat(value: Self::Lane) -> Self;
    /// Returns the value in lane `index`, which must be less than the number of lanes.
    fn lane(&self, index: usize) -> Self::Lane;
    /// Sets the value in lane `index`, which must be less than the number of lanes.
    fn set_lane(&mut self, index: usize, value: Self::Lane);
    /// Builds a value from its 32-bit words. Lane `i` of `words[k]` is word `k`, in memory order,
    /// of the value in lane `i`.
    fn from_words(words: &[Self::Integer]) -> Self;
    /// Splits the value into its 32-bit words. This is the inverse of
    /// [`from_words`](Self::from_words).
    fn to_words(&self, words: &mut [Self::Integer]);

    /// Returns `value(i)` in each lane `i`.
    #[inline(always)]
    fn from_lanes(mut value: impl FnMut(usize) -> Self::Lane) -> Self {
        let mut result = Self::splat(value(0));
        for i in 1..Self::Mask::LANES {
            result.set_lane(i, value(i));
        }
        result
    }
}

impl<T: Lanewise, const N: usize> Lanewise for [T; N] {
    type Mask = T::Mask;

    #[inline(always)]
    fn select(mask: T::Mask, yes: Self, mut no: Self) -> Self {
        for k in 0..N {
            no[k] = T::select(mask, yes[k], no[k]);
        }
        no
    }
}

/// Builds an array of `N` elements by evaluating `$value` for each index `$k`. It stands in for
/// `array::from_fn`, which the compiler might not inline.
macro_rules! array {
    ($k:ident => $value:expr) => {{
        let $k = 0;
        let mut result = [$value; N];
        for $k in 1..N {
            result[$k] = $value;
        }
        result
    }};
}

impl<T: Wide, const N: usize> Wide for [T; N] {
    type Lane = [T::Lane; N];
    type Integer = T::Integer;

    const WORDS: u128 = {
        let (mut words, mut k) = (0, 0);
        while k < N {
            words |= T::WORDS.unbounded_shl((k * size_of::<T::Lane>() / 4) as u32);
            k += 1;
        }
        words
    };

    #[inline(always)]
    fn splat(value: Self::Lane) -> Self {
        array!(k => T::splat(value[k]))
    }

    #[inline(always)]
    fn lane(&self, index: usize) -> Self::Lane {
        array!(k => self[k].lane(index))
    }

    #[inline(always)]
    fn set_lane(&mut self, index: usize, value: Self::Lane) {
        for k in 0..N {
            self[k].set_lane(index, value[k]);
        }
    }

    #[inline(always)]
    fn from_words(words: &[T::Integer]) -> Self {
        array!(k => T::from_words(&words[k * size_of::<T::Lane>() / 4..]))
    }

    #[inline(always)]
    fn to_words(&self, words: &mut [T::Integer]) {
        for k in 0..N {
            self[k].to_words(&mut words[k * size_of::<T::Lane>() / 4..]);
        }
    }
}

/// Implements [`Lanewise`] for a struct whose fields all implement it. The struct's first type
/// parameter must be its scalar type.
///
/// ```
/// use algebra::{Lanes, Lanewise, Scalar};
///
/// #[derive(Clone, Copy)]
/// struct Walk<S: Scalar> {
///     path: S,
///     has_turned: S::Mask,
/// }
///
/// algebra::lanewise!(Walk<S: Scalar> { path, has_turned });
///
/// let path = Lanes([1.0f32, -1.0]);
/// let mut walk = Walk { path, has_turned: path.is_below(Lanes::ZERO) };
/// walk.set_if(walk.has_turned, Walk { path: Lanes::ZERO, ..walk });
/// assert_eq!(walk.path, Lanes([1.0, 0.0]));
/// ```
#[macro_export]
macro_rules! lanewise {
    ($name:ident<$S:ident: $bound:path $(, $other:ident: $others:path)*> { $($field:tt),+ $(,)? }) => {
        impl<$S: $bound $(, $other: $others)*> $crate::Lanewise for $name<$S $(, $other)*> {
            $crate::lanewise!(@items $S, $($field)+);
        }
    };
    (@items $S:ident, $($field:tt)+) => {
        type Mask = <$S as $crate::Lanewise>::Mask;

        #[inline(always)]
        fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
            Self { $($field: $crate::Lanewise::select(mask, yes.$field, no.$field)),+ }
        }
    };
}

/// Implements [`Lanewise`] and [`Wide`] for a struct whose fields all implement both traits. The
/// struct must have one type parameter, a [`Scalar`](crate::Scalar) or an [`Integer`]. List any
/// `const` parameters after a semicolon, and all the fields in braces.
///
/// ```
/// use algebra::{Integer, Lanes, Scalar, Wide};
///
/// #[derive(Clone, Copy, Debug, PartialEq)]
/// struct Hit<S: Scalar> {
///     local: [S; 2],
///     module: S::Integer,
/// }
///
/// algebra::wide!(Hit<S: Scalar> { local, module });
///
/// let hits = Hit::<Lanes<f32, 4>>::from_lanes(|i| Hit { local: [0.5, 2.0], module: i as u32 });
/// assert_eq!(Hit { module: hits.module + 10, ..hits }.lane(3), Hit { local: [0.5, 2.0], module: 13 });
/// ```
#[macro_export]
macro_rules! wide {
    ($name:ident<$S:ident: $bound:path $(; $($N:ident),+)?> { $($field:tt),+ $(,)? }) => {
        impl<$S: $bound $($(, const $N: usize)+)?> $crate::Lanewise for $name<$S $($(, $N)+)?> {
            $crate::lanewise!(@items $S, $($field)+);
        }

        impl<$S: $bound $($(, const $N: usize)+)?> $crate::Wide for $name<$S $($(, $N)+)?> {
            type Lane = $name<<$S as $crate::Wide>::Lane $($(, $N)+)?>;
            type Integer = <$S as $crate::Wide>::Integer;

            const WORDS: u128 = {
                // Shifts a field's bit mask to the field's position in the struct. The function
                // argument serves only to infer the field's type `F`.
                const fn words<R, F: $crate::Wide>(_: fn(&R) -> &F, offset: usize) -> u128 {
                    F::WORDS.unbounded_shl(offset as u32 / 4)
                }
                $(words(|own: &Self| &own.$field, ::core::mem::offset_of!(Self::Lane, $field)))|+
            };

            #[inline(always)]
            fn splat(value: Self::Lane) -> Self {
                Self { $($field: $crate::Wide::splat(value.$field)),+ }
            }

            #[inline(always)]
            fn lane(&self, index: usize) -> Self::Lane {
                $name { $($field: $crate::Wide::lane(&self.$field, index)),+ }
            }

            #[inline(always)]
            fn set_lane(&mut self, index: usize, value: Self::Lane) {
                $($crate::Wide::set_lane(&mut self.$field, index, value.$field);)+
            }

            #[inline(always)]
            fn from_words(words: &[Self::Integer]) -> Self {
                Self { $($field: $crate::Wide::from_words(
                    &words[::core::mem::offset_of!(Self::Lane, $field) / 4..],
                )),+ }
            }

            #[inline(always)]
            fn to_words(&self, words: &mut [Self::Integer]) {
                $($crate::Wide::to_words(
                    &self.$field,
                    &mut words[::core::mem::offset_of!(Self::Lane, $field) / 4..],
                );)+
            }
        }
    };
}
