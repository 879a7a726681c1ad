//! The outcome of a comparison.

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
    /// The number of lanes: at most 32.
    const LANES: usize;
    /// Holds in every lane.
    const ALL: Self;
    /// Holds in no lane.
    const NONE: Self;

    /// Bit `i` is set if it holds in lane `i`.
    fn bits(self) -> u32;
    /// Holds in lane `i` if bit `i` is set.
    fn from_bits(bits: u32) -> Self;

    /// Holds in lane `index` alone.
    #[inline(always)]
    fn only(index: usize) -> Self {
        Self::from_bits(1 << index)
    }

    /// The same in every lane.
    #[inline(always)]
    fn of(holds: bool) -> Self {
        if holds { Self::ALL } else { Self::NONE }
    }

    /// Whether it holds in lane `index`, which must be below the number of lanes.
    #[inline(always)]
    fn lane(self, index: usize) -> bool {
        self.bits() >> index & 1 != 0
    }

    /// Whether it holds in some lane.
    #[inline(always)]
    fn any(self) -> bool {
        self.bits() != 0
    }

    /// Whether it holds in every lane.
    #[inline(always)]
    fn all(self) -> bool {
        self.bits() == Self::ALL.bits()
    }

    /// Calls `visit` with each lane in which it holds, from the first on.
    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(usize)) {
        let mut bits = self.bits();
        while bits != 0 {
            // The remainder spares a check of each index.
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
