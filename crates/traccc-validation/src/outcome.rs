//! The outcome of truth matching for each target, track and fit.
//!
//! A *target* is a particle that ought to be found. A track's *leading* particle is the one that
//! contributed the most of its measurements, and a particle's *best* track is the matched track
//! with the most of the particle's measurements.

use std::collections::HashMap;

use traccc_io::run::TrackLayout;

use crate::jets::Jets;
use crate::matching::{Matching, Track};
use crate::particle::Kinematics;
use crate::read::{Fit, Truth};
pub use crate::residuals::Residuals;
use crate::times::residual_and_pull;
use crate::{Cuts, trackml};

/// Whether a target was found, and how completely.
pub struct TargetOutcome {
    /// The PDG code of the particle or of its antiparticle, whichever is positive.
    pub species: u32,
    pub kinematics: Kinematics,
    /// The fraction of the target's measurements on its best track, or `None` if it was not found.
    pub completeness: Option<f64>,
    /// ΔR to the nearest axis of a jet of the target's collision, if there is one.
    pub jet_distance: Option<f64>,
}

/// Whether a seed or track is matched to a particle.
pub struct TrackOutcome {
    /// The fitted kinematics, or those of the leading particle if there is no fit.
    pub kinematics: Option<Kinematics>,
    /// The quality of the match, or `None` for a fake.
    pub matched: Option<Match>,
}

/// How well a seed or track matches its particle.
pub struct Match {
    /// Whether another track is the particle's best.
    pub is_duplicate: bool,
    pub purity: f64,
    /// Mean distance from the track's hits to their simulated measurements, in mm.
    pub distance: f64,
}

/// The fit result of a target that was found.
pub struct FitOutcome {
    /// The PDG code of the particle or of its antiparticle, whichever is positive.
    pub species: u32,
    /// The residual of the time in mm and its pull, if the particle is primary and both have a time.
    pub time: Option<[f64; 2]>,
    pub kinematics: Kinematics,
    /// The residuals of the fit, or `None` if the fit is missing or failed.
    pub residuals: Option<Residuals>,
}

/// The outcomes of one stage, for one event or accumulated over many.
#[derive(Default)]
pub struct Outcomes {
    pub targets: Vec<TargetOutcome>,
    pub tracks: Vec<TrackOutcome>,
    pub fits: Vec<FitOutcome>,
    pub tracks_per_event: Vec<f64>,
    pub trackml_scores: Vec<f64>,
}

impl Outcomes {
    /// Evaluates one event. `fits` are keyed by `track_id`. `common` has the matchings of other
    /// runs, and a fit is included only if its particle has a track in all of them.
    pub fn new(
        truth: &Truth<'_>,
        jets: &Jets,
        matching: &Matching,
        fits: &HashMap<u64, Fit>,
        common: &[Matching],
        (cuts, layout): (&Cuts, &TrackLayout),
    ) -> Self {
        let mut outcomes = Self {
            tracks: matching
                .tracks
                .iter()
                .map(|t| track_outcome(t, truth, matching, fits))
                .collect(),
            tracks_per_event: vec![matching.tracks.len() as f64],
            trackml_scores: trackml::score(&truth.particles, matching).into_iter().collect(),
            ..Self::default()
        };
        for (i, particle) in truth.particles.iter().enumerate().filter(|(_, p)| cuts.accept(p)) {
            let (kinematics, best) = (particle.kinematics(), matching.best(i));
            let completeness = best.map(|track| track.shared as f64 / particle.hits.len() as f64);
            let jet_distance = jets.distance(particle);
            let species = particle.pdg.unsigned_abs();
            outcomes.targets.push(TargetOutcome {
                species,
                kinematics,
                completeness,
                jet_distance,
            });
            if let Some(track) = best.filter(|_| common.iter().all(|other| other.best(i).is_some()))
            {
                let residuals =
                    fits.get(&track.id).map(|fit| Residuals::new(fit, truth, i, layout, cuts.bz()));
                let true_time = particle
                    .time
                    .filter(|_| particle.is_primary() && layout.reference_plane.is_none());
                let time = fits.get(&track.id).and_then(|fit| fit.time).zip(true_time);
                let time = time.map(|(fitted, true_time)| residual_and_pull(fitted, true_time));
                outcomes.fits.push(FitOutcome { species, time, kinematics, residuals });
            }
        }
        outcomes
    }

    pub fn append(&mut self, other: Self) {
        self.targets.extend(other.targets);
        self.tracks.extend(other.tracks);
        self.fits.extend(other.fits);
        self.tracks_per_event.extend(other.tracks_per_event);
        self.trackml_scores.extend(other.trackml_scores);
    }
}

fn track_outcome(
    track: &Track,
    truth: &Truth<'_>,
    matching: &Matching,
    fits: &HashMap<u64, Fit>,
) -> TrackOutcome {
    let fitted = fits.get(&track.id).map(|fit| Kinematics::from_perigee(fit.parameters));
    let distances = &track.hits.distances;
    TrackOutcome {
        kinematics: fitted.or_else(|| track.leading.map(|p| truth.particles[p].kinematics())),
        matched: track.particle(matching.stage).map(|particle| Match {
            is_duplicate: matching.best(particle).is_some_and(|best| best.id != track.id),
            purity: track.purity(),
            distance: distances.iter().sum::<f64>() / distances.len() as f64,
        }),
    }
}
