//! The indices of the five track parameters, in vectors, covariances and Jacobians.
//!
//! | parameters | 0 | 1 | 2 | 3 | 4 |
//! | --- | --- | --- | --- | --- | --- |
//! | bound to a surface | [`LOC0`] | [`LOC1`] | [`PHI`] | [`THETA`] | [`QOP`] |
//! | [`Perigee`](crate::Perigee) | [`D0`] | [`Z0`] | [`PHI`] | [`THETA`] | [`QOP`] |
//! | [`Curvilinear`](crate::Curvilinear) | [`LOC0`] | [`LOC1`] | [`ANGLE_U`] | [`ANGLE_V`] | [`QOP`] |
//!
//! The order is that of ACTS, without the time. `u` and `v` below are the axes of the curvilinear
//! frame, which are perpendicular to the track and point towards growing φ and growing θ.

/// The number of track parameters.
pub const SIZE: usize = 5;

/// Index of the first local coordinate. In the curvilinear frame it is the offset along `u`, in mm.
pub const LOC0: usize = 0;
/// Index of the second local coordinate. In the curvilinear frame it is the offset along `v`, in
/// mm.
pub const LOC1: usize = 1;
/// Index of the azimuthal angle φ of the momentum, in rad.
pub const PHI: usize = 2;
/// Index of the polar angle θ of the momentum, in rad.
pub const THETA: usize = 3;
/// Index of the charge over the momentum, q/p, in e/GeV.
pub const QOP: usize = 4;

/// Index of the perigee's signed transverse impact parameter, in mm.
pub const D0: usize = LOC0;
/// Index of the perigee's longitudinal impact parameter, in mm.
pub const Z0: usize = LOC1;

/// Index of the curvilinear deflection towards the axis `u`, in rad. It equals sin θ δφ.
pub const ANGLE_U: usize = 2;
/// Index of the curvilinear deflection towards the axis `v`, in rad. It equals δθ.
pub const ANGLE_V: usize = 3;
