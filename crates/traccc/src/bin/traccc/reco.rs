//! `traccc reco`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::json;
use traccc::io;
use traccc::{Given, Reconstruction, Until};

use crate::input::{self, Input};
use crate::setup::{self, Setup};
use crate::summary::Summary;
use crate::{folder, given};

/// Events that are in memory at one time, for each thread that reads them.
const EVENTS_PER_THREAD: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Write the results into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also write each track's smoothed state and residual at each hit
    #[arg(long, requires = "output")]
    states: bool,
    #[command(flatten)]
    given: given::Args,
    #[command(flatten)]
    setup: Setup,
}

type Writer = fn(&mut dyn Write, &Reconstruction) -> std::io::Result<()>;

/// The kinds of file that each event gets.
fn outputs(until: Until, states: bool) -> Vec<(&'static str, Writer)> {
    let all: [(bool, &str, Writer); 6] = [
        (true, "measurements", io::write_measurements),
        (until == Until::Spacepoints, "spacepoints", io::write_spacepoints),
        (until == Until::Seeds, "seeds", io::write_seeds),
        (until >= Until::Tracks, "tracks", io::write_track_hits),
        (until >= Until::Tracks, "track_params", io::write_track_params),
        (until >= Until::Tracks && states, "track_states", io::write_track_states),
    ];
    all.into_iter().filter(|output| output.0).map(|(_, kind, writer)| (kind, writer)).collect()
}

pub fn run(args: &Args) -> Result<()> {
    let (files, prepared) = (args.input.files(args.setup.input())?, args.setup.prepare()?);
    ensure!(
        !args.states || prepared.until >= Until::Tracks,
        "--states needs the chain to go on to tracks"
    );
    let mut builder =
        prepared.builder.clone().measurements(args.output.is_some()).states(args.states);
    let lists = args.given.open(&builder)?;
    let given = lists.as_ref().map(|lists| lists.kind);
    if let Some(given) = given {
        builder = builder.given(given);
    }
    let reconstructor = setup::start(&builder)?;
    let setup = args.setup.describe(&prepared, &reconstructor);
    if let Some(output) = &args.output {
        folder::prepare(output, files.iter().chain(lists.iter().flat_map(|lists| &lists.files)))?;
        folder::warn_of_other_run(output, &setup);
    }

    let (mut summary, mut records) = (Summary::new(prepared.until), Vec::new());
    let progress = crate::progress(files.len())?;
    for files in files.chunks(EVENTS_PER_THREAD * rayon::current_num_threads()) {
        let (mut events, mut ids) =
            (input::read(files, args.setup.input(), &prepared.detector)?, Vec::new());
        if let Some(lists) = &lists {
            (events, ids) = lists.attach(files, events, prepared.config.finding.max_hits)?;
        }
        let mut results = reconstructor.reconstruct_all(&events)?;
        if given == Some(Given::Tracks) {
            results = results
                .into_iter()
                .zip(ids)
                .map(|(result, ids)| result.with_track_ids(ids))
                .collect();
        }
        files.par_iter().zip(&results).try_for_each(|(file, result)| -> Result<()> {
            if let Some(folder) = &args.output {
                for (kind, writer) in outputs(prepared.until, args.states) {
                    let path = folder.join(io::event_file_name(file.number, kind));
                    io::write_whole(&path, |out| writer(out, result))?;
                }
            }
            progress.inc(1);
            Ok(())
        })?;
        for (file, result) in files.iter().zip(&results) {
            summary.add(result);
            records.push(json!({ "event": file.number, "counts": result.counts() }));
        }
    }
    progress.finish_and_clear();
    if given.is_none() && summary.lacks_seeds() {
        eprintln!(
            "warning: no seed was made. Seeds need pixels or stereo pairs around a beam line; in \
             another detector, give the hit lists with --tracks"
        );
    }

    if let Some(folder) = &args.output {
        let run = json!({
            "format_version": 1,
            "version": env!("CARGO_PKG_VERSION"),
            "setup": setup,
            "given": given,
            "events": records,
        });
        io::write_whole(&folder.join("run.json"), |out| writeln!(out, "{run:#}"))?;
    }
    crate::print(&summary.to_string())
}
