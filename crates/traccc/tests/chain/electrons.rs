//! Bremsstrahlung in the simulation, and the Gaussian-sum filter.

use algebra::Vector3;
use traccc::{
    Event, Given, MagneticField, NavigatorKind, Precision, Reconstruction, ReconstructorBuilder,
};
use traccc_sim::{SimulatedEvent, SimulatorBuilder};

use crate::back_ends::{On, on_all_back_ends};
use crate::cli::Shell;
use crate::simulated::*;
use crate::support::*;

on_all_back_ends!(electrons_are_found_and_fitted, the_gsf_agrees_in_every_module);

fn electrons(count: u32) -> SimulatorBuilder {
    gun_in(&DETECTOR, gun_of(11, count).pt(2.0..=20.0).eta(-2.4..=2.4))
}

fn with_gsf(changes: &[&str]) -> ReconstructorBuilder {
    on_cpu().config(config_with(&[&["fit.fitter=gsf"], changes].concat()))
}

fn run(builder: ReconstructorBuilder, event: &Event) -> Reconstruction {
    builder.build().unwrap().reconstruct(event).unwrap()
}

/// Returns the number of found electrons, the resolution and the RMS pull of q/p, and the pull width of d0.
fn figures(truth: &SimulatedEvent, result: &Reconstruction) -> (usize, [f64; 3]) {
    let tracks = matched(truth, result);
    let errors = Vec::from_iter(tracks.iter().map(|(particle, track)| {
        let particle = &truth.particles[*particle];
        let qop = particle.species.charge / Vector3::from(particle.momentum).norm();
        [
            track.qop / qop - 1.0,
            (track.qop - qop) / track.covariance[4][4].sqrt(),
            track.d0 / track.covariance[0][0].sqrt(),
        ]
    }));
    let width = |i: usize| median_and_width(errors.iter().map(|error| error[i]))[1];
    let rms =
        (errors.iter().map(|error| error[1].powi(2)).sum::<f64>() / errors.len() as f64).sqrt();
    let found = std::collections::BTreeSet::from_iter(tracks.iter().map(|track| track.0)).len();
    (found, [width(0), rms, width(2)])
}

#[test]
fn an_electron_keeps_exp_of_minus_t_of_its_energy() {
    let kept = |simulator: SimulatorBuilder| {
        let hits = shoot(simulator).hits.into_iter().filter(|hit| hit.index < 3);
        let shares = Vec::from_iter(hits.map(|hit| -hit.momentum_change[3] / hit.momentum[3]));
        shares.iter().sum::<f64>() / shares.len() as f64
    };
    // Each plane has 0.3 mm of silicon, whose radiation length is 93.7 mm.
    let beam = |pdg| {
        let gun = gun_of(pdg, 20_000).p(100.0..=100.0).theta(0.0..=0.01);
        gun_in(&TELESCOPE, gun).field(MagneticField::uniform(0.0)).smear([0.05; 2])
    };
    assert!((kept(beam(11)) / (0.3 / 93.7) - 1.0).abs() < 0.15);
    assert!(kept(beam(11).bremsstrahlung(false)) < 1e-5 && kept(beam(13)) < 1e-5);
}

pub fn electrons_are_found_and_fitted(on: On) {
    let truth = shoot(electrons(400));
    let event = truth.cell_event(&DETECTOR).unwrap();
    let (found, [resolution, pulls, d0_pulls]) = figures(&truth, &on.one(&with_gsf(&[]), &event));
    let (_, [kalman_resolution, kalman_pulls, _]) = figures(&truth, &run(on_cpu(), &event));
    assert!(found >= 380, "{found}");
    assert!(resolution < 0.6 * kalman_resolution, "{resolution} {kalman_resolution}");
    assert!((0.7..1.5).contains(&pulls) && kalman_pulls > 5.0, "{pulls} {kalman_pulls}");
    assert!((0.7..1.2).contains(&d0_pulls), "{d0_pulls}");
}

/// Runs the other precision, steppers and navigator.
fn the_gsf_agrees_in_every_module(on: On) {
    let truth = shoot(electrons(60));
    let event = truth.cell_event(&DETECTOR).unwrap();
    for precision in [Precision::F32, Precision::F64] {
        let helix =
            with_gsf(&["electrons.components=12", "electrons.estimate=mean"]).precision(precision);
        let rkn = helix.clone().stepper(traccc::StepperKind::Rkn);
        for builder in [helix, rkn.clone(), rkn.navigator(NavigatorKind::Portals)] {
            let (found, [_, pulls, _]) = figures(&truth, &on.one(&builder, &event));
            assert!(found >= 55 && pulls < 1.6, "{found} {pulls}");
        }
    }
}

#[test]
fn chosen_tracks_are_fitted_again_as_electrons() {
    let truth = shoot(electrons(300));
    let event = truth.cell_event(&DETECTOR).unwrap();
    let hard =
        run(on_cpu(), &event).tracks().filter(|track| track.hits.len() > 7).collect::<Vec<_>>();
    let lists = hard.iter().map(|track| track.hits.iter().map(|hit| hit.measurement).collect());
    let event = event.with_hit_lists(lists.collect());
    let [kalman, gsf] =
        [on_cpu(), with_gsf(&[])].map(|builder| run(builder.given(Given::Tracks), &event));
    assert!(gsf.tracks().len() == hard.len() && gsf.counts().failed_fits == 0);
    let [kalman, gsf] = [kalman, gsf].map(|result| figures(&truth, &result).1);
    assert!(gsf[0] < 0.8 * kalman[0] && gsf[1] < 1.5, "{kalman:?} {gsf:?}");
}

#[test]
fn the_program_reports_electrons_and_refuses_what_the_gsf_cannot_do() {
    let shell = Shell::new();
    shell.run("simulate -o e --pdg 11 --pt 2:20 --particles 100 --events 1", 0);
    shell.run("reco e -o r --fitter gsf", 0);
    assert!(shell.run("validate e r --json v.json", 0)[0].contains("\nElectrons"));
    let electrons = &shell.json("v.json")["electrons"];
    assert!(electrons["double"].as_f64().unwrap() > 0.93);
    assert!(electrons["qop_relative"]["pull_width"].as_f64().unwrap() < 1.2);
    assert_eq!(shell.json("r/run.json")["setup"]["config"]["fit"]["fitter"], "gsf");
    shell.fails("reco e -o r", "fit.fitter");
    shell.fails("reco e -o s --fitter gsf --states", "makes no states");
    shell.fails("reco e --fitter gsf --field 0T", "needs a magnetic field");
    shell.fails("reco e --fitter gsf --preset cosmics", "tracks from a beam line");
}
