//! The surfaces at which a propagation is to stop.

use algebra::{Integer, Mask, Scalar, Vector3};

use super::{BEAM_LINE, NO_SURFACE};

/// The place at which a propagation ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// The outer boundary of the detector.
    Exit,
    /// The surface of the module with this index, even if the track crosses that surface outside
    /// the module's bounds.
    Module(u32),
    /// The closest approach to the z axis.
    BeamLine,
}

/// The distance by which a track may miss a module's bounds and still stop on it. The distance is
/// measured perpendicular to the track, and grows linearly with the path length.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance<S: Scalar> {
    /// The tolerance at the start of the propagation, in mm.
    pub distance: S,
    /// The growth of the tolerance per unit of path length, in rad.
    pub angle: S,
}

algebra::wide!(Tolerance<S: Scalar> { distance, angle });

impl<S: Scalar> Tolerance<S> {
    /// No tolerance: the track must cross a module within its bounds.
    pub const NONE: Self = Self { distance: S::ZERO, angle: S::ZERO };

    /// Returns the tolerance after `path` mm.
    #[inline(always)]
    pub(crate) fn after(&self, path: S) -> S {
        self.angle.mul_add(path.abs(), self.distance)
    }
}

/// Projects a tolerance perpendicular to a track onto the two axes of a plane. `direction` is the
/// track's direction in the plane's frame.
#[inline(always)]
pub(crate) fn project_tolerance<S: Scalar>(tolerance: S, direction: Vector3<S>) -> [S; 2] {
    // The cosine of the angle of incidence counts as at least 0.1, so that the result stays finite
    // for a track that is parallel to the plane.
    let per_slope = tolerance / direction.z.abs().greater(S::of(0.1));
    [
        direction.x.abs().mul_add(per_slope, tolerance),
        direction.y.abs().mul_add(per_slope, tolerance),
    ]
}

/// The surfaces at which a propagation stops: a [`Goal`], and optionally every module on the way.
/// SIMD lanes can be given different searches with [`select`](algebra::Lanewise::select).
#[derive(Clone, Copy, Debug)]
pub struct Search<S: Scalar> {
    /// The goal: a module's index, `BEAM_LINE`, or `NO_SURFACE` for [`Goal::Exit`].
    pub(crate) goal: S::Integer,
    /// Whether the track also stops at the modules on its way.
    pub(crate) seeks_modules: S::Mask,
    /// Whether it passes through those modules instead, and their material acts on it.
    pub(crate) passes_modules: S::Mask,
    pub(crate) tolerance: Tolerance<S>,
}

algebra::lanewise!(Search<S: Scalar> { goal, seeks_modules, passes_modules, tolerance });

impl<S: Scalar> Search<S> {
    /// Creates a search that stops at `goal` only. Modules on the way are ignored, and so is their
    /// material.
    #[inline(always)]
    pub fn direct_to(goal: Goal) -> Self {
        let goal = match goal {
            Goal::Exit => NO_SURFACE,
            Goal::Module(module) => module,
            Goal::BeamLine => BEAM_LINE,
        };
        Self::direct_to_module(goal.into())
    }

    /// Creates a search that stops only at the module with the index `module`, which may differ
    /// between lanes.
    #[inline(always)]
    pub fn direct_to_module(module: S::Integer) -> Self {
        Self {
            goal: module,
            seeks_modules: S::Mask::NONE,
            passes_modules: S::Mask::NONE,
            tolerance: Tolerance::NONE,
        }
    }

    /// Creates a search that stops at `goal`, and at each module that the track crosses within
    /// `tolerance` on the way.
    #[inline(always)]
    pub fn for_modules(goal: Goal, tolerance: Tolerance<S>) -> Self {
        Self { seeks_modules: S::Mask::ALL, tolerance, ..Self::direct_to(goal) }
    }

    /// Makes the tracks in `lanes` of a search that goes directly to its goal pass through the modules on their way,
    /// whose material then acts on them.
    #[inline(always)]
    #[must_use]
    pub fn through_modules(self, lanes: S::Mask) -> Self {
        Self { seeks_modules: self.seeks_modules | lanes, passes_modules: lanes, ..self }
    }

    /// Returns whether the goal is a module, and `surface` is that module.
    #[inline(always)]
    pub(crate) fn is_goal(&self, surface: S::Integer) -> S::Mask {
        self.goal.equals(surface) & surface.is_below(BEAM_LINE)
    }
}
