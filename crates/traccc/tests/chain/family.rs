//! The family of clustering algorithms, and the rules for which cells are neighbours.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use traccc::config::{Algorithm, Centre, Clustering};
use traccc::{Config, Event, Precision, Reconstructor, ReconstructorBuilder, Until};

use crate::support::*;

pub const ALGORITHMS: [Algorithm; 5] = [
    Algorithm::Forest,
    Algorithm::SparseCcl,
    Algorithm::HoshenKopelman,
    Algorithm::IterativeHoshenKopelman,
    Algorithm::Fconn,
];

/// A cell as its module's index, its channels, its charge and its time.
type TimedCell = (usize, [u32; 2], f32, f32);

pub fn timed_event(cells: &[TimedCell]) -> Event {
    let mut event = Event::builder(&DETECTOR);
    for &(module, channels, value, time) in cells {
        event
            .timed_cell(DETECTOR.geometry().modules()[module].id(), channels, value, time)
            .unwrap();
    }
    event.build()
}

/// Returns the awkward cells at three different times, with charges in eighths so that their sums are exact.
pub fn awkward_timed_cells() -> Vec<Vec<TimedCell>> {
    let mut rng = fastrand::Rng::with_seed(5);
    let mut timed = |(module, channels, value): Cell| {
        let place = DETECTOR.geometry().module_index(module).unwrap() as usize;
        (place, channels, (8.0 * value).ceil() / 8.0, rng.u8(..3).into())
    };
    awkward_cells().into_iter().map(|cells| cells.into_iter().map(&mut timed).collect()).collect()
}

/// Returns the default neighbour rule, and three others that together change every setting.
pub fn rules(algorithm: Algorithm) -> [Clustering; 4] {
    let mut rules = [(); 4].map(|()| Clustering::default());
    (rules[1].connectivity, rules[2].min_charge, rules[2].centre) = (4, 0.5, Centre::Digital);
    (rules[3].time_window, rules[3].min_charge) = (Some(1.0), 0.3);
    rules.iter_mut().for_each(|rule| rule.algorithm = algorithm);
    rules
}

/// Returns a builder that only clusters, by `rule` and in double precision.
pub fn clustering(rule: &Clustering) -> ReconstructorBuilder {
    let mut config = Config::default();
    config.clustering = rule.clone();
    on_cpu().config(config).until(Until::Measurements).precision(Precision::F64)
}

/// A cluster as its module's index, its number of cells, and its centre in channels.
type Cluster = (usize, u32, [f64; 2]);

/// Returns the reference clusters: the connected components of `cells` under `rule`.
fn flood_fill(cells: &[TimedCell], rule: &Clustering) -> Vec<Cluster> {
    let mut at = std::collections::HashMap::<_, Vec<usize>>::new();
    cells.iter().enumerate().for_each(|(i, cell)| at.entry((cell.0, cell.1)).or_default().push(i));
    let around = |i: usize, dx: i32, dy: i32| {
        let (module, [x, y], _, time) = cells[i];
        let there = at.get(&(module, [x.wrapping_add_signed(dx), y.wrapping_add_signed(dy)]));
        let is_in_time = move |&&j: &&usize| {
            rule.time_window.is_none_or(|window| f64::from(cells[j].3 - time).abs() <= window)
        };
        there.into_iter().flatten().filter(is_in_time).copied()
    };
    let counts =
        |&i: &usize| around(i, 0, 0).map(|j| f64::from(cells[j].2)).sum::<f64>() >= rule.min_charge;
    let (mut left, mut clusters): (BTreeSet<_>, _) =
        ((0..cells.len()).filter(counts).collect(), Vec::new());
    while let Some(first) = left.pop_first() {
        let (mut open, mut seen, mut sums) = (vec![first], BTreeSet::new(), [0.0; 3]);
        while let Some(i) = open.pop() {
            let (_, [x, y], value, _) = cells[i];
            let is_new = f64::from(u8::from(seen.insert([x, y])));
            let weight = if rule.centre == Centre::Digital { is_new } else { value.into() };
            sums = [
                sums[0] + weight * f64::from(x),
                sums[1] + weight * f64::from(y),
                sums[2] + weight,
            ];
            let steps = (0..9)
                .map(|k| (k % 3 - 1, k / 3 - 1))
                .filter(|(dx, dy)| rule.connectivity == 8 || dx * dy == 0);
            open.extend(steps.flat_map(|(dx, dy)| around(i, dx, dy)).filter(|j| left.remove(j)));
        }
        clusters.push((cells[first].0, seen.len() as u32, [sums[0] / sums[2], sums[1] / sums[2]]));
    }
    clusters
}

/// Returns the clusters that `reconstructor` makes of `cells`.
fn found(reconstructor: &Reconstructor, cells: &[TimedCell]) -> Vec<Cluster> {
    let result = reconstructor.reconstruct(&timed_event(cells)).unwrap();
    let cluster = |m: traccc::Measurement| {
        let grid = DETECTOR.segmentation(m.module).unwrap();
        let centre = [0, 1].map(|axis| (m.local[axis] - grid.min[axis]) / grid.pitch()[axis] - 0.5);
        (DETECTOR.geometry().module_index(m.module).unwrap() as usize, m.cells, centre)
    };
    result.measurements().map(cluster).collect()
}

/// Sorts `clusters` and rounds their centres to about 0.001 channels, so that lists can be compared
/// exactly.
fn rounded(clusters: Vec<Cluster>) -> Vec<(usize, u32, [i64; 2])> {
    // The arbitrary scale and offset keep simple fractions away from the boundaries of the rounding.
    let round = |(module, cells, centre): Cluster| {
        (module, cells, centre.map(|x| (x * 1234.567 + 0.123).round() as i64))
    };
    let mut rounded: Vec<_> = clusters.into_iter().map(round).collect();
    rounded.sort();
    rounded
}

/// Runs `test` on 64 random lists of cells on three modules, as a property test with a fixed seed.
fn for_any_cells(test: impl Fn(&[TimedCell])) {
    let cells = (1..24u32).prop_flat_map(|side| {
        let cell = (0..3usize, [0..side, 0..side], 1..9u8, 0..4u8);
        prop::collection::vec(
            cell.prop_map(|(m, at, value, time)| (m, at, f32::from(value) / 8.0, f32::from(time))),
            0..400,
        )
    });
    let config = ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&cells, |cells| {
        test(&cells);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_exact_algorithms_equal_a_flood_fill_under_every_rule() {
    for rule in ALGORITHMS.into_iter().filter(|algorithm| algorithm.is_exact()).flat_map(rules) {
        let reconstructor = clustering(&rule).build().unwrap();
        let check = |cells: &[TimedCell]| {
            assert_eq!(
                rounded(found(&reconstructor, cells)),
                rounded(flood_fill(cells, &rule)),
                "{rule:?}"
            )
        };
        for_any_cells(check);
        awkward_timed_cells().iter().for_each(|cells| check(cells));
    }
}

#[test]
fn the_approximate_algorithms_only_split_and_both_hoshen_kopelmans_agree() {
    for index in 0..3 {
        let [exact, _, one_pass, iterative, fconn] =
            ALGORITHMS.map(|algorithm| clustering(&rules(algorithm)[index]).build().unwrap());
        for_any_cells(|cells| {
            let [exact, one_pass, iterative, fconn] =
                [&exact, &one_pass, &iterative, &fconn].map(|on| found(on, cells));
            assert_eq!(one_pass, iterative);
            let total =
                |clusters: &[Cluster]| clusters.iter().map(|cluster| cluster.1).sum::<u32>();
            for approximate in [one_pass, fconn] {
                assert!(approximate.len() >= exact.len() && total(&approximate) == total(&exact));
            }
        });
    }
}

#[test]
fn a_v_shape_is_split_by_the_approximate_algorithms_and_a_lambda_shape_by_none() {
    let shape = |cells: [[u32; 2]; 3]| cells.map(|channels| (0, channels, 1.0, 0.0));
    for algorithm in ALGORITHMS {
        let on = clustering(&rules(algorithm)[0]).build().unwrap();
        assert_eq!(
            found(&on, &shape([[0, 0], [2, 0], [1, 1]])).len(),
            if algorithm.is_exact() { 1 } else { 2 }
        );
        assert_eq!(found(&on, &shape([[1, 0], [0, 1], [2, 1]])).len(), 1);
    }
}

#[test]
fn a_repeat_at_another_time_hides_no_neighbour() {
    let cells = [(0, [5, 5], 1.0, 0.0), (0, [5, 5], 1.0, 100.0), (0, [6, 5], 1.0, 100.0)];
    let [without, .., with] =
        rules(Algorithm::Forest).map(|rule| found(&clustering(&rule).build().unwrap(), &cells));
    assert_eq!(rounded(without), rounded(vec![(0, 2, [16.0 / 3.0, 5.0])]));
    assert_eq!(rounded(with), rounded(vec![(0, 1, [5.0, 5.0]), (0, 2, [5.5, 5.0])]));
}

#[test]
fn the_order_of_timed_cells_changes_no_bit() {
    let mut cells = awkward_timed_cells().swap_remove(3);
    let before = timed_event(&cells);
    fastrand::Rng::with_seed(3).shuffle(&mut cells);
    for algorithm in ALGORITHMS {
        let on = clustering(&rules(algorithm)[3]).build().unwrap();
        assert!(on.reconstruct(&before).unwrap() == on.reconstruct(&timed_event(&cells)).unwrap());
    }
}
