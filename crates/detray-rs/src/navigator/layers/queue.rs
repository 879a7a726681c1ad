//! The queue of a track's next targets.
//!
//! A target is the end point of one step, with the path length to it. It is either a surface that
//! the track will cross, or a point from which the navigator has to search for surfaces again.

use algebra::{Lanewise, Mask, Scalar};

use crate::navigator::Target;

/// The capacity of the queue. Four targets nearly always suffice for one layer: a passive surface
/// that holds the material of its support structure, and the modules that overlap at a corner. If
/// there are more, the farthest are dropped, and the navigator finds them by searching the volume
/// again once the queue is empty.
const LENGTH: usize = 4;

/// The next targets within one volume, sorted by path length. All loops over the targets have a
/// fixed length, so the compiler can unroll them and keep the queue in registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Queue<S: Scalar> {
    /// The targets, nearest first. Unused places hold `Target::nowhere()`.
    targets: [Target<S>; LENGTH],
    /// Whether the queue holds every target that remains in the volume. If so, the navigator need
    /// not search this volume again when the queue is empty.
    pub is_complete: S::Mask,
}

algebra::lanewise!(Queue<S: Scalar> { targets, is_complete });

impl<S: Scalar> Queue<S> {
    /// Creates an empty, incomplete queue, as for a volume that has not been searched yet.
    #[inline(always)]
    pub fn unknown() -> Self {
        Self { targets: [Target::nowhere(); LENGTH], is_complete: S::Mask::NONE }
    }

    /// Discards the targets of `lanes`, so that the navigator searches the volume again before the
    /// next step.
    #[inline(always)]
    pub fn invalidate(&mut self, lanes: S::Mask) {
        if lanes.any() {
            self.set_if(lanes, Self::unknown());
        }
    }

    /// Returns the nearest target. Its path length is infinite if the queue is empty.
    #[inline(always)]
    pub fn first(&self) -> Target<S> {
        self.targets[0]
    }

    #[inline(always)]
    pub fn is_empty(&self) -> S::Mask {
        self.targets[0].path.equals(S::INFINITY)
    }

    /// Inserts `target` in order of path length. If the queue was full, the farthest target is
    /// dropped, and the queue is no longer complete.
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

    /// Accounts for a step of `path` mm, by subtracting it from the path length of every target.
    /// `arrives` marks the lanes whose step ends at the first target, and that target is removed
    /// from their queues.
    #[inline(always)]
    pub fn advance(&mut self, path: S, arrives: S::Mask) {
        for i in 0..LENGTH {
            let next = if i + 1 < LENGTH { self.targets[i + 1] } else { Target::nowhere() };
            self.targets[i].set_if(arrives, next);
            self.targets[i].path -= path;
        }
    }
}
