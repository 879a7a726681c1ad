//! The rule that names the stage which lost a particle.

/// A lost particle is put down to clustering if at least this many of its clusters are merged or
/// missing. One or two are common on tracks that are found, and the later stages allow for them.
const DAMAGED_CLUSTERS: usize = 3;

/// The stage of reconstruction in which a particle was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LossStage {
    /// Three or more of its clusters are merged with those of other particles, or missing.
    Clustering,
    /// No seed consists of its measurements.
    Seeding,
    /// It has a seed or a short candidate, but no candidate has most of its measurements.
    Finding,
    /// A candidate has most of its measurements, and was not kept.
    Ambiguity,
    /// Its track's fit has failed, or has dropped so many hits that too few are left.
    Fit,
    /// It has a track, which has at most half of its measurements.
    ShortTrack,
    /// It was lost in seeding, finding or ambiguity resolution, and the results lack the seeds or
    /// the candidates that would tell in which.
    Unknown,
}

impl LossStage {
    pub(crate) const ALL: [Self; 7] = [
        Self::Clustering,
        Self::Seeding,
        Self::Finding,
        Self::Ambiguity,
        Self::Fit,
        Self::ShortTrack,
        Self::Unknown,
    ];

    /// Returns the stage's name in the JSON report and in the table of lost particles.
    pub fn key(self) -> &'static str {
        match self {
            Self::Clustering => "clustering",
            Self::Seeding => "seeding",
            Self::Finding => "finding",
            Self::Ambiguity => "ambiguity",
            Self::Fit => "fit",
            Self::ShortTrack => "short_track",
            Self::Unknown => "unknown",
        }
    }
}

/// How much of one particle each stage of reconstruction has kept.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of the particle's simulated measurements.
    pub measurements: usize,
    /// The number of its clusters that also hold another particle's charge.
    pub merged: usize,
    /// The number of its crossings of a module that have given no cluster.
    pub missing: usize,
    /// The number of seeds that consist of its measurements, if the seeds are known.
    pub seeds: Option<usize>,
    /// The number of its measurements on its best candidate, if the candidates are known. It is 0
    /// if no candidate is matched to the particle.
    pub on_candidate: Option<usize>,
    /// The number of its measurements on its best track, or 0 if no track is matched to it.
    pub on_track: usize,
    /// The number of hits that the fit has dropped from that track.
    pub outliers: usize,
    /// Whether the fit of that track has failed.
    pub has_failed_fit: bool,
}

impl Progress {
    /// Returns the stage that lost the particle, or `None` if a fitted track has more than half of
    /// its measurements.
    pub fn lost_in(&self) -> Option<LossStage> {
        let is_most = |hits: usize| 2 * hits > self.measurements;
        if is_most(self.on_track) {
            return self.has_failed_fit.then_some(LossStage::Fit);
        }
        let had_good_candidate = self.on_candidate.is_some_and(is_most);
        let has_track = self.on_track > 0;
        Some(if self.merged + self.missing >= DAMAGED_CLUSTERS {
            LossStage::Clustering
        } else if had_good_candidate && has_track && is_most(self.on_track + self.outliers) {
            LossStage::Fit
        } else if had_good_candidate {
            LossStage::Ambiguity
        } else if has_track {
            LossStage::ShortTrack
        } else {
            match (self.seeds, self.on_candidate) {
                (_, Some(1..)) | (Some(1..), Some(0)) => LossStage::Finding,
                (Some(0), _) => LossStage::Seeding,
                _ => LossStage::Unknown,
            }
        })
    }
}
