//! `traccc submission`: writes and scores a submission to the TrackML challenge.

use std::path::PathBuf;

use crate::io::run::{Digest, Header, ResultsFolder};
use crate::io::{self, EventFile, Submission};
use anyhow::{Context, Result};

use crate::cli::flags::DetectorArgs;
use crate::cli::outputs::Overwrite;

#[derive(clap::Args)]
pub struct Args {
    /// Folder of Kaggle's -hits.csv files, with their -truth.csv files if a score is wanted
    events: PathBuf,
    /// Folder of the -tracks.csv files that `reco` has written for those events
    results: PathBuf,
    /// Write the submission to this file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    detector: DetectorArgs,
}

const TRACKS: &str = "tracks";

/// Returns the file of `event`. The `files` must be sorted by event number.
fn find(files: &[EventFile], event: u64) -> Option<&io::Source> {
    files.binary_search_by_key(&event, |file| file.number).ok().map(|index| &files[index].source)
}

pub fn run(args: &Args) -> Result<()> {
    let folders = [args.events.clone(), args.results.clone()];
    let outputs = args.overwrite.protecting(folders.into_iter().chain(args.detector.paths()));
    outputs.check_data(&args.output)?;
    let (detector, hits) = (args.detector.detector()?, io::find_events(&args.events, "hits")?);
    let (truths, cells) =
        (io::list_events(&args.events, "truth")?, io::list_events(&args.events, "cells")?);
    let results = ResultsFolder::open(&args.results, &[TRACKS])?;
    for file in &hits {
        let source = results.source(file.number, TRACKS);
        source.with_context(|| {
            format!("a submission needs every event of {}", args.events.display())
        })?;
    }

    let mut scores = Vec::new();
    let mut rows = |EventFile { number, source, .. }: &EventFile| -> Result<Submission> {
        // The input is checked only if possible: the cells or their digitization may be absent.
        if results.header().is_some_and(Header::input_is_cells)
            && let Some(cells) = find(&cells, *number)
            && let Ok(event) = io::read_cells(cells, &detector)
        {
            results.check_input(*number, Digest::of_event(&event, &detector), cells)?;
        }
        let submission = Submission::read(source, results.table(*number, TRACKS)?, &detector)?;
        scores.extend(find(&truths, *number).map(|truth| submission.score(truth)).transpose()?);
        Ok(submission)
    };
    outputs.write_data(&args.output, |out| {
        writeln!(out, "event_id,hit_id,track_id")?;
        hits.iter().try_for_each(|file| {
            let not_written =
                |error| std::io::Error::other(format!("it is not written: {error:#}"));
            let submission = rows(file).map_err(not_written)?;
            submission
                .rows()
                .try_for_each(|(hit, label)| writeln!(out, "{},{hit},{label}", file.number))
        })
    })?;
    let mut text = format!("{:<20}{:>8}\n", "events", hits.len());
    if !scores.is_empty() {
        let score = scores.iter().sum::<f64>() / scores.len() as f64;
        text += &format!(
            "{:<20}{:>8}\n{:<20}{score:>8.5}\n",
            "events with truth",
            scores.len(),
            "TrackML score"
        );
    }
    crate::cli::print(&text)
}
