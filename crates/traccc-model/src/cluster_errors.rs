//! The position and error of a cluster where no calibration is given, from a model of a real sensor.
//!
//! All lengths are in cells. A track whose overhang is h lies anywhere in a range of min(h, 2 − h) about
//! the middle of its cluster, and the asymmetry a of the end cells' charges puts it at a h/2 (the head-tail
//! rule of Turchetta, NIM A 335, 1993). The estimate is the least-squares combination of the two. Where
//! Lorentz drift makes h uncertain, it tends to the centre of gravity, which puts two cells' track at a/2.

use algebra::{Real, Scalar};

use crate::records::ClusterResponse;

/// The error of the asymmetry, from Landau fluctuations, noise and a coarse digitization of the charge.
const ASYMMETRY_ERROR: f64 = 0.25;
/// Added to every error in quadrature, for diffusion, thresholds and δ rays.
const LEAST_ERROR: f64 = 0.1;
/// The tangent of the Lorentz angle in 1 T, for a sensor that collects electrons. For holes it is less.
const LORENTZ_TANGENT_PER_TESLA: f64 = 0.12;
/// The variance of the overhang among clusters of one size, if nothing is known of their tracks: that of a
/// triangular distribution from 0 to 2.
const OVERHANG_VARIANCE: f64 = 1.0 / 6.0;

/// One axis of a sensor.
pub(crate) struct SensorAxis {
    /// The thickness over the pitch.
    pub depth: f64,
    /// The part of the magnetic field, in tesla, that deflects drifting charge along this axis.
    pub deflecting_field: f64,
    /// Whether the cells give no charge.
    pub is_digital: bool,
}

impl SensorAxis {
    /// The response of clusters whose tracks have about this `overhang`, and that are `one_cell` long or longer.
    pub fn response<S: Real>(&self, overhang: f64, one_cell: bool) -> ClusterResponse<S> {
        // Lorentz drift lengthens or shortens a cluster by an unknown amount. The greater that may be, the
        // less the track's angle says of the overhang, whose mean is 1.
        let drift = LORENTZ_TANGENT_PER_TESLA * self.deflecting_field * self.depth;
        let doubt = drift.powi(2) / (drift.powi(2) + OVERHANG_VARIANCE);
        let overhang = overhang + doubt * (1.0 - overhang);
        let overhang_variance = doubt * OVERHANG_VARIANCE;

        let range = overhang.lesser(2.0 - overhang);
        let from_middle = (range.powi(2) + overhang_variance) / 12.0;
        // The asymmetry is spread evenly from −1 to 1, so its mean square is 1/3.
        let from_charges = (0.5 * ASYMMETRY_ERROR * overhang).powi(2) + overhang_variance / 12.0;
        let has_charges = !(self.is_digital || one_cell);
        let weight = if has_charges { from_middle / (from_middle + from_charges) } else { 0.0 };
        let floor = LEAST_ERROR.powi(2);
        ClusterResponse {
            gain: S::of(weight * (1.0 - doubt)),
            fixed_gain: S::of(if has_charges { 0.5 * doubt } else { 0.0 }),
            variance: S::of((1.0 - weight) * from_middle + floor),
            symmetric_variance: S::of(from_middle + floor),
        }
    }
}
