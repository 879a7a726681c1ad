//! Unit tests of the seeding kernels and their search windows.

mod fixture;
mod from_cells;
mod reference;

use std::f64::consts::{PI, TAU};

use algebra::Vector3;
use fastrand::Rng;
use fixture::{BZ, Fixture, Helix, Point, crowded_event, setup, sorted, uniform};
use reference::Reference;
use traccc_model::config::Pass;

use super::window::{Interval, TrackBundle, Window};
use super::*;
use crate::runtime::Setup;

/// A track of 1 GeV that crosses all six barrels.
const CENTRAL: Helix = Helix { curvature: BZ, d0: 0.0, z0: 10.0, phi: 3.1, cot_theta: 0.5 };

/// Returns a pass whose middle points are on a track's second layer.
fn second_layer_pass() -> Pass {
    let mut pass = Pass::default();
    pass.middle_layers = [2, 2];
    pass
}

/// Returns the first `count` points of `helix`, ready for [`second_layer_pass`] after `edit`.
fn one_track(helix: Helix, count: usize, edit: impl FnOnce(&mut Vec<Point>, &mut Pass)) -> Fixture {
    let (setup, mut pass) = (setup(), second_layer_pass());
    let mut points = helix.points(&setup, &mut Rng::with_seed(1))[..count].to_vec();
    edit(&mut points, &mut pass);
    Fixture::new(&setup, &pass, &points, &[])
}

fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

fn contains(window: &Window<f64>, layer: &Layer<f64>, point: &Point) -> bool {
    let along = layer.coordinate(point.r(), point.position.z);
    wrapped(point.position.phi() - window.phi.middle).abs() <= window.phi.half
        && (window.along[0]..=window.along[1]).contains(&along)
}

#[test]
fn filtered_indices_are_visited_once_and_in_order_across_blocks_of_32() {
    let mut visited = Vec::new();
    for_each_filtered::<u32>(true, [5, 101], |i| i % 3 == 0, |_, i| visited.push(i));
    assert_eq!(visited, Vec::from_iter((6..101).step_by(3)));
}

#[test]
fn a_circle_through_three_points_recovers_their_helix() {
    let mut rng = Rng::with_seed(1);
    for helix in (0..100).map(|_| Helix::random(&mut rng)) {
        let [a, b, c] = [30.0, 80.0, 150.0].map(|s| helix.at(s));
        let circle = Circle::new(b, c, Circle::curvature_through(a, b, c));
        let tangent = (helix.at(150.001) - helix.at(149.999)).normalized();
        assert!((circle.curvature / helix.curvature - 1.0).abs() < 1e-8);
        assert!((circle.length() - 70.0).abs() < 1e-6);
        assert!((circle.direction(1.0) - tangent).norm() < 1e-6);
        assert!((circle.offset(Vector3::ZERO) - helix.d0).abs() < 2e-3);
    }
}

#[test]
fn a_window_holds_the_crossings_of_its_tracks_outwards_and_inwards() {
    let (setup, mut rng, mut checked) = (setup(), Rng::with_seed(2), [0; 2]);
    let fixture = one_track(CENTRAL, 1, |_, _| {});
    for _ in 0..500 {
        let helix = Helix::random(&mut rng);
        let points = helix.points(&setup, &mut rng);
        for (from, to) in points.windows(2).flat_map(|p| [(&p[0], &p[1]), (&p[1], &p[0])]) {
            let (r, s) = (from.r(), helix.path_to(from.r()));
            let step = helix.at(s + 1e-3).perp() - helix.at(s - 1e-3).perp();
            let bundle = TrackBundle {
                point: traccc_model::records::Spacepoint { position: from.position, r },
                inverse_r: 1.0 / r,
                phi: from.position.phi(),
                slope: Interval { middle: helix.cot_theta * 2e-3 / step, half: 1e-3 },
                half_curvature: Interval { middle: 0.5 * helix.curvature, half: 1e-5 },
                d0: Interval { middle: helix.d0, half: 0.05 },
                coupling: 0.0,
                margin: [0.0; 2],
            };
            let layer = fixture.layer(to.layer);
            let (_, window) =
                bundle.window(true, &layer, to.r() > r).expect("the track gets there");
            assert!(contains(&window, &layer, to), "{helix:?} from {from:?} to {to:?}");
            assert!(window.phi.half < 0.05, "{helix:?}: {:?}", window.phi);
            checked[layer.is_barrel as usize] += 1;
        }
    }
    assert!(checked.iter().all(|&count| count > 500), "{checked:?}");
}

#[test]
fn a_layer_that_the_tracks_cannot_reach_has_no_window() {
    let (setup, fixture) = (setup(), one_track(CENTRAL, 1, |_, _| {}));
    let bundle = TrackBundle {
        point: traccc_model::records::Spacepoint {
            position: Vector3::new(90.0, 0.0, 270.0),
            r: 90.0,
        },
        inverse_r: 1.0 / 90.0,
        phi: 0.0,
        slope: Interval::between(2.9, 3.1),
        half_curvature: Interval::between(-1e-4, 1e-4),
        d0: Interval::between(-1.0, 1.0),
        coupling: 0.0,
        margin: [0.0; 2],
    };
    for (index, shape) in (0..).zip(setup.detector.geometry().layers()) {
        // The tracks leave the barrels after the one at 115 mm, and then cross the discs at positive z.
        let depth = shape.range_across()[0];
        let is_reached = if shape.is_barrel { (90.0..130.0).contains(&depth) } else { depth > 0.0 };
        assert_eq!(
            bundle.window(true, &fixture.layer(index), true).is_some(),
            is_reached,
            "{depth}"
        );
    }
}

#[test]
fn the_grid_holds_each_free_point_once_and_a_search_finds_all_in_its_window() {
    let (setup, mut rng) = (setup(), Rng::with_seed(3));
    let (points, taken) = (crowded_event(&setup, 80, &mut rng), [3, 50, 51]);
    let mut fixture = Fixture::new(&setup, &setup.config.passes[1], &points, &taken);
    let free = Vec::from_iter((0..points.len() as u32).filter(|index| !taken.contains(index)));
    let binned = fixture.binned();
    let (grid, work) = (fixture.grid, fixture.test.memory().work);
    let present = (0..).zip(&binned).filter(|&(place, _)| grid.point::<f64>(work, place).exists());
    assert_eq!(sorted(present.map(|(_, &index)| index)), free);

    for centre in &points[..100] {
        let (layer, grid) = (fixture.layer(centre.layer), fixture.grid);
        let along = layer.coordinate(centre.r(), centre.position.z);
        // Half of the windows go beyond ±π, and a few go all the way round.
        let half = if rng.u32(..10) == 0 { 4.0 } else { uniform(&mut rng, 0.01, 0.4) };
        let window = Window {
            phi: Interval { middle: centre.position.phi(), half },
            along: [along - 60.0, along + 60.0],
            slope: Interval::between(0.0, 0.0),
        };
        let (mut visited, mut tested) = (Vec::new(), 0);
        let visit = |_, index: u32| visited.push(binned[index as usize]);
        grid.search(fixture.test.memory(), true, 0, (&layer, &window), &mut tested, visit);
        assert_eq!(tested as usize, visited.len());
        for &index in &free {
            let (point, visits) =
                (&points[index as usize], visited.iter().filter(|&&v| v == index));
            let is_on_layer = point.layer == centre.layer;
            let least = usize::from(is_on_layer && contains(&window, &layer, point));
            assert!((least..=usize::from(is_on_layer)).contains(&visits.count()), "{point:?}");
        }
    }
}

#[test]
fn a_doublet_needs_a_track_in_the_acceptance_and_clusters_of_the_right_length() {
    let doublets = |helix| one_track(helix, 3, |_, _| {}).find_doublets();
    assert_eq!(doublets(CENTRAL), [[1, 2]]);
    assert!(doublets(Helix { curvature: BZ / 0.3, ..CENTRAL }).is_empty());
    assert!(doublets(Helix { z0: 220.0, ..CENTRAL }).is_empty());
    for (point, use_cluster_length) in [(1, true), (2, true), (1, false), (2, false)] {
        let mut fixture = one_track(CENTRAL, 3, |points, pass| {
            (points[point].slopes, pass.use_cluster_length) = ([2.0, 3.0], use_cluster_length);
        });
        assert_eq!(fixture.find_doublets().is_empty(), use_cluster_length);
    }
}

#[test]
fn a_bottom_point_costs_more_the_further_it_is_off_the_helix_and_is_then_rejected() {
    let cost = |helix, dz: f64| {
        let mut fixture = one_track(helix, 3, |points, _| points[0].position.z += dz);
        assert_eq!(fixture.find_doublets(), [[1, 2]]);
        fixture.find_triplets().first().map(|&(_, cost)| cost)
    };
    let [exact, near, far] = [0.0, 0.1, 0.2].map(|dz| cost(CENTRAL, dz).unwrap());
    // The cost rises as χ², with the square of the residual.
    assert!(near > exact && ((far - exact) / (near - exact) - 4.0).abs() < 1e-3);
    assert_eq!(cost(CENTRAL, 1.0), None);
    assert!((cost(Helix { d0: 1.8, ..CENTRAL }, 0.0).unwrap() - exact - 8.0).abs() < 0.5);
    assert_eq!(cost(Helix { d0: 4.0, ..CENTRAL }, 0.0), None);
}

#[test]
fn confirmation_needs_a_fourth_point_on_one_of_the_next_two_layers() {
    let added_cost = |edit: fn(&mut Vec<Point>, &mut Pass)| {
        let mut fixture = one_track(CENTRAL, 6, edit);
        fixture.find_doublets();
        let before = fixture.find_triplets()[0].1;
        fixture.confirm()[0].1 - before
    };
    let (next, after_hole) = (added_cost(|_, _| {}), added_cost(|points, _| _ = points.remove(3)));
    assert!(next < after_hole && after_hole < 10.0, "{next} {after_hole}");
    assert_eq!(added_cost(|points, _| _ = points.drain(3..5)), f64::INFINITY);
    assert_eq!(
        added_cost(|p, _| p[3..].iter_mut().for_each(|p| p.position.z += 5.0)),
        f64::INFINITY
    );
    let unconfirmed = added_cost(|points, pass| {
        points.truncate(3);
        pass.needs_confirmation = false;
    });
    assert!((unconfirmed - 100.0).abs() < 1e-9);
}

#[test]
fn selection_keeps_the_least_cost_then_the_least_indices_in_any_order_of_triplets() {
    let mut costs = [
        ([0, 1, 2], 3.0),
        ([0, 1, 4], -2.0),
        ([3, 1, 2], -2.0),
        ([0, 1, 3], -2.0),
        ([1, 2, 3], 1.0),
        ([2, 4, 5], f64::INFINITY),
    ];
    let mut rng = Rng::with_seed(4);
    for max_shared in [0, 1, 2, 3] {
        rng.shuffle(&mut costs);
        let mut fixture = one_track(CENTRAL, 6, |_, pass| {
            (pass.middle_layers, pass.max_shared_points) = ([2, 5], max_shared);
        });
        let Fixture { grid, selection, triplets, .. } = fixture;
        let (binned, work) = (fixture.binned(), fixture.test.memory().work);
        (0..6u32).for_each(|middle| selection.begin(work, true, middle));
        for (points, cost) in costs {
            let [bottom, middle, top] =
                points.map(|point| binned.iter().position(|&m| m == point).unwrap() as u32);
            let triplet = Triplet { curvature: 0.0, cost, bottom, middle, top, is_seed: 0 };
            selection.free(work, true, &triplet);
            triplets.push(work, triplet);
            if cost.is_finite() {
                selection.submit(work, &grid, &triplet);
            }
        }
        // The second seed shares two points with the first.
        assert_eq!(fixture.select(), [[0, 1, 3], [1, 2, 3]][..if max_shared < 2 { 1 } else { 2 }]);
    }
}

#[test]
fn a_middle_point_over_any_work_limit_makes_no_seed_and_is_counted() {
    let outcome = |limit: fn(&mut Fixture)| {
        let mut fixture = one_track(CENTRAL, 4, |points, _| points.extend([points[2]; 2]));
        limit(&mut fixture);
        (fixture.seeds().len(), fixture.times_limited())
    };
    // Three copies of the top point make three doublets and three triplets.
    assert_eq!(outcome(|f| (f.max_doublets, f.selection.max_triplets) = (3, 3)), (1, 0));
    assert_eq!(outcome(|f| f.max_doublets = 2), (0, 1));
    assert_eq!(outcome(|f| f.selection.max_triplets = 2), (0, 1));
    assert_eq!(outcome(|f| f.selection.max_triplets = 0), (0, 1));
    assert_eq!(outcome(|f| f.grid.max_points = 2), (0, 1));
}

/// The brute-force reference shares the links between layers, so this tests them against true tracks.
#[test]
fn every_track_in_the_acceptance_with_four_points_gets_a_seed_of_its_own_points() {
    let (setup, mut rng) = (setup(), Rng::with_seed(5));
    let tracks = (0..200).map(|_| {
        Helix { phi: uniform(&mut rng, -PI, PI), ..Helix::random(&mut rng) }
            .points(&setup, &mut rng)
    });
    let tracks = Vec::from_iter(tracks.filter(|points| points.len() >= 4));
    let owners = Vec::from_iter((0..tracks.len()).flat_map(|i| vec![i; tracks[i].len()]));
    let seeds = Fixture::new(&setup, &setup.config.passes[1], &tracks.concat(), &[]).seeds();
    assert!(tracks.len() > 150);
    for (track, points) in tracks.iter().enumerate() {
        let is_own = |seed: &[u32; 3]| seed.iter().all(|&point| owners[point as usize] == track);
        assert!(seeds.iter().any(is_own), "{points:?}");
    }
}

/// Compares all passes of `setup` with the reference. The points of every other seed count as taken by
/// track finding, so that later passes have both taken and free points.
fn assert_seeds_equal_the_reference(setup: &Setup, random_seed: u64) {
    let points = crowded_event(setup, 84, &mut Rng::with_seed(random_seed));
    let mut taken = Vec::new();
    for pass in &setup.config.passes {
        let mut fixture = Fixture::new(setup, pass, &points, &taken);
        let mut seeds = fixture.seeds();
        let reference = Reference { fixture: &fixture, points: &points, taken: &taken };
        // The reference has no search windows, so it cannot say exactly which triplets are excused from having
        // a fourth point. Those never displace a confirmed one, and are checked by themselves.
        seeds.retain(|seed| {
            let triplet = seed.map(|index| &points[index as usize]);
            let [b, m, t] = triplet;
            let is_confirmed = reference.cost(b, m, t, None).is_some();
            assert!(is_confirmed || reference.is_excused(triplet), "{seed:?}, {pass:?}");
            is_confirmed
        });
        let expected = reference.seeds();
        assert_eq!(seeds, expected, "event {random_seed}, {pass:?}");
        let on_discs =
            seeds.iter().filter(|seed| fixture.layer(points[seed[2] as usize].layer).is_disc());
        assert!(pass.max_d0.is_some() || (seeds.len() > 20 && on_discs.count() > 0), "{seeds:?}");
        taken.extend(seeds.iter().step_by(2).flatten());
    }
}

#[test]
fn the_default_passes_give_exactly_the_seeds_of_trying_all_combinations() {
    (0..3).for_each(|event| assert_seeds_equal_the_reference(&setup(), event));
}

/// The windows cover the acceptance, but not all of the 2.5 σ by which d0 may exceed its cut. With no
/// confirmation, the reference can therefore keep a chance triplet out there that the kernels never try.
#[test]
fn a_loose_pass_lacks_only_seeds_of_the_reference_that_are_beyond_max_d0() {
    let (setup, mut pass) = (setup(), Pass::default());
    (pass.skip_below, pass.skip_above) = (1, 1);
    (pass.needs_confirmation, pass.use_cluster_length) = (false, false);
    let points = crowded_event(&setup, 84, &mut Rng::with_seed(3));
    let mut fixture = Fixture::new(&setup, &pass, &points, &[]);
    let seeds = fixture.seeds();
    let mut expected = Reference { fixture: &fixture, points: &points, taken: &[] }.seeds();
    expected.retain(|seed| {
        let d0 = reference::impact_parameter(seed.map(|index| points[index as usize].position));
        seeds.contains(seed) || d0 <= setup.config.acceptance.max_d0
    });
    assert!(seeds.len() > 50);
    assert_eq!(seeds, expected);
}
