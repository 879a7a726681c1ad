//! `traccc reco`.

mod given;
mod interrupt;
mod journal;
mod pipeline;
mod rates;
mod record;
mod summary;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use traccc::io::ResultTable;
use traccc::{Keep, Until};

pub use self::interrupt::Interrupted;
use self::interrupt::Interrupts;
use self::pipeline::{Ledger, Pipeline};
use self::record::Record;
use self::summary::Summary;
use crate::flags::{self, Prepared, Setup};
use crate::folder;
use crate::input::Input;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Write the results into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Of the tables in that folder
    #[arg(long, default_value = "csv", requires = "output")]
    format: flags::Format,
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
    let reconstructor = &flags::start(&builder)?;
    let (setup, outputs, events) =
        (args.setup.describe(prepared, reconstructor), outputs(args, prepared), &prepared.events);

    let format = args.format.get();
    let (start, mut summary, interrupts) =
        (Instant::now(), Summary::new(prepared), Interrupts::catch()?);
    let record = args.output.as_deref().map(|output| -> Result<_> {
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
        Ok(Record { folder: output, header, shard: args.input.shard, prepared })
    });
    let record = record.transpose()?;
    let journal = record.as_ref().map(|record| record.begin(args.resume, &mut summary));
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

    if let Some((record, journal)) = record.zip(journal) {
        let error = outcome.as_ref().err().map(|error| format!("{error:#}"));
        outcome = outcome.and(record.end(journal, &summary, error));
    }
    if given.is_none() && summary.lacks_seeds() {
        note!(
            "warning: no seed was made. Seeds need pixels or stereo pairs around a beam line; in \
             another detector, give the hit lists with --tracks"
        );
    }
    if summary.crowded() > 0 {
        note!(
            "warning: in {} of the events a part was too crowded to be worked through; the counts \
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
