//! One track in each SIMD lane.
//!
//! Every operation is a plain loop, which the compiler turns into one vector instruction of whatever
//! width the calling function has. `array::from_fn` and iterator adaptors would be left as calls.

use core::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, MulAssign, Neg, Not, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};

use crate::{Mask, Real, Scalar};

/// `N` numbers that go through the same arithmetic. Each lane gets the very bits that `f32` or `f64`
/// would.
///
/// A `Matrix<Lanes<f32, 8>, 5, 5>` is eight matrices, with the eight values of each element side by
/// side: the layout of mkFit's Matriplex. Choose `N` to fill one vector register.
///
/// ```
/// use algebra::{Lanes, Mask, Scalar};
///
/// let x = Lanes([1.0f32, -4.0, 9.0, -16.0]);
/// let negative = x.is_below(Lanes::ZERO);
/// assert!(negative.any() && !negative.all());
/// assert_eq!(Lanes::select(negative, Lanes::ZERO, x.sqrt()), Lanes([1.0, 0.0, 3.0, 0.0]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Lanes<T: Real, const N: usize>(pub [T; N]);

/// The [`Mask`] of [`Lanes`].
// A lane is all ones or all zeros, as vector comparisons leave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneMask<const N: usize>([u32; N]);

/// `$start`, with `$value` in each lane `$i`.
macro_rules! each_lane {
    ($start:expr, $i:ident => $value:expr) => {{
        let mut result = $start;
        for $i in 0..N {
            result.0[$i] = $value;
        }
        result
    }};
}

#[inline(always)]
fn lane_bits(holds: bool) -> u32 {
    if holds { u32::MAX } else { 0 }
}

impl<T: Real, const N: usize> Scalar for Lanes<T, N> {
    type Lane = T;
    type Mask = LaneMask<N>;

    const LANES: usize = N;
    const ZERO: Self = Self([T::ZERO; N]);
    const ONE: Self = Self([T::ONE; N]);
    const HALF: Self = Self([T::HALF; N]);
    const TWO: Self = Self([T::TWO; N]);
    const EPSILON: Self = Self([T::EPSILON; N]);
    const INFINITY: Self = Self([T::INFINITY; N]);
    const PI: Self = Self([T::PI; N]);
    const DIGITS: u32 = T::DIGITS;

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self([T::of(value); N])
    }

    #[inline(always)]
    fn lane(self, index: usize) -> T {
        self.0[index]
    }

    #[inline(always)]
    fn set_lane(&mut self, index: usize, value: T) {
        self.0[index] = value;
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
    fn sin_cos(self) -> (Self, Self) {
        let (mut sines, mut cosines) = (self, self);
        for i in 0..N {
            (sines.0[i], cosines.0[i]) = self.0[i].sin_cos();
        }
        (sines, cosines)
    }

    #[inline(always)]
    fn atan2(self, x: Self) -> Self {
        each_lane!(self, i => self.0[i].atan2(x.0[i]))
    }

    #[inline(always)]
    fn ln(self) -> Self {
        each_lane!(self, i => self.0[i].ln())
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

    #[inline(always)]
    fn select(mask: LaneMask<N>, yes: Self, no: Self) -> Self {
        each_lane!(no, i => T::select(mask.lane(i), yes.0[i], no.0[i]))
    }
}

macro_rules! operator {
    ($trait:ident $method:ident $(, $assign_trait:ident $assign:ident)?) => {
        impl<T: Real, const N: usize> $trait for Lanes<T, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each_lane!(self, i => self.0[i].$method(other.0[i]))
            }
        }

        $(impl<T: Real, const N: usize> $assign_trait for Lanes<T, N> {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        })?
    };
}

operator!(Add add, AddAssign add_assign);
operator!(Sub sub, SubAssign sub_assign);
operator!(Mul mul, MulAssign mul_assign);
operator!(Div div);

impl<T: Real, const N: usize> Neg for Lanes<T, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        each_lane!(self, i => -self.0[i])
    }
}

impl<const N: usize> Mask for LaneMask<N> {
    const ALL: Self = Self([u32::MAX; N]);
    const NONE: Self = Self([0; N]);

    #[inline(always)]
    fn lane(self, index: usize) -> bool {
        self.0[index] != 0
    }

    #[inline(always)]
    fn any(self) -> bool {
        let mut bits = 0;
        for i in 0..N {
            bits |= self.0[i];
        }
        bits != 0
    }
}

impl<const N: usize> BitAnd for LaneMask<N> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        each_lane!(self, i => self.0[i] & other.0[i])
    }
}

impl<const N: usize> BitOr for LaneMask<N> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        each_lane!(self, i => self.0[i] | other.0[i])
    }
}

impl<const N: usize> Not for LaneMask<N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        each_lane!(self, i => !self.0[i])
    }
}
