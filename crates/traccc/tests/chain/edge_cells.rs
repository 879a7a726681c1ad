//! Cells, measurements and fields of the kinds that have gone wrong in other trackers. A comment
//! above a test names the bug report: `#N` is an issue of acts-project/traccc.

use std::collections::HashMap;

use traccc::config::Algorithm;
use traccc::{Event, Input, MagneticField, Reconstruction, Until};

use crate::back_ends::{On, on_all_back_ends};
use crate::family::{ALGORITHMS, clustering, rules, timed_event};
use crate::simulated::*;
use crate::support::*;

on_all_back_ends!(
    a_repeated_cell_is_one_with_the_charges_summed,
    cell_times_split_clusters_only_if_they_are_used,
    cells_may_come_in_any_order,
    a_block_and_a_snake_are_one_cluster_each,
    each_module_has_its_own_pitch_and_position,
    a_strip_measures_one_coordinate,
    an_empty_event_leaves_its_neighbours_alone,
    identifiers_are_those_of_the_input,
    outside_a_field_map_the_value_at_its_edge_is_used,
);

/// Returns a square of `side` × `side` cells of unit charge on one pixel module.
fn block(side: u32) -> Vec<Cell> {
    (0..side * side).map(|i| (PIXEL_MODULE, [i % side, i / side], 1.0)).collect()
}

/// Returns the number of cells of each cluster, and its centre in channels.
fn clusters(result: &Reconstruction) -> Vec<(u32, [f64; 2])> {
    let in_channels = |m: traccc::Measurement| {
        let grid = DETECTOR.segmentation(m.module).unwrap();
        let channel = |i: usize| (m.local[i] - grid.min[i]) / grid.pitch()[i] - 0.5;
        (m.cells, [0, 1].map(|i| (channel(i) * 100.0).round() / 100.0))
    };
    result.measurements().map(in_channels).collect()
}

// #527, #545
fn a_repeated_cell_is_one_with_the_charges_summed(on: On) {
    let twice = [([4, 4], 0.3), ([5, 4], 0.5), ([4, 4], 0.2)].map(|c| (PIXEL_MODULE, c.0, c.1));
    let events = [event_of(&twice), event_of(&block(3).repeat(3))];
    for algorithm in ALGORITHMS {
        let results = on.all(&clustering(&rules(algorithm)[0]), &events);
        assert_eq!(clusters(&results[0]), [(2, [4.5, 4.0])]);
        assert_eq!(clusters(&results[1]), [(9, [1.0, 1.0])]);
        assert_eq!(results[1].counts().cells, 27);
    }
}

// acts#4762
fn cell_times_split_clusters_only_if_they_are_used(on: On) {
    let event =
        timed_event(&[(0, [5, 5], 1.0, 0.0), (0, [5, 5], 1.0, 100.0), (0, [6, 5], 1.0, 100.0)]);
    let [without, .., with] = rules(Algorithm::Forest);
    assert_eq!(clusters(&on.one(&clustering(&without), &event)), [(2, [5.33, 5.0])]);
    assert_eq!(clusters(&on.one(&clustering(&with), &event)), [(1, [5.0, 5.0]), (2, [5.5, 5.0])]);
}

// #1265
fn cells_may_come_in_any_order(on: On) {
    let (cell, other) = (|y| (PIXEL_MODULE, [0, y], 1.0), DETECTOR.geometry().modules()[0].id());
    let mut cells = [cell(2), cell(0), (other, [0, 1], 1.0), cell(1)];
    let mut events = vec![event_of(&cells)];
    cells.sort_by_key(|cell| (cell.0, cell.1));
    events.push(event_of(&cells));
    let results = on.all(&on_cpu().until(Until::Measurements), &events);
    assert_eq!(clusters(&results[0]), [(1, [0.0, 1.0]), (3, [0.0, 1.0])]);
    assert!(results[0] == results[1]);
}

// #565, #566
fn a_block_and_a_snake_are_one_cluster_each(on: On) {
    let mut snake = block(100);
    snake.retain(|&(_, [x, y], _)| x % 2 == 0 || y == if x % 4 == 1 { 99 } else { 0 });
    let events = [event_of(&block(100)), event_of(&snake)];
    for algorithm in [Algorithm::Forest, Algorithm::SparseCcl] {
        let results = on.all(&clustering(&rules(algorithm)[0]), &events);
        assert_eq!(clusters(&results[0]), [(10_000, [49.5, 49.5])]);
        assert!(clusters(&results[1]).iter().map(|cluster| cluster.0).eq([5050]));
    }
}

// #197
fn each_module_has_its_own_pitch_and_position(on: On) {
    let modules = DETECTOR.geometry().modules();
    let cells: Vec<_> = modules.iter().map(|module| (module.id(), [7, 9], 1.0)).collect();
    let result = on.one(&on_cpu().until(Until::Spacepoints), &event_of(&cells));
    assert_eq!(clusters(&result), vec![(1, [7.0, 9.0]); modules.len()]);
    for ((found, point), module) in result.measurements().zip(result.spacepoints()).zip(modules) {
        let place = module.transform().point_to_global(found.local);
        assert!(found.module == module.id() && (place - point.unwrap().into()).norm() < 1e-3);
    }
}

// #581, #1187
fn a_strip_measures_one_coordinate(on: On) {
    let truth = shoot(gun_in(&STRIPS, pions(100).pt(5.0..=10.0).eta(-1.0..=1.0)));
    assert!(truth.hits.iter().filter(|hit| hit.local[1].abs() > 25.0).count() > 100);
    let builder = at_2_tesla(&STRIPS).measurements(true);
    let result = on.one(&builder, &truth.cell_event(&STRIPS).unwrap());
    assert!(result.measurements().all(|m| m.variance[1] == f64::INFINITY));
    let (chi2, ndf) = result.tracks().fold((0.0, 0), |sum, t| (sum.0 + t.chi2, sum.1 + t.ndf));
    assert!(ndf > 450 && chi2 < 1.5 * f64::from(ndf), "{chi2} / {ndf}");

    let mut lone = Event::builder(&STRIPS);
    lone.cell(STRIPS.geometry().modules()[0].id(), [400, 0], 1.0).unwrap();
    assert!(on.one(&builder.until(Until::Spacepoints), &lone.build()).spacepoints().eq([None]));
}

// #1203, #415, #134
fn an_empty_event_leaves_its_neighbours_alone(on: On) {
    let (builder, empty) = (to_the_end().batch(3), event_of(&[]));
    let with = on.all(&builder, &[SMALL[1].clone(), empty.clone(), SMALL[2].clone()]);
    let without = on.all(&builder, &SMALL[1..]);
    assert!(with[0] == without[0] && with[2] == without[1] && with[0].counts().tracks > 0);
    assert!(with[1] == on.one(&builder, &empty) && *with[1].counts() == Default::default());
}

// #946
fn identifiers_are_those_of_the_input(on: On) {
    let mut truth = shoot(gun_in(&DETECTOR, pions(20).pt(5.0..=10.0)).smear([0.015; 2]));
    truth.measurements.reverse();
    let event = truth.measurement_event(&DETECTOR).unwrap();
    let result = on.one(&on_cpu().input(Input::Measurements), &event);
    assert_eq!(result.counts().tracks, 20);
    for hit in result.tracks().flat_map(|track| track.hits) {
        let given = &truth.measurements[hit.measurement];
        assert!(given.module == hit.module && (given.local[0] - hit.local[0]).abs() < 1e-5);
    }
}

// detray#1067
fn outside_a_field_map_the_value_at_its_edge_is_used(on: On) {
    let map = |values| MagneticField::xyz_map([-3e3; 3], [3e3; 3], [2; 3], values).unwrap();
    let distinct = map((0..8).map(|i| [0.0, 0.0, 2.0 + 0.01 * f64::from(i)]).collect());
    assert_eq!(distinct.at([-3001.0; 3]), distinct.at([-3e3; 3]));
    assert_eq!(distinct.at([1e30; 3]), distinct.at([3e3; 3]));
    assert_eq!(distinct.at([f64::NAN; 3]), distinct.at([-3e3; 3]));

    let truth = shoot(gun_in(&DETECTOR, pions(100).pt(1.0..=2.0)).field(distinct.clone()));
    let result = on.one(&on_cpu().field(distinct), &truth.cell_event(&DETECTOR).unwrap());
    assert!(efficiency_and_fakes(&truth, &result, |_, _| true).0 > 0.97);
    let hits: HashMap<_, _> =
        truth.hits.iter().map(|hit| (hit.measurement.unwrap(), hit.particle)).collect();
    for track in result.tracks() {
        let [x, y, z] = truth.particles[hits[&track.hits[4].measurement]].momentum;
        let miss = track.qop.abs() - 1.0 / x.hypot(y).hypot(z);
        assert!(miss.abs() < 5.0 * track.covariance[4][4].sqrt());
    }
}
