use std::collections::BTreeMap;
use std::f64::consts::PI;

use algebra::Transform3;
use detray::builder::{DetectorBuilder, Mask, Module};
use detray::geometry::Cylinder;
use traccc_model::config::{Centre, Clustering};
use traccc_model::records::Algorithm;
use traccc_model::results::{Measurement, Precision};
use traccc_model::{Detector, Event, Segmentation, Until};

use super::host::{Label, Measure, Sort};
use crate::input::host::CopyCells;
use crate::runtime::testing::run_stages;
use crate::runtime::{AnyStage, Setup};

/// The number of cells along each axis of a module.
const BINS: u32 = 100;
/// A module whose cells cover less than a whole turn.
const OPEN: u64 = 1;
/// A module whose cells cover a whole turn, and so has a seam, where its last column touches its
/// first.
const CLOSED: u64 = 2;

/// A cell's column and row, and its charge.
type TestCell = ([u32; 2], f32);

/// Returns two cylinders whose cells are 1 mm square, with the centre of cell (50, 50) at (0.5,
/// 0.5).
fn detector() -> Detector {
    let mut builder = DetectorBuilder::new("cylinders");
    builder.modules([(OPEN, 55.0 / PI), (CLOSED, 50.0 / PI)].map(|(id, radius)| {
        Module::new(id, id, Transform3::IDENTITY, Mask::of::<Cylinder>(&[radius, -50.0, 50.0]))
    }));
    let cells = Segmentation::new([BINS; 2], [-50.0; 2], [50.0; 2], 0.3);
    Detector::new(builder.build().unwrap(), |_| Some(cells)).unwrap()
}

/// Runs sorting, labelling and measuring on one event with these `cells` on `module`. `change`
/// edits the default settings.
fn measure(
    module: u64,
    cells: &[TestCell],
    change: impl FnOnce(&mut Clustering),
) -> Vec<Measurement> {
    let detector = detector();
    let mut setup = Setup::new(&detector);
    (setup.options.until, setup.options.precision) = (Until::Measurements, Precision::F64);
    change(&mut setup.config.clustering);
    let mut event = Event::builder(&detector);
    for &(channels, charge) in cells {
        event.cell(module, channels, charge).unwrap();
    }
    let stages = vec![
        AnyStage::without_simd::<f64, _>(CopyCells),
        AnyStage::without_simd::<f64, _>(Sort),
        AnyStage::without_simd::<f64, _>(Label),
        AnyStage::without_simd::<f64, _>(Measure),
    ];
    run_stages(&setup, stages, &[event.build()])[0].measurements().collect()
}

/// Returns the size and the centroid in mm of each cluster by flood fill, in the order of its first
/// cell.
fn flood_fill(cells: &[TestCell], connectivity: u32) -> Vec<(u32, [f64; 2])> {
    let (mut charges, mut clusters) = (BTreeMap::new(), Vec::new());
    for &([column, row], charge) in cells {
        *charges.entry((row as i32, column as i32)).or_insert(0.0) += f64::from(charge);
    }
    while let Some(first) = charges.pop_first() {
        let (mut stack, mut size, mut total, mut moment) = (vec![first], 0, 0.0, [0.0; 2]);
        while let Some(((row, column), charge)) = stack.pop() {
            (size, total) = (size + 1, total + charge);
            moment = [moment[0] + charge * f64::from(column), moment[1] + charge * f64::from(row)];
            let steps = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)];
            for (down, right) in &steps[..connectivity as usize] {
                stack.extend(charges.remove_entry(&(row + down, column + right)));
            }
        }
        clusters.push((size, moment.map(|moment| moment / total - 49.5)));
    }
    clusters
}

fn assert_clusters(found: &[Measurement], expected: &[(u32, [f64; 2])]) {
    assert_eq!(found.len(), expected.len());
    for (measurement, (cells, local)) in found.iter().zip(expected) {
        let error = (measurement.local[0] - local[0]).hypot(measurement.local[1] - local[1]);
        assert!(measurement.cells == *cells && error < 1e-9, "{measurement:?} {cells} {local:?}");
    }
}

#[test]
fn the_exact_algorithms_agree_with_flood_fill() {
    let mut rng = fastrand::Rng::with_seed(1);
    // The cells are unsorted and have repeats. The larger set does not fit in shared memory.
    for (n, side) in [(300, 30), (3000, BINS)] {
        let mut cell = |_| ([rng.u32(..side), rng.u32(..side)], f32::from(rng.u8(1..)));
        let cells = Vec::from_iter((0..n).map(&mut cell));
        for algorithm in [Algorithm::Forest, Algorithm::SparseCcl] {
            for connectivity in [4, 8] {
                let found = measure(OPEN, &cells, |settings| {
                    (settings.algorithm, settings.connectivity) = (algorithm, connectivity);
                });
                assert_clusters(&found, &flood_fill(&cells, connectivity));
            }
        }
    }
}

#[test]
fn interleaved_stripes_keep_their_positions_when_regrouped() {
    let stripes = (0..BINS * BINS).step_by(2).map(|i| ([i % BINS, i / BINS], (1 + i % 7) as f32));
    let cells = Vec::from_iter(stripes);
    assert_clusters(&measure(OPEN, &cells, |_| ()), &flood_fill(&cells, 8));
}

#[test]
fn the_approximate_algorithms_find_a_peak_whole_and_split_a_v() {
    let peak = [([10, 10], 1.0), ([9, 11], 1.0), ([11, 11], 1.0)];
    let v = [([49, 50], 1.0), ([51, 50], 1.0), ([50, 51], 1.0)];
    for algorithm in
        [Algorithm::HoshenKopelman, Algorithm::IterativeHoshenKopelman, Algorithm::Fconn]
    {
        let found = measure(OPEN, &[peak, v].concat(), |settings| settings.algorithm = algorithm);
        let sizes = Vec::from_iter(found.iter().map(|measurement| measurement.cells));
        assert!(sizes == [3, 2, 1] || sizes == [3, 1, 2], "{algorithm:?} {sizes:?}");
    }
}

#[test]
fn a_measurement_follows_the_charges_the_threshold_and_the_centre() {
    let cells = [([50, 50], 1.0), ([51, 50], 3.0)];
    let found = measure(OPEN, &cells, |_| ());
    assert_clusters(&found, &[(2, [1.25, 0.5])]);
    assert!(found[0].variance.iter().all(|variance| (variance - 1.0 / 12.0).abs() < 1e-12));
    assert!((found[0].asymmetry[0] - 0.5).abs() < 1e-3 && found[0].asymmetry[1] == 0.0);
    let digital = measure(OPEN, &cells, |settings| settings.centre = Centre::Digital);
    assert_clusters(&digital, &[(2, [1.0, 0.5])]);
    let above_threshold = measure(OPEN, &cells, |settings| settings.min_charge = 2.0);
    assert_clusters(&above_threshold, &[(1, [1.5, 0.5])]);
}

#[test]
fn cells_join_across_the_seam_of_a_closed_module_only() {
    let cells = [([0, 50], 3.0), ([BINS - 1, 50], 1.0)];
    assert_clusters(&measure(CLOSED, &cells, |_| ()), &[(2, [-49.75, 0.5])]);
    assert_clusters(&measure(OPEN, &cells, |_| ()), &[(1, [-49.5, 0.5]), (1, [49.5, 0.5])]);
}
