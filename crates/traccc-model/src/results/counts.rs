//! What was counted in an event.

use serde::{Deserialize, Serialize};

/// How much of everything an event had. A stage that did not run counts 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counts {
    /// As given, with repeats.
    pub cells: usize,
    /// One for each cluster.
    pub measurements: usize,
    /// Of all passes.
    pub seeds: usize,
    /// Seeds that grew into a track, before ambiguity resolution.
    pub candidates: usize,
    /// After it.
    pub tracks: usize,
    /// Collisions.
    pub primary_vertices: usize,
    /// Pairs of tracks that meet elsewhere.
    pub secondary_vertices: usize,
    /// Those of the tracks whose status is not [`Fitted`](super::FitStatus::Fitted).
    pub failed_fits: usize,
    /// Branches that ended because they could not be propagated.
    pub lost_in_propagation: usize,
    /// Searches that left a branch untried.
    pub limited_by_max_branches: usize,
    /// Branches and candidates that had more hits than may be kept.
    pub limited_by_max_hits: usize,
    /// Branches that ended after visiting four modules for each hit that they may have.
    pub limited_by_module_visits: usize,
    /// Strips on the back of a stereo pair that got no spacepoint, since more than 16 of their module's
    /// strips were hit. Those on the front still get theirs.
    pub limited_in_strip_pairing: usize,
    /// Cells that were left out, since their module had too many.
    pub limited_by_max_module_cells: usize,
    /// Middle points and triplets that were given up, since they had too many points to try.
    pub limited_in_seeding: usize,
    /// Displaced tracks that were left out of the secondary vertices.
    pub limited_by_max_displaced: usize,
    #[doc(hidden)]
    #[serde(skip)]
    pub work: Work,
}

impl Counts {
    /// Whether a part of the event was too crowded to be worked through, so that tracks or vertices may
    /// be missing. The limits on a single track and on strip pairing do not count.
    pub fn is_crowded(&self) -> bool {
        self.limited_by_max_module_cells + self.limited_in_seeding + self.limited_by_max_displaced
            > 0
    }
}

/// What the searches of an event cost, in figures that do not depend on the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[doc(hidden)]
pub struct Work {
    pub doublets: usize,
    pub triplets: usize,
    pub points_tested: usize,
    pub longest_search: usize,
    pub modules_visited: usize,
    pub longest_leg: usize,
}
