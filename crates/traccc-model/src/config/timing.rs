//! The settings for detectors that measure time.

section! {
    /// The settings for times. They apply if the digitization gives a module a `time_resolution`. A time is c·t,
    /// in mm.
    Timing {
        /// The greatest χ² of the time between two points of a seed, against the range that the track's speed allows.
        max_seed_chi2: f64 = 12.0 => 0.1..=1000000.0,
        /// The greatest mass that the first of several passes allows for, in GeV. It leaves slower particles to the
        /// others, which allow `propagation.max_mass`.
        first_pass_mass: f64 = 0.14 => 0.0..=1000.0,
        /// The most that a hit's time adds to its χ² in track finding. A cluster of two particles may have the time
        /// of the other one, so a wrong time must not rule a hit out.
        max_hit_chi2: f64 = 9.0 => 0.0..=1000.0,
        /// The χ² above which a hit is left out of its track's time.
        outlier_chi2: f64 = 12.0 => 1.0..=1000000.0,
        /// The standard deviation of the collisions' times, in mm. The default is 180 ps.
        collision_spread: f64 = 54.0 => 0.001..=1000000.0,
    }
}
