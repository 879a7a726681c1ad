//! `traccc display`.

mod scene;
mod tracks;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;
use traccc::io::{self, Format, ResultTable};
use traccc::{Keep, Reconstruction, Until};
use traccc_validation::{Cuts, Events, Verdicts};

use self::scene::Scene;
use crate::flags::{self, Setup};
use crate::input::Input;

const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/curves.js"),
    include_str!("page/camera.js"),
    include_str!("page/painter.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
);

#[derive(clap::Args)]
pub struct Args {
    /// What `reco` takes as INPUT. If it is a folder with truth, tracks are coloured by that
    events: PathBuf,
    /// The folder that `reco` has written of them [default: reconstruct the event now]
    results: Option<PathBuf>,
    /// The page to write
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// The event's number [default: the first]
    #[arg(long, value_name = "N")]
    event: Option<u64>,
    #[command(flatten)]
    setup: Setup,
}

/// Writes what the page needs of `result`, as `reco` would.
fn write_results(result: &Reconstruction, folder: &Path) -> Result<(), io::Error> {
    [ResultTable::Tracks, ResultTable::TrackParams, ResultTable::Vertices].iter().try_for_each(
        |table| {
            let path = folder.join(table.file_name(result.number(), Format::Csv));
            io::write_whole(&path, |out| table.write(out, result, Format::Csv))
        },
    )
}

/// Those of the tracks in `results`, if the event has truth.
fn verdicts(events: &Path, results: &Path, event: u64, cuts: &Cuts) -> Option<Verdicts> {
    let events = Events::open(events).ok().filter(|events| events.numbers().contains(&event))?;
    let warn = |error: &_| note!("warning: the tracks are not coloured by truth: {error}");
    events.verdicts(event, results, cuts).inspect_err(warn).ok()
}

pub fn run(args: &Args) -> Result<()> {
    let last = if args.results.is_some() { Until::Measurements } else { Until::Vertices };
    let input = Input::at(&args.events);
    let run_json = args.results.as_ref().map(|results| results.join("run.json"));
    let prepared = match run_json.filter(|path| path.exists()) {
        Some(path) => {
            let run: serde_json::Value = serde_json::from_slice(&std::fs::read(&path)?)?;
            args.setup.prepare_as_recorded(&input, last, &run["setup"], &path)?
        }
        None => args.setup.prepare(&input, last)?,
    };
    ensure!(prepared.keep == Keep::All, "a display needs all results, so it takes no --keep");
    let event = prepared.events.pick(args.event)?;
    let reconstructor = flags::start(&prepared.builder.clone().measurements(true))?;
    let result = reconstructor.reconstruct(&event).map_err(|error| prepared.events.blame(error))?;

    let scratch;
    let results = match &args.results {
        Some(results) => results,
        None => {
            scratch = tempfile::tempdir()?;
            write_results(&result, scratch.path())?;
            scratch.path()
        }
    };
    let (conditions, number) = (&prepared.conditions, event.number());
    let bz =
        prepared.apparatus.field.as_ref().map_or(0.0, |field| field.at(conditions.beam_spot)[2]);
    let scene = Scene::new(reconstructor.detector(), conditions, bz, &result);
    let cuts = Cuts::default();
    let (tracks, verdicts) =
        (tracks::read(results, number, &scene)?, verdicts(&args.events, results, number, &cuts));

    let data = json!({
        "title": format!("{}, event {number}", args.events.display()),
        "modules": scene.outlines(),
        "hits": scene.hits(),
        "tracks": Vec::from_iter(tracks.iter().map(|track| scene.track(track, verdicts.as_ref()))),
        "vertices": tracks::read_vertices(results, number)?,
        "missed": verdicts.map(|all| Vec::from_iter(all.missed.iter().map(|one| scene.missed(one)))),
        "targets": format!(
            "primaries with pT > {} GeV, |η| < {} and {} hits or more",
            cuts.pt[0], cuts.eta, cuts.min_measurements
        ),
    });
    // With no `<`, nothing in it can end its script element.
    let data = data.to_string().replace('<', "\\u003c");
    Ok(io::write_whole(&args.output, |out| {
        write!(out, include_str!("page/page.html"), style = STYLE, data = data, script = SCRIPT)
    })?)
}
