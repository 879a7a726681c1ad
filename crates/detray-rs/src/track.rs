//! The state of a track, and the frame that its errors are kept in.

use algebra::{Mask, Matrix, Scalar, Symmetric5, Vector3};

use crate::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP, SIZE};

/// A point of a track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct FreeState<S: Scalar> {
    /// mm.
    pub position: Vector3<S>,
    /// The unit vector along the momentum.
    pub direction: Vector3<S>,
    /// Charge over momentum, e/GeV.
    pub qop: S,
}

algebra::pod!(FreeState<S: Scalar> { position, direction, qop });
algebra::wide!(FreeState<S: Scalar> { position, direction, qop });

impl<S: Scalar> FreeState<S> {
    /// A particle of `momentum` (GeV) and `charge` (e).
    pub fn from_momentum(position: Vector3<S>, momentum: Vector3<S>, charge: S) -> Self {
        Self { position, direction: momentum.normalized(), qop: charge / momentum.norm() }
    }

    /// The change of direction per mm of path in `field`: the Lorentz force.
    #[inline(always)]
    pub fn curvature_vector(&self, field: Vector3<S>) -> Vector3<S> {
        self.direction.cross(field) * self.qop
    }

    /// The state after a small change of its five [`Curvilinear`] parameters.
    #[inline(always)]
    pub fn shifted(&self, frame: &Curvilinear<S>, change: [S; SIZE]) -> Self {
        let turned =
            frame.v.mul_add(change[ANGLE_V], frame.u.mul_add(change[ANGLE_U], self.direction));
        Self {
            position: frame.v.mul_add(change[LOC1], frame.u.mul_add(change[LOC0], self.position)),
            direction: turned.normalized(),
            qop: self.qop + change[QOP],
        }
    }

    /// Moves along the track by a `path` so short that a parabola is exact enough.
    #[inline(always)]
    pub fn step_parabolic(&mut self, path: S, field: Vector3<S>) {
        let bending = self.curvature_vector(field);
        self.position =
            bending.mul_add(path * S::HALF, self.direction).mul_add(path, self.position);
        self.direction = bending.mul_add(path, self.direction).normalized();
    }
}

/// Which way a track is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Sense {
    /// As the particle flew.
    Forward,
    /// Against its momentum.
    Backward,
}

impl Sense {
    /// 1 forward, −1 backward.
    #[inline(always)]
    pub fn sign<S: Scalar>(self) -> S {
        if self == Self::Forward { S::ONE } else { -S::ONE }
    }
}

/// The two axes across a track. Errors are kept in five parameters on them: the displacements along
/// `u` and `v` (mm), the deflections towards `u` and `v` (rad), and q/p.
///
/// This frame belongs to no surface, so a step needs no conversion at either end, and scattering is
/// the same variance on both deflections.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Curvilinear<S: Scalar> {
    /// The way that the direction moves as φ grows.
    pub u: Vector3<S>,
    /// The way that it moves as θ grows.
    pub v: Vector3<S>,
    /// The direction's length in the x-y plane.
    pub sin_theta: S,
}

impl<S: Scalar> Curvilinear<S> {
    /// The frame across the unit vector `direction`. Along the z axis, φ is taken as 0.
    #[inline(always)]
    pub fn new(direction: Vector3<S>) -> Self {
        let sin_theta = direction.perp();
        let off_axis = S::of(1e-12).is_below(sin_theta);
        let (cos_phi, sin_phi) = if off_axis.any() {
            let inverse = S::ONE / sin_theta;
            (
                S::select(off_axis, direction.x * inverse, S::ONE),
                S::select(off_axis, direction.y * inverse, S::ZERO),
            )
        } else {
            (S::ONE, S::ZERO)
        };
        Self {
            u: Vector3::new(-sin_phi, cos_phi, S::ZERO),
            v: Vector3::new(direction.z * cos_phi, direction.z * sin_phi, -sin_theta),
            sin_theta,
        }
    }
}

/// The derivatives of the [`Curvilinear`] parameters after a step by those before it.
#[derive(Clone, Copy, Debug)]
pub struct Jacobian<S: Scalar> {
    /// The row of q/p is the identity's: energy is lost on surfaces, not in steps.
    pub(crate) rows: Matrix<S, { SIZE - 1 }, SIZE>,
    /// Whether the row of θ is the identity's too. It is known at compile time.
    pub(crate) keeps_theta: bool,
}

impl<S: Scalar> Jacobian<S> {
    /// The covariance after the step.
    #[inline(always)]
    pub fn transport(&self, covariance: &Symmetric5<S>) -> Symmetric5<S> {
        if self.keeps_theta {
            covariance.similarity_of_rows(&Matrix([
                self.rows[LOC0],
                self.rows[LOC1],
                self.rows[ANGLE_U],
            ]))
        } else {
            covariance.similarity_of_rows(&self.rows)
        }
    }

    /// This Jacobian times that of the steps before.
    #[inline(always)]
    pub fn after(&self, before: &Matrix<S, SIZE, SIZE>) -> Matrix<S, SIZE, SIZE> {
        let top = self.rows * *before;
        Matrix([
            top[LOC0],
            top[LOC1],
            top[ANGLE_U],
            if self.keeps_theta { before[ANGLE_V] } else { top[ANGLE_V] },
            before[QOP],
        ])
    }
}
