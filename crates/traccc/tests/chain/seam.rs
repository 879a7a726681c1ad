//! Whole cylinders and rings behave at φ = ±π as they do elsewhere.

use std::f64::consts::{PI, TAU};

use algebra::{Transform3, Vector3};
use detray::builder::{DetectorBuilder, Geometry, Mask, Module};
use detray::geometry::{Cylinder, Ring};
use traccc::config::Algorithm;
use traccc::{
    Config, Detector, Event, FitStatus, Given, Input, MagneticField, Reconstructor,
    ReconstructorBuilder, Segmentation, Until,
};

use crate::back_ends::{On, on_all_back_ends};
use crate::simulated::{SILICON, gun_in, pions, shoot};

on_all_back_ends!(
    cells_on_either_side_are_one_cluster,
    cells_that_do_not_go_all_the_way_round_have_no_seam,
    tracks_along_the_seam_are_found_and_fitted,
);

/// The number of cells in φ.
const BINS: u32 = 1000;

/// Returns eight whole cylinders, each one module, whose radius is 50 mm times its identifier.
pub fn cylinders() -> Geometry {
    let mut builder = DetectorBuilder::new("cylinders");
    builder.modules((1..=8).map(|i| {
        let mask = Mask::of::<Cylinder>(&[50.0 * i as f64, -600.0, 600.0]);
        Module::new(i, i, Transform3::IDENTITY, mask).with_material(SILICON)
    }));
    builder.build().unwrap()
}

/// Returns eight whole rings, each one module, 150 mm apart along z.
fn rings() -> Geometry {
    let mut builder = DetectorBuilder::new("rings");
    builder.modules((1..=8).map(|i| {
        let place = Transform3::translation(Vector3::new(0.0, 0.0, 150.0 * i as f64));
        Module::new(i, i, place, Mask::of::<Ring>(&[20.0, 500.0])).with_material(SILICON)
    }));
    builder.build().unwrap()
}

fn builder(detector: &Detector) -> ReconstructorBuilder {
    Reconstructor::builder(detector).field(MagneticField::uniform(2.0))
}

/// Returns cylinders or rings with `BINS` cells in φ, which cover this `share` of a turn, and 100 cells
/// across.
fn segmented(is_cylinder: bool, share: f64) -> Detector {
    let half = PI * share;
    let detector = if is_cylinder {
        Detector::new(cylinders(), |id| {
            let half = half * 50.0 * id as f64;
            Some(Segmentation::new([BINS, 100], [-half, -600.0], [half, 600.0], 0.3))
        })
    } else {
        let cells = Segmentation::new([100, BINS], [20.0, -half], [500.0, half], 0.3);
        Detector::new(rings(), |_| Some(cells))
    };
    detector.unwrap()
}

/// Clusters `cells`, each given as (channel in φ, channel across, charge). Returns each cluster's number of
/// cells, and its φ in cells from the lower edge.
fn clusters(
    on: On,
    is_cylinder: bool,
    share: f64,
    config: &Config,
    cells: &[(u32, u32, f32)],
) -> Vec<(u32, f64)> {
    let detector = segmented(is_cylinder, share);
    let mut event = Event::builder(&detector);
    for &(round, across, charge) in cells {
        event.cell(2, if is_cylinder { [round, across] } else { [across, round] }, charge).unwrap();
    }
    let builder = builder(&detector).config(config.clone()).until(Until::Measurements);
    let result = on.one(&builder, &event.build());
    let found = result.measurements().map(|measurement| {
        let phi = if is_cylinder { measurement.local[0] / 100.0 } else { measurement.local[1] };
        let channel = (phi / (TAU * share) + 0.5) * f64::from(BINS);
        (measurement.cells, (channel * 100.0).round() / 100.0)
    });
    let mut found: Vec<_> = found.collect();
    found.sort_by(|a, b| a.partial_cmp(b).unwrap());
    found
}

pub fn cells_on_either_side_are_one_cluster(on: On) {
    let side_by_side = [(0, 10, 3.0), (BINS - 1, 10, 1.0)];
    let corner_to_corner = [(0, 20, 1.0), (BINS - 1, 21, 2.0), (BINS - 2, 21, 1.0)];
    let apart = [(0, 30, 1.0), (BINS - 1, 32, 1.0)];
    let cells = [&side_by_side[..], &corner_to_corner, &apart].concat();
    for is_cylinder in [true, false] {
        for algorithm in [Algorithm::Forest, Algorithm::SparseCcl, Algorithm::Fconn] {
            let mut config = Config::default();
            config.clustering.algorithm = algorithm;
            let found = clusters(on, is_cylinder, 1.0, &config, &cells);
            assert_eq!(found, [(1, 0.5), (1, 999.5), (2, 0.25), (3, 999.5)], "{algorithm:?}");
        }
        let mut config = Config::default();
        config.clustering.connectivity = 4;
        let found = clusters(on, is_cylinder, 1.0, &config, &cells);
        assert_eq!(found, [(1, 0.5), (1, 0.5), (1, 999.5), (2, 0.25), (2, 999.17)]);
    }
}

fn cells_that_do_not_go_all_the_way_round_have_no_seam(on: On) {
    let cells = [(0, 10, 3.0), (BINS - 1, 10, 1.0)];
    assert_eq!(clusters(on, true, 0.99, &Config::default(), &cells), [(1, 0.5), (1, 999.5)]);
}

fn tracks_along_the_seam_are_found_and_fitted(on: On) {
    for (geometry, eta, errors) in
        [(cylinders(), -1.0..=1.0, [0.05, 0.05]), (rings(), 1.7..=2.5, [0.05, 0.0003])]
    {
        let detector = Detector::without_cells(geometry);
        let gun = pions(1).pt(200.0..=1000.0).eta(eta).phi(PI - 2e-4..=PI + 2e-4);
        let simulator = gun_in(&detector, gun).field(MagneticField::uniform(2.0)).smear(errors);
        let events: Vec<_> = (0..30)
            .map(|seed| {
                let truth = shoot(simulator.clone().seed(seed));
                let mut event = Event::of_measurements(&detector);
                for hit in &truth.measurements {
                    // As a readout gives them: from −π to π.
                    let (axis, period) = match detector.geometry().name() {
                        "rings" => (1, TAU),
                        _ => (0, TAU * 50.0 * hit.module as f64),
                    };
                    let mut local = hit.local;
                    local[axis] -= period * (local[axis] / period).round();
                    event
                        .measurement(hit.module, local, errors.map(|error| error * error))
                        .unwrap();
                }
                event.build().with_hit_lists(truth.hit_lists())
            })
            .collect();
        let search = builder(&detector).input(Input::Measurements).states(true);
        for builder in [search.clone(), search.given(Given::Tracks)] {
            let tracks: Vec<_> =
                on.all(&builder, &events).iter().flat_map(|result| result.tracks()).collect();
            assert_eq!(tracks.len(), events.len());
            for track in tracks {
                assert_eq!((track.status, track.hits.len()), (FitStatus::Fitted, 8));
                assert!(track.chi2 < 40.0 && track.phi.abs() > PI - 0.01, "{track:?}");
                for (state, hit) in track.states.iter().zip(&track.hits) {
                    assert!((0..2).all(|i| (state.parameters[i] - hit.local[i]).abs() < 1.0));
                }
            }
        }
    }
}
