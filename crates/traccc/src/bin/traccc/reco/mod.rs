//! `traccc reco`: reconstructs events, and writes their results and `run.json` into a folder.

mod folder;
mod given;
mod inputs;
mod journal;
mod pipeline;
mod rates;
mod record;
mod summary;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use traccc::io::run::{Digest, FORMAT_VERSION, Header};
use traccc::io::{Format, ResultTable};
use traccc::{Given, Keep, Reconstructor, Until};

use self::folder::Job;
use self::inputs::Inputs;
use self::pipeline::{CompletedEvents, Pipeline};
use self::record::Recorder;
use self::summary::Summary;
use crate::flags::{self, ChainArgs, PreparedRun};
use crate::input::Input;
use crate::interrupt;
use crate::outputs::Overwrite;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Write the results into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// File format of the result tables
    #[arg(long, default_value = "csv", requires = "output", value_parser = format_parser())]
    format: Format,
    /// Also write each track's smoothed state and residual at each hit
    #[arg(long, requires = "output")]
    states: bool,
    /// Also write each track's primary vertex, weight and impact-parameter significance
    #[arg(long, requires = "output")]
    weights: bool,
    /// Also write the seeds, and the track candidates before ambiguity resolution. `validate` then
    /// tells which stage lost each particle
    #[arg(long, requires = "output", conflicts_with = "tracks")]
    candidates: bool,
    /// Report a bad event and continue with the next; the exit status is still 1
    #[arg(long)]
    keep_going: bool,
    /// Continue an interrupted run: reconstruct only the events whose results are missing from the
    /// output folder
    #[arg(long, requires = "output")]
    resume: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    given: given::Args,
    #[command(flatten)]
    setup: ChainArgs,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let format = |word: String| if word == "csv" { Format::Csv } else { Format::Parquet };
    PossibleValuesParser::new(["csv", "parquet"]).map(format)
}

/// Returns the tables that are written for each event.
fn tables(args: &Args, prepared: &PreparedRun, reconstructor: &Reconstructor) -> Vec<ResultTable> {
    let PreparedRun { until, secondary_vertices, .. } = *prepared;
    let all = [
        (true, ResultTable::Measurements),
        (until == Until::Spacepoints, ResultTable::Spacepoints),
        (until == Until::Seeds || args.candidates, ResultTable::Seeds),
        (args.candidates, ResultTable::Candidates),
        (until >= Until::Tracks, ResultTable::Tracks),
        (until >= Until::Tracks, ResultTable::TrackParams),
        (args.states, ResultTable::TrackStates),
        (until >= Until::Vertices, ResultTable::Vertices),
        (args.weights, ResultTable::TrackWeights),
        (secondary_vertices, ResultTable::SecondaryVertices),
    ];
    let of_stages = reconstructor.stage_tables().iter().map(|&layout| ResultTable::OfStage(layout));
    all.into_iter()
        .filter_map(|(is_wanted, table)| is_wanted.then_some(table))
        .chain(of_stages)
        .collect()
}

/// Describes what the run will write into `folder`.
fn job<'a>(
    args: &Args,
    folder: &'a Path,
    tables: &'a [ResultTable],
    inputs: Inputs<'a>,
    reconstructor: &Reconstructor,
) -> Job<'a> {
    let PreparedRun { events, apparatus, conditions, .. } = inputs.prepared;
    let (numbers, format) = (events.numbers_of_all_shards(), args.format);
    let mut header = Header::default();
    (header.format_version, header.version) = (FORMAT_VERSION, env!("CARGO_PKG_VERSION").into());
    header.setup = args.setup.describe(inputs.prepared, reconstructor);
    header.bz = apparatus.field.as_ref().map(|field| field.at(conditions.beam_spot)[2]);
    header.event_numbers = Some(Digest::of_words(&numbers));
    header.given = inputs
        .lists
        .map(|lists| if lists.kind == Given::Seeds { "seeds" } else { "tracks" }.into());
    header.files = tables.iter().map(|table| table.kind().into()).collect();
    header.format = format.extension().into();
    let indices = numbers.into_iter().zip(0..).collect();
    Job { folder, header, shard: args.input.shard, tables, format, inputs, indices }
}

pub fn run(args: &Args) -> Result<()> {
    let prepared = &args.setup.prepare(&args.input, Until::Selections)?;
    ensure!(
        !args.states || prepared.until >= Until::Tracks,
        "--states needs the chain to go on to tracks"
    );
    ensure!(
        !args.candidates || prepared.until >= Until::Tracks,
        "--candidates needs the chain to go on to tracks"
    );
    ensure!(
        !args.candidates || prepared.keep != Keep::Decisions,
        "--keep decisions writes no candidates"
    );
    ensure!(
        !args.weights || prepared.until >= Until::Vertices,
        "--weights needs the chain to go on to vertices"
    );
    ensure!(
        prepared.keep != Keep::Decisions
            || !(args.states || args.weights || prepared.secondary_vertices),
        "--keep decisions writes no states, weights or secondary vertices"
    );
    let has_files = args.output.is_some() && prepared.keep != Keep::Decisions;
    let builder = prepared.builder.clone().measurements(has_files);
    let mut builder = builder.states(args.states).candidates(args.candidates);
    let lists = args.given.open(&builder)?;
    let given = lists.as_ref().map(|lists| lists.kind);
    if let Some(given) = given {
        builder = builder.given(given);
    }
    let reconstructor = &flags::start_reconstructor(&builder)?;
    let tables = if has_files { tables(args, prepared, reconstructor) } else { Vec::new() };
    let inputs = Inputs { prepared, lists: lists.as_ref(), is_recorded: args.output.is_some() };
    let job =
        args.output.as_deref().map(|folder| job(args, folder, &tables, inputs, reconstructor));
    let folders = args.input.path().into_iter().chain(lists.iter().map(|lists| &*lists.folder));
    let outputs =
        args.overwrite.protecting(prepared.files().into_iter().chain(folders.map(Into::into)));

    let started = job.as_ref().map(|job| Recorder::begin(job, &outputs, args.resume));
    let (recorder, earlier) = started.transpose()?.unzip();
    interrupt::defer();
    let (earlier, mut summary) = (&earlier.unwrap_or_default(), Summary::new(prepared));
    earlier.kept.iter().for_each(|event| summary.add(&earlier.entries[event]));
    let (start, resumed) = (Instant::now(), earlier.kept.len());
    if args.resume && earlier.entries.is_empty() {
        note!("the folder has no interrupted run: starting from the first event");
    } else if args.resume {
        note!("resuming after {resumed} of {} events", prepared.events.len());
    }
    let pipeline = Pipeline {
        inputs,
        reconstructor,
        job: job.as_ref(),
        earlier,
        keeps_going: args.keep_going,
    };
    let (CompletedEvents { summary, recorder, .. }, mut outcome) =
        pipeline.run(CompletedEvents::new(summary, recorder));
    if let Some(recorder) = recorder {
        outcome = recorder.end(earlier, &summary, outcome);
    }

    if given.is_none() && summary.lacks_seeds() {
        note!(
            "warning: no seed was made. Seeds need pixels or stereo pairs around a beam line; in \
             another detector, give the hit lists with --tracks"
        );
    }
    if summary.crowded() > 0 {
        note!(
            "warning: in {} of the events a region was too crowded to be searched completely; the counts \
             `limited_…` in run.json say which",
            summary.crowded()
        );
    }
    if outcome.is_ok() || summary.entries() > 0 {
        crate::print(&format!("{}{summary}", prepared.apparatus))?;
    }
    outcome?;
    let (done, seconds) = (summary.entries() - resumed, start.elapsed().as_secs_f64());
    if done > 1 {
        note!(
            "{done} events in {seconds:.3} s after start-up: {:.1} events/s",
            done as f64 / seconds
        );
    }
    match summary.failures() {
        0 => Ok(()),
        failures => Err(anyhow!("{failures} of the {} events failed", summary.entries())),
    }
}
