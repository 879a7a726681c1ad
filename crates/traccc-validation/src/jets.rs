//! Finds jets among the generator's particles, and measures the efficiency near their axes.
//!
//! The finder is the iterative cone with progressive removal. It runs on each collision by itself,
//! so that pile-up neither makes a jet nor moves its axis.

use std::collections::BTreeMap;

use crate::Estimate;
use crate::binning::Variable;
use crate::figures::{bins, figure, plotted_bins, target_figures};
use crate::matching::Stage;
use crate::outcome::TargetOutcome;
use crate::particle::{Kinematics, Particle};
use crate::report::{Section, Unit};

/// The radius of a jet's cone in ΔR = √(Δη² + Δφ²).
const CONE: f64 = 0.4;
/// The limits on ΔR for which overall figures are given: a jet's core, and its whole cone.
const REGIONS: [f64; 2] = [0.02, CONE];
/// The most times that a cone is moved. It usually settles after two or three.
const MAX_ITERATIONS: usize = 100;
/// The PDG codes of the neutrinos, which are no part of a jet.
const NEUTRINOS: [u32; 3] = [12, 14, 16];

/// A particle that may be part of a jet.
struct Constituent {
    momentum: [f64; 3],
    kinematics: Kinematics,
}

/// The axes of an event's jets, by the number of their collision.
pub struct Jets(BTreeMap<u64, Vec<Kinematics>>);

impl Jets {
    /// Finds the jets of `particles` whose pT is at least `min_pt`, in GeV.
    pub fn find(particles: &[Particle], min_pt: f64) -> Self {
        let mut collisions = BTreeMap::<u64, Vec<Constituent>>::new();
        for particle in particles {
            let (momentum, kinematics) = (particle.momentum, particle.kinematics());
            let is_visible =
                !particle.is_pseudo && !NEUTRINOS.contains(&particle.pdg.unsigned_abs());
            if particle.is_from_generator() && is_visible && kinematics.pt > 0.0 {
                let constituent = Constituent { momentum, kinematics };
                collisions.entry(particle.collision()).or_default().push(constituent);
            }
        }
        Self(collisions.into_iter().map(|(number, all)| (number, axes(all, min_pt))).collect())
    }

    pub fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    /// Returns ΔR from `particle` to the nearest axis of a jet of its collision, if there is one.
    pub fn distance(&self, particle: &Particle) -> Option<f64> {
        let (axes, kinematics) = (self.0.get(&particle.collision())?, particle.kinematics());
        axes.iter().map(|axis| axis.distance(kinematics)).reduce(f64::min)
    }
}

/// Returns the summed momentum of each jet of one collision that has at least `min_pt`.
fn axes(mut remaining: Vec<Constituent>, min_pt: f64) -> Vec<Kinematics> {
    remaining.sort_by(|a, b| b.kinematics.pt.total_cmp(&a.kinematics.pt));
    let mut axes = Vec::new();
    while let Some(hardest) = remaining.first()
        && remaining.iter().map(|particle| particle.kinematics.pt).sum::<f64>() >= min_pt
    {
        let (axis, before) = (stable_axis(&remaining, hardest.kinematics), remaining.len());
        remaining.retain(|particle| axis.distance(particle.kinematics) >= CONE);
        if remaining.len() == before {
            // The cone has not settled, and has ended empty.
            remaining.remove(0);
        } else if axis.pt >= min_pt {
            axes.push(axis);
        }
    }
    axes
}

/// Starts a cone at `axis`, and moves it to the summed momentum of the `particles` in it until it
/// stays where it is.
fn stable_axis(particles: &[Constituent], mut axis: Kinematics) -> Kinematics {
    for _ in 0..MAX_ITERATIONS {
        let inside = particles.iter().filter(|particle| axis.distance(particle.kinematics) < CONE);
        let sum = inside.fold([0.0; 3], |sum, next| [0, 1, 2].map(|i| sum[i] + next.momentum[i]));
        let moved = Kinematics::from_momentum(sum);
        if moved == axis || moved.pt == 0.0 {
            break;
        }
        axis = moved;
    }
    axis
}

/// Returns the report section with the efficiency of tracks against ΔR, for events with this many
/// `jets` in all.
pub fn section(targets: &[TargetOutcome], jets: usize) -> Section {
    let mut figures = vec![figure("count", "jets", Unit::Count, Estimate::count(jets))];
    for limit in REGIONS {
        let is_inside = |target: &&TargetOutcome| target.jet_distance.is_some_and(|dr| dr < limit);
        let inside = Vec::from_iter(targets.iter().filter(is_inside));
        figures.extend(target_figures(&inside, Stage::Tracks).into_iter().map(|f| {
            let title = format!("{}, ΔR < {limit}", f.title);
            figure(format!("{}_dr{limit}", f.key), title, f.unit, f.estimate)
        }));
    }
    let binned = Variable::JetDistance.split_by(targets, |target| target.jet_distance);
    let plotted = plotted_bins(Variable::JetDistance, &binned, |targets| {
        target_figures(targets, Stage::Tracks)
    });
    let binned = binned.iter().map(|targets| target_figures(targets, Stage::Tracks));
    Section {
        key: "jets",
        title: "Tracks in jets",
        figures,
        bins: [bins(Variable::JetDistance, binned), plotted].concat(),
        pulls: Vec::new(),
    }
}
