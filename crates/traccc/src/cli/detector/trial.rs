//! Simulates isolated muons in a detector, reconstructs them, and finds out why any is lost.

use std::collections::{BTreeSet, HashMap};

use crate::io::{Apparatus, HitIndex};
use crate::{
    Backend, Conditions, Config, FitStatus, Hit, Input, Reconstruction, ReconstructorBuilder,
};
use anyhow::Result;
use rayon::prelude::*;
use traccc_sim::{Gun, SimulatedEvent, Simulator, SimulatorBuilder};
use traccc_validation::{LossStage, Progress};

/// The resolution in each coordinate, in mm, that is assumed if the detector gives no pitches.
pub const SMEARING: f64 = 0.02;
/// The number of muons in an event. So few rarely come near each other.
const MUONS_PER_EVENT: usize = 20;
/// The number of events that are held in memory at one time.
const EVENTS_AT_ONCE: usize = 256;
/// The number of layers that a seed's hits lie on.
const SEED_LAYERS: usize = 3;

/// The reason why a muon is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// It crosses too few layers for a seed.
    FewLayers,
    /// It leaves fewer hits than the configuration requires, which is this many.
    FewHits(usize),
    /// It crosses a dead module, and is found if all modules work.
    DeadModules,
    /// It leaves enough hits, and a stage of the reconstruction loses it.
    Stage(LossStage),
}

/// What became of one muon.
pub struct Muon {
    pub eta: f64,
    pub phi: f64,
    pub has_seed: bool,
    /// The reason why it is lost, or `None` if it is found.
    pub loss: Option<Cause>,
    /// The number of working modules that it crosses.
    crossings: usize,
}

/// The setup of a simulation and its reconstruction.
pub struct Trial<'a> {
    apparatus: &'a Apparatus,
    config: &'a Config,
    /// The index of each module's layer, by the module's identifier.
    layers: HashMap<u64, usize>,
}

impl<'a> Trial<'a> {
    pub fn new(apparatus: &'a Apparatus, config: &'a Config) -> Self {
        let geometry = apparatus.detector.geometry();
        let layers = geometry.layers().iter().enumerate().flat_map(|(index, layer)| {
            layer
                .modules
                .iter()
                .map(move |&module| (geometry.modules()[module as usize].id(), index))
        });
        Self { apparatus, config, layers: layers.collect() }
    }

    /// Returns the limit on the muons' |η|, which is that of the configuration's acceptance.
    pub fn max_eta(&self) -> f64 {
        self.config.acceptance.max_eta
    }

    /// Returns the range of the muons' pT in GeV, which lies well within the acceptance.
    pub fn pt(&self) -> [f64; 2] {
        let low = (2.0 * self.config.acceptance.min_pt).max(1.0);
        [low, 10.0 * low]
    }

    /// Simulates and reconstructs this many muons. If modules are dead, it does so again with all
    /// modules working, to tell which losses are due to them.
    pub fn run(&self, count: usize) -> Result<Vec<Muon>> {
        let conditions = &self.apparatus.conditions;
        let (mut muons, mut repaired) = (self.run_under(conditions, count)?, conditions.clone());
        conditions.modules().for_each(|(id, _)| repaired.module_mut(id).is_dead = false);
        if repaired != *conditions {
            // The same seed gives the same muons on the same paths.
            for (muon, again) in muons.iter_mut().zip(self.run_under(&repaired, count)?) {
                if muon.loss.is_some() && muon.crossings < again.crossings {
                    muon.loss = again.loss.or(Some(Cause::DeadModules));
                }
            }
        }
        Ok(muons)
    }

    fn simulator(&self, conditions: &Conditions) -> Result<Simulator> {
        let (detector, [low, high], eta) = (&self.apparatus.detector, self.pt(), self.max_eta());
        let gun = Gun::default().particles(MUONS_PER_EVENT as u32).pt(low..=high).eta(-eta..=eta);
        let builder = Simulator::builder(detector).conditions(conditions.clone()).generator(gun);
        let builder = self.apparatus.field.iter().cloned().fold(builder, SimulatorBuilder::field);
        Ok(if detector.has_cells() { builder } else { builder.smear([SMEARING; 2]) }.build()?)
    }

    fn run_under(&self, conditions: &Conditions, count: usize) -> Result<Vec<Muon>> {
        let (detector, simulator) = (&self.apparatus.detector, self.simulator(conditions)?);
        let reconstructor = ReconstructorBuilder::from_apparatus(self.apparatus)
            .conditions(conditions.clone())
            .config(self.config.clone())
            .input(if detector.has_cells() { Input::Cells } else { Input::Measurements })
            .backend(Backend::Cpu)
            .candidates(true)
            .build()?;
        let simulate = |&number: &u64| -> Result<_> {
            let truth = simulator.event(number)?;
            let event = if detector.has_cells() {
                truth.cell_event(detector)?
            } else {
                truth.measurement_event(detector)?
            };
            Ok((truth, event))
        };
        let (numbers, mut muons) =
            (Vec::from_iter(0..count.div_ceil(MUONS_PER_EVENT) as u64), Vec::new());
        for numbers in numbers.chunks(EVENTS_AT_ONCE) {
            let (truths, events): (Vec<_>, Vec<_>) =
                numbers.par_iter().map(simulate).collect::<Result<_>>()?;
            for (truth, result) in truths.iter().zip(reconstructor.reconstruct_all(&events)?) {
                muons.extend(self.judge(truth, &result));
            }
        }
        muons.truncate(count);
        Ok(muons)
    }

    /// Returns what became of each muon of one event.
    fn judge(&self, truth: &SimulatedEvent, result: &Reconstruction) -> Vec<Muon> {
        let passes = self.config.passes.iter();
        let min_hits = passes.map(|pass| pass.min_hits as usize).min().unwrap_or(0);
        let muons = truth.particles.iter().zip(progress(truth, result)).enumerate();
        let muons = muons.map(|(index, (particle, progress))| {
            let hits = Vec::from_iter(truth.hits.iter().filter(|hit| hit.particle == index));
            let layers = BTreeSet::from_iter(hits.iter().map(|hit| self.layers.get(&hit.module)));
            let loss = progress.lost_in().map(|stage| match stage {
                _ if layers.len() < SEED_LAYERS => Cause::FewLayers,
                _ if hits.len() < min_hits => Cause::FewHits(min_hits),
                stage => Cause::Stage(stage),
            });
            let [px, py, pz] = particle.momentum;
            let (eta, phi) = (libm::asinh(pz / libm::hypot(px, py)), libm::atan2(py, px));
            Muon { eta, phi, has_seed: progress.seeds > Some(0), loss, crossings: hits.len() }
        });
        muons.collect()
    }
}

/// Matches the `result` of an event to its `truth`, and returns how far each particle got.
fn progress(truth: &SimulatedEvent, result: &Reconstruction) -> Vec<Progress> {
    let positions = HitIndex::new(truth.measurements.iter().map(|measurement| {
        let weights = measurement.variance.map(|variance| variance.is_finite().into());
        (measurement.module, measurement.local, weights)
    }));
    // The simulated measurement that each reconstructed one corresponds to.
    let simulated = Vec::from_iter(result.measurements().map(|measurement| {
        Some(positions.nearest(measurement.module, measurement.local, f64::INFINITY)?.0)
    }));
    let seeds = Vec::from_iter(result.seeds());
    let candidates = Vec::from_iter(result.candidates().map(|(_, hits)| hits));
    let tracks = Vec::from_iter(result.tracks());
    let each = truth.hit_lists().into_iter().enumerate().map(|(particle, own)| {
        let shared = |hits: &[Hit]| {
            let is_own = |hit: &&Hit| simulated[hit.measurement].is_some_and(|m| own.contains(&m));
            hits.iter().filter(is_own).count()
        };
        let matched = |hits: &[Hit]| Some(shared(hits)).filter(|shared| 2 * shared > hits.len());
        let crossings = truth.hits.iter().filter(|hit| hit.particle == particle);
        let is_missing =
            |measurement: &Option<usize>| measurement.is_none() || !simulated.contains(measurement);

        let mut progress = Progress::default();
        progress.measurements = own.len();
        progress.merged = own.iter().filter(|&&m| truth.measurements[m].hits.len() > 1).count();
        progress.missing = crossings.map(|hit| hit.measurement).filter(is_missing).count();
        progress.seeds = Some(seeds.iter().filter(|seed| shared(seed) == seed.len()).count());
        progress.on_candidate =
            Some(candidates.iter().filter_map(|hits| matched(hits)).max().unwrap_or(0));
        let own_tracks = tracks.iter().filter_map(|track| Some((matched(&track.hits)?, track)));
        if let Some((shared, track)) = own_tracks.max_by_key(|&(shared, _)| shared) {
            (progress.on_track, progress.outliers) = (shared, track.outliers as usize);
            progress.has_failed_fit = track.status != FitStatus::Fitted;
        }
        progress
    });
    each.collect()
}
