//! Benchmarks propagation to a module, with the covariance, and the Kalman update, on each back end
//! of the `algebra` crate. An iteration has 1,000 tracks, so a time in µs is also the time per
//! track in ns.

#[path = "../tests/back_ends/track.rs"]
mod track;

use std::hint::black_box;
use std::time::Duration;

use algebra::{Lanes, Nalgebra, Scalar, with_best_instructions};
use covfie::Constant;
use criterion::{Criterion, Throughput};
use detray::stepper::{HelixStepper, RknStepper};
use track::{BZ, Track};
use vecmem::Image;

const TRACKS: usize = 1000;

#[derive(Clone, Copy)]
enum Operation {
    Helix,
    RungeKutta,
    Update,
}

fn time<S: Scalar, T>(
    criterion: &mut Criterion,
    [name, back_end]: [&str; 2],
    tracks: impl Iterator<Item = Track<S>>,
    work: impl Fn(&mut Track<S>) -> T,
) {
    let tracks: Vec<_> = tracks.collect();
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(TRACKS as u64)).bench_function(back_end, |bencher| {
        bencher.iter(|| {
            with_best_instructions(
                #[inline(always)]
                || {
                    for &(mut track) in &tracks {
                        black_box(work(&mut track));
                        black_box(&track);
                    }
                },
            );
        });
    });
}

fn benchmark_back_end<S: Scalar>(criterion: &mut Criterion, operation: Operation, back_end: &str) {
    let image = Image::new().expect("an empty image needs no memory");
    let arena = image.arena();
    let tracks = (0..TRACKS).step_by(S::LANES).map(Track::<S>::numbered);
    match operation {
        Operation::Helix => {
            let stepper = black_box(HelixStepper::new(S::of(BZ)));
            time(
                criterion,
                ["helix propagation", back_end],
                tracks,
                #[inline(always)]
                |track| track.propagate(&stepper, arena),
            );
        }
        Operation::RungeKutta => {
            let field = Constant([0.0, 0.0, BZ].map(S::Lane::of));
            let stepper = black_box(RknStepper::new(field, S::of(1e-4)));
            time(
                criterion,
                ["RKN propagation", back_end],
                tracks,
                #[inline(always)]
                |track| track.propagate(&stepper, arena),
            );
        }
        Operation::Update => {
            let tracks = tracks.map(|track| track.at_module(arena));
            time(
                criterion,
                ["Kalman update", back_end],
                tracks,
                #[inline(always)]
                |track| track.update(),
            );
        }
    }
}

fn main() {
    let criterion = &mut Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(700))
        .sample_size(20)
        .nresamples(2000)
        .configure_from_args();
    for operation in [Operation::Helix, Operation::RungeKutta, Operation::Update] {
        benchmark_back_end::<f32>(criterion, operation, "arrays f32");
        benchmark_back_end::<Nalgebra<f32>>(criterion, operation, "nalgebra f32");
        benchmark_back_end::<Lanes<f32, 8>>(criterion, operation, "lanes f32");
        benchmark_back_end::<f64>(criterion, operation, "arrays f64");
        benchmark_back_end::<Nalgebra<f64>>(criterion, operation, "nalgebra f64");
        benchmark_back_end::<Lanes<f64, 4>>(criterion, operation, "lanes f64");
    }
    criterion.final_summary();
}
