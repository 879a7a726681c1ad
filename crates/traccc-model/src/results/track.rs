//! Measurements and tracks, as users get them.

use super::FitStatus;

/// The position of a cluster on its module.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// The module's identifier.
    pub module: u64,
    /// mm.
    pub local: [f64; 2],
    /// That of one cell, pitch²/12, in mm². A track, whose angle is known, does better. It is
    /// infinite for a coordinate that is not measured, as along a strip; `local` has its middle there.
    pub variance: [f64; 2],
    /// The cells of the cluster, without repeats. This and the rest are 0 if the measurement was given.
    pub cells: u32,
    /// Its least channel on each axis.
    pub first_channel: [u32; 2],
    /// Its greatest.
    pub last_channel: [u32; 2],
    /// On each axis, the charge at the last channel less that at the first, over their sum.
    pub asymmetry: [f64; 2],
}

/// A measurement on a track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Its index among the event's measurements.
    pub measurement: usize,
    /// Its module's identifier.
    pub module: u64,
    /// Its position there, in mm.
    pub local: [f64; 2],
}

/// A track on one of its modules, from all of its hits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrackState {
    /// local0, local1, φ, θ and q/p.
    pub parameters: [f64; 5],
    /// Their covariance.
    pub covariance: [[f64; 5]; 5],
    /// The measurement, as the track's angle refines it, less the track, in mm.
    pub residual: [f64; 2],
    /// mm². Both are 0 for a coordinate that is not measured.
    pub residual_variance: [f64; 2],
    /// What the track's χ² would fall by without this hit.
    pub chi2: f64,
}

/// A fitted track, at its closest approach to the z axis: `(−d0 sin φ, d0 cos φ, z0)`.
///
/// Unless `status` is [`FitStatus::Fitted`], its hits hold but its parameters are 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Track {
    /// Its place among the tracks of its event, or [what it was given](super::Reconstruction::with_track_ids).
    pub id: u64,
    /// mm.
    pub d0: f64,
    /// mm.
    pub z0: f64,
    /// The azimuth of the momentum, in [−π, π].
    pub phi: f64,
    /// Its angle to the z axis.
    pub theta: f64,
    /// Charge over momentum, in e/GeV.
    pub qop: f64,
    /// Of those five, in that order.
    pub covariance: [[f64; 5]; 5],
    /// Of the fit.
    pub chi2: f64,
    /// Its degrees of freedom: the coordinates that its hits measure, less 5; or 4, with no field.
    pub ndf: u32,
    /// Modules crossed without a hit, between the first hit and the last. 0 for a given track.
    pub holes: u32,
    /// Hits that the fit dropped.
    pub outliers: u32,
    /// How the fit ended.
    pub status: FitStatus,
    /// From the inside out.
    pub hits: Vec<Hit>,
    /// One for each hit if they were asked for, or else none.
    pub states: Vec<TrackState>,
}

impl Track {
    /// The transverse momentum in GeV, for a unit charge.
    pub fn pt(&self) -> f64 {
        libm::sin(self.theta) / self.qop.abs()
    }

    /// The pseudorapidity.
    pub fn eta(&self) -> f64 {
        -libm::log(libm::tan(0.5 * self.theta))
    }
}
