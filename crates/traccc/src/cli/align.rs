//! `traccc align`: derives conditions from tracks.

use std::path::PathBuf;

use crate::alignment::{self, Fixed, Freedom, Options, Run};
use crate::{Until, io};
use anyhow::{Result, ensure};

use crate::cli::flags::{ChainArgs, start_reconstructor};
use crate::cli::input::Input;
use crate::cli::outputs::Overwrite;

const RUNS: &str = "Further runs";
const FIT: &str = "Alignment";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Write the conditions to this TOML file, for use with --conditions
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Write a report with the residuals before and after to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the tracks under the new conditions to this file, as records for Millepede II
    #[arg(long, value_name = "FILE")]
    mille: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
    /// Also use these events, which are like INPUT. May be repeated, like the next three
    #[arg(long, value_name = "INPUT", help_heading = RUNS)]
    also: Vec<PathBuf>,
    /// Also use these events of cosmic rays, in the same field
    #[arg(long, value_name = "INPUT", help_heading = RUNS)]
    cosmics: Vec<PathBuf>,
    /// Also use these events, which are like INPUT but were taken with the magnet off
    #[arg(long, value_name = "INPUT", help_heading = RUNS)]
    magnet_off: Vec<PathBuf>,
    /// Also use these events of cosmic rays, taken with the magnet off
    #[arg(long, value_name = "INPUT", help_heading = RUNS)]
    cosmics_magnet_off: Vec<PathBuf>,
    /// Degrees of freedom of each layer: all, none, or a list of u, v, w, ru, rv, rw [default: all; u,v,rw in a row of planes]
    #[arg(long, value_name = "LIST", help_heading = FIT)]
    layer_freedom: Option<Freedom>,
    /// Degrees of freedom of each module within its layer
    #[arg(long, value_name = "LIST", default_value = "u,v,rw", help_heading = FIT)]
    module_freedom: Freedom,
    /// Hold these modules or layers in place [default: the first plane of a telescope]
    #[arg(long, value_name = "ID|VOLUME:LAYER,…", value_delimiter = ',', help_heading = FIT)]
    fix: Vec<Fixed>,
    /// Standard deviation by which modules may be out of place at the start, in mm
    #[arg(long, value_name = "MM", default_value_t = Options::default().start_error, help_heading = FIT)]
    start_error: f64,
    /// Least pT of the tracks that are used, in GeV, where a solenoid measures it
    #[arg(long, value_name = "GEV", default_value_t = Options::default().min_pt, help_heading = FIT)]
    min_pt: f64,
    /// Mask no further channels
    #[arg(long, help_heading = FIT)]
    no_masks: bool,
    /// Give up after this many iterations
    #[arg(long, value_name = "N", default_value_t = Options::default().max_iterations, help_heading = FIT)]
    max_iterations: usize,
    #[command(flatten)]
    chain: ChainArgs,
}

impl Args {
    fn options(&self) -> Options {
        let mut options = Options::default();
        (options.layers, options.modules, options.fixed) =
            (self.layer_freedom, self.module_freedom, self.fix.clone());
        (options.start_error, options.min_pt, options.max_iterations) =
            (self.start_error, self.min_pt, self.max_iterations);
        options.masks_noise = !self.no_masks;
        options
    }

    /// Returns the path of each further run, whether it is of cosmic rays, and whether the magnet was off.
    fn further_runs(&self) -> Vec<(&PathBuf, bool, bool)> {
        let kinds = [
            (&self.also, false, false),
            (&self.cosmics, true, false),
            (&self.magnet_off, false, true),
            (&self.cosmics_magnet_off, true, true),
        ];
        kinds
            .into_iter()
            .flat_map(|(paths, is_cosmic, is_off)| {
                paths.iter().map(move |path| (path, is_cosmic, is_off))
            })
            .collect()
    }
}

pub fn run(args: &Args) -> Result<()> {
    let prepared = args.chain.prepare(&args.input, Until::Tracks)?;
    ensure!(
        !matches!(prepared.form, io::EventKind::Hits { .. }),
        "--from hits gives positions in space, which no alignment can change; give cells or measurements"
    );
    let (detector, further) = (&prepared.apparatus.detector, args.further_runs());
    let inputs = further.iter().map(|run| run.0.clone()).chain(args.input.path().map(Into::into));
    let outputs = args.overwrite.protecting(inputs.chain(prepared.files()));
    let paths = Vec::from_iter(
        [Some(&args.output), args.html.as_ref(), args.mille.as_ref()].into_iter().flatten(),
    );
    crate::cli::outputs::check_places(&paths)?;
    args.mille.iter().chain([&args.output]).try_for_each(|path| outputs.check_new_data(path))?;
    args.html.iter().try_for_each(|path| outputs.check_report(path))?;

    let sources = further.iter().map(|run| io::EventSource::open(run.0, &prepared.form, detector));
    let sources = sources.collect::<Result<Vec<_>, _>>()?;
    let mut runs = vec![Run::new(&prepared.builder, &prepared.events)];
    for (source, (_, is_cosmic, is_off)) in sources.iter().zip(further) {
        runs.push(Run::new(&prepared.builder, source).cosmics(is_cosmic).magnet_off(is_off));
    }
    start_reconstructor(&prepared.builder)?;
    let options = args.options();
    let alignment = alignment::align(&runs, &options, |iteration| note!("{iteration}"))?;

    if let Some(path) = &args.mille {
        outputs.write_data(path, |out| {
            alignment::write_mille(out, &runs, &options, &alignment.conditions)
                .map(drop)
                .map_err(std::io::Error::other)
        })?;
    }
    outputs.write_data(&args.output, |out| {
        io::write_conditions(out, &alignment.conditions, detector)
    })?;
    args.html.iter().try_for_each(|path| outputs.write_report(path, &alignment.html()))?;
    crate::cli::print(&format!("{}{alignment}", prepared.apparatus))
}
