//! Measurements and tracks, as users get them.

use detray::parameters::SIZE;

use super::{EnergyLoss, FitStatus, Time};

/// The position of a cluster on its module.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// The identifier of the module.
    pub module: u64,
    /// The two local coordinates, in mm.
    pub local: [f64; 2],
    /// The variance of each coordinate in mm², which for a cluster is that of one cell, pitch²/12.
    /// The fit uses a better estimate, since it knows the track's angle. The variance is infinite
    /// for a coordinate that is not measured, as along a strip, and `local` then has the centre of
    /// that coordinate's range.
    pub variance: [f64; 2],
    /// The number of distinct cells in the cluster, or 0 if the input was measurements and not
    /// cells.
    pub cells: u32,
    /// The cluster's least channel on each axis, or 0 if the input was measurements and not cells.
    pub first_channel: [u32; 2],
    /// The cluster's greatest channel on each axis, or 0 if the input was measurements and not
    /// cells.
    pub last_channel: [u32; 2],
    /// The charge asymmetry (q₁ − q₀)/(q₁ + q₀) on each axis, where q₀ is the charge at the first
    /// channel and q₁ is the charge at the last. It is 0 if the input was measurements and not
    /// cells.
    pub asymmetry: [f64; 2],
    /// The time, if the module has measured one.
    pub time: Option<Time>,
    /// The sum of the cells' charges, if `dedx.enabled` is set.
    pub charge: Option<f64>,
}

/// A measurement on a track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The index of the measurement among those of the event.
    pub measurement: usize,
    /// The identifier of the module.
    pub module: u64,
    /// The local position on the module, in mm.
    pub local: [f64; 2],
}

/// The smoothed state of a track on one of its modules, estimated from all its hits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrackState {
    /// The bound parameters: the two local coordinates in mm, φ and θ in rad, and q/p in e/GeV.
    pub parameters: [f64; SIZE],
    /// The covariance of the bound parameters.
    pub covariance: [[f64; SIZE]; SIZE],
    /// The measured position, corrected for the track's angle, minus the track's position, in mm.
    /// It is 0 for a coordinate that is not measured.
    pub residual: [f64; 2],
    /// The variance of the residual, in mm². It is 0 for a coordinate that is not measured.
    pub residual_variance: [f64; 2],
    /// The measured position minus that of the track fitted without this hit, in mm. It is 0 for a coordinate that
    /// is not measured.
    pub unbiased_residual: [f64; 2],
    /// The variance of the unbiased residual, in mm². It is 0 for a coordinate that is not measured.
    pub unbiased_variance: [f64; 2],
    /// The variance of the measured position, corrected for the track's angle, in mm². It is 0 for a coordinate that is
    /// not measured.
    pub measurement_variance: [f64; 2],
    /// The amount by which the track's χ² would fall without this hit.
    pub chi2: f64,
}

/// A fitted track. Its parameters are given at the perigee, the point of closest approach to the z
/// axis, which is at `(−d0 sin φ, d0 cos φ, z0)`. In a telescope they are given on a reference plane,
/// whose two coordinates are then `d0` and `z0`.
///
/// The hits are always valid. The parameters are valid only if `status` is [`FitStatus::Fitted`],
/// and are 0 if the fit failed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Track {
    /// The track's index in its event, unless it was [given an
    /// identifier](super::Reconstruction::with_track_ids).
    pub id: u64,
    /// The signed transverse impact parameter with respect to the z axis, in mm.
    pub d0: f64,
    /// The longitudinal impact parameter, which is the z of the perigee, in mm.
    pub z0: f64,
    /// The azimuthal angle φ of the momentum, in rad, from −π to π.
    pub phi: f64,
    /// The polar angle θ between the momentum and the z axis, in rad.
    pub theta: f64,
    /// The charge divided by the momentum, q/p, in e/GeV.
    pub qop: f64,
    /// The covariance of d0, z0, φ, θ and q/p, in that order.
    pub covariance: [[f64; SIZE]; SIZE],
    /// The χ² of the fit.
    pub chi2: f64,
    /// The number of degrees of freedom: the number of coordinates that the hits measure, minus 5,
    /// or minus 4 if there is no field.
    pub ndf: u32,
    /// The number of modules crossed without a hit, between the first hit and the last. It is 0 for
    /// a track that was given as input.
    pub holes: u32,
    /// The number of hits that the fit dropped as outliers.
    pub outliers: u32,
    /// One bit for each of the first 32 hits, from the inside out. It is set if the fit has let the
    /// track turn sharply at that hit, as after scattering on a nucleus. A kink between two hits
    /// sets the bits of both.
    pub kinks: u32,
    /// The outcome of the fit.
    pub status: FitStatus,
    /// The time at the beam line or on the reference plane, for the assumed mass. It is `None` unless the track
    /// is fitted and has a hit with a time.
    pub time: Option<Time>,
    /// The specific energy loss, if `dedx.enabled` is set, and the track is fitted and has a hit with a charge.
    pub energy_loss: Option<EnergyLoss>,
    /// The track's hits, from the innermost to the outermost.
    pub hits: Vec<Hit>,
    /// The smoothed state at each hit. It is empty unless states were requested.
    pub states: Vec<TrackState>,
}

impl Track {
    /// Returns what a [refit](crate::Event::with_earlier_fits) needs to know of this fit.
    pub fn to_earlier_fit(&self) -> crate::EarlierFit {
        crate::EarlierFit { outliers: self.outliers, kinks: self.kinks }
    }

    /// Returns the transverse momentum in GeV, assuming unit charge.
    pub fn pt(&self) -> f64 {
        libm::sin(self.theta) / self.qop.abs()
    }

    /// Returns the pseudorapidity, η = −ln tan(θ/2).
    pub fn eta(&self) -> f64 {
        -libm::log(libm::tan(0.5 * self.theta))
    }
}
