//! The settings of primary and secondary vertexing.

section! {
    /// The settings of primary vertexing, which finds the collisions along the beam line.
    PrimaryVertices {
        /// The transverse standard deviation of the beam spot, in mm. Its centre is given by the conditions.
        beam_width: f64 = 0.0125 => 0.0001..=100.0,
        /// How far from its assumed position the beam is searched for in each event, in mm. If an event's
        /// tracks show that the beam is elsewhere, its vertices and decisions use the position that they
        /// give. With 0 there is no search.
        max_beam_offset: f64 = 5.0 => 0.0..=10.0,
        /// The greatest transverse χ² of a track against the beam line, with one degree of freedom. A track
        /// with more is in no primary vertex.
        max_beam_chi2: f64 = 12.0 => 0.1..=1000.0,
        /// The greatest error of a track's z at the beam line, in mm. A track with more is in no vertex fit.
        max_z_error: f64 = 0.5 => 0.001..=100.0,
        /// The width added to each track in the search for peaks in z, in mm. It should be about a vertex's
        /// error in z. Raising it merges nearby peaks.
        seed_width: f64 = 0.03 => 0.0001..=100.0,
        /// The least separation of two vertices in z, in standard deviations. Closer ones count as one.
        min_separation: f64 = 3.0 => 0.0..=100.0,
        /// The least sum of track weights that a vertex needs. Raising it drops the smallest vertices.
        min_tracks: f64 = 2.0 => 2.0..=1000.0,
    }
}

section! {
    /// The settings of secondary vertexing, which finds pairs of tracks that meet away from the collisions.
    SecondaryVertices {
        /// The least impact parameter significance of each track, against the nearest primary vertex.
        /// Lowering it makes more tracks count as displaced, so more pairs are fitted.
        min_ip_significance: f64 = 4.0 => 0.0..=1000.0,
        /// The greatest χ² of the vertex fit, with one degree of freedom. A pair with more is dropped.
        max_chi2: f64 = 9.0 => 0.0..=1000.0,
        /// The greatest distance of a vertex from the z axis, in mm.
        max_radius: f64 = 300.0 => 0.0..=10000.0,
        /// The least cosine of the pointing angle, between the pair's momentum and its flight from its
        /// primary vertex. Lower it for decays with unseen daughters.
        min_cos_pointing: f64 = 0.9 => -1.0..=1.0,
        /// The mass assumed for each track in the pair's invariant mass, in GeV. The default is the pion's.
        mass: f64 = 0.13957 => 0.0..=1000.0,
        /// The most displaced tracks that are paired in one event. The rest are counted in `run.json`.
        max_displaced: u32 = 4096 => 2..=16384,
    }
}
