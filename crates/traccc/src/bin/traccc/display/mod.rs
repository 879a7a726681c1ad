//! `traccc display`.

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
use crate::flags::{self, Prepared, Setup};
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
    /// What `reco` takes as INPUT. If it is a folder with truth, tracks are coloured by that
    events: PathBuf,
    /// The folder that `reco` has written of them [default: reconstruct the event now]
    results: Option<PathBuf>,
    /// The page to write
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// The event's number [default: the first, or the first that RESULTS has]
    #[arg(long, value_name = "N")]
    event: Option<u64>,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    setup: Setup,
}

/// Writes what the page needs of `result`, as `reco` would.
fn write_results(result: &Reconstruction, folder: &Path) -> Result<(), io::Error> {
    TABLES.iter().try_for_each(|table| {
        let path = folder.join(table.file_name(result.number(), Format::Csv));
        io::write_whole(&path, |out| table.write(out, result, Format::Csv))
    })
}

/// Those of the tracks in `results`, if the event has truth.
fn verdicts(events: &Path, results: &Path, event: u64, cuts: &Cuts) -> Option<Verdicts> {
    let events = Events::open(events).ok().filter(|events| events.numbers().contains(&event))?;
    let warn = |error: &_| note!("warning: the tracks are not coloured by truth: {error}");
    events.verdicts(event, results, cuts).inspect_err(warn).ok()
}

/// Reads the apparatus, with the field and the material of the run that made `results`.
fn prepare(args: &Args, results: Option<&ResultsFolder>) -> Result<Prepared> {
    let input = Input::at(&args.events);
    let Some(results) = results else { return args.setup.prepare(&input, Until::Vertices) };
    let Some(header) = results.header() else {
        return args.setup.prepare(&input, Until::Measurements);
    };
    let (mut setup, path) = (header.setup.clone(), results.path().join(RECORD));
    // The page needs only the field at the beam spot, so the run's map may be gone.
    if let Some(bz) = header.bz.filter(|_| flags::recorded_field(&setup, &path).is_err()) {
        setup["field"] = format!("{bz}T").into();
    }
    args.setup.prepare_as_recorded(&input, Until::Measurements, &setup, &path)
}

/// The event to show. It is an error if the record of `results` has another under its number.
fn pick(args: &Args, prepared: &Prepared, results: Option<&ResultsFolder>) -> Result<Event> {
    let run = results.and_then(|results| results.header().zip(results.record()));
    let first = run.and_then(|(header, record)| {
        let numbers = HashSet::<_>::from_iter(prepared.events.numbers_of_all_shards());
        record.events.iter().find(|own| header.has_tables(own) && numbers.contains(&own.event))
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
    let outputs = args.overwrite.sparing(folders.chain(prepared.files()));
    outputs.check_report(&args.output)?;
    let event = pick(args, &prepared, stored.as_ref())?;
    let reconstructor = flags::start(&prepared.builder.clone().measurements(true))?;
    let result = reconstructor
        .reconstruct(&event)
        .map_err(|error| prepared.events.blame::<anyhow::Error>(error))?;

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
    let scene = Scene::new(reconstructor.detector(), conditions, bz, &result);
    let mut cuts = Cuts::default();
    cuts.bz = Some(bz);
    let tracks = tracks::read(results, &result, &scene)?;
    let verdicts = verdicts(&args.events, results.path(), number, &cuts);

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
    let page = format!(include_str!("page/page.html"), style = STYLE, data = data, script = SCRIPT);
    outputs.report(&args.output, &page)
}
