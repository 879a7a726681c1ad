//! `traccc reco`: reconstructs events, and writes their results and `run.json` into a folder.

mod folder;
mod given;
mod inputs;
mod journal;
mod pipeline;
mod rates;
mod record;
mod run_tables;
mod summary;
mod tables;

use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::io::ResultTable;
use crate::io::run::{Digest, FORMAT_VERSION, Header};
use crate::{Given, Keep, Reconstructor, Until};
use anyhow::{Result, anyhow};

use self::folder::Job;
use self::inputs::Inputs;
use self::pipeline::Pipeline;
use self::record::Recorder;
use self::summary::Summary;
use crate::cli::flags::{self, ChainArgs, PreparedRun};
use crate::cli::input::Input;
use crate::cli::interrupt;
use crate::cli::outputs::Overwrite;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Write the results into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    tables: tables::Args,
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

/// Describes what the run will write into `folder`.
fn job<'a>(
    args: &Args,
    folder: &'a Path,
    tables: &'a [ResultTable],
    inputs: Inputs<'a>,
    reconstructor: &Reconstructor,
) -> Job<'a> {
    let PreparedRun { events, apparatus, conditions, .. } = inputs.prepared;
    let (numbers, format) = (events.numbers_of_all_shards(), args.tables.format);
    let mut header = Header::default();
    (header.format_version, header.version) = (FORMAT_VERSION, env!("CARGO_PKG_VERSION").into());
    header.setup = args.setup.describe(inputs.prepared, reconstructor);
    header.bz = apparatus.field.as_ref().map(|field| field.at(conditions.beam_spot)[2]);
    header.tracks = reconstructor.track_layout().clone();
    header.event_numbers = Some(Digest::of_words(&numbers));
    header.given = inputs
        .lists
        .map(|lists| if lists.kind == Given::Seeds { "seeds" } else { "tracks" }.into());
    header.files = tables.iter().map(|table| table.kind().into()).collect();
    (header.format, header.layout) = (format.extension().into(), args.tables.layout);
    let indices = numbers.into_iter().zip(0..).collect();
    Job { folder, header, shard: args.input.shard, tables, format, inputs, indices }
}

pub fn run(args: &Args) -> Result<()> {
    let prepared =
        &args.setup.prepare_for(&args.input, Until::Selections, args.given.has_lists())?;
    args.tables.check(prepared)?;
    let has_files = args.output.is_some() && prepared.keep != Keep::Decisions;
    let searches = args.given.searches();
    let mut builder =
        if has_files { args.tables.builder(prepared, searches) } else { prepared.builder.clone() };
    let lists = args.given.open(&builder)?;
    let given = lists.as_ref().map(|lists| lists.kind);
    if let Some(given) = given {
        builder = builder.given(given);
    }
    let reconstructor = &flags::start_reconstructor(&builder)?;
    let tables =
        if has_files { args.tables.chosen(prepared, searches, reconstructor)? } else { Vec::new() };
    let inputs = Inputs { prepared, lists: lists.as_ref(), is_recorded: args.output.is_some() };
    let job =
        args.output.as_deref().map(|folder| job(args, folder, &tables, inputs, reconstructor));
    let folders = args.input.path().into_iter().chain(lists.iter().map(|lists| &*lists.folder));
    let outputs =
        args.overwrite.protecting(prepared.files().into_iter().chain(folders.map(Into::into)));

    let started = job.as_ref().map(|job| Recorder::begin(job, &outputs, args.resume));
    let (mut recorder, earlier) = started.transpose()?.unzip();
    interrupt::defer();
    let (earlier, mut summary) =
        (&earlier.unwrap_or_default(), Summary::new(prepared, reconstructor.track_layout()));
    earlier.kept.iter().for_each(|event| summary.add(&earlier.entries[event]));
    let (start, resumed) = (Instant::now(), earlier.kept.len());
    if args.resume && earlier.entries.is_empty() {
        note!("the folder has no interrupted run: starting from the first event");
    } else if args.resume || resumed > 0 {
        note!("resuming after {resumed} of {} events", prepared.events.len());
    }
    let pipeline = Pipeline {
        inputs,
        reconstructor,
        job: job.as_ref(),
        earlier,
        keeps_going: args.keep_going,
    };
    let mut outcome = pipeline.run(&mut summary, recorder.as_mut());
    if let Some(recorder) = recorder {
        outcome = recorder.end(earlier, &summary, outcome);
    }

    if let Some(cause) = summary.why_nothing_is_found().filter(|_| given.is_none()) {
        note!("warning: {cause}");
    }
    if summary.lacks_times() {
        note!(
            "warning: the detector measures time, but none of the hardest tracks has a hit with a time"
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
        crate::cli::print(&format!("{}{summary}", prepared.apparatus))?;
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
