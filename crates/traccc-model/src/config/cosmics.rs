//! The settings of the search for cosmic rays.

section! {
    /// The settings of the finder "cosmics", which follows muons from above through the whole detector.
    Cosmics {
        /// Whether the finder "collisions" also looks for cosmic rays. They must then cross both halves of the
        /// detector, and miss the beam line by `min_d0`.
        among_collisions: bool = true,
        /// The most track candidates from collisions in an event that is then searched for cosmic rays. One that
        /// passes near the beam line makes a few by itself. Raising it finds them beside collisions, and takes time.
        max_collision_candidates: u32 = 4 => 0..=1000000,
        /// The least |d0| of a cosmic ray among collisions, in mm. One that is nearer to the beam line cannot be
        /// told from two particles that leave a collision back to back.
        min_d0: f64 = 0.5 => 0.0..=10000.0,
        /// The direction of "down", as [x, y, z]. It decides the direction and the charge of a cosmic ray.
        down: [f64; 3] = [0.0, -1.0, 0.0],
        /// The least momentum that the search is made for, in GeV.
        min_momentum: f64 = 0.5 => 0.05..=10000.0,
        /// The fewest hits of a track.
        min_hits: u32 = 6 => 3..=64,
        /// The least log odds of a track.
        min_log_odds: f64 = 10.0 => -1000.0..=1000.0,
        /// The most measurements of an event that is searched. With the finder "cosmics", `run.json` counts the
        /// events that have more.
        max_measurements: u32 = 1000 => 1..=100000,
    }
}
