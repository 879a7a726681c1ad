//! The intersection of a propagated track with a module.

use algebra::{Matrix, Scalar, Transform3, Vector3};

use crate::{Curvilinear, FreeState};

/// The position and direction of a track on a module, in that module's coordinates.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Crossing<S: Scalar> {
    /// The module's index.
    pub module: S::Integer,
    /// The local coordinates of the track, in the module's [`Frame`](crate::geometry::Frame).
    pub local: [S; 2],
    /// The track's direction, in components along the axes of `plane`.
    pub direction: Vector3<S>,
    /// The module's tangent plane at the crossing; see
    /// [`Frame::local_and_tangent_plane`](crate::geometry::Frame::local_and_tangent_plane). For a
    /// flat module with Cartesian coordinates it is the module's transform.
    pub plane: Transform3<S>,
}

algebra::wide!(Crossing<S: Scalar> { module, local, direction, plane });

impl<S: Scalar> Crossing<S> {
    /// Creates the crossing of a track whose `state` lies on `plane`. The index `module` is stored
    /// and not otherwise used.
    #[inline(always)]
    pub fn new(module: impl Into<S::Integer>, plane: Transform3<S>, state: &FreeState<S>) -> Self {
        let local = plane.point_to_local(state.position);
        let direction = plane.vector_to_local(state.direction);
        Self { module: module.into(), local: [local.x, local.y], direction, plane }
    }

    /// Returns the Jacobian of the position along the axes `u` and `v` of the [`Curvilinear`]
    /// `frame` with respect to the [`local`](Self::local) coordinates. Its columns are the module's
    /// axes, projected onto the plane perpendicular to the track.
    #[inline(always)]
    pub fn local_to_curvilinear(&self, frame: &Curvilinear<S>) -> Matrix<S, 2, 2> {
        let (u, v) = (self.plane.u, self.plane.v);
        Matrix([[u.dot_xy(frame.u), v.dot_xy(frame.u)], [u.dot(frame.v), v.dot(frame.v)]])
    }
}
