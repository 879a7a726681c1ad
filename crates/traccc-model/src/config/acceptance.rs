//! The range of particles that the tracker looks for.

section! {
    /// The range of particles that seeds are made for. Tracks a little outside it are also found, and kept.
    /// Widening it makes more seeds, which takes longer.
    Acceptance {
        /// The least transverse momentum, in GeV.
        min_pt: f64 = 0.5 => 0.05..=10000.0,
        /// The greatest absolute pseudorapidity |η|.
        max_eta: f64 = 3.0 => 0.01..=6.0,
        /// The greatest transverse impact parameter |d0|, in mm. Raise it to find displaced tracks.
        max_d0: f64 = 2.0 => 0.0..=1000.0,
        /// The greatest longitudinal impact parameter |z0|, in mm. It should cover the beam spot.
        max_z0: f64 = 200.0 => 0.1..=10000.0,
    }
}
