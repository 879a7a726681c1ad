//! Propagation and the Kalman update on each back end of the algebra.

mod track;

use algebra::{Lanes, Mask, Nalgebra, Real, Scalar, Vector3, Wide};
use covfie::Field;
use detray::StopReason;
use detray::stepper::{HelixStepper, RknStepper, Stepper};
use track::{BZ, Track};
use vecmem::{ConstArena, Image};

const TRACKS: usize = 240;

/// Differs from lane to lane, and is not along z.
#[derive(Clone, Copy)]
struct Bottle;

impl<S: Real> Field<[S; 3]> for Bottle {
    type Value = [S; 3];

    fn at(&self, _: ConstArena<'_>, [x, y, z]: [S; 3]) -> [S; 3] {
        let slope = S::of(BZ / 2000.0);
        [x * slope, y * slope, S::of(BZ) - S::TWO * z * slope]
    }
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    Helix,
    RungeKutta,
    Update,
}

/// A track after a stage, in `f64`.
#[derive(Debug, PartialEq)]
struct Outcome {
    arrived: bool,
    position: Vector3<f64>,
    direction: Vector3<f64>,
    qop: f64,
    covariance: [f64; 15],
    chi2: f64,
}

fn run<S: Scalar>(stage: Stage, mut track: Track<S>) -> Vec<Outcome> {
    let image = Image::new().unwrap();
    let (arrived, chi2) = match stage {
        Stage::Helix => (track.propagate(&HelixStepper::new(S::of(BZ)), image.arena()), S::ZERO),
        Stage::RungeKutta => {
            (track.propagate(&RknStepper::new(Bottle, S::of(1e-4)), image.arena()), S::ZERO)
        }
        Stage::Update => {
            track = track.landed(image.arena());
            (S::Mask::ALL, track.update())
        }
    };
    let outcome = |l| Outcome {
        arrived: arrived.lane(l),
        position: track.state.position.lane(l).cast(),
        direction: track.state.direction.lane(l).cast(),
        qop: track.state.qop.lane(l).to_f64(),
        covariance: track.covariance.0.map(|x| x.lane(l).to_f64()),
        chi2: chi2.lane(l).to_f64(),
    };
    (0..S::LANES).map(outcome).collect()
}

fn run_all<S: Scalar>(stage: Stage) -> Vec<Outcome> {
    (0..TRACKS)
        .step_by(S::LANES)
        .flat_map(|first| run(stage, Track::<S>::numbered(first)))
        .collect()
}

const STAGES: [Stage; 3] = [Stage::Helix, Stage::RungeKutta, Stage::Update];

#[test]
fn every_track_ends_on_its_module() {
    for stage in STAGES {
        for (i, outcome) in run_all::<f64>(stage).iter().enumerate() {
            let height = Track::numbered(i).module.point_to_local(outcome.position).z;
            assert!(outcome.arrived && height.abs() < 1e-4, "{stage:?} {i}: {height} mm off");
        }
    }
}

#[test]
fn lanes_have_the_bits_of_single_tracks() {
    // Unlike `==`, the printed form tells the two zeros apart.
    fn check<S: Scalar>(stage: Stage) {
        for (together, alone) in run_all::<S>(stage).iter().zip(run_all::<S::Lane>(stage)) {
            assert_eq!(format!("{together:?}"), format!("{alone:?}"), "{stage:?}");
        }
    }
    for stage in STAGES {
        check::<Lanes<f32, 8>>(stage);
        check::<Lanes<f64, 4>>(stage);
    }
}

#[test]
fn single_numbers_agree_within_rounding() {
    fn check<S: Real>(stage: Stage) {
        let limit = 500.0 * S::EPSILON.to_f64();
        for (ours, exact) in run_all::<S>(stage).iter().zip(run_all::<f64>(stage)) {
            let [ours_c, exact_c] =
                [ours.covariance, exact.covariance].map(algebra::Symmetric::<_, 5, 15>);
            let variances = exact_c.diagonal();
            let covariance = (0..25).map(|k| (k / 5, k % 5)).map(|(i, j)| {
                (ours_c[(i, j)] - exact_c[(i, j)]).abs() / (variances[i] * variances[j]).sqrt()
            });
            let errors = [
                (ours.position - exact.position).norm() / 100.0,
                (ours.direction - exact.direction).norm(),
                (ours.qop - exact.qop).abs(),
                (ours.chi2 - exact.chi2).abs() / 10.0,
                covariance.sum::<f64>() / 25.0,
            ];
            assert!(ours.arrived && errors.iter().all(|&e| e < limit), "{stage:?}: {errors:?}");
        }
    }
    for stage in STAGES {
        check::<f32>(stage);
        check::<Nalgebra<f32>>(stage);
        check::<Nalgebra<f64>>(stage);
    }
}

#[test]
fn a_lane_that_misses_its_module_is_left_alone_and_harms_no_other() {
    let sound = Track::<Lanes<f64, 4>>::numbered(0);
    let mut track = sound;
    // One curls up long before its module, and one is already lost.
    track.state.qop.0[1] = 1e3;
    track.module.translation.set_lane(1, Vector3::new(1e4, 0.0, 0.0));
    track.module.w.set_lane(1, Vector3::new(1.0, 0.0, 0.0));
    track.state.qop.0[2] = f64::NAN;
    for stage in [Stage::Helix, Stage::RungeKutta] {
        let (mixed, expected) = (run(stage, track), run(stage, sound));
        assert_eq!([&mixed[0], &mixed[3]], [&expected[0], &expected[3]]);
        for l in [1, 2] {
            assert!(!mixed[l].arrived);
            assert_eq!(mixed[l].position, track.state.position.lane(l));
            assert_eq!(mixed[l].covariance, track.covariance.0.map(|x| x.0[l]));
        }
    }
}

#[test]
fn a_step_fails_only_when_every_lane_does() {
    let (image, stepper) = (Image::new().unwrap(), RknStepper::new(Bottle, Lanes([1e-4; 4])));
    let mut state = Track::<Lanes<f64, 4>>::numbered(0).state;
    let all_lost = stepper.step(image.arena(), &mut { state }, Lanes([1e9; 4]));
    assert_eq!(all_lost.err(), Some(StopReason::StepLimit));
    stepper.step(image.arena(), &mut state, Lanes([10.0, 1e9, -200.0, 0.0])).unwrap();
    assert_eq!(state.position.x.0.map(f64::is_finite), [true, false, true, true]);
}
