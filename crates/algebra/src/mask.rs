//! Masks: the results of comparisons, with one `bool` for each SIMD lane.

use core::fmt::Debug;
use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, Not};

use crate::Lanewise;

/// A `bool` for each lane of a [`Scalar`](crate::Scalar). For a single number it is `bool` itself.
pub trait Mask:
    Lanewise<Mask = Self>
    + Debug
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + BitAndAssign
    + BitOrAssign
{
    /// The number of lanes, which is at most 32.
    const LANES: usize;
    /// The mask that is true in every lane.
    const ALL: Self;
    /// The mask that is false in every lane.
    const NONE: Self;

    /// Returns an integer whose bit `i` is set if the mask is true in lane `i`.
    fn bits(self) -> u32;
    /// Returns the mask that is true in lane `i` if bit `i` of `bits` is set.
    fn from_bits(bits: u32) -> Self;

    /// Returns the mask that is true in lane `index` only.
    #[inline(always)]
    fn only(index: usize) -> Self {
        Self::from_bits(1 << index)
    }

    /// Returns the mask that equals `holds` in every lane.
    #[inline(always)]
    fn of(holds: bool) -> Self {
        if holds { Self::ALL } else { Self::NONE }
    }

    /// Returns whether the mask is true in lane `index`, which must be less than the number of
    /// lanes.
    #[inline(always)]
    fn lane(self, index: usize) -> bool {
        self.bits() >> index & 1 != 0
    }

    /// Returns whether the mask is true in at least one lane.
    #[inline(always)]
    fn any(self) -> bool {
        self.bits() != 0
    }

    /// Returns whether the mask is true in every lane.
    #[inline(always)]
    fn all(self) -> bool {
        self.bits() == Self::ALL.bits()
    }

    /// Calls `visit` with the index of each lane in which the mask is true, in ascending order.
    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(usize)) {
        let mut bits = self.bits();
        while bits != 0 {
            // The `%` never changes the index, but lets the compiler drop bounds checks on it.
            visit(bits.trailing_zeros() as usize % Self::LANES);
            bits &= bits - 1;
        }
    }
}

impl Lanewise for bool {
    one_lane!(@lanewise);
}

impl Mask for bool {
    const LANES: usize = 1;
    const ALL: Self = true;
    const NONE: Self = false;

    #[inline(always)]
    fn bits(self) -> u32 {
        self.into()
    }

    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        bits & 1 != 0
    }

    #[inline(always)]
    fn of(holds: bool) -> Self {
        holds
    }

    #[inline(always)]
    fn any(self) -> bool {
        self
    }

    #[inline(always)]
    fn all(self) -> bool {
        self
    }

    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(usize)) {
        if self {
            visit(0);
        }
    }
}
