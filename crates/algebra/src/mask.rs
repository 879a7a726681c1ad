//! The outcome of a comparison.

use core::fmt::Debug;
use core::ops::{BitAnd, BitOr, Not};

/// A `bool` for each lane of a [`Scalar`](crate::Scalar). For a single number it is `bool` itself.
pub trait Mask:
    Copy + Debug + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    /// Holds in every lane.
    const ALL: Self;
    /// Holds in no lane.
    const NONE: Self;

    /// Whether it holds in lane `index`, which must be below the number of lanes.
    fn lane(self, index: usize) -> bool;
    /// Whether it holds in some lane.
    fn any(self) -> bool;

    /// Whether it holds in every lane.
    #[inline(always)]
    fn all(self) -> bool {
        !(!self).any()
    }
}

impl Mask for bool {
    const ALL: Self = true;
    const NONE: Self = false;

    #[inline(always)]
    fn lane(self, _: usize) -> bool {
        self
    }

    #[inline(always)]
    fn any(self) -> bool {
        self
    }
}
