//! The counters that the kernels keep for each event.
//!
//! In track finding, a *search* or *leg* follows one seed either outwards or inwards. A *branch* is
//! one choice of hits within a search.

/// Names one of the counters that the kernels keep for each event. Its value is the counter's
/// index.
#[derive(Clone, Copy, Debug)]
pub enum Counter {
    /// The number of measurements.
    Measurements,
    /// The number of track candidates, before ambiguity resolution.
    Candidates,
    /// The number of tracks whose status is not [`Fitted`](super::FitStatus::Fitted).
    FailedFits,
    /// The number of given hit lists that name a measurement which the event does not have.
    UnknownHits,
    /// The number of branches in track finding that ended because propagation failed.
    LostInPropagation,
    /// The number of searches in track finding that reached the limit on branches, and so left a
    /// branch untried.
    BranchLimited,
    /// The number of branches and candidates that reached `finding.max_hits`.
    HitLimited,
    /// The number of branches that ended because they had visited too many modules.
    VisitLimited,
    /// The number of strips on the back of a stereo pair that got no spacepoint, because their
    /// module had too many hits.
    StripsLeftOut,
    /// The number of cells that were left out because their module had more than
    /// `clustering.max_module_cells`.
    CellsLeftOut,
    /// The number of middle spacepoints and triplets that seeding abandoned because they had too
    /// many combinations to try. Other finders count the searches, modules and events that they left out.
    SeedingLimited,
    /// The number of displaced tracks beyond `secondary_vertices.max_displaced`.
    TracksLeftOut,
    /// The number of primary vertices.
    PrimaryVertices,
    /// The number of secondary vertices.
    SecondaryVertices,
    /// The number of tracks that cross the device under test.
    CrossingsUnderTest,
    /// The number of those that have a matching hit in it.
    MatchesUnderTest,
    /// The checksum of a raw record's body, as the kernels computed it.
    Checksum,
    /// The bitwise complement of the index of the first invalid word in a raw record, or 0 if all
    /// are valid. The complement lets an atomic maximum find the first.
    Flaw,
    // The counters below measure the work done, and are kept only on request.
    /// The number of doublets that seeding formed.
    Doublets,
    /// The number of triplets that seeding formed.
    Triplets,
    /// The number of spacepoints that the searches of seeding tested.
    PointsTested,
    /// The most spacepoints that one thread of seeding tested.
    LongestSearch,
    /// The number of modules that track finding visited.
    ModulesVisited,
    /// The most modules that one thread of track finding visited.
    LongestLeg,
}

impl Counter {
    /// The number of counters that each event has.
    pub const COUNT: u32 = Self::LongestLeg as u32 + 1;
}
