//! The portable elementary functions against the platform's, in f64.

use algebra::Real;

fn sweep<S: Real>(from: f64, to: f64) -> impl Iterator<Item = S> {
    (0..=20_000).map(move |i| S::of(from + (to - from) * f64::from(i) / 20_000.0))
}

fn assert_close<S: Real>(name: &str, at: S, ours: S, exact: f64, ulps: f64) {
    let error = (ours.to_f64() - exact).abs();
    assert!(
        error <= ulps * S::EPSILON.to_f64() * exact.abs(),
        "{name}({at:?}) = {ours:?}, not {exact}"
    );
}

fn check<S: Real>() {
    for x in sweep::<S>(-50.0, 50.0) {
        let (sin, cos) = x.sin_cos();
        assert_close("sin", x, sin, x.to_f64().sin(), 2.0);
        assert_close("cos", x, cos, x.to_f64().cos(), 2.0);
        assert_close("atan2", x, sin.atan2(cos), sin.to_f64().atan2(cos.to_f64()), 3.0);
        if x != S::ZERO {
            assert_close("atan_ratio", x, x.atan_ratio(), x.to_f64().atan() / x.to_f64(), 3.0);
        }
    }
    for exponent in sweep::<f64>(-60.0, 60.0) {
        let x = S::of(exponent.exp());
        assert_close("ln", x, x.ln(), x.to_f64().ln(), 3.0);
    }
    for x in sweep::<S>(0.5, 3.0) {
        let ((even, odd), y) = (x.sin_cos_remainders(), x.to_f64());
        assert_close("even remainder", x, even, (1.0 - y.cos()) / (y * y), 30.0);
        assert_close("odd remainder", x, odd, (y - y.sin()) / (y * y * y), 30.0);
    }
    assert_eq!(S::ZERO.sin_cos_remainders(), (S::HALF, S::of(1.0 / 6.0)));
    assert_eq!((S::ZERO.atan2(S::ZERO), S::ZERO.atan_ratio()), (S::ZERO, S::ONE));
}

#[test]
fn single_precision() {
    check::<f32>();
}

#[test]
fn double_precision() {
    check::<f64>();
}

#[test]
fn bins_clamp_whatever_comes() {
    let bins = [-1e30, -0.5, 0.99, 1.0, 7.0, f32::INFINITY, f32::NAN].map(|x| x.bin(4));
    assert_eq!(bins, [0, 0, 0, 1, 3, 3, 0]);
}
