//! Tests of track finding, on exact helices through a detector of eight barrels with no material.

use std::sync::LazyLock;

use algebra::{Symmetric, Transform3, Vector3};
use detray::builder::{Barrel, DetectorBuilder};
use detray::geometry::Cylindrical;
use detray::stepper::HelixStepper;
use detray::units::TESLA;
use detray::{Crossing, FreeState, Goal, Propagator, Search, Sense, Tolerance};
use traccc_model::records::{LocalMeasurement, NONE};
use traccc_model::results::{Precision, Reconstruction};
use traccc_model::{Detector, Event, Given, Input};
use vecmem::{Image, View};

use super::host::FindTracks;
use super::nearest::{Choices, NO_HIT, nearest_two};
use crate::ambiguity::host::Resolve;
use crate::clustering::Measurements;
use crate::fitting::host::KalmanFit;
use crate::given::host::{CopyLists, CopyMeasurements, ImportLists, ImportMeasurements};
use crate::kalman::Prediction;
use crate::runtime::testing::{KernelTest, run_stages};
use crate::runtime::{AnyStage, Setup};
use crate::seeding::host::FormSpacepoints;

pub(crate) const LAYERS: usize = 8;
/// The resolution of both coordinates of a hit, in mm.
pub(crate) const RESOLUTION: f64 = 0.01;

static DETECTOR: LazyLock<Detector> = LazyLock::new(|| {
    let mut geometry = DetectorBuilder::new("eight barrels");
    for layer in 1..=LAYERS as u16 {
        let barrel = Barrel::new(40.0 * f64::from(layer), 5 * u32::from(layer), 3, [32.0, 100.0]);
        geometry.modules(barrel.modules(1, layer));
    }
    Detector::without_cells(geometry.build().unwrap())
});

/// A measurement that a test gives to the stages.
#[derive(Clone, Copy)]
pub(crate) struct TestHit {
    pub module: u64,
    pub local: [f64; 2],
    pub variance: [f64; 2],
}

/// Returns the state at the origin and the exact hits of a track with a pT of 2 GeV. It crosses one
/// module in each layer.
pub(crate) fn exact_track() -> (FreeState<f64>, Vec<TestHit>) {
    let (geometry, mut image) = (DETECTOR.geometry(), Image::new().unwrap());
    let view = geometry.store::<Cylindrical<f64>>(&mut image).unwrap();
    let (detector, stepper) = (view.on(image.arena()), HelixStepper::new(2.0 * TESLA));
    let search = Search::for_modules(Goal::Exit, Tolerance { distance: 1.0, angle: 0.0 });
    let mut tracks = (0..300).map(|i| {
        let (sin, cos) = libm::sincos(0.01 * f64::from(i));
        let momentum = Vector3::new(2.0 * cos, 2.0 * sin, 0.4);
        let state = FreeState::from_momentum(Vector3::ZERO, momentum, 1.0);
        let mut track = Propagator::locate(detector, state, Sense::Forward).unwrap();
        let mut hits = Vec::new();
        while let Ok(Some(crossing)) = track.advance(detector, &stepper, search, &mut ()) {
            track.leave(detector, &crossing, &mut ());
            let module = geometry.modules()[crossing.module as usize].id();
            let variance = [RESOLUTION * RESOLUTION; 2];
            hits.push(TestHit { module, local: crossing.local, variance });
        }
        (state, hits)
    });
    tracks.find(|(_, hits)| hits.len() == LAYERS).unwrap()
}

/// Returns the default setup for events of measurements with these hit lists.
pub(crate) fn setup(given: Given) -> Setup {
    let mut setup = Setup::new(&DETECTOR);
    (setup.options.input, setup.options.given) = (Input::Measurements, Some(given));
    setup.options.precision = Precision::F64;
    setup
}

/// Runs an event of `hits` and one hit list through `finder`, ambiguity resolution and the fit.
pub(crate) fn reconstruct(
    setup: &Setup,
    finder: AnyStage,
    hits: &[TestHit],
    list: &[usize],
) -> Reconstruction {
    let mut event = Event::of_measurements(&DETECTOR);
    for hit in hits {
        event.measurement(hit.module, hit.local, hit.variance).unwrap();
    }
    let stages = vec![
        AnyStage::without_simd::<f64, _>(CopyMeasurements),
        AnyStage::without_simd::<f64, _>(ImportMeasurements),
        AnyStage::without_simd::<f64, _>(FormSpacepoints),
        AnyStage::without_simd::<f64, _>(CopyLists),
        AnyStage::without_simd::<f64, _>(ImportLists),
        finder,
        AnyStage::without_simd::<f64, _>(Resolve),
        AnyStage::without_simd::<f64, _>(KalmanFit),
    ];
    run_stages(setup, stages, &[event.build().with_hit_lists(vec![list.to_vec()])]).remove(0)
}

/// Returns the hits and the number of holes of the candidate from `seed`, if it gives one.
fn follow(setup: &Setup, hits: &[TestHit], seed: [usize; 3]) -> Option<(Vec<usize>, u32)> {
    let mut setup = setup.clone();
    setup.config.fit.max_outliers = 0;
    setup.config.passes = vec![setup.config.passes[1].clone()];
    let result = reconstruct(&setup, AnyStage::without_simd::<f64, _>(FindTracks(0)), hits, &seed);
    let track = result.tracks().next()?;
    Some((track.hits.iter().map(|hit| hit.measurement).collect(), track.holes))
}

fn all_layers() -> Option<(Vec<usize>, u32)> {
    Some((Vec::from_iter(0..LAYERS), 0))
}

#[test]
fn the_two_legs_find_the_hits_outside_inside_and_between_the_seed_hits() {
    let (_, hits) = exact_track();
    for seed in [[0, 1, 2], [2, 3, 4], [0, 2, 4]] {
        assert_eq!(follow(&setup(Given::Seeds), &hits, seed), all_layers(), "{seed:?}");
    }
}

#[test]
fn the_inward_leg_replaces_a_wrong_seed_hit() {
    let (_, mut hits) = exact_track();
    let [x, y] = hits[0].local;
    hits.push(TestHit { local: [x, y + 3.0 * RESOLUTION], ..hits[0] });
    assert_eq!(follow(&setup(Given::Seeds), &hits, [LAYERS, 1, 2]), all_layers());
}

#[test]
fn a_missing_hit_is_a_hole_and_too_many_holes_end_the_search() {
    let ((_, mut hits), mut setup) = (exact_track(), setup(Given::Seeds));
    hits.remove(5);
    assert_eq!(follow(&setup, &hits, [0, 1, 2]), Some((Vec::from_iter(0..LAYERS - 1), 1)));
    (setup.config.finding.max_holes_in_a_row, setup.config.propagation.kink_momentum) = (0, 0.0);
    assert_eq!(follow(&setup, &hits, [0, 1, 2]), Some((Vec::from_iter(0..5), 0)));
    setup.config.passes[1].min_hits = 6;
    assert_eq!(follow(&setup, &hits, [0, 1, 2]), None);
}

#[test]
fn a_hole_that_both_legs_cross_counts_once() {
    let (_, mut hits) = exact_track();
    hits.remove(6);
    // Only one hit follows the seed, so the inward leg starts there.
    assert_eq!(follow(&setup(Given::Seeds), &hits, [3, 4, 5]), Some((Vec::from_iter(0..7), 1)));
}

#[test]
fn the_search_goes_on_after_a_kink() {
    let ((_, mut hits), mut setup) = (exact_track(), setup(Given::Seeds));
    // The track turns by 30 mrad in θ at its fifth hit.
    for (layers_beyond, hit) in (1..).zip(&mut hits[5..]) {
        hit.local[1] += 0.03 * 40.0 * f64::from(layers_beyond);
    }
    assert_eq!(follow(&setup, &hits, [0, 1, 2]), all_layers());
    setup.config.passes[1].follow_kinks = false;
    assert_eq!(follow(&setup, &hits, [0, 1, 2]), Some((Vec::from_iter(0..5), 0)));
}

#[test]
fn a_second_branch_recovers_from_a_nearer_wrong_hit() {
    let ((_, mut hits), mut setup) = (exact_track(), setup(Given::Seeds));
    // The seed's top hit is off, so the prediction on the next layer is nearer to the wrong hit.
    hits[2].local[0] += 2.0 * RESOLUTION;
    let [x, y] = hits[3].local;
    hits.push(TestHit { local: [x + 7.0 * RESOLUTION, y], ..hits[3] });
    assert_eq!(follow(&setup, &hits, [0, 1, 2]), all_layers());
    setup.config.finding.max_branches = 1;
    assert_ne!(follow(&setup, &hits, [0, 1, 2]), all_layers());
}

#[test]
fn a_branch_below_the_fraction_of_min_pt_is_dropped() {
    let ((_, hits), mut setup) = (exact_track(), setup(Given::Seeds));
    setup.config.acceptance.min_pt = 4.0;
    assert_eq!(follow(&setup, &hits, [0, 1, 2]), None);
    setup.config.finding.min_pt_fraction = 0.4;
    assert_eq!(follow(&setup, &hits, [0, 1, 2]), all_layers());
}

#[test]
fn the_search_of_a_module_returns_the_two_measurements_of_least_chi2() {
    const MAX_CHI2: f64 = 4.0;
    let mut rng = fastrand::Rng::with_seed(1);
    let state = FreeState::from_momentum(Vector3::ZERO, Vector3::new(1.0, 2.0, 1.0), 1.0);
    let crossing = Crossing::new(0u32, Transform3::translation(Vector3::ZERO), &state);
    let prediction = Prediction::new(&state, &Symmetric::from_diagonal([0.1; 5]), &crossing);
    let mut test = KernelTest::new();
    // The module's measurements follow three of another module, and fill up to five groups.
    for end in 3..43u32 {
        let points = Vec::from_iter((0..end).map(|_| LocalMeasurement {
            local: [(); 2].map(|()| 4.0 * rng.f64() - 2.0),
            variance: [(); 2].map(|()| 0.01 + 0.1 * rng.f64()),
        }));
        let chi2 = |index: u32| prediction.chi2(&points[index as usize]);
        let mut expected = Vec::from_iter((3..end).filter(|&index| chi2(index) < MAX_CHI2));
        expected.sort_by(|&a, &b| chi2(a).total_cmp(&chi2(b)));
        expected.extend([NO_HIT; 2]);

        let measurements = Measurements {
            offsets: test.offsets(&[0, 3, end]),
            points: test.array(&points),
            clusters: test.zeroed(points.len()),
            events: View::default(),
            sizes: View::default(),
            by_position: View::default(),
            capacity: test.capacity(),
        };
        let (memory, predicted) = (test.memory(), prediction.position());
        let search = |after| {
            let choices = Choices { range: [3, end], after, is_excluded: View::default() };
            nearest_two::<f64>(memory, true, &predicted, None, &measurements, choices, MAX_CHI2)
        };
        assert_eq!(search(NONE), expected[..2]);
        if expected[0] != NO_HIT {
            assert_eq!(search(expected[0]), expected[1..3]);
        }
    }
}
