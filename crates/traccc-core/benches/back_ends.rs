//! Propagation to a module, with the covariance, and the Kalman update, on each back end of the
//! algebra. An iteration is 1000 tracks, so µs read as ns a track.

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
enum Stage {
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

fn on<S: Scalar>(criterion: &mut Criterion, stage: Stage, back_end: &str) {
    let image = Image::new().expect("an empty image needs no memory");
    let arena = image.arena();
    let tracks = (0..TRACKS).step_by(S::LANES).map(Track::<S>::numbered);
    match stage {
        Stage::Helix => {
            let stepper = black_box(HelixStepper::new(S::of(BZ)));
            time(
                criterion,
                ["helix propagation", back_end],
                tracks,
                #[inline(always)]
                |track| track.propagate(&stepper, arena),
            );
        }
        Stage::RungeKutta => {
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
        Stage::Update => {
            let tracks = tracks.map(|track| track.landed(arena));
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
    for stage in [Stage::Helix, Stage::RungeKutta, Stage::Update] {
        on::<f32>(criterion, stage, "arrays f32");
        on::<Nalgebra<f32>>(criterion, stage, "nalgebra f32");
        on::<Lanes<f32, 8>>(criterion, stage, "lanes f32");
        on::<f64>(criterion, stage, "arrays f64");
        on::<Nalgebra<f64>>(criterion, stage, "nalgebra f64");
        on::<Lanes<f64, 4>>(criterion, stage, "lanes f64");
    }
    criterion.final_summary();
}
