//! The iteration of an alignment.

use algebra::Transform3;
use traccc_model::config::Finder;
use traccc_model::{Conditions, Input, TrackLayout};

use crate::beam::BeamProfile;
use crate::options::MAX_START_ERROR;
use crate::outcome::LastIteration;
use crate::parameters::Parameters;
use crate::response::Response;
use crate::run::Run;
use crate::solver::System;
use crate::sums::{Stage, sum_tracks};
use crate::{
    Alignment, Error, Iteration, LorentzShifts, Options, check_sample, correlations, occupancy,
    priors,
};

/// The factor by which the added error of the hits falls in an iteration, and the value below which it ends, in mm.
const NARROWING: f64 = 3.0;
const MIN_ADDED_ERROR: f64 = 0.01;
/// The rotation that a telescope's planes may have at the start, as a standard deviation in rad.
const PLANE_ROTATION: f64 = 0.005;
/// The width that the beam line is given until it has been found, and the least that it is ever given, in mm.
const FIRST_BEAM_WIDTH: f64 = 1.0;
const MIN_BEAM_WIDTH: f64 = 0.005;
/// The least divergence that a test beam is given, in rad.
const MIN_DIVERGENCE: f64 = 1e-4;
/// The eigenvalue below which a mode of the layers is weak, and the same in a telescope, whose tracks are straight.
const WEAK_MODE: f64 = 1e-3;
const WEAK_MODE_IN_TELESCOPE: f64 = 1e-8;
/// The length of a step below which the iteration has converged: its root mean square in standard deviations.
const CONVERGED_STEP: f64 = 0.5;
/// The χ² for each parameter that a solution may leave: in a final iteration, and in any other or for a replica.
const FINAL_TOLERANCE: f64 = 1e-7;
const TOLERANCE: f64 = 1e-6;
/// The least fraction of the first iteration's tracks in an event that later ones must find.
const MIN_KEPT_TRACKS: f64 = 0.2;

/// Checks the `runs`, and returns them as they are reconstructed, with the layout of each.
pub(crate) fn prepare<'a>(
    runs: &[Run<'a>],
    options: &Options,
) -> Result<(Vec<Run<'a>>, Vec<TrackLayout>), Error> {
    options.check()?;
    let Some(first) = runs.first() else { return check_sample(0, 0).map(|()| Default::default()) };
    if runs.iter().any(|run| run.setup.detector.fingerprint() != first.setup.detector.fingerprint())
    {
        return Err(Error::Options("all runs must be of one detector".into()));
    }
    runs.iter().map(|run| run.prepared(options.min_pt)).collect()
}

/// Aligns a detector with the tracks of `runs`, starting from the conditions of the first. It also finds noisy
/// channels, dead modules and the beam line. `progress` is called after each iteration.
///
/// # Errors
///
/// The sample is too small, the fit does not converge, an option is invalid, or an event cannot be read or
/// reconstructed.
pub fn align(
    runs: &[Run<'_>],
    options: &Options,
    mut progress: impl FnMut(&Iteration),
) -> Result<Alignment, Error> {
    let (mut runs, layouts) = prepare(runs, options)?;
    let mut start = runs[0].setup.conditions.clone();
    let occupancy = occupancy::survey(&runs, &mut start, options.masks_noise)?;
    let lorentz_shifts = choose_lorentz_field(&runs, &mut start);
    runs[0].setup.conditions = start.clone();
    let mut parameters = Parameters::new(
        &runs[0].setup.detector,
        start,
        &layouts[0],
        options,
        lorentz_shifts,
        runs.len(),
    )?;
    let test_beam = layouts[0].reference_plane.filter(|_| layouts[0].finder == Finder::Telescope);
    let (mut stage, weak_mode) = match test_beam {
        Some(plane) => (
            align_coarsely(&runs[0], &plane.placement(), &mut parameters, options)?,
            WEAK_MODE_IN_TELESCOPE,
        ),
        None => (
            Stage {
                added_error: options.start_error,
                with_modules: false,
                beam_spread: Some(FIRST_BEAM_WIDTH),
            },
            WEAK_MODE,
        ),
    };

    let (mut iterations, mut moved) =
        (Vec::<Iteration>::new(), vec![true; parameters.layer_of_module.len()]);
    while iterations.len() < options.max_iterations {
        let conditions = parameters.conditions(&moved)?;
        for (index, run) in runs.iter_mut().enumerate() {
            (run.setup.conditions, run.setup.config.fit.alignment_error) =
                (conditions.clone(), stage.added_error);
            parameters.set_beam_line(index, &mut run.setup.conditions);
        }
        let sums = sum_tracks(&runs, &layouts, &parameters, options, stage)?;
        if iterations
            .first()
            .is_some_and(|first| sums.tracks_per_event < MIN_KEPT_TRACKS * first.tracks_per_event)
        {
            return Err(Error::NotConverged(
                "most tracks are lost as the errors narrow. Try another start error".into(),
            ));
        } else if stage.is_final() || iterations.is_empty() {
            check_sample(sums.tracks, parameters.layers().len())?;
        }

        let priors = priors::priors(&parameters, &sums.equations, stage.is_final());
        let system = System::new(
            &sums.equations,
            &parameters,
            priors,
            weak_mode,
            stage.is_final() && test_beam.is_none(),
        )?;
        let fitted = system.priors.iter().filter(|&&prior| prior > 0.0).count();
        let tolerance = if stage.is_final() { FINAL_TOLERANCE } else { TOLERANCE };
        let (values, length) = system.minimum(&parameters.values, tolerance * fitted as f64)?;
        let shift = typical_shift(&parameters, &values, &sums.hits);
        (parameters.values, moved) = (values, parameters.moved(&sums.hits));
        let iteration = Iteration {
            added_error: stage.added_error,
            events: sums.events,
            tracks: sums.tracks,
            chi2_per_ndf: sums.chi2[0] / sums.chi2[1],
            parameters: fitted,
            step: (length / fitted.max(1) as f64).sqrt(),
            tracks_per_event: sums.tracks_per_event,
        };
        progress(&iteration);
        iterations.push(iteration);
        if stage.is_final() && iteration.step < CONVERGED_STEP {
            // The errors are those that this sample alone leaves. Narrow priors would hide them if the start is from it too.
            let priors = priors::priors(&parameters, &sums.equations, false);
            let system = System::new(&sums.equations, &parameters, priors, weak_mode, false)?;
            let response = Response::of(&runs[0], &layouts[0], options.min_pt, &occupancy)?;
            let last = LastIteration {
                sums: &sums,
                system: &system,
                tolerance: TOLERANCE * fitted as f64,
            };
            let alignment =
                Alignment::new(&runs[0], parameters, &last, &response, test_beam.is_some())?;
            return Ok(Alignment {
                noisy_channels: occupancy.noisy_channels,
                iterations,
                ..alignment
            });
        }
        stage = next_stage(
            stage,
            &runs[0],
            &sums.beams,
            shift,
            parameters.has_modules(),
            test_beam.is_some(),
        );
    }
    Err(Error::NotConverged(format!(
        "the constants still change after {} iterations",
        iterations.len()
    )))
}

/// Brings the planes of a telescope roughly in line with a beam along the axis w of `beam`. Returns the first stage.
fn align_coarsely(
    run: &Run<'_>,
    beam: &Transform3<f64>,
    parameters: &mut Parameters,
    options: &Options,
) -> Result<Stage, Error> {
    let fixed =
        if parameters.fixed_layers.is_empty() { vec![0] } else { parameters.fixed_layers.clone() };
    for (layer, shift) in correlations::coarse_shifts(run, beam, &fixed)?.into_iter().enumerate() {
        parameters.shift_layer(layer, shift, beam.w);
    }
    Ok(Stage {
        added_error: options
            .start_error
            .max(PLANE_ROTATION * parameters.greatest_radius)
            .min(MAX_START_ERROR),
        with_modules: false,
        // Two references fix the shear and the twist of a telescope. With one, the beam's direction does.
        beam_spread: (fixed.len() < 2).then_some(run.setup.config.planes.beam_divergence),
    })
}

/// Returns whether `runs` can measure Lorentz shifts. If so, `conditions` get the field that those are given for.
fn choose_lorentz_field(runs: &[Run<'_>], conditions: &mut Conditions) -> LorentzShifts {
    let Some(with_field) =
        runs.iter().find(|run| run.has_solenoid() && run.setup.input != Input::Measurements)
    else {
        return LorentzShifts::Absent;
    };
    let field = with_field.central_field();
    if runs.iter().all(|run| (run.central_field() / field - 1.0).abs() < 0.1) {
        return LorentzShifts::InAlignment;
    }
    conditions.lorentz_field.get_or_insert(field);
    LorentzShifts::Measured(0)
}

/// Returns the assumptions after an iteration at `stage`, which has seen these `beams` and has moved the modules by a
/// typical `shift` in mm.
fn next_stage(
    stage: Stage,
    run: &Run<'_>,
    beams: &[BeamProfile],
    shift: f64,
    has_modules: bool,
    is_telescope: bool,
) -> Stage {
    let is_held = (has_modules && !stage.with_modules) || shift > 1.5 * stage.added_error;
    let added_error = match stage.added_error / NARROWING {
        _ if is_held => stage.added_error,
        narrowed if narrowed < MIN_ADDED_ERROR => 0.0,
        narrowed => narrowed,
    };
    let stated =
        run.setup.conditions.beam_width.unwrap_or(run.setup.config.primary_vertices.beam_width);
    let widest = beams
        .iter()
        .filter_map(BeamProfile::width)
        .map(|(width, error)| width + error)
        .reduce(f64::max);
    let width = widest.unwrap_or(stated).max(MIN_BEAM_WIDTH).hypot(added_error);
    let beam_spread = stage.beam_spread.map(|spread| match is_telescope {
        true => beams[0].divergence().unwrap_or(spread).max(MIN_DIVERGENCE),
        false => width,
    });
    Stage { added_error, with_modules: has_modules, beam_spread }
}

/// Returns the root mean square distance by which the new `values` move the modules that have `hits`, in their
/// planes, in mm.
fn typical_shift(parameters: &Parameters, values: &[f64], hits: &[u32]) -> f64 {
    let step = Vec::from_iter(values.iter().zip(&parameters.values).map(|(new, old)| new - old));
    let squares = hits.iter().enumerate().map(|(module, &hits)| {
        let [u, v, ..] = parameters.constants(module, &step);
        f64::from(hits) * 0.5 * (u * u + v * v)
    });
    (squares.sum::<f64>() / hits.iter().map(|&hits| f64::from(hits)).sum::<f64>()).sqrt()
}
