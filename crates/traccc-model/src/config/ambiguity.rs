//! The settings of ambiguity resolution.

section! {
    /// The settings of ambiguity resolution, which keeps track candidates in order of falling score.
    Ambiguity {
        /// The most hits that a candidate may share with the tracks kept before it. Raising it keeps more
        /// close pairs of tracks, and more duplicates.
        max_shared_hits: u32 = 2 => 0..=256,
    }
}
