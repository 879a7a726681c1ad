//! The free state of a track, its curvilinear frame, and the Jacobian of a step.

use algebra::{Mask, Matrix, Scalar, Symmetric5, Vector3};

use crate::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP, SIZE};

/// A track's position, direction and q/p in global coordinates: ACTS's free parameters, without the
/// time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct FreeState<S: Scalar> {
    /// The global position, in mm.
    pub position: Vector3<S>,
    /// The unit vector along the momentum.
    pub direction: Vector3<S>,
    /// The charge over the momentum, q/p, in e/GeV.
    pub qop: S,
}

algebra::pod!(FreeState<S: Scalar> { position, direction, qop });
algebra::wide!(FreeState<S: Scalar> { position, direction, qop });

impl<S: Scalar> FreeState<S> {
    /// Creates the state of a particle at `position` (mm) with `momentum` (GeV) and `charge` (e).
    pub fn from_momentum(position: Vector3<S>, momentum: Vector3<S>, charge: S) -> Self {
        Self { position, direction: momentum.normalized(), qop: charge / momentum.norm() }
    }

    /// Returns dT/ds = (q/p) T × B in 1/mm: the change of the direction T per unit of path length s
    /// under the Lorentz force. The `field` B is in GeV/(e mm).
    #[inline(always)]
    pub fn curvature_vector(&self, field: Vector3<S>) -> Vector3<S> {
        self.direction.cross(field) * self.qop
    }

    /// Returns the state after a small `change` of its [`Curvilinear`] parameters in `frame`.
    #[inline(always)]
    pub fn shifted(&self, frame: &Curvilinear<S>, change: [S; SIZE]) -> Self {
        let deflected =
            frame.v.mul_add(change[ANGLE_V], frame.u.mul_add(change[ANGLE_U], self.direction));
        Self {
            position: frame.v.mul_add(change[LOC1], frame.u.mul_add(change[LOC0], self.position)),
            direction: deflected.normalized(),
            qop: self.qop + change[QOP],
        }
    }

    /// Moves the state by `path` mm along the parabola that approximates the track in `field`. This
    /// is accurate for short paths only.
    #[inline(always)]
    pub fn step_parabolic(&mut self, path: S, field: Vector3<S>) {
        let bending = self.curvature_vector(field);
        self.position =
            bending.mul_add(path * S::HALF, self.direction).mul_add(path, self.position);
        self.direction = bending.mul_add(path, self.direction).normalized();
    }
}

/// The direction of propagation relative to the momentum: `Direction` in ACTS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Sense {
    /// Along the momentum.
    Forward,
    /// Against the momentum.
    Backward,
}

impl Sense {
    /// Returns 1 for forward propagation and −1 for backward propagation.
    #[inline(always)]
    pub fn sign<S: Scalar>(self) -> S {
        if self == Self::Forward { S::ONE } else { -S::ONE }
    }
}

/// The curvilinear frame: two orthogonal unit vectors `u` and `v`, perpendicular to a track.
///
/// Covariances are kept in five parameters of this frame: the offsets along `u` and `v` (mm), the
/// deflections towards `u` and `v` (rad), and q/p (e/GeV). The module
/// [`parameters`](crate::parameters) names their indices. ACTS's curvilinear parameters have φ and
/// θ in place of the two deflections.
///
/// The frame belongs to no surface, so the parameters need no conversion at either end of a step.
/// Multiple scattering adds the same variance to both deflections.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Curvilinear<S: Scalar> {
    /// The unit vector of growing φ: (−sin φ, cos φ, 0).
    pub u: Vector3<S>,
    /// The unit vector of growing θ: (cos θ cos φ, cos θ sin φ, −sin θ).
    pub v: Vector3<S>,
    /// The sine of the track's polar angle θ.
    pub sin_theta: S,
}

impl<S: Scalar> Curvilinear<S> {
    /// Creates the frame perpendicular to the unit vector `direction`. Along the z axis, φ is taken
    /// as 0.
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

/// The transport Jacobian J of one step: the derivatives of the [`Curvilinear`] parameters after
/// the step with respect to those before it.
#[derive(Clone, Copy, Debug)]
pub struct Jacobian<S: Scalar> {
    /// All rows but that of q/p, which is a row of the identity: energy is lost on surfaces, never
    /// during a step.
    pub(crate) rows: Matrix<S, { SIZE - 1 }, SIZE>,
    /// Whether the step conserves θ, so that the row `ANGLE_V` is a row of the identity too. Each
    /// stepper sets a constant, so the compiler removes the branch.
    pub(crate) keeps_theta: bool,
}

impl<S: Scalar> Jacobian<S> {
    /// Returns the covariance after the step, J C Jᵀ, given the `covariance` C before it.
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

    /// Returns J × `before`: the Jacobian of the earlier steps followed by this one.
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
