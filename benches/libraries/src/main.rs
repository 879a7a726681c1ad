//! Propagation and field look-ups, on the CPU and on a GPU. `docs/libraries.md` has the set-ups.

mod cpu;
mod gpu;
mod lookups;
mod propagation;
mod report;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand, value_parser};

use crate::gpu::Gpu;
use crate::report::Report;

/// Times the libraries, and fails unless the GPU's results equal the CPU's byte for byte
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// Write the results to this JSON file
    #[arg(long, global = true)]
    json: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Measure tracks per second through detray's toy detector, against the number of tracks
    Propagation {
        /// Folder with the detector's JSON files, of which only the geometry is read
        detector: PathBuf,
        /// Largest number of tracks; each smaller run has a quarter as many as the next
        #[arg(long, default_value_t = 1 << 20, value_parser = value_parser!(u32).range(1..=1 << 24))]
        tracks: u32,
    },
    /// Measure look-ups per second in field maps, in software and by a GPU's texture units
    Lookups {
        /// Number of nodes along each axis of a map
        #[arg(long, default_value_t = 128, value_parser = value_parser!(u32).range(2..=256))]
        nodes: u32,
        /// Square root of the number of walks through the map, each of which makes 64 look-ups
        #[arg(long, default_value_t = 1024, value_parser = value_parser!(u32).range(1..=4096))]
        side: u32,
    },
}

fn main() -> Result<()> {
    let Arguments { benchmark, json } = Arguments::parse();
    let gpu = Gpu::open().inspect_err(|why| println!("GPU: SKIPPED, since {why}")).ok();
    let mut report = Report::new(gpu.as_ref().map(Gpu::name).transpose()?);
    let outcome = match benchmark {
        Benchmark::Propagation { detector, tracks } => {
            propagation::run(&detector, tracks, gpu.as_ref(), &mut report)
        }
        Benchmark::Lookups { nodes, side } => lookups::run(nodes, side, gpu.as_ref(), &mut report),
    };
    // What was measured before an error is kept.
    let verdict = report.finish(json.as_deref());
    outcome.and(verdict)
}
