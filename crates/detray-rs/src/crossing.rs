//! A track on a module.

use algebra::{Matrix, Scalar, Transform3, Vector3};

use crate::{Curvilinear, FreeState};

/// A track on a module.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Crossing<S: Scalar> {
    /// The module's index.
    pub module: S::Integer,
    /// The coordinates on it, in its [`Frame`](crate::geometry::Frame).
    pub local: [S; 2],
    /// The track's direction on the axes of `plane`.
    pub direction: Vector3<S>,
    /// The plane that touches the module there; see [`local_and_tangent_plane`](crate::geometry::Frame::local_and_tangent_plane). Of a flat
    /// module with the coordinates x and y, its placement.
    pub plane: Transform3<S>,
}

algebra::wide!(Crossing<S: Scalar> { module, local, direction, plane });

impl<S: Scalar> Crossing<S> {
    /// The crossing of a track whose `state` is on `plane`. `module` is only carried along.
    #[inline(always)]
    pub fn new(module: impl Into<S::Integer>, plane: Transform3<S>, state: &FreeState<S>) -> Self {
        let local = plane.point_to_local(state.position);
        let direction = plane.vector_to_local(state.direction);
        Self { module: module.into(), local: [local.x, local.y], direction, plane }
    }

    /// The derivatives of the two [`Curvilinear`] displacements by [`local`](Self::local): the
    /// module's axes as seen along the track.
    #[inline(always)]
    pub fn local_to_curvilinear(&self, frame: &Curvilinear<S>) -> Matrix<S, 2, 2> {
        let (u, v) = (self.plane.u, self.plane.v);
        Matrix([[u.dot_xy(frame.u), v.dot_xy(frame.u)], [u.dot(frame.v), v.dot(frame.v)]])
    }
}
