//! The time of a look-up on one core, by layout, interpolation and pattern of access.

use std::hint::black_box;

use covfie::{Backup, ConstArena, Constant, Cylindrical, Field, Grid, Image, Linear, Nearest};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

type Vector = [f32; 3];

const POINTS: usize = 1 << 18;
/// The half-length of each map, in mm.
const HALF_LENGTH: f32 = 1000.0;

/// Returns random points in the map.
fn scattered(rng: &mut fastrand::Rng) -> Vec<Vector> {
    (0..POINTS).map(|_| [(); 3].map(|()| HALF_LENGTH * (2.0 * rng.f32() - 1.0))).collect()
}

/// Returns points along straight lines from the origin, as a stepper would visit them.
fn along_tracks(rng: &mut fastrand::Rng) -> Vec<Vector> {
    const STEPS: u16 = 128;
    let track =
        |end: Vector| (0..STEPS).map(move |i| end.map(|x| x * f32::from(i) / f32::from(STEPS)));
    scattered(rng).into_iter().flat_map(track).take(POINTS).collect()
}

#[inline(always)]
fn look_up(field: impl Field<Vector, Value = Vector>, arena: ConstArena<'_>, points: &[Vector]) {
    for &point in points {
        black_box(field.at(arena, point));
    }
}

/// Looks up `points`, with hardware FMA if the processor has it, as the crate's documentation
/// advises.
#[allow(unsafe_code)]
fn run(field: impl Field<Vector, Value = Vector>, arena: ConstArena<'_>, points: &[Vector]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn fused(
            field: impl Field<Vector, Value = Vector>,
            arena: ConstArena<'_>,
            points: &[Vector],
        ) {
            look_up(field, arena, points);
        }
        // SAFETY: this processor has the feature.
        return unsafe { fused(field, arena, points) };
    }
    look_up(field, arena, points);
}

fn lookup(criterion: &mut Criterion) {
    let (half_length, mut image) = (f64::from(HALF_LENGTH), Image::new().unwrap());
    // 24 MiB, to be larger than a core's own caches.
    let xyz = Grid::from_fn([-half_length; 3], [half_length; 3], [128; 3], |point| point).unwrap();
    let rz =
        Grid::from_fn([0.0, -half_length], [1.5 * half_length, half_length], [96, 128], |point| {
            point
        })
        .unwrap();
    let strided = xyz.strided::<f32>(&mut image).unwrap();
    let morton = xyz.morton::<f32>(&mut image).unwrap();
    let cylindrical = Cylindrical(rz.linear::<f32>(&mut image).unwrap());
    let linear = xyz.placed::<f32, _>(Linear(strided));

    let rng = &mut fastrand::Rng::with_seed(1);
    for (pattern, points) in [("scattered", scattered(rng)), ("tracks", along_tracks(rng))] {
        let mut group = criterion.benchmark_group(format!("lookup/{pattern}"));
        group.throughput(Throughput::Elements(POINTS as u64)).sample_size(20);
        macro_rules! bench {
            ($name:literal, $field:expr) => {
                group.bench_function($name, |bencher| {
                    bencher.iter(|| run(black_box($field), image.arena(), &points))
                });
            };
        }
        bench!("constant", Constant([0.0, 0.0, 2.0]));
        bench!("nearest/strided", xyz.placed::<f32, _>(Nearest(strided)));
        bench!("nearest/morton", xyz.placed::<f32, _>(Nearest(morton)));
        bench!("linear/strided", linear);
        bench!("linear/morton", xyz.placed::<f32, _>(Linear(morton)));
        bench!("linear/backup", Backup::new(linear, [-HALF_LENGTH; 3], [HALF_LENGTH; 3], [0.0; 3]));
        bench!("linear/rz", cylindrical);
        group.finish();
    }
}

criterion_group!(benches, lookup);
criterion_main!(benches);
