//! Resolutions and pulls.

use std::f64::consts::{FRAC_PI_2, TAU};

use crate::support::*;

const HEADER: &str =
    "track_id,d0,z0,phi,theta,qop,var_d0,var_z0,var_phi,var_theta,var_qop,chi2,ndf\n";

/// The fit of a `PION` with each parameter `off` by so many errors of 0.01, and φ by a turn more.
fn row(track: usize, off: f64) -> String {
    let [d0, z0, phi, theta, qop] = [0.0, 0.0, TAU, FRAC_PI_2, 0.5].map(|x| x + 0.01 * off);
    format!("{track},{d0},{z0},{phi},{theta},{qop},1e-4,1e-4,1e-4,1e-4,1e-4,26,13\n")
}

fn fitted(study: &Study, rows: &[String]) {
    study.write("results", "track_params", &(HEADER.to_owned() + &rows.concat()));
}

#[test]
fn known_residuals_give_known_widths() {
    let study = Study::new(&[PION; 3]);
    fitted(study.tracks(&[0, 1, 2].map(whole)), &[row(0, 0.0), row(1, 1.0), row(2, 2.0)]);
    let report = study.report();
    assert_figures(&report, "track_params", &[("median_chi2_ndf", 2.0), ("unfitted", 0.0)]);
    for (key, step) in
        [("d0", 0.01), ("z0", 0.01), ("phi", 0.01), ("theta", 0.01), ("qop_relative", 0.02)]
    {
        let expected = [
            ("resolution", 0.68269 * step),
            ("pull_width", 0.68269),
            ("pull_median", 1.0),
            ("pull_std", 1.0),
        ];
        assert_figures(&report, &format!("track_params/{key}"), &expected);
    }
}

#[test]
fn a_missing_or_broken_fit_is_unfitted() {
    let study = Study::new(&[PION; 5]);
    let broken = |track, variance| row(track, 0.0).replacen("1e-4", variance, 1);
    study.tracks(&[0, 1, 2, 3, 4].map(whole));
    fitted(&study, &[row(0, 0.0), broken(1, "0"), broken(2, "nan"), broken(3, "")]);
    assert_figures(
        &study.report(),
        "track_params",
        &[("tracks", 1.0), ("unfitted", 4.0), ("unfitted_rate", 0.8)],
    );
}

#[test]
fn the_fullest_track_is_judged_and_of_equals_the_first() {
    let study = Study::new(&[PION]);
    fitted(
        study.tracks(&[(0..8).collect(), whole(0), whole(0)]),
        &[row(2, 2.0), row(1, 1.0), row(0, 0.0)],
    );
    assert_figures(&study.report(), "track_params", &[("tracks", 1.0), ("d0/pull_median", 1.0)]);
}

#[test]
fn common_limits_the_fits_and_not_the_efficiency() {
    let study = Study::new(&[PION; 2]);
    fitted(study.tracks(&[0, 1].map(whole)), &[row(0, 0.0), row(1, 3.0)]);
    study.lists("other", "tracks", &[whole(1)]);
    let report = study.run(|validation| validation.common(study.path("other"))).unwrap();
    assert_figures(&report, "track_params", &[("tracks", 1.0), ("d0/pull_median", 3.0)]);
    assert_figures(&report, "tracks", &[("efficiency_pt1", 1.0)]);
}
