//! Tells which of a particle's clusters are merged with those of others, or missing.

use crate::read::Truth;

/// The outcome of clustering in one event.
pub struct Clusters<'a> {
    truth: &'a Truth<'a>,
    /// For each simulated measurement, the number of reconstructed ones that correspond to it.
    /// Without these, each is taken to have one.
    reconstructed: Option<Vec<usize>>,
    /// For each particle, the number of its simulated hits that are in no simulated measurement.
    unseen: Vec<usize>,
}

impl<'a> Clusters<'a> {
    pub fn new(truth: &'a Truth<'a>, reconstructed: Option<Vec<usize>>) -> Self {
        let mut is_seen = vec![false; truth.hits.len()];
        truth.measurements.iter().flat_map(|m| &m.hits).for_each(|&hit| is_seen[hit] = true);
        let mut unseen = vec![0; truth.particles.len()];
        let hits = truth.hits.iter().zip(is_seen).filter(|(_, is_seen)| !is_seen);
        hits.filter_map(|(hit, _)| hit.particle).for_each(|particle| unseen[particle] += 1);
        Self { truth, reconstructed, unseen }
    }

    /// Returns the numbers of merged and of missing clusters of the particle with this index. A
    /// cluster that the tracker has split into one for each of its particles is not merged.
    pub fn merged_and_missing(&self, particle: usize) -> (usize, usize) {
        let (mut merged, mut missing) = (0, self.unseen[particle]);
        for hit in &self.truth.particles[particle].hits {
            let made = self.reconstructed.as_ref().map_or(1, |counts| counts[hit.measurement]);
            if made == 0 {
                missing += 1;
            } else if made < self.truth.measurements[hit.measurement].particles.len() {
                merged += 1;
            }
        }
        (merged, missing)
    }
}
