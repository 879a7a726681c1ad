//! The small matrices against nalgebra.

use algebra::{Matrix, Symmetric, Symmetric2, Symmetric5};
use nalgebra::SMatrix;

fn arbitrary<const R: usize, const C: usize>(seed: f64) -> Matrix<f64, R, C> {
    Matrix(std::array::from_fn(|i| {
        std::array::from_fn(|j| (seed * (1 + 7 * i + j * j) as f64).sin())
    }))
}

fn dense<const R: usize, const C: usize>(m: Matrix<f64, R, C>) -> SMatrix<f64, R, C> {
    SMatrix::from_fn(|i, j| m[i][j])
}

#[test]
fn products() {
    let (a, b) = (arbitrary::<3, 5>(1.3), arbitrary::<5, 2>(2.1));
    assert!((dense(a * b) - dense(a) * dense(b)).norm() < 1e-14);
    assert_eq!(dense(a.transposed()), dense(a).transpose());
}

#[test]
fn similarities() {
    let c: Symmetric5<f64> = Symmetric(arbitrary::<1, 15>(0.7)[0]);
    let rows = arbitrary::<3, 5>(1.9);
    let mut full = Matrix::<f64, 5, 5>::IDENTITY;
    full.0[..3].copy_from_slice(&rows.0);
    let expected = dense(full) * dense(c.corner::<5, 5>()) * dense(full).transpose();
    assert!((dense(c.similarity::<5, 15>(&full).corner()) - expected).norm() < 1e-13);
    assert!((dense(c.similarity_of_rows(&rows).corner()) - expected).norm() < 1e-13);
}

#[test]
fn inverse() {
    let s: Symmetric2<f64> = Symmetric([4.0, 1.0, 0.5]);
    assert_eq!(s.inverse().corner::<2, 2>() * s.corner::<2, 2>(), Matrix::IDENTITY);
}
