//! `traccc submission`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use traccc::io::{self, EventFile, Submission};

use crate::flags::DetectorArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of Kaggle's -hits.csv; and, for the score, its -truth.csv
    events: PathBuf,
    /// A folder of their -tracks.csv
    results: PathBuf,
    /// Write the submission to this file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    detector: DetectorArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (detector, tracks) = (args.detector.detector()?, io::find_events(&args.results, "tracks")?);
    let (hits, truths) =
        (io::find_events(&args.events, "hits")?, io::list_events(&args.events, "truth")?);
    let of = |files: &[EventFile], number| {
        files.iter().find(|file| file.number == number).map(|file| file.source.clone())
    };
    let mut scores = Vec::new();
    let mut write = |out: &mut dyn std::io::Write| -> Result<()> {
        writeln!(out, "event_id,hit_id,track_id")?;
        for EventFile { number, source, .. } in &tracks {
            let hits = of(&hits, *number).with_context(|| {
                format!("{} has no hits of event {number}", args.events.display())
            })?;
            let submission = Submission::read(&hits, source, &detector)?;
            submission
                .rows()
                .try_for_each(|(hit, label)| writeln!(out, "{number},{hit},{label}"))?;
            scores.extend(of(&truths, *number).map(|truth| submission.score(&truth)).transpose()?);
        }
        Ok(())
    };
    io::write_whole(&args.output, |out| {
        write(out).map_err(|error| std::io::Error::other(format!("it is not written: {error:#}")))
    })?;
    let mut text = format!("{:<20}{:>8}\n", "events", tracks.len());
    if !scores.is_empty() {
        let score = scores.iter().sum::<f64>() / scores.len() as f64;
        text += &format!(
            "{:<20}{:>8}\n{:<20}{score:>8.5}\n",
            "events with truth",
            scores.len(),
            "TrackML score"
        );
    }
    crate::print(&text)
}
