//! Benchmarks of intersections, steps and navigation, on one core and in single precision. Run them
//! with `cargo bench -p detray-rs`.

#[expect(dead_code, reason = "only the tests' detector and tracks are needed")]
#[path = "../tests/detray/support.rs"]
mod support;

use std::hint::black_box;
use std::time::Duration;

use algebra::{Symmetric, Transform3, Vector3, with_best_instructions};
use covfie::{Cylindrical as Revolved, Grid};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput};
use detray::actors::Covariance;
use detray::geometry::*;
use detray::parameters::SIZE;
use detray::stepper::{HelixStepper, LineStepper, RknStepper, Stepper};
use detray::{Actor, FreeState, Goal, Propagator, Search, Sense, Tolerance, Trajectory};
use support::{TWO_TESLA, cast, rkn, tracker, tracks};
use vecmem::Image;

const TRACKS: usize = 1000;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

/// Times `work` on each of the tracks.
fn time<T>(group: &mut Group<'_>, name: &str, work: impl Fn(FreeState<f32>) -> T) {
    let starts: Vec<_> = tracks(TRACKS).iter().map(cast).collect();
    group.throughput(Throughput::Elements(TRACKS as u64)).bench_function(name, |bencher| {
        bencher.iter(|| {
            with_best_instructions(
                #[inline(always)]
                || {
                    for &start in &starts {
                        black_box(work(start));
                    }
                },
            )
        });
    });
}

/// Times the intersection of a ray and of a helix with the shape `T`, over a path of 500 mm. Some
/// of the tracks miss it.
fn intersect<T: Shape>(group: &mut Group<'_>, name: &str, place: [f32; 3], bounds: &[f32]) {
    let placement = black_box(Transform3::translation(place.into()));
    for (kind, field) in [("ray", Vector3::ZERO), ("helix", TWO_TESLA.cast())] {
        time(
            group,
            &format!("{name}/{kind}"),
            #[inline(always)]
            |start| Trajectory::helix(&start, field).intersect::<T>(&placement, bounds, 500.0),
        );
    }
}

fn intersections(group: &mut Group<'_>) {
    let ahead = [0.0, 0.0, 100.0];
    intersect::<Rectangle>(group, "rectangle", ahead, &[80.0, 50.0]);
    intersect::<Trapezoid>(group, "trapezoid", ahead, &[30.0, 90.0, 60.0]);
    intersect::<Ring>(group, "ring", ahead, &[30.0, 100.0]);
    intersect::<Annulus>(group, "annulus", ahead, &[30.0, 140.0, -0.7, 0.9, 2.8, 3.0, -4.0]);
    intersect::<Cylinder>(group, "cylinder", [0.0; 3], &[60.0, -200.0, 200.0]);
    intersect::<Straw>(group, "straw", [60.0, 0.0, 0.0], &[15.0, 200.0]);
    intersect::<DriftCell>(group, "drift_cell", [60.0, 0.0, 0.0], &[15.0, 200.0]);
}

/// Times a step of 100 mm, with its Jacobian.
fn step(group: &mut Group<'_>, name: &str, stepper: impl Stepper<f32>, image: &Image) {
    let stepper = black_box(stepper);
    time(
        group,
        name,
        #[inline(always)]
        |mut state| (stepper.step(image.arena(), &mut state, 100.0), state),
    );
}

fn steps(group: &mut Group<'_>) {
    let solenoid = |[r, z]: [f64; 2]| [1e-7 * r * z, 1.0 - 1e-7 * z * z].map(|b| b * TWO_TESLA.z);
    let grid = Grid::from_fn([0.0, -1000.0], [500.0, 1000.0], [26, 101], solenoid).unwrap();
    let mut image = Image::new().unwrap();
    let map = Revolved(grid.linear::<f32>(&mut image).unwrap());
    step(group, "line", LineStepper, &image);
    step(group, "helix", HelixStepper::new(TWO_TESLA.z as f32), &image);
    step(group, "rkn", rkn(TWO_TESLA), &image);
    step(group, "rkn_in_a_map", RknStepper::new(map, 1e-3), &image);
}

/// Times the propagation from the origin out of the detector, with a stop at every module.
fn propagate<M: Metadata<Scalar = f32>>(
    group: &mut Group<'_>,
    name: &str,
    stepper: impl Stepper<f32>,
    actor: impl Actor<f32> + Copy,
) {
    let mut image = Image::new().unwrap();
    let view = tracker().build().unwrap().store::<M>(&mut image).unwrap();
    let (detector, search) =
        (view.on(image.arena()), Search::for_modules(Goal::Exit, Tolerance::NONE));
    time(
        group,
        name,
        #[inline(always)]
        |start| {
            let mut track = Propagator::locate(detector, start, Sense::Forward).unwrap();
            let mut actor = actor;
            while let Ok(Some(crossing)) = track.advance(detector, &stepper, search, &mut actor) {
                track.leave(detector, &crossing, &mut actor);
            }
            (track.state, actor)
        },
    );
}

fn navigation<M: Metadata<Scalar = f32>>(group: &mut Group<'_>) {
    let muon = Covariance::new(Symmetric::from_diagonal([1e-6; SIZE]), 0.105_658);
    let helix = HelixStepper::new(TWO_TESLA.z as f32);
    propagate::<M>(group, "helix", helix, ());
    propagate::<M>(group, "rkn_with_covariance", rkn(TWO_TESLA).in_uniform_field(), muon);
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .sample_size(10)
        .configure_from_args();
    intersections(&mut criterion.benchmark_group("intersect"));
    steps(&mut criterion.benchmark_group("step"));
    navigation::<Cylindrical<f32>>(&mut criterion.benchmark_group("layers"));
    navigation::<General<f32>>(&mut criterion.benchmark_group("portals"));
    criterion.final_summary();
}
