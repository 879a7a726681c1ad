//! The built-in sequence of stages. This is the only place that lists them.

use std::any::Any;

use algebra::Scalar;
use traccc_model::config::{Finder, Fitter, Surface};
use traccc_model::results::{Precise, Precision};
use traccc_model::{Error, Given, Input, NavigatorKind, Until};

use crate::runtime::{AnyStage, Chain, Placement, SequenceEdit, Setup, Stage};
use crate::{
    ambiguity, analysis, clustering, cosmics, electrons, finder, finding, fitting, given, input,
    planes, propagation, seeding, selections, timing, vertexing,
};

/// The name of the slot, or replaceable group, of all stages between measurements and track candidates.
pub const FINDER: &str = "finder";
/// The name of the slot of the stage that fits the candidates that ambiguity resolution has kept.
pub const FITTER: &str = "fitter";

/// Returns the stages that `setup` needs, in their order.
fn stages<S: Precise>(setup: &Setup) -> Vec<AnyStage> {
    let (config, options, mut stages) = (&setup.config, &setup.options, Vec::new());
    let (until, passes) = (options.until, config.passes.len());
    macro_rules! add {
        ($slot:ident: $($stage:expr),+) => { stages.extend([$(AnyStage::new::<S, _>($stage).in_slot($slot)),+]) };
        ($($stage:expr),+) => { stages.extend([$(AnyStage::new::<S, _>($stage)),+]) };
    }
    match options.input {
        Input::Measurements => add!(given::host::CopyMeasurements, given::host::ImportMeasurements),
        Input::Raw => add!(input::host::CopyRecords, input::host::Decode),
        _ => add!(input::host::CopyCells),
    }
    let has_time = setup.detector.has_time();
    if options.input != Input::Measurements {
        add!(clustering::host::Sort, clustering::host::Label);
        if has_time {
            add!(timing::host::TimeCells);
        }
        add!(clustering::host::Measure);
    } else if has_time {
        add!(timing::host::ImportTimes);
    }
    if config.dedx.enabled {
        add!(analysis::host::ChargeClusters);
    }
    if config.fit.alignment_error > 0.0 {
        add!(clustering::host::Widen);
    }
    let has_seeds = config.finder == Finder::Collisions || options.given.is_some();
    if until == Until::Spacepoints || (until > Until::Spacepoints && has_seeds) {
        add!(FINDER: seeding::host::FormSpacepoints);
        if options.regions {
            add!(FINDER: seeding::regions::host::ApplyRegions);
        }
    }
    for pass in (0..passes).filter(|_| until >= Until::Seeds && has_seeds) {
        match options.given {
            Some(_) => add!(FINDER: given::host::CopyLists, given::host::ImportLists),
            None if pass == 0 => {
                add!(FINDER: seeding::host::BinSpacepoints, seeding::host::FindSeeds(0))
            }
            None => add!(FINDER: seeding::host::UpdateGrid, seeding::host::FindSeeds(pass)),
        }
        if options.given == Some(Given::Tracks) {
            add!(FINDER: given::host::Prefit);
        } else if until >= Until::Tracks || pass + 1 < passes {
            add!(FINDER: finding::host::FindTracks(pass));
        }
    }
    if until >= Until::Tracks {
        if config.finder == Finder::Cosmics && !has_seeds
            || finder::has_cosmics_among_collisions(setup)
        {
            add!(FINDER: cosmics::host::FindCosmicRays);
        } else if !has_seeds {
            add!(FINDER: planes::host::FindInPlanes);
        }
        add!(ambiguity::host::Resolve);
        add!(FITTER: fitting::host::KalmanFit);
        if fitting::host::is_interpolated(setup) {
            add!(FITTER: fitting::surfaces::host::Interpolate);
        }
        if config.fit.fitter == Fitter::Gsf {
            add!(FITTER: electrons::host::GaussianSumFit);
        }
        if finder::has_ghosts(setup) {
            add!(planes::host::MarkGhosts);
        }
        if !config.planes.under_test.is_empty() {
            add!(FITTER: fitting::surfaces::host::TestDevice);
        }
        if has_time {
            add!(timing::host::TimeTracks);
        }
        if config.dedx.enabled {
            add!(analysis::host::Dedx);
        }
    }
    if until >= Until::Vertices && has_time {
        add!(vertexing::host::TimedVertexing);
    } else if until >= Until::Vertices {
        add!(vertexing::host::PrimaryVertexing);
    }
    if until >= Until::Tracks && !config.extrapolation.surfaces.is_empty() {
        add!(analysis::host::Extrapolate);
    }
    if options.secondary_vertices
        || (until >= Until::Selections && config.selections.has_pair_lines())
    {
        add!(vertexing::host::SecondaryVertexing);
        if let Some(mass) = config.secondary_vertices.leading_mass {
            add!(vertexing::host::RefitSecondaries(mass));
        }
    }
    if until >= Until::Selections {
        add!(selections::host::Select);
    }
    stages
}

/// Returns a copy of `setup` in which the finder and the reference plane are chosen.
fn with_finder(setup: &Setup) -> Result<Setup, Error> {
    let mut setup = setup.clone();
    setup.config.finder = finder::choose(&setup);
    setup.options.reference_plane = finder::reference_plane(&setup)?;
    Ok(setup)
}

/// Returns the last stage that the chain of `setup` can have: tracks on a reference plane make no vertices.
///
/// # Errors
///
/// The settings of the finder do not suit the detector.
pub fn last_stage(setup: &Setup) -> Result<Until, Error> {
    let has_plane = with_finder(setup)?.options.reference_plane.is_some();
    Ok(if has_plane { Until::Tracks } else { Until::Selections })
}

/// Fails if the options of `setup` ask for something that its finder does not make.
fn check_finder(Setup { config, options, .. }: &Setup) -> Result<(), Error> {
    if options.reference_plane.is_some()
        && (options.until > Until::Tracks || options.secondary_vertices)
    {
        Err(Error::Input(
            "tracks on a reference plane, as in a telescope, make no vertices: end the chain at tracks",
        ))
    } else if config.finder != Finder::Collisions
        && options.given.is_none()
        && options.until == Until::Seeds
    {
        Err(Error::Input("only the finder for collisions makes seeds: go on to tracks"))
    } else if matches!(config.finder, Finder::Telescope | Finder::Forward)
        && options.given == Some(Given::Seeds)
    {
        Err(Error::Input(
            "seeds cannot be followed in a row of planes: give whole tracks, or nothing",
        ))
    } else if config.finder == Finder::Telescope && options.navigator == Some(NavigatorKind::Layers)
    {
        Err(Error::Input("a telescope needs the portal navigator"))
    } else {
        Ok(())
    }
}

/// Fails if `setup` asks for electrons, dE/dx, regions of interest or surfaces that its chain cannot give.
fn check_requests(setup @ Setup { config, options, .. }: &Setup) -> Result<(), Error> {
    let has_tracks = options.until >= Until::Tracks;
    let is_gsf = config.fit.fitter == Fitter::Gsf && has_tracks;
    let wants = |surface| has_tracks && config.extrapolation.surfaces.contains(&surface);
    let has_no_perigee = options.reference_plane.is_some();
    Err(Error::Input(if is_gsf && finder::is_field_off(setup) {
        "the Gaussian-sum filter needs a magnetic field, without which no loss of energy shows"
    } else if is_gsf
        && (has_no_perigee || matches!(config.finder, Finder::Cosmics | Finder::Telescope))
    {
        "the Gaussian-sum filter is for tracks from a beam line, not for a reference plane or cosmic rays"
    } else if is_gsf && (options.states || !config.planes.under_test.is_empty()) {
        "the Gaussian-sum filter makes no states between the hits: use the Kalman fitter, or extrapolate"
    } else if config.dedx.enabled && options.input == Input::Measurements {
        "dE/dx needs the charges of cells, and the input is measurements"
    } else if options.regions
        && (config.finder != Finder::Collisions
            || options.given.is_some()
            || options.until < Until::Seeds)
    {
        "regions of interest confine the seeding of the finder for collisions, which this chain does not run"
    } else if has_no_perigee && (wants(Surface::BeamLine {}) || wants(Surface::PrimaryVertex {})) {
        "tracks on a reference plane have no beam line and no vertex to be extrapolated to"
    } else if wants(Surface::PrimaryVertex {}) && options.until < Until::Vertices {
        "to extrapolate tracks to their primary vertex, the chain must go on to vertices"
    } else {
        return Ok(());
    }))
}

/// The greatest `fit.start_inflation` in a spectrometer. Across its magnet, a broader start leaves the smoother no
/// digits in single precision.
const MAX_FORWARD_INFLATION: f64 = 50.0;
/// The least width of the beam that vertexing assumes, in mm.
const MIN_BEAM_WIDTH: f64 = 1e-3;

/// Checks `setup`, and returns a copy in which the finder, the navigator and the stepper are chosen, and the
/// options for results agree with the last stage. With given seeds or tracks, only the last pass is kept.
pub(crate) fn resolved(setup: &Setup) -> Result<Setup, Error> {
    setup.check()?;
    let mut setup = with_finder(setup)?;
    check_finder(&setup)?;
    check_requests(&setup)?;
    setup.conditions = setup.conditions.in_field(&setup.field);
    let (navigator, stepper) =
        (propagation::choose_navigator(&setup), propagation::choose_stepper(&setup)?);
    let geometry = setup.detector.geometry();
    let (modules, layers) =
        (geometry.modules().len() as u32, geometry.layers().len().min(100) as u32);
    if finder::has_ghosts(&setup) {
        // Tracks may share their whole line in one view.
        setup.config.ambiguity.min_own_hits = setup.config.ambiguity.min_own_hits.min(3);
    }
    let Setup { config, options, conditions, .. } = &mut setup;
    if config.finder == Finder::Forward {
        config.fit.start_inflation = config.fit.start_inflation.lesser(MAX_FORWARD_INFLATION);
    }
    if config.finder == Finder::Telescope && config.propagation.max_mass > 0.0 {
        // The fit allows a slow particle to scatter 1/β times more, which is at least its mass over its momentum.
        let mass = config.planes.tail_factor * config.fit.assumed_momentum;
        config.propagation.max_mass = config.propagation.max_mass.greater(mass);
    }
    if config.fit.fitter == Fitter::Gsf {
        // The Kalman fit only prepares the tracks. It must not take a loss of energy for a wrong hit or a kink.
        config.propagation.mass = electrons::host::ELECTRON_MASS;
        (config.fit.max_outliers, config.fit.kink_chi2, config.fit.heavy_chi2) = (0, 1e6, 1e6);
    }
    if let Some(width) = conditions.beam_width {
        config.primary_vertices.beam_width = width.greater(MIN_BEAM_WIDTH);
    }
    (options.navigator, options.stepper) = (Some(navigator), Some(stepper));
    if options.given.is_some() {
        config.passes.drain(..config.passes.len() - 1);
    } else if matches!(config.finder, Finder::Telescope | Finder::Forward) {
        // Each measurement has room for a hit list, which must hold a hit of every layer and a few overlaps.
        config.finding.max_hits = config.finding.max_hits.max(layers + layers / 8).min(modules);
    }
    options.candidates &= options.until >= Until::Tracks && options.given != Some(Given::Tracks);
    options.measurements |= options.until < Until::Tracks || options.candidates;
    options.states &= options.until >= Until::Tracks;
    options.secondary_vertices &= options.until >= Until::Vertices;
    Ok(setup)
}

/// Builds the chain of `setup`. `preset` has constants that a back end has made itself, such as a field in
/// a texture.
///
/// It is not generic, so that the CPU's kernels are compiled once, in this crate.
///
/// # Errors
///
/// A setting is out of range, parts of the setup do not fit each other, or a user's stage does not fit its place.
pub fn chain(setup: &Setup, preset: Vec<Box<dyn Any + Send + Sync>>) -> Result<Chain, Error> {
    let setup = resolved(setup)?;
    let stages = match setup.options.precision {
        Precision::F32 => stages::<f32>(&setup),
        _ => stages::<f64>(&setup),
    };
    Chain::new(setup, stages, preset)
}

/// Returns the stage that estimates the fit's initial track parameters from a candidate's hits.
fn prefit(precision: Precision) -> AnyStage {
    match precision {
        Precision::F32 => AnyStage::new::<f32, _>(given::host::Prefit),
        _ => AnyStage::new::<f64, _>(given::host::Prefit),
    }
}

/// Returns the edit that puts `stage` in the place of the stages or the slot called `name`.
///
/// A finder gives only lists of hits, so a stage that estimates their initial parameters follows it.
pub fn replacement<S: Precise>(name: &str, stage: impl Stage<S>) -> SequenceEdit {
    SequenceEdit {
        placement: Placement::InPlaceOf(name.into()),
        stage: AnyStage::new(stage),
        followers: Vec::from_iter((name == FINDER).then(|| prefit(S::PRECISION))),
    }
}
