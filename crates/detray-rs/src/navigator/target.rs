//! What a navigator is asked, and what it answers.

use algebra::{Integer, Mask, Real, Scalar, Wide};

use super::Search;
use crate::Trajectory;
use crate::geometry::{Detector, Frame, Metadata, NONE};
use crate::trajectory::Unbounded;

/// Surfaces closer than this along the track, in mm, are taken in the order of their indices.
pub(crate) const SAME_PLACE: f64 = 1e-3;
/// Widens masks, in mm, for the error of a parabola. The propagator tests again on arrival.
pub(crate) const MASK_SLACK: f64 = 0.05;

/// As a target, no surface: the track is to look again from there.
pub(crate) const OPEN_SPACE: u32 = NONE;
pub(crate) const BEAM_LINE: u32 = NONE - 1;

#[derive(Clone, Copy, Debug)]
pub struct NavigationQuery<S: Scalar> {
    pub(crate) trajectory: Trajectory<S>,
    /// How far that is to be trusted.
    pub(crate) sight: S,
    /// The surface that the track stands on, or `NONE`.
    pub(crate) standing_on: S::Integer,
    pub(crate) search: Search<S>,
    pub(crate) goal: Target<S>,
}

/// The end of a step.
#[derive(Clone, Copy, Debug)]
pub struct Target<S: Scalar> {
    pub(crate) path: S,
    /// A surface, `OPEN_SPACE` or `BEAM_LINE`.
    pub(crate) surface: S::Integer,
}

algebra::lanewise!(Target<S: Scalar> { path, surface });

impl<S: Scalar> Target<S> {
    #[inline(always)]
    pub(crate) fn in_open_space(path: S) -> Self {
        Self { path, surface: OPEN_SPACE.into() }
    }

    #[inline(always)]
    pub(crate) fn nowhere() -> Self {
        Self::in_open_space(S::INFINITY)
    }

    #[inline(always)]
    pub(crate) fn is_before(&self, other: &Self) -> S::Mask {
        let slack = S::of(SAME_PLACE);
        self.path
            .is_below(other.path + S::select(self.surface.is_below(other.surface), slack, -slack))
    }
}

/// Whether a track that is `standing_on` one surface has yet to cross another, at `path`.
#[inline(always)]
pub(crate) fn is_ahead<S: Scalar>(
    path: S,
    surface: S::Integer,
    standing_on: S::Integer,
) -> S::Mask {
    let passed = surface.is_at_most(standing_on) & !standing_on.equals(NONE);
    S::select(passed, S::of(SAME_PLACE), -S::of(SAME_PLACE)).is_below(path)
}

impl<S: Scalar> Search<S> {
    /// Where `trajectory` reaches the goal, in `lanes`. The path is not finite if it never does.
    #[inline(always)]
    pub(crate) fn goal_along<M: Metadata<Scalar = S>>(
        &self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        trajectory: &Trajectory<S>,
    ) -> Target<S> {
        let (helix, mut path) = (trajectory.about_z(), S::INFINITY);
        let (to_beam_line, to_module) =
            (lanes & self.goal.equals(BEAM_LINE), lanes & self.goal.is_below(BEAM_LINE));
        if !Detector::<M>::IS_LAYERED {
            to_module.for_each(
                #[inline(always)]
                |lane| {
                    let module = detector.unbounded(self.goal.lane(lane));
                    path.set_lane(lane, path_to(&module, &trajectory.lane(lane)));
                },
            );
        } else if to_module.any() {
            path = helix.path_to_plane(to_module, &detector.transform(self.goal.masked(to_module)));
        }
        if to_beam_line.any() {
            path.set_if(to_beam_line, helix.to_beam_line());
        }
        Target { path, surface: self.goal }
    }
}

#[inline(always)]
fn path_to<S: Real>(module: &Unbounded<S>, trajectory: &Trajectory<S>) -> S {
    let guess = match module.frame {
        // Of two crossings of a plane, that near the module is meant.
        Frame::Plane => {
            (module.placement.translation - trajectory.position).dot(trajectory.direction)
        }
        // Of a cylinder's, the first ahead.
        Frame::Cylinder => {
            let (first, second) = trajectory.parabola().height(module).crossings(module.frame);
            let ahead = if first > -S::ONE { first } else { second };
            if ahead.is_finite() { ahead } else { S::ZERO }
        }
        _ => S::ZERO,
    };
    trajectory.settle(module, guess)
}
