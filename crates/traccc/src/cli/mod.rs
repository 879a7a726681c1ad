//! The `traccc` program: its commands, and the exit status of each outcome. It is in the library so that the
//! Python package can contain it.
// The standard printing macros panic if their stream is closed or full. Use `console` instead.
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::dbg_macro)]

#[macro_use]
mod console;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod address_space;
mod align;
mod bench;
mod calibrate;
mod convert;
mod detector;
mod devices;
mod display;
mod flags;
mod input;
mod interrupt;
mod outputs;
mod pocl;
mod reco;
mod simulate;
mod submission;
mod truth;
mod validate;

use std::ffi::OsString;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};

use crate::cli::console::{print, progress};

macro_rules! examples {
    ($($arguments:literal),+) => { concat!("Examples:", $("\n  traccc ", $arguments),+) };
}

/// A charged-particle tracker. It reconstructs fitted tracks and vertices from detector cells, with
/// bitwise identical results on a GPU and on a CPU.
#[derive(Parser)]
#[command(name = "traccc", version, after_help = examples!(
    "reco",
    "simulate -o events",
    "reco events -o results",
    "validate events results --html report.html",
    "display events results -o event.html"
))]
struct Program {
    #[command(subcommand)]
    command: Command,
    /// Show the library's log on standard error
    #[arg(short, long, global = true, help_heading = "Logging")]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Reconstruct events, and print a summary of the results
    #[command(after_help = examples!(
        "reco EVENTS -o RESULTS",
        "reco EVENTS --preset fast --set acceptance.min_pt=1.5 --until tracks",
        "reco run.raw --keep accepted -o accepted --shard 0/4"
    ))]
    Reco(reco::Args),
    /// Measure the throughput and latency of reconstruction, without reading or writing files
    #[command(after_help = examples!("bench EVENTS --seconds 1 --json speed.json"))]
    Bench(bench::Args),
    /// Compare results with the simulated truth: efficiency, fake rate, resolutions and pulls
    #[command(after_help = examples!("validate EVENTS RESULTS --pt 1 --html report.html"))]
    Validate(validate::Args),
    /// Draw an event as one HTML page: detector, hits, tracks and vertices
    #[command(after_help = examples!(
        "display EVENTS -o event.html",
        "display EVENTS RESULTS --event 1 -o event.html"
    ))]
    Display(display::Args),
    /// Simulate events with their truth, from a particle gun, a particle CSV or HepMC3
    #[command(after_help = examples!("simulate -o gun --events 2 --seed 7"))]
    Simulate(simulate::Args),
    /// Convert events to or from a raw file, or a field map to another format
    #[command(after_help = examples!("convert EVENTS run.raw", "convert map.txt map.cvf"))]
    Convert(convert::Args),
    /// Write tracks of Kaggle's events as a submission to the TrackML challenge, and score it
    #[command(after_help = examples!(
        "submission KAGGLE KAGGLE_RESULTS --detector kaggle-detectors.csv -o submission.csv"
    ))]
    Submission(submission::Args),
    /// Write the true seeds and tracks of simulated events
    #[command(after_help = examples!("truth EVENTS -o truth"))]
    Truth(truth::Args),
    /// Derive conditions from tracks: the alignment, the beam line, noisy channels and dead modules
    #[command(after_help = examples!("align RUN -o conditions.toml --html alignment.html"))]
    Align(align::Args),
    /// Derive cluster position errors and each layer's material from tracks, or the errors from truth
    #[command(after_help = examples!("calibrate EVENTS -o calibration.csv"))]
    Calibrate(calibrate::Args),
    /// Describe, check, draw or export a detector
    #[command(subcommand, after_help = examples!("detector info --detector detectors.csv"))]
    Detector(detector::Command),
    /// List the GPUs and the other OpenCL devices, and say why any cannot be used
    #[command(after_help = examples!("devices"))]
    Devices,
    /// Print the default configuration as commented TOML
    #[command(after_help = examples!("config > settings.toml"))]
    Config {
        /// Print only the changes that this preset makes to the default configuration
        #[arg(long, default_value = "default", value_parser = flags::preset_parser())]
        preset: crate::Preset,
    },
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = examples!("completions bash > traccc.bash"))]
    Completions {
        /// Shell to print the script for
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Program::command(), "traccc", &mut script);
    print(&String::from_utf8(script)?)
}

/// Runs the program with these `arguments`, of which the first is its name, and returns its exit status. It installs
/// signal handlers, and ends the process if the arguments are invalid or ask for help.
///
/// # Safety
///
/// No other thread may be running, since it sets environment variables.
#[allow(unsafe_code)]
pub unsafe fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    address_space::limit_heaps();
    // SAFETY: by the caller's promise.
    unsafe {
        pocl::set_defaults();
    }
    let Program { command, verbose } = Program::parse_from(arguments);
    if verbose {
        let log = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        // It would report a failed write with `eprintln!`.
        log.with_writer(std::io::stderr).log_internal_errors(false).init();
    }
    let outcome =
        interrupt::install().context("the signal handlers cannot be installed").and_then(|()| {
            match command {
                Command::Reco(args) => reco::run(&args),
                Command::Bench(args) => bench::run(&args),
                Command::Config { preset } => print(preset.toml()),
                Command::Completions { shell } => completions(shell),
                Command::Devices => devices::run(),
                Command::Display(args) => display::run(&args),
                Command::Convert(args) => convert::run(&args),
                Command::Validate(args) => validate::run(&args),
                Command::Align(args) => align::run(&args),
                Command::Calibrate(args) => calibrate::run(&args),
                Command::Detector(command) => detector::run(&command),
                Command::Simulate(args) => simulate::run(&args),
                Command::Submission(args) => submission::run(&args),
                Command::Truth(args) => truth::run(&args),
            }
        });
    let Err(error) = outcome else { return 0 };
    note!("error: {error:#}");
    error.downcast().map_or(1, interrupt::Interrupted::exit_status)
}
