//! The figures of a forward spectrometer, whose tracks are judged on each side of the magnet.
//!
//! A track *has* a particle on one side if that particle made more than half of its measurements there.

use std::collections::HashSet;

use algebra::Vector3;

use crate::figures::figure;
use crate::matching::Matching;
use crate::read::Truth;
use crate::report::{Section, Unit};
use crate::{Cuts, Estimate};

/// The fewest measurements that a target has in the vertex detector.
const MIN_FRONT_HITS: usize = 3;

/// The counts of targets and tracks: in the vertex detector, and through the magnet.
#[derive(Clone, Copy, Default)]
pub struct SpectrometerOutcome {
    targets: [usize; 2],
    found: [usize; 2],
    tracks: [usize; 2],
    fakes: [usize; 2],
}

/// Returns the particle that made more than half of `measurements`.
fn majority(truth: &Truth<'_>, measurements: &[usize]) -> Option<usize> {
    let particles = || measurements.iter().flat_map(|&index| &truth.measurements[index].particles);
    let count = |particle: &usize| particles().filter(|&other| other == particle).count();
    particles()
        .copied()
        .max_by_key(count)
        .filter(|particle| 2 * count(particle) > measurements.len())
}

impl SpectrometerOutcome {
    /// Evaluates the tracks of one event. `behind` has the modules behind the magnet.
    pub fn new(truth: &Truth<'_>, matching: &Matching, behind: &HashSet<u64>, cuts: &Cuts) -> Self {
        let (mut outcome, mut found) = (Self::default(), [(); 2].map(|()| HashSet::new()));
        let is_behind =
            |measurement: usize| behind.contains(&truth.measurements[measurement].module);
        for track in &matching.tracks {
            let (back, front): (Vec<usize>, Vec<usize>) =
                track.hits.measurements.iter().partition(|&&hit| is_behind(hit));
            let particle = majority(truth, &front);
            let matches = [particle, particle.filter(|_| particle == majority(truth, &back))];
            for side in 0..if back.is_empty() { 1 } else { 2 } {
                outcome.tracks[side] += 1;
                outcome.fakes[side] += usize::from(matches[side].is_none());
                found[side].extend(matches[side]);
            }
        }
        // A target has two thirds of the hits behind the magnet that the event's best-measured particle has.
        let hits_behind = |particle: &crate::particle::Particle| {
            particle.hits.iter().filter(|hit| is_behind(hit.measurement)).count()
        };
        let most = truth.particles.iter().map(hits_behind).max().unwrap_or(0).max(1);
        for (index, particle) in truth.particles.iter().enumerate().filter(|one| cuts.accept(one.1))
        {
            let (back, is_fast) =
                (hits_behind(particle), Vector3::from(particle.momentum).norm() > cuts.magnet_p);
            let is_seen = particle.hits.len() - back >= MIN_FRONT_HITS;
            for (side, is_target) in
                [is_seen, is_seen && is_fast && 3 * back >= 2 * most].into_iter().enumerate()
            {
                outcome.targets[side] += usize::from(is_target);
                outcome.found[side] += usize::from(is_target && found[side].contains(&index));
            }
        }
        outcome
    }
}

/// Returns the report section of the `outcomes` of all events.
pub fn section(outcomes: &[SpectrometerOutcome], cuts: &Cuts) -> Section {
    let through = format!("through the magnet, p > {} GeV", cuts.magnet_p);
    let sides = [
        ("front", "vertex detector", "vertex detector"),
        ("through", &through, "through the magnet"),
    ];
    let figures = sides.into_iter().enumerate().flat_map(|(side, (key, of_targets, of_tracks))| {
        let sum = |counts: fn(&SpectrometerOutcome) -> [usize; 2]| {
            outcomes.iter().map(|one| counts(one)[side]).sum()
        };
        let (targets, tracks) = (sum(|one| one.targets), sum(|one| one.tracks));
        [
            ("targets", "targets", of_targets, Unit::Count, Estimate::count(targets)),
            (
                "efficiency",
                "efficiency",
                of_targets,
                Unit::Fraction,
                Estimate::rate(sum(|one| one.found), targets),
            ),
            ("count", "tracks", of_tracks, Unit::Count, Estimate::count(tracks)),
            (
                "fake_rate",
                "fake rate",
                of_tracks,
                Unit::Fraction,
                Estimate::rate(sum(|one| one.fakes), tracks),
            ),
        ]
        .map(|(part, title, place, unit, estimate)| {
            figure(format!("{part}_{key}"), format!("{title}, {place}"), unit, estimate)
        })
    });
    Section {
        key: "spectrometer",
        title: "Spectrometer",
        figures: figures.collect(),
        bins: Vec::new(),
        pulls: Vec::new(),
    }
}
