//! What a track is to stop at.

use algebra::{Real, Vector3};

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
pub struct Tolerance<S> {
    /// At the start, in mm.
    pub distance: S,
    /// Its growth with the path, in rad.
    pub angle: S,
}

impl<S: Real> Tolerance<S> {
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
pub(crate) fn projected<S: Real>(tolerance: S, direction: Vector3<S>) -> [S; 2] {
    let per_slope = tolerance / direction.z.abs().greater(S::of(0.1));
    [
        direction.x.abs().mul_add(per_slope, tolerance),
        direction.y.abs().mul_add(per_slope, tolerance),
    ]
}

/// What a track should stop at.
#[derive(Clone, Copy, Debug)]
pub struct Search<S> {
    pub(crate) goal: Goal,
    pub(crate) modules: Option<Tolerance<S>>,
}

impl<S> Search<S> {
    /// At the goal only. Modules on the way are passed as if they were not there.
    #[inline(always)]
    pub fn straight_to(goal: Goal) -> Self {
        Self { goal, modules: None }
    }

    /// At the goal, and at each module on the way.
    #[inline(always)]
    pub fn for_modules(goal: Goal, tolerance: Tolerance<S>) -> Self {
        Self { goal, modules: Some(tolerance) }
    }
}
