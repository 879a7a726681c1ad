//! `traccc truth`: writes the true seeds and tracks of simulated events.

use std::path::{Path, PathBuf};

use anyhow::Result;
use traccc_validation::{TruthCounts, overwrite_truth_tracks, write_truth_tracks};

use crate::cli::flags::TargetParticleArgs;
use crate::cli::outputs::Overwrite;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: TargetParticleArgs,
    /// Write the seeds and the tracks into this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
}

pub fn run(args: &Args) -> Result<()> {
    let (events, outputs) =
        (args.targets.events()?, args.overwrite.protecting([args.targets.path()]));
    let is_list =
        |file: &Path| matches!(crate::io::parse_name(file), Some((_, "tracks" | "seeds")));
    outputs.check_no_input_in(&args.output, is_list)?;
    let write = if outputs.overwrite { overwrite_truth_tracks } else { write_truth_tracks };
    let TruthCounts { seeds, tracks, .. } =
        write(&events, &args.targets.cuts(traccc_validation::Cuts::default()), &args.output)?;
    if tracks == 0 {
        note!(
            "warning: no particle passes --pt, --eta and --min-measurements. In a row of planes, give \
             --pt 0 --eta inf --min-measurements 3"
        );
    }
    let lines = [("events", events.numbers().len()), ("seeds", seeds), ("tracks", tracks)];
    crate::cli::print(&lines.map(|(name, count)| format!("{name:<14}{count:>12}\n")).concat())
}
