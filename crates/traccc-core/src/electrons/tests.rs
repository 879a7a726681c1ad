//! Tests of the Bethe-Heitler mixture and of the merging of components.

use algebra::Symmetric;
use detray::parameters::QOP;

use super::host::fit_mixture;
use super::mixture::{Component, Mixture, exp_of_minus};

#[test]
fn the_mixture_has_the_moments_of_bethe_and_heitler() {
    for t in [0.001, 0.02, 0.1, 0.8f64] {
        let mixture = fit_mixture(t);
        let moment = |of: fn(f64, f64) -> f64| -> f64 {
            mixture.iter().map(|term| term.weight * of(1.0 - term.mean, term.variance)).sum()
        };
        assert!((moment(|_, _| 1.0) - 1.0).abs() < 1e-12);
        assert!((moment(|z, _| z) - (-t).exp()).abs() < 1e-3 * t, "{t}");
        assert!(
            (moment(|z, variance| z * z + variance) - (-t * 3f64.log2()).exp()).abs() < 3e-3 * t,
            "{t}"
        );
        assert!(mixture.is_sorted_by(|a, b| a.mean < b.mean));
    }
}

#[test]
fn the_exponential_is_accurate_where_weights_matter() {
    for x in [0.0, 0.3, 2.0, 10.0f64] {
        assert!((exp_of_minus(x) / (-x).exp() - 1.0).abs() < 1e-4);
    }
    assert_eq!(exp_of_minus(1e30f32), 0.0);
}

#[test]
fn merging_keeps_the_moments_and_the_separate_peaks() {
    let (mut mixture, mut len) = (Mixture::<f64>::EMPTY, 0);
    let peaks = [1.0, 5.0, 1.01, 9.0, 5.02, 0.99, 9.01, 1.0];
    for qop in peaks {
        let covariance = Symmetric::from_diagonal([0.01; 5]);
        len = mixture.add(
            Component { weight: 0.125, mean: [0.0, 0.0, 0.0, 0.0, qop], covariance },
            len,
            3,
        );
    }
    let mut found =
        Vec::from_iter(mixture.components[..len].iter().map(|c| (c.mean[QOP].round(), c.weight)));
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert_eq!(found, [(1.0, 0.5), (5.0, 0.25), (9.0, 0.25)]);
    let (whole, mean) = (mixture.collapsed(len), peaks.iter().sum::<f64>() / 8.0);
    let variance = peaks.iter().map(|qop| (qop - mean).powi(2) / 8.0).sum::<f64>() + 0.01;
    assert!(
        (whole.mean[QOP] - mean).abs() < 1e-12
            && (whole.covariance[(QOP, QOP)] - variance).abs() < 1e-12
    );
    assert!((mixture.mode(len)[QOP] - 1.0).abs() < 1e-6);
}
