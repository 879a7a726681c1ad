//! The settings of ambiguity resolution.

section! {
    /// The settings of ambiguity resolution, which keeps track candidates in order of falling log odds.
    Ambiguity {
        /// The most hits that a candidate may share with the tracks kept before it. Raising it keeps more
        /// close pairs of tracks, and more duplicates.
        max_shared_hits: u32 = 2 => 0..=256,
        /// The number of unshared hits with which a candidate may share up to half of its hits. Tracks in the
        /// core of a jet share their inner clusters. Lowering it keeps more of them, and more duplicates.
        min_own_hits: u32 = 6 => 1..=256,
    }
}
