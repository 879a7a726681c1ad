//! `traccc display`: draws one event as a self-contained HTML page.

mod scene;
mod tracks;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;
use traccc::io::output::ScratchFolder;
use traccc::io::run::{Digest, RECORD, ResultsFolder};
use traccc::io::{self, Format, ResultTable};
use traccc::{Event, Keep, Reconstruction, Until};
use traccc_validation::{Cuts, Events, Verdicts};

use self::scene::Scene;
use crate::flags::{self, ChainArgs, PreparedRun};
use crate::input::Input;
use crate::outputs::Overwrite;

const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/curves.js"),
    include_str!("page/camera.js"),
    include_str!("page/painter.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
);
/// The tables that the page shows.
const TABLES: [ResultTable; 3] =
    [ResultTable::Tracks, ResultTable::TrackParams, ResultTable::Vertices];

#[derive(clap::Args)]
pub struct Args {
    /// Events, in any form that `reco` takes as INPUT. If this is a folder with truth, tracks are
    /// coloured as found, duplicate or fake
    events: PathBuf,
    /// Folder of the results that `reco` has written for those events [default: reconstruct the
    /// event now]
    results: Option<PathBuf>,
    /// Write the HTML page to this file
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// Number of the event to draw [default: the first event, or the first that RESULTS has]
    #[arg(long, value_name = "N")]
    event: Option<u64>,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    setup: ChainArgs,
}

/// Writes the tables of `result` that the page needs into `folder`, as `reco` would.
fn write_results(result: &Reconstruction, folder: &Path) -> Result<(), io::Error> {
    TABLES.iter().try_for_each(|table| {
        let path = folder.join(table.file_name(result.number(), Format::Csv));
        io::write_whole(&path, |out| table.write(out, result, Format::Csv))
    })
}

/// Matches the tracks in `results` to the true particles. Returns `None` if the event has no usable
/// truth.
fn match_to_truth(events: &Path, results: &Path, event: u64, cuts: &Cuts) -> Option<Verdicts> {
    let events = Events::open(events).ok().filter(|events| events.numbers().contains(&event))?;
    let warn = |error: &_| note!("warning: the tracks are not coloured by truth: {error}");
    events.verdicts(event, results, cuts).inspect_err(warn).ok()
}

/// Reads the apparatus, with the field and the material of the run that made `results`.
fn prepare(args: &Args, results: Option<&ResultsFolder>) -> Result<PreparedRun> {
    let input = Input::at(&args.events);
    let Some(results) = results else { return args.setup.prepare(&input, Until::Vertices) };
    let Some(header) = results.header() else {
        return args.setup.prepare(&input, Until::Measurements);
    };
    let (mut setup, path) = (header.setup.clone(), results.path().join(RECORD));
    // The page needs only the field at the beam spot, so it works even if the run's field map is gone.
    if let Some(bz) = header.bz.filter(|_| flags::recorded_field(&setup, &path).is_err()) {
        setup["field"] = format!("{bz}T").into();
    }
    args.setup.prepare_as_recorded(&input, Until::Measurements, &setup, &path)
}

/// Reads the event to show. Fails if `results` were made from a different event with the same number.
fn pick(args: &Args, prepared: &PreparedRun, results: Option<&ResultsFolder>) -> Result<Event> {
    let run = results.and_then(|results| results.header().zip(results.record()));
    let first = run.and_then(|(header, record)| {
        let numbers = HashSet::<_>::from_iter(prepared.events.numbers_of_all_shards());
        record.events.iter().find(|e| header.has_tables(e) && numbers.contains(&e.event))
    });
    let event = prepared.events.pick(args.event.or(first.map(|entry| entry.event)))?;
    if let Some((results, (header, _))) = results.zip(run)
        && match event.input() {
            traccc::Input::Measurements => header.input_is_measurements(),
            _ => header.input_is_cells(),
        }
    {
        let digest = Digest::of_event(&event, &prepared.apparatus.detector);
        results.check_input(event.number(), digest, args.events.display())?;
    }
    Ok(event)
}

pub fn run(args: &Args) -> Result<()> {
    let open = |folder: &Path| ResultsFolder::open(folder, &TABLES.map(ResultTable::kind));
    let stored = args.results.as_deref().map(open).transpose()?;
    let prepared = prepare(args, stored.as_ref())?;
    ensure!(prepared.keep == Keep::All, "a display needs all results, so it takes no --keep");
    let folders = args.results.iter().chain([&args.events]).cloned();
    let outputs = args.overwrite.protecting(folders.chain(prepared.files()));
    outputs.check_report(&args.output)?;
    let event = pick(args, &prepared, stored.as_ref())?;
    let reconstructor = flags::start_reconstructor(&prepared.builder.clone().measurements(true))?;
    let result = reconstructor
        .reconstruct(&event)
        .map_err(|error| prepared.events.blame::<anyhow::Error>(error))?;

    let recorded = stored.as_ref().and_then(ResultsFolder::header).map(|header| &header.tracks);
    let layout = recorded.unwrap_or(reconstructor.track_layout()).clone();
    let scratch;
    let results = &match stored {
        Some(results) => results,
        None => {
            scratch = ScratchFolder::new()?;
            write_results(&result, scratch.path())?;
            open(scratch.path())?
        }
    };
    let (conditions, number) = (&prepared.conditions, event.number());
    let bz =
        prepared.apparatus.field.as_ref().map_or(0.0, |field| field.at(conditions.beam_spot)[2]);
    let scene = Scene::new(reconstructor.detector(), conditions, bz, &layout, &result);
    let mut cuts = Cuts::for_layout(&layout);
    cuts.bz = Some(bz);
    let tracks = tracks::read(results, &result, &scene)?;
    let verdicts = match_to_truth(&args.events, results.path(), number, &cuts);

    let kinematics = match layout.has_planes() {
        true => String::new(),
        false => format!("pT > {} GeV, |η| < {} and ", cuts.pt[0], cuts.eta),
    };
    let data = json!({
        "title": format!("{}, event {number}", args.events.display()),
        "modules": scene.outlines(),
        "hits": scene.hits(),
        "tracks": Vec::from_iter(tracks.iter().map(|track| scene.track(track, verdicts.as_ref()))),
        "vertices": tracks::read_vertices(results, number)?,
        "missed": verdicts.map(|all| Vec::from_iter(all.missed.iter().map(|one| scene.missed(one)))),
        "targets": format!("primaries with {kinematics}{} hits or more", cuts.min_measurements),
        "planes": layout.has_planes(),
        "onPlane": layout.reference_plane.is_some(),
    });
    // Escape `<`, so that no text in the data can close its script element.
    let data = data.to_string().replace('<', "\\u003c");
    let page = format!(include_str!("page/page.html"), style = STYLE, data = data, script = SCRIPT);
    outputs.write_report(&args.output, &page)
}
