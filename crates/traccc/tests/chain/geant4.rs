//! The physics of the chain on `data/geant4_small`, whose events have nuclear interactions, δ rays,
//! loopers and realistic charges.
//!
//! The limits allow two more lost target particles or bad tracks, and resolutions about 5 % worse.

use std::fs;
use std::ops::RangeInclusive;

use serde_json::Value;

use crate::cli::Shell;
use crate::support::DATA;

/// The flags that give the tracker the true material, the Lorentz shifts and a calibration.
const CALIBRATED: &str = "--material material-modules.csv material-passive.csv \
                          --conditions conditions.toml.zst --calibration calibration.csv";

/// Returns a shell that has the sample's events in the folder `in`, and the tables of its detector
/// beside that folder.
fn with_sample() -> Shell {
    let shell = Shell::new();
    for (source, target) in [("geant4_small", "in"), ("geant4_small/detector", ".")] {
        for entry in fs::read_dir(format!("{DATA}/{source}")).unwrap().map(Result::unwrap) {
            if entry.path().is_file() {
                fs::copy(entry.path(), shell.path(target).join(entry.file_name())).unwrap();
            }
        }
    }
    shell
}

/// Runs `traccc validate` with `arguments`, and returns its report.
fn validate(shell: &Shell, arguments: &str) -> Value {
    shell.run(&format!("validate {arguments} --json report.json --overwrite"), 0);
    shell.json("report.json")
}

/// Asserts that each named figure in the `section` of `report` is within its limits.
#[track_caller]
fn assert_figures(report: &Value, section: &str, figures: &[(&str, RangeInclusive<f64>)]) {
    for (key, limits) in figures {
        let path = format!("/{section}/{key}");
        let value = report.pointer(&path).and_then(Value::as_f64).expect(&path);
        assert!(limits.contains(&value), "{path} is {value}, outside {limits:?}");
    }
}

/// Asserts the limits on track finding, and that every found particle has a fit.
#[track_caller]
fn assert_tracks_are_found_and_fitted(report: &Value, max_duplicate_rate: f64) {
    let finding = [
        ("double_pt0.5", 0.988..=1.0),
        ("double_pt1", 0.976..=1.0),
        ("complete_pt0.5", 0.985..=1.0),
        ("purity", 0.99..=1.0),
        ("fake_rate", 0.0..=0.008),
        ("duplicate_rate", 0.0..=max_duplicate_rate),
    ];
    assert_figures(report, "tracks", &finding);
    assert_eq!(report["track_params"]["unfitted"], 0);
}

#[test]
fn the_calibrated_physics_has_not_regressed() {
    let shell = with_sample();
    shell.run(&format!("reco in -o out {CALIBRATED}"), 0);
    let report = validate(&shell, "in out");
    assert_eq!(report["tracks"]["targets_pt0.5"], 271);
    assert_tracks_are_found_and_fitted(&report, 0.005);
    for (parameter, max_resolution, max_pull_width) in [
        ("d0", 0.065, 1.1),
        ("z0", 0.121, 1.1),
        ("phi", 2.0e-3, 1.1),
        ("theta", 1.12e-3, 1.1),
        ("qop_relative", 0.019, 1.22),
    ] {
        let fit = [
            ("resolution", 0.0..=max_resolution),
            ("pull_width", 0.85..=max_pull_width),
            ("pull_median", -0.2..=0.2),
        ];
        assert_figures(&report, &format!("track_params/{parameter}"), &fit);
    }

    // Event 1 is the dijet, whose dense cores have merged clusters.
    let dijet = validate(&shell, "in out --skip 1");
    assert_eq!(dijet["tracks"]["targets_pt0.5"], 71);
    assert_figures(&dijet, "tracks", &[("double_pt0.5", 0.957..=1.0), ("purity", 0.99..=1.0)]);
}

/// With no flags, the tracker knows nothing of the services, the energy loss in real silicon, or
/// the Lorentz shifts. That biases d0 and widens the pull of q/p, but must not lose tracks.
#[test]
fn the_physics_with_no_flags_has_not_regressed() {
    let shell = with_sample();
    shell.run("reco in -o out", 0);
    let report = validate(&shell, "in out");
    assert_tracks_are_found_and_fitted(&report, 0.006);
    let pull_widths = [
        ("d0/pull_width", 0.85..=1.15),
        ("z0/pull_width", 0.85..=1.15),
        ("phi/pull_width", 0.85..=1.15),
        ("theta/pull_width", 0.85..=1.15),
        ("qop_relative/pull_width", 0.85..=1.52),
    ];
    assert_figures(&report, "track_params", &pull_widths);
}
