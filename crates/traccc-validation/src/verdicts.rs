//! The truth classification of each track and target in one event, for the event display.

use std::collections::BTreeMap;
use std::path::Path;

use traccc_io::Error;

use crate::losses::{Clusters, Progress, progress_of};
use crate::matching::{Matching, Stage};
use crate::particle::Particle;
use crate::read::{StoredResults, Truth};
use crate::{Cuts, Events};

/// The classification of a track by truth matching.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The track is the best one matched to its particle.
    Found,
    /// The track is matched to a particle that has a better track.
    Duplicate,
    /// No particle contributed more than half of the track's hits.
    Fake,
}

/// A target particle that has no matched track.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MissedParticle {
    /// The five numbers of its `particle_id`.
    pub barcode: [u64; 5],
    /// Its PDG code, or 0 if the events have none.
    pub pdg: i32,
    /// Its true d0, z0, φ, θ and q/p at the perigee.
    pub perigee: [f64; 5],
    /// How much of it each stage has kept. [`Progress::lost_in`] names the one that lost it.
    pub progress: Progress,
    /// Position of the production vertex, in mm.
    pub vertex: [f64; 3],
    /// Momentum at the production vertex, in GeV.
    pub momentum: [f64; 3],
    /// Electric charge, in units of e.
    pub charge: f64,
    /// The module identifier and true global position (mm) of each hit, in order along the
    /// trajectory.
    pub hits: Vec<(u64, [f64; 3])>,
}

/// The classified tracks and the missed particles of one event.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdicts {
    /// The classification of each track, by `track_id`.
    pub tracks: BTreeMap<u64, Verdict>,
    /// The targets without a track, in the order of the particle file.
    pub missed: Vec<MissedParticle>,
}

impl Events {
    /// Classifies the tracks of one `event` in the folder `results`, and lists the targets that
    /// they miss.
    ///
    /// # Errors
    ///
    /// Fails if a file is missing or malformed, or if the results belong to another event.
    pub fn verdicts(&self, event: u64, results: &Path, cuts: &Cuts) -> Result<Verdicts, Error> {
        let (truth, stage) = (Truth::read(&self.folder, event)?, Stage::Tracks);
        let results = StoredResults::open(results, &[], &Stage::ALL.map(Stage::kind))?;
        results.check_input(&truth)?;
        let stages = Stage::ALL.into_iter().filter(|&own| own == stage || results.has(own.kind()));
        let matchings = stages.map(|own| Matching::read(&results, own, &truth));
        let matchings = matchings.collect::<Result<Vec<_>, _>>()?;
        let (matching, cuts) =
            (&matchings[matchings.len() - 1], cuts.with_recorded_field(Some(&results), self)?);
        let clusters = Clusters::new(&truth, results.measurement_counts(&truth)?);
        let progress = progress_of(&truth, &clusters, &matchings, None);
        let tracks = matching.tracks.iter().map(|track| {
            let best = track.particle(stage).and_then(|particle| matching.best(particle));
            let verdict = |is_best| if is_best { Verdict::Found } else { Verdict::Duplicate };
            (track.id, best.map_or(Verdict::Fake, |best| verdict(best.id == track.id)))
        });
        let targets = truth.particles.iter().enumerate().filter(|target| cuts.accept(target.1));
        let missed =
            targets.filter(|target| matching.best(target.0).is_none()).map(|(index, particle)| {
                let hits = particle.hits.iter();
                let hits =
                    hits.map(|hit| (truth.measurements[hit.measurement].module, hit.position));
                let &Particle { barcode, pdg, vertex, momentum, charge, .. } = particle;
                let (perigee, progress) = (particle.perigee(cuts.bz()), progress(index));
                MissedParticle {
                    barcode,
                    pdg,
                    perigee,
                    progress,
                    vertex,
                    momentum,
                    charge,
                    hits: hits.collect(),
                }
            });
        Ok(Verdicts { tracks: tracks.collect(), missed: missed.collect() })
    }
}
