//! The `traccc` program, as a user runs it.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use traccc::Config;

use crate::support::*;

/// The header row of a table of cells.
const HEADER: &str = "geometry_id,channel0,channel1,value\n";
/// The path of the cells in tests of a single event, which has the number 4.
const CELLS: &str = "in/event000000004-cells.csv";

/// A temporary folder in which the program is run.
pub struct Shell(TempDir);

impl Shell {
    /// Makes a temporary folder that holds only the empty input folder `in`.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("in")).unwrap();
        Self(folder)
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    /// Writes `text` to the file `name`.
    pub fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    /// Adds the cells of event 1 of `ttbar_small`, as event 4 and without truth.
    pub fn with_small_event(self) -> Self {
        self.with(CELLS, &small(1, "cells").text().unwrap())
    }

    /// Adds all three events of `ttbar_small`, with their truth.
    pub fn with_small_events(self) -> Self {
        for file in fs::read_dir(format!("{DATA}/ttbar_small")).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), self.path("in").join(file.file_name())).unwrap();
        }
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Returns a command that runs the program with `arguments`. No GPU is visible to it.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_traccc"));
        command
            .args(arguments.split(' '))
            .current_dir(self.0.path())
            .env("CUDA_VISIBLE_DEVICES", "")
            .env("OCL_ICD_VENDORS", self.path("no-drivers"));
        command
    }

    /// Runs the program, checks its exit status, and returns standard output and standard error.
    pub fn run(&self, arguments: &str, status: i32) -> [String; 2] {
        let output = self.command(arguments).output().unwrap();
        let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{arguments}: {texts:?}");
        texts
    }

    /// Checks that the program exits with status 1, and that its standard error contains `message`.
    pub fn fails(&self, arguments: &str, message: &str) {
        let [_, errors] = self.run(arguments, 1);
        assert!(errors.contains(message), "{arguments}: {errors}");
    }
}

#[test]
fn with_no_input_it_reconstructs_the_sample_and_says_where() {
    let [found, messages] = Shell::new().run("reco", 0);
    assert!(found.contains("124010") && found.contains("hardest tracks"), "{found}");
    assert!(messages.contains("CPU") && messages.contains("no usable GPU"), "{messages}");
}

#[test]
fn files_hold_the_bits_that_the_library_gives() {
    let shell = Shell::new().with_small_event();
    shell.run("reco in -o out --states", 0);
    let expected = on_cpu().build().unwrap().reconstruct(&SMALL[1]).unwrap();
    let params = shell.read("out/event000000004-track_params.csv");
    assert!(params.starts_with(
        "track_id,d0,z0,phi,theta,qop,var_d0,var_z0,var_phi,var_theta,var_qop,chi2,ndf,"
    ));
    let qops =
        params.lines().skip(1).map(|row| row.split(',').nth(5).unwrap().parse::<f32>().unwrap());
    assert!(qops.map(f64::from).eq(expected.tracks().map(|track| track.qop)));

    let rows =
        |kind: &str| shell.read(&format!("out/event000000004-{kind}.csv")).lines().count() - 1;
    let hits = expected.tracks().map(|track| track.hits.len()).sum();
    assert_eq!(
        ["tracks", "track_states", "measurements"].map(rows),
        [hits, hits, expected.counts().measurements]
    );
    let run = shell.json("out/run.json");
    assert_eq!(run["events"][0]["counts"]["tracks"], expected.counts().tracks);
    assert_eq!(run["setup"]["config"]["acceptance"]["min_pt"], 0.5);

    shell.run("reco in -o out --until seeds --overwrite", 0);
    assert_eq!(rows("seeds"), 3 * expected.counts().seeds);
}

#[test]
fn an_empty_event_gives_no_tracks() {
    let shell = Shell::new().with(CELLS, HEADER);
    shell.run("reco in -o out", 0);
    assert_eq!(
        shell.read("out/event000000004-tracks.csv"),
        "track_id,measurement_id,geometry_id,local0,local1\n"
    );
}

#[test]
fn a_bad_row_is_named_with_its_file_line_and_cause() {
    for (row, cause) in [
        ("17,1,1,0.5", "the detector has no module 17"),
        ("M,336,1,0.5", "channel0 is 336"),
        ("M,1,-1,0.5", "`channel1` is \"-1\""),
        ("M,1,1,half", "`value` is \"half\""),
        ("M,1,1,nan", "`value` is \"nan\""),
        ("M,1,1,-2", "the value -2 is not a charge"),
        ("5.76461E+17,1,1,0.5", "`geometry_id` is \"5.76461E+17\""),
        ("M,1,1", "3 fields, under a header of 4"),
        ("M,1,1,0,5", "5 fields, under a header of 4"),
    ] {
        let text =
            format!("{HEADER}M,1,1,0.5\r\n\r\n{row}\r\n").replace('M', &PIXEL_MODULE.to_string());
        Shell::new().with(CELLS, &text).fails("reco in", &format!("{CELLS}, line 4: {cause}"));
    }
}

#[test]
fn what_is_missing_is_named() {
    let shell = Shell::new();
    shell.fails("reco nowhere", "nowhere: ");
    shell.fails("reco in", "in: the folder has no file named like event000000000-cells.csv");
    shell.fails("reco --backend cuda", "no usable GPU");
    shell.fails("reco --detector x.csv", "x.csv: ");
    shell.fails("reco --field 2G", "field `2G`: ");
    shell.fails("reco --set finder=telescope", "no row of planes");
    shell.fails("reco --skip 1", "leaves none of the 1 events");
    shell.run("reco --backend abacus", 2);
    let shell = shell.with(CELLS, "geometry_id,channel0,value\n");
    shell.fails("reco in", "-cells.csv, line 1: no column `channel1`");
}

#[test]
fn input_is_never_overwritten() {
    let shell = Shell::new().with(CELLS, HEADER).with("in/event000000004-measurements.csv", "mine");
    shell.fails("reco in -o in/../in", "the folder holds input");
    shell.fails(&format!("reco {CELLS} -o in"), "the folder holds input");
    fs::rename(shell.path(CELLS), shell.path("in/event000000004-hits.csv")).unwrap();
    shell.fails("reco -o in", "the folder holds input");
    shell.fails("reco -o in --overwrite", "the folder holds input");
    assert_eq!(shell.read("in/event000000004-measurements.csv"), "mine");
}

#[test]
fn a_detector_from_files_gives_what_the_built_in_one_gives() {
    let folder = fs::canonicalize(DATA).unwrap().join("trackml");
    let mut shell = Shell::new().with_small_event();
    for name in [
        "detectors.csv.zst",
        "segmentation.csv.zst",
        "material-modules.csv",
        "material-passive.csv",
        "calibration.csv",
    ] {
        shell = shell.with(
            name.trim_end_matches(".zst"),
            &traccc::io::Source::from(folder.join(name)).text().unwrap(),
        );
    }
    let files = "reco in --detector detectors.csv --digitization segmentation.csv --field 2T";
    shell.run("reco in -o a --calibration calibration.csv", 0);
    shell.run(&format!("{files} -o b --calibration calibration.csv --material material-modules.csv material-passive.csv"), 0);
    assert_eq!(
        shell.read("a/event000000004-track_params.csv"),
        shell.read("b/event000000004-track_params.csv")
    );
    shell.fails(files, "material is not stated");
}

#[test]
fn the_printed_configuration_is_the_default_and_can_be_changed() {
    let shell = Shell::new().with(CELLS, HEADER);
    let [printed, _] = shell.run("config", 0);
    let shell = shell.with("all.toml", &printed).with("some.toml", "[acceptance]\nmin_pt = 1\n");
    shell.run("reco in -o all --config all.toml", 0);
    let mut expected = serde_json::to_value(Config::default()).unwrap();
    assert_eq!(shell.json("all/run.json")["setup"]["config"], expected);
    for section in expected.as_object().unwrap().values().filter_map(|value| value.as_object()) {
        assert!(
            section.iter().all(|(key, value)| {
                let line = if value.is_null() {
                    format!("\n# {key} is not set")
                } else {
                    format!("\n{key} = ")
                };
                printed.contains(&line) || key == "lines"
            }),
            "{section:?}"
        );
    }

    shell.run("reco in -o some --config some.toml --set passes.0.min_hits=9", 0);
    expected["acceptance"]["min_pt"] = 1.0.into();
    expected["passes"][0]["min_hits"] = 9.into();
    assert_eq!(shell.json("some/run.json")["setup"]["config"], expected);

    shell.fails("reco in -o some", "results of other settings");
    shell.fails("reco --set finding.max_hits=5", "`passes.0.min_hits` must be at most");
    shell.fails("reco --set finding.max_chi=3", "unknown field `max_chi`");
    shell.fails("reco --set acceptance.min_pt=-1", "`acceptance.min_pt` must be from");
    shell
        .with("bad.toml", "[fit]\n\noutliers = 2\n")
        .fails("reco --config bad.toml", "bad.toml, line 3: unknown field `outliers`");
}

#[test]
fn bench_reports_the_tracks_that_reco_finds() {
    let shell = Shell::new().with_small_event();
    shell.run("bench in --seconds 0.1 --json bench.json", 0);
    let figures = shell.json("bench.json");
    let tracks = on_cpu().build().unwrap().reconstruct(&SMALL[1]).unwrap().counts().tracks;
    assert_eq!(figures["tracks_per_event"], tracks as f64);
    assert!(
        ["min", "events_per_second", "max"].map(|key| figures[key].as_f64().unwrap()).is_sorted()
    );
    assert!(figures["stages_ms"]["fit"].is_number() && figures["latency_ms"].is_number());
}
