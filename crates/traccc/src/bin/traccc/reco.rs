//! `traccc reco`: threads read ahead, the streams reconstruct, and threads write behind.

use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;
use traccc::io;
use traccc::{Keep, Reconstruction, Reconstructor, Until};

use crate::folder;
use crate::given::{self, Lists};
use crate::input::Input;
use crate::record::Record;
use crate::setup::{self, Prepared, Setup};
use crate::summary::{Hardest, Summary};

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
    /// Also write each track's primary vertex, weight and impact-parameter significance
    #[arg(long, requires = "output")]
    weights: bool,
    #[command(flatten)]
    given: given::Args,
    #[command(flatten)]
    setup: Setup,
}

type Writer = fn(&mut dyn Write, &Reconstruction) -> std::io::Result<()>;

struct Run<'a> {
    args: &'a Args,
    prepared: &'a Prepared,
    reconstructor: &'a Reconstructor,
    lists: Option<&'a Lists>,
    /// The first error in writing, which ends the run.
    failure: OnceLock<anyhow::Error>,
}

impl Run<'_> {
    /// The kinds of file that each event gets.
    fn outputs(&self) -> impl Iterator<Item = (&'static str, Writer)> {
        let (Prepared { until, secondary_vertices, .. }, Args { states, weights, .. }) =
            (self.prepared, self.args);
        let all: [(bool, &str, Writer); 9] = [
            (true, "measurements", io::write_measurements),
            (*until == Until::Spacepoints, "spacepoints", io::write_spacepoints),
            (*until == Until::Seeds, "seeds", io::write_seeds),
            (*until >= Until::Tracks, "tracks", io::write_track_hits),
            (*until >= Until::Tracks, "track_params", io::write_track_params),
            (*states, "track_states", io::write_track_states),
            (*until >= Until::Vertices, "vertices", io::write_vertices),
            (*weights, "track_weights", io::write_track_weights),
            (*secondary_vertices, "secondary_vertices", io::write_secondary_vertices),
        ];
        all.into_iter().filter(|output| output.0).map(|(_, kind, writer)| (kind, writer))
    }

    /// Writes the files of `results` until they end, and returns their hardest tracks.
    fn write(&self, results: &Mutex<Receiver<Reconstruction>>) -> Hardest {
        let mut hardest = Hardest::default();
        while let Some(result) = results.lock().ok().and_then(|results| results.recv().ok()) {
            hardest.add(&result);
            let Some(folder) = self.args.output.as_ref().filter(|_| self.failure.get().is_none())
            else {
                continue;
            };
            let written = self.outputs().try_for_each(|(kind, writer)| {
                io::write_whole(&folder.join(io::event_file_name(result.number(), kind)), |out| {
                    writer(out, &result)
                })
            });
            if let Err(error) = written {
                _ = self.failure.set(error.into());
            }
        }
        hardest
    }

    /// Reconstructs the events up to the first bad one, whose error it returns.
    fn all(&self, summary: &mut Summary, mut record: Option<&mut Record<'_>>) -> Result<()> {
        let Self {
            prepared: Prepared { events, keep, config, .. },
            reconstructor,
            lists,
            failure,
            ..
        } = self;
        let (progress, writers) =
            (crate::progress(events.len())?, rayon::current_num_threads().min(events.len()));
        let (sender, results) = sync_channel(0);
        // Only the writers hold it, so that no result waits for ever if they are gone.
        let results = Arc::new(Mutex::new(results));
        let (computing, reading) = std::thread::scope(|scope| {
            let writers: Vec<_> = std::iter::repeat_n(results, writers)
                .map(|results| scope.spawn(move || self.write(&results)))
                .collect();
            let deliver = |result: Reconstruction| {
                summary.add(&result);
                if let Some(Err(error)) = record.as_mut().map(|record| record.add(&result)) {
                    _ = failure.set(anyhow::Error::new(error).context("run.json"));
                }
                let is_accepted = result.decision().is_some_and(|decision| decision.is_accepted());
                let result = if let Some(lists) = lists { lists.named(result) } else { result };
                if *keep == Keep::All || (*keep == Keep::Accepted && is_accepted) {
                    _ = sender.send(result);
                }
                progress.inc(1);
            };
            let outcome = events.stream(
                &|words| reconstructor.memory(words),
                &|event| {
                    if let Some(lists) = lists {
                        lists.attach(event, config.finding.max_hits)
                    } else {
                        Ok(event)
                    }
                },
                |events| {
                    reconstructor
                        .for_each_in_order(events.take_while(|_| failure.get().is_none()), deliver)
                },
            );
            drop(sender);
            for writer in writers {
                summary
                    .hardest
                    .merge(writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            outcome
        });
        progress.finish_and_clear();
        // Reading is ahead of computing, so its error is of a later event.
        computing.map_err(|error| events.blame(error))?;
        reading.map_err(|error| {
            error.downcast().map_or_else(|other| other, |error| events.blame(error))
        })
    }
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
    let setup = args.setup.describe(prepared, reconstructor);
    let run =
        Run { args, prepared, reconstructor, lists: lists.as_ref(), failure: OnceLock::new() };

    let (start, mut summary, mut outcome) = (Instant::now(), Summary::new(prepared), Ok(()));
    if let Some(output) = &args.output {
        folder::prepare(
            output,
            prepared.events.files().iter().chain(lists.iter().flat_map(|lists| &lists.files)),
        )?;
        folder::warn_of_other_run(output, &setup);
        let written = io::write_whole(&output.join("run.json"), |out| {
            let mut record = Record::begin(out, &prepared.config.selections, &setup, json!(given))?;
            outcome = run.all(&mut summary, Some(&mut record));
            if run.failure.get().is_some() || (outcome.is_err() && summary.events() == 0) {
                // Such a record would list files that are not there, or replace a good one by nothing.
                return Err(std::io::ErrorKind::Interrupted.into());
            }
            record.finish(summary.rates(), outcome.as_ref().err().map(|error| format!("{error:#}")))
        });
        outcome = run.failure.into_inner().map_or(outcome, Err).and(written.map_err(Into::into));
    } else {
        outcome = run.all(&mut summary, None);
    }
    if given.is_none() && summary.lacks_seeds() {
        eprintln!(
            "warning: no seed was made. Seeds need pixels or stereo pairs around a beam line; in \
             another detector, give the hit lists with --tracks"
        );
    }
    if outcome.is_ok() || summary.events() > 0 {
        crate::print(&summary.to_string())?;
    }
    if outcome.is_ok() && summary.events() > 1 {
        let (events, seconds) = (summary.events(), start.elapsed().as_secs_f64());
        eprintln!(
            "{events} events in {seconds:.3} s after start-up: {:.1} events/s",
            events as f64 / seconds
        );
    }
    outcome
}
