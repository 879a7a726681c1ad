//! Tests of the spacepoint kernels, on cells that are clustered first.

use algebra::Vector3;
use detray::builder::{Barrel, DetectorBuilder};
use traccc_model::results::{Precision, Reconstruction};
use traccc_model::{Detector, Event, Segmentation, Until};

use crate::runtime::testing::run_stages;
use crate::runtime::{AnyStage, Setup};
use crate::seeding::host::{BinSpacepoints, FindSeeds, FormSpacepoints};
use crate::{clustering, input};

/// Half the width and half the length of every module, in mm.
const HALF_SIZE: [f64; 2] = [10.0, 200.0];
/// The size of a pixel, and the pitch of strips, in mm.
const PITCH: f64 = 0.05;
/// The thickness of a sensor, in mm.
const THICKNESS: f64 = 0.25;

fn barrel(radius: f64) -> Barrel {
    Barrel::new(radius, 8, 1, HALF_SIZE).tilt(0.0).stagger(0.0)
}

fn setup(barrels: &[Barrel], bins: [u32; 2], until: Until) -> Setup {
    let modules = (1..).zip(barrels).flat_map(|(layer, barrel)| barrel.modules(1, layer));
    let geometry =
        DetectorBuilder::new("barrels").modules(Vec::from_iter(modules)).build().unwrap();
    let cells = Segmentation::new(bins, HALF_SIZE.map(|half| -half), HALF_SIZE, THICKNESS);
    let mut setup = Setup::new(&Detector::new(geometry, |_| Some(cells)).unwrap());
    (setup.options.until, setup.options.precision) = (until, Precision::F64);
    setup.config.passes.remove(0);
    setup
}

/// Reconstructs a straight track from the origin along `direction`, which is near the x-z plane. Each of
/// its clusters is `length` cells long in z.
fn reconstruct(setup: &Setup, direction: Vector3<f64>, length: u32) -> Reconstruction {
    let mut event = Event::builder(&setup.detector);
    for module in setup.detector.geometry().modules().iter().filter(|m| m.transform().w.x > 0.99) {
        let plane = module.transform();
        let local = direction * (plane.translation.x / direction.x) - plane.translation;
        let pitch = setup.detector.segmentation(module.id()).unwrap().pitch();
        let column = ((local.dot(plane.u) + HALF_SIZE[0]) / pitch[0]) as u32;
        let row = ((local.dot(plane.v) + HALF_SIZE[1]) / pitch[1]) as u32 - length / 2;
        (row..row + length).for_each(|row| event.cell(module.id(), [column, row], 1.0).unwrap());
    }
    let mut stages = vec![
        AnyStage::without_simd::<f64, _>(input::host::CopyCells),
        AnyStage::without_simd::<f64, _>(clustering::host::Sort),
        AnyStage::without_simd::<f64, _>(clustering::host::Label),
        AnyStage::without_simd::<f64, _>(clustering::host::Measure),
        AnyStage::without_simd::<f64, _>(FormSpacepoints),
    ];
    if setup.options.until == Until::Seeds {
        stages.push(AnyStage::without_simd::<f64, _>(BinSpacepoints));
        stages.push(AnyStage::without_simd::<f64, _>(FindSeeds(0)));
    }
    run_stages(setup, stages, &[event.build()]).remove(0)
}

#[test]
fn a_pixel_spacepoint_is_where_the_track_crossed_whatever_the_beam_spot() {
    let mut setup = setup(&[barrel(40.0)], [400, 8000], Until::Spacepoints);
    setup.conditions.beam_spot = [0.5, -0.3, 7.0];
    let direction = Vector3::new(1.0, 0.031, 0.77);
    let points = Vec::from_iter(reconstruct(&setup, direction, 3).spacepoints().flatten());
    assert_eq!(points.len(), 1);
    assert!((Vector3::from(points[0]) - direction * 40.0).norm() < PITCH, "{points:?}");
}

#[test]
fn a_stereo_pair_gives_one_spacepoint_on_its_front_unless_its_gap_is_too_wide() {
    let (angle, direction) = (0.04, Vector3::new(1.0, 0.013, 0.42));
    let points = |gap, max_gap| {
        let mut setup = setup(&[barrel(200.0).stereo(angle, gap)], [400, 1], Until::Spacepoints);
        setup.config.seeding.max_stereo_gap = max_gap;
        Vec::from_iter(reconstruct(&setup, direction, 1).spacepoints().flatten())
    };
    let found = points(4.0, 15.0);
    assert_eq!(found.len(), 1);
    let miss = Vector3::from(found[0]) - direction * 198.0;
    assert!(miss.perp() < PITCH && miss.z.abs() < PITCH / angle, "{miss:?}");
    assert_eq!([15.0, 17.0].map(|max_gap| points(16.0, max_gap).len()), [0, 1]);
}

#[test]
fn clusters_must_be_as_long_as_the_slope_of_their_seed_implies() {
    let mut setup = setup(&[30.0, 60.0, 90.0, 120.0].map(barrel), [400, 8000], Until::Seeds);
    setup.config.passes[0].max_shared_points = 1;
    // At a slope of 1.2, the path in a sensor is six cells long.
    let seeds = |setup: &Setup, length| {
        reconstruct(setup, Vector3::new(1.0, 0.011, 1.2), length).seeds().len()
    };
    assert_eq!([3, 7, 11].map(|length| seeds(&setup, length)), [0, 1, 0]);
    setup.config.passes[0].use_cluster_length = false;
    assert_eq!([3, 7, 11].map(|length| seeds(&setup, length)), [1, 1, 1]);
}
