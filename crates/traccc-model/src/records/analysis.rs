//! What an analysis may ask for beside the tracks: charges, energy losses and extrapolations.

use algebra::{Gap, Real, Symmetric5, Vector3};
use bytemuck::{Pod, Zeroable};
use detray::parameters::SIZE;

/// The sum of the charges of a cluster's cells, in their unit.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct ClusterCharge(pub f32);

/// The specific energy loss of a track.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct EnergyLossRecord {
    /// The truncated mean of the charge per mm of path, or 0 if there are no `hits`.
    pub dedx: f32,
    /// The number of hits that have measured a charge, before the truncation.
    pub hits: u32,
}

/// The outcome of extrapolating a track to a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExtrapolationStatus {
    /// The track has reached the surface.
    Reached = 0,
    /// The track does not reach the surface within `extrapolation.max_path`, or passes beyond its bounds.
    Missed = 1,
    /// The track has no valid fit, or could not be followed through its own hits.
    NotFitted = 2,
    /// The surface is the track's primary vertex, and it has none.
    NoVertex = 3,
}

/// A track on one surface, as the kernels store it. All but the `status` is 0 unless it has reached the surface.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct ExtrapolationRecord<S: Real> {
    /// The global position, in mm.
    pub position: Vector3<S>,
    /// The two coordinates on the surface in mm, φ and θ in rad, and q/p in e/GeV.
    pub parameters: [S; SIZE],
    /// The covariance of the `parameters`.
    pub covariance: Symmetric5<S>,
    /// The value of an [`ExtrapolationStatus`].
    pub status: u32,
    /// Padding, which fills the record up to its alignment.
    pub gap: Gap<S, 1>,
}

algebra::pod!(ExtrapolationRecord<S: Real> { position, parameters, covariance, status, gap });
