//! Indices and counts, one for each SIMD lane.
//!
//! A *gather* reads one array element for each lane, at that lane's index. A *scatter* writes one.
//! A lane is *inactive* if the caller's mask is false in it, so that its result will be ignored.

use core::fmt::Debug;
use core::ops::{Add, BitAnd, BitOr, Mul, Shl, Shr, Sub};

use bytemuck::Pod;

use crate::{Lanewise, Mask, Wide, with_best_instructions};

/// Keeps other crates from implementing [`Integer`], because unsafe code uses the comparisons of
/// `Integer` to check bounds.
pub trait Sealed {}

/// A `u32` for each lane of a [`Scalar`](crate::Scalar). For a single number it is `u32` itself.
///
/// The right side of an operator may also be one `u32` for all lanes. Types with several lanes wrap
/// on overflow, since lanes that are not in use may hold any value. A shift must be by less than 32
/// bits.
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
    /// Use it on the indices of a gather, which reads one array element for every lane, even where
    /// `mask` is false. Those lanes then read element 0, so the array must not be empty. If element
    /// 0 may be stale, or another thread may be writing it, use [`confined`](Self::confined).
    #[inline(always)]
    fn masked(self, mask: Self::Mask) -> Self {
        Self::select(mask, self, 0.into())
    }

    /// Returns `self` where `mask` is true. Every other lane gets the value of the first lane where
    /// `mask` is true, or that of lane 0 if there is none.
    ///
    /// Use it on the indices of a gather, which reads one array element for every lane. The reads
    /// are then confined to the elements that the lanes in `mask` ask for. This matters when other
    /// threads write to the rest of the array.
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

    /// Transposes a table that has a row of four 32-bit words for each lane: lane `i` of result `k`
    /// is `row(i)[k]`. A gather uses it to load 16 bytes of each lane's element at a time.
    #[inline(always)]
    fn from_rows(row: impl Fn(usize) -> [u32; 4]) -> [Self; 4] {
        Wide::from_lanes(row)
    }

    /// Rearranges `words` so that [`row`](Self::row) can read the four words of one lane quickly.
    /// The arrangement depends on the type, and only `row` should read it.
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
