//! `traccc reco`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Map, Value, json};
use traccc::io::{self, ResultTable};
use traccc::{Keep, Until};

use crate::input::{Events, Input};
use crate::interrupt::Interrupts;
use crate::journal::Journal;
use crate::pipeline::{Ledger, Pipeline};
use crate::rates::Rates;
use crate::setup::{self, Prepared, Setup};
use crate::summary::Summary;
use crate::{folder, given};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Write the results into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Of the tables in that folder
    #[arg(long, default_value = "csv", requires = "output")]
    format: setup::Format,
    /// Also write each track's smoothed state and residual at each hit
    #[arg(long, requires = "output")]
    states: bool,
    /// Also write each track's primary vertex, weight and impact-parameter significance
    #[arg(long, requires = "output")]
    weights: bool,
    /// List a bad event and go on; the exit status is still 1
    #[arg(long)]
    keep_going: bool,
    /// Go on from where a run of the same flags was interrupted
    #[arg(long, requires = "output")]
    resume: bool,
    #[command(flatten)]
    given: given::Args,
    #[command(flatten)]
    setup: Setup,
}

/// The tables that each event gets.
fn outputs(args: &Args, prepared: &Prepared) -> Vec<ResultTable> {
    let Prepared { until, secondary_vertices, .. } = *prepared;
    let all = [
        (true, ResultTable::Measurements),
        (until == Until::Spacepoints, ResultTable::Spacepoints),
        (until == Until::Seeds, ResultTable::Seeds),
        (until >= Until::Tracks, ResultTable::Tracks),
        (until >= Until::Tracks, ResultTable::TrackParams),
        (args.states, ResultTable::TrackStates),
        (until >= Until::Vertices, ResultTable::Vertices),
        (args.weights, ResultTable::TrackWeights),
        (secondary_vertices, ResultTable::SecondaryVertices),
    ];
    all.into_iter().filter_map(|(is_wanted, table)| is_wanted.then_some(table)).collect()
}

/// The journal of an interrupted run, whose events `summary` then has; or else a new one.
fn journal(
    folder: &Path,
    header: Map<String, Value>,
    resumes: bool,
    events: &Events,
    summary: &mut Summary,
) -> Result<Journal> {
    if resumes {
        let resumed = Journal::resume(folder, &header, |entry| {
            let is_next = events.number(summary.entries()) == Some(entry.event);
            ensure!(
                is_next,
                "the interrupted run had event {} here, and this input has not",
                entry.event
            );
            summary.add(&entry);
            Ok(())
        })?;
        io::remove_unfinished(folder)?;
        if let Some(journal) = resumed {
            eprintln!("resuming after {} of {} events", summary.entries(), events.len());
            return Ok(journal);
        }
        eprintln!("{} has no interrupted run: starting from the first event", folder.display());
    }
    Journal::begin(folder, header)
}

pub fn run(args: &Args) -> Result<()> {
    let prepared = &args.setup.prepare(&args.input, Until::Selections)?;
    ensure!(
        !args.states || prepared.until >= Until::Tracks,
        "--states needs the chain to go on to tracks"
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
    let mut builder = prepared.builder.clone().measurements(has_files).states(args.states);
    let lists = args.given.open(&builder)?;
    let given = lists.as_ref().map(|lists| lists.kind);
    if let Some(given) = given {
        builder = builder.given(given);
    }
    let reconstructor = &setup::start(&builder)?;
    let (setup, outputs, events) =
        (args.setup.describe(prepared, reconstructor), outputs(args, prepared), &prepared.events);

    let format = args.format.get();
    let (start, mut summary, interrupts) =
        (Instant::now(), Summary::new(prepared), Interrupts::catch()?);
    let journal = args.output.as_deref().map(|output| {
        folder::prepare(
            output,
            events.files().iter().chain(lists.iter().flat_map(|lists| &lists.files)),
        )?;
        folder::refuse_other_format(output, format)?;
        if !args.resume {
            folder::warn_of_other_run(output, &setup);
        }
        let kinds = outputs.iter().filter(|_| has_files).map(|table| table.kind());
        let header = [
            ("format_version", json!(1)),
            ("version", json!(env!("CARGO_PKG_VERSION"))),
            ("setup", setup),
            ("given", json!(given)),
            ("files", kinds.collect()),
            ("format", json!(format.extension())),
        ];
        let header = header.into_iter().map(|(key, value)| (key.into(), value)).collect();
        journal(output, header, args.resume, events, &mut summary)
    });
    let (journal, resumed) = (journal.transpose()?, summary.entries());
    let files = args.output.as_deref().map(|folder| (folder, &outputs[..], format));
    let pipeline = Pipeline {
        prepared,
        reconstructor,
        lists: lists.as_ref(),
        files,
        keeps_going: args.keep_going,
        interrupts,
    };
    let (Ledger { summary, journal, .. }, mut outcome) =
        pipeline.run(Ledger::new(summary, journal));

    if let Some(mut journal) = journal {
        let error = json!(outcome.as_ref().err().map(|error| format!("{error:#}")));
        let last =
            [("selections", summary.rates().map_or(Value::Null, Rates::json)), ("error", error)];
        // A run that has done nothing leaves an earlier one's record alone.
        let is_idle = outcome.is_err() && summary.entries() == 0;
        let reported = if is_idle { Ok(()) } else { journal.report(&last) };
        outcome = outcome.and(reported);
        if outcome.is_ok() || is_idle {
            outcome = outcome.and(journal.remove());
        }
    }
    if given.is_none() && summary.lacks_seeds() {
        eprintln!(
            "warning: no seed was made. Seeds need pixels or stereo pairs around a beam line; in \
             another detector, give the hit lists with --tracks"
        );
    }
    if summary.crowded() > 0 {
        eprintln!(
            "warning: in {} of the events a part was too crowded to be worked through; the counts \
             `limited_…` in run.json say which",
            summary.crowded()
        );
    }
    if outcome.is_ok() || summary.entries() > 0 {
        crate::print(&summary.to_string())?;
    }
    outcome?;
    let (done, seconds) = (summary.entries() - resumed, start.elapsed().as_secs_f64());
    if done > 1 {
        eprintln!(
            "{done} events in {seconds:.3} s after start-up: {:.1} events/s",
            done as f64 / seconds
        );
    }
    match summary.failures() {
        0 => Ok(()),
        failures => Err(anyhow!("{failures} of the {} events failed", summary.entries())),
    }
}
