//! Compares the default clustering with ACTS's measurements and with a flood fill.

use std::collections::BTreeMap;

use traccc::{Precision, Until};

use crate::support::*;

#[test]
fn measurements_are_those_of_acts_within_a_micrometre() {
    let results =
        on_cpu().until(Until::Measurements).build().unwrap().reconstruct_all(&SMALL).unwrap();
    for (number, result) in (0..).zip(results) {
        let mut theirs =
            grouped(&small(number, "measurements"), "geometry_id", ["local0", "local1"]);
        for ours in result.measurements() {
            let on_module = theirs.get_mut(&ours.module).unwrap();
            let near = on_module
                .iter()
                .position(|p| (p[0] - ours.local[0]).hypot(p[1] - ours.local[1]) < 1e-3);
            on_module.swap_remove(near.unwrap_or_else(|| panic!("ACTS does not have {ours:?}")));
        }
        assert!(theirs.values().all(Vec::is_empty));
    }
}

#[test]
fn the_crowded_event_has_as_many_clusters_as_in_acts() {
    let result =
        on_cpu().until(Until::Measurements).build().unwrap().reconstruct(&CROWDED).unwrap();
    assert_eq!(result.counts().measurements, 124_010);
}

/// Returns the module, the number of cells and the centre in channels of each cluster, in the order of their
/// first cells.
fn flood_fill(cells: &[Cell]) -> Vec<(u64, u32, [f64; 2])> {
    let (mut left, mut clusters) = (BTreeMap::new(), Vec::new());
    for &(module, [x, y], value) in cells {
        *left.entry((module, i64::from(y), i64::from(x))).or_insert(0.0) += f64::from(value);
    }
    while let Some(first) = left.pop_first() {
        let (mut open, mut count, mut sums) = (vec![first], 0, [0.0; 3]);
        while let Some(((module, y, x), charge)) = open.pop() {
            count += 1;
            sums = [sums[0] + charge * x as f64, sums[1] + charge * y as f64, sums[2] + charge];
            open.extend(
                (0..9).filter_map(|i| left.remove_entry(&(module, y + i / 3 - 1, x + i % 3 - 1))),
            );
        }
        clusters.push((first.0.0, count, [sums[0] / sums[2], sums[1] / sums[2]]));
    }
    clusters
}

#[test]
fn clusters_of_any_size_are_those_of_a_flood_fill() {
    let reconstructor =
        on_cpu().until(Until::Measurements).precision(Precision::F64).build().unwrap();
    for cells in awkward_cells() {
        let (result, expected) =
            (reconstructor.reconstruct(&event_of(&cells)).unwrap(), flood_fill(&cells));
        assert_eq!(result.measurements().len(), expected.len());
        for (ours, (module, count, centre)) in result.measurements().zip(expected) {
            assert_eq!((ours.module, ours.cells), (module, count));
            let grid = DETECTOR.segmentation(module).unwrap();
            for axis in 0..2 {
                let local = grid.min[axis] + (centre[axis] + 0.5) * grid.pitch()[axis];
                assert!((ours.local[axis] - local).abs() < 1e-9);
            }
        }
    }
}

#[test]
fn the_order_of_cells_changes_no_bit() {
    let reconstructor = on_cpu().until(Until::Measurements).build().unwrap();
    for mut cells in awkward_cells() {
        let before = reconstructor.reconstruct(&event_of(&cells)).unwrap();
        fastrand::Rng::with_seed(3).shuffle(&mut cells);
        assert!(reconstructor.reconstruct(&event_of(&cells)).unwrap() == before);
    }
}

#[test]
fn a_cluster_with_no_charge_is_at_the_middle_of_its_cells() {
    let event = event_of(&[(PIXEL_MODULE, [167, 719], 0.0), (PIXEL_MODULE, [168, 720], 0.0)]);
    let result = on_cpu().measurements(true).build().unwrap().reconstruct(&event).unwrap();
    let [x, y] = result.measurements().next().unwrap().local;
    assert!(x.hypot(y) < 1e-5);
}
