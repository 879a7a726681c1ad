//! `traccc display`: draws one event as a self-contained HTML page.

mod causes;
mod scene;
mod tracks;
mod vertices;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::config::Fitter;
use crate::io::output::ScratchFolder;
use crate::io::run::{Digest, RECORD, ResultsFolder};
use crate::io::{self, Format, ResultTable};
use crate::{Config, Event, Keep, Preset, Reconstruction, ReconstructorBuilder, Until};
use anyhow::{Result, ensure};
use serde_json::json;
use traccc_validation::{Cuts, Events, Verdicts};

use self::scene::Scene;
use crate::cli::flags::{self, ChainArgs, PreparedRun};
use crate::cli::input::Input;
use crate::cli::outputs::Overwrite;

const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/curves.js"),
    include_str!("page/camera.js"),
    include_str!("page/painter.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
);
/// The tables that the page uses.
const TABLES: [ResultTable; 9] = [
    ResultTable::Measurements,
    ResultTable::Seeds,
    ResultTable::Candidates,
    ResultTable::Tracks,
    ResultTable::TrackParams,
    ResultTable::TrackStates,
    ResultTable::Vertices,
    ResultTable::TrackWeights,
    ResultTable::SecondaryVertices,
];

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

/// Writes the tables of `result` into `folder`, as `reco` would.
fn write_results(result: &Reconstruction, folder: &Path) -> Result<(), io::Error> {
    ResultTable::all_of(result).try_for_each(|table| {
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

/// Reads the apparatus for a chain that goes as far as `last`, with the field and the material of the run that made
/// `results`.
fn prepare(args: &Args, results: Option<&ResultsFolder>, last: Until) -> Result<PreparedRun> {
    let input = Input::at(&args.events);
    let Some((results, header)) = results.and_then(|results| Some((results, results.header()?)))
    else {
        return args.setup.prepare(&input, last);
    };
    let (mut setup, path) = (header.setup.clone(), results.path().join(RECORD));
    // The page needs only the field at the beam spot, so it works even if the run's field map is gone.
    if let Some(bz) = header.bz.filter(|_| flags::recorded_field(&setup, &path).is_err()) {
        setup["field"] = format!("{bz}T").into();
    }
    args.setup.prepare_as_recorded(&input, last, &setup, &path)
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
            crate::Input::Measurements => header.input_is_measurements(),
            _ => header.input_is_cells(),
        }
    {
        let digest = Digest::of_event(&event, &prepared.apparatus.detector);
        results.check_input(event.number(), digest, args.events.display())?;
    }
    Ok(event)
}

/// Returns `builder` with `config`, and with all the outputs that the page can show.
fn with_details(builder: &ReconstructorBuilder, config: &Config) -> ReconstructorBuilder {
    let builder = builder.clone().config(config.clone()).measurements(true);
    let reaches = |stage| builder.last_stage().is_ok_and(|last| last >= stage);
    let (has_tracks, has_vertices) = (reaches(Until::Tracks), reaches(Until::Vertices));
    builder
        .candidates(has_tracks)
        .states(has_tracks && config.fit.fitter != Fitter::Gsf)
        .secondary_vertices(has_vertices)
}

/// Returns the name of the preset that `config` is, or says that it is none.
fn describe(config: &Config) -> String {
    let presets = [Preset::Default, Preset::Fast, Preset::Full, Preset::Inclusive, Preset::Cosmics];
    let preset = presets.into_iter().find(|preset| preset.config() == *config);
    preset.map_or("settings of its own".into(), |preset| {
        format!("the preset {preset:?}").to_lowercase()
    })
}

pub fn run(args: &Args) -> Result<()> {
    let open = |folder: &Path| ResultsFolder::open(folder, &TABLES.map(ResultTable::kind));
    let stored = args.results.as_deref().map(open).transpose()?;
    let header = stored.as_ref().and_then(ResultsFolder::header);
    // Stored results lack residuals, seeds and candidates unless they were asked for. Their run is repeated to get
    // those, if it can be.
    let recorded: Option<Config> =
        header.and_then(|header| serde_json::from_value(header.setup["config"].clone()).ok());
    let repeatable = recorded.as_ref().and_then(|config| {
        let prepared = prepare(args, stored.as_ref(), Until::Vertices).ok()?;
        Some((flags::start_reconstructor(&with_details(&prepared.builder, config)).ok()?, prepared))
    });
    let (reconstructor, prepared) = match repeatable {
        Some(both) => both,
        None => {
            let last = if stored.is_some() { Until::Measurements } else { Until::Vertices };
            let prepared = prepare(args, stored.as_ref(), last)?;
            (
                flags::start_reconstructor(&with_details(&prepared.builder, &prepared.config))?,
                prepared,
            )
        }
    };
    ensure!(prepared.keep == Keep::All, "a display needs all results, so it takes no --keep");
    let folders = args.results.iter().chain([&args.events]).cloned();
    let outputs = args.overwrite.protecting(folders.chain(prepared.files()));
    outputs.check_report(&args.output)?;
    let event = pick(args, &prepared, stored.as_ref())?;
    let result = reconstructor
        .reconstruct(&event)
        .map_err(|error| prepared.events.blame::<anyhow::Error>(error))?;
    let scratch = ScratchFolder::new()?;
    write_results(&result, scratch.path())?;
    let fresh = open(scratch.path())?;

    let layout = header.map_or(reconstructor.track_layout(), |header| &header.tracks).clone();
    let (conditions, number) = (&prepared.conditions, event.number());
    let bz =
        prepared.apparatus.field.as_ref().map_or(0.0, |field| field.at(conditions.beam_spot)[2]);
    let scene = Scene::new(reconstructor.detector(), conditions, bz, &layout, &result);
    let mut cuts = Cuts::for_layout(&layout);
    cuts.bz = Some(bz);
    let mut results = stored.as_ref().unwrap_or(&fresh);
    let mut tracks = tracks::read(results, &result, &scene)?;
    if stored.is_some() && fresh.has(ResultTable::Tracks.kind()) {
        let repeated = tracks::read(&fresh, &result, &scene)?;
        if repeated.len() == tracks.len() && repeated.iter().zip(&tracks).all(|(a, b)| a.is_same(b))
        {
            (results, tracks) = (&fresh, repeated);
        }
    }
    let verdicts = match_to_truth(&args.events, results.path(), number, &cuts);

    let config = if stored.is_some() { recorded.as_ref() } else { Some(&prepared.config) };
    let origin = args.results.as_ref().map_or("Reconstructed for this page".into(), |path| {
        format!("Results: {}", path.display())
    });
    let kinematics = match layout.has_planes() {
        true => String::new(),
        false => format!("pT > {} GeV, |η| < {} and ", cuts.pt[0], cuts.eta),
    };
    let data = json!({
        "title": format!("{}, event {number}", args.events.display()),
        "run": config.map_or(origin.clone(), |config| format!("{origin}, with {}", describe(config))),
        "modules": scene.outlines(),
        "hits": scene.hits(),
        "tracks": Vec::from_iter(tracks.iter().map(|track| scene.track(track, verdicts.as_ref()))),
        "vertices": vertices::read(results, number, ResultTable::Vertices)?,
        "secondaries": vertices::read(results, number, ResultTable::SecondaryVertices)?,
        "beamSpot": conditions.beam_spot,
        "missed": verdicts.map(|all| Vec::from_iter(all.missed.iter().map(|one| scene.missed(one, config)))),
        "targets": format!("primaries with {kinematics}{} hits or more", cuts.min_measurements),
        "planes": layout.has_planes(),
        "onPlane": layout.reference_plane.is_some(),
    });
    // Escape `<`, so that no text in the data can close its script element.
    let data = data.to_string().replace('<', "\\u003c");
    let page = format!(include_str!("page/page.html"), style = STYLE, data = data, script = SCRIPT);
    outputs.write_report(&args.output, &page)
}
