//! The next few surfaces of a track, in order.

use algebra::{Lanewise, Mask, Scalar};

use crate::navigator::Target;

/// A layer's support and the modules that overlap at a corner nearly always fit.
const LENGTH: usize = 4;

/// Targets within one volume. Indices are constant throughout, so it stays in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Queue<S: Scalar> {
    targets: [Target<S>; LENGTH],
    /// Whether the volume holds nothing more for the track.
    pub is_whole: S::Mask,
}

algebra::lanewise!(Queue<S: Scalar> { targets, is_whole });

impl<S: Scalar> Queue<S> {
    /// Before a look.
    #[inline(always)]
    pub fn unknown() -> Self {
        Self { targets: [Target::nowhere(); LENGTH], is_whole: S::Mask::NONE }
    }

    #[inline(always)]
    pub fn forget(&mut self, lanes: S::Mask) {
        if lanes.any() {
            self.set_if(lanes, Self::unknown());
        }
    }

    #[inline(always)]
    pub fn first(&self) -> Target<S> {
        self.targets[0]
    }

    #[inline(always)]
    pub fn is_empty(&self) -> S::Mask {
        self.targets[0].path.equals(S::INFINITY)
    }

    #[inline(always)]
    pub fn insert(&mut self, lanes: S::Mask, target: Target<S>) {
        if !lanes.any() {
            return;
        }
        let mut carried = Target { path: S::select(lanes, target.path, S::INFINITY), ..target };
        for i in 0..LENGTH {
            let held = self.targets[i];
            [self.targets[i], carried] =
                Lanewise::select(carried.is_before(&held), [carried, held], [held, carried]);
        }
        self.is_whole &= carried.path.equals(S::INFINITY);
    }

    /// Takes the track on by `path`, and past the first target if it `arrives` there.
    #[inline(always)]
    pub fn advance(&mut self, path: S, arrives: S::Mask) {
        for i in 0..LENGTH {
            let next = if i + 1 < LENGTH { self.targets[i + 1] } else { Target::nowhere() };
            self.targets[i].set_if(arrives, next);
            self.targets[i].path -= path;
        }
    }
}
