//! Times single operations on each implementation of `Scalar`. One iteration runs 1000 operations,
//! so its time in µs is the time of one operation in ns.

use std::array::from_fn;
use std::hint::black_box;
use std::time::Duration;

use algebra::{
    Lanes, Matrix, Nalgebra, Scalar, Symmetric5, Transform3, Vector3, with_best_instructions,
};
use criterion::{Criterion, Throughput};
use fastrand::Rng;

const OPERATIONS: usize = 1000;

struct Operands<S: Scalar> {
    matrix: Matrix<S, 5, 5>,
    covariance: Symmetric5<S>,
    transform: Transform3<S>,
    vector: Vector3<S>,
}

impl<S: Scalar> Operands<S> {
    fn random(rng: &mut Rng) -> Self {
        let mut number = || S::from_lanes(|_| S::Lane::of(2.0 * rng.f64() - 1.0));
        let matrix = Matrix(from_fn(|_| from_fn(|_| number())));
        Self {
            matrix,
            covariance: Symmetric5::from_lower(&(matrix * matrix.transposed() + Matrix::IDENTITY)),
            transform: Transform3::rotation(from_fn(|_| number()).into()),
            vector: from_fn(|_| number()).into(),
        }
    }
}

fn time<S: Scalar, T>(
    criterion: &mut Criterion,
    [name, back_end]: [&str; 2],
    operation: impl Fn(&Operands<S>) -> T,
) {
    let mut rng = Rng::with_seed(1);
    let operands: Vec<_> = (0..OPERATIONS / S::LANES).map(|_| Operands::random(&mut rng)).collect();
    let mut results: Vec<_> = operands.iter().map(&operation).collect();
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(OPERATIONS as u64)).bench_function(back_end, |bencher| {
        bencher.iter(|| {
            with_best_instructions(
                #[inline(always)]
                || {
                    for (result, operands) in results.iter_mut().zip(&operands) {
                        // Otherwise the compiler may vectorise this loop by itself.
                        *result = operation(black_box(operands));
                    }
                },
            );
            black_box(&mut results);
        });
    });
}

macro_rules! side_by_side {
    ($criterion:ident, $name:literal, |$x:ident| $operation:expr) => {
        time::<f32, _>(
            $criterion,
            [$name, "arrays f32"],
            #[inline(always)]
            |$x| $operation,
        );
        time::<Nalgebra<f32>, _>(
            $criterion,
            [$name, "nalgebra f32"],
            #[inline(always)]
            |$x| $operation,
        );
        time::<Lanes<f32, 8>, _>(
            $criterion,
            [$name, "lanes f32"],
            #[inline(always)]
            |$x| $operation,
        );
        time::<f64, _>(
            $criterion,
            [$name, "arrays f64"],
            #[inline(always)]
            |$x| $operation,
        );
        time::<Nalgebra<f64>, _>(
            $criterion,
            [$name, "nalgebra f64"],
            #[inline(always)]
            |$x| $operation,
        );
        time::<Lanes<f64, 4>, _>(
            $criterion,
            [$name, "lanes f64"],
            #[inline(always)]
            |$x| $operation,
        );
    };
}

fn main() {
    let criterion = &mut Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(300))
        .sample_size(20)
        .nresamples(2000)
        .configure_from_args();
    side_by_side!(criterion, "cross", |x| x.vector.cross(x.transform.u));
    side_by_side!(criterion, "point to local", |x| x.transform.point_to_local(x.vector));
    side_by_side!(criterion, "product 5x5", |x| x.matrix * x.matrix);
    side_by_side!(criterion, "similarity 5x5", |x| x.covariance.similarity::<5, 15>(&x.matrix));
    side_by_side!(criterion, "inverse 5x5", |x| x.matrix.inverse());
    side_by_side!(criterion, "symmetric inverse 5x5", |x| x.covariance.inverse());
    side_by_side!(criterion, "sin_cos", |x| Scalar::sin_cos(x.vector.x));
    side_by_side!(criterion, "atan2", |x| x.vector.phi());
    side_by_side!(criterion, "ln", |x| Scalar::ln(x.covariance.0[0]));
    criterion.final_summary();
}
