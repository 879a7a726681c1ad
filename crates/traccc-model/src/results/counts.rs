//! What was counted in an event.
//!
//! In track finding, a *search* or *leg* follows one seed either outwards or inwards. A *branch* is
//! one choice of hits within a search.

use serde::{Deserialize, Serialize};

/// The number of objects that each stage made in an event, and how often a work limit was reached.
/// The counts of a stage that did not run are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counts {
    /// The number of cells in the input, counting a repeated cell each time.
    pub cells: usize,
    /// The number of measurements: one for each cluster, or as many as were given.
    pub measurements: usize,
    /// The number of seeds, summed over all passes.
    pub seeds: usize,
    /// The number of seeds that grew into a track candidate, before ambiguity resolution.
    pub candidates: usize,
    /// The number of tracks after ambiguity resolution.
    pub tracks: usize,
    /// The number of primary vertices.
    pub primary_vertices: usize,
    /// The number of secondary vertices.
    pub secondary_vertices: usize,
    /// The number of tracks whose status is not [`Fitted`](super::FitStatus::Fitted).
    pub failed_fits: usize,
    /// The number of tracks that cross the device under test, which the setting `planes.under_test` names.
    #[serde(skip_serializing_if = "is_zero")]
    pub crossings_under_test: usize,
    /// The number of those that have a matching hit in it. The ratio of the two is the device's efficiency.
    #[serde(skip_serializing_if = "is_zero")]
    pub matches_under_test: usize,
    /// The number of branches in track finding that ended because propagation failed.
    pub lost_in_propagation: usize,
    /// The number of searches in track finding that reached the limit on branches, and so left a
    /// branch untried.
    pub limited_by_max_branches: usize,
    /// The number of branches and candidates that had more hits than `finding.max_hits` allows.
    pub limited_by_max_hits: usize,
    /// The number of branches that ended at the limit on visited modules, which is four times the
    /// most hits that a branch may have.
    pub limited_by_module_visits: usize,
    /// The number of strips on the back of a stereo pair that got no spacepoint, because more than
    /// 16 strips of their module were hit. The strips on the front still get theirs.
    pub limited_in_strip_pairing: usize,
    /// The number of cells that were left out because their module had more than
    /// `clustering.max_module_cells`.
    pub limited_by_max_module_cells: usize,
    /// The number of middle spacepoints and triplets that seeding abandoned, because they had too
    /// many combinations to try. The finders for planes count the searches and the modules that reached their
    /// limits, and that for cosmic rays an event with too many measurements.
    pub limited_in_seeding: usize,
    /// The number of displaced tracks beyond `secondary_vertices.max_displaced`, which were not
    /// paired.
    pub limited_by_max_displaced: usize,
    /// The work that the searches did. It is counted only on request.
    #[doc(hidden)]
    #[serde(skip)]
    pub work: Work,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Counts {
    /// Returns whether part of the event was too crowded to be processed in full, so that tracks or
    /// vertices may be missing. The limits on a single track and on strip pairing do not count.
    pub fn is_crowded(&self) -> bool {
        self.limited_by_max_module_cells + self.limited_in_seeding + self.limited_by_max_displaced
            > 0
    }
}

/// The work that the searches of an event did, in figures that do not depend on the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[doc(hidden)]
pub struct Work {
    /// The number of doublets that seeding formed.
    pub doublets: usize,
    /// The number of triplets that seeding formed.
    pub triplets: usize,
    /// The number of spacepoints that the searches of seeding tested.
    pub points_tested: usize,
    /// The most spacepoints that one thread of seeding tested.
    pub longest_search: usize,
    /// The number of modules that track finding visited.
    pub modules_visited: usize,
    /// The most modules that one thread of track finding visited.
    pub longest_leg: usize,
}
