//! The queue of the candidate surfaces ahead of a track.

use algebra::{Lanewise, Mask, Scalar};

use crate::navigator::Target;

/// The capacity of the queue. It nearly always suffices for a layer's support and the modules that
/// overlap at a corner. If not, the navigator searches again.
const LENGTH: usize = 4;

/// The next targets within one volume, sorted by path length. The array is indexed only by
/// constants after unrolling, so it stays in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Queue<S: Scalar> {
    targets: [Target<S>; LENGTH],
    /// Whether the queue holds every remaining candidate of the volume.
    pub is_complete: S::Mask,
}

algebra::lanewise!(Queue<S: Scalar> { targets, is_complete });

impl<S: Scalar> Queue<S> {
    /// Creates the queue of a volume that has not been searched yet.
    #[inline(always)]
    pub fn unknown() -> Self {
        Self { targets: [Target::nowhere(); LENGTH], is_complete: S::Mask::NONE }
    }

    #[inline(always)]
    pub fn invalidate(&mut self, lanes: S::Mask) {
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

    /// Inserts `target` in order. If that drops a target from the end, the queue is no longer
    /// complete.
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
        self.is_complete &= carried.path.equals(S::INFINITY);
    }

    /// Subtracts a step of `path` mm from all targets, and removes the first in the lanes where the
    /// track `arrives` at it.
    #[inline(always)]
    pub fn advance(&mut self, path: S, arrives: S::Mask) {
        for i in 0..LENGTH {
            let next = if i + 1 < LENGTH { self.targets[i + 1] } else { Target::nowhere() };
            self.targets[i].set_if(arrives, next);
            self.targets[i].path -= path;
        }
    }
}
