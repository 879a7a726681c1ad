//! Random inputs, different in each lane, and comparisons in `f64`.

use std::array::from_fn;

use algebra::{Matrix, Real, Scalar, Symmetric, Vector3};
use fastrand::Rng;
use nalgebra::DMatrix;

/// Checks `property` on the same hundred draws in every run.
pub fn for_all(mut property: impl FnMut(&mut Rng)) {
    (0..100).for_each(|seed| property(&mut Rng::with_seed(seed)));
}

/// Returns a random number between −1 and 1 in each lane.
pub fn number<S: Scalar>(rng: &mut Rng) -> S {
    S::from_lanes(|_| S::Lane::of(2.0 * rng.f64() - 1.0))
}

pub fn vector<S: Scalar>(rng: &mut Rng) -> Vector3<S> {
    from_fn(|_| number(rng)).into()
}

pub fn matrix<S: Scalar, const R: usize, const C: usize>(rng: &mut Rng) -> Matrix<S, R, C> {
    Matrix(from_fn(|_| from_fn(|_| number(rng))))
}

pub fn positive_definite<S: Scalar, const N: usize, const LEN: usize>(
    rng: &mut Rng,
) -> Symmetric<S, N, LEN> {
    let root = matrix::<S, N, N>(rng);
    Symmetric::from_lower(&(root * root.transposed() + Matrix::IDENTITY))
}

pub fn row<S: Scalar>(vector: Vector3<S>) -> Matrix<S, 1, 3> {
    Matrix([vector.into()])
}

/// Returns one lane of `matrix` as a dynamic matrix of `f64`.
pub fn dense<S: Scalar, const R: usize, const C: usize>(
    matrix: Matrix<S, R, C>,
    lane: usize,
) -> DMatrix<f64> {
    DMatrix::from_fn(R, C, |i, j| matrix[i][j].lane(lane).to_f64())
}

/// Asserts that each lane of `ours` is within `epsilons` machine epsilons of `expected(lane)`,
/// relative to its norm or to 1.
#[track_caller]
pub fn assert_near<S: Scalar, const R: usize, const C: usize>(
    ours: Matrix<S, R, C>,
    epsilons: f64,
    expected: impl Fn(usize) -> DMatrix<f64>,
) {
    for lane in 0..S::LANES {
        let (ours, expected) = (dense(ours, lane), expected(lane));
        let limit = epsilons * S::Lane::EPSILON.to_f64() * expected.norm().greater(1.0);
        assert!((&ours - &expected).norm() <= limit, "lane {lane}: {ours} for {expected}");
    }
}

pub fn single(value: f64) -> DMatrix<f64> {
    DMatrix::from_element(1, 1, value)
}
