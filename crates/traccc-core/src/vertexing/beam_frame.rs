//! The beam line, and the coordinates in which it is parallel to the z axis.
//!
//! A beam line has the slopes s = (dx/dz, dy/dz), and passes through the beam spot at z_b. The *beam frame* has
//! the coordinates (x, y) − s (z − z_b) and z. That is a shear: it keeps lines straight and leaves z as it is.
//! Primary vertices are found and fitted in the beam frame, so that their algorithms need not know of a slope.

use algebra::{Matrix, Real, Vector3};
use traccc_model::records::PrimaryVertexRecord;

/// The straight line about which the collisions lie.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct BeamLine<S: Real> {
    /// The centre of the beam spot, in mm.
    pub spot: Vector3<S>,
    /// The slopes dx/dz and dy/dz.
    pub slope: [S; 2],
}

impl<S: Real> BeamLine<S> {
    /// Returns whether the line has a slope against the z axis.
    #[inline(always)]
    pub fn is_tilted(&self) -> bool {
        self.slope[0] != S::ZERO || self.slope[1] != S::ZERO
    }

    /// Returns the point of the line at `z`, in mm.
    #[inline(always)]
    pub fn at(&self, z: S) -> Vector3<S> {
        self.to_global(Vector3 { z, ..self.spot })
    }

    /// Converts a `point` of the beam frame to global coordinates.
    #[inline(always)]
    fn to_global(self, point: Vector3<S>) -> Vector3<S> {
        let ([sx, sy], along) = (self.slope, point.z - self.spot.z);
        Vector3::new(sx.mul_add(along, point.x), sy.mul_add(along, point.y), point.z)
    }

    /// Converts the position and the covariance of a `vertex` from the beam frame to global coordinates.
    #[inline(always)]
    pub fn vertex_to_global(&self, vertex: PrimaryVertexRecord<S>) -> PrimaryVertexRecord<S> {
        let ([sx, sy], zero, one) = (self.slope, S::ZERO, S::ONE);
        let jacobian = Matrix([[one, zero, sx], [zero, one, sy], [zero, zero, one]]);
        PrimaryVertexRecord {
            position: self.to_global(vertex.position),
            covariance: vertex.covariance.similarity(&jacobian),
            ..vertex
        }
    }

    /// Returns the point of this line at the z where the straight line through `point` along `direction` comes
    /// closest to it in the transverse plane of the beam frame.
    #[inline(always)]
    pub fn closest_to(&self, point: Vector3<S>, direction: Vector3<S>) -> Vector3<S> {
        let [sx, sy] = self.slope;
        let across = Vector3::new(sx, sy, S::ONE).mul_add(-direction.z, direction);
        let path = (point - self.at(point.z)).dot_xy(across) / across.dot_xy(across);
        self.at((-path).mul_add(direction.z, point.z))
    }
}
