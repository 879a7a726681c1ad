//! Tests of the fit of given tracks, in the detector of the tests of track finding.

use detray::parameters::{LOC0, LOC1, QOP, SIZE};
use traccc_model::Given;
use traccc_model::results::{FitStatus, Track};

use super::StartInflation;
use crate::candidates::TrackEstimate;
use crate::finding::tests::{LAYERS, RESOLUTION, TestHit, exact_track, reconstruct, setup};
use crate::given::host::Prefit;
use crate::runtime::{AnyStage, Setup};

/// Fits all `hits` as one track, and returns it with its smoothed states.
fn fit_with(mut setup: Setup, hits: &[TestHit]) -> Track {
    setup.options.states = true;
    let (prefit, list) = (AnyStage::without_simd::<f64, _>(Prefit), Vec::from_iter(0..hits.len()));
    reconstruct(&setup, prefit, hits, &list).tracks().next().unwrap()
}

fn fit(hits: &[TestHit]) -> Track {
    fit_with(setup(Given::Tracks), hits)
}

/// Returns the hits of the exact track, each moved by up to two standard deviations.
fn smeared_hits() -> Vec<TestHit> {
    let ((_, mut hits), mut rng) = (exact_track(), fastrand::Rng::with_seed(1));
    for coordinate in hits.iter_mut().flat_map(|hit| &mut hit.local) {
        *coordinate += RESOLUTION * (4.0 * rng.f64() - 2.0);
    }
    hits
}

#[test]
fn exact_hits_in_either_order_give_the_true_parameters() {
    let (truth, hits) = exact_track();
    let expected = [0.0, 0.0, truth.direction.phi(), truth.direction.theta(), truth.qop];
    for track in [fit(&hits), fit(&Vec::from_iter(hits.iter().rev().copied()))] {
        assert_eq!((track.status, track.ndf), (FitStatus::Fitted, (2 * LAYERS - SIZE) as u32));
        assert!(track.chi2 < 1e-4, "{}", track.chi2);
        assert_eq!(track.hits[0].module, hits[0].module);
        for (i, found) in
            [track.d0, track.z0, track.phi, track.theta, track.qop].into_iter().enumerate()
        {
            let pull = (found - expected[i]) / track.covariance[i][i].sqrt();
            assert!(pull.abs() < 0.01, "parameter {i}: {pull}");
        }
    }
}

#[test]
fn a_hits_smoothed_chi2_is_what_the_track_loses_without_it() {
    let hits = smeared_hits();
    let track = fit(&hits);
    for i in 0..LAYERS {
        let mut others = hits.clone();
        others.remove(i);
        let (fall, smoothed) = (track.chi2 - fit(&others).chi2, track.states[i].chi2);
        assert!((fall - smoothed).abs() < 0.02, "hit {i}: {fall} and {smoothed}");
    }
}

#[test]
fn a_smoothed_state_and_its_residual_add_up_to_the_measurement() {
    let hits = smeared_hits();
    let track = fit(&hits);
    assert_eq!(track.states.len(), LAYERS);
    for (hit, state) in hits.iter().zip(&track.states) {
        for axis in 0..2 {
            let position = state.parameters[axis] + state.residual[axis];
            let variance = state.covariance[axis][axis] + state.residual_variance[axis];
            assert!((position - hit.local[axis]).abs() < 0.01 * RESOLUTION, "{state:?}");
            assert!((variance / hit.variance[axis] - 1.0).abs() < 0.01, "{state:?}");
        }
    }
}

#[test]
fn an_outlier_is_dropped_unless_none_may_be() {
    let (_, mut hits) = exact_track();
    hits[4].local[1] += 10.0 * RESOLUTION;
    let track = fit(&hits);
    let kept = Vec::from_iter(track.hits.iter().map(|hit| hit.measurement));
    assert_eq!((kept, track.outliers), (vec![0, 1, 2, 3, 5, 6, 7], 1));
    assert!(track.chi2 < 0.1, "{}", track.chi2);

    let mut setup = setup(Given::Tracks);
    setup.config.fit.max_outliers = 0;
    let track = fit_with(setup, &hits);
    assert_eq!((track.hits.len(), track.outliers), (LAYERS, 0));
    assert!(track.chi2 > 50.0, "{}", track.chi2);
}

#[test]
fn parallel_strips_leave_two_parameters_undetermined() {
    let (_, mut hits) = exact_track();
    hits.iter_mut().for_each(|hit| hit.variance[1] = f64::INFINITY);
    let track = fit(&hits);
    assert_eq!((track.status, track.ndf), (FitStatus::Undetermined, LAYERS as u32 - 3));
}

#[test]
fn the_start_is_inflated_less_where_the_filter_would_not_be_linear() {
    let inflation = StartInflation::<f64>::new(&setup(Given::Tracks).config.fit);
    let variances = [0.0078125, 0.125, 1.0, 1.0, 0.5];
    let estimate = TrackEstimate { state: exact_track().0, variances };
    let inflated = estimate.inflated_variances(&inflation);
    assert_eq!([inflated[LOC0], inflated[LOC1]], [400.0 * variances[LOC0], 3.0 * 3.0]);
    assert_eq!(inflated[QOP], 25.0 * variances[QOP]);
}
