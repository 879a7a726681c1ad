//! Simulated events, through the commands and the library that take them.
#![cfg(feature = "cli")]

use std::fs;
use std::path::Path;
use std::process::Command;

use traccc::{Backend, Given, Input, Reconstructor, Until, io};
use traccc_sim::{Gun, Simulator, Species};

/// Runs the program, checks its exit status, and returns standard output followed by standard error.
fn run(folder: &Path, arguments: &str, status: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_traccc"));
    let output = command.args(arguments.split(' ')).current_dir(folder).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments}: {text}");
    text
}

/// Returns the number after `label`, on the first line that starts with it.
fn figure(text: &str, label: &str) -> f64 {
    let rest = text.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

fn contents(folder: &Path) -> Vec<Vec<u8>> {
    let mut files = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    files.sort();
    files.iter().map(|file| fs::read(file).unwrap()).collect()
}

#[test]
fn the_commands_take_what_simulate_writes() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    assert_eq!(figure(&run(folder, "simulate -o events", 0), "particles"), 1000.0);
    run(folder, "simulate -o again --threads 5", 0);
    assert!(contents(&folder.join("events")) == contents(&folder.join("again")));

    for from in ["cells", "measurements"] {
        run(folder, &format!("reco events --backend cpu --from {from} -o {from}"), 0);
        let report = run(folder, &format!("validate events {from}"), 0);
        assert!(figure(&report, "double-majority efficiency, pT > 1 GeV") > 99.0, "{report}");
    }
    assert_eq!(figure(&run(folder, "truth events -o truth", 0), "tracks"), 1000.0);
    assert!(run(folder, "calibrate events -o errors.csv", 0).contains("kinds of cluster"));

    let refusals = [
        ("-o events --seed 1", 1, "events of other settings"),
        ("-o events -i events --overwrite", 1, "holds the input"),
        ("-o cells --overwrite", 1, "not a simulation's own"),
        ("-o new -i events --vertex 0,0,1", 1, "keep their vertices"),
        ("-o new -i events --pt 1", 2, "cannot be used with"),
        ("-o new --pt 2:1", 2, "rising order"),
        ("-o new --pdg 25", 1, "mass is not known"),
    ];
    for (arguments, status, cause) in refusals {
        assert!(run(folder, &format!("simulate {arguments}"), status).contains(cause), "{cause}");
    }
    assert!(contents(&folder.join("events")) == contents(&folder.join("again")));

    // The same particles with the same seed leave the same cells.
    run(folder, "simulate -o again -i events --skip 3 --events 1 --overwrite", 0);
    let cells = |name| fs::read(folder.join(name).join(io::event_file_name(3, "cells"))).unwrap();
    assert!(cells("again") == cells("events"));
    assert_eq!(contents(&folder.join("again")).len(), 7);
}

#[test]
fn true_clusters_are_those_that_the_chain_finds() {
    let detector = io::DetectorFiles::trackml().read().unwrap();
    let builder = Simulator::builder(&detector).pile_up(20.0, Gun::minimum_bias()).noise(0.2);
    let event = builder.build().unwrap().event(0).unwrap();
    let chain = Reconstructor::builder(&detector).backend(Backend::Cpu).until(Until::Measurements);
    let result = chain.build().unwrap().reconstruct(&event.cell_event(&detector).unwrap()).unwrap();
    assert_eq!(result.measurements().len(), event.measurements.len());
    for (found, truth) in result.measurements().zip(&event.measurements) {
        assert_eq!(found.module, truth.module);
        assert!((0..2).all(|axis| (found.local[axis] - truth.local[axis]).abs() < 1e-4));
    }
}

#[test]
fn a_fit_of_smeared_tracks_has_unit_pulls() {
    let detector = io::DetectorFiles::trackml().read().unwrap();
    let mass = traccc::Config::default().propagation.mass;
    let species = [1.0, -1.0].map(|charge| Species::new(0, mass, charge));
    let gun = Gun::default().particles(4000).species(species).pt(0.7..=3.0);
    let builder = Simulator::builder(&detector).generator(gun).smear([0.015, 0.05]);
    let simulated = builder.build().unwrap().event(0).unwrap();
    let event =
        simulated.measurement_event(&detector).unwrap().with_hit_lists(simulated.hit_lists());
    let fit = Reconstructor::builder(&detector).backend(Backend::Cpu).input(Input::Measurements);
    let result = fit.given(Given::Tracks).build().unwrap().reconstruct(&event).unwrap();

    assert_eq!(result.tracks().len(), 4000);
    let mut squares = [0.0; 5];
    for (track, particle) in result.tracks().zip(&simulated.particles) {
        let [px, py, pz] = particle.momentum;
        let residuals = [
            track.d0,
            track.z0,
            (track.phi - py.atan2(px)).sin(),
            track.theta - px.hypot(py).atan2(pz),
            track.qop - particle.species.charge / px.hypot(py).hypot(pz),
        ];
        (0..5).for_each(|i| squares[i] += residuals[i].powi(2) / track.covariance[i][i]);
    }
    let widths = squares.map(|sum| (sum / 4000.0).sqrt());
    assert!(widths.iter().all(|width| (width - 1.0).abs() < 0.04), "{widths:?}");
}
