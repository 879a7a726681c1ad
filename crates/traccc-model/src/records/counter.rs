//! The counters that the kernels keep for each event.

/// Something that is counted for each event.
#[derive(Clone, Copy, Debug)]
pub enum Counter {
    Measurements,
    Candidates,
    FailedFits,
    /// Given lists that name a measurement that the event does not have.
    UnknownHits,
    /// Searches that ended because the propagation failed.
    LostInPropagation,
    /// Searches that had a branch left over at `max_branches`.
    BranchLimited,
    /// Searches that ended at `max_hits`.
    HitLimited,
    /// Branches that ended because they had visited too many modules.
    VisitLimited,
    /// Strips on the back of a stereo pair that got no spacepoint, since their module had too many.
    StripsLeftOut,
    /// Cells of modules with more than `max_module_cells`.
    CellsLeftOut,
    /// Middle points and triplets that seeding gave up.
    SeedingLimited,
    /// Displaced tracks beyond `max_tracks`.
    TracksLeftOut,
    PrimaryVertices,
    SecondaryVertices,
    /// The sum of a raw record's words.
    Checksum,
    /// The complement of the first word of a raw record that makes no sense, or 0.
    Flaw,
    // The rest are counted only on request.
    Doublets,
    Triplets,
    /// Spacepoints that the searches of seeding looked at.
    PointsTested,
    /// The most that one thread did.
    LongestSearch,
    /// Modules that track finding went to.
    ModulesVisited,
    /// The most that one thread did.
    LongestLeg,
}

impl Counter {
    pub const COUNT: u32 = Self::LongestLeg as u32 + 1;
}
