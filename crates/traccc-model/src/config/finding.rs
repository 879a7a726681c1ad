//! The settings of track finding.

section! {
    /// The settings of track finding, in which a combinatorial Kalman filter extends each seed. A hole
    /// is a module that a track crosses without a hit.
    Finding {
        /// The greatest χ² of a hit against the track's predicted position. Raising it widens the search.
        max_chi2: f64 = 25.0 => 0.1..=1000.0,
        /// The χ² that decides where the search branches. A second hit on a module starts a branch if its χ²
        /// is within this of the best hit's. Taking no hit starts one if the best hit's χ² is above this.
        branch_chi2: f64 = 10.0 => 0.0..=1000.0,
        /// The most branches that are tried for a seed in each direction. At most three can wait at one
        /// time. `run.json` counts the searches that either limit cuts short.
        max_branches: u32 = 3 => 1..=1000,
        /// What each hit adds to a track's score, before the hit's χ² is subtracted. Raising it favours
        /// long tracks over those that fit well.
        hit_score: f64 = 25.0 => 0.1..=1000.0,
        /// What each hole subtracts from a track's score. Raising it favours a poor hit over a hole.
        hole_cost: f64 = 10.0 => 0.0..=1000.0,
        /// What a cluster adds to its χ² if it is longer or shorter than the track's path in the sensor by a
        /// cell or more. With 0, cluster sizes do not count.
        size_cost: f64 = 6.0 => 0.0..=1000.0,
        /// The most holes on a track. Raise it if there are dead modules that the conditions do not list.
        max_holes: u32 = 3 => 0..=100,
        /// The most consecutive holes on a track. The search along a branch ends when it has more.
        max_holes_in_a_row: u32 = 2 => 0..=100,
        /// The most hits on a track. `run.json` counts the tracks that this limit cuts short.
        max_hits: u32 = 32 => 4..=256,
        /// The greatest χ² per degree of freedom of a track candidate. One with more is dropped.
        max_chi2_per_ndf: f64 = 5.0 => 0.1..=1000.0,
    }
}
