//! The settings of the track fit.

/// The greatest value that [`Fit::max_outliers`] may have.
pub const MAX_OUTLIERS: usize = 8;

section! {
    /// The settings of the final track fit.
    Fit {
        /// The χ² of a hit against all the track's other hits above which it is an outlier. An outlier is
        /// dropped, and the track is fitted again.
        outlier_chi2: f64 = 30.0 => 1.0..=1000000.0,
        /// The most outliers that are dropped from one track. With 0, every hit is kept.
        max_outliers: u32 = 1 => 0..=8,
        /// The momentum assumed where there is no field to measure it, in GeV. With `--field 0T`, given
        /// tracks are fitted as straight lines, and scatter as particles of this momentum would.
        assumed_momentum: f64 = 1.0 => 0.001..=1000000.0,
    }
}
