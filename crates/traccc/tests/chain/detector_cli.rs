//! `traccc detector`, and the flags for other detectors, conditions and measurements.

use crate::cli::Shell;
use crate::support::*;

#[test]
fn a_detector_is_described_checked_and_drawn() {
    let shell = Shell::new();
    let [info, _] = shell.run("detector info", 0);
    assert!(info.contains("modules           18728") && info.contains("navigator         layers"));
    let [report, _] = shell.run("detector check --tracks 20", 0);
    assert_eq!(report.matches(" 0 faults").count(), 2, "{report}");
    shell.run("detector draw -o drawings", 0);
    assert!(
        ["xy", "rz"]
            .iter()
            .all(|view| shell.read(&format!("drawings/{view}.svg")).contains("<svg"))
    );
}

#[test]
fn an_exported_detector_gives_the_same_tracks() {
    let cells = data("trackml/segmentation.csv.zst").text().unwrap();
    let shell = Shell::new().with_small_event().with("cells.csv", &cells);
    let shell = shell.with("errors.csv", &data("trackml/calibration.csv").text().unwrap());
    shell.run("detector export -o json", 0);
    shell.run("detector export -o json", 0);
    shell.fails("detector export -o json --material sensors", "--overwrite");
    shell.fails("detector export -o json --detector json --overwrite", "it is an input too");
    shell.fails("reco in --detector json", "need --digitization");
    shell.fails(
        "reco in --detector json --digitization cells.csv --material errors.csv",
        "has its own",
    );
    shell.run("reco in -o built-in", 0);
    shell.run(
        "reco in -o exported --field 2T --detector json --digitization cells.csv --calibration errors.csv",
        0,
    );
    let tracks = |folder| shell.read(&format!("{folder}/event000000004-tracks.csv"));
    assert!(tracks("built-in") == tracks("exported") && tracks("exported").lines().count() > 500);

    let geometry = shell.read("json/trackml_geometry.json");
    let broken = geometry.replacen("\"volume_link\":65535", "\"volume_link\":3", 1);
    let shell = shell.with("json/trackml_geometry.json", &broken);
    assert!(shell.run("detector check --tracks 0 --detector json", 1)[0].contains("bad link"));
}

#[test]
fn our_own_measurements_are_input_too() {
    let shell = Shell::new().with_small_event();
    shell.run("reco in -o first", 0);
    shell.run("reco first --from measurements --tracks first -o second", 0);
    let tracks =
        |folder| shell.read(&format!("{folder}/event000000004-track_params.csv")).lines().count();
    assert_eq!(tracks("first"), tracks("second"));
    assert_eq!(shell.json("second/run.json")["setup"]["from"], "measurements");
    shell.fails("reco first --from measurements -o first", "holds input");
    shell.fails("reco --from measurements", "needs an INPUT");
}

#[test]
fn conditions_come_from_a_file() {
    let moved =
        format!("version = 1\n[[modules]]\nid = {PIXEL_MODULE}\nlorentz_shift = [0.5, 0]\n");
    let cell = format!("geometry_id,channel0,channel1,value\n{PIXEL_MODULE},168,720,1\n");
    let shell = Shell::new().with("moved.toml", &moved).with("in/event000000000-cells.csv", &cell);
    shell.run("reco in -o out --conditions moved.toml --precision f64 --until measurements", 0);
    let row = shell.read("out/event000000000-measurements.csv");
    let local0: f64 = row.lines().nth(1).unwrap().split(',').nth(2).unwrap().parse().unwrap();
    assert!((local0 + 0.475).abs() < 1e-6, "{local0}");
    let shell = shell.with("wrong.toml", "version = 1\ndead = [7]\n");
    shell.fails(
        "reco in --conditions wrong.toml",
        "wrong.toml, line 2: the detector has no module 7",
    );
}

#[test]
fn tracks_are_fitted_with_no_field() {
    let shell = Shell::new();
    shell.run("simulate -o events --events 1 --field 0T --smear 0.02,0.02", 0);
    shell.run("truth events -o truth", 0);
    shell.run("reco events --from measurements --tracks truth --field 0T -o fitted", 0);
    assert_eq!(
        shell.read("fitted/event000000000-track_params.csv").matches(",fitted,").count(),
        100
    );
}

#[test]
fn a_calibration_is_learnt_under_the_conditions_of_its_events() {
    let modules = DETECTOR.geometry().modules().iter();
    let rows = modules.map(|m| {
        format!("[[modules]]\nid = {}\nshift = [0.3, 0.3, 0]\nlorentz_shift = [0.02, 0]\n", m.id())
    });
    let shell =
        Shell::new().with("moved.toml", &format!("version = 1\n{}", rows.collect::<String>()));
    shell.run(
        "simulate -o events --events 1 --particles 1000 --eta=-1:1 --conditions moved.toml",
        0,
    );
    shell.fails("calibrate events -o errors.csv", "--conditions");
    shell.run("calibrate events -o errors.csv --conditions moved.toml", 0);
    let calibration = traccc::io::read_calibration(&shell.path("errors.csv").into()).unwrap();
    assert!(calibration.entries().all(|entry| entry.error < 0.35));
}
