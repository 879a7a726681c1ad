//! The stack of branches that wait their turn.

use crate::candidates::TrackEstimate;
use algebra::{Integer, Lanewise, Mask, Scalar};

use super::branch::Branch;
use traccc_model::propagation::PropagationKind;

/// Branches that can wait at one time.
pub(super) const STACK: usize = 3;

/// A branch, with the estimate at its last hit.
#[derive(Clone, Copy)]
pub(super) struct Fork<S: Scalar, P: PropagationKind<S>> {
    pub branch: Branch<S, P>,
    pub end: TrackEstimate<S>,
}

algebra::lanewise!(Fork<S: Scalar, P: PropagationKind<S>> { branch, end });

/// Each lane has a depth of its own, which its leg keeps.
pub struct Waiting<S: Scalar, P: PropagationKind<S>>([Option<Fork<S, P>>; STACK]);

impl<S: Scalar, P: PropagationKind<S>> Default for Waiting<S, P> {
    #[inline(always)]
    fn default() -> Self {
        Self([None; STACK])
    }
}

/// Calls `visit` with each depth that some of `lanes` have, and with those lanes.
#[inline(always)]
fn by_depth<I: Integer>(mut lanes: I::Mask, depth: I, mut visit: impl FnMut(I::Mask, usize)) {
    while lanes.any() {
        let own = depth.confined(lanes).lane(0);
        visit(lanes & depth.equals(own), own as usize);
        lanes &= !depth.equals(own);
    }
}

impl<S: Scalar, P: PropagationKind<S>> Waiting<S, P> {
    #[inline(always)]
    pub(super) fn put(&mut self, lanes: S::Mask, depth: S::Integer, fork: Fork<S, P>) {
        by_depth(
            lanes,
            depth,
            #[inline(always)]
            |lanes, depth| match self.0.get_mut(depth) {
                Some(Some(others)) if S::LANES > 1 => others.set_if(lanes, fork),
                Some(place) => *place = Some(fork),
                None => {}
            },
        );
    }

    #[inline(always)]
    pub(super) fn take(
        &self,
        lanes: S::Mask,
        depth: S::Integer,
        mut resume: impl FnMut(S::Mask, &Fork<S, P>),
    ) {
        by_depth(
            lanes,
            depth,
            #[inline(always)]
            |lanes, depth| {
                if let Some(Some(fork)) = self.0.get(depth) {
                    resume(lanes, fork);
                }
            },
        );
    }
}
