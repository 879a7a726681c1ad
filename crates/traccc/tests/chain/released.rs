//! The files that earlier releases wrote still open whole. `version-1` has a sample of each format.
//!
//! Nothing here demands that today's reconstruction gives the stored results.

use std::fs;
use std::path::Path;

use serde_json::Value;
use traccc::Config;
use traccc::io::run::{JournalReader, Record, ResultsFolder};
use traccc::io::table::Table;
use traccc::io::{self, ApparatusRecord, RawFile};
use traccc_validation::{Events, Validation};

use crate::cli::Shell;
use crate::support::*;

const SAMPLES: &str = "tests/chain/version-1";

/// Returns whether everything in `stored` is also in `read`.
fn is_within(stored: &Value, read: &Value) -> bool {
    match stored {
        Value::Object(members) => members.iter().all(|(key, value)| is_within(value, &read[key])),
        Value::Array(items) => items.iter().enumerate().all(|(i, item)| is_within(item, &read[i])),
        _ => stored == read,
    }
}

/// Returns the number of data rows in the table `source`.
fn rows(source: &io::Source) -> usize {
    let (table, mut rows) =
        (Table::read(source, &["track_id", "geometry_id", "z", "gain"]).unwrap(), 0);
    let counted = table.for_each_row(|_| {
        rows += 1;
        Ok(())
    });
    counted.unwrap();
    rows
}

/// Checks that reading the run journal at `path` loses nothing that it stores.
fn open_journal(path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    let stored: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let journal = JournalReader::open(path).unwrap();
    let mut read = vec![serde_json::json!(journal.header)];
    read.extend(journal.map(|entry| serde_json::json!(entry.unwrap())));
    assert!(stored.len() > 1 && is_within(&stored.into(), &read.into()), "{}", path.display());
}

/// Checks that the stored results in `folder` are read whole and agree with their `run.json`, and that they
/// can be validated, displayed and refitted with their `events`.
fn open_results(folder: &Path, events: &Path) {
    let (path, record) = (folder.join("run.json"), Record::read(&folder.join("run.json")).unwrap());
    let stored: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert!(is_within(&stored, &serde_json::json!(record)), "{}", folder.display());
    for file in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|own| own == "journal" || own == "jsonl") {
            open_journal(&file);
        }
    }
    let report = Validation::new(folder).run(&Events::open(events).unwrap());
    if record.error.is_some() {
        return assert!(report.unwrap_err().cause.contains("the run ended early"));
    }
    let kinds = Vec::from_iter(record.header.files.iter().map(String::as_str));
    let (results, mut tracks) = (ResultsFolder::open(folder, &kinds).unwrap(), 0);
    for entry in &record.events {
        let counts = entry.counts.unwrap();
        for &kind in &kinds {
            let found = rows(results.table(entry.event, kind).unwrap());
            match kind {
                "measurements" => assert_eq!(found, counts.measurements),
                "track_params" | "track_weights" => assert_eq!(found, counts.tracks),
                "vertices" => assert_eq!(found, counts.primary_vertices),
                "secondary_vertices" => assert_eq!(found, counts.secondary_vertices),
                _ => assert!(found >= 7 * counts.tracks),
            }
        }
        tracks += counts.tracks;
    }
    let figure = |key| report.as_ref().unwrap().results.figure(key).unwrap();
    assert!(
        figure("tracks/count").entries == tracks && figure("track_params/unfitted").entries == 0
    );
    assert!(figure("tracks/double_pt1").value > 0.9);

    let (shell, [events, folder]) = (Shell::new(), [events, folder].map(Path::display));
    shell.run(&format!("display {events} {folder} -o page.html"), 0);
    shell.run(&format!("reco {events} --tracks {folder} --until tracks"), 0);
}

/// Opens every file in the folder of one release, in the format that its name indicates.
fn open_release(release: &Path) {
    let release = release.canonicalize().unwrap();
    let events = release.join("events");
    for path in release.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let source = io::Source::from(&path);
        match path.file_name().unwrap().to_str().unwrap() {
            "events" => {
                let field = ApparatusRecord::beside(&path).unwrap().unwrap().field().unwrap();
                assert_eq!(field.unwrap().as_uniform(), Some(2.0));
                Shell::new().run(&format!("reco {}", path.display()), 0);
            }
            "events.raw" => {
                let (raw, files) = (
                    RawFile::open(&path, &DETECTOR).unwrap(),
                    io::find_events(&events, "cells").unwrap(),
                );
                assert!(
                    raw.damage().is_none() && raw.numbers().eq(files.iter().map(|own| own.number))
                );
                for (place, file) in files.iter().enumerate() {
                    let both = [raw.event(place), io::read_cells(&file.source, &DETECTOR)];
                    let [stored, expected] = both.map(|own| own.unwrap().cells(&DETECTOR).unwrap());
                    assert_eq!(stored, expected);
                }
            }
            "calibration.csv" => {
                assert_eq!(io::read_calibration(&source).unwrap().entries().len(), rows(&source))
            }
            "conditions.toml" => {
                let conditions = io::read_conditions(&source, &DETECTOR).unwrap();
                assert_eq!(conditions.beam_spot, [0.0, 0.0, 1.0]);
                assert_eq!(conditions.module(PIXEL_MODULE).lorentz_shift, [0.015, 0.0]);
            }
            name @ ("config.toml" | "full.toml") => {
                let config = io::config::read(&Config::default(), &source).unwrap();
                config.check().unwrap();
                assert_eq!(config.acceptance.min_pt, if name == "full.toml" { 0.2 } else { 0.5 });
            }
            _ => open_results(&path, &events),
        }
    }
}

#[test]
fn a_sample_of_each_format_of_version_1_opens_whole() {
    open_release(SAMPLES.as_ref());
}

#[test]
#[ignore = "needs TRACCC_SHARED"]
fn shared_files_of_every_release_open_whole() {
    let releases = Vec::from_iter(crate::shared::shared("released").read_dir().unwrap());
    assert!(!releases.is_empty());
    releases.into_iter().for_each(|release| open_release(&release.unwrap().path()));
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_of_version_1_is_done_anew_and_not_mixed() {
    let (shell, samples) = (Shell::new(), Path::new(SAMPLES).canonicalize().unwrap());
    for name in ["events", "interrupted", "shards"] {
        shell.copy(samples.join(name), name);
    }
    // The defaults of that release, which may not be today's.
    fs::copy(samples.join("config.toml"), shell.path("config.toml")).unwrap();
    let reco = "reco events --until tracks --config config.toml";
    shell.fails(&format!("{reco} -o interrupted"), "an earlier release");
    shell.fails(&format!("{reco} -o shards --shard 1/2 --resume"), "an earlier release");
    shell.fails(&format!("{reco} -o interrupted --resume --field 3T"), "another `setup.field`");
    shell.run(&format!("{reco} -o whole"), 0);
    for folder in ["interrupted", "shards"] {
        shell.run(&format!("{reco} -o {folder} --resume"), 0);
        assert!(
            crate::faults::contents(&shell, folder) == crate::faults::contents(&shell, "whole")
        );
    }
}

#[test]
fn a_record_of_a_later_version_is_named_so() {
    let shell = Shell::new().with("in/run.json", r#"{"format_version": 99, "events": 5}"#);
    let error = ResultsFolder::open(&shell.path("in"), &[]).unwrap_err();
    assert!(error.cause.contains("version 99"), "{error}");
    shell.fails("reco -o in", "version 99");
}
