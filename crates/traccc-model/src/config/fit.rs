//! The settings of the track fit.

use serde::{Deserialize, Serialize};

/// The method by which tracks are fitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fitter {
    /// A Kalman filter, for particles that lose energy by ionisation.
    #[default]
    Kalman,
    /// A Gaussian-sum filter, for electrons.
    Gsf,
}

/// The greatest value that [`Fit::max_outliers`] may have.
pub const MAX_OUTLIERS: usize = 8;

section! {
    /// The settings of the final track fit.
    Fit {
        /// The fitter: "kalman", or "gsf" to find and fit every track as an electron. The flag `--fitter` sets it.
        fitter: Fitter,
        /// The χ² of a hit against all the track's other hits above which it is an outlier. An outlier is
        /// dropped, and the track is fitted again.
        outlier_chi2: f64 = 30.0 => 1.0..=1000000.0,
        /// The most outliers that are dropped from one track. With 0, every hit is kept. Otherwise a
        /// found track also loses the outer hits that its fit cannot start from, whatever their number.
        max_outliers: u32 = 1 => 0..=8,
        /// The least gain in 2 ln(likelihood) for which a track is fitted again with a kink.
        kink_chi2: f64 = 20.0 => 0.0..=1000000.0,
        /// The least gain in 2 ln(likelihood) for which a track is fitted again with the stronger scattering of
        /// a heavier particle; see `propagation.max_mass`.
        heavy_chi2: f64 = 3.0 => 0.0..=1000000.0,
        /// The error of every module's position in its plane, in mm. It is added in quadrature to that of each
        /// measurement, in finding too, so that tracks are found in a detector which is not yet aligned.
        alignment_error: f64 = 0.0 => 0.0..=20.0,
        /// The momentum assumed where there is no field to measure it, in GeV: that of a test beam, of cosmic rays
        /// or of given tracks. They are fitted as straight lines, and scatter as particles of this momentum would.
        assumed_momentum: f64 = 1.0 => 0.001..=1000000.0,
        /// The pT that is assumed instead for the tracks that are found from collisions with the magnet off, or only
        /// in a spectrometer's vertex detector, in GeV.
        assumed_pt: f64 = 0.4 => 0.001..=1000000.0,
        /// The factor on the variances from track finding that the fit starts with. If it is too
        /// small, the hits count twice and the errors come out too small. If it is too large,
        /// single precision fails. In a spectrometer it is at most 50.
        start_inflation: f64 = 400.0 => 1.0..=1000000.0,
        /// The factor that `start_inflation` may be reduced to, for a parameter whose error would
        /// exceed its `linear_` setting. Lowering it keeps the filter more nearly linear, but
        /// counts the hits twice to a greater degree.
        min_start_inflation: f64 = 25.0 => 1.0..=1000000.0,
        /// The error of the starting position up to which the fit is taken to be linear, in mm. If
        /// it is too large, the first few strips can drag a track along themselves until it is
        /// lost.
        linear_position_error: f64 = 3.0 => 0.001..=1000.0,
        /// The error of the starting direction up to which the fit is taken to be linear, in rad.
        /// Above it, the variance is inflated only by `min_start_inflation`.
        linear_angle_error: f64 = 0.02 => 1e-5..=1.0,
        /// The error of the starting q/p up to which the fit is taken to be linear, in e/GeV. Above
        /// it, the variance is inflated only by `min_start_inflation`.
        linear_qop_error: f64 = 0.05 => 1e-5..=100.0,
        /// The error added in quadrature to the first estimate of a given track's q/p if that uses
        /// single strips, in e/GeV. Raise it for very soft tracks.
        given_strip_qop_error: f64 = 1.0 => 0.0..=100.0,
        /// The greatest distance between the centres of two strips of a given track that count as a
        /// stereo spacepoint for its first estimate, in mm. Raise it for stereo modules that are
        /// further apart.
        given_max_stereo_gap: f64 = 20.0 => 0.0..=1000.0,
        /// The least distance between the middle and the outer spacepoints that give a given
        /// track's first estimate, in mm. A track with no such three starts from any three hits.
        given_min_separation: f64 = 10.0 => 0.0..=1000.0,
    }
}
