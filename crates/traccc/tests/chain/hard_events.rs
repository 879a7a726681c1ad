//! Events that are far more crowded than usual, or make no sense. Each must finish, and report in its
//! `limited_*` counts where a limit cut the work short.

use traccc::config::Algorithm;
use traccc::{Backend, Config, Event, Given, Input, NavigatorKind, Preset, Until};
use traccc_sim::Gun;

use crate::back_ends::{On, on_all_back_ends};
use crate::family::{ALGORITHMS, clustering, rules};
use crate::simulated::*;
use crate::support::*;

on_all_back_ends!(
    a_hot_pixel_is_one_cell,
    a_full_module_is_one_cluster_or_is_left_out,
    hot_modules_on_a_line_cost_no_other_track,
    a_very_dense_jet_finishes_and_reports_its_limits,
    ten_times_the_usual_occupancy_finishes,
    work_is_limited_alike_in_any_batch,
    senseless_measurements_give_sound_results,
);

/// Returns cells of unit charge all over `module`, at every `step`-th channel along both axes.
fn whole_module(module: u64, step: usize) -> impl Iterator<Item = Cell> {
    let [columns, rows] = DETECTOR.segmentation(module).unwrap().bins;
    let along = move |x| (0..rows).step_by(step).map(move |y| (module, [x, y], 1.0));
    (0..columns).step_by(step).flat_map(along)
}

fn a_hot_pixel_is_one_cell(on: On) {
    let cells: Vec<_> = (0..200_000).map(|i| (PIXEL_MODULE, [7, 9], (i % 97) as f32)).collect();
    let result = on.one(&to_the_end().measurements(true), &event_of(&cells));
    assert!(result.measurements().map(|m| m.cells).eq([1]) && !result.counts().is_crowded());
}

fn a_full_module_is_one_cluster_or_is_left_out(on: On) {
    let other = (DETECTOR.geometry().modules()[0].id(), [1, 1], 1.0);
    let event = event_of(&Vec::from_iter(whole_module(PIXEL_MODULE, 1).chain([other])));
    let result = on.one(&to_the_end().measurements(true), &event);
    assert!(result.measurements().map(|m| m.cells).eq([1, 336 * 1440]));
    assert!(!result.counts().is_crowded());

    let others = ALGORITHMS[1..].iter().map(|&algorithm| rules(algorithm)[0].clone());
    for rule in others.chain([rules(Algorithm::Forest)[3].clone()]) {
        let counts = *on.one(&clustering(&rule), &event).counts();
        assert_eq!((counts.measurements, counts.limited_by_max_module_cells), (1, 336 * 1440));
        assert!(counts.is_crowded());
    }
}

fn hot_modules_on_a_line_cost_no_other_track(on: On) {
    let truth = shoot(gun_in(&DETECTOR, pions(100).pt(2.0..=10.0).phi(1.0..=3.0)));
    let line = shoot(gun_in(&DETECTOR, pions(1).pt(50.0..=50.0).eta(0.1..=0.1).phi(-1.0..=-1.0)));
    let hot = line.hits.iter().filter(|hit| hit.index < 4).map(|hit| whole_module(hit.module, 16));
    let own = truth.cells.iter().flatten().map(|cell| (cell.module, cell.channels, cell.value));
    let events = [
        event_of(&Vec::from_iter(own.clone())),
        event_of(&Vec::from_iter(own.chain(hot.flatten()))),
    ];
    let [quiet, noisy] = &on.with_best_simd(&to_the_end(), &events)[..] else { unreachable!() };
    assert!(noisy.counts().limited_in_seeding > 0 && !quiet.counts().is_crowded());
    let momenta: Vec<_> = noisy.tracks().map(|track| track.qop).collect();
    assert!(
        quiet.counts().tracks >= 99 && quiet.tracks().all(|track| momenta.contains(&track.qop))
    );
}

/// Returns the measurements of a jet of `particles` pions, within 0.02 × 0.02 in η and φ.
fn jet(particles: u32) -> Event {
    let gun = pions(particles).pt(2.0..=50.0).eta(0.49..=0.51).phi(0.99..=1.01);
    shoot(gun_in(&DETECTOR, gun).smear([0.015; 2])).measurement_event(&DETECTOR).unwrap()
}

fn a_very_dense_jet_finishes_and_reports_its_limits(on: On) {
    let results = on.with_best_simd(&to_the_end().input(Input::Measurements), &[jet(20), jet(100)]);
    assert!(!results[0].counts().is_crowded() && results[0].counts().tracks >= 18);
    assert!(results[1].counts().limited_in_seeding > 0);
}

fn ten_times_the_usual_occupancy_finishes(on: On) {
    let simulator = gun_in(&DETECTOR, pions(200).pt(2.0..=10.0)).vertex_spread([0.01, 0.01, 55.0]);
    let truth = shoot(simulator.pile_up(2000.0, Gun::minimum_bias()));
    let (event, mut config) = (truth.cell_event(&DETECTOR).unwrap(), Config::default());
    assert!(event.cell_count() > 2_000_000);
    if on.0 == Backend::Cpu {
        // The search for soft tracks would double the time. The GPU tests search for them on the CPU too.
        config.acceptance.min_pt = 1.5;
    }
    let result = on.with_best_simd(&to_the_end().config(config), &[event]).remove(0);
    let is_hard =
        |p: &traccc_sim::Particle, hits| p.momentum[0].hypot(p.momentum[1]) > 2.0 && hits >= 9;
    let (efficiency, fakes) = efficiency_and_fakes(&truth, &result, is_hard);
    assert!(
        efficiency > 0.75 && fakes < 0.01 && !result.counts().is_crowded(),
        "{efficiency} {fakes} {:?}",
        result.counts()
    );
}

fn work_is_limited_alike_in_any_batch(on: On) {
    let mut config = Preset::Full.config();
    config.secondary_vertices.max_displaced = 8;
    for limits in [[6, 1024, 1024], [4096, 2, 1024], [4096, 1024, 1]] {
        let seeding = &mut config.seeding;
        [seeding.max_points, seeding.max_doublets, seeding.max_triplets] = limits;
        let builder = to_the_end().config(config.clone());
        let alone = on.one(&builder, &SMALL[0]);
        let counts = alone.counts();
        assert!(counts.limited_in_seeding > 0 && counts.limited_by_max_displaced > 0, "{counts:?}");
        let events = [1, 0, 2, 0].map(|i| SMALL[i].clone());
        let together = on.all(&builder.batch(4), &events);
        assert!(together[1] == alone && together[3] == alone);
    }
}

fn senseless_measurements_give_sound_results(on: On) {
    let truth = shoot(gun_in(&DETECTOR, pions(60).pt(0.3..=5.0)).smear([0.015; 2]));
    let mut rng = fastrand::Rng::with_seed(11);
    let events: Vec<_> = (0..12)
        .map(|_| {
            let (mut event, share) = (Event::of_measurements(&DETECTOR), rng.f64().powi(2));
            for m in &truth.measurements {
                let (mut local, mut variance, axis) = (m.local, m.variance, rng.usize(..2));
                match rng.u8(..5) {
                    _ if rng.f64() > share => {}
                    0 => {
                        let error = 10f64.powi(rng.i32(-2..4));
                        local[axis] = (rng.f64() - 0.5) * (200.0 + 20.0 * error);
                        variance[axis] = error * error;
                    }
                    1 => local = [0.0; 2],
                    2 => variance[axis] = f64::INFINITY,
                    _ => variance[axis] = 10f64.powi(rng.i32(-13..=7)),
                }
                event.measurement(m.module, local, variance).unwrap();
            }
            event.build()
        })
        .collect();
    let listed = events.iter().map(|event| event.clone().with_hit_lists(truth.hit_lists()));
    let listed = Vec::from_iter(listed);
    for navigator in [NavigatorKind::Layers, NavigatorKind::Portals] {
        let builder = to_the_end().input(Input::Measurements).navigator(navigator).states(true);
        let found = on.all(&builder.clone().config(Preset::Full.config()), &events);
        assert!(found.iter().any(|result| result.counts().tracks > 50));
        let fitted = on.all(&builder.given(Given::Tracks).until(Until::Selections), &listed);
        assert!(fitted.iter().all(|result| result.counts().tracks == 60));
    }
}
