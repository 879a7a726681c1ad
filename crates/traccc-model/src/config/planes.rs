//! The settings of track finding in a telescope or a forward spectrometer.

use crate::Error;

section! {
    /// The settings of the finders "telescope" and "forward", whose detectors are rows of planes.
    Planes {
        /// The direction of the beam, as [x, y, z]. If it is not set, the beam runs from the first layer to the
        /// last, or from a spectrometer's vertex detector to its magnet.
        #[serde(skip_serializing_if = "Option::is_none")]
        direction: Option<[f64; 3]> = None,
        /// The position along the beam of the plane on which track parameters are given, in mm from the origin.
        /// If it is not set, that is a telescope's first plane, and a spectrometer's tracks are given at the perigee.
        /// In a spectrometer it must lie before the magnet.
        #[serde(skip_serializing_if = "Option::is_none")]
        reference: Option<f64> = None => -1e6..=1e6,
        /// The `geometry_id` of each module of the device under test, which must all be in one layer. Their hits are
        /// left out of finding and fitting, and are compared with the tracks in the table `under_test`.
        under_test: Vec<u64>,
        /// The distance from a track within which a hit of the device under test matches it, in mm. Five standard
        /// deviations of the residual are added to it.
        match_distance: f64 = 0.05 => 0.0..=1000.0,
        /// The greatest slope of a track against the beam. Lowering it saves time.
        max_slope: f64 = 1.2 => 0.0001..=5.0,
        /// The standard deviation of the slopes that a telescope's first passes expect. The last pass finds the
        /// other tracks, so this mainly affects the speed.
        beam_divergence: f64 = 0.005 => 0.00001..=1.0,
        /// The fewest hits of a straight track.
        min_hits: u32 = 3 => 3..=64,
        /// The least log odds of a straight track. Raising it gives fewer fakes, and loses tracks with few hits.
        min_log_odds: f64 = 3.0 => -1000.0..=1000.0,
        /// The log odds that a track loses for each working module that it crosses without a hit. Lower it for
        /// inefficient planes.
        hole_cost: f64 = 4.0 => 0.0..=1000.0,
        /// The factor on the angle of multiple scattering in the search, for tracks that are softer than assumed.
        scattering_factor: f64 = 1.5 => 0.0..=100.0,
        /// The further factor on that angle that a telescope's finder tries before it gives a track a hole, and up to
        /// which its fit raises the scattering of a track of high χ². Real beams have such tails. With 0 there are none.
        tail_factor: f64 = 6.0 => 0.0..=100.0,
        /// The least momentum of a track that is followed through a spectrometer's magnet, in GeV. A track that the
        /// magnet turns by more than 0.6 rad is not followed either.
        min_momentum: f64 = 0.3 => 0.01..=10000.0,
        /// The most measurements on one module. A module with more is left out, and `run.json` counts it.
        max_module_hits: u32 = 4096 => 1..=65536,
        /// The most modules that the search from one hit may visit. `run.json` counts the searches that reach it.
        max_visits: u32 = 8192 => 16..=1000000,
    }
}

/// Fails unless `direction`, the setting `key`, has a finite length above 0.
pub(super) fn check_direction(key: &str, direction: [f64; 3]) -> Result<(), Error> {
    if direction.iter().map(|x| x * x).sum::<f64>().is_normal() {
        Ok(())
    } else {
        Err(Error::Config { key: key.into(), allowed: "a vector of a finite length above 0" })
    }
}
