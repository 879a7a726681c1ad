//! `traccc calibrate`: derives cluster position errors from tracks or from truth, and material from tracks.

use std::path::{Path, PathBuf};

use crate::alignment::{self, Run};
use crate::config::Finder;
use crate::{Backend, Calibration, Calibrator, ReconstructorBuilder, Until, io};
use anyhow::{Context, Result, ensure};
use indicatif::ProgressIterator;
use traccc_validation::Events;

use crate::cli::flags::{ChainArgs, start_reconstructor};
use crate::cli::input::{Input, Window};
use crate::cli::outputs::{Overwrite, check_places};

#[derive(clap::Args)]
pub struct Args {
    /// The events, in any form that reco reads. If they are a folder with truth, cluster errors are learnt from that
    #[arg(value_name = "EVENTS")]
    input: PathBuf,
    #[command(flatten)]
    window: Window,
    /// Write the table of cluster errors to this file, for use with --calibration
    #[arg(short, long, value_name = "FILE", required_unless_present = "material_output")]
    output: Option<PathBuf>,
    /// Write the material of each layer to this file, for use with --material
    #[arg(long, value_name = "FILE")]
    material_output: Option<PathBuf>,
    /// Learn the cluster errors from tracks, even if the events have truth
    #[arg(long)]
    no_truth: bool,
    /// Minimum pT of the particles or tracks that are used, in GeV; softer ones bend within a sensor
    #[arg(long, default_value_t = 0.3)]
    min_pt: f64,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    chain: ChainArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let paths = Vec::from_iter(args.output.iter().chain(&args.material_output));
    check_places(&paths)?;
    let outputs =
        args.overwrite.protecting(args.chain.paths().into_iter().chain([args.input.clone()]));
    paths.iter().try_for_each(|path| outputs.check_data(path))?;
    let (mut calibration, mut material, mut summary) = (None, None, String::new());
    if args.output.is_some() && !args.no_truth && has_truth(&args.input) {
        let (learnt, hits) = from_truth(args)?;
        summary = format!("{} kinds of cluster, from {hits} hits\n", learnt.entries().len());
        calibration = Some(learnt);
    }
    if calibration.is_none() || args.material_output.is_some() {
        let prepared = args.chain.prepare_for_material(&Input::within(&args.input, args.window))?;
        paths.iter().try_for_each(|path| outputs.check_new_data(path))?;
        ensure!(
            args.output.is_none() || matches!(prepared.form, io::EventKind::Cells),
            "cluster errors are learnt from cells; with --from {}, give only --material-output",
            prepared.form.name()
        );
        ensure!(
            args.material_output.is_none() || !args.chain.has_detray_json(),
            "--material-output writes a table for a surfaces CSV; detray JSON has its own material"
        );
        let is_telescope =
            start_reconstructor(&prepared.builder)?.track_layout().finder == Finder::Telescope;
        ensure!(
            args.material_output.is_none()
                || !is_telescope
                || args.chain.states_momentum(&prepared),
            "a telescope's material follows from the beam's momentum; give --set fit.assumed_momentum=GEV"
        );
        let learnt =
            alignment::calibrate(&Run::new(&prepared.builder, &prepared.events), args.min_pt)?;
        if learnt.seems_misaligned {
            note!(
                "warning: the modules seem to be out of place, and the results include that. Give the --conditions of `traccc align`"
            );
        }
        if calibration.is_none() && args.output.is_some() {
            let entries = learnt.calibration.entries().len();
            ensure!(
                entries > 0,
                "no kind of cluster was seen often enough; the modules need a thickness and more than one cell"
            );
            ensure!(
                !is_mostly_coarse(&learnt.calibration),
                "most clusters are more than a cell from their tracks; give the --conditions of `traccc align`"
            );
            summary += &format!("{entries} kinds of cluster, from {} tracks\n", learnt.tracks);
            calibration = Some(learnt.calibration);
        }
        if args.material_output.is_some() {
            let layers = learnt.material.context("the material cannot be learnt with the magnet off, since the momenta are not known")?;
            summary +=
                &format!("{} pieces of material, from {} tracks\n", layers.len(), learnt.tracks);
            material = Some(layers);
        }
    }
    if let Some((path, calibration)) = args.output.as_ref().zip(calibration) {
        outputs.write_data(path, |out| io::write_calibration(out, &calibration))?;
    }
    if let Some((path, layers)) = args.material_output.as_ref().zip(material) {
        outputs.write_data(path, |out| io::write_material(out, &layers))?;
    }
    crate::cli::print(&summary)
}

/// Returns whether half of the errors of `calibration` are above a cell, which no sensor's are.
fn is_mostly_coarse(calibration: &Calibration) -> bool {
    2 * calibration.entries().filter(|entry| entry.error > 1.0).count()
        >= calibration.entries().len()
}

/// Returns whether `events` is a folder with particles and their true hits.
fn has_truth(events: &Path) -> bool {
    Events::open(events).is_ok() && io::find_events(events, "hits").is_ok()
}

/// Returns the cluster errors from the truth of the events, and the number of hits that were used.
fn from_truth(args: &Args) -> Result<(Calibration, usize)> {
    let (truth, apparatus) = (Events::open(&args.input)?, args.chain.for_clustering(&args.input)?);
    let (detector, conditions) = (apparatus.detector.clone(), apparatus.conditions.clone());
    let clustering = ReconstructorBuilder::from_apparatus(&apparatus)
        .backend(Backend::Cpu)
        .until(Until::Measurements)
        .build()?;
    let (mut calibrator, mut hits) = (Calibrator::new(&detector).with_conditions(conditions), 0);
    for file in io::find_events(&args.input, "cells")?
        .iter()
        .take(args.window.end())
        .skip(args.window.skip)
        .progress()
    {
        let result = clustering.reconstruct(&io::read_cells(&file.source, &detector)?)?;
        let measurements: Vec<_> = result.measurements().collect();
        let index = io::MeasurementIndex::new(&measurements);
        for hit in truth.true_measurements(file.number)? {
            if libm::hypot(hit.momentum[0], hit.momentum[1]) >= args.min_pt
                && let Some(found) = index.find(hit.geometry_id, hit.local)
            {
                calibrator.add(&measurements[found], hit.position, hit.momentum);
                hits += 1;
            }
        }
    }
    let calibration = calibrator.finish();
    let entries = calibration.entries().len();
    ensure!(
        entries > 0,
        "{}: {hits} hits of particles above --min-pt are too few to learn from; a beam along z needs --min-pt 0",
        args.input.display()
    );
    ensure!(
        !is_mostly_coarse(&calibration),
        "{}: most clusters are more than a cell from their true hits; the detector or --conditions \
         are not those that the events were simulated with",
        args.input.display()
    );
    Ok((calibration, hits))
}
