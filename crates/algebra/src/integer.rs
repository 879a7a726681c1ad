//! Indices and counts, one for each lane.

use core::fmt::Debug;
use core::ops::{Add, BitAnd, BitOr, Mul, Shl, Shr, Sub};

use bytemuck::Pod;

use crate::{Lanewise, Mask, Wide, with_best_instructions};

/// Keeps other crates from implementing [`Integer`], because unsafe code relies on its comparisons.
pub trait Sealed {}

/// A `u32` for each lane of a [`Scalar`](crate::Scalar). For a single number it is `u32` itself.
///
/// The right side of an operator may also be one `u32` for all lanes. Types with several lanes wrap
/// on overflow, since inactive lanes may hold anything. A shift must be by less than 32.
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
    /// Returns the mask of the lanes where `self < other`.
    fn is_below(self, other: impl Into<Self>) -> Self::Mask;
    /// Returns the mask of the lanes where `self == other`.
    fn equals(self, other: impl Into<Self>) -> Self::Mask;
    /// Returns the minimum of `self` and `other` in each lane.
    fn lesser(self, other: impl Into<Self>) -> Self;
    /// Returns the maximum of `self` and `other` in each lane.
    fn greater(self, other: impl Into<Self>) -> Self;

    /// Returns the mask of the lanes where `self <= other`.
    #[inline(always)]
    fn is_at_most(self, other: impl Into<Self>) -> Self::Mask {
        !other.into().is_below(self)
    }

    /// Returns 1 in the lanes where `mask` is true, and 0 in the others.
    #[inline(always)]
    fn count(mask: Self::Mask) -> Self {
        Self::from(1).masked(mask)
    }

    /// Returns `self` where `mask` is true, and 0 in the other lanes.
    ///
    /// This gives the inactive lanes of a gather a valid index, if the array is not empty. If
    /// element 0 may be stale, or another thread may be writing it, use
    /// [`confined`](Self::confined).
    #[inline(always)]
    fn masked(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, 0.into())
    }

    /// Returns `self` where `mask` is true, and the value of the first such lane in the other
    /// lanes.
    ///
    /// In a gather, the inactive lanes then read only an element that an active lane reads. This
    /// matters when other threads write to the rest of the array.
    #[inline(always)]
    fn confined(self, mask: Self::Mask) -> Self {
        let first = mask.bits().trailing_zeros() as usize % Self::Mask::LANES;
        Self::select(mask, self, self.lane(first).into())
    }

    /// Returns each lane's own index: 0, 1, 2 and so on.
    #[inline(always)]
    fn lane_numbers() -> Self {
        Self::from_lanes(|lane| lane as u32)
    }

    /// Transposes four words from each lane: lane `i` of result `k` is `row(i)[k]`.
    #[inline(always)]
    fn from_rows(row: impl Fn(usize) -> [u32; 4]) -> [Self; 4] {
        Wide::from_lanes(row)
    }

    /// Rearranges `words` so that [`row`](Self::row) can read the four words of one lane quickly.
    #[inline(always)]
    fn to_rows(words: [Self; 4]) -> [Self; 4] {
        words
    }

    /// Returns the four words of `lane`, from the result of [`to_rows`](Self::to_rows).
    #[inline(always)]
    fn row(rows: &[Self; 4], lane: usize) -> [u32; 4] {
        rows.lane(lane)
    }

    /// Runs `work`, compiled for the instruction set that this type needs. See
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
