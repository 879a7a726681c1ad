//! Propagation and field look-ups, on the CPU and on a GPU. `docs/libraries.md` has the set-ups.

mod card;
mod cpu;
mod lookups;
mod propagation;
mod report;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand, value_parser};

use crate::card::Card;
use crate::report::Report;

/// Times the libraries, and fails unless the GPU gives the CPU's bytes
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    benchmark: Benchmark,
    /// Write the figures to this file
    #[arg(long, global = true)]
    json: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Benchmark {
    /// Tracks a second through detray's toy detector, against the number of tracks
    Propagation {
        /// The folder of its JSON files, of which only the geometry is read
        detector: PathBuf,
        /// The largest number; the others fall from it by factors of 4
        #[arg(long, default_value_t = 1 << 20, value_parser = value_parser!(u32).range(1..=1 << 24))]
        tracks: u32,
    },
    /// Look-ups a second in field maps, by software and by a GPU's texture units
    Lookups {
        /// Along each axis of a map
        #[arg(long, default_value_t = 128, value_parser = value_parser!(u32).range(2..=256))]
        nodes: u32,
        /// The square root of the number of walks, each of which is 64 look-ups
        #[arg(long, default_value_t = 1024, value_parser = value_parser!(u32).range(1..=4096))]
        side: u32,
    },
}

fn main() -> Result<()> {
    let Arguments { benchmark, json } = Arguments::parse();
    let card = Card::open().inspect_err(|why| println!("GPU: SKIPPED, since {why}")).ok();
    let mut report = Report::new(card.as_ref().map(Card::name).transpose()?);
    let outcome = match benchmark {
        Benchmark::Propagation { detector, tracks } => {
            propagation::run(&detector, tracks, card.as_ref(), &mut report)
        }
        Benchmark::Lookups { nodes, side } => lookups::run(nodes, side, card.as_ref(), &mut report),
    };
    // What was measured before an error is kept.
    let verdict = report.finish(json.as_deref());
    outcome.and(verdict)
}
