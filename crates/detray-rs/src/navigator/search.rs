//! What a track is to stop at.

use algebra::{Integer, Mask, Scalar, Vector3};

use super::{BEAM_LINE, OPEN_SPACE};

/// Where a track is headed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// Out of the detector.
    Exit,
    /// The plane of this module, whether or not the track meets it within its edges.
    Module(u32),
    /// The closest approach to the z axis.
    BeamLine,
}

/// How far from a module's edge a track may pass, across its direction, and still stop there.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance<S: Scalar> {
    /// At the start, in mm.
    pub distance: S,
    /// Its growth with the path, in rad.
    pub angle: S,
}

algebra::wide!(Tolerance<S: Scalar> { distance, angle });

impl<S: Scalar> Tolerance<S> {
    /// The edges as they are.
    pub const NONE: Self = Self { distance: S::ZERO, angle: S::ZERO };

    #[inline(always)]
    pub(crate) fn after(&self, path: S) -> S {
        self.angle.mul_add(path.abs(), self.distance)
    }
}

/// A tolerance across a track, as it falls on the two axes of a surface that is met in the local
/// `direction`.
#[inline(always)]
pub(crate) fn projected<S: Scalar>(tolerance: S, direction: Vector3<S>) -> [S; 2] {
    let per_slope = tolerance / direction.z.abs().greater(S::of(0.1));
    [
        direction.x.abs().mul_add(per_slope, tolerance),
        direction.y.abs().mul_add(per_slope, tolerance),
    ]
}

/// What a track should stop at. Lanes may differ in it, by [`select`](algebra::Lanewise::select).
#[derive(Clone, Copy, Debug)]
pub struct Search<S: Scalar> {
    /// A module, `BEAM_LINE`, or `OPEN_SPACE` for the exit.
    pub(crate) goal: S::Integer,
    pub(crate) seeks_modules: S::Mask,
    pub(crate) tolerance: Tolerance<S>,
}

algebra::lanewise!(Search<S: Scalar> { goal, seeks_modules, tolerance });

impl<S: Scalar> Search<S> {
    /// At the goal only. Modules on the way are passed as if they were not there.
    #[inline(always)]
    pub fn direct_to(goal: Goal) -> Self {
        let goal = match goal {
            Goal::Exit => OPEN_SPACE,
            Goal::Module(module) => module,
            Goal::BeamLine => BEAM_LINE,
        };
        Self::direct_to_module(goal.into())
    }

    /// The same, with a module for each lane.
    #[inline(always)]
    pub fn direct_to_module(module: S::Integer) -> Self {
        Self { goal: module, seeks_modules: S::Mask::NONE, tolerance: Tolerance::NONE }
    }

    /// At the goal, and at each module on the way.
    #[inline(always)]
    pub fn for_modules(goal: Goal, tolerance: Tolerance<S>) -> Self {
        Self { seeks_modules: S::Mask::ALL, tolerance, ..Self::direct_to(goal) }
    }

    /// Whether `surface` is a module that is the goal.
    #[inline(always)]
    pub(crate) fn is_for(&self, surface: S::Integer) -> S::Mask {
        self.goal.equals(surface) & surface.is_below(BEAM_LINE)
    }
}
