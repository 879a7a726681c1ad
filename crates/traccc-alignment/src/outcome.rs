//! The result of an alignment.

use traccc_model::Conditions;

use crate::beam::BeamProfile;
use crate::parameters::Parameters;
use crate::residuals::{LayerResiduals, Residuals};
use crate::response::Response;
use crate::run::Run;
use crate::solver::System;
use crate::sums::Sums;
use crate::uncertainty::{set_errors, spread};
use crate::{Error, efficiency, priors, rounded};

/// One reconstruction of the sample, and the step that was made from it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Iteration {
    /// The error that was added to each hit, in mm.
    pub added_error: f64,
    /// The number of events that were reconstructed.
    pub events: usize,
    /// The number of tracks that were used.
    pub tracks: usize,
    /// Their mean χ² for each degree of freedom, in which outlying tracks are given less weight.
    pub chi2_per_ndf: f64,
    /// The number of parameters that were fitted.
    pub parameters: usize,
    /// The root mean square of their changes, in standard deviations.
    pub step: f64,
    /// The mean number of tracks that were used in an event of the first run.
    pub tracks_per_event: f64,
}

/// What an alignment has seen of one layer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LayerSummary {
    /// The layer's `volume_id` and `layer_id`.
    pub id: [u64; 2],
    /// The number of its modules.
    pub modules: usize,
    /// The number of those that have hits on tracks.
    pub seen_modules: usize,
    /// The residuals of the two local coordinates that the final tracks have under the conditions at the start.
    pub before: [Residuals; 2],
    /// Their residuals in the last iteration.
    pub after: [Residuals; 2],
    /// For a telescope's plane, the number of tracks that it has a hit for, and the number that cross it.
    pub efficiency: Option<[usize; 2]>,
}

/// Whether an alignment has told Lorentz shifts from shifts of the modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LorentzShifts {
    /// There are none, since there is no solenoid, or the input is measurements.
    Absent,
    /// The runs cannot tell the two apart, so the alignment includes any error of the Lorentz shifts.
    InAlignment,
    /// They were measured in this many layers, from runs in different fields.
    Measured(usize),
}

/// The result of [`align`](crate::align()). It displays as a summary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Alignment {
    /// The new conditions, with their errors.
    pub conditions: Conditions,
    /// The number of channels that were newly masked.
    pub noisy_channels: usize,
    /// The number of modules that were newly found to be dead.
    pub dead_modules: usize,
    /// The identifiers of the modules that fire, but not where tracks cross them. They may be further off than the start
    /// error, and are not aligned within their layers.
    pub lost_modules: Vec<u64>,
    /// The number of modules that were aligned within their layers.
    pub aligned_modules: usize,
    /// The number of combinations of the layers' movements that the tracks hardly see, and that were held at 0.
    pub weak_modes: usize,
    /// What became of the Lorentz shifts.
    pub lorentz_shifts: LorentzShifts,
    /// The iterations, in order.
    pub iterations: Vec<Iteration>,
    /// The layers, in the order of the geometry.
    pub layers: Vec<LayerSummary>,
}

/// The equations of the iteration that has converged.
pub(crate) struct LastIteration<'a> {
    pub sums: &'a Sums,
    pub system: &'a System<'a>,
    /// The χ² that the solution for a replica may leave.
    pub tolerance: f64,
}

impl Alignment {
    /// Returns the result of the converged `parameters`, without the findings of the occupancy and the iterations.
    pub(crate) fn new(
        run: &Run<'_>,
        mut parameters: Parameters,
        &LastIteration { sums, system, tolerance }: &LastIteration<'_>,
        response: &Response,
        is_telescope: bool,
    ) -> Result<Self, Error> {
        let replicas =
            (0..sums.equations.replicas).map(|replica| system.replica(replica, tolerance));
        let replicas = replicas.collect::<Result<Vec<_>, _>>()?;
        // The few hits of a lost module are on tracks by chance.
        let (mut hits, moved, detector) =
            (sums.hits.clone(), parameters.moved(&sums.hits), &run.setup.detector);
        response.lost.iter().for_each(|&module| hits[module] = 0);
        let aligned = priors::leave_undetermined(&mut parameters, &sums.equations, &hits);
        let (mut conditions, id) = (parameters.conditions(&moved)?, |module: &usize| {
            detector.geometry().modules()[*module].id()
        });
        set_errors(&mut conditions, detector, &parameters, system, &replicas, &moved, &aligned);
        response.dead.iter().for_each(|module| conditions.module_mut(id(module)).is_dead = true);
        response
            .working
            .iter()
            .for_each(|module| conditions.module_mut(id(module)).is_dead = false);
        let with_beam = (0..sums.beams.len())
            .find(|&run| system.priors[Parameters::of_beam(run)[0]] > 0.0)
            .unwrap_or(0);
        parameters.set_beam_line(with_beam, &mut conditions);
        set_beam(&mut conditions, with_beam, &sums.beams[with_beam], &replicas);
        let mut run = run.clone();
        run.setup.conditions = conditions.clone();
        let lorentz_layers = parameters
            .layers()
            .filter(|&layer| system.priors[parameters.lorentz(layer)] > 0.0)
            .count();
        Ok(Self {
            conditions,
            noisy_channels: 0,
            dead_modules: response.dead.len(),
            lost_modules: response.lost.iter().map(id).collect(),
            aligned_modules: (0..moved.len())
                .filter(|&module| parameters.of_module(module).iter().any(|&index| aligned[index]))
                .count(),
            weak_modes: system.weak_modes,
            lorentz_shifts: match parameters.lorentz_shifts {
                LorentzShifts::Measured(_) if lorentz_layers == 0 => LorentzShifts::InAlignment,
                LorentzShifts::Measured(_) => LorentzShifts::Measured(lorentz_layers),
                other => other,
            },
            iterations: Vec::new(),
            layers: summarize(&run, &parameters, sums, is_telescope)?,
        })
    }
}

/// Gives `conditions` the width and the centre of the `beam` of `run`, and the errors of its line.
fn set_beam(conditions: &mut Conditions, run: usize, beam: &BeamProfile, replicas: &[Vec<f64>]) {
    let mut along = 0.0;
    if let Some((centre, error)) = beam.centre.estimate() {
        along = centre - conditions.beam_spot[2];
        (conditions.beam_spot[2], conditions.beam_spot_error[2]) =
            (rounded(centre, 4), rounded(error, 4));
    }
    for axis in 0..2 {
        let [position, slope] = Parameters::of_beam(run).map(|first| first + axis);
        conditions.beam_spot[axis] =
            rounded(conditions.beam_spot[axis] + along * conditions.beam_slope[axis], 7);
        conditions.beam_spot_error[axis] =
            rounded(spread(replicas, |values| values[position] + along * values[slope]), 7);
        conditions.beam_slope_error[axis] = rounded(spread(replicas, |values| values[slope]), 9);
    }
    if let Some((width, error)) = beam.width() {
        (conditions.beam_width, conditions.beam_width_error) =
            (Some(rounded(width, 5)), rounded(error, 5));
    }
}

/// Returns what the last `sums` say of each layer.
fn summarize(
    run: &Run<'_>,
    parameters: &Parameters,
    sums: &Sums,
    is_telescope: bool,
) -> Result<Vec<LayerSummary>, Error> {
    let (detector, conditions) = (&run.setup.detector, &run.setup.conditions);
    let of_layer = |(layer, id): (usize, [u64; 2])| {
        let modules = parameters.modules_in(layer);
        let is_working = modules
            .clone()
            .any(|module| !conditions.module(detector.geometry().modules()[module].id()).is_dead);
        let efficiency =
            if is_telescope && is_working { efficiency::of_plane(run, layer)? } else { None };
        let LayerResiduals { before, after } = sums.residuals[layer].clone();
        let seen_modules = modules.clone().filter(|&module| sums.hits[module] > 0).count();
        Ok(LayerSummary { id, modules: modules.count(), seen_modules, before, after, efficiency })
    };
    detector.layer_ids().into_iter().enumerate().map(of_layer).collect()
}
