//! Fuzz targets: every reader of users' files, as a function of bytes. Each must return a result or
//! an error, and never panic or hang.
//!
//! Where a reader takes several files, form feeds separate them in the bytes.

pub mod seeds;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use covfie::cvf::Cvf;
use tempfile::TempDir;
use traccc_io::{self as io, DetectorFiles, Source};
use traccc_model::config::Config;
use traccc_model::{Conditions, Detector, RecordHeader, checksum};
use traccc_validation::{Events, Validation};

pub type Outcome = Result<(), Box<dyn Error>>;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
static DETECTOR: LazyLock<Detector> =
    LazyLock::new(|| DetectorFiles::new(file("fixed.csv", seeds::SURFACES)).read().unwrap());

/// Writes `bytes` to the temporary file `name`, and returns its path.
fn file(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = FOLDER.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Splits `bytes` at form feeds, and writes one part to each of the temporary files `names`.
fn files<const N: usize>(names: [&str; N], bytes: &[u8]) -> [Source; N] {
    let mut parts = bytes.splitn(N, |&byte| byte == b'\x0c');
    names.map(|name| file(name, parts.next().unwrap_or_default()).into())
}

/// Succeeds if any of the `outcomes` is a success.
fn any<const N: usize>(outcomes: [Result<(), io::Error>; N]) -> Outcome {
    Ok(outcomes.into_iter().reduce(Result::or).unwrap()?)
}

/// Translates LLVM IR to OpenCL C.
pub fn llvm_ir(bytes: &[u8]) -> Outcome {
    Ok(opencl_builder::translate(str::from_utf8(bytes)?).map(drop)?)
}

/// Decodes a compressed file or a Parquet file to text.
pub fn containers(bytes: &[u8]) -> Outcome {
    Ok(Source::from(file("container", bytes)).text().map(drop)?)
}

/// Reads a table as each kind of table of one event or of many, with Kaggle's hits and truth beside it.
pub fn events(bytes: &[u8]) -> Outcome {
    let [table, hits, truth] = files(["event1-cells.csv", "event1-hits.csv", "truth.csv"], bytes);
    let each_event = |events: Vec<io::EventFile>| {
        events.iter().try_for_each(|event| io::read_cells(&event.source, &DETECTOR).map(drop))
    };
    any([
        io::find_event_tables(table.path().unwrap(), "cells").and_then(each_event),
        io::read_cells(&table, &DETECTOR).map(drop),
        io::read_measurements(&table, &DETECTOR).map(drop),
        io::read_hits(&table, &DETECTOR, &Conditions::default(), 0.1).map(drop),
        io::read_hit_lists(&table, &[]).map(drop),
        io::RegionTable::read(&table).map(drop),
        io::Submission::read(&hits, &table, &DETECTOR).and_then(|own| own.score(&truth)).map(drop),
    ])
}

/// Reads surfaces, a digitization, two tables of material, and a calibration. All but the first may
/// be empty.
pub fn detector(bytes: &[u8]) -> Outcome {
    let [surfaces, rest @ ..] = files(["surfaces", "cells", "modules", "passive", "errors"], bytes);
    let has_bytes = |source: &Source| source.path().unwrap().metadata().unwrap().len() > 0;
    let [segmentation, modules, passive, calibration] = rest.map(|own| Some(own).filter(has_bytes));
    let mut files = DetectorFiles::new(surfaces);
    (files.segmentation, files.calibration) = (segmentation, calibration);
    files.material = modules.into_iter().chain(passive).collect();
    Ok(files.read().map(drop)?)
}

/// Reads ACTS's tracking geometry, or its material map beside a table of surfaces.
pub fn acts_json(bytes: &[u8]) -> Outcome {
    let (path, mut mapped) =
        (file("acts.json", bytes), DetectorFiles::new(file("fixed.csv", seeds::SURFACES)));
    mapped.material = vec![path.as_path().into()];
    any([DetectorFiles::new(path).read().map(drop), mapped.read().map(drop)])
}

/// Reads the files of a detector in detray JSON.
pub fn detray(bytes: &[u8]) -> Outcome {
    let texts = str::from_utf8(bytes)?.split('\x0c');
    let files = Vec::from_iter(texts.map(|text| ("file".to_owned(), text.to_owned())));
    Ok(detray::json::read(&files).map(drop)?)
}

/// Reads a raw file twice: as it is, and with its checksums repaired, so that the fuzzer reaches
/// the code behind them.
pub fn raw(bytes: &[u8]) -> Outcome {
    let read = |bytes: &[u8]| -> Outcome {
        let raw = io::RawFile::open(file("events.raw", bytes), &DETECTOR)?;
        for place in 0..raw.numbers().len() {
            raw.event(place)?.cells(&DETECTOR)?;
        }
        Ok(raw.damage().map_or(Ok(()), Err)?)
    };
    let mut words: Vec<u64> = bytemuck::pod_collect_to_vec(bytes);
    let mut next = 4;
    while let Some(&[number, sizes, flags, _]) = words.get(next..).and_then(<[_]>::first_chunk)
        && number.to_le_bytes() != *b"TRACCIDX"
    {
        let (cells, body) = ((sizes >> 32) as usize, next + RecordHeader::WORDS);
        let end = body + sizes as u32 as usize + cells + (flags & 1) as usize * cells.div_ceil(2);
        let Some(sum) = words.get(body..end).map(checksum) else { break };
        words[next + 2] = u64::from(sum) << 32 | flags & 0xffff_ffff;
        words[next + 3] = checksum(&words[next..next + 3]).into();
        next = end;
    }
    if let Some([index @ .., _, sum, _]) = words.get_mut(next..) {
        *sum = checksum(index).into();
    }
    read(bytes).and(read(bytemuck::cast_slice(&words)))
}

/// Reads a field map in covfie's binary format, and evaluates it.
pub fn cvf(bytes: &[u8]) -> Outcome {
    _ = Cvf::<2, 1>::read(bytes).map(|field| field.at([0.5, -1e9]));
    Cvf::<3, 3>::read(bytes)?.at([1.0, f64::NAN, -3.0]);
    field_text(bytes)
}

/// Reads a field map in any format, and evaluates it.
pub fn field_text(bytes: &[u8]) -> Outcome {
    io::read_field(&file("field", bytes).into())?.at([1.0, -2.0, 1e9]);
    Ok(())
}

/// Reads generated particles from HepMC3 or from a table.
pub fn particles(bytes: &[u8]) -> Outcome {
    Ok(traccc_sim::Recording::read(file("particles", bytes)).map(drop)?)
}

/// Reads a configuration, a single setting, conditions, or a `simulation.json`.
pub fn settings(bytes: &[u8]) -> Outcome {
    let (source, base) = (file("settings.toml", bytes).into(), Config::default());
    any([
        io::config::read(&base, &source).map(drop),
        io::config::set(&base, &String::from_utf8_lossy(bytes)).map(|own| _ = own.check()),
        io::read_conditions(&source, &DETECTOR).map(drop),
        io::ApparatusRecord::beside(&file("simulation.json", bytes))
            .map(|record| _ = record.map(|record| record.to_json())),
    ])
}

/// Validates an event's results against its truth, and renders the reports.
pub fn truth(bytes: &[u8]) -> Outcome {
    let names = [
        "truth/event1-particles.csv",
        "truth/event1-hits.csv",
        "truth/event1-measurements.csv",
        "truth/event1-measurement-simhit-map.csv",
        "truth/event1-cells.csv",
        "results/event1-tracks.csv",
        "results/event1-track_params.csv",
        "results/event1-vertices.csv",
        "results/run.json",
    ];
    files(names, bytes);
    // A journal begins with the same members as a `run.json`.
    _ = io::run::JournalReader::open(&FOLDER.path().join(names[8])).map(Iterator::count);
    let mut cuts = traccc_validation::Cuts::default();
    (cuts.min_measurements, cuts.vertex_tracks) = (1, 1);
    let events = Events::open(FOLDER.path().join("truth"))?;
    let report = Validation::new(FOLDER.path().join("results")).cuts(cuts).run(&events)?;
    _ = (report.to_string(), report.json(), report.html());
    Ok(())
}

/// Reads a Parquet file as a flat table, or as ColliderML's hits.
pub fn parquet(bytes: &[u8]) -> Outcome {
    let path = file("hits.parquet", bytes);
    if io::ColliderMlHits::is_meant(&path) { collider_ml(&path) } else { events(bytes) }
}

fn collider_ml(path: &Path) -> Outcome {
    let hits = io::ColliderMlHits::open(path)?;
    for place in (0..hits.numbers().len().min(8)).rev() {
        hits.event(place, &DETECTOR, &Conditions::default(), 0.1)?;
    }
    Ok(())
}
