//! Tests of this crate's elementary functions against the standard library's, in `f64`.

use algebra::{Real, Scalar};

on_every_back_end!(sines_and_cosines, arc_tangents, logarithms, remainders);

/// Returns evenly spaced values in a range, shuffled so that neighbouring lanes take different
/// branches.
fn sweep<S: Scalar>(from: f64, to: f64) -> Vec<S> {
    let mut values: Vec<_> =
        (0..=20_000).map(|i| from + (to - from) * f64::from(i) / 20_000.0).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut values);
    values
        .chunks(S::LANES)
        .map(|chunk| S::from_lanes(|l| S::Lane::of(chunk[l % chunk.len()])))
        .collect()
}

#[track_caller]
fn assert_close<S: Scalar, const N: usize>(
    ours: S,
    ulps: f64,
    at: [S; N],
    exact: impl Fn([f64; N]) -> f64,
) {
    for l in 0..S::LANES {
        let (ours, at) = (ours.lane(l).to_f64(), at.map(|x| x.lane(l).to_f64()));
        let (exact, unit) = (exact(at), S::Lane::EPSILON.to_f64());
        assert!((ours - exact).abs() <= ulps * unit * exact.abs(), "{ours} for {exact} at {at:?}");
    }
}

fn sines_and_cosines<S: Scalar>() {
    for x in sweep::<S>(-50.0, 50.0) {
        let (sin, cos) = x.sin_cos();
        assert_close(sin, 2.0, [x], |[x]| x.sin());
        assert_close(cos, 2.0, [x], |[x]| x.cos());
    }
}

fn arc_tangents<S: Scalar>() {
    for x in sweep::<S>(-50.0, 50.0) {
        let (sin, cos) = x.sin_cos();
        assert_close(sin.atan2(cos), 3.0, [sin, cos], |[y, x]| y.atan2(x));
        assert_close(x.atan_ratio(), 3.0, [x], |[x]| if x == 0.0 { 1.0 } else { x.atan() / x });
    }
    assert_close(S::ZERO.atan2(S::ZERO), 0.0, [], |[]| 0.0);
}

fn logarithms<S: Scalar>() {
    for exponent in sweep::<S>(-60.0, 60.0) {
        let x = S::from_lanes(|l| S::Lane::of(exponent.lane(l).to_f64().exp()));
        assert_close(x.ln(), 3.0, [x], |[x]| x.ln());
    }
}

fn remainders<S: Scalar>() {
    for x in sweep::<S>(0.5, 3.0) {
        let (even, odd) = x.sin_cos_remainders();
        assert_close(even, 30.0, [x], |[x]| (1.0 - x.cos()) / (x * x));
        assert_close(odd, 30.0, [x], |[x]| (x - x.sin()) / (x * x * x));
    }
    let (even, odd) = S::ZERO.sin_cos_remainders();
    assert_close(even, 0.0, [], |[]| 0.5);
    assert_close(odd, 0.5, [], |[]| 1.0 / 6.0);
}

#[test]
fn the_fallback_without_std_gives_the_same_bits() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100_000 {
        let [a, b, c] = [(); 3].map(|()| f64::from_bits(rng.u64(..)));
        let [x, y, z] = [(); 3].map(|()| f32::from_bits(rng.u32(..)));
        // The second pair of each precision is the rounding error of a product.
        for (ours, fallback) in [
            (Scalar::mul_add(a, b, c), libm::fma(a, b, c)),
            (Scalar::mul_add(a, b, -a * b), libm::fma(a, b, -a * b)),
            (Scalar::sqrt(a), libm::sqrt(a)),
            (Scalar::mul_add(x, y, z).into(), libm::fmaf(x, y, z).into()),
            (Scalar::mul_add(x, y, -x * y).into(), libm::fmaf(x, y, -x * y).into()),
            (Scalar::sqrt(x).into(), libm::sqrtf(x).into()),
        ] {
            assert!(ours.to_bits() == fallback.to_bits() || ours.is_nan() && fallback.is_nan());
        }
    }
}

#[test]
fn bins_clamp_whatever_comes() {
    fn bins<S: Real>() -> [u32; 7] {
        [-1e30, -0.5, 0.99, 1.0, 7.0, f32::INFINITY, f32::NAN].map(|x| S::of_f32(x).bin(4))
    }
    assert_eq!([bins::<f32>(), bins::<algebra::Nalgebra<f64>>()], [[0, 0, 0, 1, 3, 3, 0]; 2]);
}
