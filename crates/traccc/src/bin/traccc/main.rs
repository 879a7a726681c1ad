//! The `traccc` program.

mod bench;
mod calibrate;
mod convert;
mod detector;
mod folder;
mod given;
mod gun;
mod host;
mod input;
mod interrupt;
mod journal;
mod pipeline;
mod rates;
mod reco;
mod setup;
mod simulate;
mod submission;
mod summary;
mod targets;
mod truth;
mod validate;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};

/// A charged-particle tracker: detector cells in, fitted tracks and vertices out, with the same bits on an NVIDIA
/// GPU and on a CPU.
#[derive(Parser)]
#[command(name = "traccc", version)]
enum Command {
    /// Reconstruct events, and print what was found
    Reco(reco::Args),
    /// Time the chain, from cells in memory to fitted tracks in memory
    Bench(bench::Args),
    /// Judge results against the truth: efficiency, fakes, resolutions and pulls
    Validate(validate::Args),
    /// Simulate events with their truth, from a particle gun, a particle CSV or HepMC3
    Simulate(simulate::Args),
    /// Convert events to or from a raw file, or a field map to another form
    Convert(convert::Args),
    /// Write tracks of Kaggle's events as a submission to the TrackML challenge, and score it
    Submission(submission::Args),
    /// Write the true seeds and tracks of simulated events
    Truth(truth::Args),
    /// Learn cluster errors from simulated events
    Calibrate(calibrate::Args),
    /// Describe, check, draw or export a detector
    #[command(subcommand)]
    Detector(detector::Command),
    /// Print the default configuration as commented TOML
    Config {
        /// Print what this preset changes of it instead
        #[arg(long, default_value = "default")]
        preset: setup::Preset,
    },
}

/// Writes to standard output. A reader that has left, as `head` does, is no error.
fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn progress(events: usize) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} events, {eta} left")?;
    Ok(ProgressBar::new(events as u64).with_style(style))
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Reco(args) => reco::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Config { preset } => print(preset.get().toml()),
        Command::Convert(args) => convert::run(&args),
        Command::Validate(args) => validate::run(&args),
        Command::Calibrate(args) => calibrate::run(&args),
        Command::Detector(command) => detector::run(&command),
        Command::Simulate(args) => simulate::run(&args),
        Command::Submission(args) => submission::run(&args),
        Command::Truth(args) => truth::run(&args),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    error.downcast().map_or(1, interrupt::Interrupted::exit_status).into()
}
