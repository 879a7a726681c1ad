//! Indices and counts, one for each lane.

use core::fmt::Debug;
use core::ops::{Add, BitAnd, BitOr, Mul, Shl, Shr, Sub};

use bytemuck::Pod;

use crate::{Lanewise, Mask, Wide, with_best_instructions};

/// Unsafe code elsewhere trusts the comparisons.
pub trait Sealed {}

/// A `u32` for each lane of a [`Scalar`](crate::Scalar). For a single number it is `u32` itself.
///
/// The right side of an operator may also be one `u32` for all lanes. Several lanes wrap round on
/// overflow, since those that are not in use may hold anything. A shift must be by less than 32.
pub trait Integer:
    Wide<Lane = u32, Integer = Self>
    + Pod
    + Debug
    + PartialEq
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Add<u32, Output = Self>
    + Sub<u32, Output = Self>
    + Mul<u32, Output = Self>
    + BitAnd<u32, Output = Self>
    + BitOr<u32, Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + From<u32>
    + Sealed
{
    /// `self < other`.
    fn is_below(self, other: impl Into<Self>) -> Self::Mask;
    /// `self == other`.
    fn equals(self, other: impl Into<Self>) -> Self::Mask;
    /// The lesser of two.
    fn lesser(self, other: impl Into<Self>) -> Self;
    /// The greater of two.
    fn greater(self, other: impl Into<Self>) -> Self;

    /// `self <= other`.
    #[inline(always)]
    fn is_at_most(self, other: impl Into<Self>) -> Self::Mask {
        !other.into().is_below(self)
    }

    /// 1 where `mask` holds, and 0 elsewhere.
    #[inline(always)]
    fn count(mask: Self::Mask) -> Self {
        Self::from(1).masked(mask)
    }

    /// 0 where `mask` does not hold: an index for the idle lanes of a gather, if the array is not empty.
    /// Where its first element may be stale or being written, see [`confined`](Self::confined).
    #[inline(always)]
    fn masked(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, 0.into())
    }

    /// Where `mask` does not hold, the value of the first lane where it does. The other lanes then read
    /// nothing but what those of `mask` read, which matters where other threads write.
    #[inline(always)]
    fn confined(self, mask: Self::Mask) -> Self {
        let first = mask.bits().trailing_zeros() as usize % Self::Mask::LANES;
        Self::select(mask, self, self.lane(first).into())
    }

    /// The number of each lane.
    #[inline(always)]
    fn lane_numbers() -> Self {
        Self::from_lanes(|lane| lane as u32)
    }

    /// Word `k` of the result has word `k` of `row(i)` in each lane `i`.
    #[inline(always)]
    fn from_rows(row: impl Fn(usize) -> [u32; 4]) -> [Self; 4] {
        Wide::from_lanes(row)
    }

    /// Puts `words` in an order from which [`row`](Self::row) reads quickly.
    #[inline(always)]
    fn to_rows(words: [Self; 4]) -> [Self; 4] {
        words
    }

    /// The four words of `lane`, from the result of [`to_rows`](Self::to_rows).
    #[inline(always)]
    fn row(rows: &[Self; 4], lane: usize) -> [u32; 4] {
        rows.lane(lane)
    }

    /// Runs `work`, compiled for the instructions that these lanes need. See
    /// [`with_best_instructions`].
    #[inline(always)]
    fn with_instructions<T>(work: impl FnOnce() -> T) -> T {
        with_best_instructions(work)
    }
}

impl Lanewise for u32 {
    one_lane!(@lanewise);
}

impl Wide for u32 {
    one_lane!(@wide);
}

impl Sealed for u32 {}

impl Integer for u32 {
    #[inline(always)]
    fn is_below(self, other: impl Into<Self>) -> bool {
        self < other.into()
    }

    #[inline(always)]
    fn equals(self, other: impl Into<Self>) -> bool {
        self == other.into()
    }

    #[inline(always)]
    fn lesser(self, other: impl Into<Self>) -> Self {
        self.min(other.into())
    }

    #[inline(always)]
    fn greater(self, other: impl Into<Self>) -> Self {
        self.max(other.into())
    }
}
