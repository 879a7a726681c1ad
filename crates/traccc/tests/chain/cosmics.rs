//! Cosmic rays, and collisions with the magnet off, in the built-in detector.

use traccc::{Config, FitStatus, Given, Input, MagneticField, Precision, Preset};
use traccc_sim::{Barcode, CosmicRays, Particle, Simulator, Species};

use crate::back_ends::{On, on_all_back_ends};
use crate::simulated::*;
use crate::support::*;

on_all_back_ends!(a_cosmic_ray_is_one_track_downwards, collisions_are_found_with_the_magnet_off);

pub fn a_cosmic_ray_is_one_track_downwards(on: On) {
    let muons = CosmicRays::new(DETECTOR.geometry(), 1).momentum(2.0..=50.0).target([120.0, 200.0]);
    let cases = [
        (2.0, Preset::Cosmics, Precision::F64),
        (0.0, Preset::Cosmics, Precision::F32),
        (2.0, Preset::Default, Precision::F32),
    ];
    for (tesla, preset, precision) in cases {
        let simulator = Simulator::builder(&DETECTOR)
            .generator(muons.clone())
            .field(MagneticField::uniform(tesla));
        let simulator = simulator.noise(0.005).build().unwrap();
        let truth = Vec::from_iter((0..40).map(|number| simulator.event(number).unwrap()));
        let events = Vec::from_iter(truth.iter().map(|event| event.cell_event(&DETECTOR).unwrap()));
        let builder = on_cpu()
            .config(preset.config())
            .field(MagneticField::uniform(tesla))
            .precision(precision);
        let is_right = |(truth, result): &(&traccc_sim::SimulatedEvent, traccc::Reconstruction)| {
            let [track] = &Vec::from_iter(result.tracks())[..] else { return false };
            let muon = &truth.particles[0];
            let qop = muon.species.charge / algebra::Vector3::from(muon.momentum).norm();
            track.status == FitStatus::Fitted
                && track.phi < 0.0
                && 10 * track.hits.len() >= 8 * truth.hits.len()
                && track.covariance[0][0].sqrt() < 0.5
                && (tesla == 0.0 || (track.qop / qop - 1.0).abs() < 0.1)
        };
        let right = truth.iter().zip(on.with_best_simd(&builder, &events)).filter(is_right).count();
        assert!(right >= 39, "{right} at {tesla} T with {preset:?}");
    }
}

#[test]
fn a_given_cosmic_ray_runs_downwards_whichever_way_it_is_listed() {
    let muons =
        CosmicRays::new(DETECTOR.geometry(), 20).momentum(5.0..=50.0).target([100.0, 100.0]);
    let truth = shoot(Simulator::builder(&DETECTOR).generator(muons).smear([0.02; 2]));
    let in_barrel = |list: &Vec<usize>| {
        list.len() < 30
            && list.iter().all(|&hit| [8, 13, 17].contains(&(truth.measurements[hit].module >> 56)))
    };
    let lists = Vec::from_iter(truth.hit_lists().into_iter().filter(in_barrel));
    let reversed = lists.iter().map(|list| list.iter().rev().copied().collect()).collect();
    let fitter = on_cpu().input(Input::Measurements).given(Given::Tracks).build().unwrap();
    let [down, up] = [lists, reversed].map(|lists| {
        Vec::from_iter(
            fitter
                .reconstruct(&truth.measurement_event(&DETECTOR).unwrap().with_hit_lists(lists))
                .unwrap()
                .tracks(),
        )
    });
    assert!(
        down == up
            && down.len() > 8
            && down.iter().all(|track| track.phi < 0.0 && track.covariance[0][0] < 0.01)
    );
}

#[test]
fn two_particles_back_to_back_are_no_cosmic_ray() {
    let muon = |number, pdg, sign: f64| {
        Particle::new(
            Barcode::primary(1, number),
            Species::from_pdg(pdg).unwrap(),
            [0.0; 3],
            [3.0 * sign, 40.0 * sign, sign],
        )
    };
    let simulator = Simulator::builder(&DETECTOR).build().unwrap();
    let event = simulator
        .simulate(0, vec![muon(1, 13, 1.0), muon(2, -13, -1.0)])
        .unwrap()
        .cell_event(&DETECTOR)
        .unwrap();
    let tracks = |preset: Preset| {
        on_cpu()
            .config(preset.config())
            .build()
            .unwrap()
            .reconstruct(&event)
            .unwrap()
            .counts()
            .tracks
    };
    assert_eq!([Preset::Full, Preset::Cosmics].map(tracks), [2, 1]);
}

#[test]
fn an_event_that_is_too_large_for_cosmic_rays_is_counted() {
    let mut config = Preset::Cosmics.config();
    config.cosmics.max_measurements = 100;
    let counts = *on_cpu().config(config).build().unwrap().reconstruct(&SMALL[1]).unwrap().counts();
    assert!(counts.tracks == 0 && counts.is_crowded());
}

fn collisions_are_found_with_the_magnet_off(on: On) {
    let simulator = gun_in(&DETECTOR, pions(150).pt(1.0..=10.0).eta(-2.5..=2.5))
        .field(MagneticField::uniform(0.0));
    let truth = shoot(
        simulator
            .pile_up(20.0, traccc_sim::Gun::minimum_bias())
            .vertex_spread([0.0125, 0.0125, 55.0]),
    );
    let builder = to_the_end().field(MagneticField::uniform(0.0));
    let result = on.one(&builder, &truth.cell_event(&DETECTOR).unwrap());
    let is_hard =
        |particle: &traccc_sim::Particle, hits| hits >= 7 && particle.barcode.primary_vertex == 1;
    let (efficiency, fakes) = efficiency_and_fakes(&truth, &result, is_hard);
    assert!(
        efficiency > 0.98 && fakes < 0.01 && result.counts().primary_vertices > 10,
        "{efficiency} {fakes}"
    );
    for track in result.tracks().filter(|track| track.status == FitStatus::Fitted) {
        assert!((track.pt() / Config::default().fit.assumed_pt - 1.0).abs() < 0.2, "{track:?}");
        assert_eq!(track.ndf as usize, 2 * track.hits.len() - 4);
    }
}
