//! Resolutions and pulls.

use std::f64::consts::{FRAC_PI_2, TAU};

use crate::support::*;

const HEADER: &str =
    "track_id,d0,z0,phi,theta,qop,var_d0,var_z0,var_phi,var_theta,var_qop,chi2,ndf\n";

/// Returns the CSV row of a `PION`'s fit, with each parameter `off` standard deviations (of 0.01)
/// from the truth, and 2π added to φ.
fn row(track: usize, off: f64) -> String {
    let [d0, z0, phi, theta, qop] = [0.0, 0.0, TAU, FRAC_PI_2, 0.5].map(|x| x + 0.01 * off);
    format!("{track},{d0},{z0},{phi},{theta},{qop},1e-4,1e-4,1e-4,1e-4,1e-4,26,13\n")
}

fn fitted(fixture: &Fixture, rows: &[String]) {
    fixture.write("results", "track_params", &(HEADER.to_owned() + &rows.concat()));
}

#[test]
fn known_residuals_give_known_widths() {
    let fixture = Fixture::new(&[PION; 3]);
    fitted(fixture.tracks(&[0, 1, 2].map(true_track)), &[row(0, 0.0), row(1, 1.0), row(2, 2.0)]);
    let report = fixture.report();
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
    let fixture = Fixture::new(&[PION; 5]);
    let broken = |track, variance| row(track, 0.0).replacen("1e-4", variance, 1);
    fixture.tracks(&[0, 1, 2, 3, 4].map(true_track));
    fitted(&fixture, &[row(0, 0.0), broken(1, "0"), broken(2, "nan"), broken(3, "")]);
    assert_figures(
        &fixture.report(),
        "track_params",
        &[("tracks", 1.0), ("unfitted", 4.0), ("unfitted_rate", 0.8)],
    );
}

#[test]
fn the_most_complete_track_is_evaluated_and_ties_go_to_the_first() {
    let fixture = Fixture::new(&[PION]);
    fitted(
        fixture.tracks(&[(0..8).collect(), true_track(0), true_track(0)]),
        &[row(2, 2.0), row(1, 1.0), row(0, 0.0)],
    );
    assert_figures(&fixture.report(), "track_params", &[("tracks", 1.0), ("d0/pull_median", 1.0)]);
}

#[test]
fn common_limits_the_fits_and_not_the_efficiency() {
    let fixture = Fixture::new(&[PION; 2]);
    fitted(fixture.tracks(&[0, 1].map(true_track)), &[row(0, 0.0), row(1, 3.0)]);
    fixture.lists("other", "tracks", &[true_track(1)]);
    let report = fixture.run(|validation| validation.common(fixture.path("other"))).unwrap();
    assert_figures(&report, "track_params", &[("tracks", 1.0), ("d0/pull_median", 3.0)]);
    assert_figures(&report, "tracks", &[("efficiency_pt1", 1.0)]);
}
