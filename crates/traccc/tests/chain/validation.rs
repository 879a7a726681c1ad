//! `traccc validate` and `traccc truth`, and the physics of the chain.

use std::ops::RangeInclusive;

use serde_json::Value;
use traccc::io::event_file_name;

use crate::cli::Shell;
use crate::support::*;

/// Returns a shell with these `events` of `ttbar_small` in the folder `in`. They stay compressed, as they are
/// shipped.
pub fn with_truth(events: RangeInclusive<u64>) -> Shell {
    let shell = Shell::new();
    for event in events {
        for kind in ["cells", "hits", "measurements", "measurement-simhit-map", "particles_initial"]
        {
            let copy = shell.path(&format!("in/{}.zst", event_file_name(event, kind)));
            std::fs::copy(small(event, kind).path().unwrap(), copy).unwrap();
        }
    }
    shell
}

/// Asserts that the number at the JSON pointer `path` in `report` is within `limits`.
#[track_caller]
fn assert_within(report: &Value, path: &str, limits: RangeInclusive<f64>) {
    let value = report.pointer(path).and_then(Value::as_f64).expect(path);
    assert!(limits.contains(&value), "{path} is {value}, outside {limits:?}");
}

/// The limits allow two more lost target particles or bad tracks, and resolutions about 5 % worse.
#[test]
fn the_physics_has_not_regressed() {
    let shell = with_truth(0..=2);
    shell.run("reco in -o out", 0);
    shell.run("validate in out --json report.json", 0);
    let report = shell.json("report.json");
    assert_eq!(report["tracks"]["targets_pt0.5"], 492);
    for (key, limits) in [
        ("double_pt0.5", 0.995..=1.0),
        ("double_pt1", 0.99..=1.0),
        ("complete_pt0.5", 0.998..=1.0),
        ("purity", 0.998..=1.0),
        ("fake_rate", 0.0..=0.003),
        ("duplicate_rate", 0.0..=0.003),
        ("trackml_score", 0.65..=1.0),
    ] {
        assert_within(&report, &format!("/tracks/{key}"), limits);
    }
    assert_eq!(report["track_params"]["unfitted"], 0);
    let resolutions = [
        ("d0", 0.075),
        ("z0", 0.13),
        ("phi", 2.3e-3),
        ("theta", 0.92e-3),
        ("qop_relative", 0.0141),
    ];
    for (parameter, resolution) in resolutions {
        let path = |key| format!("/track_params/{parameter}/{key}");
        assert_within(&report, &path("resolution"), 0.0..=resolution);
        assert_within(&report, &path("pull_width"), 0.8..=1.1);
        assert_within(&report, &path("pull_median"), -0.15..=0.15);
    }
}

#[test]
fn truth_tracks_and_seeds_are_perfect() {
    let shell = with_truth(1..=2);
    shell.run("truth in -o true --pt 0.3 --eta 4", 0);
    shell.run("validate in true --pt 0.3 --eta 4 --json report.json", 0);
    let report = shell.json("report.json");
    for stage in [&report["seeds"], &report["tracks"]] {
        assert_eq!(stage["count"], stage["targets_pt0.3"]);
        assert_eq!([&stage["efficiency_pt0.3"], &stage["fake_rate"]], [1.0, 0.0]);
    }
    assert_eq!(report["tracks"]["complete_pt0.3"], 1.0);
}

#[test]
fn two_runs_go_into_one_table_page_and_plot() {
    let shell = with_truth(0..=0);
    shell.run("reco in -o out --until seeds", 0);
    shell.run("truth in -o true", 0);
    let names = "--label ours --compare true --compare-label ideal";
    let [table, _] = shell.run(&format!("validate in out {names} --html r.html --plots plots"), 0);
    for text in [table, shell.read("r.html"), shell.read("plots/seeds-efficiency-pt.svg")] {
        assert!(["ours", "ideal", "efficiency"].iter().all(|word| text.contains(word)), "{text}");
    }
}

#[test]
fn wrong_folders_and_cuts_are_refused() {
    let shell = with_truth(1..=2);
    shell.fails("truth in -o in/../in", "the folder holds the events");
    shell.run("truth in -o true --max-events 1", 0);
    shell.fails("validate in true", "true/event000000002-seeds.csv: the file is missing");
    shell.run("validate in true --max-events 1", 0);
    shell.fails("validate true in", "true: the folder has no truth");
    shell.fails("validate in nowhere", "nowhere: ");
    for flags in ["--pt nan", "--bz nan", "--max-d0 2", "--max-events 0"] {
        shell.run(&format!("validate in true {flags}"), 2);
    }
}
