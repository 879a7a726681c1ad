//! The settings of primary and secondary vertexing.

section! {
    /// The settings of primary vertexing, which finds the collisions along the beam line.
    PrimaryVertices {
        /// The transverse standard deviation of the beam spot, in mm, unless the conditions give it.
        beam_width: f64 = 0.0125 => 0.0001..=100.0,
        /// How far from its assumed position the beam is searched for in each event, in mm. If an event's
        /// tracks show that the beam is elsewhere, its vertices and decisions use the position and the
        /// slope that they give. With 0 there is no search.
        max_beam_offset: f64 = 5.0 => 0.0..=10.0,
        /// The greatest transverse χ² of a track against the beam line, with one degree of freedom. A track
        /// with more is in no primary vertex.
        max_beam_chi2: f64 = 12.0 => 0.1..=1000.0,
        /// The greatest error of a track's z at the beam line, in mm. A track with more is in no vertex fit.
        /// A vertex takes tracks from up to three times this distance, so raising it takes time.
        max_z_error: f64 = 1.0 => 0.001..=100.0,
        /// The χ²/ndf of a track's fit up to which its errors are trusted. Any excess is added to the factor
        /// on its variances in a vertex fit. Lowering it splits fewer vertices of slow, heavy particles.
        trusted_chi2_per_ndf: f64 = 1.5 => 0.0..=1000000.0,
        /// The width added to each track in the search for peaks in z, in mm. It should be about a vertex's
        /// error in z. Raising it merges nearby peaks.
        seed_width: f64 = 0.03 => 0.0001..=100.0,
        /// The least separation of two vertices in z, in standard deviations. Closer ones count as one.
        min_separation: f64 = 2.0 => 0.0..=100.0,
        /// The least logarithm of the odds for a vertex, against its tracks being outliers or those of its
        /// neighbour. Raising it gives fewer false and split vertices, and loses small and close ones.
        min_evidence: f64 = 0.0 => -100.0..=100.0,
        /// The least sum of track weights that a vertex needs. Raising it drops the smallest vertices, and
        /// from 2 on those of two tracks.
        min_tracks: f64 = 1.5 => 1.0..=1000.0,
        /// The assumed density along z of tracks that come from no primary vertex, in tracks per mm. Raising
        /// it lowers the weights of imprecise and outlying tracks, and so drops the smallest vertices.
        background_density: f64 = 0.01 => 0.000001..=100.0,
        /// The assumed fraction of tracks that miss their collision, as decay products do. That fraction of
        /// the nearby tracks adds to `background_density`. Raising it drops small vertices beside large ones.
        outlier_fraction: f64 = 0.05 => 0.0..=1.0,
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
        /// The mass assumed instead for the track with the greater momentum, in GeV: 0.938272 for Λ → pπ. If it is
        /// set, even to `mass`, both tracks are fitted again with their masses as far as the vertex.
        leading_mass: Option<f64> = None => 0.0..=1000.0,
        /// The most displaced tracks that are paired in one event. The rest are counted in `run.json`.
        max_displaced: u32 = 4096 => 2..=16384,
        /// The greatest gap between two tracks where their circles cross, in mm, for the pair to be fitted.
        /// The gap is their distance in z, plus the transverse one if the circles only pass each other.
        /// Raising it fits more pairs, which takes longer.
        max_gap: f64 = 5.0 => 0.0..=10000.0,
        /// The growth of `max_gap` with the crossing's distance from the z axis, in mm per mm.
        max_gap_per_radius: f64 = 0.05 => 0.0..=100.0,
    }
}
