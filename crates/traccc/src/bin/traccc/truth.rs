//! `traccc truth`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use traccc_validation::{TruthCounts, write_truth_tracks};

use crate::flags::Targets;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
    /// Write the seeds and the tracks into this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(
        !args.output.join("run.json").exists(),
        "{}: the folder holds results, which have files of the same names",
        args.output.display()
    );
    let events = args.targets.events()?;
    let TruthCounts { seeds, tracks, .. } =
        write_truth_tracks(&events, &args.targets.cuts(), &args.output)?;
    if tracks == 0 {
        note!("warning: no particle passes --pt, --eta and --min-measurements");
    }
    let lines = [("events", events.numbers().len()), ("seeds", seeds), ("tracks", tracks)];
    crate::print(&lines.map(|(name, count)| format!("{name:<14}{count:>12}\n")).concat())
}
