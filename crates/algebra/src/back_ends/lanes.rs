//! The portable SIMD implementation of [`Scalar`]: an array with one number for each lane. Each
//! lane usually belongs to a different track.
//!
//! Every operation is a plain loop, which the compiler turns into the SIMD instructions that the
//! calling function is compiled for. `array::from_fn` and iterator adaptors are avoided, because
//! the compiler would not inline them.

use core::ops::{Neg, Not};

use bytemuck::{Pod, Zeroable};

use crate::{Integer, Lanewise, Mask, Real, Scalar, Wide};

/// `N` numbers, one for each SIMD lane, that go through the same arithmetic. Each lane gets exactly
/// the bits that a plain `f32` or `f64` would.
///
/// A `Matrix<Lanes<f32, 8>, 5, 5>` is eight matrices, with the eight values of each element side by
/// side: the layout of mkFit's Matriplex. Choose `N` to fill one vector register.
///
/// ```
/// use algebra::{Lanes, Lanewise, Mask, Scalar};
///
/// let x = Lanes([1.0f32, -4.0, 9.0, -16.0]);
/// let negative = x.is_below(Lanes::ZERO);
/// assert!(negative.any() && !negative.all());
/// assert_eq!(Lanes::select(negative, Lanes::ZERO, x.sqrt()), Lanes([1.0, 0.0, 3.0, 0.0]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Lanes<T: Real, const N: usize>(pub [T; N]);

/// The result of comparing [`Lanes`]: one truth value for each lane. See [`Mask`].
// Each `u32` has all bits set for true and none for false, as in the result of a SIMD comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneMask<const N: usize>([u32; N]);

/// One `u32` for each lane of [`Lanes`]. See [`Integer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct LaneIntegers<const N: usize>(pub [u32; N]);

/// Evaluates to a copy of `$start` in which each lane `$i` is set to `$value`.
macro_rules! each_lane {
    ($start:expr, $i:ident => $value:expr) => {{
        let mut result = $start;
        fill(
            &mut result.0,
            #[inline(always)]
            |$i| $value,
        );
        result
    }};
}

/// Sets each lane `i` to `value(i)`.
///
/// Debug builds do not force inlining: it leaves thousands of loops in one function, which LLVM
/// takes minutes to unroll.
#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
fn fill<T, const N: usize>(lanes: &mut [T; N], value: impl Fn(usize) -> T) {
    for i in 0..N {
        lanes[i] = value(i);
    }
}

/// Returns the form in which a [`LaneMask`] stores `holds` in one lane.
#[inline(always)]
fn lane_bits(holds: bool) -> u32 {
    if holds { u32::MAX } else { 0 }
}

/// Defines the items of `Lanewise` and `Wide` that are the same for floats and for integers.
macro_rules! array_of_lanes {
    (@lanewise) => {
        type Mask = LaneMask<N>;

        #[inline(always)]
        fn select(mask: LaneMask<N>, yes: Self, no: Self) -> Self {
            each_lane!(no, i => Lanewise::select(mask.0[i] != 0, yes.0[i], no.0[i]))
        }
    };
    (@wide $lane:ty) => {
        type Lane = $lane;
        type Integer = LaneIntegers<N>;

        #[inline(always)]
        fn splat(value: $lane) -> Self {
            Self([value; N])
        }

        #[inline(always)]
        fn lane(&self, index: usize) -> $lane {
            self.0[index]
        }

        #[inline(always)]
        fn set_lane(&mut self, index: usize, value: $lane) {
            self.0[index] = value;
        }

        #[inline(always)]
        fn from_words(words: &[LaneIntegers<N>]) -> Self {
            // A lane's value has one 32-bit word or two. With one, the second word is ignored.
            let last = size_of::<$lane>() / 4 - 1;
            each_lane!(Self::zeroed(), i => <$lane>::from_words(&[words[0].0[i], words[last].0[i]]))
        }

        #[inline(always)]
        fn to_words(&self, words: &mut [LaneIntegers<N>]) {
            for i in 0..N {
                let mut own = [0; 2];
                self.0[i].to_words(&mut own);
                for k in 0..size_of::<$lane>() / 4 {
                    words[k].0[i] = own[k];
                }
            }
        }
    };
}

impl<T: Real, const N: usize> Lanewise for Lanes<T, N> {
    array_of_lanes!(@lanewise);
}

impl<T: Real, const N: usize> Wide for Lanes<T, N> {
    array_of_lanes!(@wide T);
}

impl<T: Real, const N: usize> Scalar for Lanes<T, N> {
    type Number = T;
    constants!(T, x => Self([x; N]));

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self([T::of(value); N])
    }

    #[inline(always)]
    fn of_integer(value: LaneIntegers<N>) -> Self {
        each_lane!(Self::ZERO, i => T::of_integer(value.0[i]))
    }

    #[inline(always)]
    fn truncated(self) -> LaneIntegers<N> {
        each_lane!(LaneIntegers([0; N]), i => self.0[i].truncated())
    }

    #[inline(always)]
    fn bin(self, bins: LaneIntegers<N>) -> LaneIntegers<N> {
        each_lane!(bins, i => self.0[i].bin(bins.0[i]))
    }

    #[inline(always)]
    fn split_exponent(self) -> (Self, Self) {
        let (mut significands, mut exponents) = (self, self);
        for i in 0..N {
            (significands.0[i], exponents.0[i]) = self.0[i].split_exponent();
        }
        (significands, exponents)
    }

    #[inline(always)]
    fn mul_add(self, a: Self, b: Self) -> Self {
        each_lane!(self, i => self.0[i].mul_add(a.0[i], b.0[i]))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        each_lane!(self, i => self.0[i].sqrt())
    }

    #[inline(always)]
    fn abs(self) -> Self {
        each_lane!(self, i => self.0[i].abs())
    }

    #[inline(always)]
    fn is_below(self, other: Self) -> LaneMask<N> {
        each_lane!(LaneMask::NONE, i => lane_bits(self.0[i] < other.0[i]))
    }

    #[inline(always)]
    fn is_at_most(self, other: Self) -> LaneMask<N> {
        each_lane!(LaneMask::NONE, i => lane_bits(self.0[i] <= other.0[i]))
    }

    #[inline(always)]
    fn equals(self, other: Self) -> LaneMask<N> {
        each_lane!(LaneMask::NONE, i => lane_bits(self.0[i] == other.0[i]))
    }
}

/// Implements binary operators by applying `$on_lane` to each pair of lanes.
macro_rules! lane_by_lane {
    ($generics:tt $type:ty: $($trait:ident $method:ident $($assigning:ident $assign:ident)? = $on_lane:expr),+) => {$(
        operator! {
            $generics $type: $trait $method $(, $assigning $assign)?;
            |a, b: Self| each_lane!(a, i => $on_lane(a.0[i], b.0[i]))
        }
    )+};
}

lane_by_lane! { [T: Real, const N: usize] Lanes<T, N>:
    Add add AddAssign add_assign = T::add,
    Sub sub SubAssign sub_assign = T::sub,
    Mul mul MulAssign mul_assign = T::mul,
    Div div = T::div
}

impl<T: Real, const N: usize> Neg for Lanes<T, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        each_lane!(self, i => -self.0[i])
    }
}

impl<const N: usize> Lanewise for LaneMask<N> {
    array_of_lanes!(@lanewise);
}

impl<const N: usize> Mask for LaneMask<N> {
    const LANES: usize = {
        assert!(N <= 32);
        N
    };
    const ALL: Self = Self([u32::MAX; N]);
    const NONE: Self = Self([0; N]);

    #[inline(always)]
    fn bits(self) -> u32 {
        let mut bits = 0;
        for i in 0..Self::LANES {
            bits |= self.0[i] & 1 << i;
        }
        bits
    }

    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        each_lane!(Self::NONE, i => lane_bits(bits >> i & 1 != 0))
    }
}

lane_by_lane! { [const N: usize] LaneMask<N>:
    BitAnd bitand BitAndAssign bitand_assign = u32::bitand,
    BitOr bitor BitOrAssign bitor_assign = u32::bitor,
    BitXor bitxor = u32::bitxor
}

impl<const N: usize> Not for LaneMask<N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        each_lane!(self, i => !self.0[i])
    }
}

impl<const N: usize> From<u32> for LaneIntegers<N> {
    #[inline(always)]
    fn from(value: u32) -> Self {
        Self([value; N])
    }
}

impl<const N: usize> Lanewise for LaneIntegers<N> {
    array_of_lanes!(@lanewise);
}

impl<const N: usize> Wide for LaneIntegers<N> {
    array_of_lanes!(@wide u32);
}

impl<const N: usize> crate::integer::Sealed for LaneIntegers<N> {}

impl<const N: usize> Integer for LaneIntegers<N> {
    #[inline(always)]
    fn is_below(self, other: impl Into<Self>) -> LaneMask<N> {
        let other = other.into();
        each_lane!(LaneMask::NONE, i => lane_bits(self.0[i] < other.0[i]))
    }

    #[inline(always)]
    fn equals(self, other: impl Into<Self>) -> LaneMask<N> {
        let other = other.into();
        each_lane!(LaneMask::NONE, i => lane_bits(self.0[i] == other.0[i]))
    }

    #[inline(always)]
    fn lesser(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        each_lane!(self, i => self.0[i].min(other.0[i]))
    }

    #[inline(always)]
    fn greater(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        each_lane!(self, i => self.0[i].max(other.0[i]))
    }
}

lane_by_lane! { [const N: usize] LaneIntegers<N>:
    Add add = u32::wrapping_add,
    Sub sub = u32::wrapping_sub,
    Mul mul = u32::wrapping_mul,
    BitAnd bitand = u32::bitand,
    BitOr bitor = u32::bitor
}
operators_with_u32!([const N: usize] LaneIntegers<N>);
operator!([const N: usize] LaneIntegers<N>: Shl shl; |a, b: u32| each_lane!(a, i => a.0[i] << b));
operator!([const N: usize] LaneIntegers<N>: Shr shr; |a, b: u32| each_lane!(a, i => a.0[i] >> b));
