//! `traccc calibrate`: derives cluster position errors from simulated events.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::ProgressIterator;
use traccc::{Backend, Calibrator, ReconstructorBuilder, Until, io};
use traccc_validation::Events;

use crate::flags::DetectorArgs;
use crate::outputs::Overwrite;

#[derive(clap::Args)]
pub struct Args {
    /// Folder of simulated events, with their cells and truth
    events: PathBuf,
    /// Write the table of cluster errors to this file, for use with --calibration
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Minimum pT of the particles that are used, in GeV; softer ones bend within a sensor
    #[arg(long, default_value_t = 0.3)]
    min_pt: f64,
    /// TOML file of the conditions that the events were simulated with
    #[arg(long, value_name = "FILE")]
    conditions: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    detector: DetectorArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let inputs = args.conditions.iter().chain([&args.events]).cloned();
    let outputs = args.overwrite.protecting(inputs.chain(args.detector.paths()));
    outputs.check_data(&args.output)?;
    let truth = Events::open(&args.events)?;
    let apparatus = args.detector.for_clustering(&args.events, args.conditions.as_deref())?;
    let (detector, conditions) = (apparatus.detector.clone(), apparatus.conditions.clone());
    let clustering = ReconstructorBuilder::from_apparatus(&apparatus)
        .backend(Backend::Cpu)
        .until(Until::Measurements)
        .build()?;
    let (mut calibrator, mut hits) = (Calibrator::new(&detector).with_conditions(conditions), 0);
    for file in io::find_events(&args.events, "cells")?.iter().progress() {
        let result = clustering.reconstruct(&io::read_cells(&file.source, &detector)?)?;
        let measurements: Vec<_> = result.measurements().collect();
        let index = io::MeasurementIndex::new(&measurements);
        for hit in truth.true_measurements(file.number)? {
            if hit.momentum[0].hypot(hit.momentum[1]) >= args.min_pt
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
        args.events.display()
    );
    ensure!(
        2 * calibration.entries().filter(|entry| entry.error > 1.0).count() < entries,
        "{}: most clusters are more than a cell from their true hits; the detector or --conditions \
         are not those that the events were simulated with",
        args.events.display()
    );
    outputs.write_data(&args.output, |out| io::write_calibration(out, &calibration))?;
    crate::print(&format!("{entries} kinds of cluster, from {hits} hits\n"))
}
