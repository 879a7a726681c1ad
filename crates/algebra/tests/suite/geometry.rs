//! Tests of vectors and transforms.

use algebra::{Matrix, Scalar, Transform3, Vector3, Wide};
use fastrand::Rng;
use nalgebra::{DMatrix, Rotation3};

use crate::support::{assert_near, dense, for_all, row, single, vector};

on_every_back_end!(vectors, rotations, transforms);

fn exact<S: Scalar>(v: Vector3<S>, lane: usize) -> nalgebra::Vector3<f64> {
    <[f64; 3]>::from(v.lane(lane).cast()).into()
}

fn as_row(v: nalgebra::Vector3<f64>) -> DMatrix<f64> {
    DMatrix::from_row_slice(1, 3, v.as_slice())
}

#[track_caller]
fn assert_same<S: Scalar>(a: Vector3<S>, b: Vector3<S>) {
    assert_near(row(a), 64.0, |l| dense(row(b), l));
}

fn transform<S: Scalar>(rng: &mut Rng) -> Transform3<S> {
    Transform3 { translation: vector(rng), ..Transform3::rotation(vector(rng) * S::TWO) }
}

fn vectors<S: Scalar>() {
    for_all(|rng| {
        let (a, b) = (vector::<S>(rng), vector::<S>(rng));
        assert_near(row(a.cross(b)), 2.0, |l| as_row(exact(a, l).cross(&exact(b, l))));
        assert_near(row(a.normalized()), 3.0, |l| as_row(exact(a, l).normalize()));
        assert_near(Matrix([[a.dot(b)]]), 2.0, |l| single(exact(a, l).dot(&exact(b, l))));
        assert_near(Matrix([[a.perp()]]), 2.0, |l| single(exact(a, l).xy().norm()));
        assert_same(a.mul_add(S::TWO, -b), a + a - b);

        let ((sin_phi, cos_phi), (sin_theta, cos_theta)) = (a.phi().sin_cos(), a.theta().sin_cos());
        assert_same(
            Vector3::new(sin_theta * cos_phi, sin_theta * sin_phi, cos_theta) * a.norm(),
            a,
        );
    });
}

fn rotations<S: Scalar>() {
    for_all(|rng| {
        for scale in [0.0, 1e-6, 0.8, 3.0] {
            let (axis, v) = (vector(rng) * S::of(scale), vector::<S>(rng));
            let turned = Transform3::rotation(axis).vector_to_global(v);
            assert_near(row(turned), 32.0, |l| {
                as_row(Rotation3::new(exact(axis, l)) * exact(v, l))
            });
        }
    });
}

fn transforms<S: Scalar>() {
    for_all(|rng| {
        let (inner, outer, p) = (transform::<S>(rng), transform(rng), vector(rng));
        assert_same(Transform3::IDENTITY.place(p), p);
        assert_same(inner.place(p), inner.vector_to_global(p) + inner.translation);
        assert_same(inner.point_to_global([p.x, p.y]), inner.place(Vector3 { z: S::ZERO, ..p }));
        assert_same(inner.point_to_local(inner.place(p)), p);
        assert_same(inner.vector_to_local(inner.vector_to_global(p)), p);
        assert_same(inner.then(&outer).place(p), outer.place(inner.place(p)));
        assert_same(inner.inverse().place(p), inner.point_to_local(p));
    });
}
