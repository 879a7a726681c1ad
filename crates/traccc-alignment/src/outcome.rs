//! The result of an alignment.

use traccc_model::Conditions;

use crate::beam::BeamProfile;
use crate::parameters::Parameters;
use crate::residuals::{LayerResiduals, Residuals};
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

/// The result of [`align`]. It displays as a summary.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Alignment {
    /// The new conditions, with their errors.
    pub conditions: Conditions,
    /// The number of channels that were newly masked.
    pub noisy_channels: usize,
    /// The number of modules that were newly found to be dead.
    pub dead_modules: usize,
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

impl Alignment {
    /// Returns the result of the converged `parameters`, but for the counts of the occupancy and the iterations. `sums`
    /// and `system` are those of the last iteration, and `tolerance` is that of a replica's solution.
    pub(crate) fn new(
        run: &Run<'_>,
        mut parameters: Parameters,
        sums: &Sums,
        system: &System<'_>,
        tolerance: f64,
        is_telescope: bool,
    ) -> Result<Self, Error> {
        let replicas =
            (0..sums.equations.replicas).map(|replica| system.replica(replica, tolerance));
        let replicas = replicas.collect::<Result<Vec<_>, _>>()?;
        let (moved, aligned) = (
            parameters.moved(&sums.hits),
            priors::leave_undetermined(&mut parameters, &sums.equations, &sums.hits),
        );
        let (mut conditions, mut run) = (parameters.conditions(&moved)?, run.clone());
        set_errors(
            &mut conditions,
            &run.setup.detector,
            &parameters,
            system,
            &replicas,
            &moved,
            &aligned,
        );
        set_beam(&mut conditions, &sums.beam, &replicas);
        run.setup.conditions = conditions.clone();
        let lorentz_layers = parameters
            .layers()
            .filter(|&layer| system.priors[parameters.lorentz(layer)] > 0.0)
            .count();
        Ok(Self {
            conditions,
            noisy_channels: 0,
            dead_modules: 0,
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

/// Gives `conditions` the measured `beam`'s width and centre, and the errors of its line.
fn set_beam(conditions: &mut Conditions, beam: &BeamProfile, replicas: &[Vec<f64>]) {
    let mut along = 0.0;
    if let Some((centre, error)) = beam.centre.estimate() {
        along = centre - conditions.beam_spot[2];
        (conditions.beam_spot[2], conditions.beam_spot_error[2]) =
            (rounded(centre, 4), rounded(error, 4));
    }
    for axis in 0..2 {
        let [position, slope] = [Parameters::BEAM_POSITION + axis, Parameters::BEAM_SLOPE + axis];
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

/// Returns what the last `sums` say of each layer. Fails if a working plane of a telescope has been lost.
fn summarize(
    run: &Run<'_>,
    parameters: &Parameters,
    sums: &Sums,
    is_telescope: bool,
) -> Result<Vec<LayerSummary>, Error> {
    let (detector, conditions) = (&run.setup.detector, &run.setup.conditions);
    let of_layer = |(layer, id @ [volume, number]): (usize, [u64; 2])| {
        let modules = parameters.modules_in(layer);
        let hits: usize = modules.clone().map(|module| sums.hits[module] as usize).sum();
        let is_working = modules
            .clone()
            .any(|module| !conditions.module(detector.geometry().modules()[module].id()).is_dead);
        let efficiency =
            if is_telescope && is_working { efficiency::of_plane(run, layer)? } else { None };
        // A small device has few hits, but has one for most of the tracks that cross it.
        let is_lost = efficiency.map_or(hits == 0, |[matched, crossing]| 5 * matched < crossing);
        if is_telescope && is_working && is_lost {
            return Err(Error::NotConverged(format!(
                "layer {number} of volume {volume} has hits, but they are not on the tracks. Check its axes and its \
                 place in the table of modules, or list it as dead in the conditions"
            )));
        }
        let LayerResiduals { before, after } = sums.residuals[layer].clone();
        let seen_modules = modules.clone().filter(|&module| sums.hits[module] > 0).count();
        Ok(LayerSummary { id, modules: modules.count(), seen_modules, before, after, efficiency })
    };
    detector.layer_ids().into_iter().enumerate().map(of_layer).collect()
}
