//! Lists the targets that were lost, and counts them by the stage that lost them.

mod clusters;
mod stage;

use std::collections::HashMap;

pub use clusters::Clusters;
pub use stage::{LossStage, Progress};

use crate::figures::figure;
use crate::jets::Jets;
use crate::matching::{Matching, Stage};
use crate::particle::{Barcode, Kinematics};
use crate::read::{Fit, Truth};
use crate::report::{Section, Unit};
use crate::{Cuts, Estimate};

/// A target that has no fitted track with more than half of its measurements.
#[derive(Clone, Debug)]
pub struct LostParticle {
    pub event: u64,
    pub barcode: Barcode,
    pub pdg: i32,
    pub kinematics: Kinematics,
    /// ΔR to the nearest axis of a jet of its collision, if there is one.
    pub jet_distance: Option<f64>,
    pub progress: Progress,
    pub stage: LossStage,
}

/// Returns a function from the index of a particle to its progress. `matchings` are those of the stages that the results
/// have, and `fits` are the successful fits by `track_id`, if the results have track parameters.
pub fn progress_of<'a>(
    truth: &'a Truth<'_>,
    clusters: &'a Clusters<'_>,
    matchings: &'a [Matching],
    fits: Option<&'a HashMap<u64, Fit>>,
) -> impl Fn(usize) -> Progress {
    let [seeds, candidates, tracks] =
        Stage::ALL.map(|stage| matchings.iter().find(|matching| matching.stage == stage));
    let seed_counts = seeds.map(|seeds| {
        let mut counts = vec![0; truth.particles.len()];
        let matched = seeds.tracks.iter().filter_map(|seed| seed.particle(Stage::Seeds));
        matched.for_each(|particle| counts[particle] += 1);
        counts
    });
    move |i| {
        let track = tracks.and_then(|tracks| tracks.best(i));
        let fit = fits.zip(track).map(|(fits, track)| fits.get(&track.id));
        let (merged, missing) = clusters.merged_and_missing(i);
        Progress {
            measurements: truth.particles[i].hits.len(),
            merged,
            missing,
            seeds: seed_counts.as_ref().map(|counts| counts[i]),
            on_candidate: candidates.map(|all| all.best(i).map_or(0, |best| best.shared)),
            on_track: track.map_or(0, |track| track.shared),
            outliers: fit.flatten().map_or(0, |fit| fit.outliers),
            has_failed_fit: fit.is_some_and(|fit| fit.is_none()),
        }
    }
}

/// Returns the lost targets of one event, from the `progress` of each particle.
pub fn lost_particles(
    truth: &Truth<'_>,
    jets: &Jets,
    progress: impl Fn(usize) -> Progress,
    cuts: &Cuts,
) -> Vec<LostParticle> {
    let targets = truth.particles.iter().enumerate().filter(|(_, particle)| cuts.accept(particle));
    let lost = targets.filter_map(|(i, particle)| {
        let progress = progress(i);
        progress.lost_in().map(|stage| LostParticle {
            event: truth.event,
            barcode: particle.barcode,
            pdg: particle.pdg,
            kinematics: particle.kinematics(),
            jet_distance: jets.distance(particle),
            progress,
            stage,
        })
    });
    lost.collect()
}

/// Returns the report section that counts the `lost` particles by stage. It leaves out the counts
/// that results with only these `stages` cannot give.
pub fn section(lost: &[LostParticle], targets: usize, stages: &[Stage]) -> Section {
    let [has_seeds, has_candidates] =
        [Stage::Seeds, Stage::Candidates].map(|stage| stages.contains(&stage));
    let count = |key, title, count| figure(key, title, Unit::Count, Estimate::count(count));
    let mut figures = vec![count("targets", "targets", targets), count("lost", "lost", lost.len())];
    for stage in LossStage::ALL {
        let (title, is_known) = match stage {
            LossStage::Clustering => ("in clustering: merged or missing clusters", true),
            LossStage::Seeding => ("in seeding", has_seeds),
            LossStage::Finding => ("in track finding", has_candidates),
            LossStage::Ambiguity => ("in ambiguity resolution", has_candidates),
            LossStage::Fit => ("in the fit", true),
            LossStage::ShortTrack => ("with too few of their hits on their track", true),
            LossStage::Unknown => {
                ("elsewhere (reco --candidates tells where)", !(has_seeds && has_candidates))
            }
        };
        let in_stage = lost.iter().filter(|particle| particle.stage == stage).count();
        figures.extend(is_known.then(|| count(stage.key(), title, in_stage)));
    }
    Section { key: "losses", title: "Lost particles", figures, bins: Vec::new(), pulls: Vec::new() }
}
