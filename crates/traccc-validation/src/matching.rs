//! Truth matching: assigns each seed or track to a particle.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use traccc_io::Error;

use crate::read::{HitList, StoredResults, Truth, read_hit_lists};

/// The reconstruction stage whose hit lists are matched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Seeds,
    /// Tracks before ambiguity resolution, as ACTS's combinatorial Kalman filter gives them.
    Candidates,
    Tracks,
}

impl Stage {
    pub const ALL: [Self; 3] = [Self::Seeds, Self::Candidates, Self::Tracks];

    /// Returns the name suffix of the stage's files, which is also its JSON key.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Seeds => "seeds",
            Self::Candidates => "ckf",
            Self::Tracks => "tracks",
        }
    }
}

/// A seed or a track, with the particle that contributed most to it, which is called its *leading*
/// particle.
pub struct Track {
    pub id: u64,
    pub hits: HitList,
    /// The particle that contributed the most measurements. A tie goes to the first in the particle
    /// file.
    pub leading: Option<usize>,
    /// Number of measurements that the leading particle contributed.
    pub shared: usize,
}

impl Track {
    fn new(id: u64, hits: HitList, truth: &Truth<'_>) -> Self {
        let mut votes = BTreeMap::<usize, usize>::new();
        for &particle in hits.measurements.iter().flat_map(|&m| &truth.measurements[m].particles) {
            *votes.entry(particle).or_default() += 1;
        }
        let leading = votes.into_iter().min_by_key(|&(_, count)| Reverse(count));
        Self { id, hits, leading: leading.map(|l| l.0), shared: leading.map_or(0, |l| l.1) }
    }

    /// Returns the fraction of the track's hits that come from its leading particle.
    pub fn purity(&self) -> f64 {
        self.shared as f64 / (self.hits.measurements.len() + self.hits.unmatched) as f64
    }

    /// Returns the matched particle, or `None` for a fake. The leading particle must have
    /// contributed all hits of a seed, or more than half of the hits of a track.
    pub fn particle(&self, stage: Stage) -> Option<usize> {
        let purity = self.purity();
        self.leading.filter(|_| if stage == Stage::Seeds { purity == 1.0 } else { purity > 0.5 })
    }
}

/// The truth matching of one stage's tracks in one event.
pub struct Matching {
    pub stage: Stage,
    pub tracks: Vec<Track>,
    /// For each particle, the index in `tracks` of its best track.
    best: Vec<Option<usize>>,
}

impl Matching {
    /// Reads the seeds or tracks of `stage` for the event of `truth`, and matches them.
    pub fn read(results: &StoredResults, stage: Stage, truth: &Truth<'_>) -> Result<Self, Error> {
        let lists = read_hit_lists(results.table(truth.event, stage.kind())?, truth)?;
        let tracks: Vec<_> =
            lists.into_iter().map(|(id, hits)| Track::new(id, hits, truth)).collect();
        let mut best = vec![None::<usize>; truth.particles.len()];
        for (i, track) in tracks.iter().enumerate() {
            if let Some(particle) = track.particle(stage)
                && best[particle].is_none_or(|other| tracks[other].shared < track.shared)
            {
                best[particle] = Some(i);
            }
        }
        Ok(Self { stage, tracks, best })
    }

    /// Returns the matched track with the most of `particle`'s measurements. A tie goes to the
    /// lowest id.
    pub fn best(&self, particle: usize) -> Option<&Track> {
        self.best[particle].map(|i| &self.tracks[i])
    }
}
