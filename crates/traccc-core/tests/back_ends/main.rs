//! Tests that propagation and the Kalman update agree on every back end of the `algebra` crate.

mod track;

use algebra::{Lanes, Mask, Nalgebra, Real, Scalar, Vector3, Wide};
use covfie::Field;
use detray::StopReason;
use detray::parameters::SIZE;
use detray::stepper::{HelixStepper, RknStepper, Stepper};
use track::{BZ, Track};
use vecmem::{ConstArena, Image};

const TRACKS: usize = 240;

/// A magnetic field that varies with position, so that it differs between SIMD lanes and is not
/// along z.
#[derive(Clone, Copy)]
struct GradientField;

impl<S: Real> Field<[S; 3]> for GradientField {
    type Value = [S; 3];

    fn at(&self, _: ConstArena<'_>, [x, y, z]: [S; 3]) -> [S; 3] {
        let slope = S::of(BZ / 2000.0);
        [x * slope, y * slope, S::of(BZ) - S::TWO * z * slope]
    }
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Helix,
    RungeKutta,
    Update,
}

/// One track after an operation, converted to `f64`.
#[derive(Debug, PartialEq)]
struct Outcome {
    arrived: bool,
    position: Vector3<f64>,
    direction: Vector3<f64>,
    qop: f64,
    covariance: [f64; 15],
    chi2: f64,
}

fn run<S: Scalar>(operation: Operation, mut track: Track<S>) -> Vec<Outcome> {
    let image = Image::new().unwrap();
    let (arrived, chi2) = match operation {
        Operation::Helix => {
            (track.propagate(&HelixStepper::new(S::of(BZ)), image.arena()), S::ZERO)
        }
        Operation::RungeKutta => {
            (track.propagate(&RknStepper::new(GradientField, S::of(1e-4)), image.arena()), S::ZERO)
        }
        Operation::Update => {
            track = track.at_module(image.arena());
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

fn run_all<S: Scalar>(operation: Operation) -> Vec<Outcome> {
    (0..TRACKS)
        .step_by(S::LANES)
        .flat_map(|first| run(operation, Track::<S>::numbered(first)))
        .collect()
}

const OPERATIONS: [Operation; 3] = [Operation::Helix, Operation::RungeKutta, Operation::Update];

#[test]
fn every_track_ends_on_its_module() {
    for operation in OPERATIONS {
        for (i, outcome) in run_all::<f64>(operation).iter().enumerate() {
            let height = Track::numbered(i).module.point_to_local(outcome.position).z;
            assert!(outcome.arrived && height.abs() < 1e-4, "{operation:?} {i}: {height} mm off");
        }
    }
}

#[test]
fn lanes_have_the_bits_of_single_tracks() {
    // Unlike `==`, the printed form tells the two zeros apart.
    fn check<S: Scalar>(operation: Operation) {
        for (together, alone) in run_all::<S>(operation).iter().zip(run_all::<S::Lane>(operation)) {
            assert_eq!(format!("{together:?}"), format!("{alone:?}"), "{operation:?}");
        }
    }
    for operation in OPERATIONS {
        check::<Lanes<f32, 8>>(operation);
        check::<Lanes<f64, 4>>(operation);
    }
}

#[test]
fn single_numbers_agree_within_rounding() {
    fn check<S: Real>(operation: Operation) {
        let limit = 500.0 * S::EPSILON.to_f64();
        for (found, exact) in run_all::<S>(operation).iter().zip(run_all::<f64>(operation)) {
            let [found_c, exact_c] =
                [found.covariance, exact.covariance].map(algebra::Symmetric::<_, SIZE, 15>);
            let variances = exact_c.diagonal();
            let covariance = (0..SIZE * SIZE).map(|k| (k / SIZE, k % SIZE)).map(|(i, j)| {
                (found_c[(i, j)] - exact_c[(i, j)]).abs() / (variances[i] * variances[j]).sqrt()
            });
            let errors = [
                (found.position - exact.position).norm() / 100.0,
                (found.direction - exact.direction).norm(),
                (found.qop - exact.qop).abs(),
                (found.chi2 - exact.chi2).abs() / 10.0,
                covariance.sum::<f64>() / (SIZE * SIZE) as f64,
            ];
            assert!(
                found.arrived && errors.iter().all(|&e| e < limit),
                "{operation:?}: {errors:?}"
            );
        }
    }
    for operation in OPERATIONS {
        check::<f32>(operation);
        check::<Nalgebra<f32>>(operation);
        check::<Nalgebra<f64>>(operation);
    }
}

#[test]
fn a_lane_that_misses_its_module_is_left_alone_and_harms_no_other() {
    let healthy = Track::<Lanes<f64, 4>>::numbered(0);
    let mut track = healthy;
    // The track in lane 1 curls up long before its module, and that in lane 2 is not a number.
    track.state.qop.0[1] = 1e3;
    track.module.translation.set_lane(1, Vector3::new(1e4, 0.0, 0.0));
    track.module.w.set_lane(1, Vector3::new(1.0, 0.0, 0.0));
    track.state.qop.0[2] = f64::NAN;
    for operation in [Operation::Helix, Operation::RungeKutta] {
        let (mixed, expected) = (run(operation, track), run(operation, healthy));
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
    let (image, stepper) =
        (Image::new().unwrap(), RknStepper::new(GradientField, Lanes([1e-4; 4])));
    let mut state = Track::<Lanes<f64, 4>>::numbered(0).state;
    let all_lost = stepper.step(image.arena(), &mut { state }, Lanes([1e9; 4]));
    assert_eq!(all_lost.err(), Some(StopReason::StepLimit));
    stepper.step(image.arena(), &mut state, Lanes([10.0, 1e9, -200.0, 0.0])).unwrap();
    assert_eq!(state.position.x.0.map(f64::is_finite), [true, false, true, true]);
}
