//! What became of each track and each target of one event.

use std::collections::BTreeMap;
use std::path::Path;

use traccc_io::Error;

use crate::matching::{Matching, Stage};
use crate::read::{StoredResults, Truth};
use crate::{Cuts, Events};

/// What a track is, by the truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The best track of its particle.
    Found,
    /// A further one.
    Duplicate,
    /// No particle has made more than half of its hits.
    Fake,
}

/// A target that has no track.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MissedParticle {
    /// Where it began.
    pub vertex: [f64; 3],
    /// Its momentum there.
    pub momentum: [f64; 3],
    /// Its charge.
    pub charge: f64,
    /// Along its path, each a module and the true position there.
    pub hits: Vec<(u64, [f64; 3])>,
}

/// Of one event.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdicts {
    /// By `track_id`.
    pub tracks: BTreeMap<u64, Verdict>,
    /// In the order of their file.
    pub missed: Vec<MissedParticle>,
}

impl Events {
    /// Judges the tracks that the folder `results` has for one `event`.
    pub fn verdicts(&self, event: u64, results: &Path, cuts: &Cuts) -> Result<Verdicts, Error> {
        let (truth, stage) = (Truth::read(&self.folder, event)?, Stage::Tracks);
        let results = StoredResults::open(results, &[], &[stage.kind()])?;
        results.check_input(&truth)?;
        let (matching, cuts) =
            (Matching::read(&results, stage, &truth)?, cuts.in_field(Some(&results), self)?);
        let tracks = matching.tracks.iter().map(|track| {
            let best = track.particle(stage).and_then(|particle| matching.best(particle));
            let of_best = |is_best| if is_best { Verdict::Found } else { Verdict::Duplicate };
            (track.id, best.map_or(Verdict::Fake, |best| of_best(best.id == track.id)))
        });
        let targets = truth.particles.iter().enumerate().filter(|target| cuts.accept(target.1));
        let missed =
            targets.filter(|target| matching.best(target.0).is_none()).map(|(_, particle)| {
                let hits = particle.hits.iter();
                let hits =
                    hits.map(|hit| (truth.measurements[hit.measurement].module, hit.position));
                let (vertex, momentum, charge) =
                    (particle.vertex, particle.momentum, particle.charge);
                MissedParticle { vertex, momentum, charge, hits: hits.collect() }
            });
        Ok(Verdicts { tracks: tracks.collect(), missed: missed.collect() })
    }
}
