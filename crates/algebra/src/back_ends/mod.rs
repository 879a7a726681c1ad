//! The implementations of [`Scalar`](crate::Scalar).

/// The items of `Scalar` that are the same for every single number.
macro_rules! one_lane {
    () => {
        type Lane = Self;
        type Mask = bool;

        const LANES: usize = 1;

        #[inline(always)]
        fn lane(self, _: usize) -> Self {
            self
        }

        #[inline(always)]
        fn set_lane(&mut self, _: usize, value: Self) {
            *self = value;
        }

        #[inline(always)]
        fn sin_cos(self) -> (Self, Self) {
            crate::elementary::sin_cos(self)
        }

        #[inline(always)]
        fn atan2(self, x: Self) -> Self {
            crate::elementary::atan2(self, x)
        }

        #[inline(always)]
        fn ln(self) -> Self {
            crate::elementary::ln(self)
        }

        #[inline(always)]
        fn is_below(self, other: Self) -> bool {
            self < other
        }

        #[inline(always)]
        fn is_at_most(self, other: Self) -> bool {
            self <= other
        }

        #[inline(always)]
        fn equals(self, other: Self) -> bool {
            self == other
        }

        #[inline(always)]
        fn select(mask: bool, yes: Self, no: Self) -> Self {
            if mask { yes } else { no }
        }
    };
}

mod lanes;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod plain;

pub use self::lanes::{LaneMask, Lanes};
#[cfg(feature = "nalgebra")]
pub use self::nalgebra::Nalgebra;
