//! The query that the propagator puts to a navigator, and the target that it gets back.

use algebra::{Integer, Mask, Real, Scalar, Wide};

use super::Search;
use crate::Trajectory;
use crate::geometry::{Detector, Frame, Metadata, NONE};
use crate::trajectory::UnboundedSurface;

/// Surfaces that are closer together than this along the track, in mm, are crossed in the order of
/// their indices.
pub(crate) const COINCIDENCE_TOLERANCE: f64 = 1e-3;
/// The margin in mm that a navigator adds to a surface's bounds, to cover the error of
/// approximating the track by a parabola. The propagator tests a module's bounds again when the
/// track arrives.
pub(crate) const BOUNDS_MARGIN: f64 = 0.05;

/// The surface index of a target that is only a point on the track. The track steps to that point,
/// and the navigator searches for surfaces again from there.
pub(crate) const NO_SURFACE: u32 = NONE;
/// The surface index that stands for the closest approach to the z axis.
pub(crate) const BEAM_LINE: u32 = NONE - 1;

/// All that a navigator needs to know of a track to find its next surface.
#[derive(Clone, Copy, Debug)]
pub struct NavigationQuery<S: Scalar> {
    /// The track's local helix, oriented in the direction of propagation.
    pub(crate) trajectory: Trajectory<S>,
    /// The path length over which `trajectory` is close enough to the true track to find surfaces
    /// with, in mm.
    pub(crate) look_ahead: S,
    /// The index of the surface that the track is on, or `NONE`.
    pub(crate) current_surface: S::Integer,
    /// The surfaces at which the propagation is to stop.
    pub(crate) search: Search<S>,
    /// The goal of `search`, with the path length to it.
    pub(crate) goal: Target<S>,
}

/// The end point of a step: a surface, and the path length to it in mm.
#[derive(Clone, Copy, Debug)]
pub struct Target<S: Scalar> {
    pub(crate) path: S,
    /// A surface's index, `NO_SURFACE` or `BEAM_LINE`.
    pub(crate) surface: S::Integer,
}

algebra::lanewise!(Target<S: Scalar> { path, surface });

impl<S: Scalar> Target<S> {
    /// Creates a target that is only a point, `path` mm along the track.
    #[inline(always)]
    pub(crate) fn without_surface(path: S) -> Self {
        Self { path, surface: NO_SURFACE.into() }
    }

    /// Creates the placeholder for "no target", which is infinitely far away.
    #[inline(always)]
    pub(crate) fn nowhere() -> Self {
        Self::without_surface(S::INFINITY)
    }

    /// Returns whether the track reaches this target before `other`. If the path lengths agree
    /// within `COINCIDENCE_TOLERANCE`, the lower surface index comes first.
    #[inline(always)]
    pub(crate) fn is_before(&self, other: &Self) -> S::Mask {
        let slack = S::of(COINCIDENCE_TOLERANCE);
        self.path
            .is_below(other.path + S::select(self.surface.is_below(other.surface), slack, -slack))
    }
}

/// Returns whether a track that is on `current_surface` has yet to cross `surface`, which lies at
/// the path length `path`.
#[inline(always)]
pub(crate) fn is_ahead<S: Scalar>(
    path: S,
    surface: S::Integer,
    current_surface: S::Integer,
) -> S::Mask {
    let passed = surface.is_at_most(current_surface) & !current_surface.equals(NONE);
    S::select(passed, S::of(COINCIDENCE_TOLERANCE), -S::of(COINCIDENCE_TOLERANCE)).is_below(path)
}

impl<S: Scalar> Search<S> {
    /// Returns the goal, with the path length to it along `trajectory`, for `lanes`. The path
    /// length is not finite if the goal is never reached.
    #[inline(always)]
    pub(crate) fn goal_target<M: Metadata<Scalar = S>>(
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

/// Returns the path length along `trajectory` to the unbounded surface of `module`.
#[inline(always)]
fn path_to<S: Real>(module: &UnboundedSurface<S>, trajectory: &Trajectory<S>) -> S {
    let guess = match module.frame {
        // A helix can cross a plane more than once. Start from the crossing near the module.
        Frame::Plane | Frame::Fan => {
            trajectory.about_z().path_near(true, module.placement.translation)
        }
        // On a cylinder, start from the first crossing that is ahead of the track, or less than 1
        // mm behind it.
        Frame::Cylinder => {
            let (first, second) =
                trajectory.parabola().surface_equation(module).crossings(module.frame);
            let ahead = if first > -S::ONE { first } else { second };
            if ahead.is_finite() { ahead } else { S::ZERO }
        }
        _ => S::ZERO,
    };
    trajectory.refine_path(module, guess)
}
