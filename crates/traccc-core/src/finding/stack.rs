//! The stack of branches that the depth-first track search has yet to follow.

use crate::candidates::TrackEstimate;
use algebra::{Integer, Lanewise, Mask, Scalar};

use super::BranchQuality;
use super::branch::Branch;
use traccc_model::propagation::PropagationKind;

/// The most branches that can be pending at one time. It is fixed because the stack is in each
/// thread's local memory. `limited_by_max_branches` counts the searches that exceed it.
pub(super) const STACK_DEPTH: usize = 3;

/// A branch that has yet to be followed, with its quality and its filtered state at the last hit that
/// it is sure to keep.
#[derive(Clone, Copy)]
pub(super) struct PendingBranch<S: Scalar, P: PropagationKind<S>> {
    pub branch: Branch<S, P>,
    pub end: TrackEstimate<S>,
    pub kept: BranchQuality<S>,
}

algebra::lanewise!(PendingBranch<S: Scalar, P: PropagationKind<S>> { branch, end, kept });

/// The pending branches of a search. Each SIMD lane has its own depth, which the caller keeps.
pub struct BranchStack<S: Scalar, P: PropagationKind<S>>(
    [Option<PendingBranch<S, P>>; STACK_DEPTH],
);

impl<S: Scalar, P: PropagationKind<S>> Default for BranchStack<S, P> {
    #[inline(always)]
    fn default() -> Self {
        Self([None; STACK_DEPTH])
    }
}

/// Calls `visit` once for each distinct `depth` among `lanes`, with the lanes that have it.
#[inline(always)]
fn by_depth<I: Integer>(mut lanes: I::Mask, depth: I, mut visit: impl FnMut(I::Mask, usize)) {
    while lanes.any() {
        let first_depth = depth.confined(lanes).lane(0);
        visit(lanes & depth.equals(first_depth), first_depth as usize);
        lanes &= !depth.equals(first_depth);
    }
}

impl<S: Scalar, P: PropagationKind<S>> BranchStack<S, P> {
    /// Stores `pending` at each lane's `depth`.
    #[inline(always)]
    pub(super) fn put(&mut self, lanes: S::Mask, depth: S::Integer, pending: PendingBranch<S, P>) {
        by_depth(
            lanes,
            depth,
            #[inline(always)]
            |lanes, depth| match self.0.get_mut(depth) {
                Some(Some(others)) if S::LANES > 1 => others.set_if(lanes, pending),
                Some(slot) => *slot = Some(pending),
                None => {}
            },
        );
    }

    /// Calls `resume` with the branch at each lane's `depth`.
    #[inline(always)]
    pub(super) fn take(
        &self,
        lanes: S::Mask,
        depth: S::Integer,
        mut resume: impl FnMut(S::Mask, &PendingBranch<S, P>),
    ) {
        by_depth(
            lanes,
            depth,
            #[inline(always)]
            |lanes, depth| {
                if let Some(Some(pending)) = self.0.get(depth) {
                    resume(lanes, pending);
                }
            },
        );
    }
}
