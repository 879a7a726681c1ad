//! Tracks in the forward spectrometer of `examples/forward`.

use std::sync::LazyLock;

use traccc::config::Finder;
use traccc::io::{DetectorFiles, read_field};
use traccc::{Backend, Detector, MagneticField, Precision, Reconstructor, Until};

use crate::back_ends::{On, on_all_back_ends};
use crate::cli::Shell;
use crate::simulated::*;

on_all_back_ends!(tracks_get_their_momenta_and_vertices);

const FOLDER: &str = "../../examples/forward";

static APPARATUS: LazyLock<(Detector, MagneticField)> = LazyLock::new(|| {
    let mut files = DetectorFiles::new(format!("{FOLDER}/detectors.csv"));
    files.material =
        ["modules", "passive"].map(|kind| format!("{FOLDER}/material-{kind}.csv").into()).into();
    (files.read().unwrap(), read_field(&format!("{FOLDER}/field.txt.xz").into()).unwrap())
});

pub fn tracks_get_their_momenta_and_vertices(on: On) {
    let (detector, field) = &*APPARATUS;
    let gun = pions(40).p(5.0..=50.0).eta(2.2..=4.8).vertices(3);
    let truth = shoot(
        gun_in(detector, gun).field(field.clone()).vertex_spread([0.0, 0.0, 45.0]).efficiency(0.99),
    );
    for precision in [Precision::F32, Precision::F64] {
        let builder = Reconstructor::builder(detector)
            .field(field.clone())
            .until(Until::Selections)
            .precision(precision);
        let layout = builder.clone().backend(Backend::Cpu).build().unwrap().track_layout().clone();
        assert_eq!((layout.finder, layout.modules_behind_magnet.len()), (Finder::Forward, 24));
        let result = on.one(&builder, &truth.cell_event(detector).unwrap());
        let (efficiency, fakes) = efficiency_and_fakes(&truth, &result, |_, hits| hits >= 15);
        assert!(efficiency > 0.97 && fakes < 0.02, "{efficiency} {fakes}");
        let has_momentum = |particle: &&traccc_sim::Particle| {
            let qop = particle.species.charge / algebra::Vector3::from(particle.momentum).norm();
            let phi = particle.momentum[1].atan2(particle.momentum[0]);
            result
                .tracks()
                .any(|track| (track.qop / qop - 1.0).abs() < 0.02 && (track.phi - phi).abs() < 0.02)
        };
        assert!(truth.particles.iter().filter(has_momentum).count() > 110);
        assert_eq!(result.counts().primary_vertices, 3);
    }
}

/// Returns the flag for the example's modules, and those for its field and its material.
fn flags() -> [String; 2] {
    let folder = std::fs::canonicalize(FOLDER).unwrap().display().to_string();
    [
        format!("--detector {folder}/detectors.csv"),
        format!(
            "--material {folder}/material-modules.csv {folder}/material-passive.csv --field {folder}/field.txt.xz"
        ),
    ]
}

const GUN: &str = "--pdg 211,-211 --p 3:60 --eta 2:5 --particles 30";

#[test]
fn precise_hits_keep_their_pulls_at_the_perigee_and_on_a_plane() {
    let (shell, [detector, apparatus]) = (Shell::new(), flags());
    shell.run(&format!("simulate -o events {detector} {apparatus} {GUN} --smear 0.012,0.012"), 0);
    let reco = format!("reco events -o out {detector} --from measurements --overwrite");
    for plane in ["--until tracks", "--set planes.reference=0", "--set planes.reference=500"] {
        shell.run(&format!("{reco} {plane}"), 0);
        shell.run("validate events out --json report.json", 0);
        let fits = &shell.json("report.json")["track_params"];
        let pulls = ["d0", "qop_relative"].map(|name| fits[name]["pull_std"].as_f64().unwrap());
        assert!(
            fits["unfitted"] == 0 && pulls.iter().all(|pull| (0.5..1.3).contains(pull)),
            "{plane}: {pulls:?}"
        );
    }
    shell.fails(&format!("{reco} --set planes.reference=8000"), "before the magnet");
}

#[test]
fn with_the_magnet_off_tracks_still_come_from_collisions() {
    let (shell, [detector, _]) = (Shell::new(), flags());
    shell.run(&format!("simulate -o events {detector} --field 0T {GUN}"), 0);
    let [summary, messages] = shell.run(&format!("reco events -o out {detector}"), 0);
    assert!(summary.contains("forward\n") && !messages.contains("warning"), "{summary}{messages}");
    shell.run("validate events out --json report.json", 0);
    let report = shell.json("report.json");
    let number = |pointer: &str| report.pointer(pointer).unwrap().as_f64().unwrap();
    assert!(number("/tracks/efficiency_pt0") > 0.98 && number("/tracks/duplicate_rate") < 0.02);
    assert!(number("/vertices/efficiency") > 0.8);
}

#[test]
fn the_program_reports_both_sides_of_the_magnet() {
    let (shell, [detector, apparatus]) = (Shell::new(), flags());
    // The pile-up also runs backwards, and most of it is too soft to pass the magnet.
    let gun =
        "--pdg 211,-211 --p 5:60 --eta 2:5 --particles 40 --pileup 4 --events 16 --efficiency 0.99";
    shell.run(&format!("simulate -o events {detector} {apparatus} {gun}"), 0);
    shell.run(&format!("reco events -o out {detector}"), 0);
    shell.run("validate events out --json report.json", 0);
    let report = shell.json("report.json");
    let number = |pointer: &str| report.pointer(pointer).unwrap().as_f64().unwrap();
    for (side, efficiency, fakes) in [("front", 0.98, 0.02), ("through", 0.95, 0.03)] {
        let [found, fake] =
            ["efficiency", "fake_rate"].map(|name| number(&format!("/spectrometer/{name}_{side}")));
        assert!(found > efficiency && fake < fakes, "{}", report["spectrometer"]);
    }
    assert!((0.9..1.15).contains(&number("/track_params/qop_relative/pull_width")));
    assert!(number("/vertices/efficiency") > 0.8);
}
