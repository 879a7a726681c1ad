//! Tests of the fixed-size matrices against nalgebra's dynamic ones in `f64`.

use algebra::{Matrix, Real, Scalar, Symmetric, Symmetric2, Symmetric5};
use nalgebra::DMatrix;

use crate::support::{assert_near, dense, for_all, matrix, number, positive_definite, single};

on_every_back_end!(
    sums,
    products,
    similarities,
    determinants_and_inverses,
    symmetric_inverses,
    pivots,
    singular_matrices
);

fn sums<S: Scalar>() {
    for_all(|rng| {
        let (a, b, x) = (matrix::<S, 2, 3>(rng), matrix(rng), number::<S>(rng));
        assert_near(a + b, 1.0, |l| dense(a, l) + dense(b, l));
        assert_near(a - b, 1.0, |l| dense(a, l) - dense(b, l));
        assert_near(-a * x, 1.0, |l| -dense(a, l) * x.lane(l).to_f64());

        let [c, d]: [Symmetric5<S>; 2] = [positive_definite(rng), positive_definite(rng)];
        let full = |c: Symmetric5<S>| c.corner::<5, 5>();
        assert_near(full(c + d), 0.0, |l| dense(full(c) + full(d), l));
        assert_near(full(c - d * x), 0.0, |l| dense(full(c) - full(d) * x, l));
        assert_near(full(Symmetric::from_diagonal(c.diagonal())), 0.0, |l| {
            DMatrix::from_diagonal(&dense(full(c), l).diagonal())
        });
    });
}

fn products<S: Scalar>() {
    for_all(|rng| {
        let (a, b, v) = (matrix::<S, 3, 5>(rng), matrix::<S, 5, 2>(rng), matrix::<S, 1, 5>(rng));
        assert_near(a * b, 4.0, |l| dense(a, l) * dense(b, l));
        assert_near(Matrix([a * v[0]]), 4.0, |l| dense(v, l) * dense(a, l).transpose());
        assert_near(a.transposed(), 0.0, |l| dense(a, l).transpose());
    });
}

fn similarities<S: Scalar>() {
    for_all(|rng| {
        let (c, rows): (Symmetric5<S>, _) = (positive_definite(rng), matrix::<S, 3, 5>(rng));
        let mut a = Matrix::<S, 5, 5>::IDENTITY;
        a.0[..3].copy_from_slice(&rows.0);
        let expected = |l| dense(a, l) * dense(c.corner::<5, 5>(), l) * dense(a, l).transpose();
        assert_near(c.similarity::<5, 15>(&a).corner::<5, 5>(), 4.0, expected);
        assert_near(c.similarity_of_rows(&rows).corner::<5, 5>(), 4.0, expected);
        assert_near(Matrix([[c.quadratic_form(a[0])]]), 8.0, |l| single(expected(l)[(0, 0)]));
    });
}

fn determinants_and_inverses<S: Scalar>() {
    fn of_size<S: Scalar, const N: usize>() {
        for_all(|rng| {
            let a = matrix::<S, N, N>(rng);
            assert_near(Matrix([[a.determinant()]]), 32.0, |l| single(dense(a, l).determinant()));
            let inverse = |l| dense(a, l).lu().try_inverse().unwrap();
            let conditions = (0..S::LANES).map(|l| dense(a, l).norm() * inverse(l).norm());
            assert_near(a.inverse(), 4.0 * conditions.fold(0.0, Scalar::greater), inverse);
        });
    }
    of_size::<S, 1>();
    of_size::<S, 2>();
    of_size::<S, 3>();
    of_size::<S, 5>();
    of_size::<S, 7>();
}

fn symmetric_inverses<S: Scalar>() {
    fn of_size<S: Scalar, const N: usize, const LEN: usize>() {
        for_all(|rng| {
            let c = positive_definite::<S, N, LEN>(rng);
            let full = |l| dense(c.corner::<N, N>(), l);
            assert_near(c.inverse().corner::<N, N>(), 8.0, |l| full(l).try_inverse().unwrap());
            assert_near(c.cholesky(), 4.0, |l| full(l).cholesky().unwrap().unpack());
            assert_near(Matrix([[c.determinant()]]), 16.0, |l| single(full(l).determinant()));
        });
    }
    of_size::<S, 1, 1>();
    of_size::<S, 2, 3>();
    of_size::<S, 5, 15>();
}

/// Tests pivoting, with a different cyclic permutation in each lane and only zeros on the diagonal.
fn pivots<S: Scalar>() {
    let a = Matrix::<S, 5, 5>(std::array::from_fn(|i| {
        std::array::from_fn(|j| {
            S::from_lanes(|l| S::Lane::of_i32((j == (i + 1 + l % 4) % 5).into()))
        })
    }));
    assert_near(a.inverse(), 0.0, |l| dense(a, l).transpose());
    assert_near(Matrix([[a.determinant()]]), 0.0, |_| single(1.0));
}

/// Tests that a matrix that is singular, or not positive definite, in lane 0 leaves the other lanes
/// alone.
fn singular_matrices<S: Scalar>() {
    let mut x = S::ONE;
    x.set_lane(0, S::Lane::ZERO);
    let indefinite = Symmetric::<S, 3, 6>::from_diagonal([S::ONE, x - S::HALF, S::ONE]);
    let singular = Symmetric5::from_diagonal([S::ONE, x, S::ONE, S::ONE, S::ONE]);
    let (large, small) = (singular.corner::<5, 5>(), Symmetric2::from_diagonal([x, S::ONE]));
    assert_near(Matrix([[large.determinant(), small.determinant()]]), 0.0, |l| {
        dense(Matrix([[x, x]]), l)
    });
    for l in 0..S::LANES {
        for result in [
            dense(large.inverse(), l),
            dense(singular.inverse().corner::<5, 5>(), l),
            dense(small.inverse().corner::<2, 2>(), l),
            dense(small.corner::<2, 2>().inverse(), l),
            dense(indefinite.inverse().corner::<3, 3>(), l),
            dense(indefinite.cholesky(), l),
        ] {
            assert_eq!(result.iter().all(|x| x.is_finite()), l > 0, "lane {l}: {result}");
        }
    }
}
