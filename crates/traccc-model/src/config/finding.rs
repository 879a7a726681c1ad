//! The settings of track finding.

use serde::{Deserialize, Serialize};

/// The method by which tracks are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Finder {
    /// The one that suits the geometry and the field.
    #[default]
    Auto,
    /// Seeds and a combinatorial Kalman filter, for tracks from a beam line in a field along it, or in none.
    Collisions,
    /// Straight tracks through a row of planes, as in a test beam.
    Telescope,
    /// Straight tracks from collisions in a row of planes, which are followed through any magnet behind them.
    Forward,
    /// Tracks that come from above, and cross the whole detector.
    Cosmics,
}

section! {
    /// The settings of track finding, in which a combinatorial Kalman filter extends each seed. A hole
    /// is a module that a track crosses without a hit.
    Finding {
        /// The greatest χ² of a hit against the track's predicted position. Raising it widens the search.
        max_chi2: f64 = 25.0 => 0.1..=1000.0,
        /// The χ² that decides where the search branches. A second hit on a module starts a branch if its χ²
        /// is within this of the best hit's. Otherwise, a branch without a hit on that module starts if
        /// the best hit's χ² is above this.
        branch_chi2: f64 = 10.0 => 0.0..=1000.0,
        /// The most branches that are tried for a seed in each direction. At most three can wait at one
        /// time. `run.json` counts the searches that either limit cuts short.
        max_branches: u32 = 3 => 1..=1000,
        /// An outward search that ends early gives no candidate if its log odds, without the prior, are
        /// below its pass's `min_log_odds` plus this. Raising it rejects more fake seeds before their
        /// inward search, and loses short tracks.
        outward_margin: f64 = -10.0 => -1000.0..=1000.0,
        /// A branch is dropped once its log odds, without the prior, are below this. In a pass that accepts
        /// weaker tracks, the limit is its `min_log_odds` minus `hole_cost`. Raising it ends the search from
        /// fake seeds sooner, and loses tracks whose first hits are poor.
        min_branch_log_odds: f64 = -12.0 => -10000.0..=1000.0,
        /// A branch is dropped once its log odds are more than this below those that it would have had if it
        /// had ended at an earlier hit. Lowering it ends the search beyond a track's last hit sooner.
        max_log_odds_loss: f64 = 9.0 => 0.0..=10000.0,
        /// The most branches that are tried after a kink, in each direction. Raising it finds harder kinks in
        /// crowded events, and takes longer.
        max_kink_branches: u32 = 16 => 1..=1000,
        /// The least log odds that a track needs for a search after a kink. Lowering it also tries the
        /// shortest tracks, and takes longer.
        min_log_odds_before_kink: f64 = 0.0 => -1000.0..=1000.0,
        /// The most hits that a track may have for a search after a kink at its outer end. A longer track is
        /// well measured already, and what follows it is often the product of a decay.
        max_hits_before_kink: u32 = 6 => 0..=256,
        /// The least pT of a track that is searched for after a kink, in GeV. Softer tracks turn by such large
        /// angles that the hits after them are often wrong.
        min_kink_pt: f64 = 0.48 => 0.0..=10000.0,
        /// The penalty on the log odds for a kink, in addition to the `hole_cost`/2 for a search that
        /// ends early. Raising it finds fewer kinks, both true and false.
        kink_cost: f64 = 3.0 => 0.0..=1000.0,
        /// The most that an inward search after a kink may cost in log odds by turning towards the beam line.
        /// The default rules out kinks of over about 4σ. Raising it tries harder ones, and takes time.
        max_kink_aim_cost: f64 = 12.0 => 0.0..=1000.0,
        /// Whether a track that curls up inside the detector is followed on its way back, and on later turns.
        follow_loopers: bool = true,
        /// The greatest angle by which a track may turn between two hits, in rad. Raising it follows more
        /// loopers through their outermost point, but predicts their hits less well.
        max_turn: f64 = 2.0 => 0.0..=3.0,
        /// A hit adds `hit_score` − χ² to a track's score, and at most (`hit_score` − χ²)/2 to its log
        /// odds.
        hit_score: f64 = 25.0 => 0.1..=1000.0,
        /// What each hole subtracts from a track's score. Half of it is subtracted from the log odds.
        /// Raising it favours a poor hit over a hole.
        hole_cost: f64 = 10.0 => 0.0..=1000.0,
        /// What a cluster adds to its χ² if it is longer or shorter than the track's path in the sensor by a
        /// cell or more. With 0, cluster sizes do not count.
        size_cost: f64 = 6.0 => 0.0..=1000.0,
        /// The most holes on a track. Raise it if there are dead modules that the conditions do not list.
        max_holes: u32 = 5 => 0..=100,
        /// The most consecutive holes on a track. The search along a branch ends when it has more.
        max_holes_in_a_row: u32 = 2 => 0..=100,
        /// The most hits on a track. `run.json` counts the tracks that this limit cuts short.
        max_hits: u32 = 32 => 4..=256,
        /// The greatest χ² per degree of freedom of a track candidate. One with more is dropped.
        max_chi2_per_ndf: f64 = 5.0 => 0.1..=1000.0,
        /// The fraction of its pass's `min_pt` below which a branch is dropped. Lowering it keeps
        /// softer tracks, and takes longer.
        min_pt_fraction: f64 = 0.8 => 0.01..=1.0,
        /// The number of standard deviations by which a track may miss a module that is still
        /// searched for hits, and by which it must be inside a module to leave a hole. It is also
        /// the margin on q/p for `min_pt_fraction`. Raising it searches more modules and counts
        /// fewer holes.
        edge_sigmas: f64 = 3.0 => 0.0..=100.0,
        /// The upper limit on the distance by which a track may miss a module that is still
        /// searched, in mm, at the start of a step. Raising it searches more modules for tracks
        /// with large errors.
        max_edge_tolerance: f64 = 5.0 => 0.0..=1000.0,
        /// The upper limit on how fast that distance (see `max_edge_tolerance`) grows with the
        /// length of the step, in rad. Raise it if thick material scatters tracks by more.
        max_edge_angle: f64 = 0.02 => 0.0..=1.0,
        /// The variance added to each cluster's position during the search, in units of the pitch
        /// squared. Raising it accepts hits further out in the tails. The fit does not add it.
        extra_hit_variance: f64 = 0.01 => 0.0..=100.0,
        /// The variance of the position that a search starts with, as a multiple of the first
        /// hit's. It need only be broad. The `start_` settings also apply to the first estimate of
        /// a given track.
        start_position_inflation: f64 = 100.0 => 1.0..=10000.0,
        /// The upper limit on the error of the position that a search starts with, in mm. It should
        /// be about half the length of the longest strip.
        start_max_position_error: f64 = 50.0 => 0.01..=1000.0,
        /// The error of the direction that a search starts with if its first two hits are pixels,
        /// in rad. If it is too small, the seed's estimate biases the track.
        start_angle_error: f64 = 0.03 => 1e-5..=1.0,
        /// The error of the direction that a search starts with if one of its first two hits is a
        /// strip, in rad. Stereo spacepoints reduce it; see `stereo_inflation`.
        start_strip_angle_error: f64 = 0.3 => 1e-5..=1.0,
        /// The constant term of the error on q/pT that a search starts with, in e/GeV. Raise it if
        /// the seeds measure the momentum poorly, as in a weak field.
        start_curvature_error: f64 = 0.1 => 1e-5..=100.0,
        /// The term of the error on q/pT that a search starts with which is proportional to q/pT.
        /// Raise it if the field varies much over the length of a seed.
        start_relative_curvature_error: f64 = 0.3 => 0.0..=10.0,
        /// The variance of the position that a search from a stereo spacepoint starts with, as a
        /// multiple of that spacepoint's variance along its strip. Raising it widens the search
        /// along the strips.
        stereo_inflation: f64 = 4.0 => 1.0..=10000.0,
        /// The error added in quadrature to the starting position from a stereo spacepoint, in mm.
        /// Raise it for more multiple scattering, or for tracks from further outside the beam spot.
        stereo_position_error: f64 = 1.0 => 0.0..=1000.0,
        /// The error added in quadrature to the starting direction from stereo spacepoints, in rad.
        /// Raise it for more multiple scattering, or for tracks from further outside the beam spot.
        stereo_angle_error: f64 = 0.01 => 0.0..=1.0,
    }
}
