//! What became of each target and each track.

use std::collections::HashMap;

use crate::matching::{Matching, Track};
use crate::particle::{Kinematics, Particle, wrapped};
use crate::read::{Fit, Truth};
use crate::{Cuts, trackml};

pub struct TargetOutcome {
    pub kinematics: Kinematics,
    /// The share of its measurements on its best track, if it was found.
    pub completeness: Option<f64>,
}

pub struct TrackOutcome {
    /// Of its fit, or else of its leading particle.
    pub kinematics: Option<Kinematics>,
    /// A fake has none.
    pub matched: Option<Match>,
}

pub struct Match {
    pub is_duplicate: bool,
    pub purity: f64,
    pub distance: f64,
}

/// Of a target that was found.
pub struct FitOutcome {
    pub kinematics: Kinematics,
    /// An unfitted one has none.
    pub residuals: Option<Residuals>,
}

pub struct Residuals {
    /// Fitted − true. That of q/p is relative.
    pub values: [f64; 5],
    pub pulls: [f64; 5],
    pub chi2_ndf: Option<f64>,
}

impl Residuals {
    fn new(fit: &Fit, particle: &Particle, bz: f64) -> Self {
        let truth = particle.perigee(bz);
        let mut values: [f64; 5] = std::array::from_fn(|i| fit.parameters[i] - truth[i]);
        values[2] = wrapped(values[2]);
        let pulls = std::array::from_fn(|i| values[i] / fit.variances[i].sqrt());
        values[4] /= truth[4].abs();
        Self { values, pulls, chi2_ndf: fit.chi2_ndf }
    }
}

/// Of one stage, in one event or in many.
#[derive(Default)]
pub struct Outcomes {
    pub targets: Vec<TargetOutcome>,
    pub tracks: Vec<TrackOutcome>,
    pub fits: Vec<FitOutcome>,
    pub tracks_per_event: Vec<f64>,
    pub trackml_scores: Vec<f64>,
}

impl Outcomes {
    /// A fit is judged only if each of `common` found its particle too.
    pub fn new(
        truth: &Truth<'_>,
        matching: &Matching,
        fits: &HashMap<u64, Fit>,
        common: &[Matching],
        cuts: &Cuts,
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
            outcomes.targets.push(TargetOutcome { kinematics, completeness });
            if let Some(track) = best.filter(|_| common.iter().all(|other| other.best(i).is_some()))
            {
                let residuals =
                    fits.get(&track.id).map(|fit| Residuals::new(fit, particle, cuts.bz()));
                outcomes.fits.push(FitOutcome { kinematics, residuals });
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
    let fitted = fits.get(&track.id).map(|fit| Kinematics::of_perigee(fit.parameters));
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
