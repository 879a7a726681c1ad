//! `traccc validate`: compares results with the simulated truth, and writes reports.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::io::output::would_replace;
use anyhow::{Context, Result, bail};
use traccc_validation::{Cuts, Validation};

use crate::cli::flags::{TargetParticleArgs, non_negative};
use crate::cli::outputs::Overwrite;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: TargetParticleArgs,
    /// Folder of the results for those events: seeds, tracks, track parameters, vertices or trigger
    /// decisions. Give one folder per shard if they are separate
    #[arg(required = true)]
    results: Vec<PathBuf>,
    /// Name of RESULTS in the report [default: the folder's name]
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// Show other results for the same events beside RESULTS
    #[arg(long, value_name = "OTHER_RESULTS")]
    compare: Option<PathBuf>,
    /// Name of OTHER_RESULTS in the report [default: the folder's name]
    #[arg(long, value_name = "NAME", requires = "compare")]
    compare_label: Option<String>,
    /// Evaluate the fits only for particles that the results in this folder have found too. May be
    /// repeated
    #[arg(long, value_name = "DIR")]
    common: Vec<PathBuf>,
    /// Minimum number of target particles for a collision to count as findable
    #[arg(long, value_name = "N", default_value_t = Cuts::default().vertex_tracks)]
    vertex_tracks: usize,
    /// Maximum distance in z between a reconstructed vertex and the collision that it is matched to
    #[arg(long, value_name = "MM", value_parser = non_negative, default_value_t = Cuts::default().vertex_dz)]
    vertex_dz: f64,
    /// Minimum pT of the jets near whose axes the efficiency is measured
    #[arg(long, value_name = "GEV", value_parser = non_negative, default_value_t = Cuts::default().jet_pt)]
    jet_pt: f64,
    /// Minimum momentum of a target that passes through a spectrometer's magnet
    #[arg(long, value_name = "GEV", value_parser = non_negative, default_value_t = Cuts::default().magnet_p)]
    magnet_p: f64,
    /// Write all results of the validation, overall and in bins, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a report with plots as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a CSV table of the lost particles, each with the stage that lost it
    #[arg(long, value_name = "FILE")]
    lost: Option<PathBuf>,
    /// Write each plot as an SVG file into this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
}

pub fn run(args: &Args) -> Result<()> {
    let folders = args.results.iter().chain(&args.compare).chain(&args.common);
    let outputs =
        args.overwrite.protecting(folders.map(PathBuf::as_path).chain([args.targets.path()]));
    let mut files = HashMap::new();
    for (flag, path) in [("--json", &args.json), ("--html", &args.html), ("--lost", &args.lost)] {
        let Some(path) = path else { continue };
        outputs.check_report(path)?;
        let is_file = !path.exists() || would_replace(path);
        if is_file && let Some(other) = files.insert(std::path::absolute(path)?, flag) {
            bail!("{other} and {flag} name the same file");
        }
    }

    let mut cuts = args.targets.cuts(Cuts::for_results(&args.results[0]));
    (cuts.vertex_tracks, cuts.vertex_dz) = (args.vertex_tracks, args.vertex_dz);
    (cuts.jet_pt, cuts.magnet_p) = (args.jet_pt, args.magnet_p);
    let first = Validation::new(&args.results[0]).cuts(cuts);
    let mut validation = args.results[1..].iter().fold(first, Validation::shard);
    if let Some(label) = &args.label {
        validation = validation.label(label);
    }
    if let Some(other) = &args.compare {
        let label = args.compare_label.clone().unwrap_or_else(|| other.display().to_string());
        validation = validation.compare(other, label);
    }
    let report =
        args.common.iter().fold(validation, Validation::common).run(&args.targets.events()?)?;

    crate::cli::print(&report.to_string())?;
    if let Some(path) = &args.json {
        outputs.write_report(path, &report.json())?;
    }
    if let Some(path) = &args.html {
        outputs.write_report(path, &report.html())?;
    }
    if let Some(path) = &args.lost {
        let table = report.lost_particles().context("--lost needs results with tracks")?;
        outputs.write_report(path, &table)?;
    }
    if let Some(folder) = &args.plots {
        outputs.write_reports(folder, &report.plots())?;
    }
    Ok(())
}
