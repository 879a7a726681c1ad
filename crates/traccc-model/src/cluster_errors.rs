//! The position and error of a cluster where no calibration is given, from a model of a real
//! sensor.
//!
//! All lengths are in cells, that is, in units of the pitch. The overhang h is the length of a
//! track's path in the two end cells of its cluster. There are two estimates of the track's
//! position. One is the middle of the cluster, about which the track lies anywhere in a range of
//! min(h, 2 − h). The other lies at the distance a·h/2 from that middle, where a is the asymmetry
//! of the end cells' charges (the head-tail rule of Turchetta, NIM A 335, 1993). The model uses the
//! least-squares combination of the two estimates. Where Lorentz drift makes h uncertain, the
//! combination tends to the centre of gravity, which for a cluster of two cells is a/2 from the
//! middle.

use algebra::{Real, Scalar};

use crate::records::ClusterResponse;

/// The error of the asymmetry, from Landau fluctuations, noise and a coarse digitization of the
/// charge.
const ASYMMETRY_ERROR: f64 = 0.25;
/// An error in cells that is added in quadrature to every position's error, for diffusion,
/// thresholds and δ rays.
const MIN_ERROR: f64 = 0.1;
/// The tangent of the Lorentz angle in 1 T, for a sensor that collects electrons. For a sensor that
/// collects holes it is less.
const LORENTZ_TANGENT_PER_TESLA: f64 = 0.12;
/// The variance of the overhang among clusters of one size, if nothing is known of their tracks:
/// that of a triangular distribution from 0 to 2.
const OVERHANG_VARIANCE: f64 = 1.0 / 6.0;

/// One axis of a sensor.
pub(crate) struct SensorAxis {
    /// The sensor's thickness divided by the pitch.
    pub depth: f64,
    /// The component of the magnetic field, in tesla, that deflects drifting charge along this
    /// axis.
    pub deflecting_field: f64,
    /// Whether the readout is binary, so that the cells report no charge.
    pub is_digital: bool,
}

impl SensorAxis {
    /// Returns the position correction and the variance for tracks with about this `overhang`.
    /// `one_cell` says whether they are for clusters of one cell, or for longer ones.
    pub fn response<S: Real>(&self, overhang: f64, one_cell: bool) -> ClusterResponse<S> {
        // Lorentz drift lengthens or shortens a cluster by an unknown amount. The greater that may
        // be, the less the track's angle says of the overhang, whose mean is 1.
        let drift = LORENTZ_TANGENT_PER_TESLA * self.deflecting_field * self.depth;
        let drift_fraction = drift.powi(2) / (drift.powi(2) + OVERHANG_VARIANCE);
        let overhang = overhang + drift_fraction * (1.0 - overhang);
        let overhang_variance = drift_fraction * OVERHANG_VARIANCE;

        let range = overhang.lesser(2.0 - overhang);
        let middle_variance = (range.powi(2) + overhang_variance) / 12.0;
        // The asymmetry is spread evenly from −1 to 1, so its mean square is 1/3.
        let head_tail_variance =
            (0.5 * ASYMMETRY_ERROR * overhang).powi(2) + overhang_variance / 12.0;
        let has_charges = !(self.is_digital || one_cell);
        let weight = if has_charges {
            middle_variance / (middle_variance + head_tail_variance)
        } else {
            0.0
        };
        let floor = MIN_ERROR.powi(2);
        ClusterResponse {
            gain: S::of(weight * (1.0 - drift_fraction)),
            fixed_gain: S::of(if has_charges { 0.5 * drift_fraction } else { 0.0 }),
            variance: S::of((1.0 - weight) * middle_variance + floor),
            symmetric_variance: S::of(middle_variance + floor),
        }
    }
}
